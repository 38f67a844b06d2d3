"""Samples of YOLO's heads and exported outputs."""

from collections.abc import Iterator

import numpy as np

from quadnms._samples.sample import Sample, Size, batch_transform, sample, seeded, tied_scores, word_boxes

#: A card's exp, sin and cos differ in their last bits, which a stride of 32 enlarges.
_PIXELS = 2e-3


def anchor_grid(size: Size) -> Iterator[Sample]:
    like = np.zeros(2, np.float32)
    yield sample((size.n_rows + 20, 64), like=like)
    yield sample(45, (4, 7), offset=0.0, like=like.astype(np.float64))


def decode_ltrb(size: Size) -> Iterator[Sample]:
    for part in _both_load_widths(size):
        yield sample(_distances(part), *_grid(part))
    yield sample(_distances(size)[0], *_grid(size))


def decode_dfl(size: Size) -> Iterator[Sample]:
    for part in _both_load_widths(size):
        yield sample(_logits(part, 64), *_grid(part)).within(_PIXELS)


def decode_obb(size: Size) -> Iterator[Sample]:
    angles = _logits(size, 1) / 3
    yield sample(_distances(size), angles[:, 0], *_grid(size)).within(_PIXELS)
    yield sample(_logits(size, 64), angles, *_grid(size), angle_logits=True).within(_PIXELS)


def postprocess_yolo(size: Size) -> Iterator[Sample]:
    for part in _both_load_widths(size):
        output = _output(part)
        yield sample(output, iou_threshold=0.45, transform=batch_transform(size), layout="channels_first")
    oriented = np.concatenate([_output(size), _logits(size, 1) / 3], 1)
    yield sample(oriented, task="obb", class_agnostic=True, layout="channels_first").within(_PIXELS)
    yield sample(_output(size)[0].T.copy(), max_output=3, layout="channels_last")
    fractions = _output(size).swapaxes(1, 2).copy()
    fractions[..., :4] /= fractions[..., :4].max()
    yield sample(fractions, objectness=True, n_classes=2, normalized=True, input_size=(48, 64))
    ids = seeded().integers(9, size=size.n_rows)
    rows = np.column_stack([word_boxes(size.n_rows), tied_scores(size.n_rows), ids])
    yield sample(rows.astype(np.float32), end_to_end=True)


def _both_load_widths(size: Size) -> tuple[Size, Size]:
    """The Triton kernels have a second variant, for anchor counts that suit vector loads."""
    return size, size._replace(n_rows=size.n_rows + -size.n_rows % 16)


def _grid(size: Size) -> tuple[np.ndarray, np.ndarray]:
    anchors = seeded().integers(20, size=(size.n_rows, 2)) + 0.5
    return anchors.astype(np.float32), seeded().choice(np.array([8, 16, 32], np.float32), size.n_rows)


def _distances(size: Size) -> np.ndarray:
    return seeded().random((size.n_images, 4, size.n_rows), np.float32) * 6


def _logits(size: Size, n_channels: int) -> np.ndarray:
    return seeded().standard_normal((size.n_images, n_channels, size.n_rows), np.float32) * 3


def _output(size: Size) -> np.ndarray:
    """(B, 4 + 3 classes, A), with boxes in clusters."""
    starts, ends = np.split(word_boxes(size.n_rows).T, 2)
    boxes = np.tile(np.concatenate([(starts + ends) / 2, ends - starts]), (size.n_images, 1, 1))
    return np.concatenate([boxes, seeded().random((size.n_images, 3, size.n_rows), np.float32) ** 4], 1)
