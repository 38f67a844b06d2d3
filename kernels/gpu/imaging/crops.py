"""Rectifying quads into a padded batch. The CPU's module of this name describes the warps."""

from collections.abc import Sequence

import torch
import triton
import triton.language as tl

from quadnms.kernels.gpu.imaging.sampling import COLUMNS, ROWS, WARPS, sample, store_planes, tile
from quadnms.kernels.gpu.runtime.launch import as_float64, block_indices, ceil_div, kernel, launch

_BLOCK = 128


def plan_crops(
    quads: torch.Tensor, height: int, limit: int, turn_ratio: float, image_height: int, image_width: int
) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor, int, int]:
    """As on the CPU. It waits for the device once."""
    n = quads.shape[0]
    warps = quads.new_empty((n, 14), dtype=torch.float64)
    widths, turned = quads.new_empty(n, dtype=torch.int64), quads.new_empty(n, dtype=torch.bool)
    totals = quads.new_zeros(2, dtype=torch.int64)
    arguments = (
        quads,
        warps,
        widths,
        turned,
        totals,
        n,
        height,
        limit,
        turn_ratio,
        image_height,
        image_width,
    )
    # Without fused multiply-adds, widths and turns are decided on the same bits as on the CPU.
    launch(_plan, ceil_div(n, _BLOCK), *arguments, _BLOCK, enable_fp_fusion=False)
    n_invalid, widest = totals.tolist()
    return warps, widths, turned, n_invalid, widest


def warp_crops(
    image: torch.Tensor,
    warps: torch.Tensor,
    widths: torch.Tensor,
    height: int,
    width: int,
    colours: Sequence[float],
    swap: bool,
    dtype: str,
) -> torch.Tensor:
    """As on the CPU, in one launch."""
    out = image.new_empty((widths.shape[0], 3, height, width), dtype=getattr(torch, dtype))
    n_programs = out.shape[0] * ceil_div(height, ROWS) * ceil_div(width, COLUMNS)
    arguments = (out, image, warps, widths, height, width, *image.shape[:2], tuple(colours), int(swap))
    launch(_warp, n_programs, *arguments, image.shape[2], ROWS, COLUMNS, num_warps=WARPS)
    return out


@triton.jit
def _corner(quad_ptrs: tl.tensor, corner: tl.constexpr, live: tl.tensor) -> tl.tuple:
    x = tl.load(quad_ptrs + 2 * corner, live, 0).to(tl.float64)
    return x, tl.load(quad_ptrs + 2 * corner + 1, live, 0).to(tl.float64)


@triton.jit
def _swap_if(condition: tl.tensor, p: tl.tuple, q: tl.tuple) -> tl.tuple:
    first = tl.where(condition, q[0], p[0]), tl.where(condition, q[1], p[1])
    return first, (tl.where(condition, p[0], q[0]), tl.where(condition, p[1], q[1]))


@triton.jit
def _turn(a: tl.tuple, b: tl.tuple, c: tl.tuple) -> tl.tensor:
    """Twice the area of a triangle, positive if it is clockwise on screen."""
    return (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])


@triton.jit
def _cross(a: tl.tuple, b: tl.tuple, c: tl.tuple, d: tl.tuple) -> tl.tensor:
    """Whether ab crosses cd."""
    return (_turn(a, b, c) * _turn(a, b, d) < 0) & (_turn(c, d, a) * _turn(c, d, b) < 0)


@triton.jit
def _square_distance(a: tl.tuple, b: tl.tuple) -> tl.tensor:
    return (b[0] - a[0]) * (b[0] - a[0]) + (b[1] - a[1]) * (b[1] - a[1])


@triton.jit
def _store_blend(
    term_ptrs: tl.tensor,
    a: tl.tensor,
    b: tl.tensor,
    c: tl.tensor,
    d: tl.tensor,
    v: tl.tensor,
    live: tl.tensor,
) -> None:
    """Write the terms that blend corner values a to d, with the crop's first row at `v`."""
    twist = a - b + c - d
    tl.store(term_ptrs, a + (d - a) * v, live)
    tl.store(term_ptrs + 1, b - a + twist * v, live)
    tl.store(term_ptrs + 2, d - a, live)
    tl.store(term_ptrs + 3, twist, live)


@kernel
def _plan(
    quads_ptr: tl.tensor,
    warps_ptr: tl.tensor,
    widths_ptr: tl.tensor,
    turned_ptr: tl.tensor,
    totals_ptr: tl.tensor,
    n_quads: tl.int64,
    height: tl.int32,
    limit: tl.int32,
    turn_ratio: tl.float64,
    image_height: tl.int32,
    image_width: tl.int32,
    BLOCK: tl.constexpr,
) -> None:
    rows = block_indices(BLOCK)
    live = rows < n_quads
    quad_ptrs, warp_ptrs = quads_ptr + rows * 8, warps_ptr + rows * 14
    a, b = _corner(quad_ptrs, 0, live), _corner(quad_ptrs, 1, live)
    c, d = _corner(quad_ptrs, 2, live), _corner(quad_ptrs, 3, live)
    # Only a finite number times 0 is 0. Eight separate comparisons make Triton 3.8 reserve stack on sm_90.
    finite = a[0] * 0 + a[1] * 0 + b[0] * 0 + b[1] * 0 + c[0] * 0 + c[1] * 0 + d[0] * 0 + d[1] * 0 == 0
    b, c = _swap_if(_cross(a, b, c, d), b, c)
    c, d = _swap_if(_cross(b, c, d, a), c, d)
    area = 0.5 * (_turn(a, b, c) + _turn(a, c, d))
    b, d = _swap_if(area < 0, b, d)
    across = tl.sqrt(tl.maximum(_square_distance(a, b), _square_distance(d, c)))
    down = tl.sqrt(tl.maximum(_square_distance(a, d), _square_distance(b, c)))
    solid = finite & (tl.abs(area) > 0.5 * tl.maximum(across, down))
    turned = solid & (down >= as_float64(turn_ratio) * across)
    a, b = _swap_if(turned, a, b)
    b, c = _swap_if(turned, b, c)
    c, d = _swap_if(turned, c, d)
    width = tl.floor(height * tl.where(turned, down, across) / tl.where(turned, across, down) + 0.5)
    width = tl.where(solid, tl.maximum(tl.minimum(width, limit.to(tl.float64)), 1.0), 0.0).to(tl.int64)
    tl.store(widths_ptr + rows, width, live)
    tl.store(turned_ptr + rows, turned, live)
    tl.atomic_add(totals_ptr + tl.zeros_like(rows), 1, ~finite, sem="relaxed")
    tl.atomic_max(totals_ptr + 1, tl.max(width), sem="relaxed")

    wa, wb, wc, wd = _turn(b, c, d), _turn(c, d, a), _turn(d, a, b), _turn(a, b, c)
    most = tl.maximum(tl.maximum(wa, wb), tl.maximum(wc, wd))
    convex = tl.minimum(tl.minimum(wa, wb), tl.minimum(wc, wd)) > as_float64(1e-3) * most
    scale = 1.0 / most
    wa, wb = tl.where(convex, wa * scale, 1.0), tl.where(convex, wb * scale, 1.0)
    wc, wd = tl.where(convex, wc * scale, 1.0), tl.where(convex, wd * scale, 1.0)
    first_v = tl.where(turned, (1.0 / height.to(tl.float32)).to(tl.float64), 0.0)
    sizes = image_width, image_height
    for axis in tl.static_range(2):
        last = (sizes[axis] - 1).to(tl.float64)
        origin = tl.where(solid, tl.minimum(tl.maximum(tl.floor(a[axis]), 0.0), last), 0.0)
        tl.store(warp_ptrs + axis, origin, live)
        at_a, at_b = (a[axis] - origin) * wa, (b[axis] - origin) * wb
        at_c, at_d = (c[axis] - origin) * wc, (d[axis] - origin) * wd
        _store_blend(warp_ptrs + 2 + 4 * axis, at_a, at_b, at_c, at_d, first_v, live)
    _store_blend(warp_ptrs + 10, wa, wb, wc, wd, first_v, live)


@triton.jit
def _blend(terms_ptr: tl.tensor, u: tl.tensor, v: tl.tensor) -> tl.tensor:
    start = tl.load(terms_ptr).to(tl.float32) + tl.load(terms_ptr + 2).to(tl.float32) * v
    return start + (tl.load(terms_ptr + 1).to(tl.float32) + tl.load(terms_ptr + 3).to(tl.float32) * v) * u


@triton.jit
def locate(offset: tl.tensor, origin_ptr: tl.tensor, size: tl.tensor) -> tl.tuple:
    """The first of the two pixels around origin + offset, within the image, and the weight of the second."""
    origin = tl.load(origin_ptr).to(tl.int32)
    low, high = (-origin).to(tl.float32), (size - 1 - origin).to(tl.float32)
    offset = tl.where(offset > low, tl.minimum(offset, high), low)  # NaN too
    whole = tl.floor(offset)
    # Past 2**24, low and high are rounded.
    return tl.minimum(tl.maximum(whole.to(tl.int32) + origin, 0), size - 1), offset - whole


@kernel
def _warp(
    out_ptr: tl.tensor,
    pixels_ptr: tl.tensor,
    warps_ptr: tl.tensor,
    widths_ptr: tl.tensor,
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
    crop, _, first_column, rows, columns = tile(out_height, out_width, ROWS, COLUMNS)
    crop_width = tl.load(widths_ptr + crop).to(tl.int32)
    if first_column < crop_width:
        warp_ptr = warps_ptr + crop * 14
        u, v = columns.to(tl.float32) / crop_width, rows.to(tl.float32) / out_height
        scale = 1.0 / _blend(warp_ptr + 10, u, v)
        x, right_weight = locate(_blend(warp_ptr + 2, u, v) * scale, warp_ptr, width)
        y, lower_weight = locate(_blend(warp_ptr + 6, u, v) * scale, warp_ptr + 1, height)
        values = sample(
            pixels_ptr, width, x, y, right_weight, lower_weight, columns < crop_width, colours, CHANNELS
        )
        store_planes(out_ptr, out_height, out_width, crop, rows, columns, values, swap)
    else:
        padding = colours[6], colours[7], colours[8]
        store_planes(out_ptr, out_height, out_width, crop, rows, columns, padding, swap)
