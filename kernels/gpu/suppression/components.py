"""Connected components of the linked pairs. Each link goes straight into the union-find: none is stored."""

import torch
import triton
import triton.language as tl

from quadnms._core.contracts import Rules
from quadnms.kernels.gpu.geometry.quads import any_lane
from quadnms.kernels.gpu.primitives.compact import Status
from quadnms.kernels.gpu.primitives.union_find import find, union
from quadnms.kernels.gpu.runtime.launch import as_float64, block_indices, kernel, launch
from quadnms.kernels.gpu.search.links import NO_RANK, ONE_WARP, TILE, linked, lowest_bit, may_link
from quadnms.kernels.gpu.search.rows import Items
from quadnms.kernels.gpu.search.tree import grow, next_tile, plant

_EDGES = 32


@triton.jit
def _not_joined(
    parents_ptr: tl.tensor, items: tl.tensor, marks: tl.tensor, active: tl.tensor, used: tl.tensor
) -> tl.tensor:
    """For each item, the word of the `used` nodes that are not known to lie in its own set."""
    roots, other_roots = find(parents_ptr, items, active), find(parents_ptr, marks, used & (marks >= 0))
    bits = used.to(tl.int32) << tl.arange(0, TILE)
    return tl.where(active, tl.sum(tl.where(roots[:, None] != other_roots[None, :], bits[None, :], 0), 1), 0)


@kernel
def _link_tiles(
    outlines_ptr: tl.tensor,
    groups_ptr: tl.tensor,
    has_groups: tl.int32,
    bounds_ptr: tl.tensor,
    ranks_ptr: tl.tensor,
    marks_ptr: tl.tensor,
    children_ptr: tl.tensor,
    n_tiles: tl.int32,
    top: tl.int32,
    parents_ptr: tl.tensor,
    threshold: tl.float64,
    ios: tl.int32,
    near: tl.int32,
) -> None:
    """Join a tile's items with earlier ones: if `near`, those of this tile and the last, else all others."""
    cut, lanes, own = as_float64(threshold), tl.arange(0, TILE), tl.program_id(0)
    items = tl.load(marks_ptr + own * TILE + lanes)
    active = tl.load(ranks_ptr + own * TILE + lanes) != NO_RANK
    below = tl.where(near != 0, own * TILE + lanes, (own - 1) * TILE)
    tile = tl.where(any_lane(active), tl.where(near != 0, own, top), -1)
    tiles, pending = lanes * 0, lanes * 0
    while tile >= 0:
        marks = tl.load(marks_ptr + tile * TILE + lanes)
        used = tl.load(ranks_ptr + tile * TILE + lanes) < tl.max(below)
        words = _not_joined(parents_ptr, items, marks, active, used)
        if any_lane(words != 0):
            words &= may_link(bounds_ptr, ranks_ptr, own, tile, below, cut, ios)
        while (tile < n_tiles) & any_lane(words != 0):
            others = tl.load(marks_ptr + tile * TILE + lowest_bit(words))
            links = linked(outlines_ptr, groups_ptr, has_groups, items, others, words != 0, cut, ios, False)
            words &= words - 1
            if any_lane(links):
                union(parents_ptr, items, others, links)
                words &= _not_joined(parents_ptr, items, marks, active, used)
        if near != 0:
            tile = tl.where(tile == own, own - 1, -1)
        else:
            tile, tiles, pending = next_tile(children_ptr, n_tiles, tile, words, tiles, pending)


def find_components(items: Items, rules: Rules, status: Status) -> None:
    """Make `items.owners` the parents of a forest with one tree for each component."""
    tree = plant(items, False, status)
    linking = items.owners, rules.cut, int(rules.ios)
    # Neighbours in the order make most of the links, so the walk then finds whole subtrees joined.
    launch(_link_tiles, tree.n_tiles, *tree, *linking, 1, **ONE_WARP)
    if tree.n_tiles > 2:
        grow(tree, items.owners)
        launch(_link_tiles, tree.n_tiles, *tree, *linking, 0, **ONE_WARP)


@kernel
def _join_edges(parents_ptr: tl.tensor, edges_ptr: tl.tensor, n_edges: tl.int64, BLOCK: tl.constexpr) -> None:
    edges = block_indices(BLOCK)
    mask = edges < n_edges
    a, b = (
        tl.load(edges_ptr + 2 * edges, mask, 0).to(tl.int32),
        tl.load(edges_ptr + 2 * edges + 1, mask, 0).to(tl.int32),
    )
    union(
        parents_ptr,
        a,
        b,
        (tl.load(parents_ptr + a, mask, -1) >= 0) & (tl.load(parents_ptr + b, mask, -1) >= 0),
    )


def join_edges(edges: torch.Tensor, owners: torch.Tensor) -> None:
    """The same for listed pairs. Those with an end that is left out join nothing."""
    launch(_join_edges, triton.cdiv(len(edges), _EDGES), owners, edges, len(edges), _EDGES, num_warps=1)
