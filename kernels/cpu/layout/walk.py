"""Reading a page phrase by phrase: a few unread ones could come next, and the network picks one.

They are the neighbours of the phrase just read, the first unread ones from the top, and those that were
last set free, because everything above and left of them has been read: the next cell, row or column.
"""

import math

import numpy as np

from quadnms.kernels.cpu.layout.neighbours import (
    ABOVE,
    AFTER,
    BEFORE,
    BELOW,
    FIRST,
    HEIGHT,
    LEFT,
    NEAREST,
    RIGHT,
    Y,
    compare,
    gap_towards,
    squash,
)
from quadnms.kernels.cpu.runtime.jit import inline, kernel, step
from quadnms.kernels.cpu.runtime.products import TILE_ROWS, dense

#: How many of a step's options are at the top, beside the last phrase, and free.
_N_TOP, _N_BESIDE, _N_FREE = 5, 5, 5
#: Room for them in whole tiles, and the features of each.
N_OPTIONS, N_FEATURES = math.ceil((_N_TOP + _N_BESIDE + _N_FREE) / TILE_ROWS) * TILE_ROWS, 24
#: A phrase's outputs begin with this many of its own. Then come its parts in a step from it, and to it.
N_OWN = 16
#: A walk's state has a row for each phrase: whether it is read, how many above and before it are not, its
#: first edge, and the next in the list of free phrases. A last row has that list's head and the first unread.
_READ, _WAITS_ABOVE, _WAITS_BEFORE, _EDGE, _NEXT_FREE, _TOPMOST = range(6)


@step
def begin(links: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a walk's state, and lists of edges: the phrase that waits, for which side, and the next edge."""
    count = links.shape[1]
    state, edges, n_edges = np.zeros((count + 1, 6), np.int32), np.empty((12 * count, 3), np.int32), 0
    for box in range(count + 1):
        state[box, _EDGE] = state[box, _NEXT_FREE] = -1
    for box in range(count):
        for side in range(4):
            for which in range(3):
                other = links[side, box, which]
                if other < 0 or (which and other == links[side, box, NEAREST]):
                    continue
                early, late = (box, other) if side & 1 else (other, box)
                waits = _WAITS_ABOVE if side < BEFORE else _WAITS_BEFORE
                edges[n_edges, 0], edges[n_edges, 1], edges[n_edges, 2] = late, waits, state[early, _EDGE]
                state[early, _EDGE], n_edges = n_edges, n_edges + 1
                state[late, waits] += 1
    for box in range(count - 1, -1, -1):
        _free(state, box)
    return state, edges


@inline
def _free(state: np.ndarray, box: int) -> None:
    if state[box, _WAITS_ABOVE] + state[box, _WAITS_BEFORE] == 0:
        state[box, _NEXT_FREE], state[-1, _NEXT_FREE] = state[-1, _NEXT_FREE], box


@inline
def read(state: np.ndarray, edges: np.ndarray, box: int) -> None:
    state[box, _READ], edge = 1, state[box, _EDGE]
    while edge >= 0:
        state[edges[edge, 0], edges[edge, 1]] -= 1
        _free(state, edges[edge, 0])
        edge = edges[edge, 2]
    while state[state[-1, _TOPMOST], _READ]:
        state[-1, _TOPMOST] += 1


@inline
def _offer(state: np.ndarray, box: int, options: np.ndarray, count: int) -> int:
    if box < 0 or box >= len(state) - 1 or state[box, _READ]:
        return count
    for place in range(count):
        if options[place] == box:
            return count
    options[count] = box
    return count + 1


@inline
def find_options(links: np.ndarray, state: np.ndarray, box: int, options: np.ndarray) -> int:
    """List what may follow `box`, which is -1 at the start, and return how many there are."""
    count = 0
    for later in range(_N_TOP):
        count = _offer(state, state[-1, _TOPMOST] + later, options, count)
    if box >= 0:
        count = _offer(state, box + 1, options, count)
        for which in range(_N_BESIDE - 1):
            count = _offer(
                state, links[AFTER if which & 1 else BELOW, box, FIRST * (which >> 1)], options, count
            )
    previous, n_free = -1, 0
    while n_free < _N_FREE and state[previous, _NEXT_FREE] >= 0:
        other = state[previous, _NEXT_FREE]
        if state[other, _READ]:
            state[previous, _NEXT_FREE] = state[other, _NEXT_FREE]
        else:
            count, previous, n_free = _offer(state, other, options, count), other, n_free + 1
    return count


@inline
def describe_steps(
    boxes: np.ndarray, links: np.ndarray, state: np.ndarray, box: int, options: np.ndarray, out: np.ndarray
) -> None:
    top = state[-1, _TOPMOST]
    for row in range(len(options)):
        other = options[row]
        start = top if box < 0 else box
        compare(boxes, start, other, out, row, 0)
        out[row, 7], out[row, 8] = (
            gap_towards(boxes, start, other, AFTER),
            gap_towards(boxes, start, other, BELOW),
        )
        out[row, 9], out[row, 10], out[row, 11] = (
            boxes[other, RIGHT] - boxes[start, LEFT],
            box < 0,
            other == box + 1,
        )
        out[row, 12], out[row, 13] = (
            links[AFTER, start, NEAREST] == other,
            links[BELOW, start, NEAREST] == other,
        )
        out[row, 14], out[row, 15] = (
            links[BEFORE, other, NEAREST] == start,
            links[ABOVE, other, NEAREST] == start,
        )
        out[row, 16], out[row, 17] = state[other, _WAITS_ABOVE] > 0, state[other, _WAITS_BEFORE] > 0
        out[row, 18], out[row, 19] = other == top, boxes[other, LEFT] - boxes[top, LEFT]
        out[row, 20] = boxes[other, Y] - boxes[top, Y] - 0.5 * (boxes[other, HEIGHT] - boxes[top, HEIGHT])
        out[row, 21] = boxes[start, Y] - boxes[top, Y]
        after, below = links[AFTER, start, NEAREST], links[BELOW, start, NEAREST]
        out[row, 22] = after >= 0 and not state[after, _READ]
        out[row, 23] = below >= 0 and not state[below, _READ] and not state[below, _WAITS_BEFORE]
    squash(out, len(options))


@kernel
def walk(
    boxes: np.ndarray,
    links: np.ndarray,
    outputs: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    last: np.ndarray,
    favoured: np.ndarray,
    favour: float,
    order: np.ndarray,
    verdicts: np.ndarray,
) -> None:
    """Write the order, and the network's verdicts on the step to each place of it.

    The step from a box to its `favoured` one scores `favour` more. A last entry is for the first step.
    """
    state, edges = begin(links)
    width, options = first.shape[1], np.empty(N_OPTIONS, np.int32)
    features, hidden = np.zeros((N_OPTIONS, N_FEATURES), np.float32), np.zeros((N_OPTIONS, width), np.float32)
    deeper, scores = np.zeros((N_OPTIONS, width), np.float32), np.zeros((N_OPTIONS, width), np.float32)
    box = -1
    for place in range(len(boxes)):
        count = find_options(links, state, box, options)
        describe_steps(boxes, links, state, box, options[:count], features)
        dense(features, first, hidden, count, -math.inf)
        for row in range(count):
            other, start = options[row], max(box, 0)
            for k in range(width):
                total = hidden[row, k] + outputs[start, N_OWN + k] + outputs[other, N_OWN + width + k]
                hidden[row, k] = max(total, np.float32(0))
        dense(hidden, second, deeper, count, 0.0)
        dense(deeper, last, scores, count, -math.inf)
        best = 0
        for row in range(count):
            scores[row, 0] += favour * (options[row] == favoured[box])
            best = row if scores[row, 0] > scores[best, 0] else best
        box = order[place] = options[best]
        for k in range(verdicts.shape[1]):
            verdicts[place, k] = scores[best, k + 1]
        read(state, edges, box)
