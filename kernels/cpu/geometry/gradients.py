"""The gradient of overlap by the corners. Each measure is symmetric, so one routine serves both shapes.

Moving a corner sweeps its two edges: the area changes along their whole length, and the intersection along
their parts that lie inside the other shape. That needs no slopes and no list of crossings. An edge on the
other shape's border counts as half inside, which is the mean of the derivatives on either side.
"""

import numpy as np

from quadnms._core.contracts import DIOU, GIOU, IOS
from quadnms.kernels.cpu.geometry.iou import overlap
from quadnms.kernels.cpu.geometry.loss import centre_distance, hull_area, pair_corners
from quadnms.kernels.cpu.geometry.quads import (
    Outline,
    coordinates_of,
    each_lane,
    edge_vectors,
    even_lanes,
    every_lane,
    following,
    is_finite,
    odd_lanes,
    outline,
    swap_last,
    swap_middle,
    upright_bounds,
)
from quadnms.kernels.cpu.runtime.budget import spend, without_limit
from quadnms.kernels.cpu.runtime.jit import inline, kernel
from quadnms.kernels.cpu.runtime.lanes import (
    Lanes,
    absolute,
    back_half,
    bits,
    four,
    front_half,
    interleave,
    lane,
    maximum,
    minimum,
    shuffler,
    store,
    where,
)

_previous, _next_quarter = shuffler(3, 0, 1, 2), shuffler(*range(4, 16), *range(4))
_first_eight, _last_eight = shuffler(*range(8)), shuffler(*range(8, 16))


@inline
def _sum_of_quarters(values: Lanes) -> Lanes:
    halves = _first_eight(values) + _last_eight(values)
    return front_half(halves) + back_half(halves)


@inline
def _parts_inside(own: Outline, other: Outline) -> tuple[Lanes, Lanes]:
    """With t from 0 to 1 along each edge, the integrals of 1 and of t over its parts inside `other`.

    They are signed sums over the places where the other's edges cross its line, all 16 in one vector.
    """
    dx, dy = edge_vectors(own.x, own.y)
    x, y = each_lane(other.x) - every_lane(own.x), each_lane(other.y) - every_lane(own.y)
    side = every_lane(dx) * y - every_lane(dy) * x
    place = (every_lane(dx) * x + every_lane(dy) * y) * every_lane(1.0 / (dx * dx + dy * dy))
    t = place + (_next_quarter(place) - place) * (side / (side - _next_quarter(side)))
    t = minimum(maximum(t, 0.0), 1.0)  # NaN becomes 0
    sign = where(side > 0.0, 0.5, where(side < 0.0, -0.5, 0.0))
    crossings = (sign - _next_quarter(sign)) * t
    return absolute(_sum_of_quarters(crossings)), 0.5 * absolute(_sum_of_quarters(crossings * t))


@inline
def _swept(own: Outline, other: Outline, by_shared: float, by_area: float) -> tuple[Lanes, Lanes]:
    """The derivatives of `by_shared` * intersection + `by_area` * own area."""
    inside, moment = _parts_inside(own, other)
    dx, dy = edge_vectors(own.x, own.y)
    across_x, across_y = dx + following(dx), dy + following(dy)
    turn = lane(across_x, 0) * lane(across_y, 1) - lane(across_x, 1) * lane(across_y, 0)
    winding = 0.0 if own.area == 0.0 else 1.0 if turn > 0.0 else -1.0
    start = ((inside - moment) * by_shared + 0.5 * by_area) * winding
    end = (moment * by_shared + 0.5 * by_area) * winding
    return dy * start + _previous(dy * end), 0.0 - dx * start - _previous(dx * end)


@inline
def _rates(value: float, own: Outline, other: Outline, measure: int) -> tuple[float, float]:
    """The derivatives of an overlap by the intersection, and by the own area."""
    if value == 0.0:
        return 0.0, 0.0
    if measure == IOS:
        smaller = min(own.area, other.area)
        return 1.0 / smaller, -value * (0.5 + 0.5 * np.sign(other.area - own.area)) / smaller
    per_union = (1.0 + value) / (own.area + other.area)
    return (1.0 + value) * per_union, -value * per_union


@inline
def _as_given(shapes: np.ndarray, row: int, shape: Outline, by_x: Lanes, by_y: Lanes) -> tuple[Lanes, Lanes]:
    """Undo the swap of corners by which `outline` untangled a quad."""
    given = coordinates_of(shapes, row)
    kept = bits((even_lanes(given) == shape.x) & (odd_lanes(given) == shape.y))
    if shapes.ndim == 2 or kept == 0xF:
        return by_x, by_y
    return (swap_last(by_x), swap_last(by_y)) if kept & 2 else (swap_middle(by_x), swap_middle(by_y))


@inline
def _write(out: np.ndarray, row: int, by_x: Lanes, by_y: Lanes) -> None:
    if out.ndim == 2:
        by_x, by_y = by_x + following(by_x), by_y + following(by_y)  # a side moves both its corners
        store(out, 4 * row, four(lane(by_x, 3), lane(by_y, 0), lane(by_x, 1), lane(by_y, 2)))
    else:
        store(out, 8 * row, interleave(by_x, by_y))


@inline
def _write_own(
    a: np.ndarray,
    b: np.ndarray,
    row: int,
    own: Outline,
    other: Outline,
    value: float,
    weight: float,
    measure: int,
    out: np.ndarray,
) -> None:
    """Write the gradient of an aligned pair by its shape from `a`."""
    pull_x = pull_y = four(0.0, 0.0, 0.0, 0.0)
    if weight == 0.0 or np.isnan(weight):
        _write(out, row, pull_x + weight, pull_y + weight)
        return
    by_shared, by_area = _rates(value, own, other, measure)
    if measure == GIOU and own.area + other.area > 0.0:
        x, y = pair_corners(a, b, row)
        union = (own.area + other.area) / (1.0 + value)
        hull, pull_x, pull_y = hull_area(x, y)
        per_hull = 1.0 / max(hull, union)
        pull_x, pull_y = pull_x * (union * per_hull * per_hull), pull_y * (union * per_hull * per_hull)
        by_shared, by_area = by_shared - (value > 0.0) * per_hull, by_area + per_hull
    elif measure == DIOU:
        x, y = pair_corners(a, b, row)
        _, pull_x, pull_y = centre_distance(x, y)
    by_x, by_y = _swept(own, other, by_shared, by_area)
    by_x, by_y = _as_given(a, row, own, by_x, by_y)
    _write(out, row, (by_x - pull_x) * weight, (by_y - pull_y) * weight)


@kernel
def _aligned(
    a: np.ndarray,
    b: np.ndarray,
    weights: np.ndarray,
    measure: int,
    by_a: np.ndarray,
    by_b: np.ndarray,
    meter: np.ndarray,
) -> None:
    for row in range(len(a)):
        if row & 1023 == 1023 and not spend(meter, 1024):
            return
        first, second = outline(a, row), outline(b, row)
        value = overlap(a, first, second, measure == IOS)
        weight = weights[row] if weights[row] == 0.0 or (is_finite(a, row) and is_finite(b, row)) else np.nan
        if len(by_a):
            _write_own(a, b, row, first, second, value, weight, measure, by_a)
        if len(by_b):
            _write_own(b, a, row, second, first, value, weight, measure, by_b)


@inline
def _bounds(shapes: np.ndarray, row: int) -> tuple[float, float, float, float]:
    """A shape that is not finite meets every other, so that its NaN is passed on."""
    if is_finite(shapes, row):
        return upright_bounds(shapes, outline(shapes, row))
    return -np.inf, -np.inf, np.inf, np.inf


@kernel
def _pairwise(
    a: np.ndarray,
    b: np.ndarray,
    weights: np.ndarray,
    steps: tuple[int, int],
    measure: int,
    out: np.ndarray,
    meter: np.ndarray,
) -> None:
    """`steps` lead through the flat `weights` to the next row of `a` and of `b`."""
    sides, meeting = np.empty((4, len(b))), np.empty(len(b), np.bool_)
    for column in range(len(b)):
        sides[0, column], sides[1, column], sides[2, column], sides[3, column] = _bounds(b, column)
    for row in range(len(a)):
        if not spend(meter, len(b)):
            return
        own, (left, top, right, bottom) = outline(a, row), _bounds(a, row)
        for column in range(len(b)):  # a loop of its own, which is vectorised
            across = (sides[0, column] < right) & (left < sides[2, column])
            meeting[column] = across & (sides[1, column] < bottom) & (top < sides[3, column])
        sum_x = sum_y = four(0.0, 0.0, 0.0, 0.0)
        for column in range(len(b)):
            weight = weights[row * steps[0] + column * steps[1]] if meeting[column] else 0.0
            if weight == 0.0:
                continue
            other = outline(b, column)
            value = overlap(a, own, other, measure == IOS)
            if not (is_finite(a, row) and is_finite(b, column)):
                sum_x = sum_y = sum_x * np.nan
            elif value > 0.0:
                by_shared, by_area = _rates(value, own, other, measure)
                by_x, by_y = _swept(own, other, by_shared, by_area)
                sum_x, sum_y = sum_x + by_x * weight, sum_y + by_y * weight
        sum_x, sum_y = _as_given(a, row, own, sum_x, sum_y)
        _write(out, row, sum_x, sum_y)


def overlap_gradients(
    a: np.ndarray, b: np.ndarray, weights: np.ndarray, aligned: bool, measure: int, to: str
) -> tuple[np.ndarray, np.ndarray]:
    """The gradients by those of "a" and "b" that are in `to`. The other has no rows."""
    by_a, by_b = np.empty_like(a if "a" in to else a[:0]), np.empty_like(b if "b" in to else b[:0])
    if aligned:
        without_limit(_aligned, a, b, weights, measure, by_a, by_b)
    else:
        for own, other, steps, out in ((a, b, (len(b), 1), by_a), (b, a, (1, len(b)), by_b)):
            if len(out):
                without_limit(_pairwise, own, other, weights, steps, measure, out)
    return by_a, by_b
