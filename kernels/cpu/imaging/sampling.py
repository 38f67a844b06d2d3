"""Bilinear sampling of uint8 images into normalised planes, a row at a time, for letterbox and crops."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from quadnms.kernels.cpu.runtime.bilinear import LANES, sample_grey, sample_rgb
from quadnms.kernels.cpu.runtime.jit import inline, kernel, step


class Source(NamedTuple):
    """An image of at least 2 × 2 pixels."""

    pixels: np.ndarray  # its bytes, flat
    height: int
    width: int
    channels: int


class Colours(NamedTuple):
    terms: np.ndarray  # three gains, three biases and three padding values, in the source's channel order
    swap: bool  # reverse that order


class Points(NamedTuple):
    """Where one row samples. A point blends the 2 × 2 pixels whose first byte is at its offset."""

    offsets: np.ndarray
    right_weights: np.ndarray
    lower_weights: np.ndarray
    remainder: np.ndarray  # scratch space for the samples of a last, partly filled vector


def flat_pixels(image: np.ndarray) -> Source:
    """From an (H, W, C) image."""
    for axis in (0, 1):
        if image.shape[axis] == 1:
            image = image.repeat(2, axis)
    pixels = np.ascontiguousarray(image).reshape(-1)
    pixels.flags.writeable = False  # of this view only: one compiled kernel then serves both kinds
    return Source(pixels, *image.shape)


def fill_as_float32(out: np.ndarray, fill: Callable[[np.ndarray], None]) -> None:
    """Run `fill` on `out`, or on a float32 stand-in if `out` is float16, which Numba lacks."""
    if out.dtype == np.float32:
        fill(out)
    else:
        wide = np.empty(out.shape, np.float32)
        fill(wide)
        _narrow(wide.reshape(-1), wide.reshape(-1).view(np.uint32), out.reshape(-1).view(np.uint16))


@kernel
def _narrow(values: np.ndarray, bits: np.ndarray, out: np.ndarray) -> None:
    """Round float32, none of it NaN, to the bits of float16. NumPy's cast takes longer than the sampling."""
    for i in range(len(values)):
        size = bits[i] & 0x7FFFFFFF
        normal = min((size - (112 << 23) + 0xFFF + ((size >> 13) & 1)) >> 13, 0x7C00)  # ties go to even
        subnormal = np.int32(np.rint(abs(values[i]) * np.float32(2**24)))
        out[i] = ((bits[i] >> 16) & 0x8000) | (normal if size >= 113 << 23 else subnormal)


@inline
def whole_lanes(n: int) -> int:
    """`n` rounded up to the points that `sample_row` reads for it."""
    return (n + LANES - 1) // LANES * LANES


@step
def new_points(n: int) -> Points:
    size = whole_lanes(n)
    right_weights, lower_weights = np.empty(size, np.float32), np.empty(size, np.float32)
    points = Points(np.empty(size, np.int64), right_weights, lower_weights, np.empty(3 * LANES, np.float32))
    for i in range(size):
        points.offsets[i], right_weights[i], lower_weights[i] = 0, 0.0, 0.0
    return points


@inline
def sample_row(
    source: Source, points: Points, colours: Colours, out: np.ndarray, row: int, left: int, n: int, start: int
) -> None:
    """Write a row of `out` (3, H, W): `n` samples from column `left`, and padding around them.

    The points' offsets count from the byte `start`.
    """
    table, swap = colours
    terms = (table[0], table[1], table[2], table[3], table[4], table[5])
    rows = source.pixels, start, source.width * source.channels
    plane_size = out.shape[1] * out.shape[2]
    first, plane_step = (2 * plane_size, -plane_size) if swap else (0, plane_size)
    first += row * out.shape[2] + left
    whole = n // LANES * LANES
    if source.channels == 3:
        for i in range(0, whole, LANES):
            sample_rgb(rows, points, i, terms, out, first + i, plane_step)
        if whole < n:
            sample_rgb(rows, points, whole, terms, points.remainder, 0, LANES)
    else:
        for i in range(0, whole, LANES):
            sample_grey(rows, points, i, terms, out, first + i, plane_step)
        if whole < n:
            sample_grey(rows, points, whole, terms, points.remainder, 0, LANES)
    for channel in range(3):
        plane, pad = 2 - channel if swap else channel, table[6 + channel]
        for i in range(left):
            out[plane, row, i] = pad
        for i in range(n - whole):
            out[plane, row, left + whole + i] = points.remainder[channel * LANES + i]
        for i in range(left + n, out.shape[2]):
            # Unsigned: a test for negative indices would stop vectorising.
            out[plane, row, np.uint64(i)] = pad
