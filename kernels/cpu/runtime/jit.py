"""How every CPU kernel is compiled. No fastmath: sign tests and NaN checks must mean what they say."""

from collections.abc import Callable
from typing import Any

import numba

_INTERNAL = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "error_model": "numpy"}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls: on first use, cached on disk, without the GIL."""
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # no folder is writable, not even the user's cache: compile in each process
        return numba.njit(**options)(function)


def step(function: Callable[..., Any]) -> Any:
    """Compile a function that only compiled code calls, and that may allocate."""
    return numba.njit(**_INTERNAL)(function)


def inline(function: Callable[..., Any]) -> Any:
    """Compile a helper of hot loops. It counts no references, so it can neither make nor return arrays."""
    return numba.njit(forceinline=True, _nrt=False, **_INTERNAL)(function)
