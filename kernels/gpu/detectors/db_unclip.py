"""Growing a DB detector's box, by one warp, into the points of the CPU's `db_unclip.py`."""

import math

import triton
import triton.language as tl

from quadnms._core import mask_contracts
from quadnms.kernels.gpu.detectors.db_scores import whole_corners
from quadnms.kernels.gpu.geometry.quads import cos_sin
from quadnms.kernels.gpu.masks.rectangles import pack_points

_TOLERANCE = tl.constexpr(mask_contracts.ARC_TOLERANCE)
_PI = tl.constexpr(math.pi)


def most_points(distance: float) -> int:
    """Bound what `unclip` writes: a step is at least the angle sqrt(8 × tolerance / distance), or 1."""
    return 4 * (int(math.pi * math.sqrt(max(distance / (8 * mask_contracts.ARC_TOLERANCE), 1))) + 3)


@triton.jit
def _arc_step(distance: tl.tensor) -> tl.tensor:
    """2 acos(1 - tolerance / distance), from the series of asin, or 2 / distance where that is more."""
    square = 0.5 * _TOLERANCE / tl.maximum(distance, 1)
    series = square * 0 + 1
    for term in tl.static_range(12, 0, -1):
        series = 1 + series * square * ((2 * term - 1) * (2 * term - 1) / (2 * term * (2 * term + 1)))
    return tl.maximum(4 * tl.sqrt(square) * series, 2 / tl.maximum(distance, 0.01))


@triton.jit
def _normal(dx: tl.tensor, dy: tl.tensor) -> tl.tuple:
    length = tl.sqrt(dx * dx + dy * dy)
    return dy / length, -dx / length


@triton.jit
def _rounded(values: tl.tensor) -> tl.tensor:
    return (values + tl.where(values < 0, -0.5, 0.5)).to(tl.int32)


@triton.jit
def unclip(points_ptr: tl.tensor, rectangle: tl.tuple, distance: tl.tensor) -> tl.tensor:
    """Write the outline of a rectangle's truncated corners, moved out by `distance`. Returns its size.

    Tensors are corners by points of their arcs. Each arc has room for half a turn, and repeats its end.
    """
    corners = tl.arange(0, 4)[:, None]
    x, y = whole_corners(rectangle, corners)
    next_x, next_y = whole_corners(rectangle, (corners + 1) & 3)
    far_x, far_y = whole_corners(rectangle, (corners + 2) & 3)
    back_x, back_y = whole_corners(rectangle, (corners + 3) & 3)
    folds = (x - back_x) * (next_y - y) < (y - back_y) * (next_x - x)
    if tl.max(folds.to(tl.int32)) > 0:  # the diagonal from corner 0 stands for the box
        odd = corners % 2 == 1
        x, y, far_x, far_y = (
            tl.where(odd, back_x, x),
            tl.where(odd, back_y, y),
            tl.where(odd, next_x, far_x),
            tl.where(odd, next_y, far_y),
        )
        next_x, next_y, back_x, back_y = far_x + 0, far_y + 0, far_x + 0, far_y + 0
    # A side without length has no normal. The one before it is used, and the arc is a repeated point.
    same = (back_x == x) & (back_y == y)
    back_x, back_y = tl.where(same, far_x, back_x), tl.where(same, far_y, back_y)
    same = (back_x == x) & (back_y == y)
    from_x, from_y = _normal(x - tl.where(same, next_x, back_x), y - tl.where(same, next_y, back_y))
    to_x, to_y = _normal(next_x - x, next_y - y)
    same = (next_x == x) & (next_y == y)
    to_x, to_y = tl.where(same, from_x, to_x), tl.where(same, from_y, to_y)

    step = _arc_step(distance)
    n_places = (_PI / step + 0.5).to(tl.int32) + 2
    tl.debug_barrier()
    for start in range(0, n_places, 8):
        places = start + tl.arange(0, 8)[None, :]
        cos, sin = cos_sin(places * step)
        # Clipper takes round(angle / step) steps. Cosines are compared, because Triton has no atan2.
        beyond = (places.to(tl.float64) + 0.5) * step
        within = (beyond <= _PI) & (cos_sin(beyond)[0] >= from_x * to_x + from_y * to_y)
        out_x = tl.where(places == 0, from_x, tl.where(within, from_x * cos - from_y * sin, to_x))
        out_y = tl.where(places == 0, from_y, tl.where(within, from_x * sin + from_y * cos, to_y))
        points = pack_points(_rounded(x + out_x * distance), _rounded(y + out_y * distance))
        tl.store(points_ptr + corners * n_places + places, points, places < n_places)
    tl.debug_barrier()
    return 4 * n_places
