"""The votes that `yolo_contracts` describes, cast by every anchor."""

import numpy as np

from quadnms._core import yolo_contracts as contract
from quadnms._core.yolo_contracts import VETO, YoloHead


def suspicions(batch: np.ndarray, head: YoloHead, chosen: np.ndarray) -> list[int]:
    """Those that hold for (B, A, channels), whose candidates are `chosen`."""
    rows, chosen = batch.reshape(-1, batch.shape[2]), chosen.ravel()
    with np.errstate(all="ignore"):
        totals = [
            _values(rows, head, chosen).sum(),
            _units(rows, head, chosen).sum(),
            _centres(rows, chosen).sum() if head.corners else _end_to_end(batch, head),
            _objectness(rows, head).sum() if head.may_hide_objectness else 0,
            _angles(rows, head).sum() if head.may_lack_angle else 0,
            _last_classes(rows).sum() if head.may_hide_angle else 0,
        ]
    return [suspicion for suspicion in contract.SUSPICIONS if totals[suspicion] > 0]


def _values(rows: np.ndarray, head: YoloHead, chosen: np.ndarray) -> np.ndarray:
    classes = rows[:, head.first_class :][:, : head.n_classes]
    scores = np.column_stack([classes.max(1), classes.min(1), rows[:, 4 : head.first_class]])
    padding = (scores == -1) | (scores <= contract.MASKED)
    votes = ((np.abs(scores - 0.5) > 0.5 + contract.SLACK) & ~padding).any(1)
    if head.end_to_end:
        ids = rows[:, 5]
        votes |= (ids % 1 > 0) | (chosen & ((ids < 0) | (ids > contract.LARGEST_CLASS_ID)))
    return votes


def _units(rows: np.ndarray, head: YoloHead, chosen: np.ndarray) -> np.ndarray:
    far = (rows[:, : 4 if head.corners else 2] > contract.LARGEST_FRACTION).any(1)
    if head.normalized:
        return chosen * np.where(far, 1, -1)
    sizes = rows[:, 2:4] - rows[:, :2] if head.corners else rows[:, 2:4]
    return np.where(far, VETO, chosen & (sizes > 0).all(1) & (sizes.prod(1) < 1))


def _centres(rows: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    starts, ends = rows[:, :2], rows[:, 2:4]
    centred = (ends > 0).all(1) & (ends < contract.FAR_BEFORE * starts).any(1)
    return np.where((rows[:, 4] > 0) & (ends < 0).any(1), VETO, chosen * np.where(centred, 1, -1))


def _end_to_end(batch: np.ndarray, head: YoloHead) -> int:
    """The lead beyond the one that is needed."""
    if not head.row_vote:
        return 0
    scores, ids = batch[..., 4], batch[..., 5]
    vetoes = ids % 1 > 0
    if batch.shape[2] == 7:
        vetoes[:, 1:] |= np.diff(scores) > 0
        votes = np.where(ids >= 1, head.row_vote, 1)
    else:
        votes = np.where((batch[..., 2:4] > batch[..., :2]).all(2), head.row_vote, contract.INSIDE_OUT)
    return int(np.where(vetoes, VETO, votes * (scores > 0)).sum()) - contract.MANY_ROWS + 1


def _angles(rows: np.ndarray, head: YoloHead) -> np.ndarray:
    best, angles = rows[:, head.first_class : -1].max(1), rows[:, -1]
    alike = (best < contract.FAINT) & (angles > 0) & (angles <= contract.ALIKE * best)
    return np.where((angles < 0) | (angles > 1), VETO, np.where(alike, 1, np.where(best > 0, -1, 0)))


def _last_classes(rows: np.ndarray) -> np.ndarray:
    first, last = rows[:, 4], rows[:, -1]
    return np.where((first < contract.FAINT) & (last >= contract.FAINT) & (last == rows[:, 4:].max(1)), 1, -1)


def _objectness(rows: np.ndarray, head: YoloHead) -> np.ndarray:
    first, classes = rows[:, 4], rows[:, 4 : 4 + head.n_classes]
    below_most = (classes[:, 1:] > first[:, None]).mean(1) >= 0.75
    background = (first < contract.FAINT) & (classes.max(1) >= contract.FAINT) & below_most
    return np.where(background, 1, -1)
