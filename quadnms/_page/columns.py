"""Checks of a page's fields. Each returns a copy on the host."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from quadnms._core.call import Array, as_array, exact_dtype, to_numpy
from quadnms._core.inputs import as_column, as_ids


def finite(name: str, array: Array) -> np.ndarray:
    with np.errstate(all="ignore"):
        values = to_numpy(array).astype(exact_dtype(array), "C")
    if not np.isfinite(values).all():
        row = np.argwhere(~np.isfinite(values))[0, 0]
        raise ValueError(f"{name} must be finite, got {values[row].tolist()} in row {row}")
    return values


def numbers(name: str, values: Array, n_rows: int) -> np.ndarray:
    return finite(name, as_column(name, values, n_rows))


def integers(name: str, values: Array, n_rows: int) -> np.ndarray:
    return to_numpy(as_ids(name, values, n_rows)).astype(np.int64)


def strings(name: str, texts: Any, n_rows: int, unit: str = "row") -> list[str]:
    if isinstance(texts, str) or not isinstance(texts, Iterable):
        raise TypeError(f"{name} must be a list of strings, got {brief(texts)}")
    texts = list(texts)
    if len(texts) != n_rows:
        raise ValueError(f"{name} must have {n_rows} items, one for each {unit}, got {len(texts)}")
    if set(map(type, texts)) <= {str}:
        return texts
    for row, text in enumerate(texts):
        if not isinstance(text, str):
            raise TypeError(f"{name} must hold strings, got {brief(text)} in row {row}")
    return [str(text) for text in texts]


def check_image_size(size: Any) -> tuple[int, int]:
    sides = to_numpy(as_array("image_size", size))
    if sides.shape != (2,) or not (np.isfinite(sides) & (sides >= 1)).all() or (sides % 1).any():
        raise ValueError(f"image_size must be a height and a width in whole pixels, got {brief(size)}")
    return int(sides[0]), int(sides[1])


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


def check_indices(name: str, ids: np.ndarray, of: str, low: int, end: int) -> None:
    """Require ids from `low` up to `end`, the length of what they index."""
    for row in np.flatnonzero((ids < low) | (ids >= end))[:1]:
        raise ValueError(f"{name} must index the page's {end} {of}, got {ids[row]} in row {row}")


def brief(value: object) -> str:
    """Quote a user's value in a message: short, and with its control characters escaped."""
    text = repr(value)
    return text if len(text) <= 70 else text[:67] + "..."
