"""The merge: select rows, give each an owner, and reduce the rows of each owner to a region."""

import numpy as np

from quadnms._core.contracts import Candidates, Merging, Regions, Rules
from quadnms._core.settings import HEAP
from quadnms.kernels.cpu.primitives.padding import padded, status
from quadnms.kernels.cpu.runtime.budget import Budget
from quadnms.kernels.cpu.runtime.threads import map_threads
from quadnms.kernels.cpu.search.rows import ABSENT, as_wide_as, lowest_invalid, pieces, select
from quadnms.kernels.cpu.suppression.components import find_components, join_edges
from quadnms.kernels.cpu.suppression.nms import find_leaders
from quadnms.kernels.cpu.suppression.reduce import number_regions, reduce_regions, shift_labels


def merge(
    rows: Candidates, rules: Rules, merging: Merging, edges: np.ndarray | None = None
) -> tuple[Regions, int]:
    """Merge along `edges`, or else the pairs that `rules` link. Also return the lowest invalid row."""
    (quads, scores, groups, counts), (dtype, greedy, mode) = rows, merging
    n_rows, scores = len(scores), as_wide_as(quads, scores)
    group_ids, weights = ABSENT if groups is None else groups, ABSENT if counts is None else counts
    labels, owners = (
        np.empty(n_rows, np.int64),
        np.empty(n_rows if greedy or edges is not None else 0, np.int32),
    )
    budget = Budget(HEAP)

    def merge_piece(rows: np.ndarray) -> tuple[Regions, np.ndarray, int]:
        n_selected, invalid = select(
            quads, scores, weights, rules.score_threshold, as_weights=True, rows=rows
        )
        selected = rows if n_selected == len(rows) else rows[:n_selected]
        if edges is not None:
            join_edges(edges, selected, owners)
            size = number_regions(selected, owners, labels)
        elif greedy:
            budget.run(
                find_leaders,
                quads,
                scores,
                selected,
                group_ids,
                rules.iou_threshold,
                rules.ios,
                n_rows,
                owners,
            )
            size = number_regions(selected, owners, labels)
        else:
            size = budget.run(
                find_components, quads, selected, group_ids, rules.iou_threshold, rules.ios, labels
            )
        if n_selected < len(rows):
            labels[rows[n_selected:]] = -1
        out = (
            np.empty((size, 4, 2), dtype),
            np.empty(size, dtype),
            np.empty(size, np.int64),
            np.empty(size, np.int64),
        )
        regions = Regions(*out, labels)
        # Numba takes microseconds longer to type a named tuple, which small calls notice.
        reduce_regions(quads, scores, weights, group_ids, selected, mode, tuple(regions))
        return regions, selected, invalid

    if groups is None or edges is not None:  # an edge may join any two rows, so they cannot be cut apart
        regions, _, invalid = merge_piece(np.arange(n_rows, dtype=np.uint32))
    else:
        merged = map_threads(merge_piece, pieces(n_rows, groups), budget.cancel)
        parts, selections, invalid_rows = zip(*merged, strict=True)
        offset = 0
        for part, selected in zip(parts, selections, strict=True):
            shift_labels(selected, offset, labels)
            offset += len(part.scores)
        columns = (np.concatenate([part[field] for part in parts]) for field in range(4))
        regions, invalid = Regions._make([*columns, labels]), lowest_invalid(invalid_rows)
    return regions if rules.max_output is None else _keep_best(regions, rules.max_output), invalid


def merge_padded(
    rows: Candidates, rules: Rules, merging: Merging, capacity: int
) -> tuple[Regions, np.ndarray]:
    """The same as `capacity` regions, and [how many were found, the invalid row]."""
    found, invalid = merge(rows, rules, merging)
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
    # Ranking in float32 hides the order of summation, in which the back ends differ.
    ranked = np.lexsort((-regions.scores.astype(np.float32), regions.groups))
    rank = np.arange(len(ranked)) - np.searchsorted(regions.groups, regions.groups)
    kept = np.sort(ranked[rank < limit])
    renumber = np.full(len(ranked) + 1, -1)  # the extra entry maps the label -1 to itself
    renumber[kept] = np.arange(len(kept))
    quads, scores, counts, groups, labels = regions
    return Regions(quads[kept], scores[kept], counts[kept], groups[kept], renumber[labels])
