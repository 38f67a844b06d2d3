"""Coordinates between source images and a network's input. Geometry travels as arguments: no copy is made."""

from collections.abc import Sequence

import torch
import triton.language as tl

from quadnms.kernels.gpu.runtime.launch import block_indices, ceil_div, kernel, launch

_BLOCK = 256


def map_shapes(
    shapes: torch.Tensor, image_ids: torch.Tensor | None, runs: Sequence[Sequence[int]], clip: bool
) -> tuple[torch.Tensor, int]:
    """As on the CPU, in one launch for each run. A row whose id is in no run becomes NaN, and is not told."""
    mapped = torch.empty_like(shapes)
    n_values, start = shapes.numel(), 0
    if n_values:
        rows = (mapped, shapes, image_ids, n_values, n_values // shapes.shape[0], runs[-1][0], int(clip))
        for run in runs:
            launch(_map_values, ceil_div(n_values, _BLOCK), *rows, start, *run, _BLOCK)
            start = run[0]
    return mapped, -1


@kernel
def _map_values(
    mapped_ptr: tl.tensor,
    shapes_ptr: tl.tensor,
    image_ids_ptr: tl.tensor,
    n_values: tl.int64,
    row_size: tl.int32,
    n_images: tl.int64,
    clip: tl.int32,
    start: tl.int64,
    end: tl.int64,
    x_before: tl.int32,
    x_times: tl.int32,
    x_over: tl.int32,
    x_after: tl.int32,
    x_limit: tl.int32,
    y_before: tl.int32,
    y_times: tl.int32,
    y_over: tl.int32,
    y_after: tl.int32,
    y_limit: tl.int32,
    BLOCK: tl.constexpr,
) -> None:
    index = block_indices(BLOCK)
    live = index < n_values
    value = tl.load(shapes_ptr + index, live).to(tl.float64)
    is_x = index % 2 == 0
    value = (value - tl.where(is_x, x_before, y_before)) * tl.where(is_x, x_times, y_times)
    value = value / tl.where(is_x, x_over, y_over) + tl.where(is_x, x_after, y_after)
    if clip != 0:
        limit = tl.where(is_x, x_limit, y_limit).to(tl.float64)
        value = tl.where(value < 0, 0.0, tl.where(value > limit, limit, value))
    if image_ids_ptr is not None:
        image = tl.load(image_ids_ptr + index // row_size, live)
        unknown = (image < 0) | (image >= n_images)
        value = tl.where(unknown, float("nan"), value)
        live = live & (unknown | ((image >= start) & (image < end)))
    tl.store(mapped_ptr + index, value, live)
