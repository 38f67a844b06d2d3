"""The greedy scan of NMS, decided in parallel and wholly on the device.

Items are the rows by descending score. A task is one part of one tile's walk. In each part, an item's blocker
is the best better item that links with it and is not known to be suppressed. If the blocker is kept, it
suppresses the item; if it is suppressed, the task looks for the next. An item with no blocker left in any
part is kept. Each decision is final and is the sequential scan's, whatever the schedule. Programs take the
tasks in turn until all are done, and none ever waits for another.

A lane takes an item's part by swapping its stored blocker for _DONE, and hands it on by swapping one back.
That word is all of the state, and a stale verdict only repeats work, so relaxed atomics are enough. A lock
would need an acquire, with which each idle turn empties the L1 cache that the working warps read from.
"""

from typing import NamedTuple

import torch
import triton
import triton.language as tl

from quadnms._core.contracts import Candidates, Rules
from quadnms.kernels.gpu.geometry.quads import any_lane
from quadnms.kernels.gpu.primitives.compact import Status
from quadnms.kernels.gpu.runtime.launch import ONE_WARP, as_float64, kernel, lane_numbers, launch
from quadnms.kernels.gpu.search.bounds import enclose, may_link
from quadnms.kernels.gpu.search.nodes import (
    load_bound,
    load_rank,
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

#: An H100 holds about 1,000 of these programs at once for quads, and 2,000 for boxes.
_PROGRAMS = 1536
#: An item's verdict is 0 while undecided, KEPT if so, and else KEPT plus how far its leader is ahead of it.
KEPT = tl.constexpr(1)
#: A stored blocker is 0 before a search, or an item + 1, or _DONE if this part is finished or in hand.
_DONE = tl.constexpr(-1)


class Scan(NamedTuple):
    ranking: torch.Tensor  # each item's row
    verdicts: torch.Tensor  # each item's. It stays 0 for one that is left out, or has no area and so is kept
    parents: torch.Tensor  # each row itself, or LEFT_OUT


@triton.jit
def _find_blockers(
    tree: tl.tuple,
    verdicts_ptr: tl.tensor,
    task: tl.tuple,
    below: tl.tensor,
    rule: tl.tuple,
    BOXES: tl.constexpr,
) -> tl.tensor:
    """Each leaf's blocker among the items `below`, or `below` itself if it has none."""
    nodes_ptr, _, _, _, n_tiles = tree
    own, part, n_parts = task
    lanes, tile = lane_numbers(), tl.load(top_at(nodes_ptr))
    around = enclose(load_bound(node_at(nodes_ptr, own, lanes)), below > 0)
    firsts, pending = tl.zeros([32], tl.int32), tl.zeros([32], tl.int32)
    while tile >= 0:
        at = node_at(nodes_ptr, tile, lanes)
        ranks = load_rank(at)[0]
        close = (ranks < tl.max(below)) & may_link(around, load_bound(at), rule[0], rule[1])
        close &= in_part(tree, tile, part, n_parts)
        if tile < n_tiles:
            close &= tl.load(verdicts_ptr + ranks, close, 0, volatile=True) <= KEPT
        words = close_nodes(tree, own, tile, word_of(close), below, rule)
        while (tile < n_tiles) & any_lane(words != 0):
            links = linked(tree, own, tile, words, rule, BOXES)
            below = tl.where(links, tl.gather(ranks, lowest_bit(words), 0), below)
            words = tl.where(links, 0, words & (words - 1))
        tile, firsts, pending = next_tile(tree, tile, words, firsts, pending)
    return below


@triton.jit
def _work_on(
    tree: tl.tuple,
    state: tl.tuple,
    task: tl.tuple,
    find_leaders: tl.tensor,
    rule: tl.tuple,
    BOXES: tl.constexpr,
) -> tl.tensor:
    """Decide what can be decided now, and return the blockers to store."""
    verdicts_ptr, cleared_ptr, blockers = state
    own, _, n_parts = task
    items, used = load_rank(node_at(tree[0], own, lane_numbers()))
    waiting = used & (blockers != _DONE)
    blockers -= 1
    moving = any_lane(waiting)
    while moving:
        verdicts = tl.load(verdicts_ptr + items, waiting, 0, volatile=True)
        theirs = tl.load(verdicts_ptr + blockers, waiting & (blockers >= 0), KEPT + 1, volatile=True)
        below = items - tl.maximum(verdicts - KEPT, 0)  # a suppressed item can only get a better leader
        waiting &= (verdicts == 0) | ((find_leaders != 0) & (blockers < below))
        suppressed, searching = waiting & (theirs == KEPT), waiting & (theirs > KEPT)
        tl.atomic_max(verdicts_ptr + items, items - blockers + KEPT, suppressed, sem="relaxed")
        waiting &= ~suppressed
        moving = any_lane(suppressed | searching)
        # A search is dear, so first let every suppression that is already due take effect.
        if moving & (word_of(suppressed) == 0):
            found = _find_blockers(tree, verdicts_ptr, task, tl.where(searching, below, 0), rule, BOXES)
            blockers, clear = tl.where(searching, found, blockers), searching & (found == below)
            n_clear = tl.atomic_add(cleared_ptr + items, 1, clear, sem="relaxed") + 1
            tl.atomic_max(verdicts_ptr + items, KEPT, clear & (n_clear == n_parts), sem="relaxed")
            waiting &= ~clear
        tl.debug_barrier()
    return tl.where(waiting, blockers + 1, _DONE)


@kernel
def _scan(
    nodes_ptr: tl.tensor,
    outlines_ptr: tl.tensor,
    groups_ptr: tl.tensor,
    has_groups: tl.int32,
    n_tiles: tl.int32,
    verdicts_ptr: tl.tensor,
    cleared_ptr: tl.tensor,
    blockers_ptr: tl.tensor,
    turns_ptr: tl.tensor,
    done_ptr: tl.tensor,
    threshold: tl.float64,
    ios: tl.int32,
    find_leaders: tl.int32,
    BOXES: tl.constexpr,
) -> None:
    """`cleared_ptr` counts each item's parts without a blocker. `turns_ptr` counts the turns taken, and
    `done_ptr` the lanes of tasks that are finished. All start as zeros."""
    tree, rule = (nodes_ptr, outlines_ptr, groups_ptr, has_groups, n_tiles), (as_float64(threshold), ios)
    n_used = tiles_in_use(nodes_ptr)
    n_parts = count_parts(n_used, tl.num_programs(0))
    n_tasks = n_used * n_parts
    # Scalars go through atomics, which one lane does for all: lanes that load for themselves could disagree.
    while (tl.program_id(0) < n_tasks) & (tl.atomic_add(done_ptr, 0, sem="relaxed") < n_tasks * 32):
        number = (tl.atomic_add(turns_ptr, 1, sem="relaxed") & 0x7FFFFFFF) % n_tasks
        at = blockers_ptr + number * 32 + lane_numbers()
        taken = tl.atomic_xchg(at, tl.full([32], _DONE, tl.int32), sem="relaxed")
        if any_lane(taken != _DONE):
            task = number // n_parts, number % n_parts, n_parts
            left = _work_on(tree, (verdicts_ptr, cleared_ptr, taken), task, find_leaders, rule, BOXES)
            tl.atomic_xchg(at, left, left != _DONE, sem="relaxed")
            n_finished = tl.sum(((taken != _DONE) & (left == _DONE)).to(tl.int32))
            if n_finished > 0:
                tl.atomic_add(done_ptr, n_finished, sem="relaxed")


def scan(rows: Candidates, rules: Rules, status: Status, *, find_leaders: bool) -> Scan:
    """Decide every item. For a merge, `find_leaders` gives each its best suppressor, and not just any."""
    ranking = (0.0 - rows.scores).argsort(stable=True)  # the subtraction makes 0.0 and -0.0 one score
    order = spatial_order(rows, rules.score_threshold, ranking)
    tree, parents = build_leaves(
        rows, order, status, score_threshold=rules.score_threshold, weighted=find_leaders, ranking=ranking
    )
    build_levels(tree)
    n_items, n_tasks = tree.n_tiles * 32, count_tasks(tree.n_tiles, _PROGRAMS)
    sizes = n_items, n_items, n_tasks * 32, 32, 32  # the two counters get a cache line each
    verdicts, cleared, blockers, turns, done = parents.new_zeros(sum(sizes)).split(sizes)
    launch(
        _scan,
        min(n_tasks, _PROGRAMS),
        *tree,
        verdicts_ptr=verdicts,
        cleared_ptr=cleared,
        blockers_ptr=blockers,
        turns_ptr=turns,
        done_ptr=done,
        threshold=rules.iou_threshold,
        ios=int(rules.ios),
        find_leaders=int(find_leaders),
        BOXES=rows.shapes.ndim == 2,
        **ONE_WARP,
    )
    return Scan(ranking, verdicts, parents)
