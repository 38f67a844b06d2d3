"""A page's lines to a recogniser's batches, with little padding."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from quadnms._core.call import Array, to_numpy
from quadnms._core.checks import check_choice, check_integer, check_number
from quadnms._core.coercion import is_curved
from quadnms._imaging.crop_options import CropOptions, Crops, Plan, crop_options
from quadnms._imaging.crops import plan_quads
from quadnms._imaging.polygon_crops import plan_polygons


def crop_batches(
    image: Array,
    regions: Any,
    *,
    batch_size: int = 16,
    max_padding: float = 0.1,
    height: int = 48,
    start: str = "left",
    min_width: int = 16,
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
) -> Iterator[tuple[np.ndarray, Crops]]:
    """Crop lines of like width together, so that a recogniser spends its time on text and not on padding.

    Each region is in one batch, with the pixels that `crop_quads` or `crop_polygons` gives it. Batches come
    from the narrowest to the widest. Each is sampled only when it is asked for, so leave the image unchanged
    until the last. Arguments are checked at once.

    Parameters
    ----------
    image : uint8 (H, W, 3), or grey (H, W) or (H, W, 1)
    regions : quads, polygons, one image's result or a `Page`, in the image's pixels
    batch_size : int
        The most crops in a batch.
    max_padding : float from 0 to 1
        The largest share of a crop's row that a wider crop may turn into padding. At 1 every batch but the
        last is full, which suits a recogniser on a GPU.
    min_width : int
        No batch is narrower. Networks fail on one of a few columns, as a lone "I" would make.
    height, max_width, squeeze, turn_ratio, bgr, pad_value, mean, std, dtype, on_invalid, backend
        As for `crop_quads`.
    start : "left" or "first_point"
        As for `crop_polygons`.

    Yields
    ------
    rows : (B,) int64, always NumPy: the regions in this batch
    crops : Crops

    Examples
    --------
    >>> line = np.array([[0, 0], [100, 0], [100, 10], [0, 10]])
    >>> lines = [line, line * (0.2, 1), line * (0.95, 1)]
    >>> for rows, crops in crop_batches(np.zeros((10, 100), np.uint8), lines, height=20):
    ...     print(rows, crops.images.shape)
    [1] (1, 3, 20, 40)
    [2 0] (2, 3, 20, 200)
    """
    options = crop_options(**locals())
    batch_size = check_integer("batch_size", batch_size, 1)
    max_padding = check_number("max_padding", max_padding, 0, 1)
    check_choice("start", start, ("left", "first_point"))
    if is_curved(regions):
        plan = plan_polygons(image, regions, options, start, on_invalid, backend)
    else:
        plan = plan_quads(image, regions, options, on_invalid, backend)
    return _batches(plan, options, batch_size, max_padding)


def _batches(
    plan: Plan, options: CropOptions, batch_size: int, max_padding: float
) -> Iterator[tuple[np.ndarray, Crops]]:
    widths = to_numpy(plan.widths).clip(options.min_width)
    for rows in like_widths(widths, batch_size, max_padding):
        shape = options.batch_shape(len(rows), int(widths[rows[-1]]))
        # No name holds the images here, so the caller alone decides how long they live.
        yield rows, Crops(*plan.call.give_all((plan.fill(rows, shape), plan.widths[rows], plan.turned[rows])))


def like_widths(widths: np.ndarray, batch_size: int, max_padding: float) -> Iterator[np.ndarray]:
    """The rows of each batch, by ascending width."""
    order = np.argsort(widths, kind="stable").astype(np.int64)
    stops = np.searchsorted(widths[order] * (1 - max_padding), widths[order], "right").tolist()
    start = 0
    while start < len(order):
        stop = min(start + batch_size, stops[start])
        yield order[start:stop]
        start = stop
