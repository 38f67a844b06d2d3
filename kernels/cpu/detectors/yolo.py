"""From an exported YOLO output to detections.

`output` is (B, channels, A) with each image contiguous, and `head` says what the channels are. A cell is one
anchor of one image, numbered image × A + anchor.
"""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from quadnms._core import yolo_contracts as contract
from quadnms._core.contracts import Rules
from quadnms._core.yolo_contracts import LARGEST_CLASS_ID, N_SIGNS, YoloHead
from quadnms.kernels.cpu.detectors.anchors import map_images
from quadnms.kernels.cpu.primitives.padding import padded, status
from quadnms.kernels.cpu.runtime.jit import inline, kernel
from quadnms.kernels.cpu.suppression.nms import nms

_BOX_CORNERS = np.array([0, 1, 2, 1, 2, 3, 0, 3])
#: By a float's size: the unsigned type of its bits, and those of 1.
_AS_BITS = {4: (np.uint32, 0x7F << 23), 8: (np.uint64, 0x3FF << 52)}
_signs = inline(contract.signs)

#: Quads, scores, image ids and class ids.
Columns = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]


class _Candidates(NamedTuple):
    shapes: np.ndarray
    scores: np.ndarray
    class_ids: np.ndarray
    cells: np.ndarray

    def first(self, count: int) -> "_Candidates":
        return _Candidates._make(column[:count] for column in self)


class _Scored(NamedTuple):
    """One image, as `_count_signs` takes it."""

    channels: np.ndarray
    best: np.ndarray
    worst: np.ndarray
    candidates: np.ndarray

    def of_candidates(self) -> "_Scored":
        best = self.best.take(self.candidates)
        return _Scored(self.channels[:6].take(self.candidates, 1), best, best, np.arange(len(best)))


def detect(output: np.ndarray, head: YoloHead, agnostic: bool, rules: Rules) -> tuple[Columns, int, int]:
    """Return the results by image and score, the lowest invalid cell or -1, and the first fault or -1.

    With a fault there are no results. `rules.max_output` is for each image.
    """
    candidates, fault = _candidates(output, head, rules.score_threshold)
    return *_suppress(output, candidates, agnostic, rules), fault


def detect_padded(
    output: np.ndarray, head: YoloHead, agnostic: bool, rules: Rules, capacity: int, max_candidates: int
) -> tuple[Columns, np.ndarray, np.ndarray]:
    """The same from the first `max_candidates`, as `capacity` rows padded with zeros and ids of -1.

    The last two are [how many results, the invalid cell] and [how many candidates, the fault].
    """
    candidates, fault = _candidates(output, head, rules.score_threshold)
    found, invalid = _suppress(output, candidates.first(max_candidates), agnostic, rules)
    quads, scores, image_ids, class_ids = (
        padded(column, capacity, fill) for column, fill in zip(found, (0, 0, -1, -1), strict=True)
    )
    statuses = status(len(found[0]), invalid), status(len(candidates.cells), fault)
    return (quads, scores, image_ids, class_ids), *statuses


def _candidates(output: np.ndarray, head: YoloHead, threshold: float) -> tuple[_Candidates, int]:
    """Return them in the order of the cells, and the first fault or -1."""

    def select(image: int) -> tuple[_Candidates, _Scored, bool]:
        channels = output[image]
        classes = channels[head.first_class : head.first_class + head.n_classes]
        best, worst = _extremes(classes)
        scores, ordinary = best, best is worst
        if head.objectness:
            ordinary = ordinary and _are_probabilities(channels[4])
            scores = channels[4] * best if ordinary else _with_objectness(channels[4], best)
        if head.end_to_end:
            anchors, found, class_ids = _end_to_end_rows(scores, channels[5], threshold)
        else:
            anchors, found, class_ids = _best_classes(classes, best, scores, threshold)
        shapes = np.empty((len(anchors), 8 if head.oriented else 4), output.dtype)
        _write_shapes(channels, anchors, head.size, head.corners, head.in_cells, shapes)
        shapes = shapes.reshape(-1, 4, 2) if head.oriented else shapes
        cells = anchors + image * output.shape[2] if image else anchors
        return _Candidates(shapes, found, class_ids, cells), _Scored(channels, best, worst, anchors), ordinary

    if len(output) == 0:
        output = np.empty((1, output.shape[1], 0), output.dtype)
    parts, images, ordinary = zip(*map_images(select, output), strict=True)
    found = parts[0] if len(parts) == 1 else _Candidates._make(map(np.concatenate, zip(*parts, strict=True)))
    # The usual calls are short enough to notice a count of every anchor, so they are cleared by less.
    x, y = output[0, :2, -1].tolist() if output.size else (0, 0)  # on a grid, the farthest anchor
    checked = head.checked & ~((max(x, y) > head.reach) << contract.DENSE)
    if all(ordinary) and not checked & ~contract.SHOWN_BY_CANDIDATES:
        if checked == contract.PLAIN and x > 8:
            return found, -1
        if _first_fault([image.of_candidates() for image in images], head) < 0:
            return found, -1
    fault = _first_fault(images, head)
    return found if fault < 0 else found.first(0), fault


def _first_fault(images: Sequence[_Scored], head: YoloHead) -> int:
    limits = np.array(head.limits, images[0].best.dtype)
    counts = functools.reduce(np.add, [_count_signs(*image, limits) for image in images])
    return contract.first_fault(counts.tolist(), head)


def _suppress(output: np.ndarray, found: _Candidates, agnostic: bool, rules: Rules) -> tuple[Columns, int]:
    shapes, scores, class_ids, cells = found
    image_ids = cells // max(output.shape[2], 1)
    groups = image_ids if agnostic else image_ids * output.shape[1] + class_ids
    kept, invalid = nms(shapes, scores, groups, rules)
    if len(output) > 1:
        kept = kept[np.argsort(image_ids[kept], kind="stable")]
    if rules.max_output is not None:
        images = image_ids[kept]
        kept = kept[np.arange(len(kept)) - np.searchsorted(images, images) < rules.max_output]
    quads = shapes[kept] if shapes.ndim == 3 else shapes[kept].take(_BOX_CORNERS, 1).reshape(-1, 4, 2)
    cell = int(cells[invalid]) if invalid >= 0 else -1
    return (quads, scores[kept], image_ids[kept], class_ids[kept]), cell


def _extremes(classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From (classes, A): each anchor's best score or NaN, and its worst. Within [0, 1], the best twice.

    Read as unsigned integers, probabilities keep their order, and every other float lies above them all.
    So for an ordinary output one maximum answers both.
    """
    unsigned, limit = _AS_BITS[classes.itemsize]
    bits, highest = _highest_bits(classes.view(unsigned))
    best = bits.view(classes.dtype)
    return (best, best) if highest <= limit else (classes.max(0), classes.min(0))


def _are_probabilities(scores: np.ndarray) -> bool:
    unsigned, limit = _AS_BITS[scores.itemsize]
    return bool(scores.view(unsigned).max(initial=0) <= limit)


def _with_objectness(objectness: np.ndarray, best: np.ndarray) -> np.ndarray:
    """Two padding values of -1 must not multiply to 1."""
    with np.errstate(all="ignore"):
        return np.where((objectness < 0) | (best < 0), best.dtype.type(-1), objectness * best)


def _end_to_end_rows(scores: np.ndarray, ids: np.ndarray, threshold: float) -> tuple[np.ndarray, ...]:
    """As `_best_classes`. A score of 0 is padding."""
    rows = np.flatnonzero(~(scores < threshold) & (scores != 0))
    labels, found = ids[rows], scores[rows]
    usable = (labels >= 0) & (labels <= LARGEST_CLASS_ID)
    found[~usable] = np.nan
    return rows, found, np.where(usable, labels, 0).astype(np.int64)


@kernel
def _count_signs(
    channels: np.ndarray, best: np.ndarray, worst: np.ndarray, candidates: np.ndarray, limits: np.ndarray
) -> np.ndarray:
    """Each anchor's signs become bits first, so that both loops run in vectors."""
    n_anchors, bounds = len(best), (limits[0], limits[1], limits[2])
    xs, ys, thirds, fourths, fifths = channels[0], channels[1], channels[2], channels[3], channels[4]
    sixths, previous = channels[min(5, len(channels) - 1)], np.empty_like(best)
    shown, counts = np.zeros(n_anchors, np.uint16), np.zeros(N_SIGNS, np.int64)
    for anchor in candidates:
        shown[anchor] = 1
    for at in range(n_anchors - 1):
        previous[at + 1] = fifths[at]
    previous[:1] = np.inf
    for at in range(n_anchors):
        box, sixth = (xs[at], ys[at], thirds[at], fourths[at]), sixths[at]
        values = (*box, fifths[at], sixth, np.floor(sixth), previous[at])
        seen, bits = _signs(values, (best[at], worst[at]), shown[at] != 0, bounds), 0
        for sign in range(N_SIGNS):
            bits |= seen[sign] << sign
        shown[at] = bits
    for sign in range(N_SIGNS):
        bit, count = np.uint16(1 << sign), np.int32(0)
        for at in range(n_anchors):
            count = np.int32(count + (np.uint16(shown[at] & bit) != 0))
        counts[sign] = count
    return counts


@kernel
def _highest_bits(classes: np.ndarray) -> tuple[np.ndarray, int]:
    """From (classes, A) unsigned integers: the highest of each anchor, and of all."""
    best, last = classes[0].copy(), len(classes) - 1
    for label in range(1, len(classes), 4):  # four rows a pass, as the stores would otherwise set the pace
        a, b = classes[label], classes[min(label + 1, last)]
        c, d = classes[min(label + 2, last)], classes[min(label + 3, last)]
        for anchor in range(len(best)):
            best[anchor] = max(a[anchor], b[anchor], c[anchor], d[anchor], best[anchor])
    highest = best.dtype.type(0)
    for anchor in range(len(best)):
        highest = max(highest, best[anchor])
    return best, highest


@kernel
def _best_classes(
    classes: np.ndarray, best: np.ndarray, scores: np.ndarray, threshold: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The anchors whose `scores` make them candidates, those scores, and the classes that are `best`."""
    anchors, count, last = np.empty(len(best), np.int64), 0, len(classes) - 1
    for anchor in range(len(best)):
        anchors[count] = anchor
        count += not scores[anchor] < threshold
    found, labels = np.empty(count, scores.dtype), np.empty(count, np.int64)
    for row in range(count):
        anchor, label = anchors[row], 0
        while label < last and classes[label, anchor] != best[anchor]:
            label += 1
        found[row], labels[row] = scores[anchor], label
    return anchors[:count], found, labels


@inline
def _cell_of(anchor: int, width: int, height: int) -> tuple[int, int, int]:
    """Its column, row and stride."""
    stride = 8
    while True:
        n_columns, n_rows = -(-width // stride), -(-height // stride)
        if anchor < n_columns * n_rows:
            return anchor % n_columns, anchor // n_columns, stride
        anchor, stride = anchor - n_columns * n_rows, 2 * stride


@kernel
def _write_shapes(
    channels: np.ndarray,
    anchors: np.ndarray,
    size: tuple[int, int],
    corners: bool,
    in_cells: bool,
    shapes: np.ndarray,
) -> None:
    """Fill (N, 4) boxes or (N, 8) quads."""
    for row in range(len(anchors)):
        anchor = anchors[row]
        x, y = np.float64(channels[0, anchor]), np.float64(channels[1, anchor])
        third, fourth = np.float64(channels[2, anchor]), np.float64(channels[3, anchor])
        scale_x, scale_y = size
        if in_cells:
            column, line, scale_x = _cell_of(anchor, size[0], size[1])
            x, y, third, fourth, scale_y = x + column, y + line, np.exp(third), np.exp(fourth), scale_x
        x, y, third, fourth = scale_x * x, scale_y * y, scale_x * third, scale_y * fourth
        dx, dy = 0.5 * third, 0.5 * fourth
        if shapes.shape[1] == 4:
            box = (x, y, third, fourth) if corners else (x - dx, y - dy, x + dx, y + dy)
            shapes[row, 0], shapes[row, 1], shapes[row, 2], shapes[row, 3] = box
            continue
        angle = np.float64(channels[-1, anchor])
        cos, sin = math.cos(angle), math.sin(angle)
        along, across = (-dx, dx, dx, -dx), (-dy, -dy, dy, dy)
        for corner in range(4):
            shapes[row, 2 * corner] = x + along[corner] * cos - across[corner] * sin
            shapes[row, 2 * corner + 1] = y + along[corner] * sin + across[corner] * cos
