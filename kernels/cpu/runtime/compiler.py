"""The decorators of `jit.py` on Numba's private API, without the work that a kernel never uses.

Numba optimises every function that a kernel calls, its own `max` and `np.empty` too, and makes machine code
for it. Then it links the function's LLVM code into the caller, and does both again. Here only a function that
Python calls gets that far. Whatever is changed in Numba is put back before other code can compile.
"""

import contextlib
import gc
from collections.abc import Callable, Iterator
from typing import Any

from numba.core import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_lock import global_compiler_lock
from numba.core.datamodel import default_manager
from numba.core.registry import CPUDispatcher
from numba.core.types.functions import BaseFunction

from quadnms._core import forks
from quadnms.kernels.cpu.runtime.cache import KernelCache
from quadnms.kernels.cpu.runtime.lowering import Pipeline

forks.locks.append(global_compiler_lock)

_INTERNAL = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "error_model": "numpy"}
#: For a built-in function and the types of its arguments: the signature, and the key of its implementation.
_resolved: dict[Any, tuple[Any, Any]] = {}


class _NoMachineCode:
    """Stands for the code generator of a function that is only linked into others."""

    def set_env(self, name: str, environment: Any) -> None:
        pass


class _Library(JITCodeLibrary):
    """The LLVM code of one function."""

    _called_from_python = False

    @property
    def codegen(self) -> Any:
        return _NoMachineCode() if self._finalized and not self._called_from_python else self._codegen

    def add_ir_module(self, ir_module: Any) -> None:
        self._called_from_python |= ir_module.name == "wrapper"
        if ir_module.name != "cfunc_wrapper":  # Numba's own functions come with one, for callers in C
            super().add_ir_module(ir_module)

    def _set_compiled_object(self, value: bytes) -> None:
        """A kernel is loaded from the cache for one that is being compiled. Python may call it later."""
        self._called_from_python = True
        super()._set_compiled_object(value)

    def _optimize_final_module(self) -> None:
        if self._called_from_python:
            super()._optimize_final_module()

    def _finalize_final_module(self) -> None:
        if self._called_from_python:
            super()._finalize_final_module()
        else:
            self._finalize_dynamic_globals()
            self._finalized = True


def _remembered_call_type(function: Any, context: Any, args: Any, keywords: Any) -> Any:
    """Numba tries an operator's overloads anew at each use, in each round of typing and again in lowering."""
    key = function, tuple(args)
    if not keywords and key in _resolved:
        signature, implementation = _resolved[key]
        function._impl_keys[signature.args] = implementation
        return signature
    signature = BaseFunction.get_call_type(function, context, args, keywords)
    built_in = getattr(function.typing_key, "__module__", None) in ("_operator", "builtins", "math")
    # What returns an array differs between callers that count references and those that do not.
    if built_in and not keywords and not default_manager[signature.return_type].contains_nrt_meminfo():
        _resolved[key] = signature, function._impl_keys[signature.args]
    return signature


@contextlib.contextmanager
def _shortcuts(codegen: Any) -> Iterator[None]:
    """Only for the holder of Numba's lock."""
    before = codegen._library_class, types.Function.get_call_type
    codegen._library_class, types.Function.get_call_type = _Library, _remembered_call_type
    collecting = gc.isenabled()
    gc.disable()  # the compiler makes millions of objects, and keeps most
    try:
        yield
    finally:
        codegen._library_class, types.Function.get_call_type = before
        if collecting:
            gc.enable()


class Function(CPUDispatcher):
    """A function that is compiled on first use."""

    def __init__(self, function: Any, **options: Any) -> None:
        super().__init__(function, targetoptions={"nopython": True, **options}, pipeline_class=Pipeline)
        # Not around `compile`, which also loads from the cache: that needs no shortcuts.
        compile_core = self._compiler._compile_core

        def compile_with_shortcuts(*signature: Any) -> Any:
            with _shortcuts(self.targetctx.codegen()):
                return compile_core(*signature)

        self._compiler._compile_core = compile_with_shortcuts

    def _compile_for_args(self, *args: Any, **keywords: Any) -> Any:
        with forks.loading:  # Numba imports parts of itself before it takes its own lock
            return super()._compile_for_args(*args, **keywords)

    def get_call_template(self, args: Any, keywords: Any) -> Any:
        """Type a call from compiled code. Numba would compile a copy for each constant that is passed."""
        keywords = {name: types.unliteral(kind) for name, kind in dict(keywords).items()}
        return super().get_call_template([types.unliteral(kind) for kind in args], keywords)


def kernel(function: Callable[..., Any]) -> Any:
    compiled = Function(function, nogil=True, error_model="numpy", no_cfunc_wrapper=True)
    compiled._cache = KernelCache(function)
    return compiled


def step(function: Callable[..., Any]) -> Any:
    return Function(function, **_INTERNAL)


def inline(function: Callable[..., Any]) -> Any:
    return Function(function, forceinline=True, _nrt=False, **_INTERNAL)
