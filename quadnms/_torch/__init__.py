"""The operations as `torch.library` operators, so that `torch.compile` can put them in a graph.

An operation states all that its operator needs in `@compilable(...)`: this package knows none by name. Eager
calls never pass through torch's dispatcher, and torch is imported only when Dynamo first traces a call.
"""

import functools
import sys
from collections.abc import Callable, Mapping
from typing import Any, TypeVar, cast

from quadnms._torch.declarations import DECLARED, Declaration
from quadnms._torch.shapes import Outputs

Function = TypeVar("Function", bound=Callable[..., Any])


def wants_gradient(a: Any, b: Any = None) -> bool:
    """Whether autograd would record a call with these arguments."""
    requires = getattr(a, "requires_grad", None) is True or getattr(b, "requires_grad", None) is True
    return requires and sys.modules["torch"].is_grad_enabled()


def compilable(
    outputs: Callable[[Any], Outputs],
    *,
    waits: bool = False,
    differentiable: bool = False,
    result: Callable[[Any, list[Any]], Any] | None = None,
    derived: Mapping[str, Callable[[Any], Any]] | None = None,
) -> Callable[[Function], Function]:
    """Make Dynamo record a call of the function as one operator, instead of tracing its body.

    Each callable is passed `given`, which has the call's arguments as attributes, defaults included.

    Parameters
    ----------
    outputs : lists a shape and a dtype for every array of the result, with the help of `shapes.py`
    waits : whether the Triton back end waits for the device, which keeps the operator out of CUDA graphs
    differentiable : whether it passes gradients on. A call that wants one has its body traced after all.
    result : builds the result from `given` and those arrays. By default it is the one array, or else the
        function's return type made of them.
    derived : values that the graph works out from the arguments, and that `given` then has too
    """

    def declare(function: Function) -> Function:
        name = ("fixed." if function.__module__.startswith("quadnms.fixed") else "") + function.__qualname__
        DECLARED[name] = Declaration(function, outputs, waits, differentiable, result, dict(derived or {}))

        def operation(*arguments: Any, **options: Any) -> Any:
            torch = sys.modules.get("torch")
            try:
                traced = torch is not None and torch.compiler.is_dynamo_compiling()
            except AttributeError:  # an old torch, or one that another thread is still importing
                traced = False
            if not traced:
                return function(*arguments, **options)
            from quadnms._torch.tracing import trace  # Dynamo runs imports for real: this one registers

            return trace(name, arguments, options)

        # Dynamo limits the recompilations of each code object, and profilers tell functions by theirs.
        operation.__code__ = operation.__code__.replace(co_name=function.__name__)
        return cast(Function, functools.wraps(function)(operation))

    return declare
