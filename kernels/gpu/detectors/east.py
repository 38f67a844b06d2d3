"""From EAST-style dense maps to candidate quads."""

import torch
import triton
import triton.language as tl

from quadnms._core.contracts import Head
from quadnms.kernels.gpu.geometry.quads import any_lane, cos_sin, is_finite, store_corners, widened
from quadnms.kernels.gpu.primitives.compact import Status, place_of, report_invalid
from quadnms.kernels.gpu.runtime.launch import as_float64, block_indices, kernel, launch

_BLOCK = 128


@triton.jit
def _four_channels(at: tl.tensor, step: tl.tensor, mask: tl.tensor) -> tl.tuple:
    first, second = tl.load(at, mask, 0), tl.load(at + step, mask, 0)
    return widened((first, second, tl.load(at + 2 * step, mask, 0), tl.load(at + 3 * step, mask, 0)))


@triton.jit
def _rounded(values: tl.tuple, dtype: tl.constexpr) -> tl.tuple:
    return widened((values[0].to(dtype), values[1].to(dtype), values[2].to(dtype), values[3].to(dtype)))


@kernel
def _decode_cells(
    scores_ptr: tl.tensor,
    geometry_ptr: tl.tensor,
    totals_ptr: tl.tensor,
    status_ptr: tl.tensor,
    quads_ptr: tl.tensor,
    out_scores_ptr: tl.tensor,
    image_ids_ptr: tl.tensor,
    size: tl.int64,
    n_cells: tl.int64,
    height: tl.int64,
    width: tl.int64,
    image_step: tl.int64,
    row_step: tl.int64,
    column_step: tl.int64,
    channel_step: tl.int64,
    threshold: tl.float64,
    stride: tl.float64,
    offset: tl.float64,
    turn: tl.float64,
    writing: tl.int32,
    CHANNELS: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """Flag the valid candidates in `totals_ptr`; or, once it holds their running total, write them."""
    cells = block_indices(BLOCK)
    score = tl.load(scores_ptr + cells, cells < n_cells, 0).to(tl.float64)
    wanted = (cells < n_cells) & ~(score < as_float64(threshold))
    valid = wanted
    if any_lane(wanted):
        images, rows, columns = cells // (height * width), cells // width % height, cells % width
        at = geometry_ptr + images * image_step + rows * row_step + columns * column_step
        x0 = (columns.to(tl.float64) + as_float64(offset)) * as_float64(stride)
        y0 = (rows.to(tl.float64) + as_float64(offset)) * as_float64(stride)
        if CHANNELS == 8:
            dx, dy = (
                _four_channels(at, 2 * channel_step, wanted),
                _four_channels(at + channel_step, 2 * channel_step, wanted),
            )
            x, y = (
                (x0 - dx[0], x0 - dx[1], x0 - dx[2], x0 - dx[3]),
                (y0 - dy[0], y0 - dy[1], y0 - dy[2], y0 - dy[3]),
            )
        else:
            top, right, bottom, left = _four_channels(at, channel_step, wanted)
            cos, sin = cos_sin(as_float64(turn) * tl.load(at + 4 * channel_step, wanted, 0).to(tl.float64))
            left_x, left_y, right_x, right_y = (
                x0 - left * cos,
                y0 - left * sin,
                x0 + right * cos,
                y0 + right * sin,
            )
            x = left_x + top * sin, right_x + top * sin, right_x - bottom * sin, left_x - bottom * sin
            y = left_y - top * cos, right_y - top * cos, right_y + bottom * cos, left_y + bottom * cos
        x, y = _rounded(x, quads_ptr.dtype.element_ty), _rounded(y, quads_ptr.dtype.element_ty)
        valid = wanted & is_finite(x) & is_finite(y) & (tl.abs(score) < float("inf"))
        if writing != 0:
            places, placed = place_of(totals_ptr, cells, valid, size)
            store_corners(quads_ptr, places, x, y, placed)
            tl.store(out_scores_ptr + places, score, placed)
            tl.store(image_ids_ptr + places, images, placed)
        else:
            report_invalid(status_ptr, cells, wanted & ~valid)
    tl.store(totals_ptr + cells, valid.to(tl.int64), (cells < n_cells) & (writing == 0))


def _decode(
    scores: torch.Tensor, geometry: torch.Tensor, head: Head, threshold: float, capacity: int | None
) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor, Status]:
    status = Status(scores.device)

    def run(totals: torch.Tensor, out: tuple[torch.Tensor, ...], size: int, writing: int) -> None:
        launch(
            _decode_cells,
            triton.cdiv(scores.numel(), _BLOCK),
            *(scores, geometry, totals, status.tensor, *out, size, scores.numel(), *scores.shape[1:]),
            *(*geometry.stride(), threshold, *head, writing, geometry.shape[3], _BLOCK),
        )

    flags = status.tensor.new_empty(scores.numel())
    run(flags, (geometry, scores, flags), 0, 0)  # the outputs are not touched, and only give their types
    totals = status.count(flags)
    size = status.size(capacity)
    out_scores = scores.new_empty(size) if capacity is None else scores.new_full((size,), -torch.inf)
    out = geometry.new_empty(size, 4, 2), out_scores, flags.new_empty(size)
    run(totals, out, size, 1)
    return *out, status


def decode(
    scores: torch.Tensor, geometry: torch.Tensor, head: Head, threshold: float
) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor, int]:
    """Decode the cells of (B, H, W) scores that reach the threshold. `geometry` is a (B, H, W, C) view.

    Returns the valid ones' quads, scores and image ids, and the lowest invalid cell or -1.
    """
    quads, found_scores, image_ids, status = _decode(scores, geometry, head, threshold, None)
    return quads, found_scores, image_ids, status.invalid()


def decode_padded(
    scores: torch.Tensor, geometry: torch.Tensor, head: Head, threshold: float, capacity: int
) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor, torch.Tensor]:
    """The same without a wait. Padding has a score of -inf, and the last is [how many, the invalid cell]."""
    quads, found_scores, image_ids, status = _decode(scores, geometry, head, threshold, capacity)
    return quads, found_scores, image_ids, status.tensor
