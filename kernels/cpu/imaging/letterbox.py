"""Resizing, padding and normalising in one pass."""

from collections.abc import Sequence

import numpy as np

from quadnms.kernels.cpu.imaging.sampling import fill_as_float32, flat_pixels, new_points, sample_row
from quadnms.kernels.cpu.runtime.jit import inline, kernel
from quadnms.kernels.cpu.runtime.threads import map_threads


def letterbox_into(
    out: np.ndarray,
    stacks: Sequence[np.ndarray],
    placements: Sequence[Sequence[int]],
    colours: Sequence[float],
    swap: bool,
) -> None:
    """Fill `out` (B, 3, H, W) from uint8 stacks (b, h, w, 1 or 3) that hold B images between them.

    A stack's placement is its resized height and width, and its padding above and to the left. `colours` is
    three gains, three biases and three padding values, in the source's channel order. `swap` reverses it.
    """
    terms = np.array(colours, np.float32)
    images = [(image, place) for stack, place in zip(stacks, placements, strict=True) for image in stack]

    def fill(index: int) -> None:
        image, place = images[index]
        fill_as_float32(out[index], lambda planes: _resize(*flat_pixels(image), *place, terms, swap, planes))

    map_threads(fill, range(len(images)))


@inline
def _source_position(index: int, source: int, resized: int) -> tuple[int, float]:
    """The first of the two source pixels around a resized pixel's centre, and the weight of the second."""
    position = min(max((index + 0.5) * (source / resized) - 0.5, 0.0), source - 1.0)
    first = min(int(position), source - 2)
    return first, position - first


@kernel
def _resize(
    pixels: np.ndarray,
    height: int,
    width: int,
    channels: int,
    new_height: int,
    new_width: int,
    top: int,
    left: int,
    colours: np.ndarray,
    swap: bool,
    out: np.ndarray,
) -> None:
    points = new_points(new_width)
    offsets, right_weights, lower_weights, _ = points
    for i in range(new_width):
        x, right_weights[i] = _source_position(i, width, new_width)
        offsets[i] = x * channels
    for row in range(out.shape[1]):
        n = new_width if top <= row < top + new_height else 0
        y, weight = _source_position(row - top, height, new_height)
        for i in range(n):
            lower_weights[i] = weight
        sample_row(pixels, width, channels, y * width * channels, points, n, colours, swap, out, row, left)
