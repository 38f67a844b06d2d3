"""From EAST-style dense maps to candidate quads, and on to regions."""

import math

import numpy as np

from quadnms._core.contracts import Candidates, EastMaps, Merging, Regions, Rules
from quadnms.kernels.cpu.geometry.quads import is_finite
from quadnms.kernels.cpu.primitives.padding import status
from quadnms.kernels.cpu.runtime.jit import kernel
from quadnms.kernels.cpu.suppression.merge import merge, merge_padded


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


def decode(maps: EastMaps) -> tuple[Candidates, int]:
    """The valid cells that reach the threshold, grouped by image, and the lowest invalid cell or -1."""
    (scores, geometry), head, threshold = maps.cells(), maps.head, maps.score_threshold
    size = _count(scores.reshape(-1), threshold)
    out = np.empty((size, 4, 2), geometry.dtype), np.empty(size, scores.dtype), np.empty(size, np.int64)
    count, invalid = _decode(scores, geometry, threshold, head.stride, head.offset, head.turn, *out)
    return Candidates(out[0][:count], out[1][:count], out[2][:count], None), invalid


def _for_merge(maps: EastMaps, found: Candidates, count: int) -> Candidates:
    image_ids = found.groups[:count] if maps.shape[0] > 1 else None
    return Candidates(found.shapes[:count], found.scores[:count].astype(np.float64), image_ids, None)


def find_regions(maps: EastMaps, rules: Rules, merging: Merging) -> tuple[Regions, int, int]:
    """Decode and merge. Also return the lowest invalid cell, and the first candidate of negative score."""
    found, invalid_cell = decode(maps)
    regions, invalid_row = merge(_for_merge(maps, found, len(found.scores)), rules, merging)
    return regions, invalid_cell, invalid_row


def find_regions_padded(
    maps: EastMaps, rules: Rules, merging: Merging, *, capacity: int, candidate_capacity: int
) -> tuple[Regions, np.ndarray, np.ndarray]:
    """The same as `capacity` regions. Also return the status of the regions, and that of the candidates."""
    found, invalid_cell = decode(maps)
    regions, merged = merge_padded(_for_merge(maps, found, candidate_capacity), rules, merging, capacity)
    return regions, merged, status(len(found.scores), invalid_cell)
