"""Whether Triton works for a card at all, told from a kernel that is too small to have a fault of ours."""

import torch
import triton
import triton.language as tl

from quadnms.kernels.gpu.runtime.launch import OPTIONS


@triton.jit
def _count(total_ptr: tl.tensor) -> None:
    tl.atomic_add(total_ptr, 1)


def load_on(device: torch.device) -> None:
    """Raise if Triton cannot find the driver, build its C modules, or assemble code that the driver loads.

    Nothing is allocated or launched, so this is safe while a CUDA graph is captured, and under fake tensors.
    """
    with torch.cuda.device(device):
        compiled = _count.warmup(torch.int32, grid=(1,), **OPTIONS)
        if compiled is not None:  # the interpreter compiles nothing
            compiled[(1, 1, 1)]  # choosing a grid loads it
