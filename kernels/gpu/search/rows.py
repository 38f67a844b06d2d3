"""Which rows take part."""

import triton
import triton.language as tl

from quadnms.kernels.gpu.geometry.quads import outline
from quadnms.kernels.gpu.primitives.compact import report_invalid
from quadnms.kernels.gpu.runtime.launch import as_float64

#: The parent of a row that takes no part.
LEFT_OUT = tl.constexpr(-1)


@triton.jit
def select(
    columns: tl.tuple,
    rows: tl.tensor,
    inside: tl.tensor,
    rules: tl.tuple,
    parents_ptr: tl.tensor,
    status_ptr: tl.tensor,
    BOXES: tl.constexpr,
) -> tl.tuple:
    """Report the invalid rows, make each that takes part its own parent, and return their outlines and mask.

    If `weighted`, scores must be usable as weights. As for `outline`, launch with enable_fp_fusion=False.
    """
    shapes_ptr, scores_ptr, counts_ptr, has_counts = columns
    score_threshold, weighted = rules
    score = tl.load(scores_ptr + rows, inside, 0).to(tl.float64)
    wanted = inside & ~(score < as_float64(score_threshold))
    x, y, valid = outline(shapes_ptr, rows, wanted, BOXES)
    valid &= tl.where(weighted != 0, (score >= 0) & (score < float("inf")), score == score)
    valid &= tl.load(counts_ptr + rows, wanted & (has_counts != 0), 1) > 0
    report_invalid(status_ptr, rows, wanted & ~valid)
    tl.store(parents_ptr + rows, tl.where(wanted & valid, rows, LEFT_OUT), inside)
    return x, y, wanted & valid
