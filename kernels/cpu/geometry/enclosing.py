"""Rectangles around polygons."""

import numpy as np

from quadnms.kernels.cpu.masks.rectangles import as_quads, tightest_rectangles


def tightest_quads(points: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """The rectangle of least area around each finite float64 polygon, clockwise from the top-left."""
    sizes, origins = np.diff(offsets), points[offsets[:-1]]
    x, y = (points - np.repeat(origins, sizes, 0)).T
    # Scaled by a power of two, which is exact, so that no product overflows or vanishes.
    scales = np.ldexp(1.0, np.frexp(np.maximum.reduceat(np.maximum(abs(x), abs(y)), offsets[:-1]))[1])
    order = np.lexsort((x, y, np.repeat(np.arange(len(sizes)), sizes)))
    corners = tightest_rectangles(((x + 1j * y) / np.repeat(scales, sizes))[order], offsets[1:]).corners
    return as_quads(corners) * scales[:, None, None] + origins[:, None]
