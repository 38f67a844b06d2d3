"""A DB detector's probability maps to quads, in a fixed shape."""

from quadnms._core.call import Array
from quadnms._detectors.db_maps import find_db_regions
from quadnms._detectors.db_settings import db_settings
from quadnms._torch import compilable
from quadnms._transform import Transform
from quadnms.fixed._results import PaddedDetections, check_capacity, detections_outputs, give_flags


@compilable(lambda given: detections_outputs(given.capacity, given.prob))
def postprocess_db(
    prob: Array,
    *,
    capacity: int,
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
) -> PaddedDetections:
    """Do what `quadnms.postprocess_db` does, into `capacity` regions for the whole batch.

    Only the results need room: the number of blobs has no cap. A value that is no probability counts as 0,
    and sets `invalid`. So does a bad size in an `image_size` that is on the GPU, where it counts as 1.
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
    capacity = check_capacity("capacity", capacity)
    call, found, _ = find_db_regions(
        prob, settings, image_size, transform, layout=layout, backend=backend, capacity=capacity
    )
    return PaddedDetections._make([*call.give_all(found[:4]), *give_flags(call, found.status, capacity)])
