"""Overlap of quads and of upright boxes."""

from typing import Any

from quadnms._core.call import Array, Call
from quadnms._core.checks import is_ios
from quadnms._core.coercion import are_rows, boxes_of, is_curved, scored_quads
from quadnms._core.inputs import as_boxes, as_quads
from quadnms._geometry.box_formats import as_xyxy
from quadnms._geometry.gradients import overlap_with_gradient
from quadnms._geometry.overlap import (
    check_overlap_size,
    overlap_dtype,
    take_pair,
    trained_parts,
    with_same_gradient,
)
from quadnms._geometry.polygon_iou import polygon_iou
from quadnms._torch import compilable, wants_gradient
from quadnms._torch.shapes import Outputs, row_count


def _outputs(given: Any) -> Outputs:
    shape = (row_count(given.a),) if given.aligned else (row_count(given.a), row_count(given.b))
    return [(shape, overlap_dtype(given.a, given.b))]


@compilable(_outputs, differentiable=True)
def quad_iou(
    a: Array, b: Array, *, aligned: bool = False, metric: str = "iou", backend: str = "auto"
) -> Array:
    """Compute the exact overlap of quads, with a gradient to whichever tensors require one.

    Parameters
    ----------
    a, b : (N, 4, 2) or (N, 8), and (M, 4, 2) or (M, 8), or any results. Polygons go to `polygon_iou`.
        Either winding, any first corner. Concave quads and triangles are exact, a quad that crosses itself
        is read as its convex hull, and one of zero area overlaps nothing.
    aligned : compare row i only with row i
    metric : "iou", or "ios" for intersection over the smaller area
    backend : "auto", "cpu" or "triton"

    Returns
    -------
    (N, M), or (N,) when aligned, within [0, 1]. NaN where a quad is not finite.

    Examples
    --------
    >>> quad_iou([[0, 0, 4, 0, 4, 2, 0, 2]], [[0, 0, 2, 0, 2, 2, 0, 2], [0, 0, 4, 0, 4, 2, 0, 2]]).tolist()
    [[0.5, 1.0]]
    """
    if not (are_rows(a) and are_rows(b)):
        if (is_curved(a) or is_curved(b)) and backend in ("auto", "cpu"):
            if trained_parts(a) or trained_parts(b):
                raise ValueError("polygons have no gradient: pass quads, or detach a and b")
            return polygon_iou(a, b, aligned=aligned, metric=metric)
        a, b = (with_same_gradient(scored_quads(own, None, None)[0], own) for own in (a, b))
    if wants_gradient(a, b):
        return overlap_with_gradient(quad_iou, a, b, aligned=aligned, metric=metric, backend=backend)
    call = Call(backend, a=a, b=b)
    a, b = as_quads("a", a), as_quads("b", b)
    dtype = _check_result(a, b, aligned)
    return _overlap(call, a, b, aligned, metric, dtype)


@compilable(_outputs, differentiable=True)
def box_iou(
    a: Array,
    b: Array,
    *,
    aligned: bool = False,
    metric: str = "iou",
    fmt: str = "xyxy",
    backend: str = "auto",
) -> Array:
    """Compute the overlap of upright boxes, (N, 4) and (M, 4), as `quad_iou` does for quads.

    `fmt` is "xyxy", "xywh" or "cxcywh". A box without a positive width and height overlaps nothing.

    Examples
    --------
    >>> box_iou([[0, 0, 4, 2]], [[2, 0, 2, 2]], fmt="xywh").tolist()
    [[0.5]]
    """
    a, b = with_same_gradient(boxes_of(a, fmt), a), with_same_gradient(boxes_of(b, fmt), b)
    if wants_gradient(a, b):
        return overlap_with_gradient(box_iou, a, b, aligned=aligned, metric=metric, fmt=fmt, backend=backend)
    call = Call(backend, a=a, b=b)
    a, b = as_boxes("a", a), as_boxes("b", b)
    dtype = _check_result(a, b, aligned)
    return _overlap(call, as_xyxy(call, a, fmt), as_xyxy(call, b, fmt), aligned, metric, dtype)


def _check_result(a: Array, b: Array, aligned: bool) -> str:
    """Check that the result can be built, and return its dtype."""
    dtype = overlap_dtype(a, b)
    check_overlap_size(len(a), len(b), aligned, dtype)
    return dtype


def _overlap(call: Call, a: Array, b: Array, aligned: bool, metric: str, dtype: str) -> Array:
    a, b, _ = take_pair(call, a, b)
    return call.give(call.kernels("geometry.iou").overlap_matrix(a, b, bool(aligned), is_ios(metric), dtype))
