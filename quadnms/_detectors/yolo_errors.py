"""Saying what a YOLO output likely is, once its values have shown that it is not of the stated kind."""

import numpy as np

from quadnms._core.call import Array, to_numpy
from quadnms._core.yolo_contracts import (
    MANY_ROWS,
    MASKED,
    MISSING_ANGLE,
    SLACK,
    UNSTATED_ANGLE,
    UNSTATED_OBJECTNESS,
    WRONG_ROWS,
    WRONG_UNITS,
    YoloHead,
)
from quadnms._detectors.yolo_head import MASK_COEFFICIENTS, Stated, end_to_end_advice

_LOGITS = "logits, or a raw head: apply a sigmoid to the scores (and see decode_dfl for raw boxes)"


def wrong_kind(output: Array, stated: Stated, head: YoloHead, suspicion: int) -> ValueError:
    """`output` is (B, channels, A)."""
    batch = to_numpy(output)
    settle = "" if stated.has_extras else f". If it is as stated, say so with n_classes={head.n_classes}"
    if suspicion == WRONG_UNITS and head.normalized:
        cause = "its boxes lie far outside [0, 1], so they are likely in pixels: leave out normalized=True"
    elif suspicion == WRONG_UNITS:
        cause = (
            "its boxes are under a pixel in size, so they are likely fractions of the input, as in a TFLite "
            "export: pass normalized=True, with a transform or input_size"
        )
    elif suspicion == WRONG_ROWS and head.end_to_end:
        cause = (
            "its boxes end before they start, so they are likely cx, cy, w, h and not x1, y1, x2, y2: leave "
            "out end_to_end=True for a YOLOv8 output, or convert the boxes"
        )
    elif suspicion == WRONG_ROWS:
        cause = f"its sixth channel holds class ids. It is likely {end_to_end_advice(batch.shape[1])}{settle}"
    elif suspicion == UNSTATED_OBJECTNESS:
        cause = f"most anchors have a likely class, but not the first. {_faint_first(head)}{settle}"
    elif suspicion == UNSTATED_ANGLE:
        cause = f'its last channel is high in most anchors, so it is likely an angle: pass task="obb"{settle}'
    elif suspicion == MISSING_ANGLE:
        cause = f'its last channel is likely a class, and not an angle: pass task="detect"{settle}'
    else:
        cause = _impossible_values(batch, stated, head)
    return ValueError(f"output cannot be one for {stated.kind}: {cause}")


def invalid_anchor(output: Array, head: YoloHead, cell: int) -> ValueError:
    image, anchor = divmod(cell, output.shape[2])
    values = to_numpy(output[image, :, anchor])
    box = values[[0, 1, 2, 3, -1] if head.oriented else [0, 1, 2, 3]]
    if head.end_to_end:
        score = f"score {values[4]:g} for class {values[5]:g}"
    else:
        best = float(np.max(values[head.first_class :][: head.n_classes]))
        score = f"best score {best * float(values[4]) if head.objectness else best:g}"
    return ValueError(
        f"anchor {anchor} of image {image} has box {box.tolist()} and {score}, expected finite "
        'coordinates and no NaN. Pass on_invalid="drop" to leave such anchors out'
    )


def _faint_first(head: YoloHead) -> str:
    """An objectness looks like the one class of a head whose further channels all pass as probabilities."""
    advice = "That channel is likely an objectness (YOLOv5, YOLOv7): pass objectness=True"
    if head.n_classes == 2 and not head.oriented:
        return f'{advice}. Or the last is an angle: pass task="obb"'
    if head.normalized:
        return f'{advice}. Or the others are keypoints: pass task="pose", n_classes=1'
    return advice


def _impossible_values(batch: np.ndarray, stated: Stated, head: YoloHead) -> str:
    is_score = _holds_scores(batch)
    wrong = [channel for channel in range(4, head.first_class + head.n_classes) if not is_score[channel]]
    channel, expected = (wrong[0], "probabilities") if wrong else (5, "class ids")
    low, high = np.nanmin(batch[:, channel]), np.nanmax(batch[:, channel])
    problem = f"channel {channel} runs from {low:g} to {high:g}, expected {expected}. It is likely"

    if not wrong:
        return (
            f"{problem} an output with a score for each class: leave out end_to_end=True, and pass "
            "objectness=True if it is YOLOv5's or YOLOv7's"
        )
    if channel == 4 and batch.shape[1] == 7 and _holds_ids(batch[:, 0]) and is_score[6]:
        return f"{problem} rows of image, box, class and score (YOLOv7 with NMS): reorder the columns"
    if channel == 4 and batch.shape[2] > 4 and _holds_scores(batch.swapaxes(1, 2))[4] and high > 1:
        if batch.shape[2] > 5 and not stated.channels_last and _holds_ids(batch[..., 5]):
            return f"{problem} {end_to_end_advice(batch.shape[2])}"
        return f'{problem} transposed: pass layout="channels_{"first" if stated.channels_last else "last"}"'
    if channel == 4:
        return f"{problem} {_LOGITS if low < 0 else 'in per cent or quantised: scale the scores to [0, 1]'}"
    if _looks_end_to_end(batch, stated):
        return f"{problem} {end_to_end_advice(batch.shape[1])}"
    return f"{problem} {_head_with_extras(batch, head, is_score, channel)}"


def _head_with_extras(batch: np.ndarray, head: YoloHead, is_score: np.ndarray, first_extra: int) -> str:
    n_channels = batch.shape[1]
    n_extras = n_channels - first_extra
    if n_extras == 1:
        return 'an OBB output, with an angle last: pass task="obb"'
    in_pixels = np.nanmedian(batch[:, first_extra]) > 8
    if in_pixels or (n_extras % 3 == 0 and is_score[first_extra + 2 :: 3].all()):
        n_classes = first_extra - head.first_class
        return f'a pose output, with keypoints last: pass task="pose", n_classes={n_classes}'
    n_classes = n_channels - MASK_COEFFICIENTS - head.first_class
    if n_classes > 0 and MASK_COEFFICIENTS // 2 < n_extras <= MASK_COEFFICIENTS:
        return f'a segment output, with mask coefficients last: pass task="segment", n_classes={n_classes}'
    return f'a head with more channels (pass task="segment" or "pose", and n_classes), or {_LOGITS}'


def _looks_end_to_end(batch: np.ndarray, stated: Stated) -> bool:
    """Its class ids may all be 0, so the order of its scores counts too."""
    scores, ids = batch[:, 4], batch[:, 5]
    if not _holds_ids(ids) or batch.shape[2] > 3000:
        return False
    ranked = not (scores[:, 1:] > scores[:, :-1]).any()
    return bool((ids > 1).any() or (ranked and (stated.channels_last or (scores > 0).sum() >= MANY_ROWS)))


def _holds_scores(batch: np.ndarray) -> np.ndarray:
    """For each channel."""
    return ~((batch > 1 + SLACK) | ((batch < -SLACK) & (batch != -1) & (batch > MASKED))).any((0, 2))


def _holds_ids(channel: np.ndarray) -> bool:
    return not (channel > np.floor(channel)).any()
