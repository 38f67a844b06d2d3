"""Locality-aware merging: one pass that averages each quad into the one before it. It has no GPU twin."""

import math

import numpy as np

from quadnms.kernels.cpu.geometry.quads import even_lanes, is_finite, nearest_order, odd_lanes, outline
from quadnms.kernels.cpu.runtime.jit import kernel
from quadnms.kernels.cpu.runtime.lanes import lane, load8, store
from quadnms.kernels.cpu.search.links import Rule, linked


@kernel
def _accumulate(rows: np.ndarray, threshold: float, quads: np.ndarray, sums: np.ndarray) -> tuple[int, int]:
    size, count, weight, rule = 0, 0, 0.0, Rule(threshold, ios=False)
    for row in range(len(rows)):
        corners, score = load8(rows, 9 * row), rows[row, 8]
        store(quads, 8 * size, corners)
        if not (is_finite(quads, size) and 0.0 <= score < math.inf):
            return size, row
        if size == 0 or not linked(quads, rule, outline(quads, size - 1), outline(quads, size)):
            sums[size], count, weight = score, 1, np.float64(score)
            size += 1
            continue
        last = size - 1
        # Sums round to float32 at each step, as lanms's do: they decide the order of the NMS that follows.
        sums[last] = np.float32(sums[last]) + score
        count, weight = count + 1, weight + score
        share = score / weight if weight > 0.0 else 1.0 / count
        mean = load8(quads, 8 * last)
        mean_x, mean_y = even_lanes(mean), odd_lanes(mean)
        x, y = nearest_order(even_lanes(corners), odd_lanes(corners), mean_x, mean_y)
        x, y = mean_x + (x - mean_x) * share, mean_y + (y - mean_y) * share
        for corner in range(4):
            quads[last, corner, 0], quads[last, corner, 1] = lane(x, corner), lane(y, corner)
    return size, -1


def merge_in_order(rows: np.ndarray, threshold: float) -> tuple[np.ndarray, np.ndarray, int]:
    """From (N, 9) float32 rows: float64 mean quads, their summed scores, and the first invalid row or -1."""
    quads, sums = np.empty((len(rows), 4, 2)), np.empty(len(rows))
    size, invalid = _accumulate(rows, threshold, quads, sums)
    return quads[:size], sums[:size], invalid
