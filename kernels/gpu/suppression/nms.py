"""Greedy suppression of quads or upright boxes, decided in parallel and wholly on the device.

Items are numbered by descending score. An item's blocker is the best better item that links with it and is
not known to be suppressed. Without a blocker it is kept; if the blocker is kept, that is its leader; if the
blocker is suppressed, it looks for the next. Each decision is final and is the sequential scan's, whatever
the schedule. Programs visit tiles in turn until all are decided, and none ever waits for another.
"""

import torch
import triton
import triton.language as tl

from quadnms._core.contracts import Rules
from quadnms.kernels.gpu.geometry.quads import any_lane
from quadnms.kernels.gpu.primitives.compact import Status, compact, first_of_each_group
from quadnms.kernels.gpu.runtime.launch import as_float64, kernel, launch
from quadnms.kernels.gpu.search.links import NO_RANK, ONE_WARP, TILE, linked, may_link
from quadnms.kernels.gpu.search.rows import LEFT_OUT, UNDECIDED, Items, select
from quadnms.kernels.gpu.search.tree import grow, next_tile, plant

#: About as many one-warp programs as an H100 holds at once. More would only find the work done.
_PROGRAMS = 1536


@triton.jit
def _best_untried(ranks: tl.tensor, words: tl.tensor, tried: tl.tensor) -> tl.tensor:
    """For each lane, the lowest of `ranks` that is in its word and above `tried`."""
    chosen = ((words[:, None] >> tl.arange(0, TILE)[None, :]) & 1 != 0) & (ranks[None, :] > tried[:, None])
    return tl.min(tl.where(chosen, ranks[None, :], NO_RANK), 1)


@triton.jit
def _find_blockers(
    tree: tl.tuple,
    owners_ptr: tl.tensor,
    own: tl.tensor,
    items: tl.tensor,
    mask: tl.tensor,
    cut: tl.tensor,
    ios: tl.tensor,
    BOXES: tl.constexpr,
) -> tl.tensor:
    """Each item's blocker, or the item itself."""
    outlines_ptr, groups_ptr, has_groups, bounds_ptr, ranks_ptr, children_ptr, n_tiles, tile = tree
    lanes = tl.arange(0, TILE)
    best = tl.where(mask & (tl.load(ranks_ptr + own * TILE + lanes) != NO_RANK), items, -1)
    tiles, pending = lanes * 0, lanes * 0
    while tile >= 0:
        ranks = tl.load(ranks_ptr + tile * TILE + lanes)
        owners = tl.load(owners_ptr + ranks, (tile < n_tiles) & (ranks != NO_RANK), UNDECIDED, volatile=True)
        ranks = tl.where((owners == UNDECIDED) | (owners == ranks), ranks, NO_RANK)
        words = lanes * 0
        if tl.min(ranks) < tl.max(best):
            words = may_link(bounds_ptr, ranks_ptr, own, tile, best, cut, ios)
        if tile < n_tiles:
            others = _best_untried(ranks, words, lanes * 0 - 1)
            while any_lane(others < best):
                links = linked(
                    outlines_ptr, groups_ptr, has_groups, items, others, others < best, cut, ios, BOXES
                )
                best = tl.where(links, others, best)
                others = _best_untried(ranks, words, others)
        tile, tiles, pending = next_tile(children_ptr, n_tiles, tile, words, tiles, pending)
    return tl.where(best < 0, items, best)


@kernel
def _scan(
    outlines_ptr: tl.tensor,
    groups_ptr: tl.tensor,
    has_groups: tl.int32,
    bounds_ptr: tl.tensor,
    ranks_ptr: tl.tensor,
    marks_ptr: tl.tensor,
    children_ptr: tl.tensor,
    n_tiles: tl.int32,
    top: tl.int32,
    owners_ptr: tl.tensor,
    state_ptr: tl.tensor,
    threshold: tl.float64,
    ios: tl.int32,
    BOXES: tl.constexpr,
) -> None:
    """`state_ptr` is zeros: visits made, tiles finished, a flag for each tile, each item's blocker plus 1."""
    tree = outlines_ptr, groups_ptr, has_groups, bounds_ptr, ranks_ptr, children_ptr, n_tiles, top
    finished_ptr, flags_ptr, blockers_ptr = state_ptr + 1, state_ptr + 2, state_ptr + 2 + n_tiles
    while tl.atomic_add(finished_ptr, 0, sem="relaxed") < n_tiles:
        own = (tl.atomic_add(state_ptr, 1, sem="relaxed") & 0x7FFFFFFF) % n_tiles
        nodes = own * TILE + tl.arange(0, TILE)
        items = tl.load(marks_ptr + nodes)
        waiting = tl.load(owners_ptr + items, items >= 0, LEFT_OUT, volatile=True) == UNDECIDED
        blockers = tl.load(blockers_ptr + nodes, volatile=True) - 1
        moving = any_lane(waiting)
        while moving:
            verdicts = tl.load(owners_ptr + blockers, waiting & (blockers >= 0), LEFT_OUT, volatile=True)
            decided = waiting & (blockers >= 0) & (verdicts == blockers)
            searching = waiting & ~decided & (verdicts != UNDECIDED)
            moving = any_lane(decided | searching)
            # A search is dear, so first let every suppression that is already due take effect.
            if moving & (tl.sum(decided.to(tl.int32)) == 0):
                found = _find_blockers(
                    tree, owners_ptr, own, items, searching, as_float64(threshold), ios, BOXES
                )
                blockers, decided = tl.where(searching, found, blockers), searching & (found == items)
                tl.store(blockers_ptr + nodes, blockers + 1, searching & ~decided)
            tl.atomic_max(owners_ptr + items, blockers, decided, sem="relaxed")
            tl.debug_barrier()
            waiting &= ~decided
        if tl.sum(waiting.to(tl.int32)) == 0:
            tl.atomic_add(finished_ptr, 1 - tl.atomic_max(flags_ptr + own, 1, sem="relaxed"), sem="relaxed")


def find_leaders(
    shapes: torch.Tensor,
    scores: torch.Tensor,
    groups: torch.Tensor | None,
    counts: torch.Tensor | None,
    rules: Rules,
    weighs: bool,
    status: Status,
) -> tuple[torch.Tensor, Items]:
    """Return the rows by descending score, and those items, each owned by the best that suppresses it."""
    ranking = (0.0 - scores).argsort(stable=True)  # the subtraction makes 0.0 and -0.0 one score
    items = select(shapes, scores, groups, counts, rules.score_threshold, weighs, status, ranking)
    tree = plant(items, True, status)
    grow(tree)
    state = items.owners.new_zeros(2 + tree.n_tiles * (1 + TILE.value))
    linking = items.owners, state, rules.cut, int(rules.ios), items.boxes
    launch(_scan, min(tree.n_tiles, _PROGRAMS), *tree, *linking, **ONE_WARP)
    return ranking, items


def _nms(
    shapes: torch.Tensor,
    scores: torch.Tensor,
    groups: torch.Tensor | None,
    rules: Rules,
    capacity: int | None,
) -> tuple[torch.Tensor, Status]:
    status = Status(shapes.device)
    ranking, items = find_leaders(shapes, scores, groups, None, rules, False, status)
    kept = items.owners == torch.arange(len(ranking), dtype=torch.int32, device=shapes.device)
    if rules.max_output is not None:
        kept = first_of_each_group(kept, items.groups, rules.max_output)
    return compact(ranking, kept, status, capacity), status


def nms(
    shapes: torch.Tensor, scores: torch.Tensor, groups: torch.Tensor | None, rules: Rules
) -> tuple[torch.Tensor, int]:
    """Return the kept rows by descending score, and the lowest invalid row or -1."""
    kept, status = _nms(shapes, scores, groups, rules, None)
    return kept, status.invalid()


def nms_padded(
    shapes: torch.Tensor, scores: torch.Tensor, groups: torch.Tensor | None, rules: Rules, capacity: int
) -> tuple[torch.Tensor, torch.Tensor]:
    """The same without a wait: `capacity` rows padded with -1, and [how many were kept, the invalid row]."""
    kept, status = _nms(shapes, scores, groups, rules, capacity)
    return kept, status.tensor
