"""A small graph network over a page's boxes. `tools/layout_model` trains its twin."""

import math

import numpy as np

from quadnms.kernels.cpu.layout.neighbours import NEAREST
from quadnms.kernels.cpu.runtime.jit import inline, kernel
from quadnms.kernels.cpu.runtime.products import dense


@inline
def gather(states: np.ndarray, links: np.ndarray, orders: np.ndarray, decays: np.ndarray) -> None:
    """After each box's own state, write for each side a fading mean of the states of the boxes that way.

    A box's neighbour comes before it in the order of that side, so one pass reaches across the page.
    """
    width = np.uint64(len(decays))
    for side in range(4):
        start = np.uint64(side + 1) * width
        for box in orders[side]:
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
    """Run the layers. `states` starts as zeros, and `out` is scratch space until the last layer."""
    count, hidden = links.shape[1], np.empty((len(features), mixes.shape[2]), np.float32)
    dense(features, first, states, count, 0.0)
    for layer in range(len(mixes)):
        gather(states, links, orders, decays)
        dense(states, mixes[layer], hidden, count, 0.0)
        dense(hidden, updates[layer], out, count, -math.inf)
        for box in range(count):
            for k in range(len(decays)):
                states[box, k] += out[box, k]
    dense(states, last, out, count, -math.inf)
