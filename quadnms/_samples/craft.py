"""Samples of a CRAFT detector's maps, and of the EasyOCR drop-ins."""

from collections.abc import Iterator

import numpy as np

from quadnms._samples.db import db_maps
from quadnms._samples.sample import Sample, Size, batch_transform, sample, word_quads


def postprocess_craft(size: Size) -> Iterator[Sample]:
    region, affinity = _craft_maps(size)
    yield sample(region, affinity, transform=batch_transform(size))
    yield sample(region[0], affinity[0], link_threshold=0.99, stride=1)


def get_det_boxes(size: Size) -> Iterator[Sample]:
    region, affinity = _craft_maps(size)
    yield sample(region[0], affinity[0], 0.7, 0.4, 0.4)


def group_text_box(size: Size) -> Iterator[Sample]:
    yield sample(word_quads(size.n_rows).reshape(-1, 8).astype(np.int32))


def _craft_maps(size: Size) -> tuple[np.ndarray, np.ndarray]:
    """DB's bars, cut into characters with links between them."""
    bars = db_maps(size)[:, 0]
    between = np.arange(bars.shape[2]) % 8 < 2
    return bars * ~between, bars * between
