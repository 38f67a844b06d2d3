"""What a compiled kernel asks of a card: registers, local and shared memory. It needs no card."""

import re
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import triton
from triton.backends.compiler import GPUTarget

CAPABILITIES = (80, 90)
SHARED_MEMORY_LIMIT = 48 * 1024  # what every card grants
KERNELS = Path(__file__).parents[1] / "kernels" / "gpu"


class Usage(NamedTuple):
    registers: int
    spilled: int
    shared: int


def _inspect(kernel: Any, tool: Any, option: str) -> str:
    """Run one of the programs that Triton bundles on the machine code."""
    with tempfile.NamedTemporaryFile(suffix=".cubin") as cubin:
        cubin.write(kernel.asm["cubin"])
        cubin.flush()
        return subprocess.check_output([tool.path, option, cubin.name], text=True, stderr=subprocess.DEVNULL)


def usage(kernel: Any) -> Usage:
    text = _inspect(kernel, triton.knobs.nvidia.cuobjdump, "-res-usage")
    registers, stack = (int(re.findall(rf"{name}:(\d+)", text)[0]) for name in ("REG", "STACK"))
    return Usage(registers, stack, kernel.metadata.shared)


def count_instructions(kernel: Any) -> int:
    return len(re.findall(r"/\*[0-9a-f]{4,}\*/", _inspect(kernel, triton.knobs.nvidia.nvdisasm, "-c")))


def recompiled(kernel: Any, capability: int) -> Any:
    """The same variant for another architecture."""
    if kernel.metadata.target.arch == capability:
        return kernel
    names = ("num_warps", "num_stages", "maxnreg", "enable_fp_fusion")
    options = {name: getattr(kernel.metadata, name) for name in names}
    return triton.compile(kernel.src, target=GPUTarget("cuda", capability, 32), options=options)


def misfits(kernel: Any) -> Iterator[str]:
    """A line for each architecture on which this variant spills, or takes too much shared memory."""
    for capability in CAPABILITIES:
        used = usage(recompiled(kernel, capability))
        if used.spilled or used.shared > SHARED_MEMORY_LIMIT:
            variant = kernel.src.signature, kernel.src.constants
            yield f"{full_name(kernel)} does not fit sm_{capability}: {used} for {variant}"


def full_name(kernel: Any) -> str:
    return f"{kernel.src.fn.fn.__module__}.{kernel.name}"


def declared_kernels() -> set[str]:
    return {
        f"quadnms.kernels.gpu.{path.parent.name}.{path.stem}.{name}"
        for path in KERNELS.glob("*/*.py")
        for name in re.findall(r"^@kernel\b.*\ndef (\w+)", path.read_text(), re.MULTILINE)
    }
