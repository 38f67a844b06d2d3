"""Samples of the letterbox and of crops."""

from collections.abc import Iterator

import numpy as np

from quadnms._samples.sample import Sample, Size, sample, seeded, word_quads

_ONE_LEVEL = 1 / 255


def letterbox(size: Size) -> Iterator[Sample]:
    images = page_images(size)
    image, side = images[0], images.shape[1]
    yield sample(images, (32, 48), stride=8, mean=(0.1, 0.2, 0.3), std=2).within(_ONE_LEVEL)
    yield sample([image, image[:, ::2, 0].copy()], side + 7, bgr=True).within(_ONE_LEVEL)
    yield sample([image, image[:, ::2, 0].copy()], side // 2, dtype="float16").within(_ONE_LEVEL)


def crop_quads(size: Size) -> Iterator[Sample]:
    image, quads = page_images(size)[0], word_quads(size.n_rows) * 0.3
    few = quads[: size.n_rows // 50 + 2]
    yield sample(image, quads, height=8, pad_value=7).within(_ONE_LEVEL)
    yield sample(image, few, height=min(len(image) // 3, 48), turn_ratio=1.5, dtype="float16").within(
        _ONE_LEVEL
    )
    for dtype in ("float32", "float16"):
        yield sample(image[..., 0].copy(), few, height=8, dtype=dtype).within(_ONE_LEVEL)


def page_images(size: Size) -> np.ndarray:
    """(B, H, W, 3) noise."""
    height = size.n_rows // 8 + 24
    return seeded().integers(256, size=(size.n_images, height, 2 * height + 1, 3), dtype=np.uint8)
