"""The merge and NMS, one row at a time."""

from collections import Counter
from typing import Any

import numpy as np

from quadnms._core.call import Array, to_numpy
from quadnms._core.coercion import scored_boxes, scored_quads
from quadnms._core.regions import own_scores
from quadnms._results import Merged
from quadnms.reference._geometry import Links, as_corners, box_corners, require_valid


def _column(values: Array | None, default: int, n_rows: int) -> np.ndarray:
    return np.full(n_rows, default) if values is None else to_numpy(values).astype(np.int64)


def _taking_part(
    quads: np.ndarray, scores: Array, threshold: float | None, counts: np.ndarray | None, on_invalid: str
) -> np.ndarray:
    """The rows that take part. With `counts` it is a merge, whose scores are weights."""
    scores = to_numpy(scores)
    scores = scores.astype(np.promote_types(scores.dtype, np.float32))
    below = scores < scores.dtype.type(-np.inf if threshold is None else threshold)
    valid = np.isfinite(quads).all(axis=(1, 2)) & ~np.isnan(scores)
    if counts is not None:
        valid &= (scores >= 0) & (scores < np.inf) & (counts > 0)
    require_valid(valid | below, on_invalid)
    return np.flatnonzero(valid & ~below)


def _neighbours(rows: np.ndarray, edges: np.ndarray) -> dict[int, list[int]]:
    neighbours: dict[int, list[int]] = {row: [] for row in rows.tolist()}
    for a, b in edges.tolist():
        if a in neighbours and b in neighbours:
            neighbours[a].append(b)
            neighbours[b].append(a)
    return neighbours


def _components(neighbours: dict[int, list[int]]) -> list[list[int]]:
    seen, components = set(), []
    for first in neighbours:
        if first not in seen:
            seen.add(first)
            members = [first]
            for row in members:
                fresh = set(neighbours[row]) - seen
                seen |= fresh
                members += fresh
            components.append(members)
    return components


def _linked_components(links: Links) -> list[list[int]]:
    components = []
    for first in range(len(links.free)):
        if links.free[first]:
            members = links.take([first])
            for row in members:
                members += links.take(links.of(row))
            components.append(members)
    return components


def _followings(links: Links, scores: np.ndarray) -> list[list[int]]:
    """Each kept row, best first, followed by the rows that it suppresses."""
    ranked = np.argsort(-scores, kind="stable").tolist()
    return [links.take([row]) + links.take(links.of(row)) for row in ranked if links.free[row]]


def _first_of_each_group(ranked: list[int], groups: np.ndarray, limit: int | None) -> list[int]:
    taken: Counter[int] = Counter()
    kept = []
    for index in ranked:
        taken[groups[index]] += 1
        if limit is None or taken[groups[index]] <= limit:
            kept.append(index)
    return kept


def _mean_quad(quads: np.ndarray, scores: np.ndarray, counts: np.ndarray) -> np.ndarray:
    orders = [[(first + way * k) % 4 for k in range(4)] for way in (1, -1) for first in range(4)]
    choices = quads[:, orders]  # (members, 8, 4, 2)
    nearest = ((choices - quads[scores.argmax()]) ** 2).sum(axis=(2, 3)).argmin(axis=1)
    aligned = choices[np.arange(len(quads)), nearest]
    return np.average(aligned, axis=0, weights=scores * counts if scores.any() else None)


def _reduce(
    regions: list[list[int]],
    quads: np.ndarray,
    scores: np.ndarray,
    counts: np.ndarray,
    groups: np.ndarray,
    score: str,
    max_output: int | None,
) -> Merged:
    def score_of(rows: list[int]) -> float:
        weight = scores[rows] @ counts[rows]
        return {"mean": weight / counts[rows].sum(), "sum": weight, "max": scores[rows].max()}[score]

    regions = sorted(map(sorted, regions), key=lambda rows: (groups[rows[0]], rows[0]))
    region_groups = np.array([groups[rows[0]] for rows in regions], np.int64)
    region_scores = np.array([score_of(rows) for rows in regions], np.float64)
    ranked = np.argsort(-region_scores.astype(np.float32), kind="stable").tolist()
    kept = sorted(_first_of_each_group(ranked, region_groups, max_output))
    regions = [regions[index] for index in kept]
    labels = np.full(len(quads), -1, np.int64)
    for label, rows in enumerate(regions):
        labels[rows] = label
    return Merged(
        np.array([_mean_quad(quads[rows], scores[rows], counts[rows]) for rows in regions]).reshape(-1, 4, 2),
        region_scores[kept],
        np.array([counts[rows].sum() for rows in regions], np.int64),
        region_groups[kept],
        labels,
    )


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
) -> Merged:
    """Mirror `quadnms.merge_quads`."""
    quads, scores, groups = scored_quads(quads, scores, groups)
    quads = as_corners(quads)
    groups, counts = _column(groups, 0, len(quads)), _column(counts, 1, len(quads))
    rows = _taking_part(quads, scores, score_threshold, counts, on_invalid)
    scores = to_numpy(scores).astype(np.float64)
    links = Links(quads[rows], groups[rows], iou_threshold, metric)
    places = _followings(links, scores[rows]) if method == "greedy" else _linked_components(links)
    regions = [rows[members].tolist() for members in places]
    return _reduce(regions, quads, scores, counts, groups, score, max_output)


def merge_from_adjacency(
    quads: Array,
    scores: Array,
    edges: Array,
    *,
    counts: Array | None = None,
    score: str = "mean",
    on_invalid: str = "raise",
) -> Merged:
    """Mirror `quadnms.merge_from_adjacency`."""
    quads, scores = as_corners(quads), to_numpy(own_scores(quads, scores)).astype(np.float64)
    counts = _column(counts, 1, len(quads))
    rows = _taking_part(quads, scores, None, counts, on_invalid)
    regions = _components(_neighbours(rows, to_numpy(edges)))
    return _reduce(regions, quads, scores, counts, np.zeros(len(quads), np.int64), score, None)


def quad_nms(
    quads: Array,
    scores: Array = None,
    *,
    iou_threshold: float = 0.5,
    score_threshold: float | None = None,
    metric: str = "iou",
    groups: Array | None = None,
    max_output: int | None = None,
    on_invalid: str = "raise",
) -> np.ndarray:
    """Mirror `quadnms.quad_nms`."""
    quads, scores, groups = scored_quads(quads, scores, groups)
    quads = as_corners(quads)
    groups = _column(groups, 0, len(quads))
    rows = _taking_part(quads, scores, score_threshold, None, on_invalid)
    links = Links(quads[rows], groups[rows], iou_threshold, metric)
    leaders = [rows[first] for first, *_ in _followings(links, to_numpy(scores).astype(np.float64)[rows])]
    return np.array(_first_of_each_group(leaders, groups, max_output), np.int64)


def box_nms(boxes: Array, scores: Array = None, *, fmt: str = "xyxy", **options: Any) -> np.ndarray:
    """Mirror `quadnms.box_nms`."""
    boxes, scores, groups = scored_boxes(boxes, scores, options.pop("groups", None), fmt)
    return quad_nms(box_corners(boxes, fmt), scores, groups=groups, **options)
