"""Rings of text. A polygon has no holes, so a ring becomes a band whose ends face each other across a slit.

Rings are few, so most of this is plain NumPy. Points are complex numbers, x + iy.
"""

import numpy as np

from quadnms.kernels.cpu.masks.contours import Paths, dot
from quadnms.kernels.cpu.masks.offset import JITTER, WALK, raw_curves, walk
from quadnms.kernels.cpu.runtime.jit import kernel

#: A blob is a ring if a hole has this share of what it encloses, and this many pixels.
_HOLE_SHARE, _HOLE_PIXELS = 0.25, 256
#: A grown polygon's hole is filled if it has less than this share.
_GROWN_HOLE_SHARE = 0.05


def outer_borders(contours: Paths, prob: np.ndarray) -> Paths:
    """A counter-clockwise path for each blob. That of a ring goes round its hole too."""
    points, paths = contours
    outer_rows, holes = (paths["area"] <= 0).nonzero()[0], (paths["area"] >= _HOLE_PIXELS).nonzero()[0]
    borders, pieces, size = paths.take(outer_rows), [points], len(points)
    if len(holes) == 0:
        return Paths(points, borders)
    for hole in holes[np.argsort(paths["area"][holes])]:  # a blob's largest comes last, and stays
        blob = paths["blob"][hole]
        outer = outer_rows[blob]
        if paths["area"][hole] >= -_HOLE_SHARE * paths["area"][outer]:
            pieces.append(_cut(contours.path(outer), contours.path(hole), prob))
            borders["start"][blob], borders["stop"][blob] = size, size + len(pieces[-1])
            size += len(pieces[-1])
    return Paths(np.concatenate(pieces) if len(pieces) > 1 else points, borders)


def grow(polygons: Paths, distances: np.ndarray, slit: float) -> Paths:
    """Grow clockwise polygons. Ends that run into each other are parted by a `slit` of this width."""
    if not np.count_nonzero(distances):
        return _joined([polygons.path(row) for row in range(len(distances))], polygons.paths)
    curves, walks = raw_curves(polygons, distances)
    grown, used = walk(curves, walks)
    bands = {}
    # A walk that leaves a hole out has jumped over a border that goes round it, at the distance.
    around = (4 * np.pi * _GROWN_HOLE_SHARE * abs(grown.paths["area"])) ** 0.5 + 4 * distances
    for row in (walks["jump"] > around).nonzero()[0]:
        start, stop = curves.paths["start"][row], curves.paths["stop"][row]
        side = _inner_side(
            curves.points[start : stop + 1], used[start:stop], polygons.path(row), distances[row]
        )
        if side >= 0:
            inward = np.array([(side, 0.5, 0, 0)], WALK)
            hole, _ = walk(curves._replace(paths=curves.paths[row : row + 1]), inward)
            if -hole.paths["area"][0] >= _GROWN_HOLE_SHARE * grown.paths["area"][row]:
                outer = np.roll(grown.path(row), -walks["seam"][row])
                bands[row] = _band(outer, np.roll(hole.points, -inward["seam"][0]), slit)
    if not bands:
        return grown
    return _joined([bands.get(row, grown.path(row)) for row in range(len(distances))], grown.paths)


def _joined(outlines: list[np.ndarray], paths: np.ndarray) -> Paths:
    paths, sizes = paths.copy(), np.array([len(outline) for outline in outlines], np.int64)
    paths["start"], paths["stop"] = sizes.cumsum() - sizes, sizes.cumsum()
    return Paths(np.concatenate([np.empty(0, np.complex128), *outlines]), paths)


def _cut(outer: np.ndarray, hole: np.ndarray, prob: np.ndarray) -> np.ndarray:
    """Join a ring's borders where there is least text between them. Of like places, the lowest is taken."""
    places = np.arange(0, len(hole), len(hole) // 256 + 1)
    nearest = _nearest(hole[places], outer)
    inner, across = hole[places], outer[nearest] - hole[places]
    samples = np.rint(inner[:, None] + across[:, None] * np.linspace(0, 1, 16))
    text = prob[samples.imag.astype(np.int64), samples.real.astype(np.int64)].mean(1, np.float64)
    depth = (inner.imag - inner.imag.min()) / (np.ptp(inner.imag) + 1)
    best = (text * (abs(across) + 1) * (1 - 0.3 * depth)).argmin()
    outer, hole = np.roll(outer, -nearest[best]), np.roll(hole, -places[best])
    return np.concatenate([outer, outer[:1], hole, hole[:1]])


def _band(outer: np.ndarray, hole: np.ndarray, slit: float) -> np.ndarray:
    """Join two loops that begin at the ends of a seam, leaving out the points within the slit."""
    forward = (outer[0] - hole[0]) * 1j
    forward *= slit / 2 / max(abs(forward), JITTER)
    pieces = []
    for loop, step in ((outer, forward), (hole, -forward)):
        along = ((loop - loop[0]) * step.conjugate()).real
        first, last = (
            (along > abs(step) ** 2).argmax(),
            len(loop) - (along < -(abs(step) ** 2))[::-1].argmax(),
        )
        pieces += [loop[:1] + step, loop[first:last], loop[:1] - step]
    return np.concatenate(pieces)


@kernel
def _nearest(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    """For each point, the first of the `others` that is nearest."""
    nearest = np.empty(len(points), np.int64)
    for row in range(len(points)):
        least, point = np.inf, points[row]
        for index in range(len(others)):
            distance = dot(others[index] - point, others[index] - point)
            if distance < least:
                least, nearest[row] = distance, index
    return nearest


@kernel
def _inner_side(curve: np.ndarray, used: np.ndarray, polygon: np.ndarray, distance: float) -> int:
    """The longest side that was not seen from outside, but is at the full distance: it borders on a hole."""
    best, longest, clear = -1, 0.0, (distance - 4 * JITTER) ** 2
    for side in range(len(used)):
        edge, middle = curve[side + 1] - curve[side], (curve[side + 1] + curve[side]) * 0.5
        if used[side] or dot(edge, edge) <= longest:
            continue
        for corner in range(len(polygon)):
            other, away = polygon[corner - 1] - polygon[corner], middle - polygon[corner]
            away -= other * min(max(dot(away, other) / max(dot(other, other), 1.0), 0.0), 1.0)
            if dot(away, away) < clear:
                break
        else:
            best, longest = side, dot(edge, edge)
    return best
