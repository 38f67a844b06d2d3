"""Samples of the drop-ins."""

from collections.abc import Iterator

import numpy as np

from quadnms._samples.east import east_maps
from quadnms._samples.sample import Sample, Size, sample, tied_scores, word_boxes, word_quads


def merge_quadrangle_n9(size: Size) -> Iterator[Sample]:
    yield sample(np.column_stack([word_quads(size.n_rows).reshape(-1, 8), tied_scores(size.n_rows)]))


def rrect_to_quads(size: Size) -> Iterator[Sample]:
    yield sample(np.moveaxis(east_maps(size)[1], 1, 3).copy(), 4)


def quad_non_maximal_suppression(size: Size) -> Iterator[Sample]:
    probs = east_maps(size)[0][:, 0]
    quads = np.resize(word_quads(size.n_rows), (*probs.shape, 4, 2))
    for max_regions in (0, size.n_rows // 24 + 1):
        yield sample(
            quads,
            probs,
            prob_threshold=0.7,
            iou_threshold=0.5,
            kernel_height=2,
            kernel_width=3,
            max_regions=max_regions,
        )


def region_counts_to_indices(size: Size) -> Iterator[Sample]:
    yield sample(np.full(size.n_images, size.n_rows), size.n_images * size.n_rows)


def non_max_suppression(size: Size) -> Iterator[Sample]:
    boxes = np.tile(word_boxes(size.n_rows), (size.n_images, 1, 1))
    scores = tied_scores(size.n_images * 2 * size.n_rows).reshape(size.n_images, 2, -1)
    yield sample(
        boxes, scores, max_output_boxes_per_class=size.n_rows, iou_threshold=0.5, score_threshold=0.6
    )
