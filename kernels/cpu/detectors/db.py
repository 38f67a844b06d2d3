"""One DB probability map to scored, unclipped rectangles, in the map's pixels."""

import math

import numpy as np

from quadnms.kernels.cpu.masks.blobs import find_blobs
from quadnms.kernels.cpu.masks.rectangles import (
    arc_points,
    convex_hull,
    grow,
    match_opencv,
    smallest_rectangle,
)
from quadnms.kernels.cpu.runtime.jit import inline, kernel

#: Probabilities are summed as whole multiples of 1 / _UNIT: unlike a float sum, that vectorises.
_UNIT = np.float32(1 << 30)


def find_boxes(
    prob: np.ndarray,
    *,
    pixel_threshold: float,
    score_threshold: float,
    unclip_ratio: float,
    min_size: float,
    dilation: bool,
    opening: bool,
    upright: bool,
    score_mode: str,
    doctr: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """Return float64 quads (K, 4, 2) and scores (K,) for a contiguous (H, W) map.

    `doctr` selects that package's way of thresholding and measuring over PaddleOCR's.
    """
    runs, firsts = find_blobs(prob >= pixel_threshold if doctr else prob > pixel_threshold, opening, dilation)
    height, width = prob.shape
    n_points = 2 * height + 2 * arc_points(unclip_ratio * (height + width))
    settings = score_threshold, unclip_ratio, min_size, upright, score_mode == "blob", doctr
    scratch = np.empty((n_points, 2)), np.empty((2 * n_points, 2)), np.empty((height, 2), np.int64)
    quads, scores = np.empty((len(firsts), 4, 2)), np.empty(len(firsts))
    count = _measure(prob, runs, firsts, *settings, *scratch, np.empty((4, 2)), quads, scores)
    return quads[:count], scores[:count]


@kernel
def _measure(
    prob: np.ndarray,
    runs: np.ndarray,
    firsts: np.ndarray,
    score_threshold: float,
    unclip_ratio: float,
    min_size: float,
    upright: bool,
    score_blob: bool,
    doctr: bool,
    points: np.ndarray,
    hull: np.ndarray,
    spans: np.ndarray,
    corners: np.ndarray,
    quads: np.ndarray,
    scores: np.ndarray,
) -> int:
    count = 0
    for blob in range(len(firsts)):
        quad = quads[count]
        n_points, extent = _row_ends(runs, firsts[blob], points)
        if doctr and extent < min_size:
            continue
        size = convex_hull(points, n_points, hull)
        width, height = smallest_rectangle(hull, size, upright, quad)
        if not doctr and (width < min_size or height < min_size):
            continue
        if not upright:
            match_opencv(hull, size, quad)
        area, perimeter = width * height, 2 * (width + height)
        if doctr:  # it measures whole pixels, where the others measure between their centres
            area, perimeter = (width + 1) * (height + 1), perimeter + (4 if upright else 2)
        if doctr and upright:
            _widen(quad)
        for corner in range(4):
            corners[corner, 0], corners[corner, 1] = int(quad[corner, 0]), int(quad[corner, 1])
        score = _blob_mean(prob, runs, firsts[blob]) if score_blob else _quad_mean(prob, corners, spans)
        if score < score_threshold or perimeter == 0:
            continue
        n_points = grow(corners, unclip_ratio * area / perimeter, points)
        if n_points == 0:
            continue
        width, height = smallest_rectangle(hull, convex_hull(points, n_points, hull), upright, quad)
        if not doctr and (width < min_size + 2 or height < min_size + 2):
            continue
        if doctr and upright:
            _widen(quad)
        scores[count] = score
        count += 1
    return count


@inline
def _row_ends(runs: np.ndarray, run: int, points: np.ndarray) -> tuple[int, int]:
    """Write a blob's first and last pixel in each row. Returns their number, and the blob's lesser extent."""
    count, top, row, left, right = 0, runs[run, 0], -1, runs[run, 1], runs[run, 2]
    while run >= 0:
        if runs[run, 0] != row:
            row = runs[run, 0]
            points[count, 0], points[count, 1], points[count + 1, 1] = runs[run, 1], row, row
            count += 2
        points[count - 1, 0] = runs[run, 2]
        left, right = min(left, runs[run, 1]), max(right, runs[run, 2])
        run = runs[run, 3]
    return count, min(right - left, row - top)


@inline
def _widen(quad: np.ndarray) -> None:
    quad[1, 0] = quad[2, 0] = quad[2, 0] + 1
    quad[2, 1] = quad[3, 1] = quad[3, 1] + 1


@inline
def _row_sum(prob: np.ndarray, row: int, first: int, last: int) -> int:
    total = 0
    for column in range(np.uint64(first), np.uint64(last + 1)):  # unsigned: no test for a negative index
        total += int(np.int32(np.ceil(prob[row, column] * _UNIT)))
    return total


@inline
def _blob_mean(prob: np.ndarray, runs: np.ndarray, run: int) -> float:
    total, n_pixels = 0.0, 0
    while run >= 0:
        total += _row_sum(prob, runs[run, 0], runs[run, 1], runs[run, 2])
        n_pixels += runs[run, 2] - runs[run, 1] + 1
        run = runs[run, 3]
    return total / n_pixels / float(_UNIT)


@inline
def _quad_mean(prob: np.ndarray, corners: np.ndarray, spans: np.ndarray) -> float:
    """Average over a convex quad with whole corners, the pixels of its drawn outline included."""
    height, width = prob.shape
    top, bottom = height, -1
    for corner in range(4):
        top, bottom = min(top, int(corners[corner, 1])), max(bottom, int(corners[corner, 1]))
    top, bottom = max(top, 0), min(bottom, height - 1)
    for row in range(top, bottom + 1):
        spans[row, 0], spans[row, 1] = width, -1
    for corner in range(4):
        start, end = corner, (corner + 1) & 3
        if corners[start, 0] > corners[end, 0]:
            start, end = end, start
        x, y, end_y = int(corners[start, 0]), int(corners[start, 1]), int(corners[end, 1])
        dx, dy = int(corners[end, 0]) - x, abs(end_y - y)
        for row in range(max(min(y, end_y), top), min(max(y, end_y), bottom) + 1):
            down = abs(row - y)
            if dy > dx:  # the pixels of a Bresenham line, row by row
                first = last = math.ceil(dx * down / dy - 0.5)
            else:
                first = int(dx * (down - 0.5) / dy) + 1 if down else 0
                last = int(dx * (down + 0.5) / dy) if down < dy else dx
            spans[row, 0], spans[row, 1] = min(spans[row, 0], x + first), max(spans[row, 1], x + last)
    total, n_pixels = 0.0, 0
    for row in range(top, bottom + 1):
        first, last = max(spans[row, 0], 0), min(spans[row, 1], width - 1)
        if first <= last:
            total += _row_sum(prob, row, first, last)
            n_pixels += last - first + 1
    return total / n_pixels / float(_UNIT) if n_pixels else 0.0
