"""A first pass over a forest of rows: number the regions, and find each one's best member and scale."""

import torch
import triton
import triton.language as tl

from quadnms._core.contracts import Candidates
from quadnms.kernels.gpu.geometry.quads import any_lane, greatest, least, load_corners, widened
from quadnms.kernels.gpu.primitives.compact import Status
from quadnms.kernels.gpu.primitives.fixed_point import exponent_of
from quadnms.kernels.gpu.primitives.runs import add_by_run, find_runs, max_by_run
from quadnms.kernels.gpu.primitives.union_find import find
from quadnms.kernels.gpu.runtime.launch import block_indices, ceil_div, kernel, launch, optional


@triton.jit
def _tally_at(tallies_ptr: tl.tensor, roots: tl.tensor) -> tl.tuple:
    """A root's six int64: its place in the order of regions; its region's best member, sum of counts and
    number of members; and 4096 more than the greatest exponent of a weight, and of a weighted coordinate."""
    at = tallies_ptr + roots.to(tl.int64) * 6
    return at, at + 1, at + 2, at + 3, at + 4, at + 5


@triton.jit
def load_members(columns: tl.tuple, rows: tl.tensor, mask: tl.tensor) -> tl.tuple:
    """Corners and score in float64, and the exponent of the largest coordinate."""
    quads_ptr, scores_ptr = columns
    given_x, given_y = load_corners(quads_ptr, rows, mask)
    x, y = widened(given_x), widened(given_y)
    size = tl.maximum(tl.maximum(greatest(x), greatest(y)), -tl.minimum(least(x), least(y)))
    return x, y, tl.load(scores_ptr + rows, mask, 0).to(tl.float64), exponent_of(size)


@kernel
def _tally(
    quads_ptr: tl.tensor,
    scores_ptr: tl.tensor,
    counts_ptr: tl.tensor,
    has_counts: tl.int32,
    order_ptr: tl.tensor,
    has_order: tl.int32,
    standings_ptr: tl.tensor,
    parents_ptr: tl.tensor,
    tallies_ptr: tl.tensor,
    flags_ptr: tl.tensor,
    status_ptr: tl.tensor,
    n_rows: tl.int64,
) -> None:
    """Point each row at its root, fill the roots' tallies, flag the roots in `order`, and count them."""
    places = block_indices(32)
    inside = places < n_rows
    rows = tl.where(has_order != 0, tl.load(order_ptr + places, inside & (has_order != 0), 0), places)
    parents = tl.load(parents_ptr + rows, inside, -1, volatile=True)
    member = parents >= 0
    tl.store(flags_ptr + places, parents == rows, inside)
    n_roots = tl.sum((parents == rows).to(tl.int32)) + (tl.program_id(0) == 0)  # the status starts at -1
    if n_roots > 0:
        tl.atomic_add(status_ptr, n_roots, sem="relaxed")
    if any_lane(member):
        roots = find(parents_ptr, parents, member)
        tl.atomic_min(parents_ptr + rows, roots, roots != parents, sem="relaxed")
        place_at, best_at, count_at, members_at, weight_at, moment_at = _tally_at(tallies_ptr, roots)
        tl.store(place_at, places, roots == rows)

        _, _, score, size = load_members((quads_ptr, scores_ptr), rows, member)
        count = tl.load(counts_ptr + rows, member & (has_counts != 0), 1)
        standing = tl.load(standings_ptr + rows, member, 0).to(tl.int32, bitcast=True) & 0x7FFFFFFF
        weight = exponent_of(score * count.to(tl.float64))
        runs = find_runs(roots)
        max_by_run(best_at, standing.to(tl.int64) << 31 | (0x7FFFFFFF - rows), runs)
        add_by_run(count_at, count, runs)
        add_by_run(members_at, member.to(tl.int32), runs)
        max_by_run(weight_at, weight + 4096, runs)
        max_by_run(moment_at, weight + size + 4096, runs)


@triton.jit
def region_of(tallies_ptr: tl.tensor, totals_ptr: tl.tensor, roots: tl.tensor) -> tl.tensor:
    """Each root's region, or -1 for a row that is left out."""
    return tl.load(totals_ptr + tl.load(_tally_at(tallies_ptr, roots)[0], roots >= 0, 0), roots >= 0, 0) - 1


@triton.jit
def load_tally(columns: tl.tuple, tallies_ptr: tl.tensor, roots: tl.tensor, mask: tl.tensor) -> tl.tuple:
    """The best member, the two counts, and the exponents that bring terms into fixed point.

    A scaled move is within 1, and the scaled weights sum to under 2**62. So do the scaled shortfalls.
    """
    _, best_at, count_at, members_at, weight_at, moment_at = _tally_at(tallies_ptr, roots)
    best = 0x7FFFFFFF - (tl.load(best_at, mask, 0) & 0x7FFFFFFF)
    x, y, top, size = load_members(columns, best, mask)
    count, n_members = tl.load(count_at, mask, 1), tl.load(members_at, mask, 1)
    weight = tl.load(weight_at, mask, 4096).to(tl.int32) - 4096
    moment = tl.load(moment_at, mask, 4096).to(tl.int32) - 4096
    for_move = -1 - tl.maximum(moment - weight, size)
    for_weight = 62 - exponent_of(n_members.to(tl.float64)) - tl.where(top > 0, weight, 1)
    for_shortfall = 62 - exponent_of(count.to(tl.float64)) - exponent_of(top)
    return (best, x, y, top), (count, n_members), (for_move, for_weight, for_shortfall)


def _standings(scores: torch.Tensor) -> torch.Tensor:
    """32 bits for each score that order as those that are not negative do. A float32 is its own."""
    if scores.dtype == torch.float32:
        return scores
    numbers = scores.nan_to_num(-1.0)
    return torch.searchsorted(numbers.sort().values, numbers, out_int32=True)


def tally_regions(
    rows: Candidates, parents: torch.Tensor, status: Status, by_group: torch.Tensor | None
) -> tuple[torch.Tensor, torch.Tensor]:
    """Return the tallies and the running total of roots, and record how many there are in `status`."""
    n_rows = parents.shape[0]
    tallies, flags = status.tensor.new_zeros(n_rows * 6), torch.empty_like(parents)
    if n_rows == 0:
        status.count(flags)
    launch(
        _tally,
        ceil_div(n_rows, 32),
        rows.shapes,
        rows.scores,
        *optional(rows.counts, tallies),
        *optional(by_group, tallies),
        standings_ptr=_standings(rows.scores),
        parents_ptr=parents,
        tallies_ptr=tallies,
        flags_ptr=flags,
        status_ptr=status.tensor,
        n_rows=n_rows,
        num_warps=1,
    )
    return tallies, flags.cumsum_(0)
