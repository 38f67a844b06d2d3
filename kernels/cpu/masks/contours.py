"""The borders of 8-connected blobs, and simpler polygons for them. Points are complex numbers, x + iy."""

import math
from typing import NamedTuple

import numpy as np

from quadnms.kernels.cpu.runtime.jit import inline, kernel

#: A closed path, `points[start:stop]`. Its area is negative if it runs counter-clockwise on screen.
PATH = np.dtype([("start", "i8"), ("stop", "i8"), ("blob", "i8"), ("area", "f8"), ("length", "f8")], True)
#: Distances stop here, which only a blob over 130,000 pixels long can reach.
_FAR = 1 << 34


class Paths(NamedTuple):
    points: np.ndarray
    paths: np.ndarray

    def path(self, row: int) -> np.ndarray:
        return self.points[self.paths["start"][row] : self.paths["stop"][row]]


def trace_contours(runs: np.ndarray) -> Paths:
    """Follow the centres of the border pixels, as `cv2.findContours` does, in the order of first pixels.

    A blob's outer border comes before its holes. It runs counter-clockwise, and they run clockwise.
    """
    points, paths = np.empty(6 * len(runs), np.complex128), np.empty(len(runs), PATH)
    table, links = runs.view(np.int64).reshape(-1, 4), np.empty(2 * len(runs), np.int64)
    return Paths(points, paths[: _trace(table, links, points, paths)])


def simplify(contours: Paths, tolerance: float) -> Paths:
    """Douglas-Peucker, to within a share of each path's length, and with its direction reversed.

    It picks the points that `cv2.approxPolyDP` of OpenCV 4 picks: on a thin line, others that are as good
    would move the outline by a tenth of its area. It gives the paths that end up clockwise, with four points
    or more.
    """
    points, paths = contours
    kept, simple = np.empty(len(points), np.complex128), np.empty(len(paths), PATH)
    xs, ys = np.empty(2 * len(points), np.int32), np.empty(2 * len(points), np.int32)
    stack = np.empty(len(points) + 2, np.int64)
    return Paths(kept, simple[: _simplify(points, paths, tolerance, xs, ys, stack, kept, simple)])


@inline
def cross(a: complex, b: complex) -> float:
    """Positive if `b` points to the right of `a` on screen."""
    return a.real * b.imag - a.imag * b.real


@inline
def dot(a: complex, b: complex) -> float:
    return a.real * b.real + a.imag * b.imag


@inline
def measure(points: np.ndarray, start: int, stop: int) -> tuple[float, float]:
    """The signed area and the length of a closed path."""
    area, length, before = 0.0, 0.0, points[stop - 1] - points[start]
    origin = points[start]
    for index in range(np.uint64(start), np.uint64(stop)):  # unsigned: no test for a negative index
        point = points[index] - origin
        area += cross(before, point)
        length += math.sqrt(dot(point - before, point - before))
        before = point
    return area / 2, length


@kernel
def _trace(runs: np.ndarray, links: np.ndarray, points: np.ndarray, paths: np.ndarray) -> int:
    """`runs` has columns of row, first, last and blob. A border passes each end of a run once.

    It goes down at a left end (side 0) and up at a right end, so one case is the other turned by half.
    `links` has, for each end, the first run that touches it in the row ahead: -1 for none, -2 once passed.
    """
    n_runs = len(runs)
    for side in range(2):
        sign, near, far = 1 - 2 * side, 1 + side, 2 - side
        other = side * (n_runs - 1)
        for run in range(other, other + sign * n_runs, sign):
            links[2 * run + side] = -1
            while 0 <= other < n_runs:
                ahead = (runs[other, 0] - runs[run, 0]) * sign
                if ahead > 1 or (ahead == 1 and (runs[other, far] - runs[run, near]) * sign >= -1):
                    if ahead == 1 and (runs[other, near] - runs[run, far]) * sign <= 1:
                        links[2 * run + side] = other
                    break
                other += sign
    n_paths = count = np.int64(0)
    for first in range(2 * n_runs):
        start, end = count, first
        while links[end] != -2:
            run, side, other = end >> 1, end & 1, links[end]
            links[end], sign = -2, 1 - 2 * side
            x, y, beside = runs[run, 1 + side], runs[run, 0], run - sign
            points[np.uint64(count)] = complex(x, y)
            count += 1
            if other < 0:
                end ^= 1
                continue
            end, to_x = 2 * other + side, runs[other, 1 + side]
            if 0 <= beside < n_runs and runs[beside, 0] == y and (runs[beside, 2 - side] - to_x) * sign >= -1:
                points[count] = complex(x - sign, y + sign)  # round the bottom of a bay
                points[count + 1] = complex(runs[beside, 2 - side] + sign, y + sign)
                end = 2 * beside + 1 - side
                count += 2
            elif abs(to_x - x) > 1:
                points[count] = (
                    complex(to_x - sign, y) if (to_x - x) * sign > 0 else complex(x - sign, y + sign)
                )
                count += 1
        if count > start:
            path = paths[n_paths]
            path.start, path.stop, path.blob = start, count, runs[first >> 1, 3]
            path.area, path.length = measure(points, start, count)
            n_paths += 1
    return int(n_paths)


@inline
def _farthest(xs: np.ndarray, ys: np.ndarray, origin: int, last: int, radial: bool) -> tuple[int, int]:
    """The first of the points between two that is farthest from their chord, or else from `origin`.

    Also its distance times the chord's length, or else its distance squared. One whole number holds both, so
    that the loop runs in vectors.
    """
    x, y, best = xs[origin], ys[origin], 0
    chord_x, chord_y = np.int32(xs[last] - x), np.int32(ys[last] - y)
    for index in range(np.uint64(origin + 1), np.uint64(last)):
        dx, dy = np.int32(xs[index] - x), np.int32(ys[index] - y)
        distance = dx * dx + dy * dy if radial else abs(chord_x * dy - chord_y * dx)
        best = max(best, (min(int(distance), _FAR) << 28) + last - int(np.int64(index)))
    return last - (best & (1 << 28) - 1), best >> 28


@kernel
def _simplify(
    points: np.ndarray,
    paths: np.ndarray,
    tolerance: float,
    xs: np.ndarray,
    ys: np.ndarray,
    stack: np.ndarray,
    kept: np.ndarray,
    simple: np.ndarray,
) -> int:
    n_simple = 0
    for path in paths:
        start, stop, limit = path.start, path.stop, (tolerance * path.length) ** 2
        size, anchor, opposite = stop - start, np.int64(0), np.int64(0)
        for index in range(np.uint64(size)):  # twice over, so that no piece has to wrap round
            point, again = points[np.uint64(start) + index], np.uint64(size) + index
            xs[index] = xs[again] = np.int32(point.real)
            ys[index] = ys[again] = np.int32(point.imag)
        for _ in range(3):  # two points that are about the farthest apart
            anchor = opposite % size
            opposite = _farthest(xs, ys, anchor, anchor + size, True)[0]
        stack[0], stack[1] = anchor + size, opposite  # the ends of the pieces to come
        depth, first = 1, stop
        while depth >= 0 and first > start:
            last = stack[depth]
            stack[depth + 1], most = _farthest(xs, ys, anchor, last, False)
            chord = complex(xs[last] - xs[anchor], ys[last] - ys[anchor])
            if float(most) ** 2 > limit * dot(chord, chord):
                depth += 1
            else:
                first -= 1
                kept[first], anchor, depth = complex(xs[anchor], ys[anchor]), last, depth - 1
        # Then a point goes if it is nearly in line with its neighbours, unless they are level or upright.
        count, before, index = stop, kept[first], stop - 1
        while index >= first:
            point, after = kept[index], kept[index - 1 if index > first else stop - 1]
            chord = after - before
            if (
                count - index + 1 < stop - first
                and cross(chord, point - before) ** 2 <= 0.5 * limit * dot(chord, chord)
                and chord.real * chord.imag != 0
                and dot(point - before, after - point) >= 0
            ):
                index -= 1
                if index < first:
                    break
            count -= 1
            kept[count] = before = kept[index]
            index -= 1
        result = simple[n_simple]
        result.start, result.stop, result.blob = count, stop, path.blob
        result.area, result.length = measure(kept, count, stop)
        n_simple += stop - count >= 4 and result.area > 0
    return n_simple
