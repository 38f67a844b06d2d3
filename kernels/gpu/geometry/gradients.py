"""The gradient of overlap by the corners, in the same steps as on the CPU.

A lane keeps one shape, and adds up its pairs with a stretch of the others. The stretches are summed
afterwards, so there are no atomics, and each run gives the same bits.
"""

import torch
import triton
import triton.language as tl

from quadnms._core.contracts import DIOU, GIOU, IOS
from quadnms.kernels.gpu.geometry.loss import centre_distance, four_zeros, hull_area, pair_corners, plus
from quadnms.kernels.gpu.geometry.quads import (
    any_lane,
    choose,
    load_corners,
    outline,
    overlap,
    quad_area,
    shifted,
    store_corners,
)
from quadnms.kernels.gpu.runtime.launch import ONE_WARP, as_float64, ceil_div, kernel, lane_numbers, launch

#: The others are split until about this many warps have work, twice what an H100 holds of this kernel.
_WARPS = 2048
_SHORTEST_STRETCH = 16


@triton.jit
def _half_sign(value: tl.tensor) -> tl.tensor:
    return tl.where(value > 0, 0.5, tl.where(value < 0, -0.5, 0.0)).to(tl.float64)


@triton.jit
def _parts_inside(dx: tl.tensor, dy: tl.tensor, x: tl.tuple, y: tl.tuple) -> tl.tuple:
    """With t from 0 to 1 along an edge from the origin, the integrals of 1 and of t inside an outline."""
    scale = 1 / (dx * dx + dy * dy)
    inside, moment = tl.zeros([32], tl.float64), tl.zeros([32], tl.float64)
    side, place = dx * y[3] - dy * x[3], (dx * x[3] + dy * y[3]) * scale
    for k in tl.static_range(4):
        next_side, next_place = dx * y[k] - dy * x[k], (dx * x[k] + dy * y[k]) * scale
        t = place + (next_place - place) * (side / (side - next_side))
        t = tl.where(t > 0, tl.minimum(t, 1.0), 0.0)  # NaN becomes 0
        crossing = (_half_sign(side) - _half_sign(next_side)) * t
        inside, moment, side, place = inside + crossing, moment + crossing * t, next_side, next_place
    return tl.abs(inside), 0.5 * tl.abs(moment)


@triton.jit
def _swept(
    x: tl.tuple, y: tl.tuple, bx: tl.tuple, by: tl.tuple, by_shared: tl.tensor, by_area: tl.tensor
) -> tl.tuple:
    """The derivatives of `by_shared` * intersection + `by_area` * own area."""
    winding = 2 * _half_sign((x[2] - x[0]) * (y[3] - y[1]) - (x[3] - x[1]) * (y[2] - y[0]))
    u, v = plus(four_zeros(), x, 0.0), plus(four_zeros(), y, 0.0)  # the loop needs a value of its own in each
    for _ in tl.range(4, loop_unroll_factor=1):  # each edge is the first in turn. Unrolled, it spills
        dx, dy = x[1] - x[0], y[1] - y[0]
        inside, moment = _parts_inside(dx, dy, shifted(bx, x[0]), shifted(by, y[0]))
        start = ((inside - moment) * by_shared + 0.5 * by_area) * winding
        end = (moment * by_shared + 0.5 * by_area) * winding
        u = u[1] + dy * end, u[2], u[3], u[0] + dy * start
        v = v[1] - dx * end, v[2], v[3], v[0] - dx * start
        x, y = (x[1], x[2], x[3], x[0]), (y[1], y[2], y[3], y[0])
    return u, v


@triton.jit
def _rates(value: tl.tensor, area: tl.tensor, other_area: tl.tensor, ios: tl.tensor) -> tl.tuple:
    """The derivatives of an overlap by the intersection, and by the own area."""
    whole = tl.where(ios != 0, tl.minimum(area, other_area), (area + other_area) / (1 + value))
    by_shared = tl.where(ios != 0, 1.0, 1 + value) / whole
    by_area = -value * tl.where(ios != 0, 0.5 + _half_sign(other_area - area), 1.0) / whole
    return tl.where(value > 0, by_shared, 0.0), tl.where(value > 0, by_area, 0.0)


@triton.jit
def _unswapped(v: tl.tuple, second_moved: tl.tensor, last_moved: tl.tensor) -> tl.tuple:
    """Undo the swap of corners by which `outline` untangled a quad."""
    return choose(second_moved, (v[0], v[2], v[1], v[3]), choose(last_moved, (v[0], v[1], v[3], v[2]), v))


@kernel
def _sum_gradients(
    a_ptr: tl.tensor,
    b_ptr: tl.tensor,
    weights_ptr: tl.tensor,
    out_ptr: tl.tensor,
    n_a: tl.int64,
    n_columns: tl.int64,
    stretch: tl.int64,
    row_step: tl.int64,
    column_step: tl.int64,
    aligned: tl.int32,
    ios: tl.int32,
    BOXES: tl.constexpr,
    HULL: tl.constexpr,
    CENTRES: tl.constexpr,
) -> None:
    """Aligned pairs are one column, and only they can have HULL or CENTRES."""
    part = tl.program_id(0) // tl.cdiv(n_a, 32)
    rows = tl.program_id(0) % tl.cdiv(n_a, 32) * 32 + lane_numbers()
    column, stop = part * stretch, tl.minimum((part + 1) * stretch, n_columns)
    if HULL or CENTRES:  # first, and with a loop known to run once, or the registers would not suffice
        x, y = pair_corners(a_ptr, b_ptr, rows, rows < n_a)
        hull, pull_x, pull_y = hull_area(x, y) if HULL else centre_distance(x, y)
        column, stop = tl.full([], 0, tl.int64), tl.full([], 1, tl.int64)
    ax, ay, a_finite = outline(a_ptr, rows, rows < n_a, BOXES)
    area, sum_x, sum_y = quad_area(ax, ay), four_zeros(), four_zeros()
    if not BOXES:
        given_x, given_y = load_corners(a_ptr, rows, rows < n_a)
        second_moved = (given_x[1] != ax[1]) | (given_y[1] != ay[1])
        last_moved = (given_x[3] != ax[3]) | (given_y[3] != ay[3])
    while column < stop:
        weight = tl.load(weights_ptr + rows * row_step + column * column_step, rows < n_a, 0.0).to(tl.float64)
        if any_lane(weight != 0):
            bx, by, b_finite = outline(b_ptr, tl.where(aligned != 0, rows, column), weight != 0, BOXES)
            valid = (weight != 0) & a_finite & b_finite
            value = overlap((ax, ay), (bx, by), valid, ios, as_float64(0.0), BOXES, DECIDING=False)
            weight = tl.where(valid | (weight == 0), weight, float("nan"))
            counts = (weight != 0) & (~valid | (value > 0) | (aligned != 0))
            if any_lane(counts):
                other_area = quad_area(bx, by)
                by_shared, by_area = _rates(value, area, other_area, ios)
                if HULL:
                    union = (area + other_area) / (1 + value)
                    per_hull = tl.where(union > 0, 1 / tl.maximum(hull, union), 0.0)
                    by_shared, by_area = by_shared - tl.where(value > 0, per_hull, 0.0), by_area + per_hull
                by_x, by_y = _swept(ax, ay, bx, by, by_shared, by_area)
                if not BOXES:
                    by_x = _unswapped(by_x, second_moved, last_moved)
                    by_y = _unswapped(by_y, second_moved, last_moved)
                if HULL or CENTRES:
                    pull = union * per_hull * per_hull if HULL else 1.0
                    by_x, by_y = plus(by_x, pull_x, -pull), plus(by_y, pull_y, -pull)
                sum_x = choose(counts, plus(sum_x, by_x, weight), sum_x)
                sum_y = choose(counts, plus(sum_y, by_y, weight), sum_y)
        column += 1
    if BOXES:
        sides = sum_x[3] + sum_x[0], sum_y[0] + sum_y[1], sum_x[1] + sum_x[2], sum_y[2] + sum_y[3]
        for side in tl.static_range(4):
            tl.store(out_ptr + (part * n_a + rows) * 4 + side, sides[side], rows < n_a)
    else:
        store_corners(out_ptr, part * n_a + rows, sum_x, sum_y, rows < n_a)


def _summed_gradient(
    own: torch.Tensor, other: torch.Tensor, weights: torch.Tensor, steps: tuple[int, int] | None, measure: int
) -> torch.Tensor:
    """`steps` lead through the flat `weights` to the next own and other row. With None, pairs are aligned."""
    aligned, (row_step, column_step) = steps is None, steps or (1, 0)
    n_tiles, n_columns = ceil_div(len(own), 32), 1 if aligned else len(other)
    stretch = max(ceil_div(n_columns * n_tiles, _WARPS), _SHORTEST_STRETCH)
    n_parts = ceil_div(n_columns, stretch)
    parts = own.new_empty(n_parts, *own.shape, dtype=own.dtype if aligned else torch.float64)
    launch(
        _sum_gradients,
        n_tiles * n_parts,
        own,
        other,
        weights,
        parts,
        n_a=len(own),
        n_columns=n_columns,
        stretch=stretch,
        row_step=row_step,
        column_step=column_step,
        aligned=int(aligned),
        ios=int(measure == IOS),
        BOXES=own.ndim == 2,
        HULL=measure == GIOU,
        CENTRES=measure == DIOU,
        enable_fp_fusion=False,  # an edge that both shapes have must cross itself to exactly 0
        **ONE_WARP,
    )
    return parts[0] if aligned else parts.sum(0)


def overlap_gradients(
    a: torch.Tensor, b: torch.Tensor, weights: torch.Tensor, aligned: bool, measure: int, to: str
) -> tuple[torch.Tensor, torch.Tensor]:
    """The gradients by those of "a" and "b" that are in `to`. The other has no rows."""
    return (
        _summed_gradient(a if "a" in to else a[:0], b, weights, None if aligned else (len(b), 1), measure),
        _summed_gradient(b if "b" in to else b[:0], a, weights, None if aligned else (1, len(b)), measure),
    )
