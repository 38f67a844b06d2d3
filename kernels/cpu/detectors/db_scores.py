"""The mean probability over a DB detector's boxes or blobs."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import overload

from quadnms._core.mask_contracts import PROBABILITY_UNIT
from quadnms.kernels.cpu.runtime.budget import spend, without_limit
from quadnms.kernels.cpu.runtime.jit import kernel
from quadnms.kernels.cpu.runtime.lanes import prefetch

_UNIT = np.float32(PROBABILITY_UNIT)
#: Runs that cover the map more often than this, as the boxes of nested rings do, are read from running sums.
_MOST_PASSES = 32
#: Those are made and read for so many pixels or runs at a time, to bound memory and the wait for Ctrl-C.
_AT_ONCE = 1 << 18
#: Each run lies in another row of the map, where the processor's own prefetching does not look.
_RUNS_AHEAD = 6


def mean_over_runs(prob: np.ndarray, runs: np.ndarray, count: int) -> np.ndarray:
    """For each of `count` blobs, the mean over its runs, or 0 if they are all empty."""
    totals, areas = np.zeros(count), np.zeros(count)
    stored = prob.view(np.int16) if prob.itemsize == 2 else prob
    if without_limit(_sum_runs, stored, runs, _MOST_PASSES * prob.size, totals, areas) < 0:
        totals = _sum_long_runs(prob, runs, count)
    return totals / np.maximum(areas, 1) / PROBABILITY_UNIT


def _sum_long_runs(prob: np.ndarray, runs: np.ndarray, count: int) -> np.ndarray:
    sums, totals = np.zeros((prob.shape[0], prob.shape[1] + 1), np.int64), np.zeros(count)
    n_rows = _AT_ONCE // prob.shape[1] + 1
    for top in range(0, len(prob), n_rows):
        units = np.ceil(prob[top : top + n_rows] * np.array([_UNIT])).astype(np.int64)
        np.cumsum(units, 1, out=sums[top : top + n_rows, 1:])
    for start in range(0, len(runs), _AT_ONCE):
        some = runs[start : start + _AT_ONCE]
        filled = some["first"] <= some["last"]
        row, first, last, blob = (some[field][filled] for field in ("row", "first", "last", "blob"))
        np.add.at(totals, blob, (sums[row, last + 1] - sums[row, first]).astype(np.float64))
    return totals


def _in_units(value: Any) -> int:
    """A probability as a whole number of units, rounded up. Only for compiled code."""
    raise NotImplementedError


@overload(_in_units)
def _in_units_for(value: Any) -> Any:
    def of_float(value: Any) -> Any:
        return np.int32(np.ceil(value * _UNIT))

    def of_half(value: Any) -> Any:
        # The bits go into a float32 with the exponent raised. Only a subnormal half is then lowered by the
        # second line, which takes out the leading 1 that it does not have.
        size = np.int32(((value & 0x7FFF) << 13) + ((127 - 15 + 30) << 23)).view(np.float32)
        subnormal = size + size - np.float32(1 << 16)
        units = np.int32(subnormal if subnormal < size else size)
        return np.int32(-units if value < 0 else units)

    return of_half if value == types.int16 else of_float


@kernel
def _sum_runs(
    prob: np.ndarray, runs: np.ndarray, budget: int, totals: np.ndarray, areas: np.ndarray, meter: np.ndarray
) -> int:
    """Returns what is left of a budget of pixels. Once that is negative, only `areas` is still counted."""
    for index in range(len(runs)):
        run, ahead = runs[index], runs[min(index + _RUNS_AHEAD, len(runs) - 1)]
        for column in range(ahead.first, min(ahead.last, ahead.first + 64), 16):
            prefetch(prob, ahead.row * prob.shape[1] + column)
        if run.first <= run.last:
            areas[run.blob] += run.last - run.first + 1
            budget -= run.last - run.first + 1
            if budget >= 0:
                total, row = 0, np.uint64(run.row)  # unsigned: no test for a negative index
                for column in range(np.uint64(run.first), np.uint64(run.last + 1)):
                    total += _in_units(prob[row, column])
                totals[run.blob] += total
                if not spend(meter, 1 + ((run.last - run.first) >> 6)):
                    break
    return budget
