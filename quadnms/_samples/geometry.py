"""Samples of overlap, conversions, corners, and a `Transform`'s mappings."""

from collections.abc import Iterator

import numpy as np

from quadnms._samples.sample import Sample, Size, batch_transform, image_ids, sample, word_boxes, word_quads
from quadnms._transform import Transform


def quad_iou(size: Size) -> Iterator[Sample]:
    yield from _overlaps(word_quads(size.n_rows))


def box_iou(size: Size) -> Iterator[Sample]:
    boxes = word_boxes(size.n_rows)
    yield from _overlaps(boxes)
    yield sample(boxes, boxes + 3, aligned=True, fmt="cxcywh")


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
