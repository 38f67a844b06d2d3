"""From each row's owner to regions: numbering, corner alignment and weighted means, summed in row order."""

import numpy as np

from quadnms._core.contracts import MEAN, SUM
from quadnms.kernels.cpu.geometry.quads import (
    ROWS_AHEAD,
    even_lanes,
    fetch,
    nearest_order,
    odd_lanes,
    safe_moves,
)
from quadnms.kernels.cpu.runtime.jit import inline, kernel
from quadnms.kernels.cpu.runtime.lanes import absolute, bits, interleave, load8, store

#: Where a region's numbers start: its best member's `safe_moves`, and three sums.
_SAFE, _MOVES, _WEIGHT, _SHORTFALL, _FIELDS = 0, 8, 16, 17, 18


@kernel
def number_regions(rows: np.ndarray, owners: np.ndarray, labels: np.ndarray) -> int:
    """Number owners in the order of their first row, label `rows`, and return how many there are."""
    for row in rows:
        labels[row] = -1
    n_regions = 0
    for row in rows:
        owner = owners[row]
        if labels[owner] < 0:
            labels[owner] = n_regions
            n_regions += 1
        labels[row] = labels[owner]
    return n_regions


@kernel
def shift_labels(rows: np.ndarray, offset: int, labels: np.ndarray) -> None:
    for row in rows:
        labels[row] += offset


@inline
def _add_run(
    quads: np.ndarray,
    scores: np.ndarray,
    counts: np.ndarray,
    rows: np.ndarray,
    place: int,
    regions: tuple[np.ndarray, ...],
) -> int:
    """Add rows from `place` for as long as they are of one region, whose sums stay in registers meanwhile."""
    labels, best, sums, sizes = regions
    label = np.uint32(labels[rows[np.uint64(place)]])
    target, top = load8(quads, 8 * best[label]), np.float64(scores[best[label]])
    safe, moves = load8(sums, _FIELDS * label + _SAFE), load8(sums, _FIELDS * label + _MOVES)
    weight, shortfall, size = sums[label, _WEIGHT], sums[label, _SHORTFALL], sizes[label]
    while place < len(rows) and labels[rows[np.uint64(place)]] == label:
        row = rows[np.uint64(place)]
        fetch(quads, row + ROWS_AHEAD)
        corners, score = load8(quads, 8 * row), np.float64(scores[row])
        if bits(absolute(corners - target) < safe) != 0xFF:
            x, y = nearest_order(
                even_lanes(corners), odd_lanes(corners), even_lanes(target), odd_lanes(target)
            )
            corners = interleave(x, y)
        own, short, count = score, top - score, 1
        if len(counts):
            count = counts[row]
            own, short = own * count, short * count
        own = own if top > 0.0 else np.float64(1.0)
        moves = moves + (corners - target) * own
        weight, shortfall, size, place = weight + own, shortfall + short, size + count, place + 1
    store(sums, _FIELDS * label + _MOVES, moves)
    sums[label, _WEIGHT], sums[label, _SHORTFALL], sizes[label] = weight, shortfall, size
    return place


@kernel
def reduce_regions(
    quads: np.ndarray,
    scores: np.ndarray,
    counts: np.ndarray,
    groups: np.ndarray,
    rows: np.ndarray,
    mode: int,
    out: tuple[np.ndarray, ...],
) -> None:
    """Fill `out`, the fields of a `Regions`, given its labels.

    Sums are of offsets from the best member: equal ones average exactly.
    """
    out_quads, out_scores, out_counts, out_groups, labels = out
    n_regions = len(out_scores)
    best, tops = np.empty(n_regions, np.uint32), np.empty(n_regions, scores.dtype)
    for region in range(n_regions):
        out_counts[region], tops[region] = 0, -1.0
    for row in rows:
        label = np.uint32(labels[row])
        if scores[row] > tops[label]:
            best[label], tops[label] = row, scores[row]
    sums = np.empty((n_regions, _FIELDS), np.float64)
    for region in range(n_regions):
        target = load8(quads, 8 * best[region])
        store(sums, _FIELDS * region + _SAFE, safe_moves(target))
        store(sums, _FIELDS * region + _MOVES, target - target)
        sums[region, _WEIGHT] = sums[region, _SHORTFALL] = 0.0
    place = 0
    while place < len(rows):
        place = _add_run(quads, scores, counts, rows, place, (labels, best, sums, out_counts))
    for region in range(n_regions):
        row, weight = best[region], sums[region, _WEIGHT]
        store(out_quads, 8 * region, load8(quads, 8 * row) + load8(sums, _FIELDS * region + _MOVES) / weight)
        score = np.float64(tops[region])
        if mode == MEAN:
            score -= sums[region, _SHORTFALL] / out_counts[region]
        elif mode == SUM and score > 0.0:
            score = weight
        out_scores[region] = score
        out_groups[region] = groups[row] if len(groups) else 0
