"""What operations and argument types say of themselves as they are imported. Nothing here needs torch."""

from collections.abc import Callable
from typing import Any, NamedTuple

from quadnms._torch.shapes import Outputs


class Declaration(NamedTuple):
    """A function and the arguments of its `@compilable`."""

    function: Callable[..., Any]
    outputs: Callable[[Any], Outputs]
    waits: bool
    differentiable: bool
    result: Callable[[Any, list[Any]], Any] | None
    derived: dict[str, Callable[[Any], Any]]


def _same(value: Any) -> Any:
    return value


class Kind(NamedTuple):
    """A type in a schema. `pack` runs under Dynamo and `unpack` within the operator. Neither gets None."""

    schema: str
    pack: Callable[[Any], Any] = _same
    unpack: Callable[[Any], Any] = _same


#: By the operation's public name, such as "fixed.quad_nms".
DECLARED: dict[str, Declaration] = {}
#: By parameter name, for those whose annotation torch has no type for.
KINDS: dict[str, Kind] = {}
