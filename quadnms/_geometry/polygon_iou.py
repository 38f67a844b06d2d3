"""Overlap of polygons.

A sweep from left to right cuts each outline down to the boundary of the area that it winds around. Its time
is the number of points and crossings, times the number of edges that one vertical line meets. The
intersection is then the quads' signed sum over pairs of edges. Pairs of outlines come from the quads' tree,
built on a rectangle along each outline's principal axis.
"""

from typing import Any

from quadnms._core.call import Array, Call
from quadnms._core.checks import check_flag, is_ios
from quadnms._core.outlines import as_outlines
from quadnms._geometry.overlap import check_overlap_size, overlap_dtype, trained_parts


def polygon_iou(a: Any, b: Any, *, aligned: bool = False, metric: str = "iou") -> Array:
    """Compute the exact overlap of polygons, concave ones too.

    An outline that crosses itself covers every place that it winds around, once. An outline of four points
    is a quad, and is read as `quad_iou` reads it. One without area overlaps nothing. It computes on the CPU,
    and returns tensors to their device. There is no gradient: a backward pass through the result raises.

    Parameters
    ----------
    a, b : N and M polygons, each set any result, a list of (V, 2) arrays or a (K, V, 2) array
        Either winding, any first point. Points may repeat.
    aligned : compare row i only with row i
    metric : "iou", or "ios" for intersection over the smaller area

    Returns
    -------
    (N, M), or (N,) when aligned, within [0, 1]. NaN where a polygon is not finite.

    Examples
    --------
    >>> corner = [[0, 0], [2, 0], [2, 1], [1, 1], [1, 2], [0, 2]]
    >>> polygon_iou([corner], [[[0, 0], [2, 0], [2, 2], [0, 2]], [[1, 1], [2, 1], [2, 2]]]).tolist()
    [[0.75, 0.0]]
    """
    first, second = as_outlines("a", a), as_outlines("b", b)
    call, dtype = Call("cpu", a=first.points, b=second.points), overlap_dtype(first.points, second.points)
    aligned, ios = check_flag("aligned", aligned), is_ios(metric)
    check_overlap_size(first.n_polygons, second.n_polygons, aligned, dtype)
    kernels = call.kernels("geometry.polygon_iou")
    result = call.give(kernels.overlap_matrix(first.on_host(), second.on_host(), aligned, ios, dtype))
    if sources := trained_parts(a) + trained_parts(b):  # it may only be a figure to log, so do not refuse yet
        from quadnms._torch.autograd import WithoutGradient

        message = "the overlap of polygons has no gradient: train on quads, or detach it"
        return WithoutGradient.apply(result, message, *sources)
    return result
