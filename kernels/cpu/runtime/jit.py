"""How every CPU kernel is compiled. No fastmath: sign tests and NaN checks must mean what they say."""

from collections.abc import Callable
from typing import Any

from quadnms.kernels.cpu.runtime.cache import KernelCache
from quadnms.kernels.cpu.runtime.compiler import Function

_INTERNAL = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "error_model": "numpy"}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls: on first use, cached on disk, without the GIL."""
    compiled = Function(function, nogil=True, error_model="numpy", no_cfunc_wrapper=True)
    compiled._cache = KernelCache(function)
    return compiled


def step(function: Callable[..., Any]) -> Any:
    """Compile a function that only compiled code calls, and that may allocate."""
    return Function(function, **_INTERNAL)


def inline(function: Callable[..., Any]) -> Any:
    """Compile a helper of hot loops. It counts no references, so it can neither make nor return arrays."""
    return Function(function, forceinline=True, _nrt=False, **_INTERNAL)
