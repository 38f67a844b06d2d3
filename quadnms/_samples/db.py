"""Samples of a DB detector's maps."""

from collections.abc import Iterator

import numpy as np

from quadnms._samples.sample import Sample, Size, batch_transform, sample, seeded


def postprocess_db(size: Size) -> Iterator[Sample]:
    prob = db_maps(size)
    yield sample(prob, transform=batch_transform(size))
    yield sample(prob[0, 0], preset="rapidocr", image_size=(900, 70))
    yield sample(prob, preset="doctr")
    yield sample(prob, preset="doctr", upright=False, image_size=np.full((size.n_images, 2), (333, 500)))


def db_maps(size: Size) -> np.ndarray:
    """(B, 1, H, W) probabilities, with level and slanted bars of text that grow in number with `n_rows`."""
    y, x = np.ogrid[: size.n_rows // 8 + 40, : size.n_rows // 8 + 70]
    slope = x // 32 % 2 * 0.6
    bars = (abs(x % 32 - 16) < 11) & (abs(y % 32 - 16 - slope * (x % 32 - 16)) < 4)
    noise = seeded().random((size.n_images, 1, *bars.shape), np.float32)
    return noise * 0.1 + bars * np.float32(0.85)
