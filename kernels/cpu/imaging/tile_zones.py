"""How two pieces overlap inside the zone that both of their tiles saw. Points are complex numbers, x + iy."""

from typing import NamedTuple

import numpy as np

from quadnms.kernels.cpu.geometry.quads import Outline, intersection, outline, upright_bounds
from quadnms.kernels.cpu.runtime.budget import spend
from quadnms.kernels.cpu.runtime.jit import inline
from quadnms.kernels.cpu.runtime.lanes import four, lane

#: A cut adds at most half as many corners again, whatever the rounding: 4 become at most 63 in 7 cuts.
_MOST_CORNERS = 64
#: What a pair costs, against the work limit, if it has to be cut to its zone.
_CLIPPING_STEPS = 3


class Pieces(NamedTuple):
    quads: np.ndarray  # in the page's pixels
    tile_ids: np.ndarray
    tiles: np.ndarray  # float64 x0, y0, x1, y1
    areas: np.ndarray
    within: np.ndarray  # whether each lies wholly in its tile
    scratch: np.ndarray


def new_pieces(quads: np.ndarray, tile_ids: np.ndarray, tiles: np.ndarray) -> Pieces:
    """`measure_piece` must then see each row."""
    scratch = np.empty((3, _MOST_CORNERS), np.complex128)
    return Pieces(quads, tile_ids, tiles, np.empty(len(quads)), np.empty(len(quads), np.bool_), scratch)


@inline
def measure_piece(pieces: Pieces, row: int) -> Outline:
    piece, tiles, tile = outline(pieces.quads, row), pieces.tiles, pieces.tile_ids[row]
    x0, y0, x1, y1 = upright_bounds(pieces.quads, piece)
    pieces.areas[row] = piece.area
    pieces.within[row] = (
        tiles[tile, 0] <= x0 and tiles[tile, 1] <= y0 and x1 <= tiles[tile, 2] and y1 <= tiles[tile, 3]
    )
    return piece


@inline
def overlap(pieces: Pieces, row: int, other: int, meter: np.ndarray) -> tuple[float, float]:
    """The area that two pieces share inside their zone, and their IoU there."""
    a, b = min(row, other), max(row, other)  # so that both sides of a pair round alike
    quads, tiles, own, theirs = pieces.quads, pieces.tiles, pieces.tile_ids[a], pieces.tile_ids[b]
    x0, y0 = max(tiles[own, 0], tiles[theirs, 0]), max(tiles[own, 1], tiles[theirs, 1])
    x1, y1 = min(tiles[own, 2], tiles[theirs, 2]), min(tiles[own, 3], tiles[theirs, 3])
    usual = pieces.within[a] and pieces.within[b]  # then they can meet only inside the zone
    if x1 <= x0 or y1 <= y0 or not spend(meter, 1 if usual else _CLIPPING_STEPS):
        return 0.0, 0.0
    zone = Outline(four(x0, x1, x1, x0), four(y0, y0, y1, y1), (x1 - x0) * (y1 - y0))
    first, second = outline(quads, a), outline(quads, b)
    both = (
        intersection(quads, first, second) if usual else _shared_by_three(first, second, zone, pieces.scratch)
    )
    if both <= 0:
        return 0.0, 0.0
    either = intersection(quads, first, zone) + intersection(quads, second, zone) - both
    return (both, both / either) if either > 0 else (0.0, 0.0)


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
