"""Print versions and the device, then hold every Triton kernel against the CPU."""

import argparse
import dataclasses
import importlib.metadata
import platform
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

import quadnms
from quadnms._cli.messages import say
from quadnms._core.call import to_numpy
from quadnms._core.triton_support import has_triton, why_triton_cannot_run
from quadnms._samples.sample import Sample, Size
from quadnms._samples.table import SAMPLES, has_backends, operation_named

_PACKAGES = ("numpy", "numba", "shapely", "torch", "triton")
_ROW = "{:<46}{:>5}  {:>16}  {}"
#: A card gets sizes that span many programs and end inside one.
_CARD_SIZE, _TINY_SIZE = Size(5003), Size(37)


class Mismatch(Exception):
    """Two results differ by more than rounding."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", default="cuda", help="which card, such as cuda:1")
    parser.add_argument("--require-gpu", action="store_true", help="fail if there is no GPU to check")


def execute(options: argparse.Namespace) -> int:
    say(f"quadnms {quadnms.__version__}, Python {platform.python_version()}, {platform.platform()}")
    say(", ".join(f"{name} {_version(name)}" for name in _PACKAGES))
    device, description = _find_device(options.device)
    say(description)
    if device is None:
        return int(options.require_gpu)
    if device != "cpu" and (cause := _why_unusable(device)):
        say(f'No kernel can run, because {cause}. backend="auto" computes on the CPU instead.')
        return 1
    size = _TINY_SIZE if device == "cpu" else _CARD_SIZE
    operations = [name for name in SAMPLES if has_backends(operation_named(name))]
    say("")
    say(_ROW.format("operation", "calls", "worst difference", "result"))
    n_failed = 0
    for name in operations:
        function, calls = operation_named(name), list(SAMPLES[name](size))
        try:
            worst, result = f"{max(_check(function, sample, device) for sample in calls):.1e}", "ok"
        except Exception as error:  # whatever the compiler or the driver raises, the other lines matter too
            worst, result = "", f"FAILED: {type(error).__name__}: {' '.join(str(error).split())}"
            n_failed += 1
        say(_ROW.format(name, len(calls), worst, result))
        sys.stdout.flush()
    say("")
    where = "under the interpreter; no GPU was checked" if device == "cpu" else f"on {device}"
    say(f"{len(operations) - n_failed} of {len(operations)} operations agree with the CPU {where}")
    return int(n_failed > 0 or (options.require_gpu and device == "cpu"))


def _version(package: str) -> str:
    try:
        return importlib.metadata.version(package)
    except importlib.metadata.PackageNotFoundError:
        return "not installed"


def _find_device(name: str) -> tuple[str | None, str]:
    """Where Triton kernels can run, if anywhere, and a line that says so."""
    unchecked = "so no kernel was checked. The CPU back end needs no GPU."
    if not has_triton():
        return None, f'The "gpu" extra (torch and triton) is not installed, {unchecked}'
    import torch
    import triton

    if triton.knobs.runtime.interpret:
        return "cpu", "Device: Triton's interpreter (TRITON_INTERPRET=1), with tiny inputs"
    if not torch.cuda.is_available():
        return None, f"torch finds no GPU, {unchecked}"
    cards = ["cuda", *(f"cuda:{index}" for index in range(torch.cuda.device_count()))]
    if name not in cards:
        raise ValueError(f"--device must be one of {', '.join(cards)}, got {name!r}")
    card = torch.cuda.get_device_properties(name)
    return name, (
        f"Device: {card.name}, {card.total_memory / 2**30:.0f} GiB, compute capability "
        f"{card.major}.{card.minor}, CUDA {torch.version.cuda}"
    )


def _why_unusable(device: str) -> str | None:
    import torch

    return why_triton_cannot_run(torch.device(device))


def _check(function: Callable[..., Any], sample: Sample, device: str) -> float:
    """Return the worst difference from the CPU. A second call must repeat the first bit for bit."""
    expected = function(*sample.arguments, **sample.options, backend="cpu")
    arguments = [_to_device(value, device) for value in sample.arguments]
    options = {name: _to_device(value, device) for name, value in sample.options.items()}
    found = _arrays(function(*arguments, **options, backend="triton"))
    worst = 0.0
    for ours, theirs in zip(found, _arrays(expected), strict=True):
        if (ours.shape, ours.dtype) != (theirs.shape, theirs.dtype):
            raise Mismatch(f"got {ours.dtype} {ours.shape}, the CPU {theirs.dtype} {theirs.shape}")
        agrees = ours == theirs
        if ours.dtype.kind == "f":
            difference = np.abs(ours.astype(np.float64) - theirs)
            agrees = difference <= sample.tolerance + 1e-6 * np.abs(theirs)
            worst = max(worst, difference.max(initial=0))
        if not agrees.all():
            raise Mismatch(
                f"{(~agrees).sum():,} of {agrees.size:,} {ours.dtype} values differ from the CPU's"
            )
    if device != "cpu":  # the interpreter runs programs one by one, and so cannot race
        again = _arrays(function(*arguments, **options, backend="triton"))
        if not all(map(np.array_equal, found, again)):
            raise Mismatch("a second call gave other bits")
    return worst


def _to_device(value: Any, device: str) -> Any:
    import torch

    if isinstance(value, list):
        return [_to_device(item, device) for item in value]
    return torch.tensor(value, device=device) if isinstance(value, np.ndarray) else value


def _arrays(result: Any) -> list[np.ndarray]:
    if dataclasses.is_dataclass(result):
        result = [getattr(result, field.name) for field in dataclasses.fields(result)]
    if isinstance(result, (list, tuple)):
        return [array for item in result for array in _arrays(item)]
    return [to_numpy(result)]
