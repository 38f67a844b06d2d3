"""Tensors that lie in host memory, but say "cuda" and obey a card's rules of placement.

A tensor's card is an attribute of its storage, so views share it and the tensor stays a plain one.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace
from typing import Any
from unittest import mock

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map_only

HOST = torch.device("cpu")
N_CARDS = 2
_DLPACK_CUDA = 2
#: These return their input's memory where they can.
_MOVES = {"to", "type_as", "cuda", "cpu", "as_tensor", "asarray"}
#: These take tensors of different devices.
_MIXING = {"copy_", "view_as", "expand_as", "reshape_as", "__set__", "_has_compatible_shallow_copy_type"}
_PROPERTIES: dict[str, Callable[[Any], Any]] = {
    "device": lambda card: card,
    "is_cuda": lambda card: True,
    "is_cpu": lambda card: False,
    "get_device": lambda card: card.index,
    "__dlpack_device__": lambda card: (_DLPACK_CUDA, card.index),
}
_selected = [0]


def current_card() -> int:
    return _selected[-1]


def place_of(value: Any) -> Any:
    """The card of a tensor, or else `HOST`."""
    return getattr(_storage(value), "card", HOST)


def _storage(value: Any) -> Any:
    is_plain = type(value) in (torch.Tensor, torch.nn.Parameter) and value.layout is torch.strided
    return value.untyped_storage() if is_plain else None


def _tensors(*values: Any) -> list[Any]:
    return [leaf for leaf in tree_leaves(values) if _storage(leaf) is not None]


def _resolved(device: Any) -> Any:
    device = torch.device("cuda", device) if isinstance(device, int) else torch.device(device)
    if device.type != "cuda":
        return device
    if (device.index or 0) >= N_CARDS:
        raise RuntimeError("CUDA error: invalid device ordinal")
    return torch.device("cuda", current_card() if device.index is None else device.index)


def _destination(name: str, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
    """The device that a call names, if any."""
    if options.get("device") is not None:
        return _resolved(options["device"])
    if name in ("to", "type_as", "cuda") and len(arguments) > 1:
        if isinstance(arguments[1], torch.Tensor):
            return place_of(arguments[1])
        if isinstance(arguments[1], (str, int, torch.device)):
            return _resolved(arguments[1])
    return _resolved(name) if name in ("cuda", "cpu") else None


def _common_place(name: str, arguments: tuple[Any, ...], inputs: list[Any]) -> Any:
    """Where a call computes. Scalars and indices on the host may join tensors on a card."""
    if name in ("__getitem__", "__setitem__"):
        place = place_of(arguments[0])
        if {place_of(index) for index in _tensors(arguments[1]) if index.dim()} - {HOST, place}:
            raise RuntimeError(f"indices should be either on cpu or on the device of the tensor ({place})")
        return place
    places = {place_of(tensor) for tensor in inputs if tensor.dim() or place_of(tensor) != HOST}
    if len(places) > 1 and name not in _MIXING:
        found = " and ".join(sorted(map(str, places)))
        raise RuntimeError(f"Expected all tensors to be on the same device, but {name} got {found}")
    return places.pop() if places else HOST


class _Placement(TorchFunctionMode):
    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if torch.compiler.is_dynamo_compiling():
            return function(*args, **kwargs)
        name = getattr(function, "__name__", "")
        if name == "__get__":
            name = getattr(function.__self__, "__name__", "")
        if args and (place := place_of(args[0])) != HOST:
            if name in _PROPERTIES:
                return _PROPERTIES[name](place)
            if name in ("numpy", "__array__"):
                raise TypeError(f"can't convert {place} device type tensor to numpy. Use Tensor.cpu() first")
        if _is_faking():  # fake tensors keep their own devices
            return function(*args, **kwargs)
        if getattr(function, "namespace", None) == "quadnms":
            with self:  # torch leaves a mode while it handles a call, but these operators' bodies need it
                return torch._C._dispatch_call_boxed(function._handle, *args, **kwargs)
        return _compute(function, name, args, kwargs)


def _is_faking() -> bool:
    return torch._C._get_dispatch_mode(torch._C._TorchDispatchModeKey.FAKE) is not None


def _compute(function: Any, name: str, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
    """Call `function` on the host, and put its new tensors where they would be."""
    inputs, place = _tensors(arguments, options), _destination(name, arguments, options)
    if place is None:
        place = _common_place(name, arguments, inputs)
    elif place.type not in ("cpu", "cuda"):
        return function(*arguments, **options)
    elif name in ("cuda", "cpu"):
        function, arguments, options = torch.Tensor.cpu, arguments[:1], {}
    elif options.get("device") is not None:
        options = options | {"device": HOST}
    elif not isinstance(arguments[1], torch.Tensor):
        arguments = (arguments[0], HOST, *arguments[2:])
    result = function(*arguments, **options)
    if name in _MOVES and place_of(arguments[0]) != place:
        result = result.clone()
    if place != HOST:
        old = {id(_storage(tensor)) for tensor in inputs}
        for storage in map(_storage, _tensors(result)):
            if id(storage) not in old:
                storage.card = place
    return result


def _on_the_card(backward: Any) -> Any:
    """Autograd runs outside the mode, and makes gradients on the host. Put a custom pass back on its card."""

    def apply(context: Any, *gradients: Any) -> Any:
        cards = {place_of(tensor) for tensor in context.saved_tensors} - {HOST}
        if not cards:
            return backward(context, *gradients)
        with _Placement():
            return backward(context, *tree_map_only(torch.Tensor, lambda each: each.to(*cards), gradients))

    return apply


class _Select:
    """Stands for `torch.cuda.device`."""

    def __init__(self, device: Any) -> None:
        self.index = _resolved(device).index

    def __enter__(self) -> None:
        _selected.append(self.index)

    def __exit__(self, *error: object) -> None:
        _selected.pop()


def _outside_torch(real: Callable[[], Any], pretended: Any) -> Callable[[], Any]:
    """torch must not believe in the cards, or its compiler would ask them for their random state."""
    return lambda: real() if sys._getframe(1).f_globals["__name__"].split(".")[0] == "torch" else pretended


def _from_dlpack(value: Any) -> Any:
    kind, index = value.__dlpack_device__()
    tensor = torch.utils.dlpack.from_dlpack(value.__dlpack__())
    if kind == _DLPACK_CUDA:
        tensor.untyped_storage().card = _resolved(index)
    return tensor


@contextmanager
def cards(capability: int, poison: bool) -> Iterator[None]:
    """Within `with`, this thread has two cards. `poison` fills `torch.empty` and its kin."""
    major, minor = divmod(capability, 10)
    properties = SimpleNamespace(name="ptxrun's pretend card", total_memory=2**33, major=major, minor=minor)
    cuda: dict[str, Any] = {
        "is_available": _outside_torch(torch.cuda.is_available, True),
        "device_count": _outside_torch(torch.cuda.device_count, N_CARDS),
        "current_device": current_card,
        "device": _Select,
        "get_device_capability": lambda device=None: (major, minor),
        "get_device_properties": lambda device=None: properties,
        "is_current_stream_capturing": lambda: False,
        "synchronize": lambda device=None: None,
    }
    with ExitStack() as stack:
        stack.enter_context(mock.patch.multiple(torch.cuda, **cuda))
        stack.enter_context(mock.patch.object(torch, "from_dlpack", _from_dlpack))
        node = torch.autograd.function.BackwardCFunction
        for name in {"apply", "apply_boxed"} & set(vars(node)):
            stack.enter_context(mock.patch.object(node, name, _on_the_card(getattr(node, name))))
        stack.callback(torch._C._set_deterministic_algorithms, False)
        # Floats then start as NaN, and integers as the largest.
        torch._C._set_deterministic_algorithms(poison, warn_only=True)
        stack.enter_context(_Placement())
        yield
