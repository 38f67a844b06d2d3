"""Compiling the CPU kernels ahead of their first use."""

import contextlib
import inspect
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias

from quadnms._core.settings import get_num_threads, set_num_threads

Operation: TypeAlias = str | Callable[..., Any]


def warm(operations: Operation | Iterable[Operation] | None = None) -> None:
    """Compile the CPU kernels now, or load them from the cache, and not at their first call.

    Afterwards a call of these operations compiles nothing, whatever its dtypes, strides, size or options.
    Later processes load the kernels from the cache. Triton's kernels still compile at their first call.

    Parameters
    ----------
    operations : functions, or names such as "postprocess_db" and "fixed.quad_nms". By default, all of them.
        "iou_loss" includes the backward pass, which `quad_iou` and `box_iou` share.

    Examples
    --------
    >>> warm(["box_iou"])
    """
    from quadnms._samples.table import SAMPLES, operation_named
    from quadnms._samples.variants import compiled_variants, threaded_variant

    names = operation_names(operations)
    if "iou_loss" in names:
        names = operation_names([*names, "overlap_gradient"])
    for name in names:
        function = operation_named(name)
        for sample in compiled_variants(SAMPLES[name]):
            function(*sample.arguments, **sample.options)
        # Suppression, in a detector too, has a kernel that shares rows among threads.
        if "iou_threshold" in inspect.signature(function).parameters:
            sample = threaded_variant(SAMPLES[name])
            with _several_threads():
                function(*sample.arguments, **sample.options)


@contextlib.contextmanager
def _several_threads() -> Iterator[None]:
    """A cache that one core fills, as in an image's build, must serve a machine with more."""
    n_threads = get_num_threads()
    set_num_threads(max(n_threads, 2))
    try:
        yield
    finally:
        set_num_threads(n_threads)


def operation_names(operations: Operation | Iterable[Operation] | None) -> list[str]:
    """The rows of the table that `operations` stands for. All are checked before any is compiled."""
    from quadnms._samples.table import SAMPLES, operation_named

    if operations is None:
        return list(SAMPLES)
    if isinstance(operations, str) or not isinstance(operations, Iterable):
        operations = [operations]
    names = []
    for operation in operations:
        function = getattr(operation, "__func__", operation)  # a method of some Transform
        found = [name for name in SAMPLES if name == operation or operation_named(name) is function]
        if not found:
            raise ValueError(f"operations must be among {', '.join(SAMPLES)}, got {operation!r}")
        names += found
    return list(dict.fromkeys(names))
