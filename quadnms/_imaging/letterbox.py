"""Images to a network's input."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from quadnms._core.call import Array, Call, dtype_name, is_tensor, to_numpy
from quadnms._core.checks import check_flag
from quadnms._core.dlpack import unwrapped
from quadnms._core.images import as_images, check_pixel_dtype, colour_terms, take_images
from quadnms._core.settings import check_output_size
from quadnms._torch import compilable
from quadnms._torch.shapes import Outputs
from quadnms._transform import Transform


def _traced_plan(given: Any) -> Transform:
    """The graph works the transform out itself, so that it can return it and knows the batch's shape."""
    sizes = []
    for stack in given.images:
        sizes += [tuple(stack.shape[1:3])] * stack.shape[0] if stack.ndim == 4 else [tuple(stack.shape[:2])]
    return Transform.for_letterbox(
        sizes,
        given.size,
        stride=given.stride,
        center=given.center,
        stretch=given.stretch,
        upscale=given.upscale,
    )


def _outputs(given: Any) -> Outputs:
    if given.out is not None:
        return [(tuple(given.out.shape), dtype_name(given.out))]
    return [((len(given.plan), 3, *given.plan.input_size), check_pixel_dtype(given.dtype or "float32"))]


@compilable(_outputs, derived={"plan": _traced_plan}, result=lambda given, arrays: (arrays[0], given.plan))
def letterbox(
    images: Array,
    size: int | tuple[int, int],
    *,
    bgr: bool = False,
    stride: int | None = None,
    center: bool = True,
    stretch: bool = False,
    upscale: bool = True,
    pad_value: float | Sequence[float] | None = 114,
    mean: float | Sequence[float] | None = None,
    std: float | Sequence[float] | None = None,
    dtype: Any = None,
    out: Array = None,
    backend: str = "auto",
) -> tuple[Array, Transform]:
    """Resize, pad and normalise images into a network's input, in one pass.

    Sampling is bilinear between pixel centres, as in `cv2.resize`, with each axis's ratio taken from the
    rounded resized size. The Triton back end never waits for the device.

    Parameters
    ----------
    images : uint8 (H, W, 3), grey (H, W) or (H, W, 1), a batch (B, H, W, 1 or 3), or a list of images
        The images of a list may differ in size.
    size : int or (height, width)
        Each image is scaled to fit it, keeping its aspect.
    bgr : bool
        Reverse the channels, so that OpenCV's BGR comes out as RGB.
    stride : int, optional
        Pad only up to the next multiple of `stride` that holds every image, instead of up to `size`.
    center : bool
        Split the padding between both sides, the odd pixel going last. If False, pad below and to the right.
    stretch : bool
        Scale each axis to `size` on its own.
    upscale : bool
        If False, no axis is enlarged.
    pad_value : one or three numbers from 0 to 255, or None
        The padding's colour, normalised like any pixel. None pads with a result of 0.
    mean, std : one or three numbers, optional
        The result is (pixel / 255 - mean) / std. These and `pad_value` are in the result's channel order.
    dtype : "float32" or "float16", or that NumPy or torch dtype
        By default that of `out`, or else float32.
    out : (B, 3, height, width), optional
        An array on the images' device, to fill and return.
    backend : "auto", "cpu" or "triton"

    Returns
    -------
    batch : (B, 3, height, width). One image gives B = 1, and grey fills all three channels.
    transform : Transform, which maps quads and boxes between `batch` and the images

    Examples
    --------
    >>> batch, transform = letterbox(np.zeros((480, 640, 3), np.uint8), 640)
    >>> batch.shape, transform.padding
    ((1, 3, 640, 640), ((80, 0),))
    """
    is_list = isinstance(images, (list, tuple))
    named = {f"images[{i}]": image for i, image in enumerate(images)} if is_list else {"images": images}
    stacks = {name: as_images(name, value, batch=not is_list) for name, value in named.items()}
    if backend == "triton" and not stacks and out is None:
        backend = "cpu"  # an empty list lies on no device, and leaves nothing to compute
    given_out, out = out, unwrapped("out", out)
    call = Call(backend, **stacks, out=out)
    counts = [stack.shape[0] for stack in stacks.values()]
    # The images of a stack share one geometry, so it is worked out once.
    plan = Transform.for_letterbox(
        [tuple(stack.shape[1:3]) for stack in stacks.values()],
        size,
        stride=stride,
        center=center,
        stretch=stretch,
        upscale=upscale,
    )
    bgr = check_flag("bgr", bgr)
    colours = colour_terms(mean, std, pad_value, bgr)
    shape = (sum(counts), 3, *plan.input_size)
    if out is None:
        dtype = check_pixel_dtype("float32" if dtype is None else dtype)
        check_output_size(f"a letterbox of shape {shape}", math.prod(shape) * np.dtype(dtype).itemsize)
    else:
        dtype = _check_out(out, shape, dtype)

    target = None if out is None else _writable_in_place(call, out)
    in_place = target is not None
    if not in_place:
        target = _allocate(call, shape, dtype)
    placements = [(*size, *pad) for size, pad in zip(plan.resized_sizes, plan.padding, strict=True)]
    pixels = [take_images(call, stack) for stack in stacks.values()]
    call.kernels("imaging.letterbox").letterbox_into(target, pixels, placements, colours, bgr)
    if out is None:
        out = call.give(target)
    elif not in_place:
        out[...] = call.give(target) if is_tensor(out) else to_numpy(target)

    def for_each_image(pairs: tuple[tuple[int, int], ...]) -> tuple[tuple[int, int], ...]:
        return tuple(itertools.chain.from_iterable(map(itertools.repeat, pairs, counts)))

    columns = (plan.source_sizes, plan.resized_sizes, plan.padding)
    sources, resized, padding = map(for_each_image, columns)
    return out if given_out is None else given_out, Transform(sources, resized, padding, plan.input_size)


def _check_out(out: Array, shape: tuple[int, ...], dtype: Any) -> str:
    if not (isinstance(out, np.ndarray) or is_tensor(out)):
        raise TypeError(f"out must be a NumPy array or a torch tensor, got {type(out).__name__}")
    allowed = ("float32", "float16") if dtype is None else (check_pixel_dtype(dtype),)
    if dtype_name(out) not in allowed:
        raise TypeError(f"out must have dtype {' or '.join(allowed)}, got {dtype_name(out)}")
    if tuple(out.shape) != shape:
        raise ValueError(f"out must have shape {shape}, got {tuple(out.shape)}")
    if out.requires_grad if is_tensor(out) else not out.flags.writeable:
        raise ValueError("out must be writable, got an array that is read-only or requires grad")
    return dtype_name(out)


def _writable_in_place(call: Call, out: Array) -> Array:
    """Return `out` as this back end's kernels take it, or None if they need a buffer in between."""
    if call.triton:
        return out if is_tensor(out) and out.is_contiguous() else None
    if is_tensor(out) and out.device.type != "cpu":
        return None
    array = to_numpy(out)
    return array if array.flags.carray and array.dtype.isnative else None


def _allocate(call: Call, shape: tuple[int, ...], dtype: str) -> Array:
    if not call.triton:
        return np.empty(shape, dtype)
    import torch

    return torch.empty(shape, dtype=getattr(torch, dtype), device=call.device or "cpu")
