"""A DB detector's probability maps to quads."""

from typing import Any

from quadnms._core.call import Array
from quadnms._detectors.db_maps import as_maps, find_db_regions, refuse
from quadnms._detectors.db_settings import db_settings
from quadnms._detectors.mask_maps import give_regions
from quadnms._results import Detections
from quadnms._torch import compilable
from quadnms._torch.shapes import region_columns, unknown_size
from quadnms._transform import Transform


def _traced_result(given: Any, arrays: list[Array]) -> Detections:
    quads, scores, image_ids, class_ids = arrays
    return Detections(quads, scores, image_ids, class_ids, as_maps(given.prob, given.layout).shape[0])


@compilable(lambda given: region_columns(unknown_size(), given.prob), waits=True, result=_traced_result)
def postprocess_db(
    prob: Array,
    *,
    preset: str = "paddleocr",
    image_size: Array = None,
    transform: Transform | None = None,
    pixel_threshold: float | None = None,
    score_threshold: float | None = None,
    unclip_ratio: float | None = None,
    min_size: float | None = None,
    dilation: bool | None = None,
    opening: bool | None = None,
    upright: bool | None = None,
    score_mode: str | None = None,
    layout: str | None = None,
    backend: str = "auto",
) -> Detections:
    """Turn the probability maps of a DB text detector into one quad for each blob.

    The number of boxes has no cap. On the CPU, the maps of a batch are spread over threads. With Triton, it
    waits for the device once.

    Parameters
    ----------
    prob : (H, W), (B, H, W), (H, W, 1), (B, C, H, W) or (B, H, W, C)
        Probabilities, not logits. Each channel is a class.
    preset : "paddleocr", "rapidocr" or "doctr"
        Whose arithmetic to follow, and the default of every setting below. The first two give whole pixels.
    image_size : (h, w) or (B, 2), optional
        The size of the source images, if they were stretched to the map's shape.
    transform : Transform, optional
        What `letterbox` returned, if it prepared the images. With neither, quads are in the map's pixels.
    pixel_threshold : float
        A pixel is text above this ("doctr": at or above). 0.3 in every preset.
    score_threshold : float
        A box is kept when its score is at least this. By preset: 0.6, 0.5, 0.1.
    unclip_ratio : float
        Each side moves out by this times area / perimeter. By preset: 1.5, 1.6, 1.5.
    min_size : float
        The least distance across a blob, between the centres of the map's pixels. By preset: 3, 3, 2. The
        first two also need 2 more than this after the unclip, and "rapidocr" 1 more in the source image.
    dilation : bool
        Grow the mask by a pixel to the right and down. On for "rapidocr".
    opening : bool
        Remove from the mask what a 3 x 3 square does not fit in. On for "doctr".
    upright : bool
        Fit upright boxes, not rotated rectangles. On for "doctr".
    score_mode : "box" or "blob"
        The score is the mean probability over the box before the unclip, or over the blob's own pixels, which
        is fairer to curved text. "box", except for "doctr" with `upright=False`.
    layout : "channels_first" or "channels_last", optional
        Needed only where the shape does not tell. With it, three axes are one image's (C, H, W) or (H, W, C).
    backend : "auto", "cpu" or "triton"

    Returns
    -------
    Detections
        By image, then class, then each blob's top pixel. Corners run clockwise from the top-left, and are
        clipped to the image. In the first two presets, a long line that rises at 45 to 82 degrees starts at
        its lower end, as it is read.

    Examples
    --------
    >>> import numpy as np, quadnms
    >>> prob = np.zeros((64, 128), np.float32)
    >>> prob[20:31, 30:91] = 0.75
    >>> found = quadnms.postprocess_db(prob, image_size=(128, 256))
    >>> found.quads.tolist(), found.scores.tolist()
    ([[[48.0, 28.0], [192.0, 28.0], [192.0, 72.0], [48.0, 72.0]]], [0.75])
    """
    settings = db_settings(
        preset,
        pixel_threshold=pixel_threshold,
        score_threshold=score_threshold,
        unclip_ratio=unclip_ratio,
        min_size=min_size,
        dilation=dilation,
        opening=opening,
        upright=upright,
        score_mode=score_mode,
    )
    call, found, maps = find_db_regions(prob, settings, image_size, transform, layout=layout, backend=backend)
    invalid = int(found.status[1])
    if invalid >= 0:
        refuse(maps, image_size, invalid)
    return give_regions(call, found, len(maps))
