"""EAST-style maps, one cell at a time."""

from typing import Any

import numpy as np

from quadnms._core.call import Array, Call
from quadnms._detectors.east_maps import take_maps
from quadnms._results import Detections
from quadnms.reference._geometry import require_valid
from quadnms.reference._suppression import merge_quads


def decode_rbox(
    score: Array,
    geometry: Array,
    *,
    convention: str = "east",
    stride: float = 4,
    score_threshold: float | None = 0.8,
    layout: str | None = None,
    on_invalid: str = "raise",
) -> Detections:
    """Mirror `quadnms.decode_rbox`."""
    maps = take_maps(
        Call("cpu"), score, geometry, convention="east", stride=1, score_threshold=None, layout=layout
    )
    score, geometry = maps.cells()  # only the layout is shared with the back ends
    chosen = ~(score < score.dtype.type(-np.inf if score_threshold is None else score_threshold))
    images, rows, columns = np.nonzero(chosen)
    values, scores = geometry[chosen].astype(np.float64), score[chosen].astype(np.float64)
    valid = np.isfinite(values).all(axis=1) & np.isfinite(scores)
    require_valid(valid, on_invalid)
    images, values, scores = images[valid], values[valid], scores[valid]

    offset, sign = {"east": (0, -1), "nemotron": (0.5 + 0.5j, 1)}[convention]
    origins = (columns + 1j * rows + offset)[valid, None] * stride  # points are x + iy
    if values.shape[1] == 8:
        corners = origins - (values[:, 0::2] + 1j * values[:, 1::2])
    else:
        top, right, bottom, left, angle = values.T
        upright = np.stack([-left - 1j * top, right - 1j * top, right + 1j * bottom, -left + 1j * bottom], 1)
        corners = origins + upright * np.exp(1j * sign * angle)[:, None]
    return Detections(np.stack([corners.real, corners.imag], 2), scores, images, images * 0, len(score))


def postprocess_east(
    score: Array,
    geometry: Array,
    *,
    iou_threshold: float = 0.5,
    metric: str = "iou",
    method: str = "union_find",
    max_output: int | None = None,
    transform: Any = None,
    **decoding: Any,
) -> Detections:
    """Mirror `quadnms.postprocess_east`."""
    found = decode_rbox(score, geometry, **decoding)
    merged = merge_quads(
        found.quads,
        found.scores,
        groups=found.image_ids,
        iou_threshold=iou_threshold,
        metric=metric,
        method=method,
        max_output=max_output,
        on_invalid=decoding.get("on_invalid", "raise"),
    )
    quads = merged.quads if transform is None else transform.quads_to_source(merged.quads, merged.groups)
    return Detections(quads, merged.scores, merged.groups, merged.groups * 0, found.n_images)
