"""The limit of work, and Ctrl-C, for kernels that can run long.

Such a kernel counts its steps in a meter, and every few hundredths of a second reports them to Python. If
that raises, as the limit or a signal's handler may, the meter holds the exception while the kernel returns.
Raising through compiled code would leak every array that it holds.
"""

import ctypes
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from quadnms._core.settings import STEPS_PER_ROW, get_work_limit, too_much_work
from quadnms.kernels.cpu.runtime.jit import inline

#: In a meter: the steps and finished rows not yet reported, the function to report to, and an exception.
_STEPS, _ROWS, _REPORT, _ERROR, _SIZE = 0, 1, 2, 3, 6
_STEPS_PER_REPORT = 1 << 19

_raise = ctypes.PYFUNCTYPE(None, *[ctypes.c_void_p] * 3)(("PyErr_Restore", ctypes.pythonapi))


class Budget:
    """The steps that are left to one call, on all of its threads."""

    __slots__ = ("cancelled", "cause", "left", "limit")

    def __init__(self, cause: str, scale: float = 1) -> None:
        """`scale` multiplies the work limit, for steps that are quicker."""
        self.left = self.limit = get_work_limit() * scale
        self.cause, self.cancelled = cause, False

    def run(self, kernel: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        """Call a kernel, and give it a `meter`."""
        meter = np.zeros(_SIZE, np.int64)

        def report() -> None:
            gain = STEPS_PER_ROW * meter.item(_ROWS) - meter.item(_STEPS)
            self.left = min(self.left + gain, self.limit)  # easy rows save nothing up for a heap
            if self.left < 0 or self.cancelled:
                raise too_much_work(self.cause)

        meter[_REPORT] = id(report)
        result = kernel(*arguments, **keywords, meter=meter)
        _raise_held(meter)
        report()
        return result

    def cancel(self) -> None:
        """Stop the kernels that other threads still run."""
        self.cancelled = True


def without_limit(kernel: Callable[..., Any], *arguments: Any) -> Any:
    """Call a kernel that the size of its result limits. Its meter serves only Ctrl-C."""
    meter = np.zeros(_SIZE, np.int64)
    meter[_REPORT] = id(_handle_signals)
    result = kernel(*arguments, meter)
    _raise_held(meter)
    return result


def _handle_signals() -> None:
    """Python does that on entering any function."""


def _raise_held(meter: np.ndarray) -> None:
    if meter.item(_ERROR):
        _raise(*meter[_ERROR:].tolist())


@intrinsic
def _report(typing: Any, meter: Any) -> Any:
    """Call the meter's function with the GIL, and move its exception, if any, into the meter."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(meter)(context, builder, values[0]).data
        void, pointer = ir.VoidType(), cgutils.voidptr_t

        def call(name: str, result: Any, *arguments: Any) -> Any:
            kind = ir.FunctionType(result, [argument.type for argument in arguments])
            return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)

        def field(index: int) -> Any:
            return builder.bitcast(builder.gep(data, [cgutils.intp_t(index)]), pointer.as_pointer())

        state = call("PyGILState_Ensure", cgutils.int32_t)
        call("Py_DecRef", void, call("PyObject_CallNoArgs", pointer, builder.load(field(_REPORT))))
        call("PyErr_Fetch", void, *map(field, range(_ERROR, _SIZE)))
        call("PyGILState_Release", void, state)
        return context.get_dummy_value()

    return types.void(meter), generate


@inline
def finish_rows(meter: np.ndarray, n_rows: int) -> None:
    """Each row that is done earns steps. A heap finishes few, so it soon runs out."""
    meter[_ROWS] += n_rows


@inline
def spend(meter: np.ndarray, steps: int) -> bool:
    """Count steps. Once this is false it stays so, and the kernel must return: its results are not read."""
    meter[_STEPS] += steps
    if meter[_STEPS] < _STEPS_PER_REPORT:
        return True
    if meter[_ERROR] == 0:
        _report(meter)
    if meter[_ERROR] == 0:
        meter[_STEPS] = meter[_ROWS] = 0
    return meter[_ERROR] == 0
