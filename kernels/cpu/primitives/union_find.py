"""Union-find over an array of parents that starts as 0, 1, 2, ... A set's root is its lowest member."""

import numpy as np

from quadnms.kernels.cpu.runtime.jit import inline


@inline
def find(parents: np.ndarray, node: int) -> int:
    """Return the root of `node`, halving the path on the way."""
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@inline
def union(parents: np.ndarray, first: int, second: int) -> int:
    """Join two nodes' sets, and return the root."""
    first, second = find(parents, first), find(parents, second)
    root = min(first, second)
    parents[max(first, second)] = root
    return root
