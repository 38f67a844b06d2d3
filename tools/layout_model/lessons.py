"""Turning a labelled page into what a network is given, and what it should answer."""

import numba
import numpy as np

from quadnms._layout import network
from quadnms._layout.levelling import read_across
from quadnms.kernels.cpu.layout import neighbours, walk
from tools.layout_model.typeset import NO_TABLE, ONLY_AS_REGION


def _levelled(sample, rng):
    """Return the boxes, the sample in their order, and that order. Some tables come without their page."""
    tables = sample.cells[:, 0]
    if tables.max() == ONLY_AS_REGION or (tables.max() >= 0 and rng.random() < 0.2):
        sample = sample.take(tables == rng.choice(tables[tables >= 0]))
    page = read_across(np.ascontiguousarray(sample.quads))
    return network.as_rows(page.boxes, page.lines.ids), sample.take(page.lines.order), page.lines.order


def _of_graph(graph, labels):
    count = len(graph.boxes)
    return {
        "features": graph.features[:count].astype(np.float16),
        "links": graph.links[..., :1].copy(),
        "orders": graph.orders.astype(np.int32),
        "labels": np.stack(labels, 1).astype(np.int8),
        "weights": np.full(count, (count + 20) ** -0.5, np.float32),
    }


def for_words(sample, rng):
    words, sample, _ = _levelled(sample, rng)
    in_line = np.append(np.diff(words[:, neighbours.LINE]) == 0, False)
    joins = np.append(np.diff(sample.phrases) == 0, False) & (sample.phrases >= 0)
    known = in_line & (sample.placed > 0)
    return _of_graph(network.link(words), [np.where(known, joins, -1), sample.phrases < 0])


def for_phrases(sample, rng):
    words, sample, ranks = _levelled(sample, rng)
    (graph, ids), tables = network.find_phrases(words), sample.cells[:, 0]
    if tables[0] == ONLY_AS_REGION or (tables.min() == tables.max() >= 0 and rng.random() < 0.7):
        graph = network.as_table(graph.boxes)
    firsts = np.flatnonzero(ids >= 0)[np.unique(ids[ids >= 0], return_index=True)[1]]
    boxes, placed, cells = graph.boxes, sample.placed[firsts], sample.cells[firsts]
    ranks = np.where(placed < 0, np.inf, ranks[firsts])
    _place_the_rest(graph.links, ranks, placed < 0)
    truth = np.argsort(ranks, kind="stable")
    steps, features, choices = _teach(boxes, graph.links, truth, placed > 0, rng.random(len(boxes)))
    start, end = cells[steps[:, 0]], cells[steps[:, 1]]
    same = np.logical_and.accumulate(start == end, 1)
    known = (start[:, :1] >= 0) & (end[:, :1] >= 0) & np.c_[np.ones(len(same), bool), same[:, 0], same[:, 0]]
    known[:, 1:] &= start[:, 1:2] >= 0
    known &= (steps[:, 2:3] > 0) & (steps[:, 3:] == choices[steps[:, 2:3]]) | (
        rng.random((len(same), 1)) < 0.3
    )
    in_table = np.where(cells[:, 0] < NO_TABLE, -1, cells[:, 0] >= 0)
    return _of_graph(graph, [in_table, *_ways(graph.links, truth, placed > 0)]) | {
        "steps": steps,
        "step_features": features.astype(np.float16),
        "step_labels": np.where(known, same, -1).astype(np.int8),
        "choices": choices,
    }


def _ways(links, truth, sure):
    """For each side, whether the nearest box there is read just before or after this one.

    Only training asks this. A walk chooses between rows and columns once in a block, and then keeps to its
    choice, so its steps alone teach little of what tells them apart.
    """
    places, nearest = np.argsort(truth), links[..., neighbours.NEAREST]
    follows = places[nearest] - places == [[-1], [1], [-1], [1]]
    return np.where((nearest >= 0) & sure & sure[nearest], follows, -1)


@numba.njit
def _place_the_rest(links, ranks, unplaced):
    """Read what has no place, such as a running head, just before whatever lies below or after it."""
    for box in np.flatnonzero(unplaced)[::-1]:
        for other in (links[neighbours.BELOW, box, 0], links[neighbours.AFTER, box, 0]):
            if other >= 0:
                ranks[box] = min(ranks[box], ranks[other] - 1e-3)


@numba.njit
def _teach(boxes, links, truth, sure, dice):
    """Walk in the true order, but for a few slips, from which the network learns to come back.

    Returns each option's start, end, place and slot, its features, and the right slot at each place.
    """
    count = len(boxes)
    steps = np.empty((count * walk.N_OPTIONS, 4), np.int32)
    features = np.empty((len(steps), walk.N_FEATURES), np.float32)
    options, choices = np.empty(walk.N_OPTIONS, np.int32), np.full(count, -1, np.int64)
    (state, edges), done = walk.begin(links), np.zeros(count, np.bool_)
    box, n_steps, n_read = -1, 0, 0
    for place in range(count):
        while done[truth[n_read]]:
            n_read += 1
        right, n_options = truth[n_read], walk.find_options(links, state, box, options)
        if sure[right] and (box < 0 or sure[box]):
            walk.describe_steps(boxes, links, state, box, options[:n_options], features[n_steps:])
            for slot in range(n_options):
                steps[n_steps, 0], steps[n_steps, 1] = max(box, 0), options[slot]
                steps[n_steps, 2], steps[n_steps, 3] = place, slot
                n_steps += 1
                if options[slot] == right:
                    choices[place] = slot
        box = options[int(dice[place] * 1e6) % n_options] if dice[place] < 0.015 else right
        done[box] = True
        walk.read(state, edges, box)
    return steps[:n_steps].copy(), features[:n_steps], choices
