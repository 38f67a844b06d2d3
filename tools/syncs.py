"""Counting launches and waits for the device, with or without one.

with Activity() as activity:
    quadnms.merge_quads(quads, scores, backend="triton")
activity.launches, activity.operators, activity.waits
"""

from contextlib import ExitStack
from typing import Any
from unittest import mock

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes
from triton.runtime.jit import JITFunction

#: Methods that copy to the host, and functions that copy from pageable host memory, which waits too.
_COPIES = {"tolist", "numpy", "cpu", "__array__", "tensor"}
#: These wait if they cross between the host and a card.
_MOVES = {"to", "cuda", "as_tensor", "copy_"}
#: Operators that launch nothing.
_FREE = ("empty", "new_empty", "detach", "lift_fresh", "_unsafe_view", "scalar_tensor")


class _Methods(TorchFunctionMode):
    def __init__(self, waits: list[str]) -> None:
        super().__init__()
        self.waits = waits

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = getattr(function, "__name__", "")
        if name in _COPIES:
            self.waits.append(name)
            with _disable_current_modes():  # on a card its copy is an operator, and would count twice
                return function(*args, **(kwargs or {}))
        result = function(*args, **(kwargs or {}))
        if name in _MOVES and _on_card(args[1 if name == "copy_" else 0]) != _on_card(result):
            self.waits.append(name)
        return result


def _on_card(value: Any) -> bool:
    return torch.is_tensor(value) and not value.is_cpu


class _Operators(TorchDispatchMode):
    def __init__(self, waits: list[str], operators: list[str]) -> None:
        super().__init__()
        self.waits, self.operators = waits, operators

    def __torch_dispatch__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = function.overloadpacket.__name__
        if name in ("index", "index_put", "index_put_"):  # only a mask makes their size depend on data
            waits = any(index is not None and index.dtype == torch.bool for index in args[1])
        else:
            waits = bool(
                {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape} & set(function.tags)
            )
        if waits:
            self.waits.append(name)
        elif not function.is_view and not name.startswith(_FREE):
            self.operators.append(name)
        return function(*args, **(kwargs or {}))


class Activity(ExitStack):
    """Within `with`, names our kernels' `launches`, torch's `operators`, and the `waits` for the device."""

    def __enter__(self) -> "Activity":
        super().__enter__()
        self.launches: list[str] = []
        self.operators: list[str] = []
        self.waits: list[str] = []
        self.enter_context(mock.patch.object(JITFunction, "run", self._counted(JITFunction.run)))
        self.enter_context(_Methods(self.waits))
        self.enter_context(_Operators(self.waits, self.operators))
        return self

    def _counted(self, run: Any) -> Any:
        def counted(kernel: Any, *arguments: Any, **options: Any) -> Any:
            self.launches.append(kernel.fn.__name__)
            return run(kernel, *arguments, **options)

        return counted
