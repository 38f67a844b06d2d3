"""Anchor-free heads, each in one pass. Neighbouring threads read neighbouring anchors of one channel."""

import math
from collections.abc import Sequence
from typing import Any

import torch
import triton
import triton.language as tl

from quadnms.kernels.gpu.geometry.quads import cos_sin as cos_sin
from quadnms.kernels.gpu.runtime.launch import as_float64, block_indices, ceil_div, kernel, launch

_BLOCK = 256
_PI = tl.constexpr(math.pi)


def anchor_grid(
    levels: Sequence[tuple[int, int, int]], offset: float, dtype: str, device: Any
) -> tuple[torch.Tensor, torch.Tensor]:
    """As on the CPU, in one launch for each level."""
    n_anchors, start = sum(n_rows * n_columns for n_rows, n_columns, _ in levels), 0
    anchors = torch.empty((n_anchors, 2), dtype=getattr(torch, dtype), device=device)
    strides = anchors.new_empty(n_anchors)
    for n_rows, n_columns, stride in levels:
        n_cells = n_rows * n_columns
        level = (start, n_cells, n_columns, stride, offset)
        launch(_write_level, ceil_div(n_cells, _BLOCK), anchors, strides, *level, _BLOCK)
        start += n_cells
    return anchors, strides


def decode_boxes(sides: torch.Tensor, anchors: torch.Tensor, strides: torch.Tensor) -> torch.Tensor:
    """As on the CPU. `sides` may be float16 or bfloat16."""
    return _decode(anchors.new_empty((len(sides), 4, len(anchors))), sides, None, False, anchors, strides)


def decode_quads(
    sides: torch.Tensor,
    angles: torch.Tensor,
    angle_logits: bool,
    anchors: torch.Tensor,
    strides: torch.Tensor,
) -> torch.Tensor:
    """As on the CPU. `sides` and `angles` may be float16 or bfloat16."""
    quads = anchors.new_empty((len(sides), len(anchors), 4, 2))
    return _decode(quads, sides, angles, angle_logits, anchors, strides)


def vector_width(*sizes: int) -> int:
    """How many anchors one load can take. Kernels get sizes in this unit, and so know them to be aligned."""
    return 1 if any(size % 4 for size in sizes) else 4


def _decode(
    out: torch.Tensor,
    sides: torch.Tensor,
    angles: torch.Tensor | None,
    angle_logits: bool,
    anchors: torch.Tensor,
    strides: torch.Tensor,
) -> torch.Tensor:
    sizes = len(anchors), sides.stride(0), 0 if angles is None else angles.stride(0)
    width = vector_width(*sizes, sides.storage_offset())
    launch(
        _decode_head,
        len(sides) * ceil_div(len(anchors), _BLOCK),
        *(out, sides, angles, anchors, strides),
        *(size // width for size in sizes),
        int(angle_logits),
        BINS=sides.shape[1] // 4,
        VECTOR=width,
        BLOCK=_BLOCK,
        num_warps=_BLOCK // (32 * width),  # one load a channel for each thread: all bins fit in registers
    )
    return out


@kernel
def _write_level(
    anchors_ptr: tl.tensor,
    strides_ptr: tl.tensor,
    start: tl.int64,
    n_cells: tl.int64,
    n_columns: tl.int64,
    stride: tl.int32,
    offset: tl.float64,
    BLOCK: tl.constexpr,
) -> None:
    cell = block_indices(BLOCK)
    live = cell < n_cells
    tl.store(anchors_ptr + 2 * (start + cell), (cell % n_columns).to(tl.float64) + as_float64(offset), live)
    tl.store(
        anchors_ptr + 2 * (start + cell) + 1, (cell // n_columns).to(tl.float64) + as_float64(offset), live
    )
    tl.store(strides_ptr + start + cell, stride, live)


@triton.jit
def image_block(n_anchors: tl.tensor, BLOCK: tl.constexpr) -> tuple[tl.tensor, tl.tensor]:
    """This program's image and its anchors, when each image has programs of its own."""
    n_blocks = tl.cdiv(n_anchors, BLOCK).to(tl.int32)
    image, block = tl.program_id(0) // n_blocks, tl.program_id(0) % n_blocks
    return image.to(tl.int64), block.to(tl.int64) * BLOCK + tl.arange(0, BLOCK)


@triton.jit
def _mean_bin(
    side_ptrs: tl.tensor, n_anchors: tl.tensor, live: tl.tensor, dtype: tl.constexpr, BINS: tl.constexpr
) -> tl.tensor:
    """The mean bin under one side's softmax. The compiler merges the two loads of each logit."""
    peak = tl.load(side_ptrs, live).to(dtype)
    for bin in tl.static_range(1, BINS):
        peak = tl.maximum(peak, tl.load(side_ptrs + bin * n_anchors, live).to(dtype))
    total, moment = tl.zeros_like(peak), tl.zeros_like(peak)
    for bin in tl.static_range(BINS):
        weight = tl.exp(tl.load(side_ptrs + bin * n_anchors, live).to(dtype) - peak)
        total, moment = total + weight, moment + weight * bin
    return moment / total


@kernel
def _decode_head(
    out_ptr: tl.tensor,
    sides_ptr: tl.tensor,
    angles_ptr: tl.tensor,
    anchors_ptr: tl.tensor,
    strides_ptr: tl.tensor,
    n_vectors: tl.int64,
    sides_step: tl.int64,
    angles_step: tl.int64,
    angle_logits: tl.int32,
    BINS: tl.constexpr,
    VECTOR: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    dtype: tl.constexpr = out_ptr.dtype.element_ty
    n_anchors = n_vectors * VECTOR
    image, anchor = image_block(n_anchors, BLOCK)
    live = anchor < n_anchors
    sides, side_size = sides_ptr + image * sides_step * VECTOR + anchor, BINS * n_anchors
    if BINS == 1:
        left, top = tl.load(sides, live).to(dtype), tl.load(sides + side_size, live).to(dtype)
        right = tl.load(sides + 2 * side_size, live).to(dtype)
        bottom = tl.load(sides + 3 * side_size, live).to(dtype)
    else:
        zeros = tl.zeros([BLOCK], dtype)
        left, top, right, bottom = zeros, zeros, zeros, zeros
        for side in range(4):  # a real loop, so that only one side's bins are in registers
            mean = _mean_bin(sides + side * side_size, n_anchors, live, dtype, BINS)
            # Not a rotation of the four names: of names that start as one value, Triton would carry one.
            left, top = tl.where(side == 0, mean, left), tl.where(side == 1, mean, top)
            right, bottom = tl.where(side == 2, mean, right), mean
    x, y = tl.load(anchors_ptr + 2 * anchor, live), tl.load(anchors_ptr + 2 * anchor + 1, live)
    stride = tl.load(strides_ptr + anchor, live)
    if angles_ptr is None:
        boxes = out_ptr + image * 4 * n_anchors + anchor
        tl.store(boxes, (x + (right - left) * 0.5) * stride, live)
        tl.store(boxes + n_anchors, (y + (bottom - top) * 0.5) * stride, live)
        tl.store(boxes + 2 * n_anchors, (left + right) * stride, live)
        tl.store(boxes + 3 * n_anchors, (top + bottom) * stride, live)
    else:
        angle = tl.load(angles_ptr + image * angles_step * VECTOR + anchor, live).to(dtype)
        if angle_logits != 0:
            angle = (1 / (1 + tl.exp(-angle)) - 0.25) * _PI
        cos, sin = cos_sin(angle)
        cos, sin = cos[:, None], sin[:, None]
        # One store of whole quads, x and y in turn, so that it is coalesced.
        place = tl.arange(0, 8)[None, :]
        along = tl.where((place >= 2) & (place < 6), right[:, None], -left[:, None])
        across = tl.where(place >= 4, bottom[:, None], -top[:, None])
        corners = tl.where(
            place % 2 == 0, x[:, None] + along * cos - across * sin, y[:, None] + along * sin + across * cos
        )
        quads = out_ptr + (image * n_anchors + anchor)[:, None] * 8 + place
        tl.store(quads, corners * stride[:, None], live[:, None])
