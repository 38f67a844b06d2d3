"""Polygons made ready for overlap tests, and the area that two of them share. All in float64."""

import math
from typing import NamedTuple, TypeAlias

import numpy as np

from quadnms._core.contracts import LARGEST_COORDINATE
from quadnms.kernels.cpu.geometry.boundaries import EDGE, PIECE_FIELDS, trace_boundary, write_piece
from quadnms.kernels.cpu.geometry.quads import ROUNDING, doubled_area_above, outline
from quadnms.kernels.cpu.primitives.sorting import by_score
from quadnms.kernels.cpu.runtime.budget import Budget, finish_rows, spend
from quadnms.kernels.cpu.runtime.jit import inline, kernel
from quadnms.kernels.cpu.runtime.lanes import (
    Lanes,
    absolute,
    bits,
    greatest,
    lane,
    least,
    load8,
    lowest_bit,
    total,
)

#: The (V, 2) points and (K + 1,) offsets of K polygons.
PolygonArrays: TypeAlias = tuple[np.ndarray, np.ndarray]

_TANGLE = "outlines cross themselves very often. The likely cause is points that are not in order around them"


class Shapes(NamedTuple):
    """K polygons. One that is not finite has no pieces, and its area is NaN."""

    blocks: np.ndarray  # the pieces of all boundaries, see `write_piece`
    starts: np.ndarray  # (K + 1,) each polygon's first block
    levels: np.ndarray  # (K,) the y from which its heights count: they stay exact far from the origin
    areas: np.ndarray  # (K,)
    rectangles: np.ndarray  # (K, 4, 2) around each, along its principal axis, for the pair search


def prepare_shapes(points: np.ndarray, offsets: np.ndarray) -> Shapes:
    """Polygon k is `points[offsets[k] : offsets[k + 1]]`, with at least one point."""
    sizes, n_rows = np.diff(offsets), len(offsets) - 1
    longest = int(sizes.max(initial=0))
    scratch = np.empty((2, longest)), np.empty(longest, EDGE), np.arange(longest, dtype=np.uint32)
    n_blocks = int((sizes // 8).sum()) + n_rows  # enough, unless edges cross
    while True:
        shapes = Shapes(
            blocks=np.empty((n_blocks, PIECE_FIELDS, 8)),
            starts=np.zeros(n_rows + 1, np.int64),
            levels=np.empty(n_rows),
            areas=np.empty(n_rows),
            rectangles=np.zeros((n_rows, 4, 2)),
        )
        Budget(_TANGLE).run(_fill, points, offsets, shapes, *scratch)
        if shapes.starts[-1] <= n_blocks:
            return shapes
        n_blocks = int(shapes.starts[-1])


@kernel
def _fill(
    points: np.ndarray,
    offsets: np.ndarray,
    shapes: Shapes,
    coordinates: np.ndarray,
    edges: np.ndarray,
    vertices: np.ndarray,
    meter: np.ndarray,
) -> None:
    """Count the blocks in `shapes.starts`. If there are too few, nothing else is of use."""
    active, count = np.empty(len(edges), np.uint32), np.int64(0)
    for row in range(len(offsets) - 1):
        size = offsets[row + 1] - offsets[row]
        x, y = coordinates[0, :size], coordinates[1, :size]
        shapes.areas[row] = np.nan
        if _read_points(points, offsets[row], shapes, row, x, y):
            _enclose(x, y, shapes, row)
            order = by_score(vertices[:size], x)
            count = trace_boundary(
                x, y, order, edges=edges, active=active, blocks=shapes.blocks, count=count, meter=meter
            )
            finish_rows(meter, size)
            if not spend(meter, 1):
                return
            right = x[order[0]]
            while count & 7:
                write_piece(shapes.blocks, count, (right, right, 0.0, 0.0, 0.0))
                count += 1
            shapes.areas[row] = _area(shapes.blocks, shapes.starts[row], min(count >> 3, len(shapes.blocks)))
        shapes.starts[row + 1] = count >> 3


@inline
def _read_points(
    points: np.ndarray, start: int, shapes: Shapes, row: int, x: np.ndarray, y: np.ndarray
) -> bool:
    """Fill in x, and y from the polygon's level. Returns whether all are finite."""
    finite = True
    for index in range(len(x)):
        x[index], y[index] = points[start + index, 0], points[start + index, 1]
        finite &= (abs(x[index]) <= LARGEST_COORDINATE) & (abs(y[index]) <= LARGEST_COORDINATE)
    if finite and len(x) == 4:  # read as every operation on quads reads it
        for index in range(4):
            shapes.rectangles[row, index, 0], shapes.rectangles[row, index, 1] = x[index], y[index]
        quad = outline(shapes.rectangles, row)
        for index in range(4):
            x[index], y[index] = lane(quad.x, index), lane(quad.y, index)
    shapes.levels[row] = level = y[0]
    for index in range(len(y)):
        y[index] -= level
    return finite


@inline
def _enclose(x: np.ndarray, y: np.ndarray, shapes: Shapes, row: int) -> None:
    """Points are complex numbers here: the principal axis halves the angle of the sum of their squares."""
    summed = squares = 0j
    for index in range(len(x)):
        point = complex(x[index] - x[0], y[index])
        summed, squares = summed + point, squares + point * point
    squares -= summed * (summed * (1.0 / len(x)))
    angle = 0.5 * math.atan2(squares.imag, squares.real)
    cos, sin = math.cos(angle), math.sin(angle)
    back = front = top = bottom = 0.0
    for index in range(len(x)):
        along, across = (x[index] - x[0]) * cos + y[index] * sin, y[index] * cos - (x[index] - x[0]) * sin
        back, front, top, bottom = min(back, along), max(front, along), min(top, across), max(bottom, across)
    for corner in range(4):
        along, across = front if (corner + 1) & 2 else back, bottom if corner & 2 else top
        shapes.rectangles[row, corner, 0] = x[0] + (along * cos - across * sin)
        shapes.rectangles[row, corner, 1] = shapes.levels[row] + (along * sin + across * cos)


@inline
def _pieces(blocks: np.ndarray, block: int) -> tuple[Lanes, ...]:
    at = 8 * PIECE_FIELDS * block
    return (
        load8(blocks, at),
        load8(blocks, at + 8),
        load8(blocks, at + 16),
        load8(blocks, at + 24),
        load8(blocks, at + 32),
    )


@inline
def _area(blocks: np.ndarray, start: int, stop: int) -> float:
    area = size = 0.0
    for block in range(start, stop):
        left, right, height, slope, side = _pieces(blocks, block)
        span = right - left
        area -= total(span * (height + span * slope * 0.5) * side)
        size += total(span * (absolute(height) + absolute(span * slope)))
    return area if area > ROUNDING * size else 0.0


@inline
def finish_polygon(meter: np.ndarray, shapes: Shapes, row: int) -> None:
    """Each of its pieces earns as much as a row, since a test takes longer the more there are."""
    finish_rows(meter, 8 * (shapes.starts[row + 1] - shapes.starts[row]))


@inline
def pair_steps(a: Shapes, row: int, b: Shapes, column: int) -> int:
    """About what `shared_area` costs, in tests of two quads."""
    first, second = a.starts[row + 1] - a.starts[row], b.starts[column + 1] - b.starts[column]
    return 2 * (first + second) + (first * second >> 2)


@inline
def shared_area(a: Shapes, row: int, b: Shapes, column: int) -> float:
    """The signed sum of `quads.intersection`, over the pieces of two finite polygons.

    Pieces come from left to right, so most pairs of blocks of long outlines are passed over.
    """
    doubled = size = 0.0
    rise = b.levels[column] - a.levels[row]
    for block in range(a.starts[row], a.starts[row + 1]):
        own = _pieces(a.blocks, block)
        low, high = least(own[0]), greatest(own[1])
        sums = sizes = own[4] * 0.0
        for other in range(b.starts[column], b.starts[column + 1]):
            left, right, _, _, _ = _pieces(b.blocks, other)
            meeting = bits((left < high) & (right > low) & (left < right))
            while meeting:
                k = lowest_bit(meeting)
                meeting &= meeting - 1
                fields = b.blocks[other]
                piece = fields[0, k], fields[1, k], fields[2, k] + rise, fields[3, k], fields[4, k]
                areas = doubled_area_above(piece, own)
                sums, sizes = sums + areas, sizes + absolute(areas)
        doubled, size = doubled + total(sums), size + total(sizes)
    if abs(doubled) <= ROUNDING * size:  # the pieces cancel: keep disjoint polygons at exactly 0
        return 0.0
    return min(0.5 * abs(doubled), min(a.areas[row], b.areas[column]))
