"""From each row's owner to regions: numbering, corner alignment and weighted means.

Rows are sorted by region and summed in a fixed pattern, so the bits never depend on the schedule. Only
integers go through atomics.
"""

import torch
import triton
import triton.language as tl

from quadnms._core import contracts
from quadnms._core.contracts import Regions
from quadnms.kernels.gpu.geometry.quads import any_lane, choose, load_corners, shifted, widened
from quadnms.kernels.gpu.primitives.compact import Status
from quadnms.kernels.gpu.primitives.union_find import find
from quadnms.kernels.gpu.runtime.launch import block_indices, kernel, launch
from quadnms.kernels.gpu.search.rows import or_unused

_MEAN, _SUM = tl.constexpr(contracts.MEAN), tl.constexpr(contracts.SUM)
#: Sorted rows are summed in chunks, so that one huge region is still work for many programs.
_STEPS = tl.constexpr(8)
_CHUNK = tl.constexpr(2**_STEPS.value)
#: A piece is a region's share of a chunk: 8 weighted moves, weight, score shortfall, count.
_PIECE = tl.constexpr(11)
_BLOCK = 128


@triton.jit
def _score_key(scores_ptr: tl.tensor, rows: tl.tensor, mask: tl.tensor) -> tl.tensor:
    """An integer that falls as a score, which is not negative, rises."""
    return -tl.abs(tl.load(scores_ptr + rows, mask, 0).to(tl.float64)).to(tl.int64, bitcast=True)


@kernel
def _find_extremes(
    parents_ptr: tl.tensor,
    scores_ptr: tl.tensor,
    extremes_ptr: tl.tensor,
    n_rows: tl.int64,
    BLOCK: tl.constexpr,
) -> None:
    """Point each row at its root, and give the root its region's first row and best score."""
    rows = block_indices(BLOCK)
    member = tl.load(parents_ptr + rows, rows < n_rows, -1) >= 0
    roots = find(parents_ptr, rows.to(tl.int32), member)
    tl.atomic_min(parents_ptr + rows, roots, member, sem="relaxed")
    at = extremes_ptr + roots.to(tl.int64) * 3
    tl.atomic_min(at, rows, member, sem="relaxed")
    tl.atomic_min(at + 1, _score_key(scores_ptr, rows, member), member, sem="relaxed")


@kernel
def _find_best(
    roots_ptr: tl.tensor,
    scores_ptr: tl.tensor,
    extremes_ptr: tl.tensor,
    firsts_ptr: tl.tensor,
    n_rows: tl.int64,
    BLOCK: tl.constexpr,
) -> None:
    """Give each root the lowest row with the best score, and each row its region's first row, or -1."""
    rows = block_indices(BLOCK)
    roots = tl.load(roots_ptr + rows, rows < n_rows, -1).to(tl.int64)
    member, at = roots >= 0, extremes_ptr + roots * 3
    best = member & (tl.load(at + 1, member, 0) == _score_key(scores_ptr, rows, member))
    tl.atomic_min(at + 2, rows, best, sem="relaxed")
    tl.store(firsts_ptr + rows, tl.load(at, member, -1), rows < n_rows)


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
def _store_sums(at: tl.tensor, values: tl.tensor, behind: tl.tensor, last: tl.tensor) -> None:
    """Add to each value the `behind` values before it, and store the sums of the `last` lanes."""
    lanes = tl.arange(0, _CHUNK)
    for step in tl.static_range(_STEPS):
        values += tl.where(behind >= 1 << step, tl.gather(values, tl.maximum(lanes - (1 << step), 0), 0), 0.0)
    tl.store(at, values, last)


@kernel
def _sum_pieces(
    quads_ptr: tl.tensor,
    scores_ptr: tl.tensor,
    counts_ptr: tl.tensor,
    has_counts: tl.int32,
    roots_ptr: tl.tensor,
    extremes_ptr: tl.tensor,
    order_ptr: tl.tensor,
    totals_ptr: tl.tensor,
    pieces_ptr: tl.tensor,
    spans_ptr: tl.tensor,
    labels_ptr: tl.tensor,
    n_rows: tl.int64,
    size: tl.int64,
) -> None:
    """Sum differences from the best member, so that equal members average exactly."""
    lanes, places = tl.arange(0, _CHUNK), block_indices(_CHUNK)
    rows = tl.load(order_ptr + places, places < n_rows, 0)
    roots = tl.load(roots_ptr + rows, places < n_rows, -1).to(tl.int64)
    regions = tl.load(totals_ptr + places, places < n_rows, 0) - 1
    member = (roots >= 0) & (regions < size)
    tl.store(labels_ptr + rows, tl.where(member, regions, -1), places < n_rows)
    best = tl.load(extremes_ptr + roots * 3 + 2, member, 0)
    has_next = places + 1 < n_rows
    first = member & (tl.load(extremes_ptr + roots * 3, member, 0) == rows)
    last = member & (tl.load(roots_ptr + tl.load(order_ptr + places + 1, has_next, 0), has_next, -1) != roots)
    tl.store(spans_ptr + regions * 3, places // _CHUNK, first)
    tl.store(spans_ptr + regions * 3 + 1, places // _CHUNK, last)
    tl.store(spans_ptr + regions * 3 + 2, best, last)

    own_x, own_y = load_corners(quads_ptr, rows, member)
    best_x, best_y = load_corners(quads_ptr, best, member)
    to_x, to_y = widened(best_x), widened(best_y)
    x, y = _nearest_order(widened(own_x), widened(own_y), to_x, to_y)
    score, top = (
        tl.load(scores_ptr + rows, member, 0).to(tl.float64),
        tl.load(scores_ptr + best, member, 0).to(tl.float64),
    )
    count = tl.load(counts_ptr + rows, member & (has_counts != 0), 1).to(tl.float64)
    weight = tl.where(top > 0, score * count, 1.0)

    start = tl.where(first, lanes, 0)  # spread to the whole region, by doubling
    for step in tl.static_range(_STEPS):
        start = tl.maximum(start, tl.gather(start, tl.maximum(lanes - (1 << step), 0), 0))
    behind, ends_piece = lanes - start, last | (member & (lanes == _CHUNK - 1))
    # Region plus chunk grows from each piece to the next, so it numbers them.
    at = pieces_ptr + (regions + tl.program_id(0)) * _PIECE
    for corner in tl.static_range(4):
        _store_sums(at + 2 * corner, (x[corner] - to_x[corner]) * weight, behind, ends_piece)
        _store_sums(at + 2 * corner + 1, (y[corner] - to_y[corner]) * weight, behind, ends_piece)
    _store_sums(at + 8, weight, behind, ends_piece)
    _store_sums(at + 9, (top - score) * count, behind, ends_piece)
    _store_sums(at + 10, count, behind, ends_piece)


@kernel
def _write_regions(
    quads_ptr: tl.tensor,
    scores_ptr: tl.tensor,
    groups_ptr: tl.tensor,
    has_groups: tl.int32,
    pieces_ptr: tl.tensor,
    spans_ptr: tl.tensor,
    status_ptr: tl.tensor,
    out_quads_ptr: tl.tensor,
    out_scores_ptr: tl.tensor,
    out_counts_ptr: tl.tensor,
    out_groups_ptr: tl.tensor,
    size: tl.int64,
    mode: tl.int32,
    BLOCK: tl.constexpr,
) -> None:
    """Add up each region's pieces in order. Places past the last region are zeros, in group -1."""
    regions, fields = block_indices(BLOCK), tl.arange(0, 8)[None, :]
    real = regions < tl.minimum(size, tl.load(status_ptr))
    chunk, last_chunk = (
        tl.load(spans_ptr + regions * 3, real, 0),
        tl.load(spans_ptr + regions * 3 + 1, real, -1),
    )
    best = tl.load(spans_ptr + regions * 3 + 2, real, 0).to(tl.int64)
    moves, weight = tl.zeros([BLOCK, 8], tl.float64), tl.zeros([BLOCK], tl.float64)
    shortfall, count = weight, weight
    while any_lane(chunk <= last_chunk):
        at, more = pieces_ptr + (regions + chunk) * _PIECE, chunk <= last_chunk
        moves += tl.load(at[:, None] + fields, more[:, None], 0)
        weight += tl.load(at + 8, more, 0)
        shortfall += tl.load(at + 9, more, 0)
        count += tl.load(at + 10, more, 0)
        chunk += 1
    corners = (
        tl.load(quads_ptr + best[:, None] * 8 + fields, real[:, None], 0)
        + moves / tl.where(real, weight, 1.0)[:, None]
    )
    top = tl.load(scores_ptr + best, real, 0).to(tl.float64)
    score = tl.where((mode == _SUM) & (top > 0), weight, top)
    score = tl.where((mode == _MEAN) & real, top - shortfall / count, score)
    inside = regions < size
    tl.store(out_quads_ptr + regions[:, None] * 8 + fields, corners, inside[:, None])
    tl.store(out_scores_ptr + regions, score, inside)
    tl.store(out_counts_ptr + regions, count.to(tl.int64), inside)
    tl.store(
        out_groups_ptr + regions,
        tl.where(real, tl.load(groups_ptr + best, real & (has_groups != 0), 0), -1),
        inside,
    )


def reduce_regions(
    quads: torch.Tensor,
    scores: torch.Tensor,
    groups: torch.Tensor | None,
    counts: torch.Tensor | None,
    parents: torch.Tensor,
    mode: int,
    dtype: str,
    status: Status,
    capacity: int | None,
) -> Regions:
    """Make a region of each tree of `parents`, where -1 marks a row that is left out."""
    n_rows, n_blocks = len(parents), triton.cdiv(len(parents), _BLOCK)
    extremes, firsts = status.tensor.new_full((n_rows, 3), 2**62), torch.empty_like(parents)
    launch(_find_extremes, n_blocks, parents, scores, extremes, n_rows, _BLOCK)
    launch(_find_best, n_blocks, parents, scores, extremes, firsts, n_rows, _BLOCK)
    firsts, order = firsts.sort(stable=True)
    if groups is not None:
        by_group = groups[order].argsort(stable=True)
        firsts, order = firsts[by_group], order[by_group]
    totals = status.count(firsts == order)

    size, n_chunks = status.size(capacity), triton.cdiv(n_rows, _CHUNK.value)
    pieces = quads.new_empty(min(size, n_rows) + n_chunks, _PIECE.value, dtype=torch.float64)
    spans, floats = parents.new_empty(size, 3), getattr(torch, dtype)
    out = Regions(
        quads.new_empty(size, 4, 2, dtype=floats),
        quads.new_empty(size, dtype=floats),
        order.new_empty(size),
        order.new_empty(size),
        order.new_empty(n_rows),
    )
    launch(
        _sum_pieces,
        n_chunks,
        *(quads, scores, *or_unused(counts, status), parents, extremes, order, totals),
        *(pieces, spans, out.labels, n_rows, size),
        num_warps=8,
        enable_fp_fusion=False,  # so that corner orders tie where they do on the CPU
    )
    launch(
        _write_regions,
        triton.cdiv(size, _BLOCK),
        *(
            quads,
            scores,
            *or_unused(groups, status),
            pieces,
            spans,
            status.tensor,
            *out[:4],
            size,
            mode,
            _BLOCK,
        ),
    )
    return out
