"""From EAST-style dense maps to candidate quads."""

import math

import numpy as np

from quadnms._core.contracts import Head
from quadnms.kernels.cpu.geometry.quads import is_finite
from quadnms.kernels.cpu.primitives.padding import padded, status
from quadnms.kernels.cpu.runtime.jit import kernel


@kernel
def _count(scores: np.ndarray, threshold: float) -> int:
    count = 0
    for cell in range(len(scores)):
        count += not scores[cell] < threshold
    return count


@kernel
def _decode(
    scores: np.ndarray,
    geometry: np.ndarray,
    threshold: float,
    stride: float,
    offset: float,
    turn: float,
    quads: np.ndarray,
    out_scores: np.ndarray,
    image_ids: np.ndarray,
) -> tuple[int, int]:
    n_images, height, width = scores.shape
    count, invalid = 0, -1
    for image in range(n_images):
        for row in range(height):
            for column in range(width):
                score = scores[image, row, column]
                if score < threshold:
                    continue
                x, y = (column + offset) * stride, (row + offset) * stride
                if geometry.shape[3] == 8:
                    for corner in range(4):
                        quads[count, corner, 0] = x - geometry[image, row, column, 2 * corner]
                        quads[count, corner, 1] = y - geometry[image, row, column, 2 * corner + 1]
                else:
                    top, right = geometry[image, row, column, 0], geometry[image, row, column, 1]
                    bottom, left = geometry[image, row, column, 2], geometry[image, row, column, 3]
                    angle = turn * geometry[image, row, column, 4]
                    cos, sin = math.cos(angle), math.sin(angle)
                    along, across = (-left, right, right, -left), (-top, -top, bottom, bottom)
                    for corner in range(4):
                        quads[count, corner, 0] = x + along[corner] * cos - across[corner] * sin
                        quads[count, corner, 1] = y + along[corner] * sin + across[corner] * cos
                if math.isfinite(score) and is_finite(quads, count):
                    out_scores[count], image_ids[count] = score, image
                    count += 1
                elif invalid < 0:
                    invalid = (image * height + row) * width + column
    return count, invalid


def decode(
    scores: np.ndarray, geometry: np.ndarray, head: Head, threshold: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
    """Decode the cells of (B, H, W) scores that reach the threshold. `geometry` is a (B, H, W, C) view.

    Returns the valid ones' quads, scores and image ids, and the lowest invalid cell or -1.
    """
    size = _count(scores.reshape(-1), threshold)
    out = np.empty((size, 4, 2), geometry.dtype), np.empty(size, scores.dtype), np.empty(size, np.int64)
    count, invalid = _decode(scores, geometry, threshold, head.stride, head.offset, head.turn, *out)
    return out[0][:count], out[1][:count], out[2][:count], invalid


def decode_padded(
    scores: np.ndarray, geometry: np.ndarray, head: Head, threshold: float, capacity: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The same as `capacity` rows. Padding has a score of -inf; the last is [how many, the invalid cell]."""
    quads, found, image_ids, invalid = decode(scores, geometry, head, threshold)
    columns = padded(quads, capacity, 0), padded(found, capacity, -np.inf), padded(image_ids, capacity, 0)
    return *columns, status(len(found), invalid)
