"""From the output of an exported YOLOv8 or YOLO11 model to detections."""

from typing import Any

import numpy as np

from quadnms._core.call import Array, Call, as_array, to_numpy
from quadnms._core.checks import check_choice, check_flag, check_number, raises_on_invalid
from quadnms._core.contracts import MOST_ROWS, Rules
from quadnms._detectors.anchors import take_channels
from quadnms._results import Detections
from quadnms._suppression.candidates import make_rules, score_cutoff
from quadnms._torch import compilable
from quadnms._torch.shapes import batch_size, region_columns, unknown_size
from quadnms._transform import Transform, check_transform


def _traced_result(given: Any, arrays: list[Array]) -> Detections:
    quads, scores, image_ids, class_ids = arrays
    return Detections(quads, scores, image_ids, class_ids, batch_size(given.output, 3))


@compilable(lambda given: region_columns(unknown_size(), given.output), waits=True, result=_traced_result)
def postprocess_yolo(
    output: Array,
    *,
    task: str = "detect",
    score_threshold: float = 0.25,
    iou_threshold: float = 0.7,
    metric: str = "iou",
    class_agnostic: bool = False,
    max_output: int | None = None,
    transform: Transform | None = None,
    clip: bool = True,
    layout: str | None = None,
    on_invalid: str = "raise",
    backend: str = "auto",
) -> Detections:
    """Take each anchor's best class, filter by score, and run greedy NMS within each class of each image.

    The thresholds default to those of Ultralytics' predictor. The Triton back end waits for the device twice,
    however large the batch.

    Parameters
    ----------
    output : ([B,] 4 + classes, A) as cx, cy, w, h in input pixels, then each class's probability
    task : "detect", or "obb" for oriented boxes
        Those have one more channel, last: an angle in clockwise radians. They are suppressed by true overlap,
        where Ultralytics uses an approximation.
    score_threshold : only anchors with at least this score take part
    iou_threshold, metric : as for `quad_nms`
    class_agnostic : let boxes of different classes suppress each other
    max_output : keep at most this many in each image, the best. By default there is no limit.
    transform : from `letterbox`, to map the results to source pixels
    clip : with a `transform`, cut upright boxes to the source image. Oriented boxes are never cut.
    layout : "channels_first" or "channels_last", for ([B,] A, 4 + classes)
        Needed only if the last axis is the shorter, as other YOLO families' outputs then look the same.
    on_invalid : "raise" on a NaN score or a candidate that is not finite, or "drop" such anchors
    backend : "auto", "cpu" or "triton"

    Returns
    -------
    `Detections`, by image and then by descending score. Corners go clockwise from the box's own top-left.

    Examples
    --------
    >>> output = [[4, 2, 8, 4, 0.1, 0.5], [5, 2, 8, 4, 0.2, 0.75], [5, 2, 8, 4, 0.5, 0.25]]
    >>> found = postprocess_yolo(output, layout="channels_last")
    >>> found.boxes.tolist(), found.class_ids.tolist()
    ([[1.0, 0.0, 9.0, 4.0], [1.0, 0.0, 9.0, 4.0]], [1, 0])
    """
    call = Call(backend, output=output)
    output, oriented = take_output(call, output, task, layout)
    rules = yolo_rules(output, score_threshold, iou_threshold, metric, max_output)
    agnostic, clip = check_flag("class_agnostic", class_agnostic), check_flag("clip", clip)
    strict = raises_on_invalid(on_invalid)
    check_transform(transform, len(output))
    quads, scores, image_ids, class_ids, invalid = call.kernels("detectors.yolo").detect(
        output, oriented, agnostic, rules
    )
    if strict and invalid >= 0:
        raise _invalid_anchor(output, oriented, *divmod(invalid, output.shape[2]))
    if transform is not None:
        quads = transform.quads_to_source(quads, image_ids, clip=clip and not oriented, backend=call.backend)
    return Detections(
        call.give(quads), call.give(scores), call.give(image_ids), call.give(class_ids), len(output)
    )


def take_output(call: Call, output: Array, task: str, layout: str | None) -> tuple[Array, bool]:
    """Return (B, channels, A) as kernels take it, and whether it is oriented."""
    output, oriented = as_array("output", output), check_choice("task", task, ("detect", "obb")) == "obb"
    shape, channels = tuple(output.shape), "4 + classes + 1" if oriented else "4 + classes"
    if layout is not None:
        check_choice("layout", layout, ("channels_first", "channels_last"))
    if output.ndim not in (2, 3) or shape[-1 if layout == "channels_last" else -2] < 5 + oriented:
        axes = f"A, {channels}" if layout == "channels_last" else f"{channels}, A"
        raise ValueError(f"output must have shape ([B,] {axes}) for task={task!r}, got {shape}")
    if layout is None and 5 + oriented <= shape[-1] < shape[-2]:
        raise ValueError(
            f'output of shape {shape} could have its channels first or last: pass layout="channels_first" or '
            f'layout="channels_last". They must be {channels} as in YOLOv8, not those of YOLOv5 or YOLOX '
            "(with objectness) or of an end-to-end export (x1, y1, x2, y2, score, class)"
        )
    output = output if output.ndim == 3 else output[None]
    output = output.swapaxes(1, 2) if layout == "channels_last" else output
    if output.shape[0] * output.shape[2] > MOST_ROWS:
        raise ValueError(f"one call takes at most {MOST_ROWS:,} anchors in all, got output of shape {shape}")
    return take_channels(call, output), oriented


def yolo_rules(
    output: Array, score_threshold: float, iou_threshold: float, metric: str, max_output: int | None
) -> Rules:
    cutoff = score_cutoff(check_number("score_threshold", score_threshold, 0.0, 1.0), output)
    return make_rules(iou_threshold, metric, cutoff, max_output)


def _invalid_anchor(output: Array, oriented: bool, image: int, anchor: int) -> ValueError:
    values = to_numpy(output[image, :, anchor])
    box = values[[0, 1, 2, 3, -1] if oriented else [0, 1, 2, 3]]
    score = np.max(values[4 : -1 if oriented else None])
    return ValueError(
        f"anchor {anchor} of image {image} has box {box.tolist()} and best score {score:g}, expected finite "
        'coordinates and no NaN. Pass on_invalid="drop" to leave such anchors out'
    )
