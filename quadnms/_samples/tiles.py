"""Samples of the operations on a page's tiles."""

from collections.abc import Iterator

import numpy as np

from quadnms._samples.sample import Sample, Size, image_ids, sample, seeded, tied_scores, word_quads


def tile_grid(size: Size) -> Iterator[Sample]:
    yield sample((64, 64 + size.n_rows), 32, overlap=8)


def stitch_maps(size: Size) -> Iterator[Sample]:
    maps = seeded().random((size.n_images, 5, 8, 8), np.float32)
    yield sample(maps, _row_of_tiles(size.n_images, side=32, step=24), stride=4)


def merge_tiles(size: Size) -> Iterator[Sample]:
    quads = word_quads(size.n_rows) + 100
    tiles = _row_of_tiles(size.n_images, side=int(quads.max()) + 1, step=4)
    yield sample(quads, tied_scores(size.n_rows), image_ids(size), tiles)


def _row_of_tiles(n_tiles: int, *, side: int, step: int) -> np.ndarray:
    return np.arange(n_tiles)[:, None] * [step, 0, step, 0] + [0, 0, side, side]
