"""Samples of overlap, conversions, corners, and a `Transform`'s mappings."""

from collections.abc import Iterator

import numpy as np

from quadnms._samples.sample import (
    Sample,
    Size,
    batch_transform,
    image_ids,
    sample,
    seeded,
    word_boxes,
    word_quads,
)
from quadnms._transform import Transform


def quad_iou(size: Size) -> Iterator[Sample]:
    yield from _overlaps(word_quads(size.n_rows))


def box_iou(size: Size) -> Iterator[Sample]:
    boxes = word_boxes(size.n_rows)
    yield from _overlaps(boxes)
    yield sample(boxes, boxes + 3, aligned=True, fmt="cxcywh")


def iou_loss(size: Size) -> Iterator[Sample]:
    quads = word_quads(size.n_rows)
    yield sample(quads, quads + 3, kind="giou")
    for kind in ("iou", "diou"):
        yield sample(quads, quads + 3, kind=kind, reduction="none")


def overlap_gradient(size: Size) -> Iterator[Sample]:
    quads, boxes, n_few = word_quads(size.n_rows), word_boxes(size.n_rows), size.n_rows // 16 + 1
    weights = seeded().random((n_few, size.n_rows), np.float32)
    for metric in ("giou", "diou"):
        yield sample(quads, quads + 3, weights[0], aligned=True, metric=metric)
    yield sample(quads[:n_few], quads, weights)
    yield sample(boxes[:n_few], boxes, weights, fmt="xyxy")
    yield sample(boxes, boxes + 3, weights[0], aligned=True, metric="ios", fmt="xyxy", to="b")


def convert_boxes(size: Size) -> Iterator[Sample]:
    yield sample(word_quads(size.n_rows), "quad", "opencv")
    yield sample(word_boxes(size.n_rows), "xyxy", "quad")


def order_corners(size: Size) -> Iterator[Sample]:
    yield sample(word_quads(size.n_rows))


def mapped_quads(size: Size) -> Iterator[Sample]:
    yield from _mappings(size, word_quads(size.n_rows))


def mapped_boxes(size: Size) -> Iterator[Sample]:
    yield from _mappings(size, word_boxes(size.n_rows))


def _overlaps(shapes: np.ndarray) -> Iterator[Sample]:
    yield sample(shapes[: len(shapes) // 16 + 5], shapes)
    yield sample(shapes, shapes.astype(np.float64) + 3, aligned=True, metric="ios")


def _mappings(size: Size, shapes: np.ndarray) -> Iterator[Sample]:
    transform = batch_transform(size)
    yield sample(transform, shapes, image_ids(size), clip=True)
    yield sample(transform[0], shapes)
    unequal = Transform.for_letterbox([(300, 100 + image) for image in range(size.n_images)], 64)
    yield sample(unequal, shapes.astype(np.float64), image_ids=image_ids(size))
