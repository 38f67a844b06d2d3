"""Whether Triton works for a card at all, told from a kernel that is too small to have a fault of ours."""

import torch
import triton
import triton.language as tl


@triton.jit
def _count(total_ptr: tl.tensor) -> None:
    tl.atomic_add(total_ptr, 1)


def compile_for(device: torch.device) -> None:
    """Raise if Triton cannot find the driver, build its C module, or assemble code for this card.

    Nothing is allocated or launched, so this is safe while a CUDA graph is captured, and under fake tensors.
    """
    with torch.cuda.device(device):
        _count.warmup(torch.int32, grid=(1,))
