"""An order of the rows that keeps similar shapes together, whatever order they came in."""

import torch
import triton
import triton.language as tl

from quadnms._core.contracts import Candidates
from quadnms.kernels.gpu.geometry.quads import outline, quad_area
from quadnms.kernels.gpu.runtime.launch import as_float64, block_indices, ceil_div, kernel, launch, optional
from quadnms.kernels.gpu.search.bounds import fold_group, long_axis

_BLOCK = 128


@triton.jit
def _spread_bits(coordinate: tl.tensor) -> tl.tensor:
    """The low 28 bits of a cell number, with a gap after each."""
    word = (tl.minimum(tl.maximum(coordinate, -1e15), 1e15).to(tl.int64) + 0x15555) & 0xFFFFFFF
    word = (word | (word << 16)) & 0x0000FFFF0000FFFF
    word = (word | (word << 8)) & 0x00FF00FF00FF00FF
    word = (word | (word << 4)) & 0x0F0F0F0F0F0F0F0F
    word = (word | (word << 2)) & 0x3333333333333333
    return (word | (word << 1)) & 0x5555555555555555


@triton.jit
def _sort_key(
    x: tl.tuple, y: tl.tuple, area: tl.tensor, group: tl.tensor, has_groups: tl.tensor
) -> tl.tensor:
    """Group, size class, direction if thin, and the centre's Morton code on a grid that suits the size.

    Fields wrap around, so an outlier cannot squeeze the rest together. A collision only costs time.
    """
    size = area.to(tl.int64, bitcast=True) >> 54  # one class for each factor of 16 in area
    scale = ((1534 - 2 * size) << 52).to(tl.float64, bitcast=True)
    column, row = (x[0] + x[1] + x[2] + x[3]) * scale, (y[0] + y[1] + y[2] + y[3]) * scale
    cell = _spread_bits(column) | (_spread_bits(row) << 1)
    cos, sin, length = long_axis(x, y)
    turn = tl.where(cos * sin < 0, -sin * sin, sin * sin)  # from -1 to 1 as the direction turns
    direction = tl.where(length * length > 24 * area, (8.5 + 7 * turn).to(tl.int64), 0)
    kind = (size & 7) << 4 | direction
    grouped = fold_group(group) << 47 | kind << 40 | (cell & 0xFFFFFFFFFF)
    return tl.where(has_groups != 0, grouped, kind << 56 | cell)


@kernel
def _write_keys(
    shapes_ptr: tl.tensor,
    scores_ptr: tl.tensor,
    groups_ptr: tl.tensor,
    has_groups: tl.int32,
    ranking_ptr: tl.tensor,
    ranked: tl.int32,
    keys_ptr: tl.tensor,
    n_rows: tl.int64,
    score_threshold: tl.float64,
    BOXES: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    items = block_indices(BLOCK)
    inside = items < n_rows
    rows = tl.where(ranked != 0, tl.load(ranking_ptr + items, inside & (ranked != 0), 0), items)
    wanted = inside & (tl.load(scores_ptr + rows, inside, 0).to(tl.float64) >= as_float64(score_threshold))
    x, y, finite = outline(shapes_ptr, rows, wanted, BOXES)
    area = quad_area(x, y)
    key = _sort_key(x, y, area, tl.load(groups_ptr + rows, wanted & (has_groups != 0), 0), has_groups)
    tl.store(keys_ptr + items, tl.where(finite & (area > 0), key, 0x7FFFFFFFFFFFFFFF), inside)


def spatial_order(
    rows: Candidates, score_threshold: float, ranking: torch.Tensor | None = None
) -> torch.Tensor:
    """Sort the rows, or the places of `ranking`. Those that can link with nothing come last."""
    n_rows = len(rows.scores)
    keys = rows.scores.new_empty(n_rows, dtype=torch.int64)
    launch(
        _write_keys,
        ceil_div(n_rows, _BLOCK),
        rows.shapes,
        rows.scores,
        *optional(rows.groups, keys),
        *optional(ranking, keys),
        keys_ptr=keys,
        n_rows=n_rows,
        score_threshold=score_threshold,
        BOXES=rows.shapes.ndim == 2,
        BLOCK=_BLOCK,
    )
    return keys.argsort(stable=True)
