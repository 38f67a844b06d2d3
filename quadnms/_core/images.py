"""Checks of images, sizes and colour options, for `letterbox`, `Transform` and `crop_quads`."""

from typing import Any

from quadnms._core.call import Array, Call, as_array, dtype_name, to_numpy
from quadnms._core.checks import check_choice, check_integer, check_number
from quadnms._core.dlpack import unwrapped

#: Kernels count a row's bytes in int32.
MAX_SIDE = 2**29
_MAX_LEVEL = 1e15  # mean / std stays within float32


def as_images(name: str, value: Array, *, batch: bool) -> Array:
    """Require a uint8 image, or with `batch` also a stack of them, and return (B, H, W, 1 or 3)."""
    mode = getattr(value, "mode", None)
    if isinstance(mode, str) and mode not in ("RGB", "L"):  # a palette's indices would pass for grey
        raise ValueError(f"{name} is a PIL image of mode {mode!r}, expected 'RGB' or 'L': use its convert()")
    if isinstance(value, str) or hasattr(value, "__fspath__"):
        raise TypeError(f"{name} must be an array of pixels, got the path {value!r}: read the file first")
    array = as_array(name, value)
    shape = tuple(array.shape)
    if dtype_name(array) != "uint8":
        raise TypeError(f"{name} must hold uint8 pixels from 0 to 255, got dtype {dtype_name(array)}")
    if len(shape) == 2:
        array = array[None, :, :, None]
    elif len(shape) == 3:
        array = array[None]
    if array.ndim != 4 or array.shape[3] not in (1, 3) or (len(shape) == 4 and not batch):
        expected = "(H, W), (H, W, C) or (B, H, W, C)" if batch else "(H, W) or (H, W, C)"
        hint = ". Leave out alpha with [..., :3]" if shape[-1:] == (4,) else ""
        raise ValueError(f"{name} must have shape {expected}, with 1 or 3 channels last, got {shape}{hint}")
    if not (0 < array.shape[1] <= MAX_SIDE and 0 < array.shape[2] <= MAX_SIDE):
        raise ValueError(f"{name} must be 1 to {MAX_SIDE:,} pixels high and wide, got shape {shape}")
    return array


def take_images(call: Call, images: Array) -> Array:
    """Like `call.take`, but without copying read-only pixels, which is what PIL and video decoders give."""
    return call.take(images, "uint8") if call.triton else to_numpy(images)


def check_side(name: str, value: Any, low: int = 1) -> int:
    """Require a number of pixels."""
    side = value if type(value) is int and value >= low else check_integer(name, value, low)
    if side > MAX_SIDE:
        raise ValueError(f"{name} must be at most {MAX_SIDE:,} pixels, got {side:,}")
    return side


def as_list(name: str, value: Any) -> Any:
    """Turn any kind of array into nested lists, and leave all else as it is."""
    value = unwrapped(name, value)
    return value.tolist() if hasattr(value, "tolist") else value


def check_pair(name: str, value: Any, low: int = 1) -> tuple[int, int]:
    """Require two numbers of pixels, the vertical one first."""
    value = as_list(name, value)
    if not isinstance(value, (tuple, list)):
        raise TypeError(f"{name} must be two integers, the vertical one first, got {value!r}")
    if len(value) != 2:
        raise ValueError(f"{name} must be two integers, the vertical one first, got {value!r}")
    return check_side(name, value[0], low), check_side(name, value[1], low)


def check_size(name: str, value: Any, low: int = 1) -> tuple[int, int]:
    """Require such a pair, or one number for both."""
    value = as_list(name, value)
    return check_pair(name, value if isinstance(value, (tuple, list)) else (value, value), low)


def check_pixel_dtype(dtype: Any) -> str:
    """Require float32 or float16, as a name, a NumPy dtype or a torch dtype."""
    name = getattr(dtype, "__name__", None) or str(dtype).removeprefix("torch.")
    return check_choice("dtype", name, ("float32", "float16"))


def colour_terms(mean: Any, std: Any, pad_value: Any, bgr: bool) -> list[float]:
    """Return three gains, three biases and three padding values, each in the source's channel order.

    A result is pixel × gain + bias. A `pad_value` of None pads with a result of 0.
    """
    means = [0.0] * 3 if mean is None else _per_channel("mean", mean, -_MAX_LEVEL, _MAX_LEVEL)
    stds = [1.0] * 3 if std is None else _per_channel("std", std, 1 / _MAX_LEVEL, _MAX_LEVEL)
    gains = [1 / (255 * spread) for spread in stds]
    biases = [-centre / spread for centre, spread in zip(means, stds, strict=True)]
    pads = [0.0] * 3
    if pad_value is not None:
        levels = _per_channel("pad_value", pad_value, 0, 255)
        pads = [level * gain + bias for level, gain, bias in zip(levels, gains, biases, strict=True)]
    order = -1 if bgr else 1
    return gains[::order] + biases[::order] + pads[::order]


def _per_channel(name: str, value: Any, low: float, high: float) -> list[float]:
    value = unwrapped(name, value)
    if hasattr(value, "tolist"):
        value = value.reshape(-1).tolist()
    if not isinstance(value, (tuple, list)):
        value = [value]
    if len(value) not in (1, 3):
        raise ValueError(f"{name} must be one number, or one for each of 3 channels, got {value!r}")
    return [check_number(name, item, low, high) for item in value] * (3 // len(value))
