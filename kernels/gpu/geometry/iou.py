"""Overlap of all pairs, or of aligned pairs, of quads or upright boxes."""

import torch
import triton
import triton.language as tl

from quadnms.kernels.gpu.geometry.quads import outline, overlap, store_corners
from quadnms.kernels.gpu.runtime.launch import as_float64, block_indices, kernel, launch
from quadnms.kernels.gpu.search.links import ONE_WARP

#: Pairs in one step. On a GPU it is one warp's worth, so that a warp of pairs that lie apart skips the
#: exact test by itself. The interpreter's cost is for each step, so there it is large.
_PAIRS = tl.constexpr(4096 if triton.knobs.runtime.interpret else 32)
_STEPS = tl.constexpr(16)
_BLOCK = 128


@kernel
def _write_outlines(
    a_ptr: tl.tensor,
    b_ptr: tl.tensor,
    outlines_ptr: tl.tensor,
    n_a: tl.int64,
    n_rows: tl.int64,
    BOXES: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """Write the outlines of `a` and then of `b`. One that is not finite starts with NaN."""
    a_blocks = tl.cdiv(n_a, BLOCK)
    rows, end, first, shapes_ptr = block_indices(BLOCK), n_a, n_a * 0, a_ptr
    if tl.program_id(0) >= a_blocks:
        rows, end, first, shapes_ptr = rows - a_blocks * BLOCK, n_rows - n_a, n_a, b_ptr
    x, y, finite = outline(shapes_ptr, rows, rows < end, BOXES)
    store_corners(
        outlines_ptr, first + rows, (tl.where(finite, x[0], float("nan")), x[1], x[2], x[3]), y, rows < end
    )


@kernel
def _overlap_pairs(
    outlines_ptr: tl.tensor,
    out_ptr: tl.tensor,
    n_a: tl.int64,
    n_b: tl.int64,
    n_pairs: tl.int64,
    aligned: tl.int32,
    ios: tl.int32,
    BOXES: tl.constexpr,
) -> None:
    start = tl.program_id(0).to(tl.int64) * (_PAIRS * _STEPS)
    stop = tl.minimum(start + _PAIRS * _STEPS, n_pairs)
    pairs = start + tl.arange(0, _PAIRS)
    # Divide once, and then carry: a 64-bit division costs a fifth of the exact test.
    row, column, row_step, column_step = pairs // n_b, pairs % n_b, _PAIRS // n_b, _PAIRS % n_b
    while start < stop:
        inside = pairs < stop
        a, b = tl.where(aligned != 0, pairs, row), n_a + column
        a_x, b_x = tl.load(outlines_ptr + a * 8, inside, 0), tl.load(outlines_ptr + b * 8, inside, 0)
        finite = (a_x == a_x) & (b_x == b_x)
        value = overlap(outlines_ptr, a, b, inside & finite, ios, as_float64(0.0), BOXES, False)
        tl.store(out_ptr + pairs, tl.where(finite, value, float("nan")), inside)
        start, pairs, column = start + _PAIRS, pairs + _PAIRS, column + column_step
        row += row_step + (column >= n_b).to(tl.int64)
        column = tl.where(column >= n_b, column - n_b, column)


def overlap_matrix(a: torch.Tensor, b: torch.Tensor, aligned: bool, ios: bool, dtype: str) -> torch.Tensor:
    out = a.new_empty(len(a) if aligned else (len(a), len(b)), dtype=getattr(torch, dtype))
    if out.numel():
        boxes, outlines = a.ndim == 2, a.new_empty(len(a) + len(b), 8)
        n_blocks = triton.cdiv(len(a), _BLOCK) + triton.cdiv(len(b), _BLOCK)
        launch(
            _write_outlines,
            n_blocks,
            a,
            b,
            outlines,
            len(a),
            len(outlines),
            boxes,
            _BLOCK,
            enable_fp_fusion=False,
        )
        n_programs = triton.cdiv(out.numel(), _PAIRS.value * _STEPS.value)
        sizes = len(a), len(b), out.numel()
        launch(_overlap_pairs, n_programs, outlines, out, *sizes, int(aligned), int(ios), boxes, **ONE_WARP)
    return out
