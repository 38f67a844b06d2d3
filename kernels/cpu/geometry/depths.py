"""How deep pixels lie in a polygon: their distance from its outline, negative outside. One row at a time.

A ring is an (n, 2) array of points. Pixels lie at whole coordinates, and are taken eight at a time.
"""

import math

import numpy as np

from quadnms.kernels.cpu.geometry.quads import outline
from quadnms.kernels.cpu.runtime.jit import inline, step
from quadnms.kernels.cpu.runtime.lanes import (
    four,
    interleave,
    maximum,
    minimum,
    square_root,
    store,
    where,
)

#: What `depths_in_row` notes of each edge.
EDGE_FIELDS = 7


@step
def read_ring(points: np.ndarray, offsets: np.ndarray, row: int) -> np.ndarray:
    """A copy of one polygon. A quad is read as every operation on quads reads it."""
    ring = points[offsets[row] : offsets[row + 1]].copy()
    if len(ring) == 4:
        quad = outline(ring.reshape(1, 4, 2), 0)
        store(ring, 0, interleave(quad.x, quad.y))
    return ring


@step
def cut(ring: np.ndarray, axis: int, limit: float, way: float) -> np.ndarray:
    """The part of a ring on one side of a line: above `limit` if `way` is 1, below it if -1."""
    kept, count = np.empty((2 * len(ring), 2), np.float64), 0
    for index in range(len(ring)):
        before, after = way * (ring[index - 1, axis] - limit), way * (ring[index, axis] - limit)
        if (before < 0.0) != (after < 0.0):
            start, end = ring[index - 1, 1 - axis], ring[index, 1 - axis]
            kept[count, axis], kept[count, 1 - axis] = (
                limit,
                start + (end - start) * (before / (before - after)),
            )
            count += 1
        if after >= 0.0:
            kept[count, 0], kept[count, 1] = ring[index, 0], ring[index, 1]
            count += 1
    return kept[:count]


@inline
def extent(ring: np.ndarray, axis: int) -> tuple[float, float]:
    low, high = math.inf, -math.inf
    for index in range(len(ring)):
        low, high = min(low, ring[index, axis]), max(high, ring[index, axis])
    return low, high


@inline
def area_and_length(ring: np.ndarray) -> tuple[float, float]:
    doubled = length = 0.0
    for index in range(len(ring)):
        dx, dy = ring[index, 0] - ring[index - 1, 0], ring[index, 1] - ring[index - 1, 1]
        doubled += (ring[index, 0] - ring[0, 0]) * dy - (ring[index, 1] - ring[0, 1]) * dx
        length += math.sqrt(dx * dx + dy * dy)
    return 0.5 * abs(doubled), length


@inline
def pixels_between(low: float, high: float, size: int) -> tuple[int, int]:
    """The start and stop of the pixels from `low` to `high`, among `size`."""
    return math.ceil(min(max(low, 0.0), size)), math.floor(min(max(high + 1.0, 0.0), size))


@inline
def depths_in_row(
    ring: np.ndarray, y: int, reach: float, edges: np.ndarray, depths: np.ndarray
) -> tuple[int, int]:
    """Fill `depths` from a start to a stop, which it returns, and on to a whole number of eights.

    The other pixels are over `reach` outside. Depths are cut off at `reach` both ways. `depths` is 8 longer
    than a row, and what lies past the row's end counts as outside. `edges` is scratch space.
    """
    count, low, high = 0, math.inf, -math.inf
    for index in range(len(ring)):
        x, dx = ring[index - 1, 0], ring[index, 0] - ring[index - 1, 0]
        below, below_end = y - ring[index - 1, 1], y - ring[index, 1]
        if min(below, below_end) > reach or max(below, below_end) < -reach:
            continue
        dy, first, last, crossing = below - below_end, 0.0, 1.0, 0.0
        if abs(dy) > 1e-100:
            per_row = 1.0 / dy
            first, last, crossing = (below - reach) * per_row, (below + reach) * per_row, below * per_row
        first, last = x + dx * min(max(first, 0.0), 1.0), x + dx * min(max(last, 0.0), 1.0)
        low, high = min(low, min(first, last)), max(high, max(first, last))
        way = (below >= 0.0) * 1.0 - (below_end >= 0.0) * 1.0
        fields = x, below, dx, dy, 1.0 / (dx * dx + dy * dy + 1e-300), dx * crossing, way
        for field in range(EDGE_FIELDS):
            edges[count, field] = fields[field]
        count += 1
    width = len(depths) - 8
    start, stop = pixels_between(low - reach, high + reach, width)
    for column in range(start, stop, 8):
        columns = interleave(four(0.0, 2.0, 4.0, 6.0), four(1.0, 3.0, 5.0, 7.0)) + column
        winding = columns * 0.0
        least = winding + reach * reach
        for edge in range(np.uint64(count)):
            right, below, dx, dy = columns - edges[edge, 0], edges[edge, 1], edges[edge, 2], edges[edge, 3]
            along = minimum(maximum((right * dx + below * dy) * edges[edge, 4], 0.0), 1.0)
            away_x, away_y = right - along * dx, below - along * dy
            least = minimum(away_x * away_x + away_y * away_y, least)
            winding = winding + where(right > edges[edge, 5], edges[edge, 6], 0.0)
        signed = square_root(least) * where(winding == 0.0, -1.0, 1.0)
        store(depths, column, where(columns < width, signed, -reach))
    return start, stop
