"""Timing on the GPU. Without one the same code runs on ptxrun's as a rehearsal, and reports no figure."""

from collections.abc import Callable

import torch

from benchmarks.harness import duration, medians, ratio
from tools import ptxrun

REHEARSAL = not ptxrun.has_real_card()
DEVICE = "cuda"
NOT_MEASURED = "not measured"

if REHEARSAL:
    ptxrun.install(poison=False)


def device_medians(*functions: Callable[[], object]) -> list[float]:
    """Median seconds of whole calls, each waited for. A rehearsal calls each function once."""
    if REHEARSAL:
        for function in functions:
            function()
        return [float("nan")] * len(functions)

    def waited(function: Callable[[], object]) -> Callable[[], object]:
        return lambda: (function(), torch.cuda.synchronize())

    return medians(*map(waited, functions), seconds=0.25)


def device_duration(seconds: float) -> str:
    return NOT_MEASURED if REHEARSAL else duration(seconds)


def device_ratio(value: float, at_least: float | None = None, at_most: float | None = None) -> str:
    return NOT_MEASURED if REHEARSAL else ratio(value, at_least, at_most)


def bandwidth_share(n_bytes: int, seconds: float) -> str:
    """`n_bytes` read and written in `seconds`, as a share of what a plain copy moves on this card."""
    source = torch.empty(16 if REHEARSAL else 1 << 30, dtype=torch.uint8, device=DEVICE)
    target = torch.empty_like(source)
    (copy,) = device_medians(lambda: target.copy_(source))
    return NOT_MEASURED if REHEARSAL else f"{n_bytes / seconds / (2 * source.numel() / copy):.0%}"
