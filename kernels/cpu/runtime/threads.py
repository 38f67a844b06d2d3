"""Threads for the pieces of a batch. Numba's own pools are unsafe after a fork or from several threads."""

import functools
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from quadnms._core.settings import get_num_threads

Piece = TypeVar("Piece")
Result = TypeVar("Result")


@functools.lru_cache(maxsize=1)
def _pool(n_workers: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(n_workers, thread_name_prefix="quadnms")


if hasattr(os, "register_at_fork"):  # a child inherits the pool but not its threads
    os.register_at_fork(after_in_child=_pool.cache_clear)


def map_threads(
    function: Callable[[Piece], Result], pieces: Sequence[Piece], cancel: Callable[[], None] | None = None
) -> list[Result]:
    """Apply a function that releases the GIL to each piece, and return the results in order.

    After an error or Ctrl-C no further piece starts, and `cancel` is called to stop those that have.
    """
    n_threads = get_num_threads()
    if n_threads == 1 or len(pieces) < 2:
        return [function(piece) for piece in pieces]
    results: list[Any] = [None] * len(pieces)
    waiting = iter(range(len(pieces)))

    def work() -> None:
        for index in waiting:
            results[index] = function(pieces[index])

    # The caller works too, and so never waits for a pool that other callers keep busy.
    helpers = [_pool(n_threads - 1).submit(work) for _ in range(min(n_threads, len(pieces)) - 1)]
    try:
        work()
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    except BaseException:
        list(waiting)
        if cancel is not None:
            cancel()
        raise
    return results
