"""The pair search: items sorted into tiles, under a tree of oriented bounds with 32 children to a node.

Nodes are numbered level by level, the items first, and each level is padded to whole tiles. A program takes
one tile of items and walks down wherever any of them may link, so its work does not grow with N.
"""

from typing import NamedTuple

import torch
import triton
import triton.language as tl

from quadnms.kernels.gpu.geometry.quads import greatest, least, load_corners, quad_area, widened
from quadnms.kernels.gpu.primitives.compact import Status
from quadnms.kernels.gpu.primitives.union_find import find
from quadnms.kernels.gpu.runtime.launch import kernel, launch
from quadnms.kernels.gpu.search.links import (
    FIELDS,
    NO_RANK,
    TILE,
    fold_group,
    load_bound,
    long_axis,
    lowest_bit,
    store_bound,
)
from quadnms.kernels.gpu.search.rows import Items, or_unused


class Tree(NamedTuple):
    """Kernels take these fields as their first arguments, in this order."""

    outlines: torch.Tensor
    groups: torch.Tensor
    has_groups: int
    bounds: torch.Tensor
    ranks: torch.Tensor  # for each node, the lowest rank below it, or NO_RANK if it is empty
    marks: torch.Tensor  # a leaf's item; above, an item that all below are joined with; else -1
    children: torch.Tensor  # for each node above the items, its tile
    n_tiles: int  # of items
    top: int  # the tile where a walk starts


@kernel
def _bound_items(
    outlines_ptr: tl.tensor,
    groups_ptr: tl.tensor,
    has_groups: tl.int32,
    bounds_ptr: tl.tensor,
    ranks_ptr: tl.tensor,
    marks_ptr: tl.tensor,
    order_ptr: tl.tensor,
    n_items: tl.int32,
    ranked: tl.int32,
) -> None:
    nodes = tl.program_id(0) * TILE + tl.arange(0, TILE)
    inside = nodes < n_items
    items = tl.load(order_ptr + nodes, inside, -1).to(tl.int32)
    given_x, given_y = load_corners(outlines_ptr, items, inside)
    x, y = widened(given_x), widened(given_y)
    cos, sin, _ = long_axis(x, y)
    u = x[0] * cos + y[0] * sin, x[1] * cos + y[1] * sin, x[2] * cos + y[2] * sin, x[3] * cos + y[3] * sin
    v = y[0] * cos - x[0] * sin, y[1] * cos - x[1] * sin, y[2] * cos - x[2] * sin, y[3] * cos - x[3] * sin
    area, group = quad_area(x, y), fold_group(tl.load(groups_ptr + items, inside & (has_groups != 0), 0))
    store_bound(
        bounds_ptr,
        nodes,
        cos,
        sin,
        (least(u), greatest(u), least(v), greatest(v)),
        (area, area, group, group),
    )
    tl.store(ranks_ptr + nodes, tl.where(area > 0, tl.where(ranked != 0, items, nodes), NO_RANK))
    tl.store(marks_ptr + nodes, items)


@triton.jit
def _range(low: tl.tensor, high: tl.tensor, mask: tl.tensor) -> tl.tuple:
    return tl.min(tl.where(mask, low, 1e32)), tl.max(tl.where(mask, high, -1e32))


@kernel
def _bound_tiles(
    bounds_ptr: tl.tensor,
    ranks_ptr: tl.tensor,
    marks_ptr: tl.tensor,
    children_ptr: tl.tensor,
    parents_ptr: tl.tensor,
    has_parents: tl.int32,
    n_item_tiles: tl.int32,
    first_tile: tl.int32,
    n_tiles: tl.int32,
) -> None:
    """Write the level above `n_tiles` tiles, each bounded in the direction of its longest member."""
    lanes = tl.arange(0, TILE)
    node = (first_tile + n_tiles) * TILE + tl.program_id(0)
    tile = first_tile + tl.minimum(tl.program_id(0), n_tiles - 1)
    ranks = tl.where(tl.program_id(0) < n_tiles, tl.load(ranks_ptr + tile * TILE + lanes), NO_RANK)
    used = ranks != NO_RANK
    x, y, cos, sin, length, width, low, high, first_group, last_group = load_bound(
        bounds_ptr, tile * TILE + lanes
    )
    longest = tl.min(tl.where(length >= tl.max(tl.where(used, length, 0.0)), lanes, TILE - 1))
    axis_cos = tl.sum(tl.where(lanes == longest, cos, 0.0)).to(tl.float64)
    axis_sin = tl.sum(tl.where(lanes == longest, sin, 0.0)).to(tl.float64)
    parallel, crossing = tl.abs(cos * axis_cos + sin * axis_sin), tl.abs(sin * axis_cos - cos * axis_sin)
    u, reach_u = x * axis_cos + y * axis_sin, length * parallel + width * crossing
    v, reach_v = y * axis_cos - x * axis_sin, length * crossing + width * parallel
    u0, u1 = _range(u - reach_u, u + reach_u, used)
    v0, v1 = _range(v - reach_v, v + reach_v, used)
    low_area, high_area = _range(low, high, used)
    low_group, high_group = _range(first_group, last_group, used)
    store_bound(
        bounds_ptr, node, axis_cos, axis_sin, (u0, u1, v0, v1), (low_area, high_area, low_group, high_group)
    )
    tl.store(ranks_ptr + node, tl.min(ranks))
    tl.store(children_ptr + node - n_item_tiles * TILE, tile)

    marks = tl.load(marks_ptr + tile * TILE + lanes)
    roots = find(parents_ptr, marks, used & (marks >= 0) & (has_parents != 0))
    root = tl.max(tl.where(used, roots, -1))
    tl.store(marks_ptr + node, tl.where(tl.min(tl.where(used, roots, NO_RANK)) == root, root, -1))


def plant(items: Items, ranked: bool, status: Status) -> Tree:
    """Sort items into tiles and bound them. An item's rank is its number if `ranked`, else its leaf's."""
    n_tiles = n_level = n_all = triton.cdiv(len(items.keys), TILE.value)
    while n_level > 1:
        n_level = triton.cdiv(n_level, TILE.value)
        n_all += n_level
    tree = Tree(
        items.outlines,
        *or_unused(items.groups, status),
        items.outlines.new_empty(n_all, FIELDS.value, TILE.value, dtype=torch.float32),
        items.owners.new_empty(n_all, TILE.value),
        items.owners.new_empty(n_all, TILE.value),
        items.owners.new_empty(n_all - n_tiles + 1, TILE.value),
        n_tiles,
        n_all - 1,
    )
    order = items.keys.argsort(stable=True)
    launch(_bound_items, n_tiles, *tree[:6], order, len(order), int(ranked), num_warps=1)
    return tree


def grow(tree: Tree, parents: torch.Tensor | None = None) -> None:
    """Write the levels above the items, marking the nodes that are already one set of `parents`."""
    sets = (tree.marks, 0) if parents is None else (parents, 1)
    first, count = 0, tree.n_tiles
    while count > 1:
        above = triton.cdiv(count, TILE.value)
        launch(_bound_tiles, above * TILE.value, *tree[3:7], *sets, tree.n_tiles, first, count, num_warps=1)
        first, count = first + count, above


@triton.jit
def _either(a: tl.tensor, b: tl.tensor) -> tl.tensor:
    return a | b


@triton.jit
def next_tile(
    children_ptr: tl.tensor,
    n_tiles: tl.tensor,
    tile: tl.tensor,
    words: tl.tensor,
    tiles: tl.tensor,
    pending: tl.tensor,
) -> tl.tuple:
    """Step a depth-first walk, given each lane's `words` of the nodes in `tile` that it needs opened.

    `tiles` and `pending`, which start as zeros, are the stack: a lane holds a tile and the word of its nodes
    still to open. Returns the next tile, or -1, and the new stack.
    """
    lanes = tl.arange(0, TILE)
    if tile >= n_tiles:
        free = lanes == tl.max(tl.where(pending != 0, lanes, -1)) + 1
        tiles, pending = tl.where(free, tile, tiles), tl.where(free, tl.reduce(words, 0, _either), pending)
    last = lanes == tl.max(tl.where(pending != 0, lanes, -1))
    node = tl.max(tl.where(last, (tiles - n_tiles) * TILE + lowest_bit(pending), -1))
    return (
        tl.load(children_ptr + node, node >= 0, -1),
        tiles,
        tl.where(last, pending & (pending - 1), pending),
    )
