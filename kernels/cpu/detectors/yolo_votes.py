"""Whether a YOLO output is of another kind than stated, by the votes that `yolo_contracts` describes.

An ordinary output is cleared by a glance at a few values, so none of this is compiled.
"""

import numpy as np

from quadnms._core import yolo_contracts as contract
from quadnms._core.yolo_contracts import YoloHead


def first_suspicion(output: np.ndarray, head: YoloHead, cells: np.ndarray, best: list[np.ndarray]) -> int:
    """Return one that holds, or -1. `cells` are the candidates, and `best` each image's best class scores."""
    if _wrong_units(output, head, cells):
        return contract.WRONG_UNITS
    if _are_centres(output, cells) if head.corners else head.row_vote and _are_end_to_end(output, head):
        return contract.WRONG_ROWS
    if head.may_hide_objectness and _hides_objectness(output, head, np.stack(best)):
        return contract.UNSTATED_OBJECTNESS
    if head.may_lack_angle and _lacks_angle(output[:, -1], best):
        return contract.MISSING_ANGLE
    if head.may_hide_angle and _hides_angle(output[:, 4], output[:, -1], best):
        return contract.UNSTATED_ANGLE
    return -1


def _boxes_of(output: np.ndarray, cells: np.ndarray) -> np.ndarray:
    images, anchors = np.divmod(cells, output.shape[2])
    return output[images, :4, anchors].T


def _wrong_units(output: np.ndarray, head: YoloHead, cells: np.ndarray) -> bool:
    n_positions = 4 if head.corners else 2
    if head.normalized:
        far = (_boxes_of(output, cells)[:n_positions] > contract.LARGEST_FRACTION).any(0)
        return bool(2 * np.count_nonzero(far) > len(cells))
    if len(cells) == 0 or output[0, 0, -1] > contract.LARGEST_FRACTION:
        return False
    if (output[:, :n_positions] > contract.LARGEST_FRACTION).any():
        return False
    boxes = _boxes_of(output, cells)
    with np.errstate(all="ignore"):
        width, height = boxes[2:] - boxes[:2] if head.corners else boxes[2:]
        return bool(((width > 0) & (height > 0) & (width * height < 1)).any())


def _are_centres(output: np.ndarray, cells: np.ndarray) -> bool:
    boxes = _boxes_of(output, cells)
    centred = (boxes[2:] > 0).all(0) & (boxes[2:] < contract.FAR_BEFORE * boxes[:2]).any(0)
    if 2 * np.count_nonzero(centred) <= len(cells):
        return False
    return not ((output[:, 4] > 0) & (output[:, 2:4] < 0).any(1)).any()


def _are_end_to_end(output: np.ndarray, head: YoloHead) -> bool:
    scores, ids = output[:, 4], output[:, 5]
    if 0 < ids[0, 0] < 1 or (ids > np.floor(ids)).any():
        return False
    scored = scores > 0
    if output.shape[1] == 7:
        if (scores[:, 1:] > scores[:, :-1]).any():
            return False
        plain, others = scored & (ids >= 1), 1
    else:
        plain, others = scored & (output[:, 2:4] > output[:, :2]).all(1), contract.INSIDE_OUT
    votes = head.row_vote * np.count_nonzero(plain) + others * np.count_nonzero(scored & ~plain)
    return bool(votes >= contract.MANY_ROWS)


def _hides_objectness(output: np.ndarray, head: YoloHead, best: np.ndarray) -> bool:
    first, n_voters = output[:, 4], best.size
    background = best >= contract.FAINT
    if 2 * np.count_nonzero(background) <= n_voters:
        return False
    n_above = (output[:, 5 : 4 + head.n_classes] > first[:, None]).sum(1, dtype=np.int32)
    background &= (first < contract.FAINT) & (4 * n_above >= 3 * (head.n_classes - 1))
    return bool(2 * np.count_nonzero(background) > n_voters)


def _hides_angle(first: np.ndarray, last: np.ndarray, best: list[np.ndarray]) -> bool:
    high = last >= contract.FAINT
    if 2 * np.count_nonzero(high) <= last.size:
        return False
    return bool(2 * np.count_nonzero(high & (first < contract.FAINT) & (last == np.stack(best))) > last.size)


def _lacks_angle(angles: np.ndarray, best_of_images: list[np.ndarray]) -> bool:
    if (angles < 0).any() or (angles > 1).any():
        return False
    best = np.stack(best_of_images)
    with np.errstate(over="ignore"):
        alike = (best < contract.FAINT) & (angles > 0) & (angles <= contract.ALIKE * best)
    return bool(2 * np.count_nonzero(alike) > np.count_nonzero(best > 0))
