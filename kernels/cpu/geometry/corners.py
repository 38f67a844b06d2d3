"""Putting a quad's corners in order. Plain NumPy, with points as complex numbers x + iy."""

import numpy as np

#: The three ways round four points, each in both directions.
_CYCLES = np.array([[0, 1, 2, 3], [0, 1, 3, 2], [0, 2, 1, 3], [0, 3, 2, 1], [0, 2, 3, 1], [0, 3, 1, 2]])
_NEXT = np.array([1, 2, 3, 0])


def as_points(quads: np.ndarray) -> np.ndarray:
    """View contiguous float64 quads as (N, 4) complex points."""
    return quads.view(np.complex128)[..., 0]


def cross(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Positive where `second` points clockwise of `first`."""
    return first.real * second.imag - first.imag * second.real


def clockwise(points: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Put (N, 4) values in the order that goes clockwise round each quad, untangled if it crosses itself."""
    edges = points.take(_NEXT, 1) - points
    turns = cross(edges, edges.take(_NEXT, 1))
    if (turns > 0).all():  # as detectors give them
        return values
    cycles = points[:, _CYCLES[:3]]
    first, second = cycles[..., 2] - cycles[..., 0], cycles[..., 3] - cycles[..., 1]
    areas = cross(first, second)
    sizes = np.where(areas.any(1, keepdims=True), abs(areas), abs(first * second))  # flat: longest diagonals
    # Three turns one way make a simple quad, whose outline is kept. Any other takes its hull.
    simple = ((turns > 0).sum(1) >= 3) | ((turns < 0).sum(1) >= 3)
    cycle = np.where(simple, 0, sizes.argmax(1))
    rows = np.arange(len(points))
    return values[rows[:, None], _CYCLES[cycle + 3 * (areas[rows, cycle] < 0)]]


def axes(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For untangled quads, the mean of the edges that run as 0 to 1 does, and of those that run as 1 to 2."""
    first, second = points[:, 2] - points[:, 0], points[:, 1] - points[:, 3]
    return (first + second) / 2, (first - second) / 2


def corner_order(quads: np.ndarray) -> np.ndarray:
    """Return (N, 4) indices of the corners of finite float64 quads, clockwise from the top-left."""
    points = as_points(np.ldexp(quads, -np.frexp(abs(quads).max((1, 2), keepdims=True))[1]))  # no overflow
    rows = np.arange(len(points))[:, None]
    order = clockwise(points, _CYCLES[:1].repeat(len(points), 0))
    along, down = axes(points[rows, order])
    directions = np.stack([along, down, -along, -down], 1)
    lengths = abs(directions)
    directions /= np.where(lengths > 0, lengths, 1)
    directions = np.where(lengths > 0, directions, -1j * directions[:, _NEXT])  # a flat quad lacks one axis
    # The top points most nearly right. At 45 degrees it is the longer side, or else the one that descends.
    longer = lengths > lengths[:, _NEXT] * (1 + 1e-4)
    first = (directions.real + 1e-4 * longer + 5e-5 * directions.imag).argmax(1)
    return order[rows, (first[:, None] + np.arange(4)) & 3]
