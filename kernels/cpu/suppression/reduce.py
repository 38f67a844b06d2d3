"""From each row's owner to regions: numbering, corner alignment and weighted means, summed in row order."""

import numpy as np

from quadnms._core.contracts import MEAN, SUM
from quadnms.kernels.cpu.geometry.quads import (
    ROWS_AHEAD,
    even_lanes,
    fetch,
    is_nearest_order,
    nearest_order,
    odd_lanes,
    order_key,
)
from quadnms.kernels.cpu.runtime.jit import kernel
from quadnms.kernels.cpu.runtime.lanes import interleave, load4, load8, store

#: Where a region's numbers start: its best member's corners, their `order_key`, three sums, the best score.
_TARGET, _DIAGONALS, _SKEW, _MOVES, _WEIGHT, _SHORTFALL, _TOP, _FIELDS = 0, 8, 12, 16, 24, 25, 26, 28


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
        target, start = load8(quads, 8 * best[region]), _FIELDS * region
        diagonals, skew = order_key(target)
        store(sums, start + _TARGET, target)
        store(sums, start + _DIAGONALS, diagonals)
        store(sums, start + _SKEW, skew)
        store(sums, start + _MOVES, target - target)
        sums[region, _TOP], sums[region, _WEIGHT], sums[region, _SHORTFALL] = tops[region], 0.0, 0.0
    for row in rows:
        fetch(quads, row + ROWS_AHEAD)
        label, score = np.uint32(labels[row]), np.float64(scores[row])
        at, top = _FIELDS * label, sums[label, _TOP]
        corners, target = load8(quads, 8 * row), load8(sums, at + _TARGET)
        if not is_nearest_order(corners, load4(sums, at + _DIAGONALS), load4(sums, at + _SKEW)):
            x, y = nearest_order(
                even_lanes(corners), odd_lanes(corners), even_lanes(target), odd_lanes(target)
            )
            corners = interleave(x, y)
        weight, shortfall, count = score, top - score, 1
        if len(counts):
            count = counts[row]
            weight, shortfall = weight * count, shortfall * count
        weight = weight if top > 0.0 else np.float64(1.0)
        store(sums, at + _MOVES, load8(sums, at + _MOVES) + (corners - target) * weight)
        sums[label, _WEIGHT] += weight
        sums[label, _SHORTFALL] += shortfall
        out_counts[label] += count
    for region in range(n_regions):
        row, weight = best[region], sums[region, _WEIGHT]
        store(out_quads, 8 * region, load8(quads, 8 * row) + load8(sums, _FIELDS * region + _MOVES) / weight)
        score = sums[region, _TOP]
        if mode == MEAN:
            score -= sums[region, _SHORTFALL] / out_counts[region]
        elif mode == SUM and score > 0.0:
            score = weight
        out_scores[region] = score
        out_groups[region] = groups[row] if len(groups) else 0
