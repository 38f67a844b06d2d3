"""Greedy suppression of quads or upright boxes: the rows that the scan keeps, or the sets that it makes."""

import torch
import triton.language as tl

from quadnms._core.contracts import Candidates, Rules
from quadnms.kernels.gpu.primitives.compact import Status, compact, first_of_each_group
from quadnms.kernels.gpu.primitives.union_find import union
from quadnms.kernels.gpu.runtime.launch import block_indices, ceil_div, kernel, launch
from quadnms.kernels.gpu.search.rows import LEFT_OUT
from quadnms.kernels.gpu.suppression.greedy import KEPT, scan

_BLOCK = 32


@kernel
def _flag_kept(
    ranking_ptr: tl.tensor,
    verdicts_ptr: tl.tensor,
    parents_ptr: tl.tensor,
    flags_ptr: tl.tensor,
    n_items: tl.int64,
    BLOCK: tl.constexpr,
) -> None:
    items = block_indices(BLOCK)
    inside = items < n_items
    selected = tl.load(parents_ptr + tl.load(ranking_ptr + items, inside, 0)) != LEFT_OUT
    tl.store(flags_ptr + items, selected & (tl.load(verdicts_ptr + items, inside, 0) <= KEPT), inside)


@kernel
def _join_leaders(
    ranking_ptr: tl.tensor,
    verdicts_ptr: tl.tensor,
    parents_ptr: tl.tensor,
    n_items: tl.int64,
    BLOCK: tl.constexpr,
) -> None:
    items = block_indices(BLOCK)
    leaders = items - (tl.load(verdicts_ptr + items, items < n_items, 0) - KEPT)
    led = leaders < items
    rows, leader_rows = tl.load(ranking_ptr + items, led, 0), tl.load(ranking_ptr + leaders, led, 0)
    union(parents_ptr, rows.to(tl.int32), leader_rows.to(tl.int32), led)


def find_leaders(rows: Candidates, rules: Rules, status: Status) -> torch.Tensor:
    """Return parents in which each row is joined with the best kept one that it links with."""
    scanned, n_rows = scan(rows, rules, status, find_leaders=True), len(rows.scores)
    launch(_join_leaders, ceil_div(n_rows, _BLOCK), *scanned, n_rows, _BLOCK, num_warps=1)
    return scanned.parents


def _nms(rows: Candidates, rules: Rules, capacity: int | None) -> tuple[torch.Tensor, Status]:
    status, n_rows = Status(rows.scores.device), len(rows.scores)
    scanned = scan(rows, rules, status, find_leaders=False)
    kept = scanned.ranking.new_empty(n_rows, dtype=torch.bool)
    launch(_flag_kept, ceil_div(n_rows, _BLOCK), *scanned, kept, n_rows, _BLOCK, num_warps=1)
    if rules.max_output is not None:
        groups = None if rows.groups is None else rows.groups[scanned.ranking]
        kept = first_of_each_group(kept, groups, rules.max_output)
    return compact(scanned.ranking, kept, status, capacity), status


def nms(
    shapes: torch.Tensor, scores: torch.Tensor, groups: torch.Tensor | None, rules: Rules
) -> tuple[torch.Tensor, int]:
    """Return the kept rows by descending score, and the lowest invalid row or -1."""
    kept, status = _nms(Candidates(shapes, scores, groups, None), rules, None)
    return kept, status.invalid()


def nms_padded(
    shapes: torch.Tensor, scores: torch.Tensor, groups: torch.Tensor | None, rules: Rules, capacity: int
) -> tuple[torch.Tensor, torch.Tensor]:
    """The same without a wait: `capacity` rows padded with -1, and [how many were kept, the invalid row]."""
    kept, status = _nms(Candidates(shapes, scores, groups, None), rules, capacity)
    return kept, status.tensor
