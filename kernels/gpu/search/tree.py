"""Building the tree of the pair search: rows in tiles, under oriented bounds with 32 children to a node.

Only the device knows how many tiles are in use, so rows may be padded without a wait, and at little cost.
"""

from typing import NamedTuple

import torch
import triton
import triton.language as tl

from quadnms._core.contracts import Candidates
from quadnms.kernels.gpu.geometry.quads import any_lane, quad_area
from quadnms.kernels.gpu.primitives.compact import Status
from quadnms.kernels.gpu.primitives.union_find import find
from quadnms.kernels.gpu.runtime.launch import ceil_div, kernel, lane_numbers, launch, optional
from quadnms.kernels.gpu.search.bounds import bound_outline, enclose
from quadnms.kernels.gpu.search.nodes import (
    count_words,
    load_bound,
    load_rank,
    load_row,
    node_at,
    outline_at,
    publish_node,
    store_leaves,
    tiles_in_use,
    top_at,
)
from quadnms.kernels.gpu.search.rows import select


class Tree(NamedTuple):
    """Kernels take these fields as their first arguments, in this order."""

    nodes: torch.Tensor
    outlines: torch.Tensor
    groups: torch.Tensor
    has_groups: int
    n_tiles: int  # of leaves, in use or not


@kernel
def _write_leaves(
    nodes_ptr: tl.tensor,
    outlines_ptr: tl.tensor,
    groups_ptr: tl.tensor,
    has_groups: tl.int32,
    counts_ptr: tl.tensor,
    has_counts: tl.int32,
    ranking_ptr: tl.tensor,
    ranked: tl.int32,
    shapes_ptr: tl.tensor,
    scores_ptr: tl.tensor,
    order_ptr: tl.tensor,
    parents_ptr: tl.tensor,
    status_ptr: tl.tensor,
    n_rows: tl.int32,
    score_threshold: tl.float64,
    weighted: tl.int32,
    BOXES: tl.constexpr,
) -> None:
    tile = tl.program_id(0)
    places = tile * 32 + lane_numbers()
    inside = places < n_rows
    items = tl.load(order_ptr + places, inside, n_rows).to(tl.int32)
    rows = tl.where(ranked != 0, tl.load(ranking_ptr + items, inside & (ranked != 0), 0).to(tl.int32), items)
    columns = shapes_ptr, scores_ptr, counts_ptr, has_counts
    x, y, selected = select(
        columns, rows, inside, (score_threshold, weighted), parents_ptr, status_ptr, BOXES
    )
    solid = selected & (quad_area(x, y) > 0)
    if any_lane(solid):
        lanes = tl.zeros([32], tl.int32)  # by rank, so that a word's lowest bit is its best leaf
        for step in tl.static_range(1, 32):
            lanes += (tl.gather(items, lane_numbers() ^ step, 0) < items).to(tl.int32)
        bound = bound_outline(x, y, tl.load(groups_ptr + rows, solid & (has_groups != 0), 0))
        store_leaves(
            nodes_ptr, tile, lanes, (bound, tl.where(ranked != 0, items, tile * 32 + lanes), rows), solid
        )
        outlines = outline_at(outlines_ptr, tile, lanes)
        for corner in tl.static_range(4):
            tl.store(outlines + 2 * corner * 32, x[corner], solid)
            tl.store(outlines + (2 * corner + 1) * 32, y[corner], solid)


def build_leaves(
    rows: Candidates,
    order: torch.Tensor,
    status: Status,
    *,
    score_threshold: float,
    weighted: bool,
    ranking: torch.Tensor | None = None,
) -> tuple[Tree, torch.Tensor]:
    """Validate the rows, and put them in tiles in this `order`. Also return int32 parents, as `select` does.

    With a `ranking` of the rows, `order` lists its places, and they are the leaves' ranks. Without, a leaf's
    rank is its own number. A row that is left out, or has no area, gets no leaf.
    """
    n_rows = order.shape[0]
    n_tiles = ceil_div(n_rows, 32)
    parents = order.new_empty(n_rows, dtype=torch.int32)
    nodes, outlines = parents.new_zeros(count_words(n_tiles)), rows.shapes.new_empty(n_tiles * 32 * 8)
    tree = Tree(nodes, outlines, *optional(rows.groups, order), n_tiles)
    launch(
        _write_leaves,
        n_tiles,
        tree.nodes,
        tree.outlines,
        *optional(rows.groups, order),
        *optional(rows.counts, order),
        *optional(ranking, order),
        shapes_ptr=rows.shapes,
        scores_ptr=rows.scores,
        order_ptr=order,
        parents_ptr=parents,
        status_ptr=status.tensor,
        n_rows=n_rows,
        score_threshold=score_threshold,
        weighted=int(weighted),
        BOXES=rows.shapes.ndim == 2,
        num_warps=1,
        enable_fp_fusion=False,
    )
    return tree, parents


@triton.jit
def add_to_tree(
    nodes_ptr: tl.tensor, n_tiles: tl.tensor, tile: tl.tensor, parents_ptr: tl.tensor, JOINED: tl.constexpr
) -> None:
    """Write the node above a tile in use. Whichever program completes the tile above goes on with that one.

    If JOINED, a node whose rows are all one set of `parents` gets one of them as its row.
    """
    first, n_level, n_used, index = tile * 0, n_tiles, tiles_in_use(nodes_ptr), tile
    while (index >= 0) & (n_used > 1):
        at = node_at(nodes_ptr, first + index, lane_numbers())
        ranks, used = load_rank(at, VOLATILE=True)
        row = -1
        if JOINED:
            rows = load_row(at, VOLATILE=True)
            roots = find(parents_ptr, rows, used & (rows >= 0))
            root = tl.max(tl.where(used, roots, -1))
            row = tl.where(any_lane(used & (roots != root)), -1, root)
        fields = enclose(load_bound(at, VOLATILE=True), used), tl.min(ranks), row, first + index
        first, above = first + n_level, index // 32
        n_written = publish_node(nodes_ptr, first + above, index % 32, fields)
        index = tl.where(n_written == tl.minimum(n_used - above * 32, 32), above, -1)
        n_level, n_used = tl.cdiv(n_level, 32), tl.cdiv(n_used, 32)
    if index >= 0:
        tl.store(top_at(nodes_ptr), first)


@kernel
def _write_levels(nodes_ptr: tl.tensor, n_tiles: tl.int32) -> None:
    if tl.program_id(0) < tiles_in_use(nodes_ptr):
        add_to_tree(nodes_ptr, n_tiles, tl.program_id(0), nodes_ptr, JOINED=False)


def build_levels(tree: Tree) -> None:
    """Write all the levels above the leaves, in one launch."""
    launch(_write_levels, tree.n_tiles, tree.nodes, tree.n_tiles, num_warps=1)
