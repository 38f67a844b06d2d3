"""Channels: how far a vertical line runs between the boxes of a page before one of them blocks it."""

import numpy as np

from quadnms.kernels.cpu.runtime.jit import kernel


def find_ceilings(first: np.ndarray, end: np.ndarray, probes: np.ndarray) -> np.ndarray:
    """For each of a box's (N, K) `probes`, return the last earlier box that covers it, or -1.

    Boxes come from the top down. Probes are numbered from the left, and a box covers `first` up to `end`.
    """
    ceilings = np.empty(probes.shape, np.int64)
    first, end, probes = (np.ascontiguousarray(values) for values in (first, end, probes))
    _sweep(first, end, probes, np.full(max(end.max(), probes.max() + 1), -1), ceilings)
    return ceilings


@kernel
def _sweep(
    first: np.ndarray, end: np.ndarray, probes: np.ndarray, covers: np.ndarray, ceilings: np.ndarray
) -> None:
    for box in range(len(first)):
        for probe in range(probes.shape[1]):
            ceilings[box, probe] = covers[probes[box, probe]]
        for place in range(first[box], end[box]):
            covers[place] = box
