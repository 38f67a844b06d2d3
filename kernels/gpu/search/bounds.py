"""Oriented bounds, which rule out links a tile at a time. A tile is 32 nodes, one for each lane of a warp.

A bound is a tuple of float32: centre x and y, unit axis, half length, half width, least and greatest area,
lowest and highest folded group. Its rectangle is rounded outward, so that it never rules out a link.
"""

import triton
import triton.language as tl

from quadnms.kernels.gpu.geometry.quads import greatest, least, quad_area
from quadnms.kernels.gpu.runtime.launch import lane_numbers


@triton.jit
def fold_group(group: tl.tensor) -> tl.tensor:
    """16 bits of an id, which only steer the search: the exact test compares whole ids."""
    return (group + (group >> 16) * 40503 + (group >> 32) * 30011 + (group >> 48) * 20021) & 0xFFFF


@triton.jit
def long_axis(x: tl.tuple, y: tl.tuple) -> tl.tuple:
    """Direction and length of the longer of the two lines that join the middles of opposite edges."""
    x1, y1, x2, y2 = x[2] - x[0], y[2] - y[0], x[3] - x[1], y[3] - y[1]
    same_way = x1 * x2 + y1 * y2 > 0
    dx, dy = tl.where(same_way, x1 + x2, x1 - x2), tl.where(same_way, y1 + y2, y1 - y2)
    length = tl.sqrt(dx * dx + dy * dy)
    usable = length > 1e-30
    return tl.where(usable, dx / length, 1.0), tl.where(usable, dy / length, 0.0), 0.5 * length


@triton.jit
def bound_outline(x: tl.tuple, y: tl.tuple, group: tl.tensor) -> tl.tuple:
    """The bound of each lane's float64 outline."""
    cos, sin, _ = long_axis(x, y)
    us = x[0] * cos + y[0] * sin, x[1] * cos + y[1] * sin, x[2] * cos + y[2] * sin, x[3] * cos + y[3] * sin
    vs = y[0] * cos - x[0] * sin, y[1] * cos - x[1] * sin, y[2] * cos - x[2] * sin, y[3] * cos - x[3] * sin
    u0, u1, v0, v1 = least(us), greatest(us), least(vs), greatest(vs)
    u, v = 0.5 * (u0 + u1), 0.5 * (v0 + v1)
    magnitude = tl.abs(u0) + tl.abs(u1) + tl.abs(v0) + tl.abs(v1)
    pad = 5e-7 * magnitude
    fits = magnitude < 1e15  # else float32 would overflow, and the bound covers everything
    area, folded = quad_area(x, y), fold_group(group).to(tl.float32)
    return (
        tl.where(fits, u * cos - v * sin, 0.0).to(tl.float32),
        tl.where(fits, u * sin + v * cos, 0.0).to(tl.float32),
        cos.to(tl.float32),
        sin.to(tl.float32),
        tl.where(fits, u1 - u + pad, 4e15).to(tl.float32),
        tl.where(fits, v1 - v + pad, 4e15).to(tl.float32),
        (tl.minimum(area, 1e30) * 0.99999).to(tl.float32),
        tl.minimum(area, 1e31).to(tl.float32),
        folded,
        folded,
    )


@triton.jit
def _range(low: tl.tensor, high: tl.tensor, mask: tl.tensor) -> tl.tuple:
    return tl.min(tl.where(mask, low, 1e32)), tl.max(tl.where(mask, high, -1e32))


@triton.jit
def enclose(bounds: tl.tuple, mask: tl.tensor) -> tl.tuple:
    """One bound around those of the masked lanes, in the direction of the longest."""
    x, y, cos, sin, length, width, low, high, first_group, last_group = bounds
    # Positive floats order as their bits do. The lowest five make way for the lane.
    ranked = length.to(tl.int32, bitcast=True) & -32 | lane_numbers()
    longest = ranked == tl.max(tl.where(mask, ranked, 0))
    x0, y0 = tl.sum(tl.where(longest, x, 0.0)), tl.sum(tl.where(longest, y, 0.0))
    cos0, sin0 = tl.sum(tl.where(longest, cos, 0.0)), tl.sum(tl.where(longest, sin, 0.0))
    parallel, crossing = tl.abs(cos * cos0 + sin * sin0), tl.abs(sin * cos0 - cos * sin0)
    us, reach_u = (x - x0) * cos0 + (y - y0) * sin0, length * parallel + width * crossing
    vs, reach_v = (y - y0) * cos0 - (x - x0) * sin0, length * crossing + width * parallel
    u0, u1 = _range(us - reach_u, us + reach_u, mask)
    v0, v1 = _range(vs - reach_v, vs + reach_v, mask)
    u, v = 0.5 * (u0 + u1), 0.5 * (v0 + v1)
    pad = 1e-6 * (u1 - u0 + v1 - v0) + 2e-7 * (tl.abs(x0) + tl.abs(y0))
    low, high = _range(low, high, mask)
    first_group, last_group = _range(first_group, last_group, mask)
    x0, y0 = x0 + (u * cos0 - v * sin0), y0 + (u * sin0 + v * cos0)
    return x0, y0, cos0, sin0, u1 - u + pad, v1 - v + pad, low, high, first_group, last_group


@triton.jit
def _common(half_a: tl.tensor, half_b: tl.tensor, distance: tl.tensor) -> tl.tensor:
    """The length that two intervals share, from their half lengths and the distance of their centres."""
    return tl.maximum(tl.minimum(half_a + half_b - tl.abs(distance), 2 * tl.minimum(half_a, half_b)), 0.0)


@triton.jit
def may_link(own: tl.tuple, other: tl.tuple, threshold: tl.tensor, ios: tl.tensor) -> tl.tensor:
    """Whether any shape within one bound could link with any within the other."""
    own_x, own_y, own_cos, own_sin, own_length, own_width, own_low, own_high, own_first, own_last = own
    x, y, cos, sin, length, width, low, high, first_group, last_group = other
    dx, dy = x - own_x, y - own_y
    parallel, crossing = tl.abs(cos * own_cos + sin * own_sin), tl.abs(sin * own_cos - cos * own_sin)
    along = _common(own_length, length * parallel + width * crossing, dx * own_cos + dy * own_sin)
    across = _common(own_width, length * crossing + width * parallel, dy * own_cos - dx * own_sin)
    across_other = _common(width, own_length * crossing + own_width * parallel, dy * cos - dx * sin)
    share = tl.where(ios != 0, threshold, threshold / (1 + threshold)).to(tl.float32)
    need = share * tl.where(ios != 0, tl.minimum(own_low, low), own_low + low)
    # The intersection lies in a rectangle in the own frame, and in the crossing of two strips.
    apart = (tl.minimum(along * across, tl.minimum(own_high, high)) < need) | (
        across * across_other < need * (crossing - 1e-6)
    )
    same_group = (first_group <= own_last) & (own_first <= last_group)
    return tl.where(threshold < 1, ~(apart & (need > 1e-30)) & same_group, False)  # no overlap is above 1
