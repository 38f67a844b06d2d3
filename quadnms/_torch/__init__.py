"""The operations as `torch.library` operators, so that `torch.compile` can put them in a graph.

An operation takes `@compilable` and a row of `table.py`. Eager calls never pass through torch's dispatcher,
and the rest of this package is imported only when Dynamo first traces a call.
"""

import functools
import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])


def compilable(function: Function) -> Function:
    """Make Dynamo record a call of `function` as one operator, instead of tracing its body."""
    name = ("fixed." if function.__module__.startswith("quadnms.fixed") else "") + function.__qualname__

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
