"""The checks of the options that `crop_quads` and `crop_polygons` share."""

import math
from typing import Any, NamedTuple

import numpy as np

from quadnms._core.call import Array, to_numpy
from quadnms._core.checks import check_flag, check_number
from quadnms._core.images import MAX_SIDE, check_side
from quadnms._core.settings import check_output_size


class CropSizes(NamedTuple):
    height: int
    min_width: int
    max_width: int
    #: The width at which kernels stop. Without `squeeze` it is past `max_width`, so that a wider crop shows.
    limit: int
    turn_ratio: float

    def batch_shape(self, name: str, widths: Array, widest: int, dtype: str) -> tuple[int, int, int, int]:
        """The shape of the crops of the argument `name`, unless one is too wide or all are too large."""
        if widest > self.max_width:
            raise ValueError(
                f"{name} row {to_numpy(widths).argmax()} gives a crop wider than max_width, "
                f"{self.max_width:,}, at height {self.height}. Split the {name[:-1]}, or pass a max_width "
                "with squeeze=True to compress it"
            )
        shape = (widths.shape[0], 3, self.height, max(widest, self.min_width))
        check_output_size(f"crops of shape {shape}", math.prod(shape) * np.dtype(dtype).itemsize)
        return shape


def crop_sizes(height: Any, min_width: Any, max_width: Any, squeeze: Any, turn_ratio: Any) -> CropSizes:
    height, min_width = check_side("height", height), check_side("min_width", min_width)
    widest = MAX_SIDE if max_width is None else check_side("max_width", max_width, min_width)
    if check_flag("squeeze", squeeze) and max_width is None:
        raise ValueError("squeeze=True needs max_width, the width to squeeze to, got None")
    turn_ratio = math.inf if turn_ratio is None else check_number("turn_ratio", turn_ratio, 0)
    return CropSizes(height, min_width, widest, widest + (not squeeze), turn_ratio)
