"""A page's curved lines to a recogniser's input."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from quadnms._core.call import Array, Call
from quadnms._core.checks import check_choice
from quadnms._core.images import as_images
from quadnms._core.outlines import Outlines, as_outlines
from quadnms._core.regions import is_page, require_one_image
from quadnms._imaging.crop_options import CropOptions, Crops, Plan, crop_options
from quadnms._imaging.crops import contiguous_image


def crop_polygons(
    image: Array,
    polygons: Any,
    *,
    height: int = 48,
    start: str = "left",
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
    """Straighten the line of text in each polygon, into one padded batch of a fixed height.

    A curved line is sampled along the normals of its centre line, at even steps of length. A polygon of four
    points comes out as from `crop_quads`, and so does the tightest rectangle around any other straight one.
    The centre lines are found on the CPU. The Triton back end samples along them where the image is.

    Parameters
    ----------
    image : uint8 (H, W, 3), or grey (H, W) or (H, W, 1)
    polygons : a `Polygons`, a list of (V, 2) arrays or a (K, V, 2) array, in the image's pixels
        Of either winding. A ring is a band with a slit, as `postprocess_db_polygons` gives it.
    start : "left" or "first_point"
        Where a line begins. "left" reads from left to right, a ring clockwise, and a vertical curve
        downwards, which counts as `turned`. "first_point" suits labels that begin at the text's top left,
        whichever way it lies. Four points always begin at the first.
    height, min_width, max_width, squeeze, turn_ratio, bgr, pad_value, mean, std, dtype, on_invalid, backend
        As for `crop_quads`. `turn_ratio` bears only on straight lines.

    Examples
    --------
    >>> turn = np.exp(1j * np.linspace(-2.6, -0.5, 20))
    >>> arch = 100 + 100j + np.concatenate([90 * turn, 70 * turn[::-1]])
    >>> outline = np.stack([arch.real, arch.imag], 1)
    >>> crop_polygons(np.zeros((120, 200), np.uint8), [outline], height=20).images.shape
    (1, 3, 20, 166)
    """
    options = crop_options(**locals())
    return plan_polygons(image, polygons, options, start, on_invalid, backend).crops(options)


def plan_polygons(
    image: Array, polygons: Any, options: CropOptions, start: str, on_invalid: str, backend: str
) -> Plan:
    require_one_image(polygons)
    outlines = as_outlines("polygons", polygons)
    is_plain = isinstance(polygons, (list, tuple)) and all(
        isinstance(item, (list, tuple)) for item in polygons
    )
    call = Call(backend, image=image, polygons=None if is_plain or is_page(polygons) else outlines.points)
    image, host = as_images("image", image, batch=False)[0], Call("cpu")
    check_choice("start", start, ("left", "first_point"))
    points, offsets = outlines = Outlines(host.take(outlines.points, "float64"), outlines.offsets)
    finite = outlines.finite_rows("polygons", on_invalid)
    if len(finite) < outlines.n_polygons:  # a polygon that is a single point is left blank
        is_finite = np.isin(np.arange(outlines.n_polygons), finite)
        points = np.where(is_finite.repeat(np.diff(offsets))[:, None], points, 0.0)

    strips = host.kernels("imaging.strips").plan_strips(
        points,
        offsets,
        image.shape[:2],
        height=options.height,
        limit=options.limit,
        turn_ratio=options.turn_ratio,
        from_first_point=start == "first_point",
    )
    widest = int(strips.widths.max(initial=0))
    options.check_widest("polygons", strips.widths, widest)
    image = contiguous_image(call, image)

    def fill(rows: Any, shape: tuple[int, ...]) -> Array:
        lines = strips.lines._make(column[rows] for column in strips.lines)
        some = strips._make([lines, *(column[rows] for column in strips[1:])])
        return call.kernels("imaging.strips").warp_strips(image, some, shape, *options.pixels)

    return Plan(call, strips.widths, strips.turned, widest, fill)
