"""The maps that DB and EAST detectors are trained on.

No polygon is shrunk or grown: a pixel lies in the shrunk one if it is deep enough in the polygon itself.
"""

from typing import NamedTuple

import numpy as np

from quadnms.kernels.cpu.geometry.depths import (
    EDGE_FIELDS,
    area_and_length,
    cut,
    depths_in_row,
    extent,
    pixels_between,
    read_ring,
)
from quadnms.kernels.cpu.geometry.polygons import PolygonArrays
from quadnms.kernels.cpu.runtime.budget import spend, without_limit
from quadnms.kernels.cpu.runtime.jit import inline, kernel, step
from quadnms.kernels.cpu.runtime.lanes import absolute, bits, load8, maximum, store, where


class Canvas(NamedTuple):
    height: int
    width: int
    edges: np.ndarray  # the scratch space of `depths_in_row`
    depths: np.ndarray


def _canvas(offsets: np.ndarray, height: int, width: int) -> Canvas:
    n_edges = 6 * int(np.diff(offsets).max(initial=0))  # each of four cuts adds at most half
    return Canvas(height, width, np.empty((n_edges, EDGE_FIELDS)), np.empty(width + 8))


@inline
def _rows_near(ring: np.ndarray, reach: float, canvas: Canvas) -> tuple[int, int]:
    top, bottom = extent(ring, 1)
    return pixels_between(top - reach, bottom + reach, canvas.height)


@step
def _fill(ring: np.ndarray, depth: float, canvas: Canvas, pixels: np.ndarray, value: float) -> int:
    """Set the pixels that lie deeper than `depth` in a flat map, and count them."""
    count, reach = 0, abs(depth) * 1.01 + 0.01
    top, bottom = _rows_near(ring, reach, canvas)
    for y in range(top, bottom):
        start, stop = depths_in_row(ring, y, reach, canvas.edges, canvas.depths)
        for x in range(start, stop):
            if canvas.depths[x] > depth:
                pixels[y * canvas.width + x] = value
                count += 1
    return count


@step
def _n_pieces(ring: np.ndarray, depth: float, canvas: Canvas) -> int:
    """How many pieces the pixels deeper than `depth` form, less their holes: the Euler number."""
    count, reach = 0, abs(depth) * 1.01 + 0.01
    last_row = np.empty(canvas.width + 1, np.int64)  # in which each column had such a pixel
    for x in range(len(last_row)):
        last_row[x] = -2
    top, bottom = _rows_near(ring, reach, canvas)
    for y in range(top, bottom):
        start, stop = depths_in_row(ring, y, reach, canvas.edges, canvas.depths)
        left, above_left = False, start > 0 and last_row[start - 1] == y - 1
        for x in range(start, stop + 1):
            here, above = x < stop and canvas.depths[x] > depth, last_row[x] == y - 1
            if not above_left:  # a piece starts here, or two meet
                count += int(here and not (left or above)) - int(left and above)
            if here:
                last_row[x] = y
            left, above_left = here, above
    return count


@inline
def _draw_db(
    ring: np.ndarray, shrink: float, band: float, low: float, high: float, canvas: Canvas, maps: np.ndarray
) -> bool:
    """Draw a region on `prob`, `threshold` and `threshold_mask`. Returns whether `prob` got a pixel.

    A pixel belongs to a shape that comes within half a pixel of it, as when the shape is rounded and filled.
    """
    size, reach, slope, drawn = canvas.height * canvas.width, band + 1.0, (high - low) / band, 0
    top, bottom = _rows_near(ring, reach, canvas)
    for y in range(top, bottom):
        start, stop = depths_in_row(ring, y, reach, canvas.edges, canvas.depths)
        for x in range(start, stop, 8):
            depths, at = load8(canvas.depths, x), y * canvas.width + x
            is_text = depths > shrink - 0.5
            drawn |= bits(is_text)
            store(maps, at, where(is_text, 1.0, load8(maps, at)))
            at += 2 * size
            border = high - absolute(depths) * slope
            store(maps, at, maximum(where(border > low, border, 0.0), load8(maps, at)))
            at += size
            store(maps, at, where(depths > -band - 0.5, 1.0, load8(maps, at)))
    return drawn != 0


@kernel
def _db(
    points: np.ndarray,
    offsets: np.ndarray,
    ignored: np.ndarray,
    settings: tuple[float, float, float, float],
    canvas: Canvas,
    maps: np.ndarray,
    meter: np.ndarray,
) -> None:
    ratio, min_size, low, high = settings
    for row in range(len(ignored)):
        ring = read_ring(points, offsets, row)
        can_split = len(ring) > 4
        for axis in range(2):
            first, last = extent(ring, axis)
            limit = (canvas.height if axis else canvas.width) - 1.0
            if first < 0.0 or last > limit:
                ring = cut(cut(ring, axis, 0.0, 1.0), axis, limit, -1.0)
        (left, right), (top, bottom) = extent(ring, 0), extent(ring, 1)
        area, length = area_and_length(ring)
        if not spend(meter, len(ring) + int(area) // 8):
            return
        drawn = False
        if not ignored[row] and area >= 1.0 and min(right - left, bottom - top) >= min_size:
            band = shrink = area * (1.0 - ratio * ratio) / length
            milder = 2.0 * ratio  # a region that falls apart is shrunk less
            while can_split and milder < 1.0 and _n_pieces(ring, shrink - 0.5, canvas) > 1:
                shrink, milder = area * (1.0 - milder * milder) / length, milder + max(ratio, 0.05)
            drawn = _draw_db(ring, shrink, band, low, high, canvas, maps)
        if not drawn:
            _fill(ring, -0.5, canvas, maps[canvas.height * canvas.width :], 0.0)


def db_maps(
    polygons: PolygonArrays, ignored: np.ndarray, size: tuple[int, int], settings: tuple[float, ...]
) -> np.ndarray:
    """(4, H, W) float32. `settings` are the shrink ratio, the least size, and the threshold's two ends."""
    block = np.empty(4 * size[0] * size[1] + 8, np.float32)  # the last eight pixels may reach past the end
    maps, block[-8:] = block[:-8].reshape(4, *size), 0
    maps[0], maps[1], maps[2], maps[3] = 0, 1, settings[2], 0
    without_limit(_db, *polygons, ignored, settings, _canvas(polygons[1], *size), block)
    return maps


@kernel
def _east(
    points: np.ndarray,
    offsets: np.ndarray,
    rows: np.ndarray,
    shrinks: np.ndarray,
    canvas: Canvas,
    owners: np.ndarray,
    mask: np.ndarray,
    meter: np.ndarray,
) -> None:
    for row in rows:
        ring, count = read_ring(points, offsets, row), 0
        if shrinks[row] < np.inf:
            count = _fill(ring, shrinks[row], canvas, owners, float(row))
        if count == 0:
            count = _fill(ring, -0.5, canvas, mask, 0.0)
        if not spend(meter, len(ring) + count):
            return


def east_cells(
    polygons: PolygonArrays, rows: np.ndarray, shrinks: np.ndarray, size: tuple[int, int]
) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's region, the last of `rows` or else -1, and the mask. All is measured in cells."""
    owners, mask = np.full(size[0] * size[1], -1), np.ones(size[0] * size[1], np.float32)
    without_limit(_east, *polygons, rows, shrinks, _canvas(polygons[1], *size), owners, mask)
    return owners.reshape(size), mask.reshape(size)
