"""Soft-NMS of quads and of upright boxes."""

from quadnms._core.call import Array, Call, as_array, result_dtype
from quadnms._core.checks import check_choice, check_number, raises_on_invalid
from quadnms._core.coercion import scored_quads
from quadnms._core.contracts import TIE_MARGIN
from quadnms._core.inputs import as_quads
from quadnms._geometry.box_formats import as_xyxy
from quadnms._suppression.candidates import invalid_row, prepare


def soft_nms(
    quads: Array,
    scores: Array = None,
    *,
    method: str = "gaussian",
    sigma: float = 0.5,
    iou_threshold: float = 0.5,
    score_threshold: float | None = 0.001,
    metric: str = "iou",
    groups: Array | None = None,
    max_output: int | None = None,
    fmt: str = "xyxy",
    on_invalid: str = "raise",
) -> tuple[Array, Array]:
    """Keep the best shape, lower the scores of those that overlap it, and go on with the best that is left.

    It computes on the CPU, and returns tensors to their device. The other options are those of `quad_nms`.

    Parameters
    ----------
    quads : (N, 4, 2) or (N, 8), (N, 4) upright boxes in `fmt`, or any result, with its scores and images
    scores : (N,), not negative
    method : "gaussian" multiplies a score by exp(-IoU² / `sigma`). "linear" multiplies it by 1 - IoU, where
        that IoU is above `iou_threshold`.
    score_threshold : a row is left out once its score is below this

    Returns
    -------
    rows : (K,) int64, by descending decayed score
    scores : (K,) those scores

    Examples
    --------
    >>> soft_nms([[0, 0, 8, 2], [0, 0, 6, 2], [20, 0, 28, 2]], [0.9, 0.8, 0.5], method="linear")
    (array([0, 2, 1]), array([0.9, 0.5, 0.2], dtype=float32))
    """
    quads, scores, groups = scored_quads(quads, scores, groups)
    call = Call("cpu", quads=quads, scores=scores, groups=groups)
    given = as_array("quads", quads)
    if given.shape[1:] == (4,):
        shapes = as_xyxy(call, given, fmt)
    elif fmt == "xyxy" or given.shape == (0,):
        shapes = as_quads("quads", given)
    else:
        raise ValueError(f"fmt describes (N, 4) boxes: leave it out for other regions, got {fmt!r}")
    rows, rules = prepare(
        call,
        shapes,
        scores,
        groups=groups,
        iou_threshold=iou_threshold,
        score_threshold=score_threshold,
        metric=metric,
        max_output=max_output,
    )
    sigma, strict = check_number("sigma", sigma), raises_on_invalid(on_invalid)
    if sigma <= 0:
        raise ValueError(f"sigma must be above 0, got {sigma!r}")
    if check_choice("method", method, ("gaussian", "linear")) == "gaussian":
        rules = rules._replace(iou_threshold=TIE_MARGIN)
    else:
        sigma = 0.0
    kept, decayed, invalid = call.kernels("suppression.soft_nms").soft_nms(
        call.take(rows.shapes, "float64"), call.take(rows.scores, "float64"), rows.groups, rules, sigma
    )
    if strict and invalid >= 0:
        raise invalid_row("quads", invalid, given, rows.scores, weigher="Soft-NMS")
    return call.give(kept), call.give(decayed, result_dtype(given))
