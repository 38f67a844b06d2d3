"""Samples of the operations on polygons."""

from collections.abc import Iterator

import numpy as np

from quadnms._samples.sample import Sample, Size, batch_transform, image_ids, sample, tied_scores, word_quads


def polygon_iou(size: Size) -> Iterator[Sample]:
    polygons = bent(word_quads(size.n_rows))
    yield sample(polygons[: size.n_rows // 16 + 5], polygons)
    yield sample(polygons, polygons + 3, aligned=True, metric="ios")


def polygon_nms(size: Size) -> Iterator[Sample]:
    yield sample(bent(word_quads(size.n_rows)), tied_scores(size.n_rows), groups=image_ids(size))


def mapped_polygons(size: Size) -> Iterator[Sample]:
    yield sample(batch_transform(size), bent(word_quads(size.n_rows)), image_ids(size), clip=True)


def targets(size: Size) -> Iterator[Sample]:
    quads = word_quads(size.n_rows)
    yield sample(quads, (96, 128), ignore=np.arange(size.n_rows) % 3 == 1)
    yield sample(bent(quads), (96, 128))


def bent(quads: np.ndarray) -> np.ndarray:
    """Give each quad a fifth point, which pushes its last side outwards."""
    middles = (quads[:, 3:] + quads[:, :1]) / 2
    return np.concatenate([quads, middles + (middles - quads.mean(1, keepdims=True)) / 4], 1)
