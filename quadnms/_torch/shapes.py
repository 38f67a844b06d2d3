"""Help for telling what an operation returns from its arguments' shapes alone, which may be symbolic.

Such a function checks only what it needs: the operation checks the rest when the graph runs.
"""

from typing import Any, TypeAlias

from quadnms._core.call import Array, result_dtype

#: A shape and a dtype's name for each array of a result.
Outputs: TypeAlias = list[tuple[tuple[Any, ...], str]]


def unknown_size() -> Any:
    """A size that depends on the data."""
    import torch

    return torch.library.get_ctx().new_dynamic_size()


def at_least_one(size: Any) -> Any:
    """A size from an option, which the operation has yet to check."""
    import torch

    return torch.sym_max(size, 1)


def row_count(array: Array) -> Any:
    return array.shape[0] if array.ndim else 0


def batch_size(array: Array, batched_ndim: int) -> Any:
    return array.shape[0] if array.ndim == batched_ndim else 1


def one_for_each_row(source: Array, *shape: int) -> Outputs:
    """One array of coordinates, with a `shape` for each row of `source`."""
    return [((row_count(source), *shape), result_dtype(source))]


def region_columns(count: Any, source: Array) -> Outputs:
    """Quads and scores computed from `source`, and two columns of integers, as in `Detections`."""
    dtype = result_dtype(source)
    return [((count, 4, 2), dtype), ((count,), dtype), ((count,), "int64"), ((count,), "int64")]
