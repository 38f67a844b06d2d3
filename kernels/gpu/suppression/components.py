"""Connected components of the linked pairs. Each link goes straight into the union-find: none is stored."""

import torch
import triton
import triton.language as tl

from quadnms._core.contracts import Candidates, Rules
from quadnms.kernels.gpu.geometry.quads import any_lane
from quadnms.kernels.gpu.primitives.compact import Status
from quadnms.kernels.gpu.primitives.union_find import find, union
from quadnms.kernels.gpu.runtime.launch import ONE_WARP, as_float64, kernel, lane_numbers, launch
from quadnms.kernels.gpu.search.bounds import enclose, may_link
from quadnms.kernels.gpu.search.nodes import (
    load_bound,
    load_rank,
    load_row,
    node_at,
    tiles_in_use,
    top_at,
)
from quadnms.kernels.gpu.search.tree import add_to_tree, build_leaves
from quadnms.kernels.gpu.search.walk import (
    any_word,
    close_nodes,
    count_parts,
    count_tasks,
    in_part,
    linked,
    lowest_bit,
    next_tile,
    word_of,
)

#: About twice as many of these programs as the registers of an H100 hold at once.
_TASKS = 2048


@triton.jit
def _not_joined(roots: tl.tensor, other_roots: tl.tensor, word: tl.tensor) -> tl.tensor:
    """For each lane, the nodes of `word` whose root is not its own. It takes a step for each root."""
    words, waiting = word + roots * 0, (word >> lane_numbers()) & 1 != 0
    root = tl.max(tl.where(waiting, other_roots, -1))
    while root >= 0:
        words &= ~tl.where(roots == root, word_of(other_roots == root), 0)
        root = tl.max(tl.where(waiting & (other_roots < root), other_roots, -1))
    return words


@kernel
def _link_tiles(
    nodes_ptr: tl.tensor,
    outlines_ptr: tl.tensor,
    groups_ptr: tl.tensor,
    has_groups: tl.int32,
    n_tiles: tl.int32,
    parents_ptr: tl.tensor,
    threshold: tl.float64,
    ios: tl.int32,
    near: tl.int32,
) -> None:
    """Join a tile's leaves with earlier ones: if `near`, those of this tile and the last, else all others."""
    tree, rule = (nodes_ptr, outlines_ptr, groups_ptr, has_groups, n_tiles), (as_float64(threshold), ios)
    lanes, n_used = lane_numbers(), tiles_in_use(nodes_ptr)
    n_parts = tl.where(near != 0, 1, count_parts(n_used, tl.num_programs(0)))
    own, part = tl.program_id(0) // n_parts, tl.program_id(0) % n_parts
    if own < n_used:
        own_at = node_at(nodes_ptr, own, lanes)
        roots, active = load_row(own_at), load_rank(own_at)[1]
        around = enclose(load_bound(own_at), active)
        below = tl.where(active, tl.where(near != 0, own * 32 + lanes, (own - 1) * 32), 0)
        tile = tl.where(near != 0, own, tl.load(top_at(nodes_ptr), near == 0, 0))
        firsts, pending = tl.zeros([32], tl.int32), tl.zeros([32], tl.int32)
        while tile >= 0:
            at = node_at(nodes_ptr, tile, lanes)
            others = load_row(at)
            close = (load_rank(at)[0] < tl.max(below)) & may_link(around, load_bound(at), rule[0], ios)
            word = word_of(close & in_part(tree, tile, part, n_parts))
            words = tl.zeros([32], tl.int32)
            if word != 0:
                roots = find(parents_ptr, roots, active)
                others = find(parents_ptr, others, close & (others >= 0))
                words = tl.where(active, _not_joined(roots, others, word), 0)
                words &= close_nodes(tree, own, tile, any_word(words), below, rule)
            while (tile < n_tiles) & any_lane(words != 0):
                links = linked(tree, own, tile, words, rule, BOXES=False)
                partners = tl.gather(others, lowest_bit(words), 0)
                words &= words - 1
                if any_lane(links):
                    union(parents_ptr, roots, partners, links)
                    roots, others = find(parents_ptr, roots, active), find(parents_ptr, others, close)
                    words &= _not_joined(roots, others, any_word(words))
            if near != 0:
                tile = tl.where(tile == own, own - 1, -1)
            else:
                tile, firsts, pending = next_tile(tree, tile, words, firsts, pending)
        if near != 0:
            add_to_tree(nodes_ptr, n_tiles, own, parents_ptr, JOINED=True)


def find_components(rows: Candidates, order: torch.Tensor, rules: Rules, status: Status) -> torch.Tensor:
    """Return parents with one tree for each component. `order` keeps similar rows together."""
    tree, parents = build_leaves(rows, order, status, score_threshold=rules.score_threshold, weighted=True)
    linking = parents, rules.iou_threshold, int(rules.ios)
    # Neighbours in the order make most of the links, so the walk then finds whole subtrees joined.
    launch(_link_tiles, tree.n_tiles, *tree, *linking, near=1, **ONE_WARP)
    if tree.n_tiles > 2:
        launch(_link_tiles, count_tasks(tree.n_tiles, _TASKS), *tree, *linking, near=0, **ONE_WARP)
    return parents
