"""Resizing, padding and normalising in one kernel. Geometry travels as arguments: nothing is copied."""

from collections.abc import Sequence

import torch
import triton
import triton.language as tl

from quadnms.kernels.gpu.imaging.sampling import COLUMNS, ROWS, WARPS, sample, store_planes, tile
from quadnms.kernels.gpu.runtime.launch import as_float64, ceil_div, kernel, launch


def letterbox_into(
    out: torch.Tensor,
    stacks: Sequence[torch.Tensor],
    placements: Sequence[Sequence[int]],
    colours: Sequence[float],
    swap: bool,
) -> None:
    """As on the CPU, in one launch for each stack."""
    out_height, out_width = out.shape[2:]
    n_tiles = ceil_div(out_height, ROWS) * ceil_div(out_width, COLUMNS)
    first = 0
    for stack, (new_height, new_width, top, left) in zip(stacks, placements, strict=True):
        count, height, width, channels = stack.shape
        ratios = (height / new_height, width / new_width)
        sizes = (out_height, out_width, height, width, new_height, new_width, top, left)
        arguments = (out, stack, first, *sizes, *ratios, tuple(colours), int(swap))
        launch(_resize, count * n_tiles, *arguments, channels, ROWS, COLUMNS, num_warps=WARPS)
        first += count


@triton.jit
def _source_position(index: tl.tensor, ratio: tl.tensor, size: tl.tensor) -> tl.tuple:
    """The first of the two source pixels around a resized pixel's centre, and the weight of the second.

    Positions have 32 bits of fraction: float32 is too coarse for large scans, and float64 slow on most cards.
    """
    step = (as_float64(ratio) * 4294967296.0).to(tl.int64)
    position = tl.maximum(index.to(tl.int64) * step + (step >> 1) - 2147483648, 0)
    position = tl.minimum(position, (size - 1).to(tl.int64) << 32)
    weight = position.to(tl.uint32).to(tl.float32) * (1 / 4294967296)
    return (position >> 32).to(tl.int32), weight


@kernel
def _resize(
    out_ptr: tl.tensor,
    pixels_ptr: tl.tensor,
    first_image: tl.int64,
    out_height: tl.int32,
    out_width: tl.int32,
    height: tl.int32,
    width: tl.int32,
    new_height: tl.int32,
    new_width: tl.int32,
    top: tl.int32,
    left: tl.int32,
    y_ratio: tl.float64,
    x_ratio: tl.float64,
    colours: tl.tuple,
    swap: tl.int32,
    CHANNELS: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    image, first_row, first_column, rows, columns = tile(out_height, out_width, ROWS, COLUMNS)
    bottom, right = top + new_height, left + new_width
    meets_rows = (first_row + ROWS > top) & (first_row < bottom)
    if meets_rows & (first_column + COLUMNS > left) & (first_column < right):
        y, lower_weight = _source_position(rows - top, y_ratio, height)
        x, right_weight = _source_position(columns - left, x_ratio, width)
        in_picture = (rows >= top) & (rows < bottom) & (columns >= left) & (columns < right)
        image_ptr = pixels_ptr + image * height * width * CHANNELS
        values = sample(image_ptr, width, x, y, right_weight, lower_weight, in_picture, colours, CHANNELS)
        store_planes(out_ptr, out_height, out_width, first_image + image, rows, columns, values, swap)
    else:
        padding = colours[6], colours[7], colours[8]
        store_planes(out_ptr, out_height, out_width, first_image + image, rows, columns, padding, swap)
