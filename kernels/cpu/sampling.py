"""Bilinear sampling of uint8 images into normalised planes, a row at a time: letterbox and crops share it.

A row takes two passes. The first fetches each point's four neighbours as packed 32-bit pixels, and is the
only one that jumps about in memory. The second is plain arithmetic on contiguous arrays, and vectorises.
Indices are unsigned so that Numba adds no test for negative ones.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from quadnms.kernels.cpu.jit import inline


def flat_pixels(image: np.ndarray) -> tuple[np.ndarray, int, int, int]:
    """Return an (H, W, C) image's bytes, height, width and channels, with at least 2 × 2 pixels."""
    for axis in (0, 1):
        if image.shape[axis] == 1:
            image = image.repeat(2, axis)
    pixels = np.ascontiguousarray(image).reshape(-1)
    pixels.flags.writeable = False  # of this view only: one compiled kernel then serves both kinds
    return pixels, image.shape[0], image.shape[1], image.shape[2]


def fill_as_float32(out: np.ndarray, fill: Callable[[np.ndarray], None]) -> None:
    """Run `fill` on `out`, or on a float32 stand-in if `out` is float16, which Numba lacks."""
    if out.dtype == np.float32:
        fill(out)
    else:
        wide = np.zeros(out.shape, np.float32)
        fill(wide)
        out[...] = wide


@intrinsic
def _load_word(typing_context: Any, pixels: Any, offset: Any) -> Any:
    """Four bytes from any offset, as a little-endian uint32."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), ir.IntType(32).as_pointer())
        return builder.load(address, align=1)

    return types.uint32(pixels, types.int64), generate


@inline
def fetch_row(
    pixels: np.ndarray, width: int, channels: int, start: int, offsets: np.ndarray, n: int, taps: np.ndarray
) -> None:
    """Fill `taps` (4, n) with the 2 × 2 pixels whose first byte is at `start` + `offsets`."""
    down = width * channels
    if channels == 3:
        for i in range(n):
            at = start + offsets[i]
            # A right-hand pixel is read with the byte before it, so no read passes the image's end.
            taps[0, i] = _load_word(pixels, at)
            taps[1, i] = _load_word(pixels, at + 2) >> 8
            taps[2, i] = _load_word(pixels, at + down)
            taps[3, i] = _load_word(pixels, at + down + 2) >> 8
    else:
        for i in range(n):
            at = start + offsets[i]
            taps[0, i] = pixels[np.uint64(at)]
            taps[1, i] = pixels[np.uint64(at + 1)]
            taps[2, i] = pixels[np.uint64(at + down)]
            taps[3, i] = pixels[np.uint64(at + down + 1)]


@inline
def _level(word: int, shift: int) -> np.float32:
    return np.float32(np.int32(np.uint32(word >> shift) & 255))


@inline
def blend_row(
    taps: np.ndarray,
    weights: np.ndarray,
    n: int,
    channels: int,
    colours: np.ndarray,
    swap: bool,
    out: np.ndarray,
    row: int,
    left: int,
) -> None:
    """Write a row of `out` (3, H, W): `n` samples from column `left`, and padding around them.

    `weights` (2, n) are those of the right-hand and the lower taps. `colours` is gains, biases and padding.
    """
    for channel in range(3):
        plane = 2 - channel if swap else channel
        shift = np.uint32(8 * channel if channels == 3 else 0) & np.uint32(31)
        gain, bias, pad = colours[channel], colours[3 + channel], colours[6 + channel]
        for i in range(left):
            out[plane, row, i] = pad
        for i in range(n):
            top, bottom = _level(taps[0, i], shift), _level(taps[2, i], shift)
            top += (_level(taps[1, i], shift) - top) * weights[0, i]
            bottom += (_level(taps[3, i], shift) - bottom) * weights[0, i]
            out[plane, row, np.uint64(left + i)] = (top + (bottom - top) * weights[1, i]) * gain + bias
        for i in range(left + n, out.shape[2]):
            out[plane, row, np.uint64(i)] = pad
