"""A rectangle along the text around each group of regions. Points are complex numbers, x + iy."""

import cmath
import math

import numpy as np

from quadnms._core.outlines import Outlines
from quadnms.kernels.cpu.geometry.corners import as_points, axes, clockwise


def enclose(outlines: Outlines, quads: np.ndarray, labels: np.ndarray, angle: float) -> np.ndarray:
    """Return (K, 4, 2) for the labels 0 to K - 1, clockwise from the top-left of text that runs at `angle`.

    `outlines` are finite and on the host. `quads` has a float64 quad for each, which tells its direction.
    """
    if not len(labels):
        return np.empty((0, 4, 2))
    forward = direction(angle)
    sides = _sides_along(quads, forward)
    turns = np.arctan2(np.bincount(labels, sides.imag), np.bincount(labels, sides.real))
    directions = forward * np.exp(1j * turns)

    owners = labels.repeat(outlines.offsets[1:] - outlines.offsets[:-1])
    order = owners.argsort(kind="stable")
    level = (as_points(outlines.points) / directions[owners])[order, None].view(np.float64)
    starts = owners[order].searchsorted(np.arange(len(directions)))
    boxes = np.concatenate([np.minimum.reduceat(level, starts), np.maximum.reduceat(level, starts)], 1)
    return turned(boxes, directions[:, None])


def direction(angle: float) -> complex:
    """The unit step at an angle in degrees. It is exact at right angles."""
    quarters = round(angle / 90)
    return 1j ** (quarters % 4) * cmath.exp(1j * math.radians(angle - 90 * quarters))


def turned(boxes: np.ndarray, directions: np.ndarray | complex) -> np.ndarray:
    """Turn (K, 4) left, top, right and bottom about the origin, into quads."""
    corners = boxes.take([0, 1, 2, 1, 2, 3, 0, 3], 1).view(np.complex128) * directions
    return corners[..., None].view(np.float64)


def measure(quads: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the quads' centres and two axes, at a scale where products cannot overflow."""
    points = as_points(np.ldexp(quads, -math.frexp(abs(quads).max())[1], order="C"))
    points = clockwise(points, points)
    return (points[:, 0] + points[:, 2] + (points[:, 1] + points[:, 3])) / 4, *axes(points)


def mostly_upright(along: np.ndarray, down: np.ndarray) -> bool:
    """Some detectors give only upright boxes, and a DB map's short blobs are level up to a degree or two."""
    sides = np.where(abs(along) >= abs(down), along, down)
    others, upright = np.bincount(sides.real * sides.imag == 0, abs(sides), 2)
    return bool(upright >= others)


def _sides_along(quads: np.ndarray, forward: complex) -> np.ndarray:
    """Each quad's side that runs most nearly as the text does, turned so that `forward` is +x."""
    _, along, down = measure(quads)
    first, second = along / forward, down / forward
    sides = np.where(abs(second.real * first.imag) > abs(first.real * second.imag), second, first)
    sides = np.where(sides.real < 0, -sides, sides)
    # Where upright boxes stand for skewed words, their own sides say nothing.
    mute = (along.real * along.imag == 0) & mostly_upright(along, down)
    return np.where(mute | (abs(sides.imag) > sides.real), abs(sides), sides)
