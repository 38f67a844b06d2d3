"""Integer atomics on one address for each lane, with few collisions where neighbouring lanes share one.

Atomics on one address take turns, and rows of one region mostly come in runs. Programs must be one warp.
"""

import triton
import triton.language as tl

from quadnms.kernels.gpu.runtime.launch import lane_numbers


@triton.jit
def _greater(a: tl.tensor, b: tl.tensor) -> tl.tensor:
    return tl.maximum(a, b)


@triton.jit
def _beside(values: tl.tensor, STEP: tl.constexpr) -> tl.tensor:
    return tl.gather(values, (lane_numbers() + STEP) & 31, 0)


@triton.jit
def find_runs(keys: tl.tensor) -> tl.tuple:
    """Which lanes start, and which end, a run of equal keys. A negative key belongs to none."""
    lanes = lane_numbers()
    starts, ends = (lanes == 0) | (_beside(keys, -1) != keys), (lanes == 31) | (_beside(keys, 1) != keys)
    return starts & (keys >= 0), ends & (keys >= 0), keys >= 0


@triton.jit
def run_lengths(runs: tl.tuple) -> tl.tensor:
    """For each lane, how many of its run come up to and with it."""
    lanes = lane_numbers()
    return lanes + 1 - tl.associative_scan(tl.where(runs[0], lanes, 0), 0, _greater)


@triton.jit
def add_by_run(at: tl.tensor, values: tl.tensor, runs: tl.tuple) -> None:
    """A run's end adds the running total, and its start takes off what came before. Wrapping cancels out."""
    starts, ends, _ = runs
    totals = tl.cumsum(values, 0)
    change = tl.where(ends, totals, 0) - tl.where(starts, totals - values, 0)
    tl.atomic_add(at, change, starts | ends, sem="relaxed")


@triton.jit
def max_by_run(at: tl.tensor, values: tl.tensor, runs: tl.tuple) -> None:
    """Only a run's peaks can be its greatest."""
    starts, ends, mask = runs
    peaks = (starts | (values > _beside(values, -1))) & (ends | (values >= _beside(values, 1)))
    tl.atomic_max(at, values, peaks & mask, sem="relaxed")
