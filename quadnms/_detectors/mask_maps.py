"""What the segmentation detectors share."""

import numpy as np

from quadnms._core.call import Array, Call, is_tensor, result_dtype, to_numpy
from quadnms._core.mask_contracts import Found
from quadnms._results import Detections


def take_maps(call: Call, maps: Array) -> Array:
    """Give kernels the caller's maps. They read any float dtype and any strides, so nothing is converted."""
    if not call.triton:
        return to_numpy(maps)
    return maps if is_tensor(maps) else call.take(maps, result_dtype(maps))


def give_regions(call: Call, found: Found, n_images: int) -> Detections:
    quads, scores, image_ids, class_ids = call.give_all(found[:4])
    return Detections(quads, scores, image_ids, class_ids, n_images)


def place_of_pixel(pixel: int, maps: Array) -> tuple[int, ...]:
    return tuple(map(int, np.unravel_index(pixel, tuple(maps.shape))))
