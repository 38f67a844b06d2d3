"""The list of linked pairs."""

import torch
import triton.language as tl

from quadnms._core.contracts import PAIRS_PER_ROW, Candidates, Rules
from quadnms.kernels.gpu.geometry.quads import any_lane
from quadnms.kernels.gpu.primitives.compact import Status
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
from quadnms.kernels.gpu.search.order import spatial_order
from quadnms.kernels.gpu.search.tree import build_leaves, build_levels
from quadnms.kernels.gpu.search.walk import (
    close_nodes,
    count_parts,
    count_tasks,
    in_part,
    linked,
    lowest_bit,
    next_tile,
    word_of,
)

_TASKS = 2048


@kernel
def _list_pairs(
    nodes_ptr: tl.tensor,
    outlines_ptr: tl.tensor,
    groups_ptr: tl.tensor,
    has_groups: tl.int32,
    n_tiles: tl.int32,
    threshold: tl.float64,
    ios: tl.int32,
    count_ptr: tl.tensor,
    keys_ptr: tl.tensor,
    capacity: tl.int64,
    limit: tl.int64,
) -> None:
    """Write as many pairs as fit, in any order, and count them all, or until there are more than `limit`."""
    tree, rule = (nodes_ptr, outlines_ptr, groups_ptr, has_groups, n_tiles), (as_float64(threshold), ios)
    lanes, n_used = lane_numbers(), tiles_in_use(nodes_ptr)
    n_parts = count_parts(n_used, tl.num_programs(0))
    own, part = tl.program_id(0) // n_parts, tl.program_id(0) % n_parts
    if own < n_used:
        own_at = node_at(nodes_ptr, own, lanes)
        rows = load_row(own_at)
        ranks, used = load_rank(own_at)
        around, below = enclose(load_bound(own_at), used), tl.where(used, ranks, 0)
        tile, count = tl.load(top_at(nodes_ptr)), tl.full([], 0, tl.int64)
        firsts, pending = tl.zeros([32], tl.int32), tl.zeros([32], tl.int32)
        while (tile >= 0) & (count <= limit):
            at = node_at(nodes_ptr, tile, lanes)
            close = (load_rank(at)[0] < tl.max(below)) & may_link(around, load_bound(at), rule[0], ios)
            words = close_nodes(
                tree, own, tile, word_of(close & in_part(tree, tile, part, n_parts)), below, rule
            )
            while (tile < n_tiles) & any_lane(words != 0):
                others = load_row(node_at(nodes_ptr, tile, lowest_bit(words)))
                links = linked(tree, own, tile, words, rule, BOXES=False)
                words &= words - 1
                found = links.to(tl.int64)
                count = tl.atomic_add(count_ptr, tl.sum(found), sem="relaxed")
                places = count + tl.cumsum(found, 0) - 1
                keys = tl.minimum(rows, others).to(tl.int64) << 32 | tl.maximum(rows, others).to(tl.int64)
                tl.store(keys_ptr + places, keys, links & (places < capacity))
            tile, firsts, pending = next_tile(tree, tile, words, firsts, pending)


def adjacency(
    quads: torch.Tensor, groups: torch.Tensor | None, rules: Rules, limit: int
) -> tuple[torch.Tensor | None, int]:
    """Return the sorted pairs, or None if there are more than `limit`, and the lowest invalid row or -1."""
    status, rows = Status(quads.device), Candidates(quads, quads.new_zeros(len(quads)), groups, None)
    tree, _ = build_leaves(rows, spatial_order(rows, 0.0), status, score_threshold=0.0, weighted=False)
    build_levels(tree)

    def list_pairs(capacity: int) -> torch.Tensor:
        keys = status.tensor.new_empty(capacity)
        launch(
            _list_pairs,
            count_tasks(tree.n_tiles, _TASKS),
            *tree,
            threshold=rules.iou_threshold,
            ios=int(rules.ios),
            count_ptr=status.tensor[:1].zero_(),
            keys_ptr=keys,
            capacity=capacity,
            limit=limit,
            **ONE_WARP,
        )
        return keys

    keys = list_pairs(min(PAIRS_PER_ROW * len(quads), limit))
    count = status.size(None)
    if count > limit:
        return None, status.invalid()
    keys = (keys[:count] if count <= len(keys) else list_pairs(count)).sort().values
    return torch.stack([keys >> 32, keys & 0xFFFFFFFF], 1), status.invalid()
