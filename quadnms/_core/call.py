"""Where a call computes, and how its arrays get there and back."""

import functools
import importlib
import sys
from collections.abc import Iterable
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np

from quadnms._core import forks
from quadnms._core.checks import check_choice
from quadnms._core.dlpack import from_dlpack, offers_only_dlpack, unwrapped
from quadnms._core.triton_support import has_triton, warn_of_fallback, why_triton_cannot_run

#: A NumPy array or a torch tensor. As input, nested lists and whatever offers DLPack too.
Array: TypeAlias = Any

_BACKENDS = ("auto", "cpu", "triton")
_DTYPES = {name: np.dtype(name) for name in ("uint8", "int32", "int64", "float16", "float32", "float64")}
_NAMES = {dtype: name for name, dtype in _DTYPES.items()}
_FLOAT32 = _DTYPES["float32"]
_WIDE = ("float64", "float128", "int32", "int64", "uint32", "uint64")


def is_tensor(value: object) -> bool:
    """Tell a tensor without importing torch: nobody has one unless torch is loaded."""
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def dtype_name(array: Array) -> str:
    """Name a dtype the same way for NumPy and torch: "float32", "bfloat16", "int64", "bool"."""
    dtype = array.dtype
    return _NAMES.get(dtype) or getattr(dtype, "name", None) or str(dtype).removeprefix("torch.")


def result_dtype(array: Array) -> str:
    """The dtype of results computed from `array`."""
    return "float32" if array.dtype is _FLOAT32 or dtype_name(array) != "float64" else "float64"


def exact_dtype(array: Array) -> str:
    """The narrower of float32 and float64 that holds the values of `array`."""
    return "float32" if array.dtype is _FLOAT32 or dtype_name(array) not in _WIDE else "float64"


def as_array(name: str, value: Array) -> Array:
    """Make an array of real numbers of `value`, without moving or converting one that already is."""
    if type(value) is not np.ndarray:
        if is_tensor(value):
            if value.is_complex():
                raise TypeError(f"{name} must hold real numbers, got dtype {dtype_name(value)}")
            if value.layout is not sys.modules["torch"].strided:
                raise TypeError(f"{name} must be a dense tensor, got layout {value.layout}")
            return value.detach() if value.requires_grad else value
        if offers_only_dlpack(value):
            return as_array(name, from_dlpack(name, value))
        if hasattr(value, "quads"):
            raise TypeError(f"{name} must be an array, got {type(value).__name__}: pass its .quads")
        if isinstance(value, np.ma.MaskedArray) and np.ma.is_masked(value):
            raise TypeError(f"{name} has masked entries, expected a plain array: fill or remove them")
        try:
            array = np.asarray(value)
        except (ValueError, TypeError, RuntimeError) as error:
            raise ValueError(f"{name} must be a regular array of numbers: {error}") from None
        if array.dtype.kind == "O":
            raise TypeError(f"{name} must be an array of real numbers, got {type(value).__name__}")
        value = array
    if value.dtype is not _FLOAT32 and value.dtype.kind not in "fiub" and value.dtype.name != "bfloat16":
        raise TypeError(f"{name} must hold real numbers, got dtype {value.dtype}")
    return value


def to_numpy(array: Array) -> np.ndarray:
    """Bring an array to the host."""
    if not is_tensor(array) and not is_tensor(array := unwrapped("the argument", array)):
        return np.asarray(array)
    array = array if array.is_cpu else array.cpu()
    if dtype_name(array) not in _DTYPES and array.is_floating_point():
        array = array.float()  # NumPy has no bfloat16 or float8
    return array.numpy(force=True)


def host_index(rows: Any) -> Any:
    """A mask, a slice or indices, in a form that selects from a NumPy array."""
    return to_numpy(rows) if is_tensor(rows) or offers_only_dlpack(rows) else rows


class Call:
    """The back end of one public call, chosen from `backend` and the arrays, given by argument name.

    `take` turns an argument into what the kernels accept, and `give` turns a result into what the caller
    passed. In between, arrays are NumPy on the CPU back end and tensors on the Triton one.
    """

    __slots__ = ("device", "triton")

    def __init__(self, backend: str, **arrays: Array) -> None:
        #: The device of the caller's tensors, or None if there were none.
        self.device: Any = None
        for value in arrays.values():
            if (
                value is not None
                and type(value) is not np.ndarray
                and (is_tensor(value) or offers_only_dlpack(value))
            ):
                self.device = _common_device(arrays)
                break
        self.triton = (backend != "auto" or self.device is not None) and _use_triton(backend, self.device)

    @property
    def backend(self) -> str:
        """What to pass on to another operation, so that it computes in the same place."""
        return "triton" if self.triton else "cpu"

    def kernels(self, stage: str) -> ModuleType:
        """This back end's module for a stage, loaded on first use."""
        return _load(self.triton, stage)

    def take(self, array: Array, dtype: str) -> Array:
        """Give kernels a checked array, contiguous and of `dtype`. It may be the caller's own memory."""
        if self.triton:
            import torch

            if not is_tensor(array):
                array = torch.from_numpy(np.array(array, dtype, order="C")).to(self.device or "cpu")
            wanted = getattr(torch, dtype)
            return (array if array.dtype is wanted else array.to(wanted)).contiguous()
        if type(array) is not np.ndarray:
            array = to_numpy(array)
        # Numba would compile a second copy of each kernel for read-only or unaligned arrays.
        wanted = _DTYPES[dtype]
        return array if array.dtype == wanted and array.flags.carray else array.astype(wanted, "C")

    def give(self, array: Array, dtype: str | None = None) -> Array:
        """Return a result in the caller's kind of array, on the caller's device."""
        if self.device is None:
            if type(array) is not np.ndarray:
                array = to_numpy(array)
            return array if dtype is None or array.dtype == _DTYPES[dtype] else array.astype(dtype)
        if self.triton and getattr(array, "device", 0) == self.device and dtype in (None, dtype_name(array)):
            return array
        import torch

        tensor = torch.from_numpy(array) if type(array) is np.ndarray else torch.as_tensor(array)
        if dtype is None and tensor.device == self.device:
            return tensor
        return tensor.to(self.device, None if dtype is None else getattr(torch, dtype))

    def give_all(self, arrays: Iterable[Array]) -> Iterable[Array]:
        """`give` each of several results."""
        return arrays if self.device is None and not self.triton else map(self.give, arrays)


@functools.cache
def _load(triton: bool, stage: str) -> ModuleType:
    with forks.loading:  # a child forked during the import would wait for ever on the module's lock
        return importlib.import_module(f"quadnms.kernels.{'gpu' if triton else 'cpu'}.{stage}")


def _common_device(arrays: dict[str, Array]) -> Any:
    """The device of the tensors among `arrays`, or None if there is none."""
    torch = sys.modules.get("torch")
    given = [value for value in arrays.values() if value is not None]
    if (
        torch
        and {*map(type, given)} == {torch.Tensor}
        and len(only := {value.device for value in given}) == 1
    ):
        return only.pop()  # the usual call, which is short enough to notice
    arrays = {name: unwrapped(name, value) for name, value in arrays.items()}
    if not any(map(is_tensor, arrays.values())):
        return None
    devices = {
        name: value.device if is_tensor(value) else sys.modules["torch"].device("cpu")
        for name, value in arrays.items()
        if is_tensor(value) or isinstance(value, np.ndarray)
    }
    if len(set(devices.values())) > 1:
        found = ", ".join(f"{name} on {device}" for name, device in devices.items())
        raise ValueError(f"arrays must be on one device, got {found}")
    return next(iter(devices.values()))


def _use_triton(backend: str, device: Any) -> bool:
    check_choice("backend", backend, _BACKENDS)
    on_host = device is None or device.type == "cpu"
    if backend == "cpu" or (backend == "auto" and on_host):
        return False
    if backend == "triton" and not has_triton():
        raise ValueError('backend="triton" needs torch and triton: run `pip install torch triton`')
    if on_host:
        import triton

        if not triton.knobs.runtime.interpret:
            raise ValueError(
                'backend="triton" needs CUDA tensors, got arrays on cpu. To interpret the kernels on the '
                "CPU, set TRITON_INTERPRET=1 before triton is imported"
            )
        return True
    cause = why_triton_cannot_run(device)
    if cause and backend == "triton":
        raise ValueError(f'backend="triton" cannot run, because {cause}')
    if cause:
        warn_of_fallback(cause)
    return not cause
