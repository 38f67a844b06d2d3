"""Padded results. `count`, `overflow` and `invalid` have no axes, and stay on the input's device."""

from typing import Any, NamedTuple

from quadnms._core.call import Array, Call
from quadnms._core.checks import check_integer
from quadnms._core.settings import check_output_size
from quadnms._torch.shapes import Outputs, at_least_one, region_columns

#: The shapes of `count`, `overflow` and `invalid`.
FLAG_OUTPUTS: Outputs = [((), "int64"), ((), "bool"), ((), "bool")]


class PaddedIndices(NamedTuple):
    """Kept rows by descending score, then -1."""

    indices: Array
    #: How many rows are real.
    count: Array
    #: Whether there were more results than `capacity`. The first ones are kept.
    overflow: Array
    #: Whether any row was left out for a NaN, an infinity or a negative weight.
    invalid: Array


class PaddedMerged(NamedTuple):
    """The fields of `Merged`, then zeros in group -1. A row whose region did not fit has the label -1."""

    quads: Array
    scores: Array
    counts: Array
    groups: Array
    labels: Array
    count: Array
    overflow: Array
    invalid: Array


class PaddedDetections(NamedTuple):
    """The fields of `Detections`, then zeros with ids of -1.

    `overflow` covers the candidates too, and `invalid` a YOLO output of the wrong kind.
    """

    quads: Array
    scores: Array
    image_ids: Array
    class_ids: Array
    count: Array
    overflow: Array
    invalid: Array


def detections_outputs(capacity: int, source: Array) -> Outputs:
    """The shapes of a `PaddedDetections` computed from `source`."""
    return region_columns(at_least_one(capacity), source) + FLAG_OUTPUTS


def check_capacity(name: str, capacity: int) -> int:
    capacity = check_integer(name, capacity, 1)
    check_output_size(f"{name}={capacity:,}", capacity * 88)  # a region in float64
    return capacity


def give_flags(
    call: Call, status: Array, capacity: int, earlier: Array = None, max_candidates: int = 0
) -> tuple[Any, Any, Any]:
    """`count`, `overflow` and `invalid` from the kernels' status, and the `earlier` one of the candidates."""
    overflow, invalid = status[:1] > capacity, status[1:] >= 0
    if earlier is not None:
        overflow, invalid = overflow | (earlier[:1] > max_candidates), invalid | (earlier[1:] >= 0)
    count = status[:1].clip(0, capacity)
    return call.give(count.reshape(())), call.give(overflow.reshape(())), call.give(invalid.reshape(()))
