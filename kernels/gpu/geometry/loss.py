"""The IoU losses of aligned quads, and the measures of distance that GIoU and DIoU add.

Those take a pair's eight corners, and also give their derivatives by the first quad's x and y. Corners that
tie share a derivative equally, so equal quads get none.
"""

import torch
import triton
import triton.language as tl

from quadnms._core.contracts import DIOU, GIOU
from quadnms.kernels.gpu.geometry.quads import (
    any_lane,
    greatest,
    least,
    load_corners,
    outline,
    overlap,
    quad_area,
    shifted,
    widened,
)
from quadnms.kernels.gpu.runtime.launch import ONE_WARP, as_float64, block_indices, ceil_div, kernel, launch


@triton.jit
def plus(sums: tl.tuple, values: tl.tuple, factor: tl.tensor) -> tl.tuple:
    return (
        sums[0] + values[0] * factor,
        sums[1] + values[1] * factor,
        sums[2] + values[2] * factor,
        sums[3] + values[3] * factor,
    )


@triton.jit
def four_zeros() -> tl.tuple:
    zero = tl.zeros([32], tl.float64)
    return zero, zero, zero, zero


@triton.jit
def pair_corners(a_ptr: tl.tensor, b_ptr: tl.tensor, rows: tl.tensor, mask: tl.tensor) -> tl.tuple:
    """The x and the y of a's corners and then b's, from a's first."""
    ax, ay = load_corners(a_ptr, rows, mask)
    bx, by = load_corners(b_ptr, rows, mask)
    ax, ay, bx, by = widened(ax), widened(ay), widened(bx), widened(by)
    return shifted(ax, ax[0]) + shifted(bx, ax[0]), shifted(ay, ay[0]) + shifted(by, ay[0])


@triton.jit
def _shares(x: tl.tuple, y: tl.tuple, at_x: tl.tensor, at_y: tl.tensor) -> tl.tuple:
    """Share 1 among the corners at a point."""
    there = ()  # type: tl.tuple
    for k in tl.static_range(8):  # in floats: LLVM would count truth values through local memory
        there += (tl.where(tl.abs(x[k] - at_x) + tl.abs(y[k] - at_y) == 0, 1.0, 0.0).to(tl.float64),)
    share = 1 / (there[0] + there[1] + there[2] + there[3] + there[4] + there[5] + there[6] + there[7])
    return there[0] * share, there[1] * share, there[2] * share, there[3] * share


@triton.jit
def hull_area(x: tl.tuple, y: tl.tuple) -> tl.tuple:
    """The area of the convex hull.

    It walks to the right and then back, always along the least slope. As each step must advance, corners
    that are nearly in line can change the area only by rounding, whichever of them it picks.
    """
    at_x, at_y = x[0], y[0]
    for k in tl.static_range(1, 8):
        before = (x[k] < at_x) | ((x[k] == at_x) & (y[k] < at_y))
        at_x, at_y = tl.where(before, x[k], at_x), tl.where(before, y[k], at_y)
    doubled, by_x, by_y = tl.zeros([32], tl.float64), four_zeros(), four_zeros()
    way = tl.full([32], 1, tl.int32)
    while any_lane(way >= -1):
        to_x, to_y = at_x, at_y
        best, farthest = tl.full([32], float("inf"), tl.float64), tl.zeros([32], tl.float64)
        for j in tl.static_range(8):
            dx, dy = x[j] - at_x, y[j] - at_y
            ahead = (tl.where(dx == 0, dy, dx) * way > 0) & (way >= -1)
            slope, reach = tl.where(dx == 0, float("inf"), dy / dx), tl.abs(dx) + tl.abs(dy)
            better = ahead & ((slope < best) | ((slope == best) & (reach > farthest)))
            best, farthest = tl.where(better, slope, best), tl.where(better, reach, farthest)
            to_x, to_y = tl.where(better, x[j], to_x), tl.where(better, y[j], to_y)
        ends = plus(_shares(x, y, at_x, at_y), _shares(x, y, to_x, to_y), 1.0)
        doubled += at_x * to_y - at_y * to_x
        by_x, by_y = plus(by_x, ends, 0.5 * (to_y - at_y)), plus(by_y, ends, 0.5 * (at_x - to_x))
        at_x, at_y, way = to_x, to_y, tl.where(farthest > 0, way, way - 2)
    return 0.5 * doubled, by_x, by_y


@triton.jit
def _along_axis(v: tl.tuple) -> tl.tuple:
    """The gap between the two centres, the extent of all corners, and the derivatives of that."""
    own, other = (v[0], v[1], v[2], v[3]), (v[4], v[5], v[6], v[7])
    low, high = tl.minimum(least(own), least(other)), tl.maximum(greatest(own), greatest(other))
    gap = 0.25 * ((v[0] - v[4]) + (v[1] - v[5]) + (v[2] - v[6]) + (v[3] - v[7]))
    return gap, high - low, plus(_shares(v, v, high, high), _shares(v, v, low, low), -1.0)


@triton.jit
def centre_distance(x: tl.tuple, y: tl.tuple) -> tl.tuple:
    """The squared distance of the centres, over the squared diagonal of the upright box around both."""
    gap_x, width, widening = _along_axis(x)
    gap_y, height, heightening = _along_axis(y)
    diagonal = width * width + height * height
    diagonal = tl.where(diagonal > 0, diagonal, 1.0)
    distance = (gap_x * gap_x + gap_y * gap_y) / diagonal
    by_x, by_y = 0.5 * gap_x / diagonal, 0.5 * gap_y / diagonal
    return (
        distance,
        plus((by_x, by_x, by_x, by_x), widening, -2 * distance * width / diagonal),
        plus((by_y, by_y, by_y, by_y), heightening, -2 * distance * height / diagonal),
    )


@kernel
def _write_losses(
    a_ptr: tl.tensor,
    b_ptr: tl.tensor,
    out_ptr: tl.tensor,
    n_rows: tl.int64,
    HULL: tl.constexpr,
    CENTRES: tl.constexpr,
) -> None:
    rows = block_indices(32)
    ax, ay, a_finite = outline(a_ptr, rows, rows < n_rows, False)
    bx, by, b_finite = outline(b_ptr, rows, rows < n_rows, False)
    valid = (rows < n_rows) & a_finite & b_finite
    iou = overlap((ax, ay), (bx, by), valid, tl.full([], 0, tl.int32), as_float64(0.0), False, DECIDING=False)
    union, loss = (quad_area(ax, ay) + quad_area(bx, by)) / (1 + iou), 1 - iou
    x, y = pair_corners(a_ptr, b_ptr, rows, valid)
    if HULL:
        loss += tl.where(union > 0, 1 - union / tl.maximum(hull_area(x, y)[0], union), 1.0)
    if CENTRES:
        loss += centre_distance(x, y)[0]
    tl.store(out_ptr + rows, tl.where(valid, loss, float("nan")), rows < n_rows)


def pair_losses(a: torch.Tensor, b: torch.Tensor, measure: int) -> torch.Tensor:
    out = a.new_empty(len(a))
    launch(
        _write_losses,
        ceil_div(len(a), 32),
        a,
        b,
        out,
        n_rows=len(a),
        HULL=measure == GIOU,
        CENTRES=measure == DIOU,
        enable_fp_fusion=False,
        **ONE_WARP,
    )
    return out
