"""Resizing, padding and normalising in one pass."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from quadnms.kernels.cpu.imaging.sampling import (
    Colours,
    Source,
    fill_as_float32,
    flat_pixels,
    new_points,
    sample_row,
)
from quadnms.kernels.cpu.runtime.jit import inline, kernel
from quadnms.kernels.cpu.runtime.threads import map_threads


class _Placement(NamedTuple):
    height: int  # after resizing
    width: int
    top: int  # of padding
    left: int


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
    terms = Colours(np.array(colours, np.float32), swap)
    images = [(image, place) for stack, place in zip(stacks, placements, strict=True) for image in stack]

    def fill(index: int) -> None:
        image, place = images[index]
        source, placement = flat_pixels(image), _Placement(*place)
        fill_as_float32(out[index], lambda planes: _resize(source, placement, terms, planes))

    map_threads(fill, range(len(images)))


@inline
def _source_position(index: int, source: int, resized: int) -> tuple[int, float]:
    """The first of the two source pixels around a resized pixel's centre, and the weight of the second."""
    position = min(max((index + 0.5) * (source / resized) - 0.5, 0.0), source - 1.0)
    first = min(int(position), source - 2)
    return first, position - first


@kernel
def _resize(source: Source, placement: _Placement, colours: Colours, out: np.ndarray) -> None:
    height, width, top, left = placement
    points = new_points(width)
    for i in range(width):
        x, points.right_weights[i] = _source_position(i, source.width, width)
        points.offsets[i] = x * source.channels
    for row in range(out.shape[1]):
        n = width if top <= row < top + height else 0
        y, weight = _source_position(row - top, source.height, height)
        for i in range(n):
            points.lower_weights[i] = weight
        start = y * source.width * source.channels
        sample_row(source, points, colours, out, row, left=left, n=n, start=start)
