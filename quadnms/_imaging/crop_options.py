"""What the three ways to crop share: their checked options, a plan for each crop, and the result."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from quadnms._core.call import Array, Call, to_numpy
from quadnms._core.checks import check_flag, check_number
from quadnms._core.images import MAX_SIDE, check_pixel_dtype, check_side, colour_terms
from quadnms._core.settings import check_output_size


class Crops(NamedTuple):
    """One crop for each of N quads, in their order.

    Attributes
    ----------
    images : (N, 3, height, W), each crop at the left of its row and padded to the right
    widths : (N,) int64, the columns that each crop fills. 0 for a quad that holds nothing.
    turned : (N,) bool, whether a crop was turned a quarter counter-clockwise
    """

    images: Array
    widths: Array
    turned: Array


class CropOptions(NamedTuple):
    height: int
    min_width: int
    max_width: int
    #: The width at which kernels stop. Without `squeeze` it is past `max_width`, so that a wider crop shows.
    limit: int
    turn_ratio: float
    #: The last three arguments of the kernels that fill a batch: colour terms, `bgr` and dtype.
    pixels: tuple[Sequence[float], bool, str]

    def check_widest(self, name: str, widths: Array, widest: int) -> None:
        if widest > self.max_width:
            raise ValueError(
                f"{name} row {to_numpy(widths).argmax()} gives a crop wider than max_width, "
                f"{self.max_width:,}, at height {self.height}. Split the {name[:-1]}, or pass a max_width "
                "with squeeze=True to compress it"
            )

    def batch_shape(self, n_crops: int, widest: int) -> tuple[int, int, int, int]:
        shape = (n_crops, 3, self.height, max(widest, self.min_width))
        check_output_size(f"crops of shape {shape}", math.prod(shape) * np.dtype(self.pixels[2]).itemsize)
        return shape


def crop_options(
    *,
    height: Any,
    min_width: Any,
    max_width: Any,
    squeeze: Any,
    turn_ratio: Any,
    bgr: Any,
    pad_value: Any,
    mean: Any,
    std: Any,
    dtype: Any,
    **_: Any,
) -> CropOptions:
    """Check the shared options among a public function's `locals()`."""
    height, min_width = check_side("height", height), check_side("min_width", min_width)
    widest = MAX_SIDE if max_width is None else check_side("max_width", max_width, min_width)
    if check_flag("squeeze", squeeze) and max_width is None:
        raise ValueError("squeeze=True needs max_width, the width to squeeze to, got None")
    turn_ratio = math.inf if turn_ratio is None else check_number("turn_ratio", turn_ratio, 0)
    bgr = check_flag("bgr", bgr)
    pixels = colour_terms(mean, std, pad_value, bgr), bgr, check_pixel_dtype(dtype)
    return CropOptions(height, min_width, widest, widest + (not squeeze), turn_ratio, pixels)


class Plan(NamedTuple):
    """The crops of one image, measured but not yet sampled."""

    call: Call
    widths: Array
    turned: Array
    widest: int
    #: Samples some rows, given as a slice or as indices on the host, into a batch of a given shape.
    fill: Callable[[Any, tuple[int, int, int, int]], Array]

    def crops(self, options: CropOptions) -> Crops:
        images = self.fill(slice(None), options.batch_shape(len(self.widths), self.widest))
        return Crops(*self.call.give_all((images, self.widths, self.turned)))
