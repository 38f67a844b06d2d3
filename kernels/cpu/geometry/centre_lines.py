"""The centre line and the height of the text within each polygon. Points are complex numbers, x + iy.

The ridge loses the branches that run into its ends' corners, is smoothed, and is extended to the
border. A detector's blob bulges towards the inside of an arc. So the height is that of the blob's thinner
parts, and where it is thicker the line moves to the outside.
"""

import math
from typing import NamedTuple

import numpy as np

from quadnms.kernels.cpu.geometry.ridges import TRIANGLE, longest_ridge, norm, start_on_body, without_spikes
from quadnms.kernels.cpu.masks.contours import cross, dot, measure
from quadnms.kernels.cpu.runtime.jit import kernel, step

#: The border has this many points for each half-height of length, and the line has three knots.
_DENSITY = 2.0
_MOST_POINTS, _MOST_KNOTS = 2048, 512
#: Smoothing reaches this many knots each way. The stiffness keeps a fit to a few knots from bending wildly.
_WINDOW, _STIFFNESS = 9.0, 5.0
#: The ridge rises by 0.71 of its length out of a right-angled corner, and far more slowly along a line.
_CORNER_SLOPE = 0.55
#: This share of a line is thinner than its height.
_THIN_SHARE = 0.3
#: A line that turns by this many radians is an arc, whose bulges are all on the inside.
_ARC_TURN = 0.5
#: A height that grows evenly, to within this share, is that of text in perspective, and is followed.
_TAPER = 0.12
#: A line is straight if it stays within this share of its height from its chord.
_STRAIGHT = 0.15


class CentreLines(NamedTuple):
    #: (K, 2, M): each line's knots, and at each the way from it to the border on its right.
    knots: np.ndarray
    #: How many knots a line has: 0 if it is straight, or if its polygon has no line.
    counts: np.ndarray
    #: The length of a line over its height, and by how many radians it turns clockwise.
    aspects: np.ndarray
    turns: np.ndarray


def centre_lines(points: np.ndarray, offsets: np.ndarray) -> CentreLines:
    """Of finite polygons, of either winding. A line may run either way, and four points have none."""
    n, size = len(offsets) - 1, max(_MOST_POINTS, np.diff(offsets).max(initial=0)) + 1
    lines = CentreLines(np.empty((n, 2, _MOST_KNOTS), complex), np.zeros(n, np.int64), *np.zeros((2, n)))
    _trace(points, offsets, np.empty((5, size), complex), np.empty(size), np.empty(size, TRIANGLE), *lines)
    return lines


@step
def accumulate(path: np.ndarray, n: int, lengths: np.ndarray) -> float:
    """Write the length up to each of `n` points, and return the whole."""
    lengths[0] = 0.0
    for index in range(1, n):
        lengths[index] = lengths[index - 1] + norm(path[index] - path[index - 1])
    return lengths[n - 1]


@step
def resample(
    values: np.ndarray, lengths: np.ndarray, n: int, start: float, spacing: float, out: np.ndarray, count: int
) -> None:
    """Interpolate `n` values, at least two, at `count` even steps of length."""
    index = 1
    for place in range(count):
        length = start + place * spacing
        while index < n - 1 and lengths[index] <= length:
            index += 1
        share = (length - lengths[index - 1]) / max(lengths[index] - lengths[index - 1], 1e-300)
        out[place] = values[index - 1] + (values[index] - values[index - 1]) * min(share, 1.0)


@step
def _smoothed(values: np.ndarray, n: int, at: float, window: float) -> tuple[complex, complex]:
    """The value and the slope, at or beyond the knots, of the parabola that best fits those nearby."""
    middle = min(max(at, 0.0), n - 1.0)
    window = max(window, 1.5 * window - min(middle, n - 1 - middle))  # an end has knots on one side only
    w0 = w1 = w2 = w3 = 0.0
    w4, v0, v1, v2 = _STIFFNESS, 0j, 0j, 0j
    for index in range(max(int(middle - window) + 1, 0), min(int(middle + window) + 1, n)):
        x = index - middle
        weight = (1 - (x * (1 / window)) ** 2) ** 2
        w0, v0 = w0 + weight, v0 + values[index] * weight
        w1, v1 = w1 + weight * x, v1 + values[index] * (weight * x)
        w2, v2 = w2 + weight * x * x, v2 + values[index] * (weight * x * x)
        w3, w4 = w3 + weight * x * x * x, w4 + weight * x * x * x * x
    m1, m2 = w1 / w0, w2 / w0  # taking out the means leaves two equations
    a, b, c, v1, v2 = w2 - w1 * m1, w3 - w1 * m2, w4 - w2 * m2, v1 - v0 * m1, v2 - v0 * m2
    slope, bend = (v1 * c - v2 * b) * (1 / (a * c - b * b)), (v2 * a - v1 * b) * (1 / (a * c - b * b))
    x = at - middle
    return v0 * (1 / w0) + slope * (x - m1) + bend * (x * x - m2), slope + bend * (2 * x)


@step
def _trimmed_ridge(
    border: np.ndarray, n: int, work: np.ndarray, lengths: np.ndarray, tree: np.ndarray
) -> int:
    """Leave the knots of the ridge in `work[2]` and their radii in `work[3]`. A mere blob has none."""
    ridge, radii = work[0], work[1]
    n_ridge = longest_ridge(border, n, tree, ridge, radii)
    accumulate(ridge, n_ridge, lengths)
    start, stop, best_start, best_stop = 0.0, 0.0, -math.inf, -math.inf
    for index in range(n_ridge):
        radius, length = radii[index].real, lengths[index]
        rise = radius + min(radius, _DENSITY)  # where the polygon is thin, half the slope tells a corner
        if rise - _CORNER_SLOPE * length > best_start:
            best_start, start = rise - _CORNER_SLOPE * length, length + 0.3 * radius
        if rise + _CORNER_SLOPE * length > best_stop:
            best_stop, stop = rise + _CORNER_SLOPE * length, length - 0.3 * radius
    if not _DENSITY < stop - start < n:  # more than the whole border is a tangle
        return 0
    count = min(int(3 * (stop - start) / _DENSITY) + 1, _MOST_KNOTS)
    for part in range(2):
        resample(work[part], lengths, n_ridge, start, (stop - start) / (count - 1), work[2 + part], count)
    return count


@step
def _level(path: np.ndarray, radii: np.ndarray, n: int, sides: np.ndarray) -> tuple[float, float]:
    """Move a path out of its bulges. Returns its first half-height, and the growth for each knot."""
    thin, span = 0.0, np.float64(_MOST_POINTS)
    for _ in range(24):  # a quantile, by bisection
        span, below = span / 2, 0
        for index in range(n):
            below += radii[index].real < thin + span
        thin += span * (below <= _THIN_SHARE * n)
    first, growth = radii[0].real, (radii[n - 1] - radii[0]).real / (n - 1)
    turn, tapers = 0.0, abs(growth) * n > 2 * _TAPER * thin
    for index in range(n):
        along = path[min(index + 4, n - 1)] - path[max(index - 4, 0)]
        sides[index] = along * complex(0, 1 / norm(along))
        turn += cross(sides[max(index - 1, 0)], sides[index])
        tapers &= abs(radii[index].real - first - growth * index) < _TAPER * thin
    if tapers:
        return first, growth
    outward = -min(max(turn / _ARC_TURN, -1.0), 1.0)
    for index in range(n):
        path[index] += sides[index] * (outward * max(radii[index].real - thin, 0.0))
    for index in range(6, (n - 6) * (abs(outward) == 1)):  # a dent in an arc's outside is not in its text
        window = min(2.5 * _WINDOW, float(min(index, n - 1 - index)))
        dent = dot(_smoothed(path, n, np.float64(index), window)[0] - path[index], sides[index]) * outward
        path[index] += sides[index] * (outward * max(dent, 0.0))
    return thin, 0.0


@step
def _reach(border: np.ndarray, n: int, path: np.ndarray, count: int, end: float, stride: float) -> float:
    """At which knot, counting on in `stride`s from an `end`, the line meets the border."""
    origin = _smoothed(path, count, end, _WINDOW)[0]
    way = _smoothed(path, count, end + stride, _WINDOW)[0] - origin
    way = way.conjugate() * (1 / dot(way, way))
    reach, before = 4.0, (border[n - 1] - origin) * way
    for index in range(n):
        point = (border[index] - origin) * way
        if before.imag <= 0 < point.imag and cross(before, point) > 0:
            reach = min(reach, cross(before, point) / (point.imag - before.imag))
        before = point
    return end + stride * reach


@kernel
def _trace(
    points: np.ndarray,
    offsets: np.ndarray,
    work: np.ndarray,
    lengths: np.ndarray,
    tree: np.ndarray,
    knots: np.ndarray,
    counts: np.ndarray,
    aspects: np.ndarray,
    turns: np.ndarray,
) -> None:
    """It works on the border's points, with their spacing as the unit."""
    spare, path, radii, border = work[0], work[2], work[3], work[4]
    for row in range(len(counts)):
        size = without_spikes(points, offsets[row], offsets[row + 1], border)
        area, perimeter = measure(border, np.int64(0), size)
        if size <= 4 or not abs(area) > 0.25 * perimeter:
            continue
        n = int(min(_DENSITY * perimeter / abs(area) * perimeter, _MOST_POINTS))
        unit, origin = perimeter / n, border[0]
        for index in range(size + 1):
            spare[index] = (border[(index if area > 0 else size - index) % size] - origin) * (1 / unit)
        resample(spare, lengths, size + 1, 0.0, accumulate(spare, size + 1, lengths) / n, path, n)
        start_on_body(path, n, border)
        count = _trimmed_ridge(border, n, work, lengths, tree)
        if count == 0:
            continue
        half, growth = _level(path, radii, count, spare)
        first, last = (
            _reach(border, n, path, count, 0.0, -4.0),
            _reach(border, n, path, count, count - 1.0, 4.0),
        )
        n_knots, centres = min(int(last - first) + 1, _MOST_KNOTS), knots[row, 0]
        for index in range(n_knots):
            at = first + (last - first) * index / (n_knots - 1)
            centre, along = _smoothed(path, count, at, _WINDOW)
            centres[index] = origin + centre * unit
            knots[row, 1, index] = along * complex(0, (half + growth * at) * unit / norm(along))
        bend, chord, height = (
            0.0,
            centres[n_knots - 1] - centres[0],
            (2 * half + growth * (first + last)) * unit,
        )
        for index in range(n_knots):
            before, side = knots[row, 1, max(index - 1, 0)], knots[row, 1, index]
            turns[row] += cross(before, side) / (norm(before) * norm(side))
            bend = max(bend, abs(cross(chord, centres[index] - centres[0])) / norm(chord))
        aspects[row] = accumulate(centres, n_knots, lengths) / height
        counts[row] = n_knots * (bend > _STRAIGHT * height and 0 < aspects[row] < math.inf)
