"""An exported YOLO output to detections, in a fixed shape."""

from quadnms._core.call import Array, Call
from quadnms._core.checks import check_flag
from quadnms._detectors.anchors import take_channels
from quadnms._detectors.yolo import yolo_rules
from quadnms._detectors.yolo_head import Stated, read_head
from quadnms._torch import compilable
from quadnms._transform import Transform
from quadnms.fixed._results import PaddedDetections, check_capacity, detections_outputs, give_flags


@compilable(lambda given: detections_outputs(given.capacity, given.output))
def postprocess_yolo(
    output: Array,
    *,
    capacity: int,
    max_candidates: int | None = None,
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
    backend: str = "auto",
) -> PaddedDetections:
    """Do what `quadnms.postprocess_yolo` does, into `capacity` detections for the whole batch.

    `max_candidates` is how many of the batch's anchors may reach the threshold. By default every anchor
    fits; fewer is faster. An overflow of either costs the last images. With `max_output`, and that much
    `capacity` for each image, the results always fit.

    An output whose values cannot be of the stated kind gives no detections, and sets `invalid`. The ordinary
    call then names the likely kind.

    Examples
    --------
    >>> found = postprocess_yolo([[4, 5], [2, 2], [8, 8], [4, 4], [0.5, 0.75]], capacity=2)
    >>> found.scores.tolist(), found.image_ids.tolist(), int(found.count)
    ([0.75, 0.0], [0, -1], 1)
    """
    call, capacity = Call(backend, output=output), check_capacity("capacity", capacity)
    stated = Stated(task, end_to_end, objectness, n_classes, box_format, normalized, input_size, layout)
    output, head = read_head(output, stated, transform)
    output = take_channels(call, output)
    rules = yolo_rules(output, head, score_threshold, iou_threshold, metric, max_output)
    agnostic, clip = check_flag("class_agnostic", class_agnostic), check_flag("clip", clip)
    candidate_capacity = output.shape[0] * output.shape[2]
    if max_candidates is not None:
        candidate_capacity = min(candidate_capacity, check_capacity("max_candidates", max_candidates))

    columns, status, selected = call.kernels("detectors.yolo").detect_padded(
        output, head, agnostic, rules, capacity=capacity, max_candidates=candidate_capacity
    )
    quads, scores, image_ids, class_ids = columns
    if transform is not None and len(transform):
        clip = clip and not head.oriented
        quads = transform.quads_to_source(quads, image_ids.clip(0, None), clip=clip, backend=call.backend)
        quads *= (image_ids >= 0)[:, None, None]
    columns = quads, scores, image_ids, class_ids
    return PaddedDetections._make(
        [*map(call.give, columns), *give_flags(call, status, capacity, selected, candidate_capacity)]
    )
