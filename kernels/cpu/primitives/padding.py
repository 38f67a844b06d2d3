"""Results in the fixed shapes that the Triton kernels write when they must not wait for the device."""

import numpy as np


def padded(column: np.ndarray, capacity: int, fill: float) -> np.ndarray:
    out = np.full((capacity, *column.shape[1:]), fill, column.dtype)
    out[: len(column)] = column[:capacity]
    return out


def status(n_found: int, invalid: int) -> np.ndarray:
    return np.array([n_found, invalid], np.int64)
