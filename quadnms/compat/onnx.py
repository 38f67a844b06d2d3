"""The ONNX operator NonMaxSuppression, as ONNX Runtime computes it."""

import math
from typing import Any

import numpy as np

from quadnms._core.call import Array, Call, as_array, exact_dtype
from quadnms._core.checks import check_integer, check_number, raises_on_invalid
from quadnms._core.contracts import MOST_ROWS, TIE_MARGIN, Rules
from quadnms._core.settings import check_output_size
from quadnms._suppression.candidates import take_candidates

__all__ = ["non_max_suppression"]

#: A candidate's box, score, group and indices.
_BYTES_PER_CANDIDATE = 64


def non_max_suppression(
    boxes: Array,
    scores: Array,
    max_output_boxes_per_class: Any = None,
    iou_threshold: Any = None,
    score_threshold: Any = None,
    *,
    center_point_box: int = 0,
    on_invalid: str = "raise",
    backend: str = "auto",
) -> Array:
    """Run greedy NMS for each class of each image, with the operator's inputs, defaults and output.

    The three optional inputs are numbers or arrays of one element. Overlap is computed exactly and then
    rounded to float32, so only a pair within that rounding of `iou_threshold` can differ from ONNX Runtime.

    Parameters
    ----------
    boxes : (B, A, 4) as y1, x1, y2, x2, the ends of either diagonal
    scores : (B, C, A)
    max_output_boxes_per_class : by default 0, which selects **nothing**
    iou_threshold : a greater overlap suppresses. By default 0.
    score_threshold : only greater scores take part. By default all do.
    center_point_box : 1 if boxes are cx, cy, w, h
    on_invalid : "raise" on a NaN score or a candidate that is not finite, or "drop" such candidates
    backend : "auto", "cpu" or "triton"

    Returns
    -------
    (K, 3) int64 rows of image, class and box, ordered by image, class and descending score.

    Examples
    --------
    >>> boxes = [[[0, 0, 2, 8], [0, 1, 2, 9], [0, 20, 2, 28]]]
    >>> non_max_suppression(boxes, [[[0.5, 0.75, 0.25]]], 10, 0.5).tolist()
    [[0, 0, 1], [0, 0, 2]]
    """
    call = Call(backend, boxes=boxes, scores=scores)
    boxes, scores, strict = (
        as_array("boxes", boxes),
        as_array("scores", scores),
        raises_on_invalid(on_invalid),
    )
    if boxes.ndim != 3 or scores.ndim != 3 or boxes.shape != (scores.shape[0], scores.shape[2], 4):
        raise ValueError(
            f"boxes must be (B, A, 4) and scores (B, C, A), got "
            f"{tuple(boxes.shape)} and {tuple(scores.shape)}"
        )
    if center_point_box not in (0, 1):
        raise ValueError(f"center_point_box must be 0 or 1, got {center_point_box!r}")
    rules = _make_rules(max_output_boxes_per_class, iou_threshold)
    xp: Any = np
    if call.triton:
        import torch

        xp = torch
    _, n_classes, n_boxes = scores.shape
    boxes, scores = call.take(boxes, exact_dtype(boxes)), call.take(scores, exact_dtype(scores))
    flat = scores.reshape(-1)
    threshold = _scalar("score_threshold", score_threshold, None)
    if threshold is None:
        chosen = xp.ones_like(flat, dtype=xp.bool if call.triton else bool)
    else:
        with np.errstate(over="ignore"):  # a Python float is compared at the precision of the scores
            chosen = ~(flat <= check_number("score_threshold", threshold))
    (places,) = xp.where(chosen)
    check_output_size(f"{len(places):,} candidates", len(places) * _BYTES_PER_CANDIDATE)
    groups = places // max(n_boxes, 1)
    indices = xp.stack(
        [groups // max(n_classes, 1), groups % max(n_classes, 1), places - groups * n_boxes], 1
    )
    corners = _corners(xp, boxes, center_point_box)[indices[:, 0], indices[:, 2]]

    rows = take_candidates(call, corners, flat[places], groups)
    kept, invalid = call.kernels("suppression.nms").nms(rows.shapes, rows.scores, rows.groups, rules)
    if strict and invalid >= 0:
        image, label, box = indices[invalid].tolist()
        raise ValueError(
            f"boxes[{image}, {box}] is {boxes[image, box].tolist()} and scores[{image}, {label}, {box}] is "
            f"{float(scores[image, label, box]):g}, expected finite coordinates and no NaN. "
            'Pass on_invalid="drop" to leave such candidates out'
        )
    stable = {"stable": True} if call.triton else {"kind": "stable"}
    return call.give(indices[kept[xp.argsort(groups[kept], **stable)]])


def _scalar(name: str, value: Any, default: Any) -> Any:
    if value is None or isinstance(value, (int, float)):
        return default if value is None else value
    array = as_array(name, value)
    if math.prod(array.shape) != 1:
        raise ValueError(f"{name} must be a number or an array of one, got shape {tuple(array.shape)}")
    return array.item()


def _make_rules(max_output: Any, iou_threshold: Any) -> Rules:
    name = "max_output_boxes_per_class"
    limit = check_integer(name, _scalar(name, max_output, 0), -(2**63))
    threshold = np.float32(check_number("iou_threshold", _scalar("iou_threshold", iou_threshold, 0.0), 0, 1))
    # The operator compares in float32, where 7/10 equals 0.7: cut where an overlap rounds to the next value.
    rounds_up = float(threshold) + max(float(np.spacing(threshold)) / 2, TIE_MARGIN)
    return Rules(-math.inf, rounds_up, ios=False, max_output=min(max(limit, 0), MOST_ROWS))


def _corners(xp: Any, boxes: Array, centred: int) -> Array:
    """Which axis comes first does not matter to an overlap."""
    first, second = boxes[..., :2], boxes[..., 2:]
    if not centred:
        return xp.concatenate([xp.minimum(first, second), xp.maximum(first, second)], 2)
    with np.errstate(invalid="ignore", over="ignore"):  # the kernels report such rows
        return xp.concatenate([first - second / 2, first + second / 2], 2)
