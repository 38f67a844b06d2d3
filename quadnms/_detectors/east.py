"""From an EAST-style detector's maps to candidates and to text regions."""

from typing import Any

import numpy as np

from quadnms._core.call import Array, Call, as_array, result_dtype
from quadnms._core.checks import raises_on_invalid
from quadnms._core.contracts import MEAN
from quadnms._detectors.east_maps import make_head, take_maps
from quadnms._results import Detections
from quadnms._suppression.candidates import make_rules, score_cutoff, take_candidates
from quadnms._suppression.merge import is_greedy
from quadnms._torch import compilable
from quadnms._torch.shapes import Outputs, batch_size, region_columns, unknown_size
from quadnms._transform import Transform, check_transform


def _outputs(given: Any) -> Outputs:
    return region_columns(unknown_size(), given.geometry)


def _traced_result(given: Any, arrays: list[Array]) -> Detections:
    quads, scores, image_ids, class_ids = arrays
    return Detections(quads, scores, image_ids, class_ids, batch_size(given.geometry, 4))


@compilable(_outputs, waits=True, result=_traced_result)
def decode_rbox(
    score: Array,
    geometry: Array,
    *,
    convention: str = "east",
    stride: float = 4,
    score_threshold: float | None = 0.8,
    layout: str | None = None,
    on_invalid: str = "raise",
    backend: str = "auto",
) -> Detections:
    """Decode a candidate quad for each cell whose score reaches the threshold.

    Parameters
    ----------
    score : ([B,] H, W) probabilities, with or without a channel axis
    geometry : ([B,] C, H, W) or ([B,] H, W, C), in input pixels
        With C = 5: distances to the top, right, bottom and left edges, and an angle in radians. With C = 8,
        EAST's QUAD head: the cell's origin minus each corner.
    convention : "east" (origin at the cell's corner, angle counter-clockwise) or "nemotron" (origin at its
        centre, angle clockwise)
    stride : input pixels for each cell
    layout : "channels_first" or "channels_last", needed only where the shapes allow both
    on_invalid : "raise" on a NaN score or a candidate that is not finite, or "drop" such cells

    Returns
    -------
    `Detections` in row-major order. Corners are the box's own top-left, top-right, bottom-right, bottom-left.

    Examples
    --------
    >>> decode_rbox([[0.1, 0.9]], [[[0, 0, 0, 0, 0], [1, 6, 2, 3, 0]]]).boxes.tolist()
    [[1.0, -1.0, 10.0, 2.0]]
    """
    call = Call(backend, score=score, geometry=geometry)
    found, dtype = _decode(
        call,
        score,
        geometry,
        convention=convention,
        stride=stride,
        score_threshold=score_threshold,
        layout=layout,
        on_invalid=on_invalid,
    )
    return _give(call, found.quads, found.scores, found.image_ids, found.n_images, dtype)


@compilable(_outputs, waits=True, result=_traced_result)
def postprocess_east(
    score: Array,
    geometry: Array,
    *,
    convention: str = "east",
    stride: float = 4,
    score_threshold: float | None = 0.8,
    iou_threshold: float = 0.5,
    metric: str = "iou",
    method: str = "union_find",
    max_output: int | None = None,
    transform: Transform | None = None,
    layout: str | None = None,
    on_invalid: str = "raise",
    backend: str = "auto",
) -> Detections:
    """Turn maps into text regions: `decode_rbox`, then `merge_quads` within each image.

    `transform`, from `letterbox`, maps the regions to source pixels. The other arguments are those two
    functions'. A region's score is the mean of its cells'.

    Examples
    --------
    >>> postprocess_east([[0.9, 0.9]], [[[1, 10, 2, 0, 0], [1, 6, 2, 4, 0]]]).boxes.tolist()
    [[0.0, -1.0, 10.0, 2.0]]
    """
    call = Call(backend, score=score, geometry=geometry)
    rules, greedy = make_rules(iou_threshold, metric, max_output=max_output), is_greedy(method)
    found, dtype = _decode(
        call,
        score,
        geometry,
        convention=convention,
        stride=stride,
        score_threshold=score_threshold,
        layout=layout,
        on_invalid=on_invalid,
    )
    check_transform(transform, found.n_images)
    rows = take_candidates(call, found.quads, found.scores, found.image_ids if found.n_images > 1 else None)
    regions, invalid = call.kernels("suppression.merge").merge(*rows, None, rules, greedy, MEAN, dtype)
    if invalid >= 0 and raises_on_invalid(on_invalid):
        raise ValueError(
            f"score has {float(rows.scores[invalid]):g} in image {int(found.image_ids[invalid])}, but a "
            "merge weighs by score and expects none to be negative. If they are logits, apply a sigmoid first"
        )
    quads = regions.quads
    if transform is not None:
        quads = transform.quads_to_source(quads, regions.groups, backend=call.backend)
    return _give(call, quads, regions.scores, regions.groups, found.n_images, dtype)


def _decode(
    call: Call,
    score: Array,
    geometry: Array,
    *,
    convention: str,
    stride: float,
    score_threshold: float | None,
    layout: str | None,
    on_invalid: str,
) -> tuple[Detections, str]:
    """Return candidates in the back end's own arrays, and the dtype for results."""
    geometry, strict = as_array("geometry", geometry), raises_on_invalid(on_invalid)
    scores, cells = take_maps(call, score, geometry, layout)
    head = make_head(convention, stride, cells.shape[3])
    *columns, invalid = call.kernels("detectors.east").decode(
        scores, cells, head, score_cutoff(score_threshold, scores)
    )
    if strict and invalid >= 0:
        image, row, column = map(int, np.unravel_index(invalid, tuple(scores.shape)))
        raise ValueError(
            f"the cell at row {row}, column {column} of image {image} has score "
            f"{float(scores[image, row, column]):g} and geometry {cells[image, row, column].tolist()}, "
            'expected finite values, not NaN or infinity. Pass on_invalid="drop" to leave such cells out'
        )
    quads, found_scores, image_ids = columns
    return Detections(quads, found_scores, image_ids, None, len(scores)), result_dtype(geometry)


def _give(call: Call, quads: Array, scores: Array, image_ids: Array, n_images: int, dtype: str) -> Detections:
    image_ids = call.give(image_ids)
    return Detections(call.give(quads, dtype), call.give(scores, dtype), image_ids, image_ids * 0, n_images)
