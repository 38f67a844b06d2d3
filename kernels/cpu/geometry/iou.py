"""Overlap of all pairs, or of aligned pairs, of quads or upright boxes."""

import numpy as np

from quadnms.kernels.cpu.geometry.quads import (
    Outline,
    doubled_area_above,
    edges,
    intersection,
    is_finite,
    outline,
    upright_bounds,
)
from quadnms.kernels.cpu.runtime.budget import spend, without_limit
from quadnms.kernels.cpu.runtime.jit import inline, kernel
from quadnms.kernels.cpu.runtime.lanes import (
    Lanes,
    absolute,
    bits,
    lane,
    load_line,
    lowest_bit,
    maximum,
    minimum,
    store,
    where,
)

#: Shapes are kept in blocks, with 64 bytes for each field: 4 upright bounds, area, and 5 fields of 4 edges.
_FIELDS, _AREA, _EDGES = 25, 4, 5
#: Rounding moves an intersection by less than this many epsilons of the pair's reach: the width that their
#: upright bounds share, times the sum of the heights.
_ERROR = 4
#: A float32 overlap stands if its error is below this, and else the pair is computed again in float64.
_TOLERANCE = 2e-5


@inline
def overlap(shapes: np.ndarray, a: Outline, b: Outline, ios: bool) -> float:
    shared = intersection(shapes, a, b)
    whole = min(a.area, b.area) if ios else a.area + b.area - shared
    return min(shared / whole, 1.0) if shared > 0.0 else 0.0


@kernel
def _aligned(a: np.ndarray, b: np.ndarray, ios: bool, out: np.ndarray, meter: np.ndarray) -> None:
    for row in range(len(a)):
        if row & 1023 == 1023 and not spend(meter, 1024):
            return
        value = overlap(a, outline(a, row), outline(b, row), ios)
        out[row] = value if is_finite(a, row) and is_finite(b, row) else np.nan


@inline
def _fill_blocks(shapes: np.ndarray, blocks: np.ndarray) -> None:
    """Padding repeats the last shape. A shape that is not finite gets bounds that meet nothing."""
    for index in range(len(blocks) * blocks.shape[2]):
        row, (block, slot) = min(index, len(shapes) - 1), divmod(index, blocks.shape[2])
        shape = outline(shapes, row)
        sides, fields = upright_bounds(shapes, shape), edges(shape.x, shape.y)
        blocks[block, _AREA, slot] = shape.area
        for side in range(4):
            blocks[block, side, slot] = sides[side] if is_finite(shapes, row) else np.nan
            for field in range(5):
                blocks[block, _EDGES + 5 * side + field, slot] = lane(fields[field], side)


@inline
def _field(blocks: np.ndarray, block: int, field: int) -> Lanes:
    return load_line(blocks, (_FIELDS * block + field) * (64 // blocks.itemsize))


@inline
def _intersections(own: np.ndarray, blocks: np.ndarray, block: int, zeros: Lanes) -> Lanes:
    """`intersection` of a shape, given as the five fields of its `edges`, with a whole block."""
    doubled = zeros
    for at in range(_EDGES, _FIELDS, 5):
        left, right = _field(blocks, block, at), _field(blocks, block, at + 1)
        height, slope = _field(blocks, block, at + 2), _field(blocks, block, at + 3)
        pieces = zeros
        for k in range(4):
            edge = own[0, k], own[1, k], own[2, k], own[3, k], own[4, k]
            pieces = pieces + doubled_area_above(edge, (left, right, height, slope, np.float32(1)))
        doubled = doubled + pieces * _field(blocks, block, at + 4)
    return absolute(doubled) * 0.5


@kernel
def _pairwise(
    a: np.ndarray, b: np.ndarray, ios: bool, blocks: np.ndarray, out: np.ndarray, meter: np.ndarray
) -> None:
    """Fill in `out`, which is all zeros, where upright bounds meet. `blocks` is room for `b`."""
    _fill_blocks(b, blocks)
    size, own = 64 // blocks.itemsize, np.empty((5, 4), blocks.dtype)
    for row in range(len(a)):
        if not spend(meter, len(b)):
            return
        if not is_finite(a, row):
            for column in range(len(b)):
                out[row, column] = np.nan
            continue
        shape = outline(a, row)
        (left, top, right, bottom), fields = upright_bounds(a, shape), edges(shape.x, shape.y)
        for field in range(5):
            store(own, 4 * field, fields[field])
        for block in range(len(blocks)):
            lefts, tops = _field(blocks, block, 0), _field(blocks, block, 1)
            rights, bottoms = _field(blocks, block, 2), _field(blocks, block, 3)
            width = minimum(right, rights) - maximum(left, lefts)
            height = minimum(bottom, bottoms) - maximum(top, tops)
            meeting = (width > 0.0) & (height > 0.0)
            if bits(meeting) == 0:
                continue
            shared, area, error = width * height, _field(blocks, block, _AREA), lefts - lefts
            if a.ndim == 3:
                shared = _intersections(own, blocks, block, zeros=error)
                error = width * (bottoms - tops + (bottom - top)) * (_ERROR * np.finfo(blocks.dtype).eps)
            shared = where(shared > error, minimum(shared, minimum(area, shape.area)), 0.0)
            whole = minimum(area, shape.area) if ios else area + shape.area - shared
            values = where(meeting & (shared > 0.0), minimum(shared / whole, 1.0), 0.0)
            start = size * block
            if start + size <= len(b):
                store(out, row * len(b) + start, values)
            else:
                for column in range(start, len(b)):
                    out[row, column] = lane(values, column - start)
            # Equal shapes give exactly 1, and neither underflow nor overflow goes unnoticed.
            sure = (
                (error < whole * _TOLERANCE)
                & (values < 1 - 2 * _TOLERANCE)
                & (whole > 1e-20)
                & (whole < 1e20)
            )
            again = bits(meeting) & ~bits(sure) if size == 16 else 0
            while again:
                column, again = min(start + lowest_bit(again), len(b) - 1), again & (again - 1)
                out[row, column] = overlap(a, shape, outline(b, column), ios)
    for column in range(len(b)):
        for row in range(0 if is_finite(b, column) else len(a)):
            out[row, column] = np.nan


def overlap_matrix(a: np.ndarray, b: np.ndarray, aligned: bool, ios: bool, dtype: str) -> np.ndarray:
    out = np.zeros(len(a) if aligned else (len(a), len(b)), dtype)
    if aligned:
        without_limit(_aligned, a, b, ios, out)
    else:
        precision = (
            b.dtype if b.ndim == 3 else np.dtype(np.float64)
        )  # upright boxes gain nothing from float32
        size = 64 // precision.itemsize
        without_limit(_pairwise, a, b, ios, np.empty((-(-len(b) // size), _FIELDS, size), precision), out)
    return out
