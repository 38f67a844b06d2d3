"""One shape, or one pair of shapes, for each lane. Corners are two tuples of four tensors, x and y."""

import triton
import triton.language as tl

from quadnms._core import contracts
from quadnms.kernels.gpu.runtime.launch import as_float64

_LARGEST = tl.constexpr(contracts.LARGEST_COORDINATE)
#: A float32 overlap is within this times (the pair's reach)² / (the area divided by). The worst seen on
#: a million hard pairs is a quarter of it.
_SINGLE_ERROR = tl.constexpr(1e-6)


@triton.jit
def any_lane(mask: tl.tensor) -> tl.tensor:
    return tl.max(mask.to(tl.int32)) > 0


@triton.jit
def least(values: tl.tuple) -> tl.tensor:
    return tl.minimum(tl.minimum(values[0], values[1]), tl.minimum(values[2], values[3]))


@triton.jit
def greatest(values: tl.tuple) -> tl.tensor:
    return tl.maximum(tl.maximum(values[0], values[1]), tl.maximum(values[2], values[3]))


@triton.jit
def shifted(values: tl.tuple, origin: tl.tensor) -> tl.tuple:
    return values[0] - origin, values[1] - origin, values[2] - origin, values[3] - origin


@triton.jit
def widened(values: tl.tuple) -> tl.tuple:
    return (
        values[0].to(tl.float64),
        values[1].to(tl.float64),
        values[2].to(tl.float64),
        values[3].to(tl.float64),
    )


@triton.jit
def choose(mask: tl.tensor, a: tl.tuple, b: tl.tuple) -> tl.tuple:
    return (
        tl.where(mask, a[0], b[0]),
        tl.where(mask, a[1], b[1]),
        tl.where(mask, a[2], b[2]),
        tl.where(mask, a[3], b[3]),
    )


@triton.jit
def load_wide(at: tl.tensor, mask: tl.tensor) -> tl.tensor:
    """Read floats of any type as float64."""
    value = tl.load(at, mask, 0.0)
    if value.dtype != tl.float64:
        value = value.to(tl.float32)  # bfloat16 converts to nothing else
    return value.to(tl.float64)


@triton.jit
def _load_four(at: tl.tensor, mask: tl.tensor, STEP: tl.constexpr) -> tl.tuple:
    first, second = tl.load(at, mask, 0), tl.load(at + STEP, mask, 0)
    return first, second, tl.load(at + 2 * STEP, mask, 0), tl.load(at + 3 * STEP, mask, 0)


@triton.jit
def load_spaced_corners(at: tl.tensor, mask: tl.tensor, STEP: tl.constexpr) -> tl.tuple:
    """Read eight coordinates, x and y in turn, that lie STEP apart."""
    return _load_four(at, mask, 2 * STEP), _load_four(at + STEP, mask, 2 * STEP)


@triton.jit
def load_corners(quads_ptr: tl.tensor, rows: tl.tensor, mask: tl.tensor) -> tl.tuple:
    return load_spaced_corners(quads_ptr + rows.to(tl.int64) * 8, mask, 1)


@triton.jit
def store_corners(quads_ptr: tl.tensor, rows: tl.tensor, x: tl.tuple, y: tl.tuple, mask: tl.tensor) -> None:
    at = quads_ptr + rows.to(tl.int64) * 8
    for corner in tl.static_range(4):
        tl.store(at + 2 * corner, x[corner], mask)
        tl.store(at + 2 * corner + 1, y[corner], mask)


@triton.jit
def is_finite(values: tl.tuple) -> tl.tensor:
    """For float64 values. Each is compared alone, because a maximum may pass over NaN."""
    limit = as_float64(_LARGEST)
    return (
        (tl.abs(values[0]) <= limit)
        & (tl.abs(values[1]) <= limit)
        & (tl.abs(values[2]) <= limit)
        & (tl.abs(values[3]) <= limit)
    )


@triton.jit
def cos_sin(angle: tl.tensor) -> tl.tuple:
    """In float64, so that corners round as on the CPU. CUDA's own needs local memory for huge angles."""
    eighth = 0.125 * (angle - 6.283185307179586 * tl.floor(angle * 0.15915494309189535 + 0.5))
    square = eighth * eighth
    cos, sin = square * 0 + 1, square * 0 + 1
    for term in tl.static_range(14, 0, -2):
        cos = 1 - cos * square * (1 / (term * (term - 1)))
        sin = 1 - sin * square * (1 / (term * (term + 1)))
    sin *= eighth
    for _ in tl.static_range(3):
        cos, sin = 1 - 2 * sin * sin, 2 * sin * cos
    return cos, sin


@triton.jit
def quad_area(x: tl.tuple, y: tl.tuple) -> tl.tensor:
    first = (x[2] - x[0]) * (y[3] - y[1])
    doubled = tl.abs(first - (x[3] - x[1]) * (y[2] - y[0]))
    return tl.where(doubled > 1e-15 * tl.abs(first), 0.5 * doubled, 0.0)  # else it is only rounding


@triton.jit
def _is_simple(x: tl.tuple, y: tl.tuple) -> tl.tensor:
    balance = tl.zeros(x[0].shape, tl.int32)
    folds = balance != 0
    for k in tl.static_range(4):
        in_x, in_y = x[k] - x[(k + 3) % 4], y[k] - y[(k + 3) % 4]
        out_x, out_y = x[(k + 1) % 4] - x[k], y[(k + 1) % 4] - y[k]
        turn = in_x * out_y - in_y * out_x
        balance += tl.where(turn > 0, 1, tl.where(turn < 0, -1, 9))
        folds |= (turn == 0) & (in_x * out_x + in_y * out_y < 0)
    return (balance != 0) & ~folds


@triton.jit
def outline(shapes_ptr: tl.tensor, rows: tl.tensor, mask: tl.tensor, BOXES: tl.constexpr) -> tl.tuple:
    """Read shapes as float64 polygons that do not cross themselves, and say which are finite.

    A quad that crosses or touches itself becomes its hull, and a shape without area becomes a point.
    Launch with enable_fp_fusion=False, so that the signs of turns are those that the CPU finds.
    """
    if BOXES:
        box = widened(_load_four(shapes_ptr + rows.to(tl.int64) * 4, mask, 1))
        finite = is_finite(box)
        right, bottom = tl.maximum(box[0], box[2]), tl.maximum(box[1], box[3])
        x, y = (box[0], right, right, box[0]), (box[1], box[1], bottom, bottom)
    else:
        given_x, given_y = load_corners(shapes_ptr, rows, mask)
        x, y = widened(given_x), widened(given_y)
        finite, tangled = is_finite(x) & is_finite(y), ~_is_simple(x, y)
        # The hull is the largest of the three polygons through these corners.
        middle_x, middle_y = (x[0], x[2], x[1], x[3]), (y[0], y[2], y[1], y[3])
        last_x, last_y = (x[0], x[1], x[3], x[2]), (y[0], y[1], y[3], y[2])
        better = tangled & (quad_area(middle_x, middle_y) > quad_area(x, y))
        x, y = choose(better, middle_x, x), choose(better, middle_y, y)
        better = tangled & (quad_area(last_x, last_y) > quad_area(x, y))
        x, y = choose(better, last_x, x), choose(better, last_y, y)
    solid = quad_area(x, y) > 0
    return choose(solid, x, (x[0], x[0], x[0], x[0])), choose(solid, y, (y[0], y[0], y[0], y[0])), finite


@triton.jit
def _edge(x0: tl.tensor, y0: tl.tensor, x1: tl.tensor, y1: tl.tensor) -> tl.tuple:
    """Left end, right end, height at the left end, slope, and whether it runs to the right."""
    dx, dy = x1 - x0, y1 - y0
    slope = tl.where(tl.abs(dx) > 1e-18 * tl.abs(dy), dy / dx, 0.0)
    return tl.minimum(x0, x1), tl.maximum(x0, x1), tl.where(dx > 0, y0, y1), slope, dx > 0


@triton.jit
def _edges(x: tl.tuple, y: tl.tuple) -> tl.tuple:
    return (
        _edge(x[0], y[0], x[1], y[1]),
        _edge(x[1], y[1], x[2], y[2]),
        _edge(x[2], y[2], x[3], y[3]),
        _edge(x[3], y[3], x[0], y[0]),
    )


@triton.jit
def _ratio(shared: tl.tensor, area_a: tl.tensor, area_b: tl.tensor, ios: tl.tensor) -> tl.tuple:
    """The overlap, and the area that it is a share of."""
    smaller = tl.minimum(area_a, area_b)
    shared = tl.minimum(shared, smaller)
    whole = tl.where(ios != 0, smaller, area_a + area_b - shared)
    return tl.where(shared > 0, tl.minimum(shared / whole, 1.0), 0.0), whole


@triton.jit
def _quad_overlap(ax: tl.tuple, ay: tl.tuple, bx: tl.tuple, by: tl.tuple, ios: tl.tensor) -> tl.tuple:
    """The overlap of two outlines at their own precision, its error in float32, and their squared reach.

    The intersection is the signed sum, over pairs of edges, of the area where one runs above the other.
    That is continuous in the corners, so near-equal quads and shared edges need no special case.
    """
    bx, by = shifted(bx, ax[0]), shifted(by, ay[0])
    ax, ay = shifted(ax, ax[0]), shifted(ay, ay[0])
    area_a, area_b, b_edges = quad_area(ax, ay), quad_area(bx, by), _edges(bx, by)
    width = tl.maximum(greatest(ax), greatest(bx)) - tl.minimum(least(ax), least(bx))
    height = tl.maximum(greatest(ay), greatest(by)) - tl.minimum(least(ay), least(by))
    reach = width * width + height * height
    doubled = tl.zeros(reach.shape, reach.dtype)
    size = doubled
    x0, x1, x2, x3 = ax
    y0, y1, y2, y3 = ay
    # Unrolled, the float64 version needs more registers than there are.
    for _ in tl.range(4, loop_unroll_factor=4 if reach.dtype == tl.float32 else 1):
        a_left, a_right, a_height, a_slope, a_rightward = _edge(x0, y0, x1, y1)
        x0, x1, x2, x3, y0, y1, y2, y3 = x1, x2, x3, x0, y1, y2, y3, y0
        for j in tl.static_range(4):
            b_left, b_right, b_height, b_slope, b_rightward = b_edges[j]
            left = tl.maximum(a_left, b_left)
            span = tl.minimum(a_right, b_right) - left
            start = (a_height - b_height) + (left - a_left) * a_slope - (left - b_left) * b_slope
            end = start + span * (a_slope - b_slope)
            above = tl.maximum(start, 0.0) + tl.maximum(end, 0.0)
            piece = tl.where(
                (span > 0) & (above > 0), span * above * (above / (tl.abs(start) + tl.abs(end))), 0.0
            )
            doubled += tl.where(a_rightward == b_rightward, piece, -piece)
            size += piece
    value, whole = _ratio(0.5 * tl.abs(doubled), area_a, area_b, ios)
    error = _SINGLE_ERROR * reach / whole
    # Keep disjoint quads at exactly 0. In float64, which has the last word, the rule is the CPU's.
    real = value > 0.25 * error if reach.dtype == tl.float32 else tl.abs(doubled) > 1e-15 * size
    return tl.where(real, value, 0.0), error, reach


@triton.jit
def overlap(
    a: tl.tuple,
    b: tl.tuple,
    mask: tl.tensor,
    ios: tl.tensor,
    threshold: tl.tensor,
    BOXES: tl.constexpr,
    DECIDING: tl.constexpr,
) -> tl.tensor:
    """The overlap of two outlines: within 1e-4, or if DECIDING, on the right side of `threshold`.

    float32 outlines are tried in float32, and again in float64 where that is not good enough.
    """
    ax, ay = a
    bx, by = b
    if BOXES:
        ax, ay, bx, by = widened(ax), widened(ay), widened(bx), widened(by)
        width = tl.maximum(tl.minimum(ax[2], bx[2]) - tl.maximum(ax[0], bx[0]), 0.0)
        height = tl.maximum(tl.minimum(ay[2], by[2]) - tl.maximum(ay[0], by[0]), 0.0)
        area_a, area_b = (ax[2] - ax[0]) * (ay[2] - ay[0]), (bx[2] - bx[0]) * (by[2] - by[0])
        result = _ratio(width * height, area_a, area_b, ios)[0]
    else:
        mask &= (least(ax) < greatest(bx)) & (least(bx) < greatest(ax))
        mask &= (least(ay) < greatest(by)) & (least(by) < greatest(ay))
        result = tl.zeros(mask.shape, tl.float64)
        if ax[0].dtype == tl.float32:  # noqa: SIM102 (the first is known at compile time)
            if any_lane(mask):
                value, error, reach = _quad_overlap(ax, ay, bx, by, ios)
                sure = (reach > 1e-20) & (reach < 1e20)  # far from underflow and overflow
                sure &= tl.abs(value - threshold.to(tl.float32)) > 4 * error if DECIDING else error < 1e-4
                result = tl.where(mask, value, 0.0).to(tl.float64)
                mask &= ~sure
        if any_lane(mask):
            exact = _quad_overlap(widened(ax), widened(ay), widened(bx), widened(by), ios)[0]
            result = tl.where(mask, exact, result)
    return result
