"""The one way in for regions: any result, a `Page`, quads or polygons, as the shapes that a function needs.

A plain array passes through unchecked and at once, since the smallest calls take only microseconds.
"""

from typing import Any

import numpy as np

from quadnms._core.call import Array, Call, as_array, is_tensor, result_dtype
from quadnms._core.dlpack import offers_only_dlpack
from quadnms._core.outlines import are_polygons, as_outlines, enclosing_quads, leading_shape
from quadnms._core.regions import Regions, boxes_around, own_groups, own_scores


def is_curved(regions: Any) -> bool:
    """Whether some of the regions are polygons that are not quads."""
    if are_rows(regions) or not are_polygons(regions):
        return False
    return bool((np.diff(as_outlines("quads", regions).offsets) != 4).any())


def quads_of(regions: Any) -> Array:
    """A quad for each region. A polygon becomes its tightest rectangle."""
    if are_rows(regions):
        return regions
    if isinstance(regions, Regions):
        return regions.quads
    if not are_polygons(regions):
        return regions
    outlines = as_outlines("quads", regions)
    return Call("cpu", quads=outlines.points).give(enclosing_quads(outlines), result_dtype(outlines.points))


def boxes_of(regions: Any, fmt: str = "xyxy") -> Array:
    """The upright box around each region, or the boxes themselves, which alone may be of another `fmt`."""
    if getattr(regions, "ndim", 0) == 2 or not (isinstance(regions, Regions) or _have_points(regions)):
        return regions
    if fmt != "xyxy":
        raise ValueError(f"fmt describes (N, 4) boxes: leave it out for other regions, got {fmt!r}")
    if isinstance(regions, Regions):
        return regions.boxes
    if not are_polygons(regions):
        quads = as_array("boxes", regions)
        return boxes_around(regions if is_tensor(regions) else quads)  # not detached, for its gradient
    outlines = as_outlines("boxes", regions)
    return Call("cpu", boxes=outlines.points).give(outlines.boxes())


def scored_quads(regions: Any, scores: Array, groups: Array) -> tuple[Array, Array, Array]:
    """Quads that may be compared and averaged, with a result's own scores and groups where none are given."""
    if are_rows(regions):
        return regions, scores, groups
    if is_curved(regions):
        shape = tuple(getattr(regions, "shape", ())) or "polygons"
        raise ValueError(
            f"quads must have shape (N, 4, 2) or (N, 8), got {shape}. The rectangles of polygons can overlap "
            "where they do not: use polygon_nms or polygon_iou, or pass Page(polygons).quads for those"
        )
    return quads_of(regions), own_scores(regions, scores), own_groups(regions, groups)


def scored_boxes(regions: Any, scores: Array, groups: Array, fmt: str) -> tuple[Array, Array, Array]:
    """The same for upright boxes."""
    if getattr(regions, "ndim", 0) == 2:
        return regions, scores, groups
    return boxes_of(regions, fmt), own_scores(regions, scores), own_groups(regions, groups)


def are_rows(value: Any) -> bool:
    """Tell an array of quads, or of flat rows, from all that needs a closer look. DLPack is left unopened."""
    n_axes = getattr(value, "ndim", 0)
    return n_axes == 2 or (n_axes == 3 and value.shape[1] == 4) or offers_only_dlpack(value)


def _have_points(value: Any) -> bool:
    return not offers_only_dlpack(value) and (leading_shape(value)[1:] == (4, 2) or are_polygons(value))
