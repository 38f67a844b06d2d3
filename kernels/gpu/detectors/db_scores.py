"""The mean probability over a box, by one warp, on the pixels of the CPU's `masks/fill.py`.

Each row of each map has its running sums, so a box costs its height and not its area. Coordinates are whole
numbers held in float64, where a truncated quotient is exact.
"""

import triton
import triton.language as tl

from quadnms._core import mask_contracts
from quadnms.kernels.gpu.masks.rectangles import corners_of

UNIT = tl.constexpr(float(mask_contracts.PROBABILITY_UNIT))
#: OpenCV steps along a side in fixed point, with 16 bits of fraction.
_ONE = tl.constexpr(65536.0)
_FAR = tl.constexpr(1 << 30)
_ROWS = tl.constexpr(32)


@triton.jit
def truncated(values: tl.tensor) -> tl.tensor:
    return values.to(tl.int64).to(tl.float64)


@triton.jit
def whole_corners(rectangle: tl.tuple, corners: tl.tensor) -> tl.tuple:
    x, y = corners_of(rectangle, corners)
    return truncated(x), truncated(y)


@triton.jit
def sum_of_runs(sums_ptr: tl.tensor, first: tl.tensor, last: tl.tensor) -> tl.tensor:
    """In units, from the running sums of the runs' rows. An empty run gives 0."""
    return tl.load(sums_ptr + last, first <= last, 0) - tl.load(
        sums_ptr + first - 1, (first <= last) & (first > 0), 0
    )


@triton.jit
def mean_of(total: tl.tensor, area: tl.tensor) -> tl.tensor:
    return total.to(tl.float64) / tl.maximum(area, 1).to(tl.float64) / UNIT


@triton.jit
def _clip_axis(
    u0: tl.tensor, v0: tl.tensor, u1: tl.tensor, v1: tl.tensor, last_u: tl.tensor, last_v: tl.tensor
) -> tl.tuple:
    """Move the ends of lines along them until v is within [0, last_v], as `cv2.clipLine` does."""
    meets = (tl.maximum(u0, u1) >= 0) & (tl.minimum(u0, u1) <= last_u)
    meets &= (tl.maximum(v0, v1) >= 0) & (tl.minimum(v0, v1) <= last_v)
    u0, v0 = _clip_end(u0, v0, u1, v1, last_v, meets)
    u1, v1 = _clip_end(u1, v1, u0, v0, last_v, meets)
    return u0, v0, u1, v1


@triton.jit
def _clip_end(
    u: tl.tensor, v: tl.tensor, other_u: tl.tensor, other_v: tl.tensor, last: tl.tensor, meets: tl.tensor
) -> tl.tuple:
    step = tl.where(meets, tl.minimum(tl.maximum(v, 0), last) - v, 0)
    return u + truncated(step * (other_u - u) / tl.where(step != 0, other_v - v, 1)), v + step


@triton.jit
def box_mean(sums_ptr: tl.tensor, rectangle: tl.tuple, height: tl.tensor, width: tl.tensor) -> tl.tensor:
    """`sums_ptr` is the box's own map. Tensors are rows by sides."""
    sides, last_x, last_y = tl.arange(0, 4)[None, :], (width - 1).to(tl.float64), (height - 1).to(tl.float64)
    from_x, from_y = whole_corners(rectangle, sides)
    to_x, to_y = whole_corners(rectangle, (sides + 1) & 3)
    x0, y0, x1, y1 = _clip_axis(from_x, from_y, to_x, to_y, last_x, last_y)
    y0, x0, y1, x1 = _clip_axis(y0, x0, y1, x1, last_y, last_x)
    drawn = (tl.minimum(x0, x1) >= 0) & (tl.maximum(x0, x1) <= last_x)
    drawn &= (tl.minimum(y0, y1) >= 0) & (tl.maximum(y0, y1) <= last_y)

    start_y, end_y = tl.where(y0 != y1, y0, from_y), tl.where(y0 != y1, y1, to_y)
    slopes = truncated((x1 - x0) * _ONE / tl.where(start_y != end_y, end_y - start_y, 1))
    at_zero = tl.where(from_y < to_y, x0 * _ONE - start_y * slopes, x1 * _ONE - end_y * slopes)
    left_x, left_y = tl.minimum(x0, x1), tl.where(x0 > x1, y1, y0)
    dx, dy, sign = tl.abs(x1 - x0), tl.abs(y1 - y0), tl.where((x0 > x1) == (y0 > y1), 1, -1)

    top = tl.min(tl.maximum(from_y, 0).to(tl.int32))
    bottom = tl.minimum(tl.max(from_y.to(tl.int32)), height - 1)
    totals, areas = tl.zeros([_ROWS], tl.int64), tl.zeros([_ROWS], tl.int64)
    for start in range(top, bottom + 1, _ROWS):
        rows = start + tl.arange(0, _ROWS)
        y = rows[:, None].to(tl.float64)
        crossed, x = (from_y <= y) != (to_y <= y), (at_zero + y * slopes) * (1 / _ONE)
        first = tl.where(crossed, tl.maximum(tl.ceil(x), 0).to(tl.int32), _FAR)
        last = tl.where(crossed, tl.floor(x).to(tl.int32), -1)

        down = (y - left_y) * sign  # along the side's Bresenham line
        on_line, twice = drawn & (down >= 0) & (down <= dy), tl.maximum(2 * dy, 1)
        early = truncated(tl.where(dy > dx, 2 * dx * down + dy - 1, dx * (2 * down - 1) + twice) / twice)
        late = tl.where(dy > dx, early, tl.where(down < dy, truncated(dx * (2 * down + 1) / twice), dx))
        early = tl.where(down > 0, early, 0)
        first = tl.minimum(first, tl.where(on_line, (left_x + early).to(tl.int32), _FAR))
        last = tl.maximum(last, tl.where(on_line, (left_x + late).to(tl.int32), -1))

        row_first = tl.min(first, 1)
        row_last = tl.where(rows <= bottom, tl.minimum(tl.max(last, 1), width - 1), -1)
        totals += sum_of_runs(sums_ptr + rows.to(tl.int64) * width, row_first, row_last)
        areas += tl.maximum(row_last - row_first + 1, 0)
    return mean_of(tl.sum(totals), tl.sum(areas))
