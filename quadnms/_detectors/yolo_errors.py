"""Saying what a YOLO output likely is, once its values have shown that it is not of the stated kind."""

import numpy as np

from quadnms._core import yolo_contracts as contract
from quadnms._core.call import Array, to_numpy
from quadnms._core.yolo_contracts import YoloHead
from quadnms._detectors.yolo_head import (
    MASK_COEFFICIENTS,
    OBJECTNESS,
    Stated,
    end_to_end_advice,
    is_a_grid,
)

_LOGITS = "logits, or a raw head: apply a sigmoid to the scores (and see decode_dfl for raw boxes)"
_SIZE = "with a transform or input_size"


def wrong_kind(output: Array, stated: Stated, head: YoloHead, fault: int) -> ValueError:
    """`output` is (B, channels, A)."""
    batch = to_numpy(output)
    settle = f". Only if it has {head.n_classes} classes, say so with n_classes={head.n_classes}"
    settle *= not stated.has_extras
    if fault in (contract.SCORES, contract.CLASS_IDS):
        cause = _impossible_values(batch, stated, head)
    elif fault == contract.PIXELS:
        option = "normalized=True" if stated.normalized else 'box_format="yolox"'
        cause = f"its boxes lie far from the origin, so they are likely in pixels: leave out {option}"
    elif fault == contract.BACKWARDS:
        cause = (
            'its boxes end before they start, so are likely cx, cy, w, h (RT-DETR): pass box_format="cxcywh"'
        )
    elif fault in (contract.ROWS, contract.RANKED_ROWS):
        cause = f"its sixth channel holds class ids. It is likely {end_to_end_advice(batch.shape[1])}{settle}"
    elif fault == contract.DENSE:
        cause = f"it has three anchors to a cell, so it is likely {OBJECTNESS}{settle}"
    elif head.checked & (1 << contract.CELLS | 1 << contract.NO_FRACTIONS) and not _holds_fractions(batch):
        cause = (
            "its boxes are not pixels or fractions, so they are likely YOLOX's, undecoded: pass "
            f'objectness=True, box_format="yolox", {_SIZE}{" and without normalized" * stated.normalized}'
        )
    else:
        cause = f"its boxes are tiny, so likely fractions (TFLite, RT-DETR): pass normalized=True, {_SIZE}"
        if stated.n_classes is None and not head.end_to_end:
            cause += ". Keypoints in fractions pass for scores, so give the model's n_classes too"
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


def _impossible_values(batch: np.ndarray, stated: Stated, head: YoloHead) -> str:
    is_score = _holds_scores(batch)
    wrong = [channel for channel in range(4, head.first_class + head.n_classes) if not is_score[channel]]
    channel, expected = (wrong[0], "probabilities") if wrong else (5, "class ids")
    low, high = np.nanmin(batch[:, channel]), np.nanmax(batch[:, channel])
    problem = f"channel {channel} runs from {low:g} to {high:g}, expected {expected}. It is likely"

    if not wrong:
        queries = stated.channels_last and not is_a_grid(batch.shape[2])  # as in an older RT-DETR
        layout = 'task="detect", layout="channels_last" and ' * queries
        return (
            f"{problem} an output with a score for each class: leave out end_to_end=True, and pass "
            f"{layout}the model's n_classes"
        )
    if channel == 4 and batch.shape[1] == 7 and _holds_ids(batch[:, 0]) and is_score[6]:
        return f"{problem} rows of image, box, class and score (YOLOv7 with NMS): reorder the columns"
    if channel == 4 and batch.shape[2] > 4 and _holds_scores(batch[..., 4:5].swapaxes(1, 2))[0] and high > 1:
        if batch.shape[2] > 5 and not stated.channels_last and _holds_ids(batch[..., 5]):
            return f"{problem} {end_to_end_advice(batch.shape[2])}"
        layout = "first" if stated.channels_last else "last"
        return f'{problem} transposed: pass layout="channels_{layout}", with the model\'s n_classes'
    if channel == 4:
        return f"{problem} {_LOGITS if low < 0 else 'in per cent or quantised: scale the scores to [0, 1]'}"
    if _looks_end_to_end(batch, stated):
        return f"{problem} {end_to_end_advice(batch.shape[1])}"
    return f"{problem} {_head_with_extras(batch, head, channel)}"


def _head_with_extras(batch: np.ndarray, head: YoloHead, first_extra: int) -> str:
    n_channels = batch.shape[1]
    n_extras = n_channels - first_extra
    if n_extras == 1:
        return 'an OBB output, with an angle last: pass task="obb"'
    if np.nanmedian(batch[:, first_extra]) > 8:  # in pixels, where no keypoint passes for a score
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
    return bool((ids > 1).any() or (ranked and (stated.channels_last or (scores > 0).sum() >= 16)))


def _holds_scores(batch: np.ndarray) -> np.ndarray:
    """For each channel."""
    impossible, *_ = contract.signs((0, 0, 0, 0, batch, 0, 0, 0), (0, 0), False, (0, 0, 0))
    return ~impossible.any((0, 2))


def _holds_fractions(batch: np.ndarray) -> bool:
    with np.errstate(all="ignore"):
        seen = contract.signs((*batch.swapaxes(0, 1)[:5], 0, 0, 0), (0, 0), False, (0, 0, 0))
    return not contract.faults([np.count_nonzero(sign) for sign in seen], 0)[contract.NO_FRACTIONS]


def _holds_ids(channel: np.ndarray) -> bool:
    return not (channel > np.floor(channel)).any()
