"""Registering each declared operation as an operator, with a schema made from its function's signature."""

import dataclasses
import inspect
from collections.abc import Callable
from typing import Any, NamedTuple, get_origin

import torch
from torch.utils._pytree import tree_leaves

from quadnms._torch.arguments import declare, has_list_default, kind_of
from quadnms._torch.declarations import DECLARED, KINDS, Declaration, Kind

_LIBRARY = torch.library.Library("quadnms", "DEF")


class Given:
    """A call's arguments as attributes. Dynamo cannot build a `types.SimpleNamespace`."""

    def __init__(self, arguments: dict[str, Any]) -> None:
        for name, value in arguments.items():
            setattr(self, name, value)


class Operator(NamedTuple):
    """What tracing needs. The operator returns a list: the arrays of a `result`, in order."""

    call: Any
    positional: tuple[str, ...]
    kinds: dict[str, Kind]
    #: Has every parameter, with None for those that have no default.
    defaults: dict[str, Any]
    list_defaults: dict[str, Any]
    derived: dict[str, Callable[[Any], Any]]
    result: Callable[[Any, list[Any]], Any]
    #: The function itself, if it passes gradients on.
    body: Callable[..., Any] | None


def _register(name: str, declaration: Declaration) -> Operator:
    function, derived = declaration.function, declaration.derived
    signature = inspect.signature(function)
    parameters = signature.parameters.values()
    positional = tuple(item.name for item in parameters if item.kind is not item.KEYWORD_ONLY)
    kinds = {item.name: kind_of(item) for item in parameters} | {key: KINDS[key] for key in derived}
    defaults = {item.name: None if item.default is item.empty else item.default for item in parameters}
    declared = [*map(declare, parameters), *(f"{kinds[key].schema} {key}" for key in derived)]
    if len(declared) > len(positional):
        declared.insert(len(positional), "*")

    def unpack(arguments: tuple[Any, ...], options: dict[str, Any]) -> dict[str, Any]:
        given = dict(zip(positional, arguments, strict=False)) | options
        return {key: None if value is None else kinds[key].unpack(value) for key, value in given.items()}

    @torch.compiler.disable  # after a graph break, Dynamo would follow the call into the kernels
    def real(*arguments: Any, **options: Any) -> list[torch.Tensor]:
        options = {key: value for key, value in options.items() if key not in derived}
        return _separate(_arrays(function(**unpack(arguments, options))), _tensors(arguments, options))

    def fake(*arguments: Any, **options: Any) -> list[torch.Tensor]:
        tensors = _tensors(arguments, options)
        device = tensors[0].device if tensors else "cpu"
        outputs = declaration.outputs(Given(defaults | unpack(arguments, options)))
        return [torch.empty(shape, dtype=getattr(torch, dtype), device=device) for shape, dtype in outputs]

    short = name.replace(".", "_").lower()
    tags = [torch.Tag.pt2_compliant_tag, *([torch.Tag.cudagraph_unsafe] if declaration.waits else [])]
    _LIBRARY.define(f"{short}({', '.join(declared)}) -> Tensor[]", tags=tags)
    _LIBRARY.impl(short, real, "CompositeExplicitAutograd")
    torch.library.register_fake(f"quadnms::{short}", fake, lib=_LIBRARY)
    call = getattr(torch.ops.quadnms, short).default
    list_defaults = {item.name: item.default for item in parameters if has_list_default(item)}
    result = declaration.result or _plain_result(signature.return_annotation)
    body = function if declaration.differentiable else None
    return Operator(call, positional, kinds, defaults, list_defaults, derived, result, body)


def _plain_result(annotation: Any) -> Callable[[Any, list[Any]], Any]:
    if annotation is Any:
        return lambda given, arrays: arrays[0]
    if get_origin(annotation) is tuple:
        return lambda given, arrays: tuple(arrays)
    return lambda given, arrays: annotation(*arrays)


def _tensors(*values: Any) -> list[torch.Tensor]:
    return [value for value in tree_leaves(values) if isinstance(value, torch.Tensor)]


def _arrays(result: Any) -> list[torch.Tensor]:
    if dataclasses.is_dataclass(result):
        result = [getattr(result, field.name) for field in dataclasses.fields(result)]
    items = result if isinstance(result, (tuple, list)) else [result]
    return [torch.as_tensor(item) for item in items if hasattr(item, "dtype")]


def _separate(outputs: list[torch.Tensor], inputs: list[torch.Tensor]) -> list[torch.Tensor]:
    """A compiler takes each output for a new, dense tensor, and may write to it. Copy those that are not."""
    taken = {tensor.untyped_storage().data_ptr() for tensor in inputs}
    for index, tensor in enumerate(outputs):
        address = tensor.untyped_storage().data_ptr()
        if address in taken or tensor.storage_offset() or not tensor.is_contiguous():
            outputs[index] = tensor.clone(memory_format=torch.contiguous_format)
        taken.add(address)
    return outputs


OPERATORS = {name: _register(name, declaration) for name, declaration in DECLARED.items()}
