"""The decorators of `jit.py` on Numba's public API alone, for releases that `compiler.py` has not met."""

import contextlib
import functools
import pickle
import threading
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.core import event
from numba.extending import overload, register_jitable

from quadnms._core import forks
from quadnms.kernels.cpu.runtime import sources

_compile = functools.partial(numba.njit, nogil=True, error_model="numpy")


def kernel(function: Callable[..., Any]) -> Any:
    compiled = uncached = _compile(function)
    if sources.can_cache(function.__qualname__) and sources.unchanged():
        # Numba names its files after the function, so other sources or settings get other files.
        function.__qualname__ += f"_{sources.SOURCES}_{sources.build_key()}"
        with contextlib.suppress(RuntimeError, OSError):  # no folder is writable
            compiled = _compile(function, cache=True)

    @functools.wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        nonlocal compiled
        try:
            return compiled(*arguments, **keywords)
        except (OSError, EOFError, pickle.UnpicklingError):  # a full disk or a damaged file
            compiled = uncached
            return compiled(*arguments, **keywords)

    # One kernel may call another.
    overload(call, jit_options={"error_model": "numpy"}, strict=False)(lambda *_, **__: function)
    return call


def step(function: Callable[..., Any]) -> Any:
    return register_jitable(error_model="numpy")(function)


def inline(function: Callable[..., Any]) -> Any:
    return register_jitable(error_model="numpy", forceinline=True)(function)


class _HoldForks(event.Listener, threading.local):
    """Makes a fork wait while any thread holds Numba's lock."""

    depth = 0

    def on_start(self, _: Any) -> None:
        forks.loading.acquire()
        self.depth += 1

    def on_end(self, _: Any) -> None:
        if self.depth:  # else the thread took the lock before this listened
            self.depth -= 1
            forks.loading.release()


event.register("numba:compiler_lock", _HoldForks())
numba.typeof(np.empty(0))  # a first call would import numpy.ma here, before it takes the lock

# What earlier sources left beside the package. In a shared place, other installations may still use theirs.
for _path in sources.KERNELS.glob("*/__pycache__/*.nb[ic]"):
    if f"_{sources.SOURCES}_" not in _path.name:
        with contextlib.suppress(OSError):
            _path.unlink()
