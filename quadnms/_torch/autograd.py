"""Joining an operation on two arrays to autograd. Dynamo traces each pass, and finds an operator."""

from collections.abc import Callable
from typing import Any

import torch

from quadnms._core.call import Array, Call, as_array, exact_dtype


def _as_tensor(value: Array, result: torch.Tensor) -> torch.Tensor:
    if isinstance(value, torch.Tensor):
        return value
    array = as_array("the argument", value)
    return Call("cpu", result=result).give(Call("cpu").take(array, exact_dtype(array)).copy())


def _like(gradient: torch.Tensor, own: torch.Tensor) -> torch.Tensor:
    return gradient.reshape(own.shape).to(own.dtype)


class WithoutGradient(torch.autograd.Function):
    """`apply(result, message, *sources)` is `result`, but raises if a loss goes back through it."""

    @staticmethod
    def forward(context: Any, result: torch.Tensor, message: str, *sources: torch.Tensor) -> torch.Tensor:
        context.message = message
        return result.clone()

    @staticmethod
    def backward(context: Any, weights: torch.Tensor) -> None:
        raise RuntimeError(context.message)


class WithGradient(torch.autograd.Function):
    """`apply(a, b, compute, differentiate)` is `compute(a, b)`, which must check its arguments.

    The backward pass calls `differentiate(a, b, weights, to="a", "b" or "ab")` for both gradients.
    """

    @staticmethod
    def forward(
        context: Any, a: Array, b: Array, compute: Callable[..., Array], differentiate: Callable[..., Any]
    ) -> torch.Tensor:
        result = compute(*[value.detach() if isinstance(value, torch.Tensor) else value for value in (a, b)])
        context.save_for_backward(_as_tensor(a, result), _as_tensor(b, result))
        context.differentiate = differentiate
        return result

    @staticmethod
    def backward(context: Any, weights: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        if torch.is_grad_enabled():
            raise RuntimeError("overlap has no second derivative: leave out create_graph=True")
        (a, b), (a_wanted, b_wanted) = context.saved_tensors, context.needs_input_grad[:2]
        by_a, by_b = context.differentiate(a, b, weights, to="a" * a_wanted + "b" * b_wanted)
        return _like(by_a, a) if a_wanted else None, _like(by_b, b) if b_wanted else None, None, None
