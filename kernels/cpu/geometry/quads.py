"""One shape, or one pair of shapes, in float64.

`shapes` is (N, 4, 2) quads or (N, 4) upright boxes. Its number of axes is known at compile time, so code
that takes it is compiled once for each kind. A shape's corners are two vectors of four lanes, x and y.
"""

from typing import NamedTuple

import numpy as np

from quadnms._core.contracts import LARGEST_COORDINATE
from quadnms.kernels.cpu.runtime.jit import inline
from quadnms.kernels.cpu.runtime.lanes import (
    Lanes,
    absolute,
    back_half,
    bits,
    four,
    front_half,
    greatest,
    lane,
    least,
    load4,
    load8,
    lowest_bit,
    maximum,
    minimum,
    prefetch,
    shuffler,
    total,
    where,
)


class Outline(NamedTuple):
    """A polygon that does not cross itself."""

    x: Lanes
    y: Lanes
    area: float


#: A loop over rows in order fetches so many ahead.
ROWS_AHEAD = 192
#: A sum this small beside its terms is only rounding.
ROUNDING = 1e-15

even_lanes, odd_lanes = shuffler(0, 2, 4, 6), shuffler(1, 3, 5, 7)
_box_x, _box_y, _box_start = shuffler(0, 2, 2, 0), shuffler(1, 1, 3, 3), shuffler(0, 1, 0, 1)
following, _opposite = shuffler(1, 2, 3, 0), shuffler(2, 3, 0, 1)
_box_corners, _reversed = shuffler(0, 1, 2, 1, 2, 3, 0, 3), shuffler(3, 2, 1, 0)
swapped_axes, _next_swapped = shuffler(1, 0, 3, 2, 5, 4, 7, 6), shuffler(3, 2, 5, 4, 7, 6, 1, 0)
next_corners, _far_corners, _previous_corners = (shuffler(*np.roll(range(8), -k).tolist()) for k in (2, 4, 6))
swap_middle, swap_last = shuffler(0, 2, 1, 3), shuffler(0, 1, 3, 2)
# The 16 pairs of one quad's edges with another's: each lane four times, and all four lanes four times.
each_lane, every_lane = shuffler(*sorted([0, 1, 2, 3] * 4)), shuffler(*[0, 1, 2, 3] * 4)
# The 8 corner orders: 4 first corners in the same winding, then 4 in the other.
_ORDERS = np.array([[(first + way * k) % 4 for k in range(4)] for way in (1, -1) for first in range(4)])
_second, _third, _fourth = (shuffler(*column) for column in _ORDERS.T[1:].tolist())


@inline
def coordinates_of(shapes: np.ndarray, row: int) -> Lanes:
    """A shape's numbers as given. A box's come twice."""
    return _box_corners(load4(shapes, 4 * row)) if shapes.ndim == 2 else load8(shapes, 8 * row)


@inline
def fetch(shapes: np.ndarray, row: int) -> None:
    """Ask for a shape that is soon to be read. Among a million, a quick loop would wait for memory."""
    prefetch(shapes, (4 if shapes.ndim == 2 else 8) * row)


@inline
def is_finite(shapes: np.ndarray, row: int) -> bool:
    return bits(absolute(coordinates_of(shapes, row)) <= LARGEST_COORDINATE) == 0xFF


@inline
def _quad_area(x: Lanes, y: Lanes) -> float:
    products = (_opposite(x) - x) * following(_opposite(y) - y)
    doubled = abs(lane(products, 0) + lane(products, 1))
    return 0.5 * doubled if doubled > ROUNDING * abs(lane(products, 0)) else 0.0


@inline
def edge_vectors(x: Lanes, y: Lanes) -> tuple[Lanes, Lanes]:
    return following(x) - x, following(y) - y


@inline
def turns_of(dx: Lanes, dy: Lanes) -> Lanes:
    """The cross product of each edge with the next. A convex quad's all have one sign."""
    return dx * following(dy) - dy * following(dx)


@inline
def outline(shapes: np.ndarray, row: int) -> Outline:
    """Read a shape. A quad that crosses or touches itself becomes its hull; an inside-out box is empty."""
    if shapes.ndim == 2:
        box = load4(shapes, 4 * row)
        box = maximum(box, _box_start(box))
        area = (lane(box, 2) - lane(box, 0)) * (lane(box, 3) - lane(box, 1))
        return Outline(_box_x(box), _box_y(box), area)
    corners = load8(shapes, 8 * row)
    x, y = even_lanes(corners), odd_lanes(corners)
    area = _quad_area(x, y)
    dx, dy = edge_vectors(x, y)
    turns = turns_of(dx, dy)
    if bits(turns > 0.0) == 0xF or bits(turns < 0.0) == 0xF:
        return Outline(x, y, area)
    crosses = total(where(turns > 0.0, 1.0, where(turns < 0.0, -1.0, 9.0))) == 0.0
    if crosses or bits((turns == 0.0) & (dx * following(dx) + dy * following(dy) < 0.0)):
        # The hull is the largest of the three polygons through these corners.
        for other_x, other_y in ((swap_middle(x), swap_middle(y)), (swap_last(x), swap_last(y))):
            other_area = _quad_area(other_x, other_y)
            if other_area > area:
                x, y, area = other_x, other_y, other_area
    return Outline(x, y, area)


@inline
def nearest_order(x: Lanes, y: Lanes, to_x: Lanes, to_y: Lanes) -> tuple[Lanes, Lanes]:
    """Put corners in whichever of their 8 orders lies nearest to another quad's."""
    # Squared distance differs between orders only by this sum of products.
    u, v = x - lane(x, 0), y - lane(y, 0)
    to_u, to_v = to_x - lane(to_x, 0), to_y - lane(to_y, 0)
    fit = _second(u) * lane(to_u, 1) + _second(v) * lane(to_v, 1)
    fit = fit + (_third(u) * lane(to_u, 2) + _third(v) * lane(to_v, 2))
    fit = fit + (_fourth(u) * lane(to_u, 3) + _fourth(v) * lane(to_v, 3))
    if bits(fit > lane(fit, 0)) == 0:
        return x, y
    order = lowest_bit(bits(fit == greatest(fit)))
    a, b, c, d = _ORDERS[order, 0], _ORDERS[order, 1], _ORDERS[order, 2], _ORDERS[order, 3]
    return (
        four(lane(x, a), lane(x, b), lane(x, c), lane(x, d)),
        four(lane(y, a), lane(y, b), lane(y, c), lane(y, d)),
    )


@inline
def _half_way(steps: Lanes) -> Lanes:
    """A move of less than this in both x and y stays on the near side of a step's perpendicular bisector."""
    squares, sizes = steps * steps, absolute(steps)
    return (squares + swapped_axes(squares)) / ((sizes + swapped_axes(sizes)) * 2.0 + 1e-300)


@inline
def safe_moves(corners: Lanes) -> Lanes:
    """How far each of `flat_corners` may move in x and y, and stay nearer its start than any other corner."""
    side, diagonal = _half_way(next_corners(corners) - corners), _half_way(_far_corners(corners) - corners)
    return minimum(minimum(side, _previous_corners(side)), diagonal)


@inline
def flat_corners(shapes: np.ndarray, row: int) -> Lanes:
    """The corners of `outline` as x and y by turns, in the order given."""
    if shapes.ndim == 2:
        box = load4(shapes, 4 * row)
        return _box_corners(maximum(box, _box_start(box)))
    return load8(shapes, 8 * row)


@inline
def is_convex(corners: Lanes) -> bool:
    """For `flat_corners`, by the same products as in `outline`."""
    steps = next_corners(corners) - corners
    products = steps * _next_swapped(steps)
    ways = bits(products > swapped_axes(products))
    return (ways == 0x55) | (ways == 0xAA)


@inline
def convex_area(corners: Lanes) -> float:
    """The area of `flat_corners` that are known not to cross."""
    diagonals = back_half(corners) - front_half(corners)
    products = diagonals * _reversed(diagonals)
    return 0.5 * abs(lane(products, 0) - lane(products, 1))


@inline
def swept_area(ax: Lanes, ay: Lanes, bx: Lanes, by: Lanes) -> float:
    """An upper bound on the area that only one of two outlines covers.

    Slide each corner of one to the same corner of the other: a point changes sides only when an edge
    sweeps over it. The rate of sweeping is bilinear along edge and slide, so its four extremes bound it.
    """
    move_x, move_y = bx - ax, by - ay
    next_x, next_y = following(move_x), following(move_y)
    edge_x, edge_y = edge_vectors(ax, ay)
    start, end = move_x * edge_y - move_y * edge_x, next_x * edge_y - next_y * edge_x
    twist = move_x * next_y - move_y * next_x
    return 0.25 * total((absolute(start) + absolute(end)) + (absolute(start + twist) + absolute(end + twist)))


@inline
def edges(x: Lanes, y: Lanes) -> tuple[Lanes, ...]:
    """For each edge: its left end, right end, height at the left end, slope and direction."""
    dx, dy = edge_vectors(x, y)
    slope = where(absolute(dx) > 1e-30 * absolute(dy), dy / dx, 0.0)
    rightward = dx > 0.0
    return (
        minimum(x, following(x)),
        maximum(x, following(x)),
        where(rightward, y, following(y)),
        slope,
        where(rightward, 1.0, -1.0),
    )


@inline
def doubled_area_above(a: tuple[Lanes, ...], b: tuple[Lanes, ...]) -> Lanes:
    """Twice the area where edge `a` runs above edge `b`, signed by whether they run the same way."""
    a_left, a_right, a_height, a_slope, a_way = a
    b_left, b_right, b_height, b_slope, b_way = b
    left = maximum(a_left, b_left)
    span = minimum(a_right, b_right) - left
    start = (a_height - b_height) + (left - a_left) * a_slope - (left - b_left) * b_slope
    end = start + span * (a_slope - b_slope)
    above = maximum(start, 0.0) + maximum(end, 0.0)
    area = span * above * (above / (absolute(start) + absolute(end)))
    return where((span > 0.0) & (above > 0.0), area, 0.0) * (a_way * b_way)


@inline
def intersection(shapes: np.ndarray, a: Outline, b: Outline) -> float:
    """The exact area that two outlines share.

    For quads it is the signed sum, over pairs of edges, of the area where one runs above the other. That
    is continuous in the corners, so near-equal quads and shared edges need no special case. Only
    differences of coordinates enter it, so it is as exact far from the origin as near it.
    """
    if shapes.ndim == 2:
        width = min(lane(a.x, 2), lane(b.x, 2)) - max(lane(a.x, 0), lane(b.x, 0))
        height = min(lane(a.y, 2), lane(b.y, 2)) - max(lane(a.y, 0), lane(b.y, 0))
        return max(width, 0.0) * max(height, 0.0)
    e, f = edges(a.x, a.y), edges(b.x, b.y)
    pieces = doubled_area_above(
        (each_lane(e[0]), each_lane(e[1]), each_lane(e[2]), each_lane(e[3]), each_lane(e[4])),
        (every_lane(f[0]), every_lane(f[1]), every_lane(f[2]), every_lane(f[3]), every_lane(f[4])),
    )
    doubled = abs(total(pieces))
    if doubled <= ROUNDING * total(absolute(pieces)):  # the pieces cancel: keep disjoint quads at exactly 0
        return 0.0
    return min(0.5 * doubled, min(a.area, b.area))


@inline
def upright_bounds(shapes: np.ndarray, shape: Outline) -> tuple[float, float, float, float]:
    if shapes.ndim == 2:
        return lane(shape.x, 0), lane(shape.y, 0), lane(shape.x, 2), lane(shape.y, 2)
    return least(shape.x), least(shape.y), greatest(shape.x), greatest(shape.y)
