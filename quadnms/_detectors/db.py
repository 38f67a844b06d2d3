"""A DB detector's probability maps to quads."""

from typing import Any

import numpy as np

from quadnms._core.call import Array, Call, as_array, result_dtype, to_numpy
from quadnms._core.checks import check_choice
from quadnms._detectors.db_settings import db_settings
from quadnms._geometry.corners import order_corners
from quadnms._results import Detections
from quadnms._transform import Transform

#: Without `layout`, an axis can be taken for the channels if it is at most this long.
_MAX_CHANNELS = 8
#: A sigmoid or a resize can overshoot [0, 1] a little. Logits and bytes overshoot it by far more.
_OVERSHOOT = 0.25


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
) -> Detections:
    """Turn the probability maps of a DB text detector into one quad for each blob.

    It computes on the CPU, the maps of a batch on several threads. Tensors on another device are copied over
    once, and the result goes back to that device. The number of boxes has no cap.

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
        first two also need 2 more than this after the unclip, and 1 more in the source image.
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

    Returns
    -------
    Detections
        By image, then class, then each blob's top pixel. Corners run clockwise from the top-left, and are
        clipped to the image.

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
    prob = as_array("prob", prob)
    call, dtype = Call("cpu", prob=prob), result_dtype(prob)
    maps = as_maps(to_numpy(prob), layout)
    n_images, n_classes = maps.shape[:2]
    sizes = _source_sizes(maps.shape, image_size, transform)
    find_boxes = call.kernels("detectors.db").find_boxes

    def work(index: int) -> tuple[np.ndarray, np.ndarray]:
        image, channel = divmod(index, n_classes)
        plane = call.take(maps[image, channel], dtype)
        _check_probabilities(plane, image)
        return find_boxes(plane, **settings)

    found = call.kernels("runtime.threads").map_threads(work, range(n_images * n_classes if maps.size else 0))
    quads = np.concatenate([np.empty((0, 4, 2)), *(quads for quads, _ in found)])
    scores = np.concatenate([np.empty(0), *(scores for _, scores in found)])
    planes = np.repeat(np.arange(len(found), dtype=np.int64), [len(scores) for _, scores in found])
    image_ids, class_ids = np.divmod(planes, max(n_classes, 1))

    limits = sizes[image_ids, None, ::-1]
    if transform is None:  # in float32 and in this order, so that halves round as they do in PaddleOCR
        quads = quads.astype(dtype) / np.array(maps.shape[:1:-1], dtype) * limits.astype(dtype)
    else:
        quads = quads * transform.input_size[::-1] / maps.shape[:1:-1]  # a map may be coarser than its input
        quads = transform.quads_to_source(quads, image_ids)
    steep = 2 * abs(quads[:, 1, 1] - quads[:, 0, 1]) > quads[:, 1, 0] - quads[:, 0, 0]
    steep |= 2 * abs(quads[:, 3, 0] - quads[:, 0, 0]) > quads[:, 3, 1] - quads[:, 0, 1]
    if steep.any():  # stretching can turn another side into the top
        quads[steep] = order_corners(quads[steep])
    quads, kept = _fit_to_images(quads, limits, settings)
    return Detections(
        call.give(quads[kept], dtype),
        call.give(scores[kept], dtype),
        call.give(image_ids[kept]),
        call.give(class_ids[kept]),
        n_images,
    )


def as_maps(prob: np.ndarray, layout: str | None) -> np.ndarray:
    """View maps as (B, C, H, W)."""
    if layout is not None:
        check_choice("layout", layout, ("channels_first", "channels_last"))
    shape = prob.shape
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
    return prob if layout == "channels_first" else prob.transpose(0, 3, 1, 2)


def _source_sizes(shape: tuple[int, ...], image_size: Array, transform: Transform | None) -> np.ndarray:
    """Return (B, 2) heights and widths."""
    if transform is not None:
        if not isinstance(transform, Transform):
            raise TypeError(f"transform must be a quadnms.Transform, got {type(transform).__name__}")
        if image_size is not None:
            raise ValueError("pass image_size or transform, not both")
        if len(transform) != shape[0]:
            raise ValueError(f"transform is for {len(transform)} images, expected the {shape[0]} of prob")
        return np.asarray(transform.source_sizes, np.float64).reshape(-1, 2)
    if image_size is None:
        return np.full((shape[0], 2), shape[2:], np.float64)
    sizes = to_numpy(as_array("image_size", image_size)).astype(np.float64)
    if sizes.shape not in ((2,), (shape[0], 2)):
        raise ValueError(f"image_size must be (h, w) or have shape ({shape[0]}, 2), got shape {sizes.shape}")
    if not ((sizes >= 1) & (sizes < 2**31) & (sizes == np.floor(sizes))).all():
        raise ValueError(f"image_size must hold positive whole numbers, got {sizes.tolist()}")
    return np.full((shape[0], 2), sizes)


def _check_probabilities(plane: np.ndarray, image: int) -> None:
    # One pass: read as unsigned integers, negative numbers and NaN come after every positive number.
    bits = f"u{plane.itemsize}"
    if plane.view(bits).max() <= plane.dtype.type(1 + _OVERSHOOT).view(bits):
        return
    valid = (plane >= -_OVERSHOOT) & (plane <= 1 + _OVERSHOOT)
    if valid.all():
        return
    row, column = divmod(int(valid.argmin()), plane.shape[1])
    raise ValueError(
        f"prob must be within [0, 1], got {plane[row, column]:g} in image {image} at row {row}, column "
        f"{column}. If these are logits, apply a sigmoid first"
    )


def _fit_to_images(
    quads: np.ndarray, limits: np.ndarray, settings: dict[str, Any]
) -> tuple[np.ndarray, np.ndarray]:
    """Clip quads to their images' (w, h), and tell which are still large enough."""
    if settings["doctr"]:
        quads = np.minimum(np.maximum(quads, 0), limits)
        return quads, (quads.max(1) > quads.min(1)).all(1)
    quads = np.minimum(np.maximum(np.rint(quads), 0), limits - 1)
    sides = quads[:, 1::2] - quads[:, :1]
    lengths = np.hypot(sides[..., 0], sides[..., 1])
    return quads, np.minimum(lengths[:, 0], lengths[:, 1]) >= settings["min_size"] + 1
