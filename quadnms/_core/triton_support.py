"""Why Triton cannot run on a device, and the warning that a call computes on the CPU instead."""

import functools
import importlib
import importlib.util
import inspect
import subprocess
import sysconfig
import traceback
import warnings
from pathlib import Path
from typing import Any

#: Triton's atomics name their ordering, which PTX has from this compute capability on.
_OLDEST_CARD = (7, 0)


@functools.cache
def has_triton() -> bool:
    return all(importlib.util.find_spec(name) is not None for name in ("torch", "triton"))


@functools.cache
def why_triton_cannot_run(device: Any) -> str | None:
    """Return the cause, or None if it can. It tries no kernel of an operation, whose faults must raise."""
    import torch

    if device.type != "cuda":
        return f"there are no kernels for {device.type} devices"
    if torch.version.hip:  # torch calls these "cuda" too, but the kernels count on warps of 32 lanes
        return "there are no kernels for ROCm devices"
    if not has_triton():
        return "triton is not installed"
    capability = torch.cuda.get_device_capability(device)
    if capability < _OLDEST_CARD:
        found, oldest = (".".join(map(str, version)) for version in (capability, _OLDEST_CARD))
        return f"{device} has compute capability {found}, and Triton needs {oldest} or later"
    try:
        importlib.import_module("quadnms.kernels.gpu.runtime.probe").load_on(device)
    except Exception as error:  # Triton raises RuntimeError, AssertionError, OSError and errors of its own
        return f"Triton cannot compile and load a kernel for {device}: {_cause(error)}"
    return None


def _cause(error: Exception) -> str:
    headers = Path(sysconfig.get_path("include"))
    if isinstance(error, subprocess.CalledProcessError) and not (headers / "Python.h").exists():
        return f"its C module needs Python.h, which is not in {headers}. Install Python's development headers"
    return f"{type(error).__name__}: {' '.join(str(error).split())}"


@functools.cache  # once for each cause
def warn_of_fallback(cause: str) -> None:
    """Warn at the user's line, however many of our functions lie between."""
    modules = [
        frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(inspect.currentframe())
    ]
    outermost = max(depth for depth, module in enumerate(modules, 1) if module.partition(".")[0] == "quadnms")
    message = (
        f'quadnms is computing on the CPU, because {cause}. Pass backend="cpu" to do so without a warning'
    )
    warnings.warn(message, RuntimeWarning, stacklevel=outermost + 1)
