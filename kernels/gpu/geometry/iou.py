"""Overlap of all pairs, or of aligned pairs, of quads or upright boxes."""

import torch
import triton.language as tl

from quadnms.kernels.gpu.geometry.quads import load_corners, outline, overlap, store_corners
from quadnms.kernels.gpu.runtime.launch import ONE_WARP, as_float64, block_indices, ceil_div, kernel, launch

#: Pairs in one step: one warp's worth, so that a warp of pairs that lie apart skips the exact test by itself.
_PAIRS = tl.constexpr(32)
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
        a = load_corners(outlines_ptr, tl.where(aligned != 0, pairs, row), inside)
        b = load_corners(outlines_ptr, n_a + column, inside)
        finite = (a[0][0] == a[0][0]) & (b[0][0] == b[0][0])
        value = overlap(a, b, inside & finite, ios, as_float64(0.0), BOXES, DECIDING=False)
        tl.store(out_ptr + pairs, tl.where(finite, value, float("nan")), inside)
        start, pairs, column = start + _PAIRS, pairs + _PAIRS, column + column_step
        row += row_step + (column >= n_b).to(tl.int64)
        column = tl.where(column >= n_b, column - n_b, column)


def overlap_matrix(a: torch.Tensor, b: torch.Tensor, aligned: bool, ios: bool, dtype: str) -> torch.Tensor:
    out = a.new_empty(len(a) if aligned else (len(a), len(b)), dtype=getattr(torch, dtype))
    if out.numel():
        boxes, outlines = a.ndim == 2, a.new_empty(len(a) + len(b), 8)
        launch(
            _write_outlines,
            ceil_div(len(a), _BLOCK) + ceil_div(len(b), _BLOCK),
            a,
            b,
            outlines,
            n_a=len(a),
            n_rows=len(outlines),
            BOXES=boxes,
            BLOCK=_BLOCK,
            enable_fp_fusion=False,
        )
        launch(
            _overlap_pairs,
            ceil_div(out.numel(), _PAIRS.value * _STEPS.value),
            outlines,
            out,
            n_a=len(a),
            n_b=len(b),
            n_pairs=out.numel(),
            aligned=int(aligned),
            ios=int(ios),
            BOXES=boxes,
            **ONE_WARP,
        )
    return out
