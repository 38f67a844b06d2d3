"""Registering each row of the table as an operator, with a schema made from its function's signature."""

import dataclasses
import inspect
from operator import attrgetter
from types import SimpleNamespace
from typing import Any, NamedTuple

import torch
from torch.utils._pytree import tree_leaves

import quadnms
from quadnms._torch.arguments import TRANSFORM, Kind, declare, has_list_default, kind_of
from quadnms._torch.table import TABLE, Row

_LIBRARY = torch.library.Library("quadnms", "DEF")


class Operator(NamedTuple):
    """What tracing needs. The operator returns a list: the arrays of a `result`, in order."""

    call: Any
    positional: tuple[str, ...]
    kinds: dict[str, Kind]
    list_defaults: dict[str, Any]
    result: Any


def _register(name: str, row: Row) -> Operator:
    function = attrgetter(name)(quadnms).__wrapped__
    signature = inspect.signature(function)
    parameters = signature.parameters.values()
    positional = tuple(item.name for item in parameters if item.kind is not item.KEYWORD_ONLY)
    kinds = {item.name: kind_of(item) for item in parameters}
    defaults = {item.name: item.default for item in parameters}
    declared = [*map(declare, parameters)]
    if name == "letterbox":  # its shape comes from the transform, which the graph has worked out already
        declared, kinds = [*declared, "SymInt[] plan"], kinds | {"plan": TRANSFORM}
    if len(declared) > len(positional):
        declared.insert(len(positional), "*")

    def unpack(arguments: tuple[Any, ...], options: dict[str, Any]) -> dict[str, Any]:
        given = dict(zip(positional, arguments, strict=False)) | options
        return {key: None if value is None else kinds[key].unpack(value) for key, value in given.items()}

    @torch.compiler.disable  # after a graph break, Dynamo would follow the call into the kernels
    def real(*arguments: Any, **options: Any) -> list[torch.Tensor]:
        options.pop("plan", None)
        return _separate(_arrays(function(**unpack(arguments, options))), _tensors(arguments, options))

    def fake(*arguments: Any, **options: Any) -> list[torch.Tensor]:
        tensors = _tensors(arguments, options)
        device = tensors[0].device if tensors else "cpu"
        outputs = row.outputs(SimpleNamespace(**(defaults | unpack(arguments, options))))
        return [torch.empty(shape, dtype=dtype, device=device) for shape, dtype in outputs]

    short = name.replace(".", "_").lower()
    tags = [torch.Tag.pt2_compliant_tag, *([torch.Tag.cudagraph_unsafe] if row.waits else [])]
    _LIBRARY.define(f"{short}({', '.join(declared)}) -> Tensor[]", tags=tags)
    _LIBRARY.impl(short, real, "CompositeExplicitAutograd")
    torch.library.register_fake(f"quadnms::{short}", fake, lib=_LIBRARY)
    call = getattr(torch.ops.quadnms, short).default
    list_defaults = {item.name: item.default for item in parameters if has_list_default(item)}
    return Operator(call, positional, kinds, list_defaults, signature.return_annotation)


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


OPERATORS = {name: _register(name, row) for name, row in TABLE.items()}
