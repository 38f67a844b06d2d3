"""A CRAFT detector's region and affinity maps to quads."""

import math
from typing import Any

from quadnms._core.call import Array, Call, as_array, result_dtype
from quadnms._core.checks import check_number
from quadnms._core.mask_contracts import CraftSettings
from quadnms._detectors.mask_maps import give_regions, place_of_pixel, take_maps
from quadnms._results import Detections
from quadnms._torch import compilable
from quadnms._torch.shapes import batch_size, region_columns, unknown_size
from quadnms._transform import Transform, check_transform


def _traced_result(given: Any, arrays: list[Array]) -> Detections:
    quads, scores, image_ids, class_ids = arrays
    return Detections(quads, scores, image_ids, class_ids, batch_size(given.region, 3))


@compilable(lambda given: region_columns(unknown_size(), given.region), waits=True, result=_traced_result)
def postprocess_craft(
    region: Array,
    affinity: Array,
    *,
    score_threshold: float = 0.7,
    pixel_threshold: float = 0.4,
    link_threshold: float = 0.4,
    stride: float = 2,
    transform: Transform | None = None,
    backend: str = "auto",
) -> Detections:
    """Turn the two maps of a CRAFT text detector into one quad for each word, as EasyOCR does.

    Text and link pixels form 4-connected blobs. A blob needs 10 pixels, and one of them must be text. Its
    text pixels grow, within the map, by a square of side 1 + ⌊2 √(area / longer side of its box)⌋. The quad
    is their tightest rectangle; or their upright box, if that rectangle's sides are within 10% of each other.
    The number of words has no cap.

    Parameters
    ----------
    region, affinity : (H, W) or (B, H, W)
        The network's two channels: `y[..., 0]` and `y[..., 1]`. They must be finite, and may pass 1.
    score_threshold : float
        A blob is kept when its peak in `region` is at least this. EasyOCR's `text_threshold`.
    pixel_threshold : float
        A pixel is text where `region` is above this. EasyOCR's `low_text`.
    link_threshold : float
        A pixel is a link where `affinity` is above this.
    stride : float
        The network's input pixels in one pixel of the maps.
    transform : Transform, optional
        What `letterbox` returned. Quads are then in source pixels, and otherwise in the input's.
    backend : "auto", "cpu" or "triton"

    Returns
    -------
    Detections
        By image, then each blob's top pixel. A score is the peak. Corners run clockwise from the top-left.

    Examples
    --------
    >>> import numpy as np
    >>> region, affinity = np.zeros((2, 32, 64), np.float32)
    >>> region[10:14, 10:14] = region[10:14, 18:22] = affinity[10:14, 13:19] = 0.75
    >>> found = postprocess_craft(region, affinity)
    >>> found.boxes.tolist(), found.scores.tolist()
    ([[16.0, 16.0, 46.0, 30.0]], [0.75])
    """
    settings = CraftSettings(
        score_threshold=check_number("score_threshold", score_threshold, 0),
        pixel_threshold=check_number("pixel_threshold", pixel_threshold, 0),
        link_threshold=check_number("link_threshold", link_threshold, 0),
        stride=check_number("stride", stride),
    )
    if not 0 < settings.stride < math.inf:
        raise ValueError(f"stride must be positive and finite, got {stride!r}")
    region, affinity = as_craft_maps(region, affinity)
    call, dtype = Call(backend, region=region, affinity=affinity), result_dtype(region)
    check_transform(transform, len(region))
    found = call.kernels("detectors.craft").find_regions(
        take_maps(call, region), take_maps(call, affinity), settings, dtype
    )
    refuse_invalid(region, affinity, int(found.status[1]))
    if transform is not None:
        found = found._replace(
            quads=transform.quads_to_source(found.quads, found.image_ids, backend=call.backend)
        )
    return give_regions(call, found, len(region))


def as_craft_maps(region: Array, affinity: Array) -> tuple[Array, Array]:
    """View both maps as (B, H, W)."""
    region, affinity = as_array("region", region), as_array("affinity", affinity)
    if region.ndim not in (2, 3):
        raise ValueError(f"region must have shape (H, W) or (B, H, W), got {tuple(region.shape)}")
    if region.shape != affinity.shape:
        raise ValueError(
            f"affinity must have region's shape {tuple(region.shape)}, got {tuple(affinity.shape)}"
        )
    return (region[None], affinity[None]) if region.ndim == 2 else (region, affinity)


def refuse_invalid(region: Array, affinity: Array, pixel: int) -> None:
    """Raise if the kernels found a pixel that is not finite."""
    if pixel >= 0:
        image, row, column = place_of_pixel(pixel, region)
        raise ValueError(
            f"region and affinity must be finite, got {float(region[image, row, column]):g} and "
            f"{float(affinity[image, row, column]):g} in image {image} at row {row}, column {column}"
        )
