"""Compile every recorded launch for sm_80 and sm_90, without a GPU, and fail on a spill.

QUADNMS_RECORD_LAUNCHES=build/launches pytest -m triton
python -m tools.compile_kernels build/launches
"""

import argparse
import importlib
import multiprocessing
import re
import subprocess
import sys
import tempfile
import types
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import torch
import triton
from triton.backends.compiler import GPUTarget

from tools.launches import Launch, Pointer, load_launches

SHARED_MEMORY_LIMIT = 48 * 1024  # what every card grants
KERNELS = Path(__file__).parents[1] / "kernels" / "gpu"


class Usage(NamedTuple):
    registers: int
    spilled: int
    shared: int
    instructions: int


def _argument(value: Any) -> Any:
    if isinstance(value, Pointer):
        dtype = getattr(torch, value.dtype)
        return torch.empty(64, dtype=dtype)[value.misalignment // dtype.itemsize :]
    return value


def compile_launch(launch: Launch, capability: int) -> Any:
    """Compile with Triton's own specialisation of the arguments. Its cache answers for repeats."""
    target = GPUTarget("cuda", capability, 32)
    triton.runtime.driver.set_active(
        types.SimpleNamespace(
            get_current_target=lambda: target,
            get_current_device=lambda: target,  # only a key of the kernel cache
            get_current_stream=lambda device: 0,
        )
    )
    kernel = getattr(importlib.import_module(launch.module), launch.name)
    options = {name: _argument(value) for name, value in launch.options}
    return kernel.warmup(*map(_argument, launch.arguments), grid=(1,), **options)


def measure(compiled: Any) -> Usage:
    """Read resource use from the machine code, with the tools that Triton bundles."""
    with tempfile.NamedTemporaryFile(suffix=".cubin") as cubin:
        cubin.write(compiled.asm["cubin"])
        cubin.flush()
        tools = triton.knobs.nvidia
        usage = subprocess.check_output([tools.cuobjdump.path, "-res-usage", cubin.name], text=True)
        code = subprocess.check_output(
            [tools.nvdisasm.path, "-c", cubin.name], text=True, stderr=subprocess.DEVNULL
        )
    registers, stack = (int(re.findall(rf"{name}:(\d+)", usage)[0]) for name in ("REG", "STACK"))
    return Usage(registers, stack, compiled.metadata.shared, len(re.findall(r"/\*[0-9a-f]{4,}\*/", code)))


def check(launches: list[Launch], capability: int) -> tuple[list[str], bool]:
    """Compile for one architecture. Return a line for each kernel, and whether all of them fit."""
    variants: dict[str, dict[str, Usage]] = {}
    lines = []
    for launch in launches:
        compiled = compile_launch(launch, capability)
        known = variants.setdefault(f"{launch.module.rpartition('.')[2]}.{launch.name}", {})
        if compiled.hash not in known:
            usage = known[compiled.hash] = measure(compiled)
            if usage.spilled or usage.shared > SHARED_MEMORY_LIMIT:
                lines.append(f"FAILED sm_{capability} {usage}: {launch}")
    fits = not lines
    for name, known in variants.items():
        worst = Usage(*map(max, zip(*known.values(), strict=True)))
        lines.append(f"sm_{capability} {name}: {len(known)} variants, at most {worst}")
    return lines, fits


def never_launched(launches: list[Launch]) -> list[str]:
    declared = {
        f"quadnms.kernels.gpu.{path.parent.name}.{path.stem}.{name}"
        for path in KERNELS.glob("*/*.py")
        for name in re.findall(r"^@kernel\ndef (\w+)", path.read_text(), re.MULTILINE)
    }
    return sorted(declared - {f"{launch.module}.{launch.name}" for launch in launches})


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", help="where the tests recorded their launches")
    parser.add_argument("--only", help="compile just the kernels whose module or name contains this")
    options = parser.parse_args()
    launches = load_launches(options.folder)
    missing = [] if options.only else never_launched(launches)
    launches = [launch for launch in launches if (options.only or "") in f"{launch.module}.{launch.name}"]
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        reports = list(pool.map(check, [launches] * 2, (80, 90)))
    print(f"Triton {triton.__version__}")
    for lines, _ in reports:
        print(*lines, sep="\n")
    for name in missing:
        print(f"FAILED: no test launches {name}")
    return 0 if launches and not missing and all(fits for _, fits in reports) else 1


if __name__ == "__main__":
    sys.exit(main())
