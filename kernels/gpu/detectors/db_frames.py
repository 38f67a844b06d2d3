"""From a DB box in its map to a quad in its source image, with the CPU's roundings and first corner."""

import itertools
from typing import NamedTuple

import torch
import triton
import triton.language as tl

from quadnms._core.mask_contracts import Frames
from quadnms.kernels.gpu.masks.rectangles import corners_of
from quadnms.kernels.gpu.primitives.compact import report_invalid
from quadnms.kernels.gpu.runtime.launch import block_indices, ceil_div, kernel, launch

#: How a corner is scaled: divided by the map's size first, multiplied by the ratio, or through a `Transform`.
DIVIDE, RATIO, TRANSFORM = map(tl.constexpr, range(3))
_BLOCK = 128
#: Adding and subtracting this rounds a float64 to a whole number, and a half to the even one.
_ROUNDER = tl.constexpr(1.5 * 2**52)


class Axis(NamedTuple):
    """The sizes along x or y, and the address of that axis in an image's row of `write_frames`."""

    in_map: tl.tensor
    in_input: tl.tensor
    in_source: tl.tensor
    frame_ptr: tl.tensor


def common_size(frames: Frames) -> tuple[int, int] | None:
    """The source size, if all images were stretched from one. No table is needed then."""
    sizes = frames.source_sizes
    return (
        sizes[0]
        if isinstance(sizes, list) and frames.resized_sizes is None and len(set(sizes)) == 1
        else None
    )


def write_frames(frames: Frames, n_images: int, status: torch.Tensor, n_pixels: int) -> torch.Tensor:
    """Return (B, 3, 2) source sizes, resized sizes and padding on the device, without a copy from the host.

    They travel as arguments, in a launch for each run of equal images. A size in a tensor that is no positive
    whole number is reported as the pixel `n_pixels`.
    """
    table = torch.empty((n_images, 3, 2), dtype=torch.int32, device=status.device)
    sizes = frames.source_sizes
    if isinstance(sizes, torch.Tensor):
        launch(
            _copy_sizes,
            ceil_div(2 * n_images, _BLOCK),
            table,
            sizes,
            status,
            n_images,
            *sizes.stride(),
            n_pixels,
            _BLOCK,
        )
        return table
    first = 0
    for pairs, images in itertools.groupby(
        zip(sizes, frames.resized_sizes or sizes, frames.padding or sizes, strict=True)
    ):
        count = len(list(images))
        launch(_fill_frames, count, table, first, *itertools.chain(*pairs), num_warps=1)
        first += count
    return table


@kernel
def _fill_frames(
    table_ptr: tl.tensor,
    first: tl.int32,
    height: tl.int32,
    width: tl.int32,
    resized_height: tl.int32,
    resized_width: tl.int32,
    top: tl.int32,
    left: tl.int32,
) -> None:
    values = height, width, resized_height, resized_width, top, left
    for column in tl.static_range(6):
        tl.store(table_ptr + 6 * (first + tl.program_id(0)) + column, values[column])


@kernel
def _copy_sizes(
    table_ptr: tl.tensor,
    sizes_ptr: tl.tensor,
    status_ptr: tl.tensor,
    n_images: tl.int64,
    image_step: tl.int64,
    axis_step: tl.int64,
    n_pixels: tl.int64,
    BLOCK: tl.constexpr,
) -> None:
    images, axes = block_indices(BLOCK) // 2, block_indices(BLOCK) % 2
    sizes = tl.load(sizes_ptr + images * image_step + axes * axis_step, images < n_images, 1).to(tl.float64)
    valid = (sizes >= 1) & (sizes < 2.0**31) & (sizes == tl.floor(sizes))
    report_invalid(status_ptr, images * 0 + n_pixels, ~valid)
    tl.store(table_ptr + 6 * images + axes, tl.where(valid, sizes, 1), images < n_images)


@triton.jit
def _scaled(values: tl.tensor, axis: tl.tuple, scaling: tl.tensor, DTYPE: tl.constexpr) -> tl.tensor:
    source, in_map = axis.in_source.to(tl.float64), axis.in_map.to(tl.float64)
    if scaling == TRANSFORM:
        resized, padding = tl.load(axis.frame_ptr + 2), tl.load(axis.frame_ptr + 4)
        values = (values * axis.in_input / in_map - padding) * source / resized
    elif scaling == RATIO:
        values = values.to(DTYPE).to(tl.float64) * (source / in_map)
    else:  # in the result's dtype
        values = ((values.to(DTYPE).to(tl.float64) / in_map).to(DTYPE) * source.to(DTYPE)).to(tl.float64)
    return values


@triton.jit
def _corner(values: tl.tensor, corner: tl.tensor) -> tl.tensor:
    return tl.sum(tl.where(tl.arange(0, 4) == corner, values, 0))


@triton.jit
def _started_at(values: tl.tensor, first: tl.tensor) -> tl.tensor:
    return tl.gather(values, (tl.arange(0, 4) + first) & 3, 0)


@triton.jit
def _top_left(x: tl.tensor, y: tl.tensor) -> tl.tensor:
    """Where `order_corners` starts a clockwise parallelogram. Lane k has the direction of side k."""
    dx = _started_at(x, 1) - x + (_started_at(x, 2) - _started_at(x, 3))
    dy = _started_at(y, 1) - y + (_started_at(y, 2) - _started_at(y, 3))
    lengths = tl.sqrt(dx * dx + dy * dy)
    dx, dy = dx / tl.where(lengths > 0, lengths, 1), dy / tl.where(lengths > 0, lengths, 1)
    dx, dy = tl.where(lengths > 0, dx, _started_at(dy, 1)), tl.where(lengths > 0, dy, -_started_at(dx, 1))
    longer = (lengths > _started_at(lengths, 1) * (1 + 1e-4)).to(tl.float64)
    return tl.argmax(dx + 1e-4 * longer + 5e-5 * dy, 0)


@triton.jit
def _left_end(x: tl.tensor, y: tl.tensor) -> tl.tensor:
    """For corners from the top-left, the one where a steep line starts. The CPU's `db.py` has the reasons."""
    x0, x1, x3, y0 = _corner(x, 0), _corner(x, 1), _corner(x, 3), _corner(y, 0)
    across_x, across_y, down_x, down_y = x1 - x0, _corner(y, 1) - y0, x3 - x0, _corner(y, 3) - y0
    rising = (_corner(x, 2) < x0) & (-7 * down_x > down_y)
    falling = (x1 < x3) & (
        down_x * down_x + down_y * down_y < 2.25 * (across_x * across_x + across_y * across_y)
    )
    return 3 * rising.to(tl.int32) + falling.to(tl.int32)


@triton.jit
def to_source(
    rectangle: tl.tuple,
    x_axis: tl.tuple,
    y_axis: tl.tuple,
    scaling: tl.tensor,
    start_at_left_end: tl.tensor,
    DTYPE: tl.constexpr,
) -> tl.tuple:
    """The x and y of the four corners, in order."""
    x, y = corners_of(rectangle, tl.arange(0, 4))
    x, y = _scaled(x, x_axis, scaling, DTYPE), _scaled(y, y_axis, scaling, DTYPE)
    first = _top_left(x, y)
    if start_at_left_end != 0:
        first += _left_end(_started_at(x, first), _started_at(y, first))
    return _started_at(x, first), _started_at(y, first)


@triton.jit
def fit_to_image(values: tl.tensor, axis: tl.tuple, round_corners: tl.tensor, inset: tl.tensor) -> tl.tensor:
    values = tl.where(round_corners != 0, values + _ROUNDER - _ROUNDER, values)
    return tl.minimum(tl.maximum(values, 0), (axis.in_source - inset).to(tl.float64))


@triton.jit
def shorter_side(x: tl.tensor, y: tl.tensor) -> tl.tensor:
    """Of the two sides at corner 0."""
    dx, dy = x - _corner(x, 0), y - _corner(y, 0)
    return tl.min(tl.where(tl.arange(0, 4) % 2 == 1, tl.sqrt(dx * dx + dy * dy), float("inf")))
