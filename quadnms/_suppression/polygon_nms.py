"""Greedy non-maximum suppression of polygons."""

from typing import Any

import numpy as np

from quadnms._core.call import Array, Call
from quadnms._core.checks import raises_on_invalid
from quadnms._core.inputs import as_column
from quadnms._core.outlines import as_outlines
from quadnms._core.regions import own_groups, own_scores
from quadnms._suppression.candidates import check_row_count, make_rules, score_cutoff, take_ids


def polygon_nms(
    polygons: Any,
    scores: Array = None,
    *,
    iou_threshold: float = 0.5,
    score_threshold: float | None = None,
    metric: str = "iou",
    groups: Array | None = None,
    max_output: int | None = None,
    on_invalid: str = "raise",
) -> Array:
    """Keep each polygon that no better kept polygon overlaps by more than `iou_threshold`.

    Overlap is that of `polygon_iou`, and the options are those of `quad_nms`. It computes on the CPU, and
    returns tensors to their device.

    Parameters
    ----------
    polygons : a list of N (V, 2) arrays, an (N, V, 2) array, or any result, with its scores and images
    scores : (N,). Of equal scores, the lower row is the better.

    Returns
    -------
    (K,) int64 rows, by descending score.

    Examples
    --------
    >>> corner = np.array([[0, 0], [8, 0], [8, 2], [2, 2], [2, 8], [0, 8]])
    >>> polygon_nms([corner, corner + 0.25, corner + 2], [0.5, 0.75, 0.25]).tolist()
    [1, 2]
    """
    scores, groups = own_scores(polygons, scores), own_groups(polygons, groups)
    outlines = as_outlines("polygons", polygons)
    call = Call("cpu", polygons=outlines.points, scores=scores, groups=groups)
    scores = as_column("scores", scores, outlines.n_polygons)
    rules = make_rules(iou_threshold, metric, score_cutoff(score_threshold, scores), max_output)
    groups, strict = take_ids(call, "groups", groups, check_row_count(scores)), raises_on_invalid(on_invalid)
    scores, outlines = call.take(scores, "float64"), outlines.on_host()
    rows = np.flatnonzero(~(scores < rules.score_threshold))
    kept, invalid = call.kernels("suppression.polygon_nms").nms(
        outlines if len(rows) == len(scores) else outlines.select(rows),
        scores[rows],
        None if groups is None else groups[rows],
        rules,
    )
    if strict and invalid >= 0:
        row = rows[invalid]
        problem = f"scores[{row}] is NaN" if np.isnan(scores[row]) else f"polygons[{row}] is not finite"
        raise ValueError(f'row {row}: {problem}. Pass on_invalid="drop" to leave such rows out')
    return call.give(rows[kept])
