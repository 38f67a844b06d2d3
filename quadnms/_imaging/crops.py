"""A page's quads to a recogniser's input."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from quadnms._core.call import Array, Call, exact_dtype, to_numpy
from quadnms._core.checks import raises_on_invalid
from quadnms._core.coercion import quads_of
from quadnms._core.images import as_images, check_pixel_dtype, take_images
from quadnms._core.inputs import as_quads
from quadnms._core.regions import is_page, require_one_image
from quadnms._imaging.crop_options import CropOptions, Crops, Plan, crop_options
from quadnms._torch import compilable
from quadnms._torch.shapes import Outputs, at_least_one, row_count, unknown_size


def _outputs(given: Any) -> Outputs:
    count = row_count(given.quads)
    width = given.min_width if given.max_width == given.min_width else unknown_size()
    shape = (count, 3, at_least_one(given.height), width)
    return [(shape, check_pixel_dtype(given.dtype or "float32")), ((count,), "int64"), ((count,), "bool")]


@compilable(_outputs, waits=True)
def crop_quads(
    image: Array,
    quads: Array,
    *,
    height: int = 48,
    min_width: int = 1,
    max_width: int | None = None,
    squeeze: bool = False,
    turn_ratio: float | None = None,
    bgr: bool = False,
    pad_value: float | Sequence[float] | None = None,
    mean: float | Sequence[float] | None = None,
    std: float | Sequence[float] | None = None,
    dtype: Any = "float32",
    on_invalid: str = "raise",
    backend: str = "auto",
) -> Crops:
    """Rectify quads of an image into one padded batch, of a fixed height and with each crop's aspect kept.

    A crop is the bilinear `cv2.warpPerspective` that takes the quad to (0, 0), (width, 0), (width, height)
    and (0, height), with the image's border repeated outwards. Its aspect is that of the longer of each two
    opposite edges. For a PP-OCR recogniser, pass a BGR image, `mean=0.5, std=0.5, min_width=320` and
    `turn_ratio=1.5`. The Triton back end waits for the device once, to learn the batch's width.

    Parameters
    ----------
    image : uint8 (H, W, 3), or grey (H, W) or (H, W, 1)
    quads : (N, 4, 2) or (N, 8), in the image's pixels
        The first corner becomes the crop's top left. The others are taken clockwise, so no winding mirrors
        the text, and a self-crossing quad is untangled. A concave quad or a triangle has no perspective
        warp, and is filled by blending its corners. A quad under half a pixel thick gets width 0.
    height : int
    min_width : int
        The batch is as wide as its widest crop, and at least this wide.
    max_width : int, optional
        A wider crop is a ValueError, unless `squeeze`. Equal to `min_width`, it fixes the batch's shape.
    squeeze : bool
        Compress crops that are wider than `max_width` to fit it.
    turn_ratio : float, optional
        Turn a crop a quarter counter-clockwise if its quad's height is at least this many times its width.
    bgr : bool
        Reverse the channels, so that OpenCV's BGR comes out as RGB.
    pad_value : one or three numbers from 0 to 255, optional
        The padding's colour, normalised like any pixel. By default the padding is 0 after normalising.
    mean, std : one or three numbers, optional
        The result is (pixel / 255 - mean) / std. These and `pad_value` are in the result's channel order.
    dtype : "float32" or "float16", or that NumPy or torch dtype
    on_invalid : "raise" or "drop"
        A quad with a non-finite coordinate is a ValueError, or is left blank with width 0.
    backend : "auto", "cpu" or "triton"

    Examples
    --------
    >>> page = np.full((100, 200), 255, np.uint8)
    >>> crops = crop_quads(page, [[10, 10, 90, 10, 90, 30, 10, 30], [10, 50, 50, 50, 50, 70, 10, 70]])
    >>> crops.images.shape, crops.widths.tolist()
    ((2, 3, 48, 192), [192, 96])
    """
    options = crop_options(**locals())
    return plan_quads(image, quads, options, on_invalid, backend).crops(options)


def plan_quads(image: Array, quads: Any, options: CropOptions, on_invalid: str, backend: str) -> Plan:
    require_one_image(quads)
    quads, on_host = quads_of(quads), is_page(quads)
    call = Call(backend, image=image, quads=None if on_host else quads)
    image, quads = as_images("image", image, batch=False)[0], as_quads("quads", quads)
    strict = raises_on_invalid(on_invalid)

    kernels, corners = call.kernels("imaging.crops"), call.take(quads, exact_dtype(quads))
    warps, widths, turned, n_invalid, widest = kernels.plan_crops(
        corners, options.height, options.limit, options.turn_ratio, *image.shape[:2]
    )
    if strict and n_invalid:
        row = np.isfinite(to_numpy(quads)).all((1, 2)).argmin()
        raise ValueError(
            f'quads must be finite, got {quads[row].tolist()} in row {row}. on_invalid="drop" leaves it blank'
        )
    options.check_widest("quads", widths, widest)
    image = contiguous_image(call, image)

    def fill(rows: Any, shape: tuple[int, ...]) -> Array:
        some = (warps, widths) if isinstance(rows, slice) else (warps[rows], widths[rows])
        return kernels.warp_crops(image, *some, *shape[2:], *options.pixels)

    return Plan(call, widths, turned, widest, fill)


def contiguous_image(call: Call, image: Array) -> Array:
    """The kernels would copy a strided image for each batch."""
    image = take_images(call, image)
    return image if call.triton else np.ascontiguousarray(image)
