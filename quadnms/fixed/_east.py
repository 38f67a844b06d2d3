"""EAST-style maps to text regions, in a fixed shape."""

import math
import sys

from quadnms._core.call import Array, Call, as_array, result_dtype
from quadnms._core.contracts import MEAN
from quadnms._detectors.east_maps import make_head, take_maps
from quadnms._suppression.candidates import make_rules, score_cutoff, take_candidates
from quadnms._suppression.merge import is_greedy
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
    scores, cells = take_maps(call, score, geometry, layout)
    head, dtype = make_head(convention, stride, cells.shape[3]), result_dtype(geometry)
    check_transform(transform, len(scores))
    candidate_capacity = math.prod(scores.shape)
    if max_candidates is not None:
        candidate_capacity = min(candidate_capacity, check_capacity("max_candidates", max_candidates))
    rules = make_rules(iou_threshold, metric, -sys.float_info.max, max_output)  # only padding is lower
    greedy, cutoff = is_greedy(method), score_cutoff(score_threshold, scores)

    quads, found_scores, image_ids, decoded = call.kernels("detectors.east").decode_padded(
        scores, cells, head, cutoff, candidate_capacity
    )
    rows = take_candidates(call, quads, found_scores, image_ids if len(scores) > 1 else None)
    regions, status = call.kernels("suppression.merge").merge_padded(
        *rows, rules, greedy, MEAN, dtype, capacity
    )
    quads, image_ids = regions.quads, regions.groups
    if transform is not None and len(transform):
        quads = transform.quads_to_source(quads, image_ids.clip(0, None), backend=call.backend)
        quads *= (image_ids >= 0)[:, None, None]
    columns = quads, regions.scores, image_ids, image_ids.clip(-1, 0)
    return PaddedDetections._make(
        [*map(call.give, columns), *give_flags(call, status, capacity, decoded, candidate_capacity)]
    )
