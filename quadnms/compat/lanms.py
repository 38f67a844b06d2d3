"""Locality-aware NMS, with the interface of the lanms package."""

import numpy as np

from quadnms._core.call import Array, Call
from quadnms._core.checks import check_number
from quadnms._core.inputs import as_boxes
from quadnms._suppression.candidates import check_row_count, make_rules

__all__ = ["merge_quadrangle_n9"]


def merge_quadrangle_n9(polys: Array, thres: float = 0.3, precision: float = 10000) -> Array:
    """Average each quad into the one before it while they overlap, then run greedy NMS on summed scores.

    The result depends on the order of the rows, which should be that of the map's cells. The pass is
    sequential, so it always runs on the CPU.

    Parameters
    ----------
    polys : (N, 9), eight coordinates and a score that is not negative
    thres : quads merge, and results suppress each other, when their IoU is above this
    precision : has no effect, because coordinates are never rounded to integers

    Returns
    -------
    (K, 9) float32: score-weighted mean corners and the sum of the scores, by descending sum.

    Examples
    --------
    >>> merge_quadrangle_n9([[0, 0, 8, 0, 8, 2, 0, 2, 0.75], [1, 0, 9, 0, 9, 2, 1, 2, 0.25]]).tolist()
    [[0.25, 0.0, 8.25, 0.0, 8.25, 2.0, 0.25, 2.0, 1.0]]
    """
    call = Call("cpu", polys=polys)
    polys = as_boxes("polys", polys, 9)
    check_row_count(polys)
    check_number("precision", precision, 0.0)
    rules = make_rules(check_number("thres", thres, 0.0, 1.0), "iou")
    quads, sums, invalid = call.kernels("suppression.sequential").merge_in_order(
        call.take(polys, "float32"), rules.iou_threshold
    )
    if invalid >= 0:
        raise ValueError(
            f"polys[{invalid}] is {polys[invalid].tolist()}, expected finite float32 values and a score that "
            "is not negative. If scores are logits, apply a sigmoid first"
        )
    kept, _ = call.kernels("suppression.nms").nms(quads, sums, None, rules)
    return call.give(np.column_stack([quads[kept].reshape(-1, 8), sums[kept]]), "float32")
