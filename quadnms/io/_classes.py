"""Classes by name and by number."""

import re

from quadnms.io._page import brief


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


def as_classes(labels: list[str] | None) -> list[str] | None:
    """Regions without a class are written with the class "text"."""
    return labels if set(labels or []) - {"text"} else None


def is_class_number(name: str) -> bool:
    return re.fullmatch("0|[1-9][0-9]{0,8}", name) is not None
