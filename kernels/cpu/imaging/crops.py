"""Rectifying quads into a padded batch.

A warp is 14 numbers. With u and v running from 0 to 1 across and down the crop, the source point is
(origin_x + X / D, origin_y + Y / D), where each of X, Y and D is a + b·u + c·v + d·u·v: the blend of the four
corners with a weight for each. Weighting each corner by the triangle of the other three makes that the
perspective warp. The whole-pixel origin keeps what is left small enough for float32.
"""

import math
from collections.abc import Sequence

import numpy as np

from quadnms.kernels.cpu.imaging.sampling import (
    Colours,
    Source,
    fill_as_float32,
    flat_pixels,
    new_points,
    sample_row,
    whole_lanes,
)
from quadnms.kernels.cpu.runtime.jit import inline, kernel
from quadnms.kernels.cpu.runtime.threads import map_threads

PIECE_PIXELS = 1 << 18  # of output for each hand-over to a thread


def plan_crops(
    quads: np.ndarray, height: int, limit: int, turn_ratio: float, image_height: int, image_width: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, int, int]:
    """Return warps (N, 14), widths up to `limit`, turned, the number of non-finite rows and the widest."""
    n = len(quads)
    warps, widths, turned = np.zeros((n, 14)), np.zeros(n, np.int64), np.zeros(n, np.bool_)
    corners = quads.astype(np.float64, copy=False)
    n_invalid = _plan(
        corners,
        height,
        limit,
        turn_ratio,
        image_height,
        image_width,
        warps=warps,
        widths=widths,
        turned=turned,
    )
    return warps, widths, turned, n_invalid, int(widths.max(initial=0))


def warp_crops(
    image: np.ndarray,
    warps: np.ndarray,
    widths: np.ndarray,
    height: int,
    width: int,
    colours: Sequence[float],
    swap: bool,
    dtype: str,
) -> np.ndarray:
    """Return (N, 3, height, width) crops of an (H, W, 1 or 3) image. `colours` is as for the letterbox."""
    out = np.empty((len(widths), 3, height, width), dtype)
    source, terms = flat_pixels(image), Colours(np.array(colours, np.float32), swap)
    step = max(1, PIECE_PIXELS // (height * width))

    def fill(start: int) -> None:
        rows = slice(start, start + step)
        fill_as_float32(out[rows], lambda crops: warp(source, warps[rows], widths[rows], terms, crops))

    map_threads(fill, range(0, len(widths), step))
    return out


@inline
def _turn(a: complex, b: complex, c: complex) -> float:
    """Twice the area of a triangle, positive if it is clockwise on screen."""
    return (b - a).real * (c - a).imag - (b - a).imag * (c - a).real


@inline
def _length(edge: complex) -> float:
    return math.sqrt(edge.real * edge.real + edge.imag * edge.imag)


@inline
def _set_blend(warps: np.ndarray, row: int, at: int, corners: tuple[float, ...], v: float) -> None:
    """Write the terms that blend a value for each corner, with the crop's first row at `v`."""
    a, b, c, d = corners
    twist = a - b + c - d
    warps[row, at], warps[row, at + 1] = a + (d - a) * v, b - a + twist * v
    warps[row, at + 2], warps[row, at + 3] = d - a, twist


@kernel
def _plan(
    quads: np.ndarray,
    height: int,
    limit: int,
    turn_ratio: float,
    image_height: int,
    image_width: int,
    warps: np.ndarray,
    widths: np.ndarray,
    turned: np.ndarray,
) -> int:
    n_invalid = 0
    for row in range(len(quads)):
        finite = True
        for corner in range(4):
            finite &= math.isfinite(quads[row, corner, 0]) and math.isfinite(quads[row, corner, 1])
        if not finite:
            n_invalid += 1
            continue
        a, b = complex(quads[row, 0, 0], quads[row, 0, 1]), complex(quads[row, 1, 0], quads[row, 1, 1])
        c, d = complex(quads[row, 2, 0], quads[row, 2, 1]), complex(quads[row, 3, 0], quads[row, 3, 1])
        if _turn(a, b, c) * _turn(a, b, d) < 0 and _turn(c, d, a) * _turn(c, d, b) < 0:
            b, c = c, b  # ab crossed cd
        elif _turn(b, c, d) * _turn(b, c, a) < 0 and _turn(d, a, b) * _turn(d, a, c) < 0:
            c, d = d, c  # bc crossed da
        area = (_turn(a, b, c) + _turn(a, c, d)) / 2
        if area < 0:
            b, d = d, b
        across, down = max(_length(b - a), _length(c - d)), max(_length(d - a), _length(c - b))
        if not abs(area) > 0.5 * max(across, down):
            continue
        first_v = 0.0
        if down >= turn_ratio * across:
            turned[row] = True
            a, b, c, d, across, down = b, c, d, a, down, across
            first_v = 1 / height  # the upright crop's last column, which stops a pixel short of the edge
        widths[row] = max(1.0, min(np.floor(height * across / down + 0.5), float(limit)))

        wa, wb, wc, wd = _turn(b, c, d), _turn(c, d, a), _turn(d, a, b), _turn(a, b, c)
        most = max(wa, wb, wc, wd)
        if min(wa, wb, wc, wd) > 1e-3 * most:
            wa, wb, wc, wd = wa / most, wb / most, wc / most, wd / most
        else:
            wa = wb = wc = wd = 1.0
        origin = complex(
            min(max(np.floor(a.real), 0.0), image_width - 1.0),
            min(max(np.floor(a.imag), 0.0), image_height - 1.0),
        )
        a, b, c, d = a - origin, b - origin, c - origin, d - origin
        warps[row, 0], warps[row, 1] = origin.real, origin.imag
        _set_blend(warps, row, 2, (a.real * wa, b.real * wb, c.real * wc, d.real * wd), first_v)
        _set_blend(warps, row, 6, (a.imag * wa, b.imag * wb, c.imag * wc, d.imag * wd), first_v)
        _set_blend(warps, row, 10, (wa, wb, wc, wd), first_v)
    return n_invalid


@inline
def _along_row(warps: np.ndarray, crop: int, at: int, v: float, n: int) -> tuple[np.float32, np.float32]:
    """One blend's value at the start of a row, and its step from column to column."""
    start, span = warps[crop, at] + warps[crop, at + 2] * v, warps[crop, at + 1] + warps[crop, at + 3] * v
    return np.float32(start), np.float32(span / n)


@inline
def locate(offset: np.float32, origin: int, size: int) -> tuple[np.int32, np.float32]:
    """The first of the two pixels around origin + offset, within the image, and the weight of the second."""
    low, high = np.float32(-origin), np.float32(size - 1 - origin)
    offset = offset if offset > low else low  # NaN too
    offset = offset if offset < high else high
    first = np.int32(np.int32(np.floor(offset)) + origin)
    first = min(max(first, np.int32(0)), np.int32(size - 2))  # past 2**24, low and high are rounded
    return first, offset - np.float32(np.int32(first - origin))


@kernel
def warp(source: Source, warps: np.ndarray, widths: np.ndarray, colours: Colours, out: np.ndarray) -> None:
    _, height, width, channels = source
    points = new_points(out.shape[3])
    offsets, right_weights, lower_weights, _ = points
    for crop in range(len(out)):
        n, planes = widths[crop], out[crop]
        origin_x, origin_y = int(warps[crop, 0]), int(warps[crop, 1])
        for row in range(out.shape[2]):
            v = row / out.shape[2]
            x_start, x_step = _along_row(warps, crop, 2, v, n)
            y_start, y_step = _along_row(warps, crop, 6, v, n)
            depth_start, depth_step = _along_row(warps, crop, 10, v, n)
            for i in range(whole_lanes(n)):  # whole vectors leave no slow remainder
                column = np.float32(np.int32(i))
                scale = np.float32(1) / (depth_start + depth_step * column)
                x, right_weights[i] = locate((x_start + x_step * column) * scale, origin_x, width)
                y, lower_weights[i] = locate((y_start + y_step * column) * scale, origin_y, height)
                offsets[i] = (y * width + x) * channels
            sample_row(source, points, colours, planes, row, left=0, n=n, start=0)
