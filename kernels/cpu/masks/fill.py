"""The pixels that `cv2.fillPoly` sets for convex quads, as a run for each row.

A row has the pixels between the sides, and those of each side as a Bresenham line.
OpenCV first clips a side that leaves the map, and takes both from the clipped ends.
"""

import numpy as np

from quadnms.kernels.cpu.masks.blobs import RUN
from quadnms.kernels.cpu.runtime.jit import inline, kernel

#: OpenCV steps along a side in fixed point, with this many bits of fraction.
_SHIFT = 16


def fill_quads(quads: np.ndarray, height: int, width: int) -> np.ndarray:
    """The runs of (K, 4, 2) int64 quads that meet the map. A run's `blob` is its quad; it may be empty."""
    rows = np.sort(quads[..., 1])
    runs = np.empty((rows[:, 3] - rows[:, 0]).sum() + len(rows), RUN)
    return runs[: _fill(quads.reshape(-1), rows.reshape(-1), width - 1, height - 1, runs)]


def draw_line(start: tuple[int, int], end: tuple[int, int], height: int, width: int) -> np.ndarray:
    """The runs of `cv2.line`, one for each row that it crosses within the map."""
    runs = np.zeros(height, RUN)
    runs["row"], runs["first"], runs["last"] = np.arange(height), width, -1
    _trace(start, end, width - 1, runs)
    return runs[runs["first"] <= runs["last"]]


@kernel
def _trace(start: tuple[int, int], end: tuple[int, int], last_x: int, runs: np.ndarray) -> None:
    x0, y0, x1, y1 = _clip_line(start[0], start[1], end[0], end[1], last_x, len(runs) - 1)
    if min(x0, x1) >= 0 and min(y0, y1) >= 0 and max(x0, x1) <= last_x and max(y0, y1) < len(runs):
        _draw_line(runs, 0, (x0, y0), (x1, y1))


@kernel
def _fill(corners: np.ndarray, rows: np.ndarray, last_x: int, last_y: int, runs: np.ndarray) -> int:
    """A quad has eight numbers in `corners`, and its four y in order in `rows`. Returns how many runs."""
    count = 0
    for quad in range(len(rows) // 4):
        top, bottom = max(rows[4 * quad], 0), min(rows[4 * quad + 3], last_y)
        row_zero = count - top
        for row in range(top, bottom + 1):
            run = runs[row_zero + row]
            run.row, run.first, run.last, run.blob = row, last_x + 1, -1, quad
            count += 1
        for at in range(8 * quad, 8 * quad + 8, 2):
            to = 8 * quad + (at + 2) % 8
            from_y, to_y = corners[at + 1], corners[to + 1]
            x0, y0, x1, y1 = _clip_line(corners[at], from_y, corners[to], to_y, last_x, last_y)
            if min(x0, x1) >= 0 and min(y0, y1) >= 0 and max(x0, x1) <= last_x and max(y0, y1) <= last_y:
                _draw_line(runs, row_zero, (x0, y0), (x1, y1))
            if from_y != to_y:
                if y0 == y1:
                    y0, y1 = from_y, to_y
                slope = int(((x1 - x0) << _SHIFT) / (y1 - y0))
                at_zero = (x0 << _SHIFT) - y0 * slope if from_y < to_y else (x1 << _SHIFT) - y1 * slope
                for row in range(max(min(from_y, to_y), top), min(max(from_y, to_y), bottom + 1)):
                    run, x = runs[row_zero + row], at_zero + row * slope
                    run.first = min(run.first, max(-(-x >> _SHIFT), 0))
                    run.last = max(run.last, min(x >> _SHIFT, last_x))
    return count


@inline
def _clip_line(x0: int, y0: int, x1: int, y1: int, last_x: int, last_y: int) -> tuple[int, int, int, int]:
    """Move a line's ends onto the map as `cv2.clipLine` does: in y, then in x, truncating each step."""
    for _axis in range(2):
        if max(x0, x1) >= 0 and max(y0, y1) >= 0 and min(x0, x1) <= last_x and min(y0, y1) <= last_y:
            for _end in range(2):
                inside = min(max(y0, 0), last_y)
                if inside != y0:
                    x0 += int((inside - y0) * (x1 - x0) / (y1 - y0))
                x0, y0, x1, y1 = x1, y1, x0, inside
        x0, y0, x1, y1, last_x, last_y = y0, x0, y1, x1, last_y, last_x
    return x0, y0, x1, y1


@inline
def _draw_line(runs: np.ndarray, row_zero: int, start: tuple[int, int], end: tuple[int, int]) -> None:
    """Widen the runs to hold a Bresenham line, which OpenCV draws from left to right."""
    (x, y), (end_x, end_y) = (end, start) if start[0] > end[0] else (start, end)
    dx, dy = end_x - x, max(end_y - y, y - end_y)
    for down in range(dy + 1):
        first, last = line_span(dx, dy, down)
        run = runs[row_zero + (y + down if end_y > y else y - down)]
        run.first, run.last = min(run.first, x + first), max(run.last, x + last)


@inline
def line_span(dx: int, dy: int, down: int) -> tuple[int, int]:
    """A Bresenham line's first and last column, `down` rows from its left end."""
    if dy > dx:
        column = int((2 * dx * down + dy - 1) / (2 * dy))
        return column, column
    first = int(dx * (2 * down - 1) / (2 * dy)) + 1 if down else 0
    return first, int(dx * (2 * down + 1) / (2 * dy)) if down < dy else dx
