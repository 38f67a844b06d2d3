"""Coordinates between source images and a network's input."""

from collections.abc import Sequence

import numpy as np

from quadnms.kernels.cpu.runtime.jit import kernel

_NO_IDS = np.empty(0, np.int64)


def map_shapes(
    shapes: np.ndarray, image_ids: np.ndarray | None, runs: Sequence[Sequence[int]], clip: bool
) -> tuple[np.ndarray, int]:
    """Map rows of x, y, x, y... to (value - before) × times / over + after, clipped to [0, limit] if asked.

    A run describes neighbouring images of one geometry: the id after its last image, then before, times,
    over, after and limit for x, then the same for y. Also return the first row whose id is in no run, or -1.
    """
    mapped = np.empty_like(shapes)
    if len(shapes) == 0:
        return mapped, -1
    ids = _NO_IDS if image_ids is None else image_ids
    rows = (len(shapes), -1)
    return mapped, _map_rows(
        shapes.reshape(rows), ids, np.array(runs, np.float64), clip, mapped.reshape(rows)
    )


@kernel
def _map_rows(rows: np.ndarray, image_ids: np.ndarray, runs: np.ndarray, clip: bool, out: np.ndarray) -> int:
    for row in range(len(rows)):
        image = image_ids[row] if len(image_ids) else 0
        if image < 0 or image >= runs[-1, 0]:
            return row
        run, last = 0, len(runs) - 1
        while run < last:
            middle = (run + last) // 2
            run, last = (run, middle) if image < runs[middle, 0] else (middle + 1, last)
        for axis in range(2):
            at = 1 + 5 * axis
            before, times, over = runs[run, at], runs[run, at + 1], runs[run, at + 2]
            after, limit = runs[run, at + 3], runs[run, at + 4]
            for column in range(axis, rows.shape[1], 2):
                value = (rows[row, column] - before) * times / over + after
                if clip:
                    value = 0.0 if value < 0 else limit if value > limit else value
                out[row, column] = value
    return -1
