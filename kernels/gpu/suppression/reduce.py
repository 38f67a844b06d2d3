"""From a forest of rows to regions: corner alignment and weighted means.

Sums are in 64-bit fixed point, so they need no sort and their bits never depend on the schedule. With n
members, a term's rounding is n / 2**60 of the largest that one can be.
"""

import torch
import triton
import triton.language as tl

from quadnms._core.contracts import MEAN, SUM, Candidates, Merging, Regions
from quadnms.kernels.gpu.geometry.quads import any_lane, choose, shifted
from quadnms.kernels.gpu.primitives.compact import Status
from quadnms.kernels.gpu.primitives.fixed_point import scaled, to_fixed
from quadnms.kernels.gpu.primitives.runs import add_by_run, find_runs, run_lengths
from quadnms.kernels.gpu.runtime.launch import block_indices, ceil_div, kernel, launch, optional
from quadnms.kernels.gpu.suppression.tally import load_members, load_tally, region_of, tally_regions

_MEAN, _SUM = tl.constexpr(MEAN), tl.constexpr(SUM)
#: A region's int64 sums: 8 weighted moves from the best member, weight, score shortfall, members added.
_SUMS = tl.constexpr(11)


@triton.jit
def _nearest_order(x: tl.tuple, y: tl.tuple, to_x: tl.tuple, to_y: tl.tuple) -> tl.tuple:
    """Put corners in whichever of their 8 orders lies nearest to another quad's, as the CPU does."""
    u, v, to_u, to_v = shifted(x, x[0]), shifted(y, y[0]), shifted(to_x, to_x[0]), shifted(to_y, to_y[0])
    best_x, best_y, best_fit = x, y, tl.full(x[0].shape, float("-inf"), tl.float64)
    for way in tl.static_range(1, 4, 2):
        for k in tl.static_range(4):
            fit = u[(k + way) % 4] * to_u[1] + v[(k + way) % 4] * to_v[1]
            fit += u[(k + 2) % 4] * to_u[2] + v[(k + 2) % 4] * to_v[2]
            fit += u[(k + 3 * way) % 4] * to_u[3] + v[(k + 3 * way) % 4] * to_v[3]
            better = fit > best_fit
            best_x = choose(better, (x[k], x[(k + way) % 4], x[(k + 2) % 4], x[(k + 3 * way) % 4]), best_x)
            best_y = choose(better, (y[k], y[(k + way) % 4], y[(k + 2) % 4], y[(k + 3 * way) % 4]), best_y)
            best_fit = tl.where(better, fit, best_fit)
    return best_x, best_y


@triton.jit
def _add_members(
    sums: tl.tensor, own: tl.tuple, best: tl.tuple, exponents: tl.tuple, runs: tl.tuple
) -> tl.tensor:
    """Sum differences from the best member, so that equal members average exactly. At the end of each run,
    return how many of its region's members are now added. Their sums can then be read as volatile."""
    x, y, score, count = own
    _, to_x, to_y, top = best
    for_move, for_weight, for_shortfall = exponents
    x, y = _nearest_order(x, y, to_x, to_y)
    weight = scaled(tl.where(top > 0, score * count, 1.0), for_weight)
    for corner in tl.static_range(4):
        add_by_run(sums + 2 * corner, to_fixed(scaled(x[corner] - to_x[corner], for_move) * weight), runs)
        add_by_run(sums + 2 * corner + 1, to_fixed(scaled(y[corner] - to_y[corner], for_move) * weight), runs)
    add_by_run(sums + 8, to_fixed(weight), runs)
    add_by_run(sums + 9, to_fixed(scaled(top - score, for_shortfall) * count), runs)
    tl.debug_barrier()  # a run's last lane counts for all, so its release must cover their sums too
    lengths = run_lengths(runs)
    return tl.atomic_add(sums + 10, lengths, runs[1], sem="acq_rel") + lengths


@triton.jit
def _load_sum(at: tl.tensor, mask: tl.tensor) -> tl.tensor:
    return tl.load(at, mask, 0, volatile=True).to(tl.float64)


@kernel
def _reduce(
    quads_ptr: tl.tensor,
    scores_ptr: tl.tensor,
    counts_ptr: tl.tensor,
    has_counts: tl.int32,
    groups_ptr: tl.tensor,
    has_groups: tl.int32,
    out_quads_ptr: tl.tensor,
    out_scores_ptr: tl.tensor,
    out_counts_ptr: tl.tensor,
    out_groups_ptr: tl.tensor,
    labels_ptr: tl.tensor,
    roots_ptr: tl.tensor,
    tallies_ptr: tl.tensor,
    totals_ptr: tl.tensor,
    sums_ptr: tl.tensor,
    n_rows: tl.int64,
    size: tl.int64,
    mode: tl.int32,
) -> None:
    """The lane that adds a region's last members writes it. Places past the last are zeros, in group -1."""
    rows, columns = block_indices(32), (quads_ptr, scores_ptr)
    roots = tl.load(roots_ptr + rows, rows < n_rows, -1)
    regions = region_of(tallies_ptr, totals_ptr, roots).to(tl.int64)
    regions = tl.where(regions < size, regions, -1)
    member = regions >= 0
    if any_lane(member):
        best, counts, exponents = load_tally(columns, tallies_ptr, roots, member)
        x, y, score, _ = load_members(columns, rows, member)
        own = x, y, score, tl.load(counts_ptr + rows, member & (has_counts != 0), 1).to(tl.float64)
        sums, runs = sums_ptr + regions * _SUMS, find_runs(regions.to(tl.int32))
        last = runs[1] & (_add_members(sums, own, best, exponents, runs) == counts[1])

        best_row, best_x, best_y, top = best
        for_move, for_weight, for_shortfall = exponents
        weight = _load_sum(sums + 8, last)
        for field in tl.static_range(8):
            corner = (best_y if field % 2 else best_x)[field // 2]
            move = scaled(_load_sum(sums + field, last) / tl.where(last, weight, 1.0), -for_move)
            tl.store(out_quads_ptr + regions * 8 + field, corner + move, last)
        mean = top - scaled(_load_sum(sums + 9, last) / counts[0], -for_shortfall)
        score = tl.where((mode == _SUM) & (top > 0), scaled(weight, -for_weight), top)
        tl.store(out_scores_ptr + regions, tl.where(mode == _MEAN, mean, score), last)
        tl.store(out_counts_ptr + regions, counts[0], last)
        tl.store(out_groups_ptr + regions, tl.load(groups_ptr + best_row, last & (has_groups != 0), 0), last)

    tl.store(labels_ptr + rows, regions, rows < n_rows)
    padding = (rows >= tl.load(totals_ptr + n_rows - 1, n_rows > 0, 0)) & (rows < size)
    for field in tl.static_range(8):
        tl.store(out_quads_ptr + rows * 8 + field, 0.0, padding)
    tl.store(out_scores_ptr + rows, 0.0, padding)
    tl.store(out_counts_ptr + rows, 0, padding)
    tl.store(out_groups_ptr + rows, -1, padding)


def reduce_regions(
    rows: Candidates,
    parents: torch.Tensor,
    merging: Merging,
    status: Status,
    *,
    capacity: int | None,
    by_group: torch.Tensor | None,
) -> Regions:
    """Make a region of each tree of `parents`, in the order of their roots: by row, or as in `by_group`."""
    n_rows, dtype = parents.shape[0], getattr(torch, merging.dtype)
    tallies, totals = tally_regions(rows, parents, status, by_group)
    size = status.size(capacity)
    floats = tallies.new_empty(size, 4, 2, dtype=dtype), tallies.new_empty(size, dtype=dtype)
    regions = Regions(*floats, tallies.new_empty(size), tallies.new_empty(size), tallies.new_empty(n_rows))
    launch(
        _reduce,
        ceil_div(max(n_rows, size), 32),
        rows.shapes,
        rows.scores,
        *optional(rows.counts, tallies),
        *optional(rows.groups, tallies),
        *regions,
        roots_ptr=parents,
        tallies_ptr=tallies,
        totals_ptr=totals,
        sums_ptr=tallies.new_zeros(min(size, n_rows) * _SUMS.value),
        n_rows=n_rows,
        size=size,
        mode=merging.mode,
        num_warps=1,
        enable_fp_fusion=False,  # so that corner orders tie where they do on the CPU
    )
    return regions
