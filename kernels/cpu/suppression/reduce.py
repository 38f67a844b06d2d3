"""From each row's owner to regions: numbering, corner alignment and weighted means, summed in row order."""

import numpy as np

from quadnms._core.contracts import MEAN, SUM
from quadnms.kernels.cpu.geometry.quads import (
    ROWS_AHEAD,
    even_lanes,
    fetch,
    nearest_order,
    odd_lanes,
    same_order_reach,
)
from quadnms.kernels.cpu.runtime.jit import kernel
from quadnms.kernels.cpu.runtime.lanes import interleave, load8, store, total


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
    best, tops = np.empty(n_regions, np.uint32), np.empty(n_regions, np.float64)
    sums = np.empty((n_regions, 11), np.float64)  # the corners' moves, weight, score shortfall, reach
    for region in range(n_regions):
        out_counts[region], tops[region] = 0, -1.0
        for field in range(10):
            sums[region, field] = 0.0
    for row in rows:
        label = np.uint32(labels[row])
        if scores[row] > tops[label]:
            best[label], tops[label] = row, scores[row]
    for region in range(n_regions):
        target = load8(quads, 8 * best[region])
        sums[region, 10] = same_order_reach(even_lanes(target), odd_lanes(target))
    for row in rows:
        label = np.uint32(labels[row])
        fetch(quads, row + ROWS_AHEAD)
        corners, target = load8(quads, 8 * row), load8(quads, 8 * best[label])
        moves, top = corners - target, tops[label]
        if not total(moves * moves) < sums[label, 10]:
            x, y = nearest_order(
                even_lanes(corners), odd_lanes(corners), even_lanes(target), odd_lanes(target)
            )
            moves = interleave(x, y) - target
        count = counts[row] if len(counts) else 1
        weight = scores[row] * count if top > 0.0 else 1.0
        store(sums, 11 * label, load8(sums, 11 * label) + moves * weight)
        sums[label, 8] += weight
        sums[label, 9] += (top - scores[row]) * count
        out_counts[label] += count
    for region in range(n_regions):
        row, weight = best[region], sums[region, 8]
        store(out_quads, 8 * region, load8(quads, 8 * row) + load8(sums, 11 * region) / weight)
        score = scores[row]
        if mode == MEAN:
            score -= sums[region, 9] / out_counts[region]
        elif mode == SUM and score > 0.0:
            score = weight
        out_scores[region] = score
        out_groups[region] = groups[row] if len(groups) else 0
