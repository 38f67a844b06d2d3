"""Sampling polygons along the centre lines that the CPU's module of this name plans."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import triton.language as tl

from quadnms.kernels.gpu.imaging.crops import locate, warp_crops
from quadnms.kernels.gpu.imaging.sampling import COLUMNS, ROWS, WARPS, sample, store_planes, tile
from quadnms.kernels.gpu.runtime.launch import ceil_div, kernel, launch


def warp_strips(
    image: torch.Tensor, strips: Any, shape: tuple[int, ...], colours: Sequence[float], swap: bool, dtype: str
) -> torch.Tensor:
    """As on the CPU, with `strips` on the host. One launch fills the straight crops, and one the curved."""
    (lines, warps, widths, _), (height, width) = strips, shape[2:]
    curved = lines.counts.nonzero()[0]
    straight = widths * (lines.counts == 0)
    warps, straight = (torch.from_numpy(array).to(image.device) for array in (warps, straight))
    out = warp_crops(image, warps, straight, height, width, colours, swap, dtype)
    if not len(curved):
        return out
    # Each curved crop's whole-pixel origin, row and width, and each column's centre and normal.
    heads, rays = np.empty((len(curved), 4)), np.zeros((len(curved), 4, width), np.float32)
    for place, row in enumerate(curved.tolist()):
        knots, n = lines.knots[row, :, : lines.counts[row]], widths[row]
        lengths = np.append(0, abs(np.diff(knots[0])).cumsum())
        centres, downs = (np.interp(np.arange(n) * (lengths[-1] / n), lengths, part) for part in knots)
        x, y = np.clip([centres[0].real, centres[0].imag], 0, [image.shape[1] - 1, image.shape[0] - 1]) // 1
        heads[place] = x, y, row, n
        rays[place, :, :n] = centres.real - x, centres.imag - y, downs.real, downs.imag
    plan = (torch.from_numpy(array).to(image.device) for array in (heads, rays))
    n_programs = len(curved) * ceil_div(height, ROWS) * ceil_div(width, COLUMNS)
    arguments = (out, image, *plan, height, width, *image.shape[:2], tuple(colours), int(swap))
    launch(_follow, n_programs, *arguments, image.shape[2], ROWS, COLUMNS, num_warps=WARPS)
    return out


@kernel
def _follow(
    out_ptr: tl.tensor,
    pixels_ptr: tl.tensor,
    heads_ptr: tl.tensor,
    rays_ptr: tl.tensor,
    out_height: tl.int32,
    out_width: tl.int32,
    height: tl.int32,
    width: tl.int32,
    colours: tl.tuple,
    swap: tl.int32,
    CHANNELS: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    strip, _, first_column, rows, columns = tile(out_height, out_width, ROWS, COLUMNS)
    head_ptr = heads_ptr + strip * 4
    crop, crop_width = tl.load(head_ptr + 2).to(tl.int64), tl.load(head_ptr + 3).to(tl.int32)
    if first_column < crop_width:
        stride = out_width.to(tl.int64)
        ray_ptrs = rays_ptr + strip * 4 * stride + tl.minimum(columns, crop_width - 1)
        down = 2 * rows.to(tl.float32) / out_height - 1
        x, right_weight = locate(tl.load(ray_ptrs) + tl.load(ray_ptrs + 2 * stride) * down, head_ptr, width)
        y, lower_weight = locate(
            tl.load(ray_ptrs + stride) + tl.load(ray_ptrs + 3 * stride) * down, head_ptr + 1, height
        )
        values = sample(
            pixels_ptr, width, x, y, right_weight, lower_weight, columns < crop_width, colours, CHANNELS
        )
        store_planes(out_ptr, out_height, out_width, crop, rows, columns, values, swap)
