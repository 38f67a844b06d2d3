"""Checks of the arrays that most operations share. Only `finite_rows` reads their values."""

import numpy as np

from quadnms._core.call import Array, as_array, dtype_name
from quadnms._core.checks import raises_on_invalid


def as_quads(name: str, value: Array) -> Array:
    """Require (N, 4, 2) or (N, 8), and return (N, 4, 2)."""
    array = as_array(name, value)
    shape = array.shape
    if shape[1:] == (4, 2):
        return array
    if shape[1:] == (8,) or shape == (0,):
        return array.reshape(shape[0], 4, 2)
    remedy = '. Turn upright boxes into quads with convert_boxes(boxes, "xyxy", "quad")' * (shape[1:] == (4,))
    raise ValueError(f"{name} must have shape (N, 4, 2) or (N, 8), got {tuple(shape)}{remedy}")


def as_boxes(name: str, value: Array, width: int = 4) -> Array:
    """Require (N, width)."""
    array = as_array(name, value)
    if array.shape[1:] == (width,):
        return array
    if array.shape == (0,):
        return array.reshape(0, width)
    raise ValueError(f"{name} must have shape (N, {width}), got {tuple(array.shape)}")


def as_column(name: str, value: Array, n_rows: int) -> Array:
    """Require one number for each row."""
    if value is None:
        raise TypeError(f"these regions have no {name} of their own: pass {name}, one for each row")
    array = as_array(name, value)
    if array.shape != (n_rows,):
        raise ValueError(f"{name} must have shape ({n_rows},), one for each row, got {tuple(array.shape)}")
    return array


def as_ids(name: str, value: Array, n_rows: int) -> Array:
    """Require one integer for each row."""
    array = as_column(name, value, n_rows)
    if n_rows and "float" in dtype_name(array):
        raise TypeError(f"{name} must hold integers, got dtype {dtype_name(array)}")
    return array


def finite_rows(quads: np.ndarray, on_invalid: str) -> np.ndarray:
    """Return the rows whose coordinates are all finite. Any other is an error, unless it is to be dropped."""
    finite = np.isfinite(quads).all((1, 2))
    if raises_on_invalid(on_invalid) and not finite.all():
        row = finite.argmin()
        raise ValueError(
            f'quads must be finite, got {quads[row].tolist()} in row {row}. on_invalid="drop" leaves it out'
        )
    return np.flatnonzero(finite)
