"""The limit of work, and Ctrl-C, for kernels that can run long.

Such a kernel counts its steps in a meter, and every few hundredths of a second calls into Python. If that
raises, as a signal's handler may, the meter holds the exception while the kernel returns. Raising through
compiled code would leak every array that it holds.
"""

import ctypes
from collections.abc import Callable
from concurrent.futures import CancelledError
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from quadnms._core.settings import STEPS_PER_ROW, get_work_limit, too_much_work
from quadnms.kernels.cpu.runtime.jit import inline, step

#: In a meter: the steps that a group starts with and those that it has left, the steps and finished rows
#: not yet settled, the steps since Python was last called, the function to call, and an exception.
_LIMIT, _LEFT, _STEPS, _ROWS, _UNREPORTED, _REPORT, _ERROR, _SIZE = 0, 1, 2, 3, 4, 5, 6, 9
_STEPS_PER_REPORT = 1 << 19
_NO_LIMIT = 1 << 62

_raise = ctypes.PYFUNCTYPE(None, *[ctypes.c_void_p] * 3)(("PyErr_Restore", ctypes.pythonapi))


class Budget:
    """The work limit of one call. Each kernel that it runs, and each group of rows, has the whole of it."""

    __slots__ = ("cancelled", "cause", "limit")

    def __init__(self, cause: str, scale: float = 1) -> None:
        """`scale` multiplies the work limit, for steps that are quicker."""
        self.limit = min(get_work_limit() * scale, _NO_LIMIT)
        self.cause, self.cancelled = cause, False

    def run(self, kernel: Callable[..., Any], *arguments: Any) -> Any:
        """Call a kernel, with a meter as its last argument."""
        meter, report = np.zeros(_SIZE, np.int64), self._report
        meter[_LIMIT] = meter[_LEFT] = self.limit
        meter[_REPORT] = id(report)
        result = kernel(*arguments, meter)
        fields = meter.tolist()
        if fields[_ERROR]:
            _raise(*fields[_ERROR:])
        if min(fields[_LEFT], fields[_LEFT] + STEPS_PER_ROW * fields[_ROWS] - fields[_STEPS]) < 0:
            raise too_much_work(self.cause)
        return result

    def cancel(self) -> None:
        """Stop the kernels that other threads still run."""
        self.cancelled = True

    def _report(self) -> None:
        """Python handles signals on entering any function."""
        if self.cancelled:
            raise CancelledError


def without_limit(kernel: Callable[..., Any], *arguments: Any) -> Any:
    """Call a kernel that the size of its result limits. Its meter serves only Ctrl-C."""
    return Budget("", _NO_LIMIT).run(kernel, *arguments)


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


@step
def idle_meter() -> np.ndarray:
    """For work that is sure to end long before the first report."""
    return np.zeros(_SIZE, np.int64)


@inline
def finish_rows(meter: np.ndarray, n_rows: int) -> None:
    """Each row that is done earns steps. A heap finishes few, so it soon runs out."""
    meter[_ROWS] += n_rows


@inline
def _settle(meter: np.ndarray) -> bool:
    if meter[_ERROR] == 0 and meter[_LEFT] >= 0:
        gain = STEPS_PER_ROW * meter[_ROWS] - meter[_STEPS]
        meter[_LEFT] = min(meter[_LEFT] + gain, meter[_LIMIT])  # easy rows save nothing up for a heap
        meter[_UNREPORTED] += meter[_STEPS] + meter[_ROWS]
        if meter[_UNREPORTED] >= _STEPS_PER_REPORT:
            meter[_UNREPORTED] = 0
            _report(meter)
    going = meter[_ERROR] == 0 and meter[_LEFT] >= 0
    meter[_ROWS], meter[_STEPS] = 0, 0 if going else _STEPS_PER_REPORT
    return going


@inline
def spend(meter: np.ndarray, steps: int) -> bool:
    """Count steps. Once this is false it stays so, and the kernel must return: its results are not read."""
    meter[_STEPS] += steps
    return meter[_STEPS] < _STEPS_PER_REPORT or _settle(meter)


@inline
def next_group(meter: np.ndarray) -> bool:
    """Start afresh, so that a group fares the same in any batch. False if the kernel must return."""
    going = _settle(meter)
    if going:
        meter[_LEFT] = meter[_LIMIT]
    return going
