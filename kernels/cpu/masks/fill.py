"""The pixels that `cv2.fillPoly` sets for convex quads, as a run for each row.

A row has the pixels between the sides, and those of each side as a Bresenham line. Within the map, the lines
alone decide. OpenCV first clips a side that leaves the map, and takes both from the clipped ends.
"""

import numpy as np

from quadnms.kernels.cpu.masks.blobs import RUN
from quadnms.kernels.cpu.runtime.jit import kernel

#: OpenCV steps along a side in fixed point, with this many bits of fraction.
_SHIFT = 16
_NEXT = np.array([1, 2, 3, 0])


def fill_quads(quads: np.ndarray, height: int, width: int) -> np.ndarray:
    """The runs of (K, 4, 2) int64 quads that meet the map. A run's `blob` is its quad; it may be empty."""
    sides = np.concatenate([quads, quads.take(_NEXT, 1)], 2)
    rows, last = np.sort(quads[..., 1]), np.array([width - 1, height - 1])
    room = quads | last - quads  # negative where a corner is outside
    if room.min(initial=0) >= 0:
        return _draw(sides, rows)
    crossing = (room < 0).any((1, 2))
    whole, clipped = sides[crossing], _clip(sides[crossing], last)
    drawn = ((clipped >= 0) & (clipped <= np.tile(last, 2))).all(2, keepdims=True)
    sides[crossing] = np.where(drawn, clipped, -1)
    runs = _draw(sides, rows.clip(0, height - 1))
    chosen = crossing[runs["blob"]].nonzero()[0]
    owners = (crossing.cumsum() - 1)[runs["blob"][chosen]]
    first, final = _between(whole, clipped, owners, runs["row"][chosen, None])
    runs["first"][chosen] = np.minimum(runs["first"][chosen], first).clip(0, None)
    runs["last"][chosen] = np.maximum(runs["last"][chosen], final).clip(None, width - 1)
    return runs


def _draw(sides: np.ndarray, rows: np.ndarray) -> np.ndarray:
    runs = np.empty((rows[:, 3] - rows[:, 0]).sum() + len(rows), RUN)
    _draw_lines(sides.reshape(-1), rows.reshape(-1), runs)
    return runs


def _clip(sides: np.ndarray, last: np.ndarray) -> np.ndarray:
    """Move the ends of sides onto the map as `cv2.clipLine` does: in y, then in x, truncating each step."""
    start, end = sides[..., :2].copy(), sides[..., 2:].copy()
    for axis in (1, 0):
        meets = ((np.maximum(start, end) >= 0) & (np.minimum(start, end) <= last)).all(2)
        for moved, other in ((start, end), (end, start)):
            step = (np.minimum(np.maximum(moved[..., axis], 0), last[axis]) - moved[..., axis]) * meets
            span = np.where(step, other[..., axis] - moved[..., axis], 1)
            moved[..., 1 - axis] += (step * (other[..., 1 - axis] - moved[..., 1 - axis]) / span).astype(
                np.int64
            )
            moved[..., axis] += step
    return np.concatenate([start, end], 2)


def _between(
    whole: np.ndarray, clipped: np.ndarray, owners: np.ndarray, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The first and last pixel between the sides of quads `owners`, in `rows`. A side omits its last row."""
    (_, from_y, _, to_y), (x0, y0, x1, y1) = whole.transpose(2, 0, 1), clipped.transpose(2, 0, 1)
    y0, y1 = np.where(y0 != y1, (y0, y1), (from_y, to_y))
    slopes = (((x1 - x0) << _SHIFT) / np.where(y0 != y1, y1 - y0, 1)).astype(np.int64)
    at_zero = np.where(from_y < to_y, (x0 << _SHIFT) - y0 * slopes, (x1 << _SHIFT) - y1 * slopes)
    crossed, x = (from_y[owners] <= rows) != (to_y[owners] <= rows), at_zero[owners] + rows * slopes[owners]
    return -(-np.where(crossed, x, 1 << 60).min(1) >> _SHIFT), np.where(crossed, x, -1).max(1) >> _SHIFT


@kernel
def _draw_lines(sides: np.ndarray, rows: np.ndarray, runs: np.ndarray) -> None:
    """A quad has four `sides` of x0, y0, x1, y1, and four sorted `rows`. A side in row -1 is not drawn."""
    count = 0
    for quad in range(len(rows) // 4):
        top, bottom = rows[4 * quad], rows[4 * quad + 3]
        for row in range(top, bottom + 1):
            run = runs[count + row - top]
            run.row, run.first, run.last, run.blob = row, 1 << 40, -1, quad
        for side in range(16 * quad, 16 * quad + 16, 4):
            left = side + 2 * (sides[side] > sides[side + 2])
            x, y = sides[left], sides[left + 1]
            dx, rise = sides[left ^ 2] - x, sides[(left ^ 2) + 1] - y
            dy = max(rise, -rise)
            for down in range((dy + 1) * (y >= 0)):
                if dy > dx:
                    first = last = np.int64((2 * dx * down + dy - 1) / (2 * dy))
                else:
                    first = np.int64(dx * (2 * down - 1) / (2 * dy)) + 1 if down else np.int64(0)
                    last = np.int64(dx * (2 * down + 1) / (2 * dy)) if down < dy else dx
                run = runs[count + (y + down if rise > 0 else y - down) - top]
                run.first, run.last = min(run.first, x + first), max(run.last, x + last)
        count += bottom - top + 1
