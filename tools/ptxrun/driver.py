"""Standing in for the CUDA driver: Triton compiles, loads and launches as on a card."""

import collections
import ctypes
import dataclasses
import functools
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from tools.ptxrun import build
from tools.ptxrun.memory import View
from tools.ptxrun.program import Fault, Program, Report, Settings

settings = Settings()
#: The latest launches, and how many launches showed each pair of racing instructions.
reports: collections.deque[Report] = collections.deque(maxlen=1000)
races: collections.Counter[tuple[str, str]] = collections.Counter()
#: Each variant of a kernel as Triton compiled it, in the order of their first launches.
compiled: list[Any] = []
_program = functools.cache(Program)
_installed = ExitStack()

_Load = ctypes.CFUNCTYPE(ctypes.c_int)
_IsOnCard = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_uint64)
_Launch = ctypes.CFUNCTYPE(None, ctypes.POINTER(ctypes.c_uint), ctypes.POINTER(ctypes.c_void_p))


class _Hooks(ctypes.Structure):
    """As in libcuda.c."""

    _fields_ = (("load", _Load), ("is_on_card", _IsOnCard), ("launch", _Launch))


def _view(tensor: Any) -> View:
    last = sum((size - 1) * stride for size, stride in zip(tensor.shape, tensor.stride(), strict=True))
    size = (last + 1) * tensor.element_size() if tensor.numel() else 0
    return View(tensor.data_ptr(), size, tensor.element_size(), tensor.untyped_storage().data_ptr())


def _pointers(kinds: Iterable[Any], values: Iterable[Any]) -> Iterator[Any]:
    """For each of a kernel's parameters, its tensor, or None if it is a number."""
    for kind, value in zip(kinds, values, strict=True):
        if isinstance(kind, tuple):
            yield from _pointers(kind, value)
        elif kind != "constexpr":
            yield value if kind.startswith("*") else None


@functools.cache
def _resident_warps(kernel: Any) -> int:
    """Each of an H100's 132 multiprocessors takes 32 programs, 64 warps, and 4 x 512 registers a lane."""
    from tools.spills import usage

    registers = -(-usage(kernel).registers // 8) * 8  # they are handed out in eights
    return 132 * int(min(4 * (512 // registers), 64, 32 * kernel.metadata.num_warps))


class _Launcher:
    """Has Triton's own launcher pack the arguments, then runs the PTX on what reached the driver."""

    def __init__(self, kernel: Any, hooks: _Hooks) -> None:
        self.kernel, self.hooks, self.pack, self.is_new = kernel, hooks, kernel._run, True

    def __call__(self, *given: Any) -> None:
        import torch

        with torch._C.DisableTorchFunction():
            self._launch(given)

    def _launch(self, given: tuple[Any, ...]) -> None:
        from tools.ptxrun.tensors import current_card, place_of

        kernel, program = self.kernel, _program(self.kernel.asm["ptx"], settings.contract)
        # Before the arguments come the grid, the stream, the handles and the hooks.
        tensors = dict(enumerate(_pointers(kernel.src.signature.values(), given[9:])))
        views = {index: _view(tensor) for index, tensor in tensors.items() if tensor is not None}
        on_card = {
            views[index].address for index in views if place_of(tensors[index]).index == current_card()
        }
        shape: list[int] = []
        parameters: list[View | int] = []

        def receive(configuration: Any, addresses: Any) -> None:
            shape.extend(configuration[:7])
            for index, size in enumerate(program.module.parameters.values()):
                bits = int.from_bytes(ctypes.string_at(addresses[index], size), "little")
                parameters.append(views[index]._replace(address=bits) if index in views else bits)

        self.hooks.is_on_card, self.hooks.launch = _IsOnCard(on_card.__contains__), _Launch(receive)
        self.pack(*given)
        if self.is_new:
            self.is_new = False
            compiled.append(kernel)
        if 0 in given[:3]:
            return
        if not shape or shape[0] >= 2**31 or max(shape[1:3]) > 65535:
            raise Fault(f"{kernel.name}: no card takes a grid of {given[:3]}")
        used = settings
        if settings.by_registers:
            used = dataclasses.replace(settings, resident=_resident_warps(kernel))
        report = program.run(parameters, used, grid=tuple(shape[:3]), n_warps=shape[3] // 32, shared=shape[6])
        reports.append(report)
        races.update(report.races)


@functools.cache
def _connect(capability: int) -> None:
    """Give Triton its own CUDA driver, linked to libcuda.c, for the rest of the process."""
    import triton
    from triton.backends.nvidia.driver import CudaDriver
    from triton.compiler import CompiledKernel

    from tools.ptxrun.tensors import current_card

    if not isinstance(triton.language.sum, triton.JITFunction):
        raise RuntimeError("triton was imported with TRITON_INTERPRET=1, and can no longer compile")
    triton.knobs.runtime.interpret = False  # an assigned knob outranks TRITON_INTERPRET
    library = build.libcuda()
    ctypes.CDLL(str(library))
    try:  # by its bare name, as Triton will ask for it
        hooks = _Hooks.in_dll(ctypes.CDLL(library.name), "hooks")
    except ValueError:
        raise RuntimeError('CUDA\'s own driver is loaded: start with CUDA_VISIBLE_DEVICES=""') from None
    hooks.load = _Load(lambda: settings.load_error)
    triton.knobs.nvidia.libcuda_path = str(library.parent)
    driver = CudaDriver()
    driver.get_current_device, driver.get_current_stream = current_card, lambda device: 0
    driver.get_device_capability = lambda device: divmod(capability, 10)
    triton.runtime.driver.set_active(driver)
    init_handles = CompiledKernel._init_handles

    def load(kernel: Any) -> None:
        if kernel.module is None:
            init_handles(kernel)
            kernel._run = _Launcher(kernel, hooks)

    CompiledKernel._init_handles = load


@functools.cache  # so that it stays true to the machine once a card is pretended
def has_real_card() -> bool:
    import torch

    # Counting comes first, as it does not load CUDA's driver, which would keep ours out.
    return bool(torch.cuda.device_count() and torch.cuda.is_available())


@contextmanager
def card(capability: int = 90, poison: bool = True) -> Iterator[None]:
    """Within `with`, tensors can be put on "cuda", and Triton's launches on them run here."""
    from tools.ptxrun.tensors import cards

    if has_real_card():
        raise RuntimeError('this machine has a real card: hide it with CUDA_VISIBLE_DEVICES=""')
    _connect(capability)
    with cards(capability, poison):
        yield


def install(capability: int = 90, poison: bool = True) -> None:
    """The same, for the rest of the process."""
    _installed.close()
    _installed.enter_context(card(capability, poison))
