"""The rectangle of least area around each of many sets of pixels. Points are complex numbers, x + iy."""

import math
from typing import NamedTuple

import numpy as np

from quadnms.kernels.cpu.runtime.jit import inline, kernel
from quadnms.kernels.cpu.runtime.lanes import four, lane, minimum


class Rectangles(NamedTuple):
    #: (K, 4) points, clockwise from the top-left.
    corners: np.ndarray
    widths: np.ndarray
    heights: np.ndarray


def tightest_rectangles(
    points: np.ndarray, stops: np.ndarray, *, upright: bool = False, opencv_rounding: bool = False
) -> Rectangles:
    """Set k is `points[stops[k - 1] : stops[k]]`: at least one whole-number point, sorted by y and then x.

    Of equal rectangles, it is the one along the hull's last side, going clockwise from the first point.
    `opencv_rounding` gives level ones the error of `cv2.minAreaRect`, for results that will be truncated.
    """
    corners, sides = np.empty((len(stops), 4), np.complex128), np.empty(len(stops), np.complex128)
    hull = np.empty(len(points) + 2, np.complex128)
    _fit(points, stops, upright, opencv_rounding, hull, corners.reshape(-1), sides)
    return Rectangles(corners, sides.real, sides.imag)


def as_quads(corners: np.ndarray) -> np.ndarray:
    """View (K, 4) points as (K, 4, 2)."""
    return corners.view(np.float64).reshape(-1, 4, 2)


@kernel
def _fit(
    points: np.ndarray,
    stops: np.ndarray,
    upright: bool,
    opencv_rounding: bool,
    hull: np.ndarray,
    corners: np.ndarray,
    sides: np.ndarray,
) -> None:
    """Projections onto unnormalised edges are whole numbers, so a corner that falls on a pixel is exact."""
    start = np.int64(0)
    for index in range(len(stops)):
        stop = stops[index]
        n_sides = _convex_hull(points, start, stop, hull)
        start = stop
        best_area, best, unit = math.inf, (1.0, 0.0, 0.0, 0.0, 0.0, 0.0), np.float32(1)
        for side in range(1 if upright or n_sides == 0 else n_sides):
            edge = 1 + 0j if upright or n_sides == 0 else hull[side + 1] - hull[side]
            dx, dy = edge.real, edge.imag
            if unit == 1 and dx <= 0 and dx * dy == 0 and dx != dy:  # the top side never decides
                unit = np.float32(dx + dy) * np.float32(1 / (dx + dy))
            if dy * dy > dx * dx:
                dx, dy = dy, -dx
            if dx <= 0:
                dx, dy = -dx if dx else 1.0, -dy
            per_x, per_y = four(dx, -dx, -dy, dy), four(dy, -dy, dx, -dx)
            least = per_x * hull[0].real + per_y * hull[0].imag
            for vertex in range(1, n_sides):
                point = hull[vertex]
                least = minimum(per_x * point.real + per_y * point.imag, least)
            left, right, top, bottom = lane(least, 0), -lane(least, 1), lane(least, 2), -lane(least, 3)
            area = (right - left) * (bottom - top) / (dx * dx + dy * dy)
            if area <= best_area:
                best_area, best = area, (dx, dy, left, right, top, bottom)
        dx, dy, left, right, top, bottom = best
        if dy * dy == dx * dx and bottom - top > right - left:  # at 45 degrees, the top is a long side
            if dy > 0:
                dy, left, right, top, bottom = -dy, -bottom, -top, left, right
            else:
                dy, left, right, top, bottom = -dy, top, bottom, -right, -left
        squared = dx * dx + dy * dy
        sides[index] = complex((right - left) / math.sqrt(squared), (bottom - top) / math.sqrt(squared))
        if opencv_rounding and unit != 1 and dy == 0:
            (left, right), (top, bottom) = (
                _as_opencv(left / dx, right / dx, unit),
                _as_opencv(top / dx, bottom / dx, unit),
            )
            dx = squared = 1.0
        for corner in range(4):
            along, across = right if (corner + 1) & 2 else left, bottom if corner & 2 else top
            x, y = (along * dx - across * dy) / squared, (along * dy + across * dx) / squared
            corners[4 * index + corner] = complex(x + 0.0, y + 0.0)  # never -0.0


@inline
def _as_opencv(low: float, high: float, unit: np.float32) -> tuple[float, float]:
    """OpenCV's float32 unit vector along a side 41, 47, 55, ... pixels long is 0.99999994.

    Corners then fall just short of their pixel, and the pipelines truncate them: 3% of boxes move by one.
    """
    reach = np.float32(high - low) * unit * unit * np.float32(0.5)
    centre = np.float32(low) * unit * unit * (np.float32(1) / (unit * unit)) + reach
    return np.float64(centre - reach), np.float64(centre + reach)


@inline
def _convex_hull(points: np.ndarray, start: int, stop: int, hull: np.ndarray) -> int:
    """Write the closed hull, clockwise from the first point. Returns its number of sides."""
    size, floor = 0, 1
    for step in range(start, 2 * stop - start - 1):
        if step == stop:
            floor = size
        point = points[step if step < stop else 2 * stop - 2 - step]
        while size > floor:
            origin = hull[size - 2]
            edge, reach = hull[size - 1] - origin, point - origin
            if edge.real * reach.imag > edge.imag * reach.real:
                break
            size -= 1
        hull[size] = point
        size += 1
    return size - 1
