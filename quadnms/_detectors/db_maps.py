"""Checking a DB detector's maps and its images' sizes, and handing them to a back end."""

import math
from typing import NoReturn

from quadnms._core.call import Array, Call, as_array, is_tensor, result_dtype, to_numpy
from quadnms._core.checks import check_choice
from quadnms._core.mask_contracts import DbSettings, Found, Frames
from quadnms._detectors.mask_maps import place_of_pixel, take_maps
from quadnms._transform import Transform, check_transform

#: Without `layout`, an axis can be taken for the channels if it is at most this long.
_MAX_CHANNELS = 8


def find_db_regions(
    prob: Array,
    settings: DbSettings,
    image_size: Array,
    transform: Transform | None,
    *,
    layout: str | None,
    backend: str,
    capacity: int | None = None,
) -> tuple[Call, Found, Array]:
    """Return the call, what its kernels found, and the maps as (B, C, H, W)."""
    prob = as_array("prob", prob)
    call = Call(backend, prob=prob)
    maps = as_maps(take_maps(call, prob), layout)
    frames = as_frames(call, maps.shape, image_size, transform)
    find_regions = call.kernels("detectors.db").find_regions
    return call, find_regions(maps, settings, frames, result_dtype(prob), capacity), maps


def refuse(maps: Array, image_size: Array, pixel: int) -> NoReturn:
    """Raise for the invalid pixel that the kernels found."""
    if pixel == math.prod(maps.shape):  # stands for an image size
        _checked_sizes(image_size)
    image, channel, row, column = place_of_pixel(pixel, maps)
    raise ValueError(
        f"prob must be within [0, 1], got {float(maps[image, channel, row, column]):g} in image {image} at "
        f"row {row}, column {column}. If these are logits, apply a sigmoid first"
    )


def as_maps(prob: Array, layout: str | None) -> Array:
    """View maps as (B, C, H, W)."""
    if layout is not None:
        check_choice("layout", layout, ("channels_first", "channels_last"))
    shape = tuple(prob.shape)
    if not 2 <= len(shape) <= 4:
        raise ValueError(f"prob must have shape (H, W), (B, H, W), (B, C, H, W) or (B, H, W, C), got {shape}")
    if len(shape) == 2:
        return prob[None, None]
    if layout is None:
        first, last = shape[-3], shape[-1]
        if len(shape) == 3 and (last > _MAX_CHANNELS or first == 1):
            return prob[:, None]
        if first == 1 or (len(shape) == 4 and first <= _MAX_CHANNELS < last):
            layout = "channels_first"
        elif last == 1 or last <= _MAX_CHANNELS < first:
            layout = "channels_last"
        else:
            raise ValueError(
                f"cannot tell the channel axis of prob from its shape {shape}: pass "
                'layout="channels_first" or layout="channels_last"'
            )
    if len(shape) == 3:
        prob = prob[None]
    return prob if layout == "channels_first" else prob.swapaxes(1, 3).swapaxes(2, 3)


def as_frames(call: Call, shape: tuple[int, ...], image_size: Array, transform: Transform | None) -> Frames:
    check_transform(transform, shape[0])
    if transform is not None:
        if image_size is not None:
            raise ValueError("pass image_size or transform, not both")
        return Frames(
            transform.source_sizes, transform.resized_sizes, transform.padding, transform.input_size
        )
    if image_size is None:
        return Frames([tuple(shape[2:])] * shape[0])
    sizes = as_array("image_size", image_size)
    if sizes.shape not in ((2,), (shape[0], 2)):
        raise ValueError(
            f"image_size must be (h, w) or have shape ({shape[0]}, 2), got shape {tuple(sizes.shape)}"
        )
    if call.triton and is_tensor(sizes) and sizes.device == call.device:
        return Frames(sizes.expand(shape[0], 2))  # reading it would wait
    return Frames(_checked_sizes(sizes) * (shape[0] if sizes.ndim == 1 else 1))


def _checked_sizes(sizes: Array) -> list[tuple[int, int]]:
    pairs = to_numpy(sizes).reshape(-1, 2).tolist()
    if not all(1 <= side < 2**31 and side == math.floor(side) for pair in pairs for side in pair):
        raise ValueError(f"image_size must hold positive whole numbers, got {sizes.tolist()}")
    return [(int(height), int(width)) for height, width in pairs]
