"""Telling the user why a first run is slow."""

from contextlib import AbstractContextManager
from typing import Any

from quadnms._cli.messages import warn

NOTICE = "compiling CPU kernels, which later runs load from disk. `quadnms warm` compiles them all"


def announce_compiling(turn: Any = None) -> AbstractContextManager[Any]:
    """Within this, the first compilation says so. Of processes that share the lock `turn`, one does."""
    from quadnms.kernels.cpu.runtime.notice import before_first_compilation  # it imports Numba

    def announce() -> None:
        if turn is None or turn.acquire(block=False):
            warn(NOTICE)

    return before_first_compilation(announce)
