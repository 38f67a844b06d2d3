"""Which rows take part, their outlines, and an order that keeps similar shapes together."""

from typing import NamedTuple

import torch
import triton
import triton.language as tl

from quadnms.kernels.gpu.geometry.quads import choose, outline, quad_area, store_corners
from quadnms.kernels.gpu.primitives.compact import Status, report_invalid
from quadnms.kernels.gpu.runtime.launch import as_float64, block_indices, kernel, launch
from quadnms.kernels.gpu.search.links import fold_group, long_axis

#: The owner of an item that takes no part, and of one that the greedy scan has yet to decide.
LEFT_OUT, UNDECIDED = tl.constexpr(-1), tl.constexpr(-2)
_BLOCK = 128


class Items(NamedTuple):
    """The rows, or for the greedy scan the rows by descending score."""

    outlines: torch.Tensor  # (N, 8); a point for an item that can link with nothing
    owners: torch.Tensor  # int32: LEFT_OUT, else the item itself, or UNDECIDED when ranked
    keys: torch.Tensor  # int64; sorted by these, neighbours are of one group, size, direction and place
    groups: torch.Tensor | None
    boxes: bool


def or_unused(column: torch.Tensor | None, status: Status) -> tuple[torch.Tensor, int]:
    """An optional int64 column as a pointer and a flag, so that a kernel compiles once for both cases."""
    return (status.tensor, 0) if column is None else (column, 1)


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
def _select(
    shapes_ptr: tl.tensor,
    scores_ptr: tl.tensor,
    groups_ptr: tl.tensor,
    has_groups: tl.int32,
    counts_ptr: tl.tensor,
    has_counts: tl.int32,
    ranking_ptr: tl.tensor,
    ranked: tl.int32,
    outlines_ptr: tl.tensor,
    owners_ptr: tl.tensor,
    keys_ptr: tl.tensor,
    status_ptr: tl.tensor,
    n_rows: tl.int64,
    threshold: tl.float64,
    weighs: tl.int32,
    BOXES: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    items = block_indices(BLOCK)
    inside = items < n_rows
    rows = tl.where(ranked != 0, tl.load(ranking_ptr + items, inside & (ranked != 0), 0), items)
    score = tl.load(scores_ptr + rows, inside, 0).to(tl.float64)
    wanted = inside & ~(score < as_float64(threshold))
    x, y, valid = outline(shapes_ptr, rows, wanted, BOXES)
    valid &= tl.where(weighs != 0, (score >= 0) & (score < float("inf")), score == score)
    valid &= tl.load(counts_ptr + rows, wanted & (has_counts != 0), 1) > 0
    report_invalid(status_ptr, rows, wanted & ~valid)
    selected = wanted & valid
    tl.store(
        owners_ptr + items, tl.where(selected, tl.where(ranked != 0, UNDECIDED, items), LEFT_OUT), inside
    )

    nowhere = tl.zeros([BLOCK], tl.float64)
    x, y = (
        choose(selected, x, (nowhere, nowhere, nowhere, nowhere)),
        choose(selected, y, (nowhere, nowhere, nowhere, nowhere)),
    )
    store_corners(outlines_ptr, items, x, y, inside)
    area = quad_area(x, y)
    key = _sort_key(x, y, area, tl.load(groups_ptr + rows, selected & (has_groups != 0), 0), has_groups)
    tl.store(keys_ptr + items, tl.where(area > 0, key, 0x7FFFFFFFFFFFFFFF), inside)


def select(
    shapes: torch.Tensor,
    scores: torch.Tensor,
    groups: torch.Tensor | None,
    counts: torch.Tensor | None,
    threshold: float,
    weighs: bool,
    status: Status,
    ranking: torch.Tensor | None = None,
) -> Items:
    """Validate rows and report to `status`. With `weighs`, scores must be usable as weights."""
    n_rows, boxes = len(scores), shapes.ndim == 2
    outlines = shapes.new_empty(n_rows, 8)
    owners, keys = shapes.new_empty(n_rows, dtype=torch.int32), shapes.new_empty(n_rows, dtype=torch.int64)
    launch(
        _select,
        triton.cdiv(n_rows, _BLOCK),
        *(
            shapes,
            scores,
            *or_unused(groups, status),
            *or_unused(counts, status),
            *or_unused(ranking, status),
        ),
        *(outlines, owners, keys, status.tensor, n_rows, threshold, int(weighs), boxes, _BLOCK),
        enable_fp_fusion=False,
    )
    return Items(
        outlines, owners, keys, groups if groups is None or ranking is None else groups[ranking], boxes
    )
