"""Classes by name and by number."""

import re
from collections.abc import Sequence
from typing import Any

from quadnms.io._page import brief


def check_class_names(names: Any) -> list[str]:
    if (
        isinstance(names, str)
        or not isinstance(names, Sequence)
        or not all(isinstance(name, str) for name in names)
    ):
        raise TypeError(f"class_names must be a list of strings, got {brief(names)}")
    if len(set(names)) < len(names):
        raise ValueError(f"class_names must not repeat a name, got {brief(names)}")
    return list(names)


def named_classes(classes: list[str], class_names: list[str]) -> list[str]:
    """Give numbered classes their names. Any other class must be one of the names."""
    known = {str(number): name for number, name in enumerate(class_names)} | {
        name: name for name in class_names
    }
    for row, name in enumerate(classes):
        if name not in known:
            raise ValueError(
                f"the class {brief(name)} of row {row} is not among the {len(class_names)} of class_names= "
                "(--class-names)"
            )
    return [known[name] for name in classes]


def is_class_number(name: str) -> bool:
    return re.fullmatch("0|[1-9][0-9]{0,8}", name) is not None
