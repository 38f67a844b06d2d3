"""Greedy non-maximum suppression, in a fixed shape."""

from quadnms._core.call import Array, Call
from quadnms._core.coercion import scored_boxes, scored_quads
from quadnms._core.contracts import Candidates, Rules
from quadnms._core.inputs import as_boxes, as_quads
from quadnms._geometry.box_formats import as_xyxy
from quadnms._suppression.candidates import prepare
from quadnms._torch import compilable
from quadnms._torch.shapes import at_least_one
from quadnms.fixed._results import FLAG_OUTPUTS, PaddedIndices, check_capacity, give_flags


@compilable(lambda given: [((at_least_one(given.capacity),), "int64"), *FLAG_OUTPUTS])
def quad_nms(
    quads: Array,
    scores: Array = None,
    *,
    capacity: int,
    iou_threshold: float = 0.5,
    score_threshold: float | None = None,
    metric: str = "iou",
    groups: Array | None = None,
    max_output: int | None = None,
    backend: str = "auto",
) -> PaddedIndices:
    """Do what `quadnms.quad_nms` does, into `capacity` indices."""
    quads, scores, groups = scored_quads(quads, scores, groups)
    call = Call(backend, quads=quads, scores=scores, groups=groups)
    quads = as_quads("quads", quads)
    rows, rules = prepare(
        call,
        quads,
        scores,
        groups=groups,
        iou_threshold=iou_threshold,
        score_threshold=score_threshold,
        metric=metric,
        max_output=max_output,
    )
    return _nms(call, rows, rules, capacity)


@compilable(lambda given: [((at_least_one(given.capacity),), "int64"), *FLAG_OUTPUTS])
def box_nms(
    boxes: Array,
    scores: Array = None,
    *,
    capacity: int,
    iou_threshold: float = 0.5,
    score_threshold: float | None = None,
    metric: str = "iou",
    groups: Array | None = None,
    max_output: int | None = None,
    fmt: str = "xyxy",
    backend: str = "auto",
) -> PaddedIndices:
    """Do what `quadnms.box_nms` does, into `capacity` indices.

    Examples
    --------
    >>> box_nms([[0, 0, 8, 2], [1, 0, 9, 2], [20, 0, 28, 2]], [0.5, 0.75, 0.25], capacity=3).indices.tolist()
    [1, 2, -1]
    """
    boxes, scores, groups = scored_boxes(boxes, scores, groups, fmt)
    call = Call(backend, boxes=boxes, scores=scores, groups=groups)
    boxes = as_xyxy(call, as_boxes("boxes", boxes), fmt)
    rows, rules = prepare(
        call,
        boxes,
        scores,
        groups=groups,
        iou_threshold=iou_threshold,
        score_threshold=score_threshold,
        metric=metric,
        max_output=max_output,
    )
    return _nms(call, rows, rules, capacity)


def _nms(call: Call, rows: Candidates, rules: Rules, capacity: int) -> PaddedIndices:
    capacity = check_capacity("capacity", capacity)
    kept, status = call.kernels("suppression.nms").nms_padded(
        rows.shapes, rows.scores, rows.groups, rules, capacity
    )
    return PaddedIndices(call.give(kept), *give_flags(call, status, capacity))
