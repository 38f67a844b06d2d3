"""A small graph network over a page's boxes. `tools/layout_model` trains its twin."""

import math

import numpy as np

from quadnms.kernels.cpu.layout.neighbours import NEAREST
from quadnms.kernels.cpu.runtime.jit import inline, kernel
from quadnms.kernels.cpu.runtime.lanes import prefetch
from quadnms.kernels.cpu.runtime.products import TILE_ROWS, dense

#: So many boxes pass through a layer at a time, which keeps them in the cache.
_BLOCK = 4 * TILE_ROWS
#: The states of a large page outgrow the cache, so they are fetched this many boxes ahead.
_AHEAD = 32


@inline
def _fetch(states: np.ndarray, box: int, start: int, count: int) -> None:
    for k in range(0, count + 1, 16):  # every cache line, the last of which may be shared
        prefetch(states, box * states.shape[1] + start + k)


@inline
def gather(states: np.ndarray, links: np.ndarray, orders: np.ndarray, decays: np.ndarray) -> None:
    """After each box's own state, write for each side a fading mean of the states of the boxes that way.

    A box's neighbour comes before it in the order of that side, so one pass reaches across the page.
    """
    count, width = links.shape[1], np.uint64(len(decays))
    for side in range(4):
        start = np.uint64(side + 1) * width
        for place in range(count):
            box, ahead = orders[side, place], orders[side, min(place + _AHEAD, count - 1)]
            _fetch(states, ahead, np.int64(0), len(decays))
            _fetch(states, ahead, (side + 1) * len(decays), len(decays))
            other = links[side, box, NEAREST]
            if other >= 0:
                for k in range(width):
                    near = states[other, k]
                    states[box, start + k] = near + decays[k] * (states[other, start + k] - near)


@kernel
def embed(
    features: np.ndarray,
    links: np.ndarray,
    orders: np.ndarray,
    first: np.ndarray,
    decays: np.ndarray,
    mixes: np.ndarray,
    updates: np.ndarray,
    last: np.ndarray,
    states: np.ndarray,
    out: np.ndarray,
) -> None:
    """Run the layers. `states` starts as zeros."""
    count, hidden = links.shape[1], np.empty((_BLOCK, mixes.shape[2]), np.float32)
    changes = np.empty((_BLOCK, len(decays)), np.float32)
    dense(features, first, states, count, 0.0)
    for layer in range(len(mixes)):
        gather(states, links, orders, decays)
        for start in range(0, count, _BLOCK):
            block, n_rows = states[start:], min(count - start, _BLOCK)
            dense(block, mixes[layer], hidden, n_rows, 0.0)
            dense(hidden, updates[layer], changes, n_rows, -math.inf)
            for box in range(n_rows):
                _fetch(block, box + _AHEAD, np.int64(0), states.shape[1])
                for k in range(len(decays)):
                    block[box, k] += changes[box, k]
    dense(states, last, out, count, -math.inf)
