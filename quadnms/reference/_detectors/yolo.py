"""Anchor-free heads and YOLO's exported output, in float64. Points are x + iy."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from quadnms._core.call import Array, exact_dtype, to_numpy
from quadnms._core.yolo_contracts import YoloHead, first_fault, signs
from quadnms._detectors.yolo_errors import wrong_kind
from quadnms._detectors.yolo_head import Stated, read_head
from quadnms._results import Detections
from quadnms.reference._geometry import require_valid
from quadnms.reference._suppression import quad_nms


def _wide(array: Array) -> np.ndarray:
    return to_numpy(array).astype(np.float64)


def _quads(origins: Array, left: Array, top: Array, right: Array, bottom: Array, angles: Array) -> np.ndarray:
    upright = np.stack([-left - 1j * top, right - 1j * top, right + 1j * bottom, -left + 1j * bottom], -1)
    corners = origins[..., None] + upright * np.exp(1j * angles)[..., None]
    return np.stack([corners.real, corners.imag], -1)


def _expected_bins(logits: np.ndarray, bins: int) -> np.ndarray:
    logits = logits.reshape(*logits.shape[:-2], 4, bins, logits.shape[-1])
    weights = np.exp(logits - logits.max(-2, keepdims=True))
    return (weights * np.arange(bins)[:, None]).sum(-2) / weights.sum(-2)


def anchor_grid(
    size: int | tuple[int, int], strides: Sequence[int] = (8, 16, 32), *, offset: float = 0.5
) -> tuple[np.ndarray, np.ndarray]:
    """Mirror `quadnms.anchor_grid`."""
    height, width = np.broadcast_to(size, 2)
    cells = [
        (column + offset, row + offset, stride)
        for stride in strides
        for row in range(math.ceil(height / stride))
        for column in range(math.ceil(width / stride))
    ]
    table = np.array(cells, np.float64).reshape(-1, 3)
    return table[:, :2], table[:, 2]


def decode_ltrb(distances: Array, anchors: Array, strides: Array) -> np.ndarray:
    """Mirror `quadnms.decode_ltrb`."""
    before, after = np.split(_wide(distances), 2, axis=-2)
    start, end = _wide(anchors).T - before, _wide(anchors).T + after
    return np.concatenate([(start + end) / 2, end - start], -2) * _wide(strides).ravel()


def decode_dfl(logits: Array, anchors: Array, strides: Array, *, bins: int = 16) -> np.ndarray:
    """Mirror `quadnms.decode_dfl`."""
    return decode_ltrb(_expected_bins(_wide(logits), bins), anchors, strides)


def decode_obb(
    distances: Array,
    angles: Array,
    anchors: Array,
    strides: Array,
    *,
    bins: int = 16,
    angle_logits: bool = False,
) -> np.ndarray:
    """Mirror `quadnms.decode_obb`."""
    sides = _wide(distances)
    left, top, right, bottom = np.moveaxis(
        sides if sides.shape[-2] == 4 else _expected_bins(sides, bins), -2, 0
    )
    angles = _wide(angles).reshape(left.shape)
    if angle_logits:
        angles = (0.25 + np.tanh(angles / 2) / 2) * np.pi
    return _quads(_wide(anchors) @ [1, 1j], left, top, right, bottom, angles) * _wide(strides).reshape(
        -1, 1, 1
    )


def _fault(output: np.ndarray, head: YoloHead, chosen: np.ndarray) -> int:
    channels = output.swapaxes(0, 1)
    classes, sixth = channels[head.first_class :][: head.n_classes], channels[:6][-1]
    previous = np.pad(channels[4], ((0, 0), (1, 0)), constant_values=np.inf)[:, :-1]
    values = *channels[:5], sixth, np.floor(sixth), previous
    with np.errstate(all="ignore"):
        seen = signs(values, (classes.max(0), classes.min(0)), chosen, head.limits)
    return first_fault([int(sign.sum()) for sign in seen], head)


def postprocess_yolo(
    output: Array,
    *,
    task: str = "detect",
    end_to_end: bool = False,
    objectness: bool = False,
    n_classes: int | None = None,
    box_format: str | None = None,
    normalized: bool = False,
    input_size: int | tuple[int, int] | None = None,
    score_threshold: float = 0.25,
    iou_threshold: float = 0.7,
    metric: str = "iou",
    class_agnostic: bool = False,
    max_output: int | None = None,
    transform: Any = None,
    clip: bool = True,
    layout: str | None = None,
    on_invalid: str = "raise",
) -> Detections:
    """Mirror `quadnms.postprocess_yolo`."""
    layout = layout or ("channels_last" if end_to_end or objectness else "channels_first")
    stated = Stated(task, end_to_end, objectness, n_classes, box_format, normalized, input_size, layout)
    output, head = read_head(to_numpy(output), stated, transform)
    dtype = np.dtype(exact_dtype(output))
    batch = _wide(output).swapaxes(1, 2)  # (B, A, channels)
    class_scores = batch[..., head.first_class :][..., : head.n_classes]
    scores, classes = class_scores.max(2), batch[..., 5] if end_to_end else class_scores.argmax(2)
    if objectness:
        with np.errstate(all="ignore"):
            scores = np.where((batch[..., 4] < 0) | (scores < 0), -1, batch[..., 4] * scores).astype(dtype)
    chosen = ~(scores < dtype.type(score_threshold)) & ~(end_to_end & (scores == 0))
    if (fault := _fault(output.astype(dtype), head, chosen)) >= 0:
        raise wrong_kind(output, stated, head, fault)

    images, rows, scores, classes = np.nonzero(chosen)[0], batch[chosen], scores[chosen], classes[chosen]
    with np.errstate(all="ignore"):
        boxes = rows[:, :4] * np.tile(head.size, 2)
        if head.in_cells:
            grid = anchor_grid(head.size[::-1], (8, 16, 32, 64), offset=0)
            cells, strides = (column[np.nonzero(chosen)[1]] for column in grid)
            boxes = np.hstack([rows[:, :2] + cells, np.exp(rows[:, 2:4])]) * strides[:, None]
        x, y, width, height = boxes.T
        if head.corners:
            x, y, width, height = (x + width) / 2, (y + height) / 2, width - x, height - y
        angles = rows[:, -1] if task == "obb" else np.zeros(len(rows))
        quads = _quads(x + 1j * y, width / 2, height / 2, width / 2, height / 2, angles).astype(dtype)
    valid = np.isfinite(quads).all((1, 2)) & ~np.isnan(scores) & ~np.isnan(classes)
    require_valid(valid, on_invalid)
    quads, images, inside_out = quads[valid], images[valid], ((width < 0) | (height < 0))[valid]
    scores, classes = _wide(scores[valid]), classes[valid].astype(np.int64)

    groups = images if class_agnostic else images * head.n_classes + classes
    shapes = quads.copy()
    if task != "obb":
        shapes[inside_out] = 0  # such a box overlaps nothing
    if end_to_end:
        ranked = np.argsort(-scores, kind="stable")
    else:
        ranked = quad_nms(shapes, scores, iou_threshold=iou_threshold, metric=metric, groups=groups)
    kept = [row for image in range(len(batch)) for row in ranked[images[ranked] == image][:max_output]]
    found = Detections(quads, scores, images, classes, len(batch))[np.array(kept, np.int64)]
    if transform is not None:
        found.quads = transform.quads_to_source(found.quads, found.image_ids, clip=clip and task != "obb")
    return found
