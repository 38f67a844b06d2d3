"""Smooth outlines at fractions of a pixel. Pillow's own lines are jagged, and snap to whole pixels."""

import numpy as np
import shapely

from quadnms._core.outlines import Outlines

_PIXELS_AT_ONCE = 1 << 16


def closed_lines(outlines: Outlines) -> np.ndarray:
    """Each outline as a shapely line that ends on its first point."""
    points, offsets = outlines
    closed = np.insert(points, offsets[1:], points[offsets[:-1]], axis=0)
    return shapely.from_ragged_array(
        shapely.GeometryType.LINESTRING, closed, (offsets + np.arange(len(offsets)),)
    )


def draw_outlines(canvas: np.ndarray, outlines: Outlines, colors: np.ndarray, thickness: int) -> None:
    """Draw each outline, and a dot on its first point, on a contiguous (H, W, 3) uint8 canvas."""
    height, width = canvas.shape[:2]
    margin, longest = thickness + 2, max(thickness, 5)
    rings, firsts = closed_lines(outlines), outlines.points[outlines.offsets[:-1]]
    seen = shapely.clip_by_rect(rings, -margin, -margin, width + margin, height + margin)
    seen[shapely.length(seen) == 0] = None  # a point has only its dot
    lines, rows = shapely.get_parts(seen, return_index=True)
    points, line_ids = shapely.get_coordinates(shapely.segmentize(lines, longest), return_index=True)
    starts = np.flatnonzero(line_ids[:-1] == line_ids[1:])
    dotted = np.flatnonzero((abs(firsts) < max(height, width) + margin).all(1))

    # A pixel takes the outline that covers most of it, and of those the last: the greatest key.
    keys = np.zeros((height, width), np.int64)
    _cover(keys, points[starts], points[starts + 1], rows[line_ids[starts]], thickness / 2)
    _cover(keys, firsts[dotted], firsts[dotted], dotted, thickness + 1)
    inked = keys >= 1 << 32
    share, ink = (keys[inked][:, None] >> 32) / 255, colors[keys[inked] & 0xFFFFFFFF]
    canvas[inked] = np.rint(canvas[inked] * (1 - share) + ink * share)


def _cover(keys: np.ndarray, starts: np.ndarray, ends: np.ndarray, ids: np.ndarray, radius: float) -> None:
    """Raise `keys` to coverage << 32 | id, around short segments with round ends."""
    height, width = keys.shape
    side = int(abs(ends - starts).max(initial=0) + 2 * radius + 2)
    across, down = np.arange(min(side, width)), np.arange(min(side, height))[:, None]
    corners = np.ceil(np.minimum(starts, ends) - radius - 0.5).astype(np.int64)
    corners = corners.clip(0, [width - across.size, height - down.size])
    count = max(_PIXELS_AT_ONCE // (across.size * down.size), 1)
    for first in range(0, len(ids), count):
        part = slice(first, first + count)
        (left, top), (x0, y0), (x1, y1) = (xy[part].T[..., None, None] for xy in (corners, starts, ends))
        x, y, dx, dy = left + across, top + down, x1 - x0, y1 - y0
        nearest = (((x - x0) * dx + (y - y0) * dy) / (dx * dx + dy * dy + 1e-12)).clip(0, 1)
        distance = np.sqrt((x - x0 - nearest * dx) ** 2 + (y - y0 - nearest * dy) ** 2)
        coverage = np.rint((radius + 0.5 - distance).clip(0, 1) * 255).astype(np.int64)
        np.maximum.at(keys.ravel(), (y * width + x).ravel(), (coverage << 32 | ids[part, None, None]).ravel())
