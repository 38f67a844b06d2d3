"""IoU, GIoU and DIoU as losses."""

from functools import partial
from typing import Any

from quadnms._core.call import Array, Call
from quadnms._core.checks import check_choice
from quadnms._core.coercion import scored_quads
from quadnms._core.contracts import MEASURES
from quadnms._core.inputs import as_quads
from quadnms._geometry.gradients import overlap_gradient
from quadnms._geometry.overlap import overlap_dtype, take_pair, with_same_gradient
from quadnms._torch import compilable, wants_gradient
from quadnms._torch.shapes import Outputs, row_count


def _outputs(given: Any) -> Outputs:
    shape = (row_count(given.predictions),) if given.reduction == "none" else ()
    return [(shape, overlap_dtype(given.predictions, given.targets))]


@compilable(_outputs, differentiable=True)
def iou_loss(
    predictions: Array, targets: Array, *, kind: str = "iou", reduction: str = "mean", backend: str = "auto"
) -> Array:
    """Compute 1 - IoU of each quad and its target, with a gradient to whichever tensors require one.

    Parameters
    ----------
    predictions, targets : (N, 4, 2) or (N, 8) each, read as by `quad_iou`. `convert_boxes` makes them of
        upright or rotated boxes, and passes the gradient on.
    kind : "iou", or one that also draws together quads that lie apart. "giou" adds the share of the pair's
        convex hull that neither covers. "diou" adds the squared distance between the means of their corners,
        over the squared diagonal of the upright box around both.
    reduction : "mean", "sum", or "none" for a loss for each pair. The mean of no pairs is 0.
    backend : "auto", "cpu" or "triton"

    Returns
    -------
    A scalar, or (N,). A pair's loss is within [0, 2], or NaN where a quad is not finite.

    Examples
    --------
    >>> square, beside = [[0, 0, 1, 0, 1, 1, 0, 1]], [[3, 0, 4, 0, 4, 1, 3, 1]]
    >>> float(iou_loss(square, beside)), float(iou_loss(square, beside, kind="giou"))
    (1.0, 1.5)
    """
    check_choice("kind", kind, ("iou", "giou", "diou"))
    check_choice("reduction", reduction, ("mean", "sum", "none"))
    a, b = (with_same_gradient(scored_quads(own, None, None)[0], own) for own in (predictions, targets))
    if wants_gradient(a, b):
        from quadnms._torch.autograd import WithGradient

        compute = partial(iou_loss, kind=kind, reduction="none", backend=backend)
        losses = WithGradient.apply(a, b, compute, partial(_gradient, metric=kind, backend=backend))
    else:
        losses = _losses(a, b, kind, backend)
    if reduction == "none":
        return losses
    return losses.mean() if reduction == "mean" and len(losses) else losses.sum()


def _losses(a: Array, b: Array, kind: str, backend: str) -> Array:
    call = Call(backend, predictions=a, targets=b)
    a, b = as_quads("predictions", a), as_quads("targets", b)
    if len(a) != len(b):
        raise ValueError(f"predictions and targets must be of one length, got {len(a)} and {len(b)}")
    dtype = overlap_dtype(a, b)
    a, b, _ = take_pair(call, a, b)
    return call.give(call.kernels("geometry.loss").pair_losses(a, b, MEASURES.index(kind)), dtype)


def _gradient(a: Array, b: Array, weights: Array, **options: Any) -> tuple[Array, Array]:
    return overlap_gradient(a, b, -weights, aligned=True, **options)
