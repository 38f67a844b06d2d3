"""A rectangle along the text around each group of regions. Points are complex numbers, x + iy."""

import numpy as np

from quadnms._core.outlines import Outlines
from quadnms.kernels.cpu.geometry.corners import as_points, axes, clockwise


def enclose(outlines: Outlines, quads: np.ndarray, labels: np.ndarray, angle: float) -> np.ndarray:
    """Return (K, 4, 2) for the labels 0 to K - 1, clockwise from the top-left of text that runs at `angle`.

    `outlines` are finite and on the host. `quads` has a float64 quad for each, which tells its direction.
    """
    if not len(labels):
        return np.empty((0, 4, 2))
    quarters = round(angle / 90)
    forward = 1j ** (quarters % 4) * np.exp(1j * np.radians(angle - 90 * quarters))  # exact at right angles
    sides = _sides_along(quads, forward)
    turns = np.arctan2(np.bincount(labels, sides.imag), np.bincount(labels, sides.real))
    directions = forward * np.exp(1j * turns)

    order = np.argsort(labels, kind="stable")
    points, offsets = outlines.select(order)
    starts = offsets[np.searchsorted(labels[order], np.arange(len(directions)))]
    level = as_points(points) / np.repeat(directions, np.diff(starts, append=len(points)))
    left, top = (np.minimum.reduceat(part, starts) for part in (level.real, level.imag))
    right, bottom = (np.maximum.reduceat(part, starts) for part in (level.real, level.imag))
    corners = np.stack([left, right, right, left], 1) + 1j * np.stack([top, top, bottom, bottom], 1)
    corners *= directions[:, None]
    return np.stack([corners.real, corners.imag], 2)


def measure(quads: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the quads' centres and two axes, at a scale where products cannot overflow."""
    points = as_points(np.ldexp(quads, -np.frexp(abs(quads).max())[1], order="C"))
    points = points[np.arange(len(points))[:, None], clockwise(points)]
    return (points[:, 0] + points[:, 2] + (points[:, 1] + points[:, 3])) / 4, *axes(points)


def mostly_upright(along: np.ndarray, down: np.ndarray) -> bool:
    """Some detectors give only upright boxes, and a DB map's short blobs are level up to a degree or two."""
    sides = np.where(abs(along) >= abs(down), along, down)
    return bool(abs(sides[sides.real * sides.imag == 0]).sum() >= abs(sides).sum() / 2)


def _sides_along(quads: np.ndarray, forward: complex) -> np.ndarray:
    """Each quad's side that runs most nearly as the text does, turned so that `forward` is +x."""
    _, along, down = measure(quads)
    first, second = along / forward, down / forward
    sides = np.where(abs(second.real * first.imag) > abs(first.real * second.imag), second, first)
    sides = np.where(sides.real < 0, -sides, sides)
    # Where upright boxes stand for skewed words, their own sides say nothing.
    mute = (along.real * along.imag == 0) & mostly_upright(along, down)
    return np.where(mute | (abs(sides.imag) > sides.real), abs(sides), sides)
