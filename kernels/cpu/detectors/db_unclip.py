"""Growing a DB detector's boxes as the Clipper library does. Points are complex numbers, x + iy."""

import math

import numpy as np

from quadnms._core.mask_contracts import ARC_TOLERANCE
from quadnms.kernels.cpu.runtime.jit import kernel


def unclip(quads: np.ndarray, distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Move the sides of (K, 4, 2) int64 clockwise quads out. Returns outlines for `tightest_rectangles`.

    Corners become arcs, and every point is rounded to a pixel. The rectangle around the result depends on
    those roundings, so the arcs have Clipper's steps. Corners 0 and 2 must differ.
    """
    steps = 2 * np.arccos(1 - ARC_TOLERANCE / np.maximum(distances, 1))
    steps = np.maximum(steps, 2 / np.maximum(distances, 0.01))
    points = np.empty(int((2 * math.pi / steps).sum()) + 9 * len(steps), np.complex128)
    stops = np.empty(len(steps), np.int64)
    _trace_arcs(quads.astype(np.float64).reshape(-1).view(np.complex128), distances, steps, points, stops)
    return points, stops


@kernel
def _trace_arcs(
    corners: np.ndarray, distances: np.ndarray, steps: np.ndarray, points: np.ndarray, stops: np.ndarray
) -> None:
    count = 0
    for box in range(len(stops)):
        start, distance, step = count, distances[box], steps[box]
        cos, sin = math.cos(step), math.sin(step)
        # Truncation can fold a box that is a pixel thin. Its diagonal then stands for it.
        pick, before = 3, 0j
        for visit in range(5):
            edge = corners[4 * box + ((visit + 1) & 3)] - corners[4 * box + (visit & 3)]
            if before.real * edge.imag < before.imag * edge.real:
                pick = 2
            before = edge
        normal_x, normal_y = 0.0, 0.0
        for visit in range(8):  # the first round only finds the normal that comes before corner 0
            corner = corners[4 * box + (visit & pick)]
            edge = corners[4 * box + ((visit + 1) & pick)] - corner
            length = math.sqrt(edge.real * edge.real + edge.imag * edge.imag)
            if length == 0:
                continue
            out_x, out_y = normal_x, normal_y
            normal_x, normal_y = edge.imag / length, -edge.real / length
            if visit < 4:
                continue
            angle = math.atan2(out_x * normal_y - out_y * normal_x, out_x * normal_x + out_y * normal_y)
            n_steps = np.int64(math.fabs(angle) / step + 0.5)
            for to_go in range(n_steps if n_steps else 1, -1, -1):
                if to_go == 0:
                    out_x, out_y = normal_x, normal_y
                x, y = corner.real + out_x * distance, corner.imag + out_y * distance
                x, y = np.int64(x + math.copysign(0.5, x)), np.int64(y + math.copysign(0.5, y))
                place = count
                while place > start:
                    other = points[place - 1]
                    if other.imag < y or (other.imag == y and other.real <= x):
                        break
                    points[place] = other
                    place -= 1
                points[place] = complex(x, y)
                count += 1
                out_x, out_y = out_x * cos - out_y * sin, out_x * sin + out_y * cos
        stops[box] = count
