"""How each kind of parameter appears in an operator's schema, and how its value gets there and back."""

import inspect
from collections.abc import Sequence
from typing import Any

import torch

from quadnms._core.call import Array
from quadnms._torch.declarations import KINDS, Kind


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, (tuple, list)) else [value]


def _unlisted(values: list[Any]) -> Any:
    return values[0] if len(values) == 1 else values


def _name_of(dtype: Any) -> str:
    return dtype.__name__ if isinstance(dtype, type) else str(dtype).removeprefix("torch.")


_NUMBERS = Kind("float[]", _listed, _unlisted)

_BY_NAME = {
    "images": Kind("Tensor[]", _listed, _unlisted),
    "dtype": Kind("str", _name_of),
    # Operators write to no argument: this one is filled in a twin, which the graph then copies from.
    "out": Kind("Tensor", unpack=torch.empty_like),
}
_BY_ANNOTATION: dict[Any, Kind] = {
    Array | None: Kind("Tensor"),
    bool | None: Kind("bool"),
    int | None: Kind("SymInt"),
    float | None: Kind("float"),
    str | None: Kind("str"),
    int | tuple[int, int] | None: Kind("SymInt[]", _listed, _unlisted),
    float | Sequence[float] | None: _NUMBERS,
    Sequence[int] | None: _NUMBERS,
}


def kind_of(parameter: inspect.Parameter) -> Kind:
    return (
        KINDS.get(parameter.name)
        or _BY_NAME.get(parameter.name)
        or _BY_ANNOTATION[parameter.annotation | None]
    )


def has_list_default(parameter: inspect.Parameter) -> bool:
    """A schema cannot hold such a default beside None, so tracing passes it."""
    return kind_of(parameter).schema.endswith("[]") and parameter.default not in (None, parameter.empty)


def declare(parameter: inspect.Parameter) -> str:
    """Write one argument of a schema. Any with a default also takes None, and the function judges that."""
    schema, default = kind_of(parameter).schema, parameter.default
    if default is parameter.empty:
        return f"{schema} {parameter.name}"
    if has_list_default(parameter):
        return f"{schema}? {parameter.name}"
    default = float(default) if schema == "float" and default is not None else default
    return f"{schema}? {parameter.name}={default!r}"
