"""Connected components of listed pairs."""

import torch
import triton.language as tl

from quadnms._core.contracts import Candidates
from quadnms.kernels.gpu.primitives.compact import Status
from quadnms.kernels.gpu.primitives.union_find import union
from quadnms.kernels.gpu.runtime.launch import block_indices, ceil_div, kernel, launch, optional
from quadnms.kernels.gpu.search.rows import LEFT_OUT, select

_ROWS, _EDGES = 128, 32


@kernel
def _select_rows(
    quads_ptr: tl.tensor,
    scores_ptr: tl.tensor,
    counts_ptr: tl.tensor,
    has_counts: tl.int32,
    parents_ptr: tl.tensor,
    status_ptr: tl.tensor,
    n_rows: tl.int64,
    score_threshold: tl.float64,
    BLOCK: tl.constexpr,
) -> None:
    rows, columns = block_indices(BLOCK), (quads_ptr, scores_ptr, counts_ptr, has_counts)
    weighted = n_rows > 0
    select(columns, rows, rows < n_rows, (score_threshold, weighted), parents_ptr, status_ptr, BOXES=False)


def select_rows(rows: Candidates, score_threshold: float, status: Status) -> torch.Tensor:
    """Validate the rows, and return parents in which each that takes part stands alone."""
    n_rows = len(rows.scores)
    parents = rows.scores.new_empty(n_rows, dtype=torch.int32)
    launch(
        _select_rows,
        ceil_div(n_rows, _ROWS),
        rows.shapes,
        rows.scores,
        *optional(rows.counts, status.tensor),
        parents_ptr=parents,
        status_ptr=status.tensor,
        n_rows=n_rows,
        score_threshold=score_threshold,
        BLOCK=_ROWS,
    )
    return parents


@kernel
def _join_edges(parents_ptr: tl.tensor, edges_ptr: tl.tensor, n_edges: tl.int64, BLOCK: tl.constexpr) -> None:
    edges = block_indices(BLOCK)
    mask = edges < n_edges
    a = tl.load(edges_ptr + 2 * edges, mask, 0).to(tl.int32)
    b = tl.load(edges_ptr + 2 * edges + 1, mask, 0).to(tl.int32)
    a = tl.load(parents_ptr + a, mask, LEFT_OUT, volatile=True)
    b = tl.load(parents_ptr + b, mask, LEFT_OUT, volatile=True)
    union(parents_ptr, a, b, (a != LEFT_OUT) & (b != LEFT_OUT))


def join_edges(edges: torch.Tensor, parents: torch.Tensor) -> None:
    """Join the two ends of each edge. One with an end that is left out joins nothing."""
    launch(_join_edges, ceil_div(len(edges), _EDGES), parents, edges, len(edges), _EDGES, num_warps=1)
