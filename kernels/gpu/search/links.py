"""Whether two shapes link, and oriented bounds that rule out pairs a tile at a time.

A tile is 32 items, one for each lane of a warp, and a set of a tile's items is one int32 word. Bounds are
float32 rectangles, stored as (tile, field, lane), and rounded outward so that they never rule out a link.
"""

import triton
import triton.language as tl

from quadnms.kernels.gpu.geometry.quads import overlap

TILE = tl.constexpr(32)
#: Centre, unit axis, half length, half width, least and greatest area, lowest and highest folded group.
FIELDS = tl.constexpr(10)
#: The rank of an empty bound.
NO_RANK = tl.constexpr(2**31 - 1)
#: Columns in one step of `may_link`. One keeps a warp's registers free; the interpreter wants few steps.
COLUMNS = tl.constexpr(32 if triton.knobs.runtime.interpret else 1)
#: How to launch a kernel that tests pairs. A program is one warp, so that its lanes agree on every branch.
#: Left to itself, the assembler spills a few registers to fit more warps.
ONE_WARP = {"num_warps": 1, "maxnreg": 255}


@triton.jit
def fold_group(group: tl.tensor) -> tl.tensor:
    """16 bits of an id, which only steer the search: `linked` compares whole ids."""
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
def _field(bounds_ptr: tl.tensor, nodes: tl.tensor) -> tl.tensor:
    return bounds_ptr + (nodes // TILE).to(tl.int64) * (FIELDS * TILE) + nodes % TILE


@triton.jit
def store_bound(
    bounds_ptr: tl.tensor,
    nodes: tl.tensor,
    cos: tl.tensor,
    sin: tl.tensor,
    extents: tl.tuple,
    ranges: tl.tuple,
) -> None:
    """From float64 extents along and across an axis through the origin, and ranges of area and group."""
    u0, u1, v0, v1 = extents
    u, v = 0.5 * (u0 + u1), 0.5 * (v0 + v1)
    magnitude = tl.abs(u0) + tl.abs(u1) + tl.abs(v0) + tl.abs(v1)
    pad = 5e-7 * magnitude
    fits = magnitude < 1e15  # else float32 would overflow, and the bound covers everything
    fields = (
        tl.where(fits, u * cos - v * sin, 0.0),
        tl.where(fits, u * sin + v * cos, 0.0),
        cos,
        sin,
        tl.where(fits, u1 - u + pad, 4e15),
        tl.where(fits, v1 - v + pad, 4e15),
        tl.minimum(ranges[0], 1e30) * 0.99999,
        tl.minimum(ranges[1], 1e31),
        ranges[2],
        ranges[3],
    )
    at = _field(bounds_ptr, nodes)
    for field in tl.static_range(FIELDS):
        tl.store(at + field * TILE, fields[field].to(tl.float32))


@triton.jit
def load_bound(bounds_ptr: tl.tensor, nodes: tl.tensor) -> tl.tuple:
    at = _field(bounds_ptr, nodes)
    return (
        tl.load(at),
        tl.load(at + TILE),
        tl.load(at + 2 * TILE),
        tl.load(at + 3 * TILE),
        tl.load(at + 4 * TILE),
        tl.load(at + 5 * TILE),
        tl.load(at + 6 * TILE),
        tl.load(at + 7 * TILE),
        tl.load(at + 8 * TILE),
        tl.load(at + 9 * TILE),
    )


@triton.jit
def _common(half_a: tl.tensor, half_b: tl.tensor, distance: tl.tensor) -> tl.tensor:
    """The length that two intervals share, from their half lengths and the distance of their centres."""
    return tl.maximum(tl.minimum(half_a + half_b - tl.abs(distance), 2 * tl.minimum(half_a, half_b)), 0.0)


@triton.jit
def may_link(
    bounds_ptr: tl.tensor,
    ranks_ptr: tl.tensor,
    tile: tl.tensor,
    other: tl.tensor,
    below: tl.tensor,
    cut: tl.tensor,
    ios: tl.tensor,
) -> tl.tensor:
    """For each item of `tile`, the word of the bounds in `other` that may hold a link ranked `below`."""
    own = load_bound(bounds_ptr, tile * TILE + tl.arange(0, TILE)[:, None])
    own_x, own_y, own_cos, own_sin, own_length, own_width, own_area, own_high, own_group, _ = own
    share = tl.where(ios != 0, cut, cut / (1 + cut)).to(tl.float32)
    words = tl.zeros([TILE, COLUMNS], tl.int32)
    for first in tl.range(0, TILE, COLUMNS, loop_unroll_factor=4):
        columns = first + tl.arange(0, COLUMNS)[None, :]
        x, y, cos, sin, length, width, low, high, first_group, last_group = load_bound(
            bounds_ptr, other * TILE + columns
        )
        dx, dy = x - own_x, y - own_y
        parallel, crossing = tl.abs(cos * own_cos + sin * own_sin), tl.abs(sin * own_cos - cos * own_sin)
        along = _common(own_length, length * parallel + width * crossing, dx * own_cos + dy * own_sin)
        across = _common(own_width, length * crossing + width * parallel, dy * own_cos - dx * own_sin)
        across_other = _common(width, own_length * crossing + own_width * parallel, dy * cos - dx * sin)
        need = share * tl.where(ios != 0, tl.minimum(own_area, low), own_area + low)
        # The intersection lies in a rectangle in the item's frame, and in the crossing of two strips.
        apart = (tl.minimum(along * across, tl.minimum(own_high, high)) < need) | (
            across * across_other < need * (crossing - 1e-6)
        )
        possible = ~(apart & (need > 1e-30)) & (first_group <= own_group) & (own_group <= last_group)
        possible &= tl.load(ranks_ptr + other * TILE + columns) < below[:, None]
        words |= possible.to(tl.int32) << columns
    return tl.where(cut < 1, tl.sum(words, 1), 0)  # no overlap is above 1


@triton.jit
def linked(
    outlines_ptr: tl.tensor,
    groups_ptr: tl.tensor,
    has_groups: tl.tensor,
    a: tl.tensor,
    b: tl.tensor,
    mask: tl.tensor,
    cut: tl.tensor,
    ios: tl.tensor,
    BOXES: tl.constexpr,
) -> tl.tensor:
    grouped = mask & (has_groups != 0)
    mask &= tl.load(groups_ptr + a, grouped, 0) == tl.load(groups_ptr + b, grouped, 0)
    return mask & (overlap(outlines_ptr, a, b, mask, ios, cut, BOXES, True) > cut)


@triton.jit
def lowest_bit(words: tl.tensor) -> tl.tensor:
    """The position of each word's lowest set bit, from a float's exponent. Any lane for an empty word."""
    return (((words & -words).to(tl.float32).to(tl.int32, bitcast=True) >> 23) - 127) & 31
