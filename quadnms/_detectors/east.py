"""From an EAST-style detector's maps to candidates and to text regions."""

from typing import Any

import numpy as np

from quadnms._core.call import Array, Call, as_array, result_dtype
from quadnms._core.checks import raises_on_invalid
from quadnms._core.contracts import EastMaps
from quadnms._detectors.east_maps import take_maps
from quadnms._results import Detections
from quadnms._suppression.candidates import make_rules
from quadnms._suppression.merge import make_merging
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
    geometry, strict = as_array("geometry", geometry), raises_on_invalid(on_invalid)
    maps = take_maps(
        call,
        score,
        geometry,
        convention=convention,
        stride=stride,
        score_threshold=score_threshold,
        layout=layout,
        keep_float16=True,
    )
    found, invalid_cell = call.kernels("detectors.east").decode(maps)
    if strict and invalid_cell >= 0:
        raise _invalid_cell(maps, invalid_cell)
    return _give(call, found.shapes, found.scores, found.groups, maps.shape[0], result_dtype(geometry))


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
    geometry, strict = as_array("geometry", geometry), raises_on_invalid(on_invalid)
    rules, merging = (
        make_rules(iou_threshold, metric, max_output=max_output),
        make_merging(geometry, method=method),
    )
    maps = take_maps(
        call,
        score,
        geometry,
        convention=convention,
        stride=stride,
        score_threshold=score_threshold,
        layout=layout,
        keep_float16=True,
    )
    n_images, kernels = maps.shape[0], call.kernels("detectors.east")
    check_transform(transform, n_images)
    regions, invalid_cell, negative_row = kernels.find_regions(maps, rules, merging)
    if strict and invalid_cell >= 0:
        raise _invalid_cell(maps, invalid_cell)
    if strict and negative_row >= 0:
        (_, scores, image_ids, _), _ = kernels.decode(maps)
        raise ValueError(
            f"score has {float(scores[negative_row]):g} in image {int(image_ids[negative_row])}, but a "
            "merge weighs by score and expects none to be negative. If they are logits, apply a sigmoid first"
        )
    quads = regions.quads
    if transform is not None:
        quads = transform.quads_to_source(quads, regions.groups, backend=call.backend)
    return _give(call, quads, regions.scores, regions.groups, n_images, merging.dtype)


def _invalid_cell(maps: EastMaps, cell: int) -> ValueError:
    at = image, row, column = tuple(map(int, np.unravel_index(cell, maps.shape[:3])))
    score, geometry = (cells[at].tolist() for cells in maps.cells())
    return ValueError(
        f"the cell at row {row}, column {column} of image {image} has score {score:g} and geometry "
        f'{geometry}, expected finite values, not NaN or infinity. Pass on_invalid="drop" to leave such '
        "cells out"
    )


def _give(call: Call, quads: Array, scores: Array, image_ids: Array, n_images: int, dtype: str) -> Detections:
    image_ids = call.give(image_ids)
    return Detections(call.give(quads, dtype), call.give(scores, dtype), image_ids, image_ids * 0, n_images)
