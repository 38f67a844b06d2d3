"""The backward pass of `quad_iou`, `box_iou` and `iou_loss`."""

from collections.abc import Callable
from functools import partial
from typing import Any

from quadnms._core.call import Array, Call, as_array, result_dtype
from quadnms._core.contracts import MEASURES
from quadnms._core.inputs import as_boxes, as_quads
from quadnms._geometry.box_formats import as_xyxy
from quadnms._geometry.overlap import take_pair
from quadnms._torch import compilable
from quadnms._torch.shapes import Outputs, row_count


def _outputs(given: Any) -> Outputs:
    shape, sides = (4,) if given.fmt else (4, 2), {"a": given.a, "b": given.b}
    return [
        ((row_count(own) if name in given.to else 0, *shape), result_dtype(own))
        for name, own in sides.items()
    ]


@compilable(_outputs)
def overlap_gradient(
    a: Array,
    b: Array,
    weights: Array,
    *,
    to: str = "ab",
    aligned: bool = False,
    metric: str = "iou",
    fmt: str | None = None,
    backend: str = "auto",
) -> tuple[Array, Array]:
    """The gradients of the weighted sum of overlaps by `a` and `b`, which the forward pass has checked.

    One that `to` leaves out has no rows. The shapes are boxes if there is a `fmt`. For aligned quads,
    `metric` may also be "giou" or "diou". A pair of weight 0 adds nothing, even if it is not finite.
    """
    call = Call(backend, a=a, b=b, weights=weights)
    a, b = (as_boxes("a", a), as_boxes("b", b)) if fmt else (as_quads("a", a), as_quads("b", b))
    a_dtype, b_dtype = result_dtype(a), result_dtype(b)
    if fmt:
        a, b = as_xyxy(call, a, fmt), as_xyxy(call, b, fmt)
    a, b, common = take_pair(call, a, b)
    weights = call.take(as_array("weights", weights), common).reshape(-1)
    by_a, by_b = call.kernels("geometry.gradients").overlap_gradients(
        a, b, weights, bool(aligned), MEASURES.index(metric), to
    )
    if fmt in ("xywh", "cxcywh"):
        for gradient in (by_a, by_b):  # the steps of `as_xyxy`, backwards
            gradient[:, :2] += gradient[:, 2:]
            if fmt == "cxcywh":
                gradient[:, 2:] -= 0.5 * gradient[:, :2]
    return call.give(by_a, a_dtype), call.give(by_b, b_dtype)


def overlap_with_gradient(operation: Callable[..., Array], a: Array, b: Array, **options: Any) -> Array:
    """Call `quad_iou` or `box_iou` so that autograd can go back through it."""
    from quadnms._torch.autograd import WithGradient

    return WithGradient.apply(a, b, partial(operation, **options), partial(overlap_gradient, **options))
