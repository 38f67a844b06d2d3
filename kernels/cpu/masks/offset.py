"""Growing polygons by a distance, with round corners. Points are complex numbers, x + iy.

Each side moves out, and the sides are joined up into a raw curve, which loops wherever the polygon is
concave. The outline is that curve as seen from outside: follow it, and turn onto whatever crosses outwards.
"""

import math
from typing import NamedTuple

import numpy as np

from quadnms._core.mask_contracts import ARC_TOLERANCE
from quadnms.kernels.cpu.masks.contours import Paths, cross, dot, measure
from quadnms.kernels.cpu.runtime.jit import inline, kernel
from quadnms.kernels.cpu.runtime.lanes import Lanes, bits, four, load4, minimum, shuffler, store

#: Where a walk along a raw curve begins. Then the longest piece of the polygon's border that it jumped over,
#: and at which of its own points.
WALK = np.dtype([("side", "i8"), ("along", "f8"), ("jump", "f8"), ("seam", "i8")], align=True)
#: A walk looks for crossings in blocks of this many sides, and passes over the blocks that are out of reach.
_BLOCK = 12
#: Points are moved by up to this, so that no crossing falls exactly on one.
JITTER = 1e-6

_opposite = shuffler(2, 3, 0, 1)


class Curves(NamedTuple):
    """Raw curves. Each is followed by its first point again."""

    points: np.ndarray
    #: For each point, how far along the polygon's border its corner is.
    places: np.ndarray
    paths: np.ndarray


def raw_curves(polygons: Paths, distances: np.ndarray) -> tuple[Curves, np.ndarray]:
    """The curves around clockwise polygons, and walks from their tops."""
    # The most that an arc's step may turn is 2 acos(1 - tolerance / distance), a little more than this.
    steps = np.sqrt(8 * ARC_TOLERANCE / np.maximum(distances, 1))
    size = int((polygons.paths["stop"] - polygons.paths["start"]) @ (math.pi / steps + 4))
    curves = Curves(np.empty(size, np.complex128), np.empty(size), polygons.paths.copy())
    walks = np.zeros(len(steps), WALK)
    _move_out(polygons.points, distances, steps, *curves, walks)
    return curves, walks


def walk(curves: Curves, walks: np.ndarray) -> tuple[Paths, np.ndarray]:
    """The loop that each walk goes round, with no gaps between the loops, and the sides that they used."""
    size = len(curves.points)
    loops, used = np.empty(2 * size, np.complex128), np.zeros(size, np.bool_)
    paths, bounds = curves.paths.copy(), np.empty((size // _BLOCK + 1, 4))
    count = _walk(curves.points, curves.places, paths, walks, bounds=bounds, used=used, out=loops)
    return Paths(loops[:count], paths), used


@kernel
def _move_out(
    points: np.ndarray,
    distances: np.ndarray,
    steps: np.ndarray,
    curve: np.ndarray,
    places: np.ndarray,
    paths: np.ndarray,
    walks: np.ndarray,
) -> None:
    count = 0
    for row in range(len(paths)):
        path, distance = paths[row], distances[row]
        start, stop, path.start, before, place = path.start, path.stop, count, 0j, 0.0
        for visit in range(start - 1, stop):  # the first only finds the normal that comes before the start
            corner = points[visit if visit >= start else stop - 1]
            side = points[visit + 1 if visit + 1 < stop else start] - corner
            if side == 0:
                continue
            length = math.sqrt(dot(side, side))
            normal = complex(side.imag / length, -side.real / length)
            if before != 0:
                sine, cosine = cross(before, normal), dot(before, normal)
                angle = math.atan2(sine if sine else 0.0, cosine)  # -0.0 would make a tip concave
                n_steps = 2 if angle < 0 else max(int(angle / steps[row] + 0.5), 1)
                turn = complex(math.cos(angle / n_steps), math.sin(angle / n_steps))
                for step in range(n_steps + 1):
                    reach = 0.0 if angle < 0 and step == 1 else distance  # a concave join passes its corner
                    index = count - path.start
                    jitter = complex(index * index * 389 % 1009, index * index * 571 % 1013) * (JITTER / 1024)
                    curve[count], places[count] = corner + before * reach + jitter, place
                    if curve[count].imag < curve[path.start + walks[row].side].imag:
                        walks[row].side = index
                    before *= turn
                    count += 1
            before, place = normal, place + length
        curve[count], path.stop = curve[path.start], count
        count += 1


@inline
def _bounds(curve: np.ndarray, first: int, last: int) -> Lanes:
    """The least x, y, -x and -y of some points."""
    least = four(math.inf, math.inf, math.inf, math.inf)
    for index in range(first, last + 1):
        point = curve[index]
        least = minimum(four(point.real, point.imag, -point.real, -point.imag), least)
    return least


@kernel
def _walk(
    curve: np.ndarray,
    places: np.ndarray,
    paths: np.ndarray,
    walks: np.ndarray,
    bounds: np.ndarray,
    used: np.ndarray,
    out: np.ndarray,
) -> int:
    count = np.int64(0)
    for row in range(len(paths)):
        path, route = paths[row], walks[row]
        start, stop, path.start = path.start, path.stop, count
        for block, first in enumerate(range(start, stop, _BLOCK)):
            store(bounds, 4 * block, _bounds(curve, first, min(first + _BLOCK, stop)))
        side, along = start + route.side, route.along
        for _ in range(2 * (stop - start)):  # a limit that only rounding could reach
            origin, edge = curve[side], curve[side + 1] - curve[side]
            until, ahead, ahead_along = 1.0, side + 1 if side + 1 < stop else start, 0.0
            reach = _opposite(_bounds(curve, side, side + 1)) * -1.0
            for first in range(start, stop, _BLOCK):
                if bits(load4(bounds, (first - start) // _BLOCK * 4) > reach):
                    continue
                for other in range(first, min(first + _BLOCK, stop)):
                    before, after = cross(edge, curve[other] - origin), cross(edge, curve[other + 1] - origin)
                    if before > 0 and after < 0:
                        share = before / (before - after)
                        point = curve[other] + (curve[other + 1] - curve[other]) * share
                        at = dot(point - origin, edge) / dot(edge, edge)
                        if along < at < until:
                            until, ahead, ahead_along = at, other, share
            if count > path.start and side == start + route.side and along <= route.along < until:
                break
            jump = abs(places[ahead] - places[side + 1 if side + 1 < stop else start])
            jump = min(jump, path.length - jump)
            if jump > route.jump:
                route.jump, route.seam = jump, count - path.start
            used[side], out[count] = True, origin + edge * until
            side, along = ahead, ahead_along
            count += 1
        path.stop = count
        path.area, path.length = measure(out, path.start, count)
    return int(count)
