"""How every Triton kernel is declared and launched."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
import triton
import triton.language as tl


def kernel(function: Callable[..., None]) -> Any:
    """Declare a kernel. Arguments annotated tl.int32 or tl.int64 can change without a recompilation."""
    sizes = [
        name
        for name, parameter in inspect.signature(function).parameters.items()
        if parameter.annotation is tl.int32 or parameter.annotation is tl.int64
    ]
    return triton.jit(function, do_not_specialize=sizes)


def launch(function: Any, n_programs: int, *arguments: Any, **options: Any) -> None:
    """Run a kernel on the device of its first argument, in that device's current stream.

    The grid has one axis, because CUDA limits the others to 65,535.
    """
    if n_programs == 0:
        return
    options.setdefault("enable_fp_fusion", True)  # Triton 3.9 warns that its default will change
    if arguments[0].is_cuda:
        with torch.cuda.device(arguments[0].device):
            function[(n_programs,)](*arguments, **options)
    else:
        with np.errstate(all="ignore"):  # the interpreter computes masked lanes with NumPy
            function[(n_programs,)](*arguments, **options)


@triton.jit
def block_indices(BLOCK: tl.constexpr) -> tl.tensor:
    """This program's BLOCK consecutive indices, in int64 so that addresses are safe past 2**31."""
    return tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)


@triton.jit
def as_float64(value: tl.tensor) -> tl.tensor:
    """A tl.float64 argument at full precision. The interpreter would round a bare one to float32."""
    return tl.full([], value, tl.float64)
