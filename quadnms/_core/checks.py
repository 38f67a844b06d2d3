"""Checks of options: the arguments that are not arrays."""

import math
import numbers
from collections.abc import Collection
from typing import Any

from quadnms._core.dlpack import unwrapped


def check_choice(name: str, value: Any, choices: Collection[str]) -> str:
    """Require one of a few names."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, got {value!r}")
    return value


def is_ios(metric: str) -> bool:
    """Whether overlap is the intersection over the smaller area, and not over the union."""
    return check_choice("metric", metric, ("iou", "ios")) == "ios"


def raises_on_invalid(on_invalid: str) -> bool:
    """Whether an invalid row is an error, and not dropped."""
    return check_choice("on_invalid", on_invalid, ("raise", "drop")) == "raise"


def check_flag(name: str, value: Any) -> bool:
    """Require True or False."""
    if getattr(value, "ndim", 0) or value not in (True, False):
        raise TypeError(f"{name} must be True or False, got {value!r}")
    return bool(value)


def _plain(name: str, value: Any) -> Any:
    """The number in any kind of array that has no axes. All else stays as it is."""
    value = unwrapped(name, value)
    return value.item() if getattr(value, "ndim", None) == 0 else value


def check_number(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    """Require a real number within [low, high]. NaN never is."""
    if type(value) is not float:
        value = _plain(name, value)
        if isinstance(value, bool) or not isinstance(value, numbers.Real):
            raise TypeError(f"{name} must be a number, got {value!r}")
        value = float(value)
    if not low <= value <= high:
        raise ValueError(f"{name} must be within [{low:g}, {high:g}], got {value!r}")
    return value


def check_integer(name: str, value: Any, low: int = 0) -> int:
    """Require an integer of at least `low`."""
    if type(value) is not int:
        value = _plain(name, value)
    if isinstance(value, bool) or not isinstance(value, (int, numbers.Integral)):
        raise TypeError(f"{name} must be an integer, got {value!r}")
    if int(value) < low:
        raise ValueError(f"{name} must be at least {low}, got {value}")
    return int(value)
