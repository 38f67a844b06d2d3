"""The merge, in a fixed shape."""

from quadnms._core.call import Array, Call
from quadnms._core.coercion import scored_quads
from quadnms._core.inputs import as_quads
from quadnms._suppression.candidates import prepare
from quadnms._suppression.merge import make_merging, merged_outputs
from quadnms._torch import compilable
from quadnms._torch.shapes import at_least_one
from quadnms.fixed._results import FLAG_OUTPUTS, PaddedMerged, check_capacity, give_flags


@compilable(lambda given: merged_outputs(at_least_one(given.capacity), given.quads) + FLAG_OUTPUTS)
def merge_quads(
    quads: Array,
    scores: Array = None,
    *,
    capacity: int,
    iou_threshold: float = 0.5,
    score_threshold: float | None = None,
    metric: str = "iou",
    groups: Array | None = None,
    counts: Array | None = None,
    method: str = "union_find",
    score: str = "mean",
    max_output: int | None = None,
    backend: str = "auto",
) -> PaddedMerged:
    """Do what `quadnms.merge_quads` does, into `capacity` regions. Pad input with scores below the threshold.

    Examples
    --------
    >>> merged = merge_quads([[0, 0, 8, 0, 8, 2, 0, 2], [1, 0, 9, 0, 9, 2, 1, 2]], [0.75, 0.25], capacity=3)
    >>> merged.scores.tolist(), int(merged.count), bool(merged.overflow)
    ([0.5, 0.0, 0.0], 1, False)
    """
    quads, scores, groups = scored_quads(quads, scores, groups)
    call = Call(backend, quads=quads, scores=scores, groups=groups, counts=counts)
    quads, capacity = as_quads("quads", quads), check_capacity("capacity", capacity)
    rows, rules = prepare(
        call,
        quads,
        scores,
        groups=groups,
        counts=counts,
        iou_threshold=iou_threshold,
        score_threshold=score_threshold,
        metric=metric,
        max_output=max_output,
    )
    merging = make_merging(quads, method=method, score=score)
    regions, status = call.kernels("suppression.merge").merge_padded(rows, rules, merging, capacity)
    return PaddedMerged._make([*call.give_all(regions), *give_flags(call, status, capacity)])
