"""The graph of linked quads."""

from quadnms._core.call import Array, Call, exact_dtype
from quadnms._core.checks import raises_on_invalid
from quadnms._core.coercion import scored_quads
from quadnms._core.inputs import as_quads
from quadnms._core.settings import check_output_size, get_output_limit
from quadnms._suppression.candidates import check_row_count, invalid_row, make_rules, take_ids
from quadnms._torch import compilable
from quadnms._torch.shapes import unknown_size

_BYTES_PER_PAIR = 16


@compilable(lambda given: [((unknown_size(), 2), "int64")], waits=True)
def quad_adjacency(
    quads: Array,
    *,
    iou_threshold: float = 0.5,
    metric: str = "iou",
    groups: Array | None = None,
    on_invalid: str = "raise",
    backend: str = "auto",
) -> Array:
    """List the pairs of quads whose overlap is above `iou_threshold`.

    The arguments mean what they do in `merge_quads`, which is much faster than listing the pairs first.

    Returns
    -------
    (E, 2) int64 rows (i, j) with i < j, sorted.

    Examples
    --------
    >>> quad_adjacency([[0, 0, 4, 0, 4, 2, 0, 2], [9, 0, 12, 0, 12, 2, 9, 2], [0, 0, 3, 0, 3, 2, 0, 2]])
    array([[0, 2]])
    """
    quads, _, groups = scored_quads(quads, None, groups)
    call = Call(backend, quads=quads, groups=groups)
    quads = as_quads("quads", quads)
    rules, strict = make_rules(iou_threshold, metric), raises_on_invalid(on_invalid)
    groups = take_ids(call, "groups", groups, check_row_count(quads))
    limit = min(get_output_limit() // _BYTES_PER_PAIR, len(quads) ** 2)
    pairs, invalid = call.kernels("suppression.adjacency").adjacency(
        call.take(quads, exact_dtype(quads)), groups, rules, limit
    )
    if strict and invalid >= 0:
        raise invalid_row("quads", invalid, quads)
    if pairs is None:
        what = f"just {limit + 1:,} of the linked pairs (merge_quads needs no such list)"
        check_output_size(what, (limit + 1) * _BYTES_PER_PAIR)
    return call.give(pairs)
