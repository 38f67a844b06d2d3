"""A DB detector's probability maps to polygons."""

import numpy as np

from quadnms._core.call import Array, Call, as_array, result_dtype, to_numpy
from quadnms._detectors.db_maps import as_frames, as_maps, refuse
from quadnms._detectors.db_settings import db_settings
from quadnms._polygons import Polygons
from quadnms._transform import Transform

_ZERO = np.zeros(1, np.int64)


def postprocess_db_polygons(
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
    layout: str | None = None,
) -> Polygons:
    """Turn the probability maps of a DB text detector into an outline for each blob, for curved text.

    As in PaddleX's polygon mode, a blob's border is simplified, scored by the mean probability within it, and
    grown with round corners. Unlike there, a ring is kept, as a band with a slit between its ends. It
    computes on the CPU, the maps of a batch on several threads, and tensors go back to their device.

    Parameters
    ----------
    prob, image_size, transform, layout
        As for `postprocess_db`.
    preset : "paddleocr", "rapidocr" or "doctr"
        The default of every setting below, as for `postprocess_db`. The first two give whole pixels.
    pixel_threshold, score_threshold, unclip_ratio, dilation, opening
        As for `postprocess_db`. PaddleX finds seals with `pixel_threshold=0.2, unclip_ratio=0.5`.
    min_size : float
        The tightest rectangle around a grown outline must be 2 more than this across, in the map's pixels.

    Returns
    -------
    Polygons
        By image, then class, then each blob's top pixel. Points run clockwise from near the top, and are
        clipped to the image.

    Examples
    --------
    >>> y, x = np.ogrid[-100:100, -100:100]
    >>> arch = (abs(np.hypot(x, y) - 70) < 6) & (y < 0)
    >>> found = postprocess_db_polygons(arch * np.float32(0.9))
    >>> len(found), found.boxes.tolist()
    (1, [[17.0, 17.0, 183.0, 107.0]])
    """
    settings = db_settings(
        preset,
        pixel_threshold=pixel_threshold,
        score_threshold=score_threshold,
        unclip_ratio=unclip_ratio,
        min_size=min_size,
        dilation=dilation,
        opening=opening,
    )
    prob = as_array("prob", prob)
    call, dtype = Call("cpu", prob=prob), result_dtype(prob)
    maps = as_maps(to_numpy(prob), layout)
    frames = as_frames(call, maps.shape, image_size, transform)
    if maps.size == 0:
        return Polygons.from_outlines(call.give(np.zeros((0, 4, 2), dtype)), n_images=len(maps))
    planes = call.kernels("detectors.db_polygons").find_polygons(maps, settings, frames)
    points, sizes, scores, invalid = zip(*planes, strict=True)
    for plane, pixel in enumerate(invalid):
        if pixel >= 0:
            refuse(maps, image_size, plane * maps[0, 0].size + pixel)
    if len(planes) == 1:
        image_ids, class_ids = np.zeros((2, len(scores[0])), np.int64)
    else:
        image_ids, class_ids = np.divmod(np.arange(len(planes)).repeat(list(map(len, scores))), maps.shape[1])
    return Polygons(
        points=call.give(np.concatenate(points, dtype=dtype)),
        offsets=call.give(np.concatenate([_ZERO, *sizes]).cumsum()),
        scores=call.give(np.concatenate(scores, dtype=dtype)),
        image_ids=call.give(image_ids),
        class_ids=call.give(class_ids),
        n_images=len(maps),
    )
