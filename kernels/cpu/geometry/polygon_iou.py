"""Overlap of all pairs, or of aligned pairs, of polygons."""

import numpy as np

from quadnms.kernels.cpu.geometry.polygons import (
    PolygonArrays,
    Shapes,
    pair_steps,
    prepare_shapes,
    shared_area,
)
from quadnms.kernels.cpu.runtime.budget import spend, without_limit
from quadnms.kernels.cpu.runtime.jit import inline, kernel
from quadnms.kernels.cpu.search.links import Rule
from quadnms.kernels.cpu.search.polygons import next_place, polygon_bound, polygon_tree, rows_with_area


@inline
def _overlap(a: Shapes, row: int, b: Shapes, column: int, ios: bool) -> float:
    shared, first, second = shared_area(a, row, b, column), a.areas[row], b.areas[column]
    return (
        min(shared / (min(first, second) if ios else first + second - shared), 1.0) if shared > 0.0 else 0.0
    )


@kernel
def _aligned(a: Shapes, b: Shapes, ios: bool, out: np.ndarray, meter: np.ndarray) -> None:
    for row in range(len(out)):
        if not spend(meter, pair_steps(a, row, b, row)):
            return
        finite = a.areas[row] + b.areas[row] >= 0.0
        out[row] = _overlap(a, row, b, row, ios) if finite else np.nan


@kernel
def _pairwise(
    a: Shapes, rows: np.ndarray, b: Shapes, columns: np.ndarray, ios: bool, out: np.ndarray, meter: np.ndarray
) -> None:
    """Fill in `out`, which is all zeros, where rectangles meet."""
    tree = polygon_tree(b, columns)
    for index in range(len(rows)):
        row, query, depth = np.int64(rows[index]), polygon_bound(a, rows, index), np.int64(-1)
        while True:
            place, depth = next_place(tree, Rule(0.0, ios), query, depth)
            if place < 0:
                break
            if not spend(meter, pair_steps(a, row, b, np.int64(columns[place]))):
                return
            overlap = _overlap(a, row, b, np.int64(columns[place]), ios)
            if overlap > 0.0:  # a page of a large matrix costs memory only once it is written
                out[row, columns[place]] = overlap


def overlap_matrix(a: PolygonArrays, b: PolygonArrays, aligned: bool, ios: bool, dtype: str) -> np.ndarray:
    first, second = prepare_shapes(*a), prepare_shapes(*b)
    if aligned:
        out = np.empty(len(first.areas))
        without_limit(_aligned, first, second, ios, out)
        return out.astype(dtype, copy=False)
    out = np.zeros((len(first.areas), len(second.areas)), dtype)
    if len(columns := rows_with_area(second)):
        without_limit(_pairwise, first, rows_with_area(first), second, columns, ios, out)
    out[np.isnan(first.areas)] = out[:, np.isnan(second.areas)] = np.nan
    return out
