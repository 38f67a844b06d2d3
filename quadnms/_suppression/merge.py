"""Merging overlapping quads into regions."""

from typing import Any

from quadnms._core.call import Array, Call, as_array, dtype_name, result_dtype
from quadnms._core.checks import check_choice, raises_on_invalid
from quadnms._core.coercion import scored_quads
from quadnms._core.contracts import SCORE_MODES, Candidates, Merging, Rules
from quadnms._core.inputs import as_quads
from quadnms._results import Merged
from quadnms._suppression.candidates import invalid_row, prepare
from quadnms._torch import compilable
from quadnms._torch.shapes import Outputs, region_columns, row_count, unknown_size


def merged_outputs(count: Any, quads: Array) -> Outputs:
    """The shapes of a `Merged` of `count` regions."""
    return [*region_columns(count, quads), ((row_count(quads),), "int64")]


@compilable(lambda given: merged_outputs(unknown_size(), given.quads), waits=True)
def merge_quads(
    quads: Array,
    scores: Array = None,
    *,
    iou_threshold: float = 0.5,
    score_threshold: float | None = None,
    metric: str = "iou",
    groups: Array | None = None,
    counts: Array | None = None,
    method: str = "union_find",
    score: str = "mean",
    max_output: int | None = None,
    on_invalid: str = "raise",
    backend: str = "auto",
) -> Merged:
    """Merge overlapping quads into regions, weighted by score.

    A region's corners are the mean of its members' with weight score × count, after each member is put in
    the corner order nearest to the best-scoring one's.

    Parameters
    ----------
    quads : (N, 4, 2) or (N, 8), or any result of quads, with its scores and images
    scores : (N,), not negative
    iou_threshold : two quads link when their overlap is above this. An exact tie does not link.
    score_threshold : only rows with at least this score take part
    metric : "iou", or "ios" for intersection over the smaller area
    groups : (N,) integers, such as image or class. Rows of different groups never link.
    counts : (N,) integers of at least 1: how many candidates each row stands for, as in `Merged.counts`
    method : "union_find" makes a region of each connected set of quads. "greedy" cannot chain: each quad
        that `quad_nms` keeps leads a region, and every other joins the best leader that it links with.
    score : a region's score is its members' "mean" (by count), "sum" (of weights) or "max"
    max_output : keep this many best-scoring regions in each group
    on_invalid : "raise" on a NaN or negative score or a non-finite coordinate, or "drop" such rows
    backend : "auto" (Triton for CUDA tensors, else the CPU), "cpu" or "triton"

    Returns
    -------
    `Merged`, ordered by group and then by each region's lowest row.

    Examples
    --------
    >>> merged = merge_quads([[0, 0, 8, 0, 8, 2, 0, 2], [1, 0, 9, 0, 9, 2, 1, 2]], [0.75, 0.25])
    >>> merged.quads[0, :, 0].tolist(), merged.scores.tolist(), merged.labels.tolist()
    ([0.25, 8.25, 8.25, 0.25], [0.5], [0, 0])
    """
    quads, scores, groups = scored_quads(quads, scores, groups)
    call = Call(backend, quads=quads, scores=scores, groups=groups, counts=counts)
    quads = as_quads("quads", quads)
    rows, rules = prepare(
        call,
        quads,
        scores,
        groups=groups,
        counts=counts,
        iou_threshold=iou_threshold,
        score_threshold=score_threshold,
        metric=metric,
        max_output=max_output,
    )
    merging = make_merging(quads, method=method, score=score)
    return _merge(call, rows, rules, merging, on_invalid=on_invalid)


@compilable(lambda given: merged_outputs(unknown_size(), given.quads), waits=True)
def merge_from_adjacency(
    quads: Array,
    scores: Array,
    edges: Array,
    *,
    counts: Array | None = None,
    score: str = "mean",
    on_invalid: str = "raise",
    backend: str = "auto",
) -> Merged:
    """Merge the connected components of your own graph, as `merge_quads` does those of its graph.

    `edges` is (E, 2) row numbers, in any order and direction. A dropped row's edges join nothing.

    Examples
    --------
    >>> quads = [[0, 0, 2, 0, 2, 2, 0, 2], [5, 0, 7, 0, 7, 2, 5, 2], [9, 0, 11, 0, 11, 2, 9, 2]]
    >>> merge_from_adjacency(quads, [1, 1, 1], [[2, 0]]).labels.tolist()
    [0, 1, 0]
    """
    quads, scores, _ = scored_quads(quads, scores, None)
    call = Call(backend, quads=quads, scores=scores, edges=edges, counts=counts)
    quads = as_quads("quads", quads)
    rows, rules = prepare(call, quads, scores, counts=counts)
    edges = _take_edges(call, edges, len(quads))
    return _merge(call, rows, rules, make_merging(quads, score=score), on_invalid=on_invalid, edges=edges)


def make_merging(source: Array, *, method: str = "union_find", score: str = "mean") -> Merging:
    """Check the options. Results are as precise as the coordinates in `source`."""
    greedy = check_choice("method", method, ("union_find", "greedy")) == "greedy"
    return Merging(result_dtype(source), greedy, SCORE_MODES.index(check_choice("score", score, SCORE_MODES)))


def _merge(
    call: Call, rows: Candidates, rules: Rules, merging: Merging, *, on_invalid: str, edges: Array = None
) -> Merged:
    strict = raises_on_invalid(on_invalid)
    regions, invalid = call.kernels("suppression.merge").merge(rows, rules, merging, edges)
    if strict and invalid >= 0:
        raise invalid_row("quads", invalid, rows.shapes, rows.scores, rows.counts)
    return Merged(*call.give_all(regions))


def _take_edges(call: Call, edges: Array, n_rows: int) -> Array:
    edges = as_array("edges", edges)
    if edges.shape == (0,):
        edges = edges.reshape(0, 2)
    if edges.shape[1:] != (2,):
        raise ValueError(f"edges must have shape (E, 2), got {tuple(edges.shape)}")
    if len(edges) and "int" not in dtype_name(edges):
        raise TypeError(f"edges must hold row numbers as integers, got dtype {dtype_name(edges)}")
    edges = call.take(edges, "int64")
    outside = (edges < 0) | (edges >= n_rows)
    if outside.any():
        edge = int((outside.any(1) * 1).argmax())
        raise ValueError(
            f"edges[{edge}] is {edges[edge].tolist()}, expected row numbers from 0 to {n_rows - 1}"
        )
    return edges
