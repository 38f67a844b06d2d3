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


def as_rows(boxes: Boxes, lines: np.ndarray) -> np.ndarray:
    """Lay out boxes that are in the order of their `lines` across the page, as the kernels take them."""
    fields = np.array([boxes.left, boxes.right, boxes.y, boxes.height, boxes.slope, lines, 0 * lines])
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


def as_table(boxes: np.ndarray) -> Graph:
    """The graph of phrases that are known to be one table."""
    boxes = boxes.copy()
    boxes[:, neighbours.TABLE] = 1
    return link(boxes)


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
_SURE = 1.5
#: In text heights: a gap that is no gutter, in a line that an engine has read as one.
_SPACE = 0.5


def find_phrases(words: np.ndarray, together: np.ndarray | None = None) -> Phrases:
    """Join the words that follow each other within a column or a cell.

    `together` marks those that are known to share a line with the word before.
    """
    left, right, *_, line, _ = words.T
    graph = link(words)
    joins, stray = embed(graph, "words")[:, :2].T
    kept = stray < _SURE
    kept |= 3 * kept.sum() < 2 * len(kept)  # so many are the page's text
    likely = joins[:-1] > _SURE
    if together is not None:
        likely |= together[1:] & (left[1:] - right[:-1] < _SPACE)
    joined = likely & kept[:-1] & (line[1:] == line[:-1])
    if kept.all() and not joined.any():
        return Phrases(graph, np.arange(len(words)))
    return join_words(words, kept, np.append(True, ~joined)[kept])


def join_words(words: np.ndarray, kept: np.ndarray, begins: np.ndarray) -> Phrases:
    """Make phrases of the `kept` words. `begins` marks the first of each among those."""
    starts, ids, words = np.flatnonzero(begins), np.full(len(words), -1), words[kept]
    ids[kept] = np.cumsum(begins) - 1
    boxes, (left, right) = words[starts], words[:, :2].T
    means, lengths = slice(neighbours.Y, neighbours.SLOPE + 1), (right - left)[:, None] + 1e-3
    boxes[:, means] = np.add.reduceat(words[:, means] * lengths, starts) / np.add.reduceat(lengths, starts)
    boxes[:, neighbours.RIGHT] = np.maximum.reduceat(right, starts)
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


#: In log odds: how sure a second walk must be to leave the way of the first.
_FAVOUR = 5.0


def walk_phrases(graph: Graph, first_order: np.ndarray | None = None) -> Walk:
    """Put phrases in order. If there is a `first_order`, leave it only where it is surely wrong."""
    boxes, weights, favoured = graph.boxes, load_weights(), np.full(len(graph.boxes) + 1, -1)
    if first_order is not None:
        favoured[np.append(-1, first_order[:-1])] = first_order
    outputs = embed(graph, "phrases")
    order, verdicts = np.empty(len(boxes), np.int64), np.empty((len(boxes), 3), np.float32)
    layers = (weights[f"steps.{layer}"] for layer in ("first", "second", "last"))
    walk.walk(boxes, graph.links, outputs, *layers, favoured, _FAVOUR, order, verdicts)
    return Walk(order, outputs[order, 0], *verdicts.T)
