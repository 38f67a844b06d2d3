"""The merge: select rows, give each an owner, and reduce the rows of each owner to a region."""

import numpy as np

from quadnms._rules import Regions, Rules
from quadnms.kernels.cpu.components import find_components, join_edges
from quadnms.kernels.cpu.nms import find_leaders
from quadnms.kernels.cpu.padding import padded, status
from quadnms.kernels.cpu.reduce import number_regions, reduce_regions, shift_labels
from quadnms.kernels.cpu.rows import ABSENT, lowest_invalid, pieces, select
from quadnms.kernels.cpu.threads import map_threads


def merge(
    quads: np.ndarray,
    scores: np.ndarray,
    groups: np.ndarray | None,
    counts: np.ndarray | None,
    edges: np.ndarray | None,
    rules: Rules,
    greedy: bool,
    mode: int,
    dtype: str,
) -> tuple[Regions, int]:
    """Merge along `edges`, or else along the pairs that `rules` link. Also return the lowest invalid row."""
    n_rows = len(scores)
    group_ids, weights = ABSENT if groups is None else groups, ABSENT if counts is None else counts
    labels, owners = np.empty(n_rows, np.int64), np.empty(n_rows, np.int32)

    def merge_piece(rows: np.ndarray) -> tuple[tuple[np.ndarray, ...], np.ndarray, int]:
        n_selected, invalid = select(quads, scores, weights, rules.score_threshold, True, rows, owners)
        selected = rows[:n_selected]
        if edges is not None:
            join_edges(edges, selected, owners)
        elif greedy:
            find_leaders(quads, scores, selected, group_ids, rules.cut, rules.ios, n_rows, owners)
        else:
            find_components(quads, selected, group_ids, rules.cut, rules.ios, owners)
        size = number_regions(rows, n_selected, owners, labels)
        out = np.empty((size, 4, 2), dtype), np.empty(size, dtype), *np.empty((2, size), np.int64)
        reduce_regions(quads, scores, weights, group_ids, selected, labels, mode, *out)
        return out, selected, invalid

    results = map_threads(merge_piece, pieces(n_rows, group_ids))
    columns, _, invalid = results[0]
    if len(results) > 1:
        offset = 0
        for out, selected, _ in results:
            shift_labels(selected, offset, labels)
            offset += len(out[0])
        columns = tuple(np.concatenate(parts) for parts in zip(*(out for out, _, _ in results), strict=True))
        invalid = lowest_invalid(row for _, _, row in results)
    regions = Regions(*columns, labels)  # type: ignore[call-arg]
    return regions if rules.max_output is None else _keep_best(regions, rules.max_output), invalid


def merge_padded(
    quads: np.ndarray,
    scores: np.ndarray,
    groups: np.ndarray | None,
    counts: np.ndarray | None,
    rules: Rules,
    greedy: bool,
    mode: int,
    dtype: str,
    capacity: int,
) -> tuple[Regions, np.ndarray]:
    """The same as `capacity` regions, and [how many were found, the invalid row]."""
    found, invalid = merge(quads, scores, groups, counts, None, rules, greedy, mode, dtype)
    regions = Regions(
        padded(found.quads, capacity, 0),
        padded(found.scores, capacity, 0),
        padded(found.counts, capacity, 0),
        padded(found.groups, capacity, -1),
        np.where(found.labels < capacity, found.labels, -1),
    )
    return regions, status(len(found.scores), invalid)


def _keep_best(regions: Regions, limit: int) -> Regions:
    """Keep the best-scoring `limit` regions of each group, in their order."""
    # Regions are sorted by group, so sorting within groups leaves each group in its place.
    ranked = np.lexsort((-regions.scores, regions.groups))
    rank = np.arange(len(ranked)) - np.searchsorted(regions.groups, regions.groups)
    kept = np.sort(ranked[rank < limit])
    renumber = np.full(len(ranked) + 1, -1)  # the extra entry maps the label -1 to itself
    renumber[kept] = np.arange(len(kept))
    quads, scores, counts, groups, labels = regions
    return Regions(quads[kept], scores[kept], counts[kept], groups[kept], renumber[labels])
