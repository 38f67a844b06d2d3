"""Samples of curved text."""

from collections.abc import Iterator

import numpy as np

from quadnms._samples.db import db_maps
from quadnms._samples.imaging import page_images
from quadnms._samples.sample import Sample, Size, batch_transform, sample


def postprocess_db_polygons(size: Size) -> Iterator[Sample]:
    yield sample(db_maps(size), transform=batch_transform(size))
    y, x = np.ogrid[-40:40, -40:40]
    ring = (abs(np.hypot(x, y) - 28) < 4).astype(np.float32)
    yield sample(ring, min_size=30)
    yield sample(db_maps(size), min_size=14)  # so thick that each polygon has to be measured


def crop_polygons(size: Size) -> Iterator[Sample]:
    """Lines that sag more and more. The first is straight."""
    x = np.linspace(-20, 20, 7)
    top = 25 + x + 1j * (12 - np.linspace(0, 0.03, size.n_rows // 50 + 2)[:, None] * x**2)
    outlines = np.concatenate([top, top[:, ::-1] + 8j], 1)
    image, polygons = page_images(size)[0], np.stack([outlines.real, outlines.imag], 2).astype(np.float32)
    for pixels, start in ((image, "left"), (image[..., 0].copy(), "first_point")):
        for dtype in ("float32", "float16"):
            yield sample(pixels, polygons, height=8, start=start, dtype=dtype).within(1 / 255)
