"""Overlap of all pairs, or of aligned pairs, of quads or upright boxes."""

import numpy as np

from quadnms.kernels.cpu.geometry import Outline, intersection, is_finite, outline, upright_bounds
from quadnms.kernels.cpu.jit import inline, kernel
from quadnms.kernels.cpu.lanes import bits, load8, lowest_bit


@inline
def _overlap(shapes: np.ndarray, a: Outline, b: Outline, ios: bool) -> float:
    shared = intersection(shapes, a, b)
    return min(shared / (min(a[2], b[2]) if ios else a[2] + b[2] - shared), 1.0) if shared > 0.0 else 0.0


@kernel
def _aligned(a: np.ndarray, b: np.ndarray, ios: bool, out: np.ndarray) -> None:
    for row in range(len(a)):
        valid = is_finite(a, row) and is_finite(b, row)
        out[row] = _overlap(a, outline(a, row), outline(b, row), ios) if valid else np.nan


@kernel
def _pairwise(a: np.ndarray, b: np.ndarray, ios: bool, out: np.ndarray) -> None:
    """Fill in `out`, which is all zeros, where upright bounds meet."""
    bounds = np.empty(((len(b) + 7) // 8, 4, 8), np.float64)
    for column in range(8 * len(bounds)):
        valid = column < len(b) and is_finite(b, column)
        sides = upright_bounds(outline(b, column)) if valid else (np.nan, np.nan, np.nan, np.nan)
        for side in range(4):
            bounds[column >> 3, side, column & 7] = sides[side]
        if column < len(b) and not valid:
            for row in range(len(a)):
                out[row, column] = np.nan
    for row in range(len(a)):
        if not is_finite(a, row):
            for column in range(len(b)):
                out[row, column] = np.nan
            continue
        shape = outline(a, row)
        left, top, right, bottom = upright_bounds(shape)
        for block in range(len(bounds)):
            at = 32 * block
            across = (load8(bounds, at) < right) & (load8(bounds, at + 16) > left)
            meeting = bits(across & (load8(bounds, at + 8) < bottom) & (load8(bounds, at + 24) > top))
            while meeting:
                column = 8 * block + lowest_bit(meeting)
                meeting &= meeting - 1
                out[row, column] = _overlap(a, shape, outline(b, column), ios)


def overlap_matrix(a: np.ndarray, b: np.ndarray, aligned: bool, ios: bool, dtype: str) -> np.ndarray:
    out = np.zeros(len(a) if aligned else (len(a), len(b)), dtype)
    (_aligned if aligned else _pairwise)(a, b, ios, out)
    return out
