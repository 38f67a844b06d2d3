"""Whether two shapes link, and oriented boxes that rule out whole sets of pairs at once."""

import math
from typing import NamedTuple

import numpy as np

from quadnms.kernels.cpu.geometry.quads import Outline, intersection, swept_area
from quadnms.kernels.cpu.runtime.jit import inline
from quadnms.kernels.cpu.runtime.lanes import (
    Lanes,
    absolute,
    bits,
    greatest,
    lane,
    least,
    load8,
    maximum,
    minimum,
    square_root,
    store,
    where,
)


class Rule(NamedTuple):
    """A pair links when its overlap is above the threshold."""

    threshold: float
    ios: bool  # overlap is intersection over the smaller area, not over the union


class Bound(NamedTuple):
    """A rectangle around some shapes."""

    x: float  # its centre
    y: float
    cos: float  # the direction of its length
    sin: float
    half_length: float
    half_width: float
    min_area: float  # among the shapes
    max_area: float


#: Bounds grow by this share of their coordinates, so that rounding never rules out a pair.
PADDING = 2.0**-48


@inline
def min_intersection(rule: Rule, area_a: float, area_b: float) -> float:
    """The intersection above which shapes of these areas link."""
    threshold, ios = rule
    return threshold * min(area_a, area_b) if ios else threshold / (1.0 + threshold) * (area_a + area_b)


@inline
def min_intersections(rule: Rule, area: float, areas: Lanes) -> Lanes:
    threshold, ios = rule
    return minimum(areas, area) * threshold if ios else (areas + area) * (threshold / (1.0 + threshold))


@inline
def linked(shapes: np.ndarray, rule: Rule, a: Outline, b: Outline) -> bool:
    if min(a.area, b.area) == 0.0:
        return False
    need = min_intersection(rule, a.area, b.area)
    # The lower bound is shaved, because rounding in a large area can outweigh a tiny shape's need.
    if shapes.ndim == 3 and (a.area + b.area) * (1.0 - 1e-9) - swept_area(a.x, a.y, b.x, b.y) > 2.0 * need:
        return True
    return intersection(shapes, a, b) > need


@inline
def long_axis(shape: Outline) -> tuple[float, float]:
    """The direction of the longer of the two lines that join the middles of opposite edges."""
    x, y, _ = shape
    x1, y1 = lane(x, 2) - lane(x, 0), lane(y, 2) - lane(y, 0)
    x2, y2 = lane(x, 3) - lane(x, 1), lane(y, 3) - lane(y, 1)
    way = 1.0 if x1 * x2 + y1 * y2 > 0.0 else -1.0
    dx, dy = x1 + way * x2, y1 + way * y2
    length = math.sqrt(dx * dx + dy * dy)
    return (dx / length, dy / length) if length > 1e-150 else (1.0, 0.0)


@inline
def bound_from_extents(
    cos: float, sin: float, along: tuple[Lanes, Lanes], across: tuple[Lanes, Lanes], low: float, high: float
) -> Bound:
    """Make a bound from lower and upper coordinates along and across an axis through the origin."""
    u0, u1, v0, v1 = least(along[0]), greatest(along[1]), least(across[0]), greatest(across[1])
    u, v = 0.5 * (u0 + u1), 0.5 * (v0 + v1)
    pad = PADDING * (abs(u0) + abs(u1) + abs(v0) + abs(v1))
    return Bound(u * cos - v * sin, u * sin + v * cos, cos, sin, u1 - u + pad, v1 - v + pad, low, high)


@inline
def enclose(shape: Outline) -> Bound:
    cos, sin = long_axis(shape)
    u, v = shape.x * cos + shape.y * sin, shape.y * cos - shape.x * sin
    return bound_from_extents(cos, sin, (u, u), (v, v), shape.area, shape.area)


@inline
def with_areas(bound: Bound, low: float, high: float) -> Bound:
    x, y, cos, sin, half_length, half_width, _, _ = bound
    return Bound(x, y, cos, sin, half_length, half_width, low, high)


@inline
def holds(outer: Bound, inner: Bound) -> bool:
    """Whether `outer` bounds all that `inner` does."""
    dx, dy = inner.x - outer.x, inner.y - outer.y
    parallel = abs(inner.cos * outer.cos + inner.sin * outer.sin)
    crossing = abs(inner.sin * outer.cos - inner.cos * outer.sin)
    along = abs(dx * outer.cos + dy * outer.sin) + inner.half_length * parallel + inner.half_width * crossing
    across = abs(dy * outer.cos - dx * outer.sin) + inner.half_length * crossing + inner.half_width * parallel
    has_areas = (outer.min_area <= inner.min_area) & (inner.max_area <= outer.max_area)
    return (along <= outer.half_length) & (across <= outer.half_width) & has_areas


@inline
def write_bound(blocks: np.ndarray, index: int, bound: Bound) -> None:
    """Bounds are kept in (n, 8, 8) blocks: 8 fields, each a vector over 8 bounds."""
    for field in range(8):
        blocks[index >> 3, field, index & 7] = bound[field]


@inline
def enclose_eight(blocks: np.ndarray, block: int) -> None:
    """`enclose` for a whole block, which holds the corners of eight outlines and gets their bounds."""
    x0, y0, x1, y1, x2, y2, x3, y3 = read_block(blocks, block)
    first_x, first_y, second_x, second_y = x2 - x0, y2 - y0, x3 - x1, y3 - y1
    way = where(first_x * second_x + first_y * second_y > 0.0, 1.0, -1.0)
    dx, dy = first_x + way * second_x, first_y + way * second_y
    length = square_root(dx * dx + dy * dy)
    cos, sin = where(length > 1e-150, dx / length, 1.0), where(length > 1e-150, dy / length, 0.0)
    u0 = u1 = x0 * cos + y0 * sin
    v0 = v1 = y0 * cos - x0 * sin
    for x, y in (x1, y1), (x2, y2), (x3, y3):
        u, v = x * cos + y * sin, y * cos - x * sin
        u0, u1, v0, v1 = minimum(u0, u), maximum(u1, u), minimum(v0, v), maximum(v1, v)
    u, v = (u0 + u1) * 0.5, (v0 + v1) * 0.5
    pad = (absolute(u0) + absolute(u1) + absolute(v0) + absolute(v1)) * PADDING
    area = absolute(first_x * second_y - first_y * second_x) * 0.5
    fields = u * cos - v * sin, u * sin + v * cos, cos, sin, u1 - u + pad, v1 - v + pad, area, area
    for field in range(8):
        store(blocks, 64 * block + 8 * field, fields[field])


@inline
def read_bound(blocks: np.ndarray, index: int) -> Bound:
    block, slot = index >> 3, index & 7
    return Bound(
        blocks[block, 0, slot],
        blocks[block, 1, slot],
        blocks[block, 2, slot],
        blocks[block, 3, slot],
        blocks[block, 4, slot],
        blocks[block, 5, slot],
        blocks[block, 6, slot],
        blocks[block, 7, slot],
    )


@inline
def read_block(blocks: np.ndarray, block: int) -> tuple[Lanes, ...]:
    at = 64 * block
    return (
        load8(blocks, at),
        load8(blocks, at + 8),
        load8(blocks, at + 16),
        load8(blocks, at + 24),
        load8(blocks, at + 32),
        load8(blocks, at + 40),
        load8(blocks, at + 48),
        load8(blocks, at + 56),
    )


@inline
def _common(half_a: Lanes, half_b: Lanes, distance: Lanes) -> Lanes:
    """The length that two intervals share, from their half lengths and the distance of their centres."""
    return maximum(minimum(half_a + half_b - absolute(distance), minimum(half_a, half_b) * 2.0), 0.0)


@inline
def may_link(rule: Rule, query: Bound, blocks: np.ndarray, block: int, wanted: int) -> int:
    """The `wanted` bits of those of a block's bounds that could hold a shape linked to one within `query`."""
    x, y, cos, sin, length, width, low, high = read_block(blocks, block)
    query_x, query_y, query_cos, query_sin, query_length, query_width, query_low, query_high = query
    dx, dy = x - query_x, y - query_y
    parallel = absolute(cos * query_cos + sin * query_sin)
    turn = sin * query_cos - cos * query_sin
    crossing = absolute(turn)
    offset = dy * query_cos - dx * query_sin
    along = _common(query_length, length * parallel + width * crossing, dx * query_cos + dy * query_sin)
    across = _common(query_width, length * crossing + width * parallel, offset)
    need = min_intersections(rule, query_low, low)
    # The intersection lies within a rectangle in the query's frame.
    possible = minimum(along * across, minimum(high, query_high)) > need
    if bits(possible) & wanted == 0:
        return 0
    # That is loose for long shapes at an angle. So cut each bound down to the stretch beside the query, and
    # bound how much of its width lies within the query's, on average along that stretch.
    reach, shift = parallel * query_length + crossing * query_width, dx * cos + dy * sin
    back, front = maximum(0.0 - length, 0.0 - reach - shift), minimum(length, reach - shift)
    # Beside a far outlier, the query's whole length is lost in rounding, and so `front - back` would be 0.
    stretch, slanted = _common(length, reach, shift), width * parallel
    middle = slanted + query_width + length * PADDING - absolute(offset + (back + front) * 0.5 * turn)
    mean = minimum(
        maximum(middle, (middle + stretch * 0.5 * crossing) * 0.5), minimum(slanted, query_width) * 2.0
    )
    possible = possible & (need * (parallel - 1e-9) <= stretch * maximum(mean, 0.0))
    # Where they cross steeply, it lies within the crossing of two strips.
    return bits(possible & (need * crossing <= across * width * 2.0)) & wanted
