"""Anchor-free heads. `sides` is (B, 4, A) distances or (B, 4 × bins, A) logits, each image contiguous."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from quadnms.kernels.cpu.runtime.jit import inline, kernel
from quadnms.kernels.cpu.runtime.threads import map_threads

#: Anchors whose bins stay in the first-level cache between the two passes of a softmax.
_TILE = 256
#: About 0.1 ms of work. Handing less to another thread costs more than it saves.
_VALUES_PER_THREAD = 500_000
#: Adding this to a float32 rounds it to a whole number, which the low bits of the sum then hold.
_ROUNDER = np.float32(1.5 * 2**23)
#: 2**x on [-1/2, 1/2] to 2e-7, highest power first: the Chebyshev interpolant.
_POWERS = tuple(
    np.float32(term) for term in (1.33908634e-3, 9.67603192e-3, 5.55035711e-2, 0.240221075, 0.693147188)
)


def map_images(function: Callable[[int], Any], batch: np.ndarray) -> list[Any]:
    """Apply a function to each image's number, on several threads if the batch is worth it."""
    images = range(len(batch))
    return map_threads(function, images) if batch.size >= 2 * _VALUES_PER_THREAD else [*map(function, images)]


def anchor_grid(
    levels: Sequence[tuple[int, int, int]], offset: float, dtype: str, device: Any
) -> tuple[np.ndarray, np.ndarray]:
    """Return (A, 2) anchors and (A,) strides for levels of rows, columns and stride."""
    n_anchors, start = sum(n_rows * n_columns for n_rows, n_columns, _ in levels), 0
    anchors, strides = np.empty((n_anchors, 2), dtype), np.empty(n_anchors, dtype)
    for n_rows, n_columns, stride in levels:
        stop = start + n_rows * n_columns
        grid = anchors[start:stop].reshape(n_rows, n_columns, 2)
        grid[..., 0], grid[..., 1] = np.arange(n_columns) + offset, np.arange(n_rows)[:, None] + offset
        strides[start:stop], start = stride, stop
    return anchors, strides


def decode_boxes(sides: np.ndarray, anchors: np.ndarray, strides: np.ndarray) -> np.ndarray:
    """Return (B, 4, A) as cx, cy, w, h."""
    boxes = np.empty((len(sides), 4, len(anchors)), sides.dtype)
    map_images(lambda image: _boxes(_distances(sides[image]), anchors.ravel(), strides, boxes[image]), sides)
    return boxes


def decode_quads(
    sides: np.ndarray, angles: np.ndarray, angle_logits: bool, anchors: np.ndarray, strides: np.ndarray
) -> np.ndarray:
    """Return (B, A, 4, 2), given (B, 1, A) angles."""
    quads = np.empty((len(sides), len(anchors), 4, 2), sides.dtype)

    def decode(image: int) -> None:
        angle = angles[image, 0]
        with np.errstate(all="ignore"):  # NumPy's functions are vectorised, and Numba's are not
            if angle_logits:
                angle = (1 / (1 + np.exp(-angle)) - 0.25) * math.pi
            cos, sin = np.cos(angle), np.sin(angle)
        _quads(_distances(sides[image]), cos, sin, anchors.ravel(), strides, quads[image].ravel())

    map_images(decode, sides)
    return quads


def _distances(sides: np.ndarray) -> np.ndarray:
    if len(sides) == 4:
        return sides
    distances = np.empty((4, sides.shape[1]), sides.dtype)
    _expect(sides.reshape(4, len(sides) // 4, sides.shape[1]), distances)
    return distances


@inline
def _exp32(value: np.float32) -> np.float32:
    """exp of a value that is not positive. Unlike a call to the C library, a loop around this vectorises."""
    power = value * np.float32(math.log2(math.e))
    power = np.float32(-100) if power < -100 else power  # a weight too small to count
    rounded = np.float32(power + _ROUNDER)
    fraction = power - (rounded - _ROUNDER)
    result = np.float32(0)
    for term in _POWERS:
        result = (result + term) * fraction
    return (result + np.float32(1)) * np.int32((rounded.view(np.int32) + 127) << 23).view(np.float32)


@kernel
def _expect(logits: np.ndarray, distances: np.ndarray) -> None:
    """Write the mean bin under the softmax of (4, bins, A) logits."""
    number = logits.dtype.type
    peak, total, moment = np.empty(_TILE, number), np.empty(_TILE, number), np.empty(_TILE, number)
    for side in range(4):
        for start in range(0, logits.shape[2], _TILE):
            out = distances[side, start : start + _TILE]
            peak[:], total[:], moment[:] = -np.inf, 0, 0
            for bin in range(logits.shape[1]):
                row = logits[side, bin, start : start + _TILE]
                for index in range(len(row)):
                    peak[index] = max(row[index], peak[index])
            for bin in range(logits.shape[1]):
                row = logits[side, bin, start : start + _TILE]
                for index in range(len(row)):
                    value = row[index] - peak[index]
                    weight = _exp32(value) if isinstance(value, np.float32) else math.exp(value)
                    total[index] += weight
                    moment[index] += weight * number(bin)
            for index in range(len(out)):
                out[index] = moment[index] / total[index]


@kernel
def _boxes(distances: np.ndarray, anchors: np.ndarray, strides: np.ndarray, boxes: np.ndarray) -> None:
    half = np.float32(0.5)
    for axis in range(2):
        before, after, origins = distances[axis], distances[axis + 2], anchors[axis:]
        centres, sizes = boxes[axis], boxes[axis + 2]
        for index in range(len(strides)):
            centres[index] = (origins[2 * index] + (after[index] - before[index]) * half) * strides[index]
            sizes[index] = (before[index] + after[index]) * strides[index]


@kernel
def _quads(
    distances: np.ndarray,
    cosines: np.ndarray,
    sines: np.ndarray,
    anchors: np.ndarray,
    strides: np.ndarray,
    quads: np.ndarray,
) -> None:
    for index in range(len(strides)):
        left, top = distances[0, index], distances[1, index]
        right, bottom = distances[2, index], distances[3, index]
        x, y, stride = anchors[2 * index], anchors[2 * index + 1], strides[index]
        cos, sin = cosines[index], sines[index]
        along, across = (-left, right, right, -left), (-top, -top, bottom, bottom)
        for corner in range(4):
            quads[8 * index + 2 * corner] = (x + along[corner] * cos - across[corner] * sin) * stride
            quads[8 * index + 2 * corner + 1] = (y + along[corner] * sin + across[corner] * cos) * stride
