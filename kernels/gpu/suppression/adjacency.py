"""The list of linked pairs."""

import torch
import triton.language as tl

from quadnms._core import contracts
from quadnms._core.contracts import Rules
from quadnms.kernels.gpu.geometry.quads import any_lane
from quadnms.kernels.gpu.primitives.compact import Status
from quadnms.kernels.gpu.runtime.launch import as_float64, kernel, launch
from quadnms.kernels.gpu.search.links import NO_RANK, ONE_WARP, TILE, linked, lowest_bit, may_link
from quadnms.kernels.gpu.search.rows import select
from quadnms.kernels.gpu.search.tree import grow, next_tile, plant


@kernel
def _list_pairs(
    outlines_ptr: tl.tensor,
    groups_ptr: tl.tensor,
    has_groups: tl.int32,
    bounds_ptr: tl.tensor,
    ranks_ptr: tl.tensor,
    marks_ptr: tl.tensor,
    children_ptr: tl.tensor,
    n_tiles: tl.int32,
    top: tl.int32,
    threshold: tl.float64,
    ios: tl.int32,
    count_ptr: tl.tensor,
    keys_ptr: tl.tensor,
    room: tl.int64,
    limit: tl.int64,
) -> None:
    """Write as many pairs as fit, in any order, and count them all, or until there are more than `limit`."""
    cut, lanes, own = as_float64(threshold), tl.arange(0, TILE), tl.program_id(0)
    items, ranks = tl.load(marks_ptr + own * TILE + lanes), tl.load(ranks_ptr + own * TILE + lanes)
    tile, tiles, pending = top, lanes * 0, lanes * 0
    count = tl.full([], 0, tl.int64)
    while (tile >= 0) & (count <= limit):
        words = may_link(bounds_ptr, ranks_ptr, own, tile, tl.where(ranks != NO_RANK, ranks, 0), cut, ios)
        while (tile < n_tiles) & any_lane(words != 0):
            others = tl.load(marks_ptr + tile * TILE + lowest_bit(words))
            links = linked(outlines_ptr, groups_ptr, has_groups, items, others, words != 0, cut, ios, False)
            words &= words - 1
            found = links.to(tl.int64)
            count = tl.atomic_add(count_ptr, tl.sum(found), sem="relaxed")
            places = count + tl.cumsum(found, 0) - 1
            keys = tl.minimum(items, others).to(tl.int64) << 32 | tl.maximum(items, others).to(tl.int64)
            tl.store(keys_ptr + places, keys, links & (places < room))
        tile, tiles, pending = next_tile(children_ptr, n_tiles, tile, words, tiles, pending)


def adjacency(
    quads: torch.Tensor, groups: torch.Tensor | None, rules: Rules, limit: int
) -> tuple[torch.Tensor | None, int]:
    """Return the sorted pairs, or None if there are more than `limit`, and the lowest invalid row or -1."""
    status = Status(quads.device)
    tree = plant(select(quads, quads.new_zeros(len(quads)), groups, None, 0.0, False, status), False, status)
    grow(tree)

    def list_pairs(room: int) -> torch.Tensor:
        keys, count = status.tensor.new_empty(room), status.tensor[:1].zero_()
        launch(
            _list_pairs, tree.n_tiles, *tree, rules.cut, int(rules.ios), count, keys, room, limit, **ONE_WARP
        )
        return keys

    keys = list_pairs(min(contracts.PAIRS_PER_ROW * len(quads), limit))
    count = status.size(None)
    if count > limit:
        return None, status.invalid()
    keys = (keys[:count] if count <= len(keys) else list_pairs(count)).sort().values
    return torch.stack([keys >> 32, keys & 0xFFFFFFFF], 1), status.invalid()
