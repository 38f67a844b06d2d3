"""Overlap of all pairs, or of aligned pairs, of quads or upright boxes."""

import numpy as np

from quadnms.kernels.cpu.geometry.quads import (
    ROUNDING,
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
    load8,
    maximum,
    minimum,
    store,
    where,
)

#: Shapes are kept in blocks of 8, a vector for each field: 4 upright bounds, area, and 5 fields of 4 edges.
_FIELDS, _AREA, _EDGES = 25, 4, 5


@kernel
def _aligned(a: np.ndarray, b: np.ndarray, ios: bool, out: np.ndarray, meter: np.ndarray) -> None:
    for row in range(len(a)):
        if row & 1023 == 1023 and not spend(meter, 1024):
            return
        first, second = outline(a, row), outline(b, row)
        shared = intersection(a, first, second)
        whole = min(first.area, second.area) if ios else first.area + second.area - shared
        value = min(shared / whole, 1.0) if shared > 0.0 else 0.0
        out[row] = value if is_finite(a, row) and is_finite(b, row) else np.nan


@inline
def _fill_blocks(shapes: np.ndarray, blocks: np.ndarray) -> None:
    """Padding repeats the last shape. A shape that is not finite gets bounds that meet nothing."""
    for index in range(8 * len(blocks)):
        row, block, slot = min(index, len(shapes) - 1), index >> 3, index & 7
        shape = outline(shapes, row)
        sides, fields = upright_bounds(shapes, shape), edges(shape.x, shape.y)
        blocks[block, _AREA, slot] = shape.area
        for side in range(4):
            blocks[block, side, slot] = sides[side] if is_finite(shapes, row) else np.nan
            for field in range(5):
                blocks[block, _EDGES + 5 * side + field, slot] = lane(fields[field], side)


@inline
def _intersections(shape: Outline, blocks: np.ndarray, at: int, zeros: Lanes) -> Lanes:
    """What `intersection` gives, for a block at once: in half the time for each pair."""
    e, doubled, size = edges(shape.x, shape.y), zeros, zeros
    for other in range(at + 8 * _EDGES, at + 8 * _FIELDS, 40):
        f = (
            load8(blocks, other),
            load8(blocks, other + 8),
            load8(blocks, other + 16),
            load8(blocks, other + 24),
            load8(blocks, other + 32),
        )
        for k in range(4):
            pieces = doubled_area_above(
                (lane(e[0], k), lane(e[1], k), lane(e[2], k), lane(e[3], k), lane(e[4], k)), f
            )
            doubled, size = doubled + pieces, size + absolute(pieces)
    return where(absolute(doubled) > size * ROUNDING, absolute(doubled) * 0.5, 0.0)


@kernel
def _pairwise(a: np.ndarray, b: np.ndarray, ios: bool, out: np.ndarray, meter: np.ndarray) -> None:
    """Fill in `out`, which is all zeros, where upright bounds meet."""
    blocks = np.empty(((len(b) + 7) // 8, _FIELDS, 8), np.float64)
    _fill_blocks(b, blocks)
    for row in range(len(a)):
        if not spend(meter, len(b)):
            return
        if not is_finite(a, row):
            for column in range(len(b)):
                out[row, column] = np.nan
            continue
        shape = outline(a, row)
        left, top, right, bottom = upright_bounds(a, shape)
        for block in range(len(blocks)):
            at = 8 * _FIELDS * block
            width = minimum(right, load8(blocks, at + 16)) - maximum(left, load8(blocks, at))
            height = minimum(bottom, load8(blocks, at + 24)) - maximum(top, load8(blocks, at + 8))
            meeting = (width > 0.0) & (height > 0.0)
            if bits(meeting) == 0:
                continue
            area = load8(blocks, at + 8 * _AREA)
            shared = width * height if a.ndim == 2 else _intersections(shape, blocks, at, width * 0.0)
            shared = minimum(shared, minimum(area, shape.area))
            whole = minimum(area, shape.area) if ios else area + shape.area - shared
            values = where(meeting & (shared > 0.0), minimum(shared / whole, 1.0), 0.0)
            if 8 * block + 8 <= len(b):
                store(out, row * len(b) + 8 * block, values)
            else:
                for column in range(8 * block, len(b)):
                    out[row, column] = lane(values, column & 7)
    for column in range(len(b)):
        for row in range(0 if is_finite(b, column) else len(a)):
            out[row, column] = np.nan


def overlap_matrix(a: np.ndarray, b: np.ndarray, aligned: bool, ios: bool, dtype: str) -> np.ndarray:
    out = np.zeros(len(a) if aligned else (len(a), len(b)), dtype)
    without_limit(_aligned if aligned else _pairwise, a, b, ios, out)
    return out
