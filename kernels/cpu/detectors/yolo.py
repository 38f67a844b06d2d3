"""From an exported YOLO output to detections.

`output` is (B, channels, A) with each image contiguous: cx, cy, w, h, the class scores, and an angle if it is
`oriented`. A cell is one anchor of one image, numbered image × A + anchor.
"""

import math

import numpy as np

from quadnms._core.contracts import Rules
from quadnms.kernels.cpu.detectors.anchors import map_images
from quadnms.kernels.cpu.primitives.padding import padded, status
from quadnms.kernels.cpu.runtime.jit import inline, kernel
from quadnms.kernels.cpu.suppression.nms import nms

_BOX_CORNERS = np.array([0, 1, 2, 1, 2, 3, 0, 3])


@inline
def _larger(a: float, b: float) -> float:
    """NaN wins, so that it is reported."""
    return a if (a > b) | (a != a) else b


@kernel
def _best_classes(scores: np.ndarray, threshold: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From (classes, A): the anchors that are candidates, their best scores, and those classes."""
    best, last = scores[0].copy(), len(scores) - 1
    for label in range(1, len(scores), 4):  # four rows a pass, as the stores would otherwise set the pace
        a, b = scores[label], scores[min(label + 1, last)]
        c, d = scores[min(label + 2, last)], scores[min(label + 3, last)]
        for anchor in range(len(best)):
            four = _larger(_larger(a[anchor], b[anchor]), _larger(c[anchor], d[anchor]))
            best[anchor] = _larger(four, best[anchor])
    anchors, count = np.empty(len(best), np.int64), 0
    for anchor in range(len(best)):
        anchors[count] = anchor
        count += not best[anchor] < threshold
    found, labels = np.empty(count, np.float64), np.empty(count, np.int64)
    for row in range(count):
        anchor, label = anchors[row], 0
        while label < last and scores[label, anchor] != best[anchor]:
            label += 1
        found[row], labels[row] = best[anchor], label
    return anchors[:count], found, labels


@kernel
def _write_shapes(channels: np.ndarray, anchors: np.ndarray, shapes: np.ndarray) -> None:
    """Fill (N, 4) boxes or (N, 8) quads."""
    for row in range(len(anchors)):
        anchor = anchors[row]
        x, y = channels[0, anchor], channels[1, anchor]
        dx, dy = 0.5 * channels[2, anchor], 0.5 * channels[3, anchor]
        if shapes.shape[1] == 4:
            shapes[row, 0], shapes[row, 1], shapes[row, 2], shapes[row, 3] = x - dx, y - dy, x + dx, y + dy
            continue
        angle = np.float64(channels[-1, anchor])
        cos, sin = math.cos(angle), math.sin(angle)
        along, across = (-dx, dx, dx, -dx), (-dy, -dy, dy, dy)
        for corner in range(4):
            shapes[row, 2 * corner] = x + along[corner] * cos - across[corner] * sin
            shapes[row, 2 * corner + 1] = y + along[corner] * sin + across[corner] * cos


def _candidates(output: np.ndarray, oriented: bool, threshold: float) -> list[np.ndarray]:
    """Return shapes, scores, class ids and cells, in the order of the cells."""

    def select(image: int) -> tuple[np.ndarray, ...]:
        anchors, scores, class_ids = _best_classes(output[image, 4 : -1 if oriented else None], threshold)
        shapes = np.empty((len(anchors), 8 if oriented else 4), output.dtype)
        _write_shapes(output[image], anchors, shapes)
        return shapes, scores, class_ids, anchors + image * output.shape[2]

    if len(output) == 0:
        output = np.empty((1, output.shape[1], 0), output.dtype)
    shapes, *columns = (np.concatenate(parts) for parts in zip(*map_images(select, output), strict=True))
    return [shapes.reshape(-1, 4, 2) if oriented else shapes, *columns]


def _suppress(
    output: np.ndarray, candidates: list[np.ndarray], agnostic: bool, rules: Rules
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, int]:
    shapes, scores, class_ids, cells = candidates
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
    return quads, scores[kept].astype(output.dtype), image_ids[kept], class_ids[kept], cell


def detect(
    output: np.ndarray, oriented: bool, agnostic: bool, rules: Rules
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, int]:
    """Return quads, scores, image ids and class ids, by image and score, and the lowest invalid cell or -1.

    `rules.max_output` is for each image.
    """
    return _suppress(output, _candidates(output, oriented, rules.score_threshold), agnostic, rules)


def detect_padded(
    output: np.ndarray, oriented: bool, agnostic: bool, rules: Rules, capacity: int, max_candidates: int
) -> tuple[np.ndarray, ...]:
    """The same from the first `max_candidates`, as `capacity` rows padded with zeros and ids of -1.

    The last two are [how many results, the invalid cell] and [how many candidates, -1].
    """
    candidates = _candidates(output, oriented, rules.score_threshold)
    quads, scores, *ids, invalid = _suppress(
        output, [column[:max_candidates] for column in candidates], agnostic, rules
    )
    columns = padded(quads, capacity, 0), padded(scores, capacity, 0), *(padded(c, capacity, -1) for c in ids)
    return *columns, status(len(scores), invalid), status(len(candidates[0]), -1)
