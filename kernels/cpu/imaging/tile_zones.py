"""How two pieces overlap inside the zone that both of their tiles saw. Points are complex numbers, x + iy."""

from typing import NamedTuple

import numpy as np

from quadnms.kernels.cpu.geometry.quads import Outline, intersection, outline, upright_bounds
from quadnms.kernels.cpu.runtime.jit import inline, kernel
from quadnms.kernels.cpu.runtime.lanes import four, lane

#: A cut adds at most half as many corners again, whatever the rounding: 4 become at most 63 in 7 cuts.
_MOST_CORNERS = 64


class Overlaps(NamedTuple):
    #: (N,) each piece's whole area.
    areas: np.ndarray
    #: (E,) the area that each pair shares inside its zone, and its IoU there.
    shared: np.ndarray
    iou: np.ndarray


def measure(quads: np.ndarray, windows: np.ndarray, pairs: np.ndarray) -> Overlaps:
    """`windows` is each piece's tile, as float64 x0, y0, x1, y1."""
    found = Overlaps(np.empty(len(quads)), np.zeros(len(pairs)), np.zeros(len(pairs)))
    within, scratch = np.empty(len(quads), np.bool_), np.empty((3, _MOST_CORNERS), np.complex128)
    _measure(quads, windows, pairs, within, scratch, found.areas, found.shared, found.iou)
    return found


@kernel
def _measure(
    quads: np.ndarray,
    windows: np.ndarray,
    pairs: np.ndarray,
    within: np.ndarray,
    scratch: np.ndarray,
    areas: np.ndarray,
    shared: np.ndarray,
    iou: np.ndarray,
) -> None:
    for row in range(len(quads)):
        piece = outline(quads, row)
        x0, y0, x1, y1 = upright_bounds(quads, piece)
        areas[row] = piece.area
        within[row] = (
            windows[row, 0] <= x0
            and windows[row, 1] <= y0
            and x1 <= windows[row, 2]
            and y1 <= windows[row, 3]
        )
    for pair in range(len(pairs)):
        a, b = pairs[pair, 0], pairs[pair, 1]
        x0, y0 = max(windows[a, 0], windows[b, 0]), max(windows[a, 1], windows[b, 1])
        x1, y1 = min(windows[a, 2], windows[b, 2]), min(windows[a, 3], windows[b, 3])
        if x1 <= x0 or y1 <= y0:
            continue
        zone = Outline(four(x0, x1, x1, x0), four(y0, y0, y1, y1), (x1 - x0) * (y1 - y0))
        first, second = outline(quads, a), outline(quads, b)
        if within[a] and within[b]:  # as usual: then they can meet only inside the zone
            both = intersection(quads, first, second)
        else:
            both = _shared_by_three(first, second, zone, scratch)
        either = intersection(quads, first, zone) + intersection(quads, second, zone) - both
        if both > 0 and either > 0:
            shared[pair], iou[pair] = both, both / either


@inline
def _shared_by_three(first: Outline, second: Outline, zone: Outline, scratch: np.ndarray) -> float:
    """Two triangles make the second piece. Where it is concave, one may count against the other."""
    polygon, window, spare = scratch[0], scratch[1], scratch[2]
    area = 0.0
    for half in range(2):
        _write_points(first, polygon)
        _write_points(zone, window)
        size = _clip(polygon, np.int64(4), window, np.int64(4), spare)
        _write_points(second, window)
        if half:
            window[0], window[1], window[2] = window[2], window[3], window[0]
        sign = 1.0 if _area(window, np.int64(3)) > 0 else -1.0
        if sign < 0:
            window[0], window[2] = window[2], window[0]
        if _area(window, np.int64(3)) > 0:
            area += sign * _area(polygon, _clip(polygon, size, window, np.int64(3), spare))
    return abs(area)


@inline
def _write_points(shape: Outline, points: np.ndarray) -> None:
    for corner in range(4):
        points[corner] = complex(lane(shape.x, corner), lane(shape.y, corner))


@inline
def _clip(polygon: np.ndarray, size: int, window: np.ndarray, n_sides: int, spare: np.ndarray) -> int:
    """Cut a polygon, in place, to a convex and clockwise window. Returns its new size."""
    for side in range(n_sides):
        start = window[side]
        turn = (window[(side + 1) % n_sides] - start).conjugate()
        kept = 0
        for corner in range(size):
            here, there = polygon[corner], polygon[corner + 1 if corner + 1 < size else 0]
            depth, next_depth = ((here - start) * turn).imag, ((there - start) * turn).imag
            if depth >= 0:
                spare[kept] = here
                kept += 1
            if depth * next_depth < 0:
                spare[kept] = here + (there - here) * (depth / (depth - next_depth))
                kept += 1
        size = kept
        for corner in range(size):
            polygon[corner] = spare[corner]
    return size


@inline
def _area(polygon: np.ndarray, size: int) -> float:
    doubled = 0.0
    for corner in range(2, size):
        doubled += ((polygon[corner - 1] - polygon[0]).conjugate() * (polygon[corner] - polygon[0])).imag
    return doubled / 2
