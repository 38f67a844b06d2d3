"""Standing in for the CUDA driver: Triton compiles as for a card, and its launches come here."""

import collections
import dataclasses
import functools
import importlib
import struct
import sys
import types
from collections.abc import Iterable, Iterator
from typing import Any

from tools.ptxrun.memory import View
from tools.ptxrun.program import Fault, Program, Report, Settings

_FORMATS = {"i1": "b", "u1": "B", "i8": "b", "u8": "B", "i16": "h", "u16": "H", "i32": "i", "u32": "I"}
_FORMATS |= {"i64": "q", "u64": "Q", "fp16": "e", "fp32": "f", "fp64": "d"}

settings = Settings()
#: The latest launches, and how many launches showed each pair of racing instructions.
reports: collections.deque[Report] = collections.deque(maxlen=1000)
races: collections.Counter[tuple[str, str]] = collections.Counter()
#: Each variant of a kernel as Triton compiled it, in the order of their first launches.
compiled: list[Any] = []
_program = functools.cache(Program)


def _view(tensor: Any) -> View:
    last = sum((size - 1) * stride for size, stride in zip(tensor.shape, tensor.stride(), strict=True))
    size = (last + 1) * tensor.element_size() if tensor.numel() else 0
    return View(tensor.data_ptr(), size, tensor.element_size(), tensor.untyped_storage().data_ptr())


def _parameters(kinds: Iterable[Any], values: Iterable[Any]) -> Iterator[View | int]:
    for kind, value in zip(kinds, values, strict=True):
        if isinstance(kind, tuple):
            yield from _parameters(kind, value)
        elif kind.startswith("*"):
            yield _view(value)
        elif kind != "constexpr":
            yield int.from_bytes(struct.pack("<" + _FORMATS[kind], value), "little")


@functools.cache
def _resident_warps(kernel: Any) -> int:
    """Each of an H100's 132 multiprocessors takes 32 programs, 64 warps, and 4 x 512 registers a lane."""
    from tools.spills import usage

    registers = -(-usage(kernel).registers // 8) * 8  # they are handed out in eights
    return 132 * int(min(4 * (512 // registers), 64, 32 * kernel.metadata.num_warps))


def _launch(kernel: Any, *given: Any) -> None:
    grid, arguments = given[:3], given[9:]  # between them: the stream, the handles and the hooks
    if not settings.execute or 0 in grid:
        return
    if grid[0] >= 2**31 or max(grid[1:]) > 65535:
        raise Fault(f"{kernel.name}: no card takes a grid of {grid}")
    parameters = [*_parameters(kernel.src.signature.values(), arguments), 0, 0]  # and two scratch buffers
    program, metadata = _program(kernel.asm["ptx"], settings.contract), kernel.metadata
    used = settings
    if settings.by_registers:
        used = dataclasses.replace(settings, resident=_resident_warps(kernel))
    report = program.run(parameters, used, grid=grid, n_warps=metadata.num_warps, shared=metadata.shared)
    reports.append(report)
    races.update(report.races)


def _load(kernel: Any) -> None:
    if kernel._run is None:
        kernel._run = functools.partial(_launch, kernel)
        compiled.append(kernel)


def install(capability: int = 90, poison: bool = True) -> None:
    """Make Triton launches on CPU tensors compile and run here. `poison` fills `torch.empty` and its kin."""
    import torch
    import triton
    from triton.backends.compiler import GPUTarget
    from triton.compiler import CompiledKernel

    if not isinstance(triton.language.sum, triton.JITFunction):
        raise RuntimeError("triton was imported with TRITON_INTERPRET=1, and can no longer compile")
    target = GPUTarget("cuda", capability, 32)
    triton.knobs.runtime.interpret = False  # an assigned knob outranks TRITON_INTERPRET
    triton.runtime.driver.set_active(
        types.SimpleNamespace(
            get_current_target=lambda: target,
            get_current_device=lambda: 0,
            get_current_stream=lambda device: 0,
        )
    )
    CompiledKernel._init_handles = _load
    # Floats then start as NaN, and integers as the largest.
    torch._C._set_deterministic_algorithms(poison, warn_only=True)
    _accept_cpu_tensors()


def _accept_cpu_tensors() -> None:
    """Let backend="triton" take them, in this checkout or in 0.1.0, which benchmarks compare with."""
    importlib.import_module("quadnms")
    call: Any = sys.modules.get("quadnms._call") or importlib.import_module("quadnms._core.call")
    use_triton = call._use_triton

    def use_triton_here(backend: str, device: Any) -> bool:
        return (backend == "triton" and (device is None or device.type == "cpu")) or use_triton(
            backend, device
        )

    call._use_triton = use_triton_here
