"""Samples of NMS, the merge and adjacency, and of their fixed-shape forms."""

from collections.abc import Iterator

import numpy as np

from quadnms._samples.sample import (
    Sample,
    Size,
    image_ids,
    sample,
    seeded,
    tied_scores,
    word_boxes,
    word_quads,
)


def quad_adjacency(size: Size) -> Iterator[Sample]:
    quads = word_quads(size.n_rows)
    yield sample(quads, groups=image_ids(size), metric="ios")
    yield sample(quads)


def merge_quads(size: Size) -> Iterator[Sample]:
    quads, scores, groups = word_quads(size.n_rows), tied_scores(size.n_rows), image_ids(size)
    yield sample(quads, scores, groups=groups)
    yield sample(quads, scores)
    yield sample(quads, scores, method="greedy", score="max")
    weighted = sample(quads, scores, groups=groups, counts=groups + 1, score="sum")
    yield weighted.with_options(iou_threshold=0.3, score_threshold=0.2, max_output=size.n_rows // 24 + 1)


def merge_from_adjacency(size: Size) -> Iterator[Sample]:
    quads, scores = word_quads(size.n_rows).reshape(-1, 8), tied_scores(size.n_rows)
    edges = seeded().integers(size.n_rows, size=(size.n_rows // 2, 2))
    yield sample(quads, scores, edges)
    yield sample(quads, scores, edges, counts=image_ids(size) + 1)


def quad_nms(size: Size) -> Iterator[Sample]:
    yield from _nms(size, word_quads(size.n_rows))


def box_nms(size: Size) -> Iterator[Sample]:
    boxes = word_boxes(size.n_rows)
    yield from _nms(size, boxes)
    yield sample(boxes, tied_scores(size.n_rows), fmt="xywh")


def soft_nms(size: Size) -> Iterator[Sample]:
    scores = tied_scores(size.n_rows)
    yield sample(word_quads(size.n_rows), scores, groups=image_ids(size))
    yield sample(word_boxes(size.n_rows), scores, method="linear")


def fuse(size: Size) -> Iterator[Sample]:
    rows = np.column_stack([word_quads(size.n_rows).reshape(-1, 8), tied_scores(size.n_rows)])
    yield sample([rows, rows[::-2]], weights=[2, 1])


def _nms(size: Size, shapes: np.ndarray) -> Iterator[Sample]:
    scores = tied_scores(size.n_rows)
    yield sample(shapes, scores, groups=image_ids(size))
    yield sample(shapes.astype(np.float16), scores)
    yield sample(
        shapes, scores, groups=image_ids(size), score_threshold=0.2, max_output=size.n_rows // 24 + 1
    )
