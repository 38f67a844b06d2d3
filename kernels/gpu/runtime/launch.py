"""How every Triton kernel is declared and launched.

At each launch Triton checks every global that the kernel uses, once for each module, at half a microsecond
apiece. So kernels that run on every page keep their layouts in small functions, and not in named constants.
"""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
import triton
import triton.language as tl

#: For every kernel. Triton 3.9 warns, unless this is stated, that its default will change.
OPTIONS = {"enable_fp_fusion": True}
#: How to launch a kernel that tests pairs. A program is one warp, so that its lanes agree on every branch.
#: Left to itself, the assembler spills a few registers to fit more warps.
ONE_WARP = {"num_warps": 1, "maxnreg": 255}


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
    options = OPTIONS | options
    if arguments[0].is_cuda:
        with torch.cuda.device(arguments[0].device):
            function[(n_programs,)](*arguments, **options)
    else:
        with np.errstate(all="ignore"):  # the interpreter computes masked lanes with NumPy
            function[(n_programs,)](*arguments, **options)


def ceil_div(size: int, step: int) -> int:
    """`triton.cdiv` takes microseconds on the host."""
    return -(-size // step)


def optional(column: torch.Tensor | None, unused: torch.Tensor) -> tuple[torch.Tensor, int]:
    """A pointer and a flag, so that a kernel compiles once for both cases. `unused` has the same dtype."""
    return (unused, 0) if column is None else (column, 1)


@triton.jit
def block_indices(BLOCK: tl.constexpr) -> tl.tensor:
    """This program's BLOCK consecutive indices, in int64 so that addresses are safe past 2**31."""
    return tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)


@triton.jit
def lane_numbers() -> tl.tensor:
    """For a program that is one warp."""
    return tl.arange(0, 32)


@triton.jit
def as_float64(value: tl.tensor) -> tl.tensor:
    """A tl.float64 argument at full precision. The interpreter would round a bare one to float32."""
    return tl.full([], value, tl.float64)
