"""Overlap of quads and of upright boxes."""

from typing import Any

from quadnms._core.call import Array, Call, exact_dtype, result_dtype
from quadnms._core.checks import is_ios
from quadnms._core.inputs import as_boxes, as_quads
from quadnms._core.settings import check_output_size
from quadnms._geometry.box_formats import as_xyxy
from quadnms._torch import compilable
from quadnms._torch.shapes import Outputs, row_count


def _outputs(given: Any) -> Outputs:
    shape = (row_count(given.a),) if given.aligned else (row_count(given.a), row_count(given.b))
    return [(shape, overlap_dtype(given.a, given.b))]


@compilable(_outputs)
def quad_iou(
    a: Array, b: Array, *, aligned: bool = False, metric: str = "iou", backend: str = "auto"
) -> Array:
    """Compute the exact overlap of quads.

    Parameters
    ----------
    a, b : (N, 4, 2) or (N, 8), and (M, 4, 2) or (M, 8)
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
    call = Call(backend, a=a, b=b)
    a, b = as_quads("a", a), as_quads("b", b)
    dtype = _check_result(a, b, aligned)
    return _overlap(call, a, b, aligned, metric, dtype)


@compilable(_outputs)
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
    call = Call(backend, a=a, b=b)
    a, b = as_boxes("a", a), as_boxes("b", b)
    dtype = _check_result(a, b, aligned)
    return _overlap(call, as_xyxy(call, a, fmt), as_xyxy(call, b, fmt), aligned, metric, dtype)


def overlap_dtype(a: Array, b: Array) -> str:
    """float64 if either set of coordinates is."""
    return "float64" if "float64" in (result_dtype(a), result_dtype(b)) else "float32"


def _check_result(a: Array, b: Array, aligned: bool) -> str:
    """Check that the result can be built, and return its dtype."""
    dtype = overlap_dtype(a, b)
    check_overlap_size(len(a), len(b), aligned, dtype)
    return dtype


def check_overlap_size(n_a: int, n_b: int, aligned: bool, dtype: str) -> None:
    """Require a matrix within the output limit, or aligned sets of one length."""
    if not aligned:
        size = n_a * n_b * (8 if dtype == "float64" else 4)
        check_output_size(f"the overlap of {n_a:,} x {n_b:,} pairs", size)
    elif n_a != n_b:
        raise ValueError(f"aligned=True needs a and b of one length, got {n_a} and {n_b}")


def _overlap(call: Call, a: Array, b: Array, aligned: bool, metric: str, dtype: str) -> Array:
    common = "float64" if "float64" in (exact_dtype(a), exact_dtype(b)) else "float32"
    a, b = call.take(a, common), call.take(b, common)
    return call.give(call.kernels("geometry.iou").overlap_matrix(a, b, bool(aligned), is_ios(metric), dtype))
