"""Greedy non-maximum suppression of quads and of upright boxes."""

from quadnms._core.call import Array, Call
from quadnms._core.checks import raises_on_invalid
from quadnms._core.coercion import are_rows, is_curved, scored_boxes, scored_quads
from quadnms._core.contracts import Candidates, Rules
from quadnms._core.inputs import as_boxes, as_quads
from quadnms._geometry.box_formats import as_xyxy
from quadnms._suppression.candidates import invalid_row, prepare
from quadnms._suppression.polygon_nms import polygon_nms
from quadnms._torch import compilable
from quadnms._torch.shapes import unknown_size


@compilable(lambda given: [((unknown_size(),), "int64")], waits=True)
def quad_nms(
    quads: Array,
    scores: Array = None,
    *,
    iou_threshold: float = 0.5,
    score_threshold: float | None = None,
    metric: str = "iou",
    groups: Array | None = None,
    max_output: int | None = None,
    on_invalid: str = "raise",
    backend: str = "auto",
) -> Array:
    """Keep each quad that no better kept quad overlaps by more than `iou_threshold`.

    Parameters
    ----------
    quads : (N, 4, 2) or (N, 8), or any result, with its scores and images. Polygons go to `polygon_nms`.
    scores : (N,). Of equal scores, the lower row is the better.
    iou_threshold : an overlap exactly at it does not suppress
    score_threshold : only rows with at least this score take part
    metric : "iou", or "ios" for intersection over the smaller area
    groups : (N,) integers, such as image or class. Rows of different groups never suppress each other.
    max_output : keep at most this many in each group
    on_invalid : "raise" on a NaN score or a non-finite coordinate, or "drop" such rows
    backend : "auto" (Triton for CUDA tensors, else the CPU), "cpu" or "triton"

    Returns
    -------
    (K,) int64 rows, by descending score.

    Examples
    --------
    >>> quad_nms([[0, 0, 8, 0, 8, 2, 0, 2], [1, 0, 9, 0, 9, 2, 1, 2]], [0.25, 0.75]).tolist()
    [1]
    """
    if not are_rows(quads):
        if is_curved(quads) and backend in ("auto", "cpu"):
            return polygon_nms(
                quads,
                scores,
                iou_threshold=iou_threshold,
                score_threshold=score_threshold,
                metric=metric,
                groups=groups,
                max_output=max_output,
                on_invalid=on_invalid,
            )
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
    return _nms(call, "quads", quads, rows, rules, on_invalid)


@compilable(lambda given: [((unknown_size(),), "int64")], waits=True)
def box_nms(
    boxes: Array,
    scores: Array = None,
    *,
    iou_threshold: float = 0.5,
    score_threshold: float | None = None,
    metric: str = "iou",
    groups: Array | None = None,
    max_output: int | None = None,
    fmt: str = "xyxy",
    on_invalid: str = "raise",
    backend: str = "auto",
) -> Array:
    """Do what `quad_nms` does, for (N, 4) upright boxes.

    `fmt` is "xyxy", "xywh" or "cxcywh". A box without a positive width and height overlaps nothing.

    Examples
    --------
    >>> box_nms([[0, 0, 8, 2], [1, 0, 9, 2], [20, 0, 28, 2]], [0.5, 0.75, 0.25]).tolist()
    [1, 2]
    """
    boxes, scores, groups = scored_boxes(boxes, scores, groups, fmt)
    call = Call(backend, boxes=boxes, scores=scores, groups=groups)
    boxes = as_boxes("boxes", boxes)
    corners = as_xyxy(call, boxes, fmt)
    rows, rules = prepare(
        call,
        corners,
        scores,
        groups=groups,
        iou_threshold=iou_threshold,
        score_threshold=score_threshold,
        metric=metric,
        max_output=max_output,
    )
    return _nms(call, "boxes", boxes, rows, rules, on_invalid)


def _nms(call: Call, name: str, given: Array, rows: Candidates, rules: Rules, on_invalid: str) -> Array:
    strict = raises_on_invalid(on_invalid)
    kept, invalid = call.kernels("suppression.nms").nms(rows.shapes, rows.scores, rows.groups, rules)
    if strict and invalid >= 0:
        raise invalid_row(name, invalid, given, rows.scores)
    return call.give(kept)
