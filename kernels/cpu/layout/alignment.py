"""How well a page's boxes line up at each of several turns."""

import numpy as np

from quadnms.kernels.cpu.runtime.jit import kernel


@kernel
def count_aligned(
    along: np.ndarray, across: np.ndarray, turns: np.ndarray, bins: np.ndarray, counts: np.ndarray
) -> None:
    """Count the pairs of points whose `along + turn * across` lie within about one of each other.

    `bins` holds zeros, and its length is a power of two. Far places may share a bin, at every turn alike.
    """
    last = len(bins) - 1
    for turn in range(len(turns)):
        total = 0
        for point in range(len(along)):
            place = int(2.0 * (along[point] + turns[turn] * across[point]) + 2.0**40)
            total += 2 * (bins[place & last] + bins[(place - 1) & last] + bins[(place + 1) & last])
            total += bins[(place - 2) & last] + bins[(place + 2) & last]
            bins[place & last] += 1
        counts[turn] = 0.5 * total
        for place in range(len(bins)):
            bins[place] = 0
