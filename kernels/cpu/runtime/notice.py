"""Learning that a kernel is about to be compiled, and not loaded from the cache."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from numba.core import event


class _FirstCompilation(event.Listener):
    def __init__(self, callback: Callable[[], None]) -> None:
        self.callback, self.first = callback, threading.Lock()

    def on_start(self, _: Any) -> None:
        if self.first.acquire(blocking=False):
            self.callback()

    def on_end(self, _: Any) -> None:
        pass


def before_first_compilation(callback: Callable[[], None]) -> AbstractContextManager[Any]:
    """Within this, `callback` is called as the first compilation starts, in whichever thread that is."""
    return event.install_listener("numba:compile", _FirstCompilation(callback))
