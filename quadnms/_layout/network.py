"""The learned part of the layout: two small graph networks that see only where boxes lie.

One joins words into phrases, and sets stamps aside. The other puts phrases in order, and finds tables and
their cells. `tools/layout_model` has their training and its data.
"""

import functools
from importlib import resources
from typing import Any, NamedTuple

import numpy as np

from quadnms._layout.boxes import Boxes, median
from quadnms.kernels.cpu.layout import neighbours, network, walk
from quadnms.kernels.cpu.runtime.products import TILE_ROWS


class Graph(NamedTuple):
    """Boxes and links as `layout.neighbours` has them, their order from each side, and their features."""

    boxes: np.ndarray
    links: np.ndarray
    orders: np.ndarray
    features: np.ndarray


def read_weights(file: Any) -> dict[str, np.ndarray]:
    with np.load(file) as arrays:
        return {name: arrays[name].astype(np.float32) for name in arrays}


@functools.cache
def load_weights() -> dict[str, np.ndarray]:
    with (resources.files("quadnms._layout") / "weights.npz").open("rb") as file:
        return read_weights(file)


def as_rows(boxes: Boxes, lines: np.ndarray, in_table: np.ndarray) -> np.ndarray:
    """Lay out boxes that are in the order of their `lines` across the page, as the kernels take them."""
    fields = np.array([boxes.left, boxes.right, boxes.y, boxes.height, boxes.slope, lines, in_table])
    fields[: neighbours.SLOPE] /= median(boxes.height)
    return fields.T.copy()


def link(boxes: np.ndarray) -> Graph:
    """Find each box's neighbours, and describe it."""
    count, middles = len(boxes), boxes[:, neighbours.LEFT] + boxes[:, neighbours.RIGHT]
    down, onwards = boxes[:, neighbours.Y].argsort(kind="stable"), middles.argsort(kind="stable")
    orders, links = np.array([down, down[::-1], onwards, onwards[::-1]]), np.empty((4, count, 3), np.int32)
    samples, features = (
        np.empty((3, count)),
        np.zeros((count + -count % TILE_ROWS, neighbours.N_FEATURES), np.float32),
    )
    neighbours.look(boxes, orders, links, samples)
    neighbours.describe(boxes, links, orders, np.sort(samples), features)
    return Graph(boxes, links, orders, features)


def embed(graph: Graph, name: str) -> np.ndarray:
    """Return the outputs of the network `name` for each box."""
    weights, n_rows = load_weights(), len(graph.features)
    layers = [weights[f"{name}.{layer}"] for layer in ("first", "decays", "mixes", "updates", "last")]
    states = np.zeros((n_rows, 5 * len(layers[1])), np.float32)
    out = np.empty((n_rows, layers[-1].shape[1]), np.float32)
    network.embed(graph.features, graph.links, graph.orders, *layers, states, out)
    return out[: len(graph.boxes)]


class Phrases(NamedTuple):
    """Runs of words: their graph, and each word's phrase, or -1 for a stamp or the like."""

    graph: Graph
    ids: np.ndarray


#: In log odds. Two phrases can still be read as one, but one cannot be parted, and a stray loses its place.
_SURELY_JOINED, _SURELY_STRAY = 2.0, 2.5
#: In text heights: a gap that is no gutter, in a line that an engine has read as one.
_SPACE = 0.5
#: The least slope of a stamp on a table.
_SLANTED = 0.1


def _lies_across_others(words: np.ndarray, word: int) -> bool:
    """Tell whether a word is slanted, and covers the centre of another."""
    left, right, y, height, slope, *_ = words.T
    if abs(slope[word]) <= _SLANTED:
        return False
    along = (left + right - left[word] - right[word]) / 2
    down = y - y[word] - slope[word] * along
    covered = (2 * abs(along) <= right[word] - left[word]) & (2 * abs(down) <= height[word])
    return covered.sum() > 1


def find_phrases(
    words: np.ndarray, regions: np.ndarray | None, together: np.ndarray | None = None
) -> Phrases:
    """Join the words that follow each other within a column or a cell, but never those of two `regions`.

    `together` marks those that are known to share a line with the word before.
    """
    left, right, *_, line, in_table = words.T
    graph = link(words)
    joins, stray = embed(graph, "words")[:, :2].T
    kept = stray < _SURELY_STRAY
    # In a table, a header or large print that was taken for a stamp would leave its cell empty.
    for word in np.flatnonzero(~kept & (in_table > 0)).tolist():
        kept[word] = not _lies_across_others(words, word)
    kept[stray.argmin()] = True
    likely = joins > _SURELY_JOINED * (1 - in_table)  # in a table, to part is as bad as to join
    if together is not None:
        likely[:-1] |= together[1:] & (left[1:] - right[:-1] < _SPACE)
    joined = likely[:-1] & kept[:-1] & (line[1:] == line[:-1])
    if regions is not None:  # where a region ends too soon, the rest of its line still belongs to it
        joined &= in_table[1:] == in_table[:-1]
        known = np.append(True, ~joined) | (regions >= 0)
        last = regions[np.maximum.accumulate(np.arange(len(words)) * known)]
        joined &= (regions[1:] == last[:-1]) | (regions[1:] < 0) | (last[:-1] < 0)
    if kept.all() and not joined.any():
        return Phrases(graph, np.arange(len(words)))
    begins = np.append(True, ~joined)[kept]
    starts, ids = np.flatnonzero(begins), np.full(len(words), -1)
    ids[kept] = np.cumsum(begins) - 1
    words, lengths = words[kept], (right - left)[kept, None] + 1e-3
    boxes = words[starts]
    means = slice(neighbours.Y, neighbours.SLOPE + 1)
    boxes[:, means] = np.add.reduceat(words[:, means] * lengths, starts) / np.add.reduceat(lengths, starts)
    boxes[:, neighbours.RIGHT] = np.maximum.reduceat(right[kept], starts)
    return Phrases(link(boxes), ids)


class Walk(NamedTuple):
    """Phrases in reading order. At each place of it, the log odds that the phrase is in a table, and that it
    shares its table, row and cell with the one before."""

    order: np.ndarray
    in_table: np.ndarray
    same_table: np.ndarray
    same_row: np.ndarray
    same_cell: np.ndarray

    def take(self, places: np.ndarray | slice) -> "Walk":
        return Walk(*(field[places] for field in self))


def walk_phrases(graph: Graph) -> Walk:
    boxes, weights = graph.boxes, load_weights()
    outputs = embed(graph, "phrases")
    order, verdicts = np.empty(len(boxes), np.int64), np.empty((len(boxes), 3), np.float32)
    layers = (weights[f"steps.{layer}"] for layer in ("first", "second", "last"))
    walk.walk(boxes, graph.links, outputs, *layers, order, verdicts)
    return Walk(order, outputs[order, 0], *verdicts.T)
