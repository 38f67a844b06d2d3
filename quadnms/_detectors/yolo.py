"""From the output of an exported YOLO model to detections."""

from typing import Any

from quadnms._core.call import Array, Call
from quadnms._core.checks import check_flag, check_number, raises_on_invalid
from quadnms._core.contracts import Rules
from quadnms._core.yolo_contracts import YoloHead
from quadnms._detectors.anchors import take_channels
from quadnms._detectors.yolo_errors import invalid_anchor, wrong_kind
from quadnms._detectors.yolo_head import Stated, read_head
from quadnms._results import Detections
from quadnms._suppression.candidates import make_rules, score_cutoff
from quadnms._torch import compilable
from quadnms._torch.shapes import batch_size, region_columns, unknown_size
from quadnms._transform import Transform


def _traced_result(given: Any, arrays: list[Array]) -> Detections:
    quads, scores, image_ids, class_ids = arrays
    return Detections(quads, scores, image_ids, class_ids, batch_size(given.output, 3))


@compilable(lambda given: region_columns(unknown_size(), given.output), waits=True, result=_traced_result)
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
    transform: Transform | None = None,
    clip: bool = True,
    layout: str | None = None,
    on_invalid: str = "raise",
    backend: str = "auto",
) -> Detections:
    """Take each anchor's best class, filter by score, and run greedy NMS within each class of each image.

    The thresholds default to those of Ultralytics' predictor. An output whose shape or values cannot be of
    the stated kind raises a ValueError that names the likely one. The Triton back end waits for the device
    twice, however large the batch. `yolo_options` reads the kind from an export's metadata.

    Parameters
    ----------
    output : ([B,] 4 + classes, A) as cx, cy, w, h in input pixels, then each class's probability
    task : "detect", "obb", "segment" or "pose"
        "obb" has one more channel, last: an angle in clockwise radians. Its boxes are suppressed by true
        overlap, where Ultralytics uses an approximation. Of "segment" and "pose", only the boxes are read.
    end_to_end : the output is ([B,] N, 6) as x1, y1, x2, y2, score, class (YOLO26, YOLOv10, `nms=True`)
        For "obb" it is ([B,] N, 7) as cx, cy, w, h, score, class, angle. Nothing is suppressed, and rows with
        a score of 0 are padding.
    objectness : the output is ([B,] A, 5 + classes), with an objectness after the box (YOLOv5, v7, YOLOX)
        A score is the objectness times the best class's probability.
    n_classes : the number of class channels
        Needed for "segment" and "pose", unless `end_to_end`. Otherwise the shape is checked against it.
    box_format : "cxcywh" for end-to-end rows of cx, cy, w, h (RT-DETR), or "yolox" for undecoded YOLOX
    normalized : boxes are fractions of the input's width and height, as in TFLite exports and RT-DETR
    input_size : the input's side, or (height, width), for `normalized` or "yolox", if there is no transform
    score_threshold : only anchors with at least this score take part
    iou_threshold, metric : as for `quad_nms`
    class_agnostic : let boxes of different classes suppress each other
    max_output : keep at most this many in each image, the best. By default there is no limit.
    transform : from `letterbox`, to map the results to source pixels
    clip : with a `transform`, cut upright boxes to the source image. Oriented boxes are never cut.
    layout : "channels_first", or "channels_last" for ([B,] A, channels), where it is not the kind's own
        Also needed if there are fewer anchors than channels, as another kind then looks the same.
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
    >>> postprocess_yolo([[10, 20, 50, 40, 0.75, 7], [0, 0, 0, 0, 0, 0]], end_to_end=True).class_ids.tolist()
    [7]
    """
    call = Call(backend, output=output)
    stated = Stated(task, end_to_end, objectness, n_classes, box_format, normalized, input_size, layout)
    output, head = read_head(output, stated, transform)
    output = take_channels(call, output)
    rules = yolo_rules(output, head, score_threshold, iou_threshold, metric, max_output)
    agnostic, clip = check_flag("class_agnostic", class_agnostic), check_flag("clip", clip)
    strict = raises_on_invalid(on_invalid)
    columns, invalid, fault = call.kernels("detectors.yolo").detect(output, head, agnostic, rules)
    if fault >= 0:
        raise wrong_kind(output, stated, head, fault)
    if strict and invalid >= 0:
        raise invalid_anchor(output, head, invalid)
    quads, scores, image_ids, class_ids = columns
    if transform is not None:
        clip = clip and not head.oriented
        quads = transform.quads_to_source(quads, image_ids, clip=clip, backend=call.backend)
    return Detections(
        call.give(quads), call.give(scores), call.give(image_ids), call.give(class_ids), len(output)
    )


def yolo_rules(
    output: Array,
    head: YoloHead,
    score_threshold: float,
    iou_threshold: float,
    metric: str,
    max_output: int | None,
) -> Rules:
    cutoff = score_cutoff(check_number("score_threshold", score_threshold, 0.0, 1.0), output)
    iou_threshold = check_number("iou_threshold", iou_threshold, 0.0, 1.0)
    return make_rules(1.0 if head.end_to_end else iou_threshold, metric, cutoff, max_output)
