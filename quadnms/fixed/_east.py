"""EAST-style maps to text regions, in a fixed shape."""

import math

from quadnms._core.call import Array, Call, as_array
from quadnms._core.contracts import MOST_ROWS
from quadnms._detectors.east_maps import take_maps
from quadnms._suppression.candidates import make_rules
from quadnms._suppression.merge import make_merging
from quadnms._torch import compilable
from quadnms._transform import Transform, check_transform
from quadnms.fixed._results import PaddedDetections, check_capacity, detections_outputs, give_flags


@compilable(lambda given: detections_outputs(given.capacity, given.geometry))
def postprocess_east(
    score: Array,
    geometry: Array,
    *,
    capacity: int,
    max_candidates: int | None = None,
    convention: str = "east",
    stride: float = 4,
    score_threshold: float | None = 0.8,
    iou_threshold: float = 0.5,
    metric: str = "iou",
    method: str = "union_find",
    max_output: int | None = None,
    transform: Transform | None = None,
    layout: str | None = None,
    backend: str = "auto",
) -> PaddedDetections:
    """Do what `quadnms.postprocess_east` does, into `capacity` regions for the whole batch.

    `max_candidates` is the room for the batch's cells that reach the threshold. By default every cell fits;
    less room is faster, and a dense page needs about a quarter of its cells.
    """
    call = Call(backend, score=score, geometry=geometry)
    geometry, capacity = as_array("geometry", geometry), check_capacity("capacity", capacity)
    maps = take_maps(
        call,
        score,
        geometry,
        convention=convention,
        stride=stride,
        score_threshold=score_threshold,
        layout=layout,
        keep_float16=True,
    )
    check_transform(transform, maps.shape[0])
    candidate_capacity = min(math.prod(maps.shape[:3]), MOST_ROWS)
    if max_candidates is not None:
        candidate_capacity = min(candidate_capacity, check_capacity("max_candidates", max_candidates))
    rules, merging = (
        make_rules(iou_threshold, metric, max_output=max_output),
        make_merging(geometry, method=method),
    )
    regions, status, decoded = call.kernels("detectors.east").find_regions_padded(
        maps, rules, merging, capacity=capacity, candidate_capacity=candidate_capacity
    )
    quads, image_ids = regions.quads, regions.groups
    if transform is not None and len(transform):
        quads = transform.quads_to_source(quads, image_ids.clip(0, None), backend=call.backend)
        quads *= (image_ids >= 0)[:, None, None]
    columns = quads, regions.scores, image_ids, image_ids.clip(-1, 0)
    return PaddedDetections._make(
        [*map(call.give, columns), *give_flags(call, status, capacity, decoded, candidate_capacity)]
    )
