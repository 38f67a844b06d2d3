"""Samples of the operations on a page's words: their order, their lines and their evaluation."""

from collections.abc import Iterator

import numpy as np

from quadnms._samples.polygons import bent
from quadnms._samples.sample import Sample, Size, image_ids, sample, word_quads


def ordered_words(size: Size) -> Iterator[Sample]:
    quads = two_columns(size.n_rows)
    yield sample(quads, groups=image_ids(size))
    yield sample(quads, columns=False)
    yield sample(quads, right_to_left=True)
    yield sample(quads[::4])  # without neighbours, the skew is found another way


def reading_order(size: Size) -> Iterator[Sample]:
    yield from ordered_words(size)
    yield sample(bent(two_columns(size.n_rows)))


def arrange(size: Size) -> Iterator[Sample]:
    yield sample(two_columns(size.n_rows))
    yield sample(two_columns(size.n_rows)[::4])
    yield sample(bent(two_columns(size.n_rows)))


def text_angle(size: Size) -> Iterator[Sample]:
    yield sample(two_columns(size.n_rows))
    yield sample(two_columns(size.n_rows)[::4])
    yield sample(bent(two_columns(size.n_rows)))


def evaluate(size: Size) -> Iterator[Sample]:
    quads = word_quads(size.n_rows)
    yield sample(quads, quads + 1, ignore=np.arange(size.n_rows) % 3 == 0)


def two_columns(n_rows: int) -> np.ndarray:
    """Words in lines of eight, with a gutter after the fourth."""
    line, place = np.divmod(np.arange(n_rows), 8)
    starts = np.stack([place * 45 + place // 4 * 40, line * 14], 1)
    return (starts[:, None] + [[0, 0], [40, 0], [40, 10], [0, 10]]).astype(np.float32)
