"""The rectangle round a region's pieces. Points are complex numbers, x + iy."""

import numpy as np

from quadnms.kernels.cpu.geometry.corners import as_points, axes
from quadnms.kernels.cpu.masks.rectangles import as_quads, tightest_rectangles
from quadnms.kernels.cpu.runtime.jit import kernel

#: Hulls are exact on whole numbers, so they are taken in steps of 1 / this many pixels.
_SUBPIXELS = 1024


def enclose(quads: np.ndarray, labels: np.ndarray, areas: np.ndarray) -> np.ndarray:
    """The tightest rectangle round each region's quads, starting as the largest does. A lone quad stays."""
    counts, order = np.bincount(labels), np.argsort(labels, kind="stable")
    starts, several = np.cumsum(counts) - counts, counts > 1
    largest = np.flatnonzero(areas[order] == np.maximum.reduceat(areas[order], starts).repeat(counts))
    regions = quads.take(order[largest[np.searchsorted(largest, starts)]], 0)
    points = as_points(np.rint(quads.take(order[several.repeat(counts)], 0) * _SUBPIXELS)).ravel()
    stops = np.cumsum(4 * counts[several])
    _sort_each(points, stops)
    corners = tightest_rectangles(points, stops).corners / _SUBPIXELS
    # The first side can carry the reading direction.
    forward = axes(as_points(regions)[several])[0]
    first = np.rint(np.angle(forward * (corners[:, 1] - corners[:, 0]).conj()) / (np.pi / 2)).astype(np.int64)
    regions[several] = as_quads(np.take_along_axis(corners, (first[:, None] + np.arange(4)) & 3, 1))
    return regions


@kernel
def _sort_each(points: np.ndarray, stops: np.ndarray) -> None:
    """Shell-sort each set of points by y and then x. Nearly all are small, and `np.lexsort` is far slower."""
    start = np.int64(0)
    for stop in stops:
        gap = stop - start
        while gap > 1:
            gap = gap // 3 + 1 if gap > 24 else 1
            for index in range(start + gap, stop):
                point, place = points[index], index
                while place - gap >= start:
                    step = points[place - gap] - point
                    if step.imag < 0 or (step.imag == 0 and step.real <= 0):
                        break
                    points[place] = points[place - gap]
                    place -= gap
                points[place] = point
        start = stop
