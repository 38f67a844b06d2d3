"""From EAST-style dense maps to candidate quads."""

import functools
import math
from typing import Any

import numpy as np
from numba import types
from numba.extending import overload

from quadnms._core.contracts import LARGEST_COORDINATE, Candidates, EastMaps
from quadnms.kernels.cpu.geometry.angles import LARGEST_ANGLE, cos_sin
from quadnms.kernels.cpu.masks.threshold import as_integers, cutoff_of
from quadnms.kernels.cpu.runtime.jit import inline, kernel
from quadnms.kernels.cpu.runtime.lanes import (
    Lanes,
    absolute,
    bits,
    count_bits,
    four,
    interleave,
    load4,
    lowest_bit,
    shuffler,
    store,
    total,
)
from quadnms.kernels.cpu.runtime.packing import bits_above, bits_above_unsigned

#: Numba has no float16, so those are read as uint16 and looked up here.
with np.errstate(invalid="ignore"):
    _HALVES = np.arange(1 << 16, dtype=np.uint16).view(np.float16).astype(np.float32)
#: Cells are decoded so many at a time, so that their angles can fill vectors.
_BATCH = 256
#: Corners whose sizes sum to less than this are all finite, in float32 too.
_SURELY_FINITE = 1e38

# A quad's eight numbers are x and y by turns.
_pairs, _turned_pairs = shuffler(*[0, 1] * 4), shuffler(*[2, 3] * 4)
_one_after_the_other = shuffler(0, 2, 4, 6, 1, 3, 5, 7)
_along, _across = shuffler(3, 3, 1, 1, 1, 1, 3, 3), shuffler(0, 0, 0, 0, 2, 2, 2, 2)


def _number(stored: Any, halves: np.ndarray) -> float:
    """What a map's item stands for. Only for compiled code."""
    raise NotImplementedError


@overload(_number)
def _number_for(stored: Any, halves: Any) -> Any:
    def of_half(stored: Any, halves: Any) -> Any:
        return np.float64(halves[stored])

    def of_float(stored: Any, halves: Any) -> Any:
        return np.float64(stored)

    return of_half if stored == types.uint16 else of_float


@inline
def _passing_bits(items: np.ndarray, first: int, size: int, cutoff: int, lowest: int) -> int:
    """A bit for each of up to 32 scores from `first` that is not below the threshold, as NaN is not."""
    start = min(first, len(items) - 32)
    word = bits_above(items, start, cutoff) if cutoff >= 0 else ~bits_above_unsigned(items, start, cutoff)
    word |= bits_above_unsigned(items, start, lowest)
    return word >> (first - start) & ((1 << min(size - first, 32)) - 1)


@kernel
def _list_cells(items: np.ndarray, size: int, cutoff: int, lowest: int) -> np.ndarray:
    words, count = np.empty((size + 31) >> 5, np.uint32), 0
    for index in range(len(words)):
        words[index] = word = _passing_bits(items, 32 * index, size, cutoff, lowest)
        count += count_bits(word)
    cells, count = np.empty(count, np.int64), 0
    for index in range(len(words)):
        word = np.int64(words[index])
        while word:
            cells[np.uint64(count)] = 32 * index + lowest_bit(word)
            word, count = word & (word - 1), count + 1
    return cells


@functools.lru_cache(maxsize=64)
def _bit_cutoffs(dtype: np.dtype, threshold: float) -> tuple[int, int]:
    """The threshold and -inf as integers, for comparing the bits of scores.

    Read as integers, the floats of one sign are in order of size, with NaN last. Scores above the first
    result pass a positive threshold, and fail any other.
    """
    sign = -1 << (8 * dtype.itemsize - 1)
    cutoff = cutoff_of(dtype, abs(threshold), threshold > 0)
    return cutoff if threshold > 0 else sign + cutoff, int(as_integers(np.array(-np.inf, dtype)))


def _find_cells(scores: np.ndarray, threshold: float) -> tuple[np.ndarray, np.ndarray]:
    """The cells that are not below the threshold, NaN among them, and their scores, at least in float32."""
    items = as_integers(scores if len(scores) >= 32 else np.pad(scores, (0, 32)))
    cells = _list_cells(items, len(scores), *_bit_cutoffs(scores.dtype, threshold))
    found = scores.take(cells)
    return cells, _HALVES.take(found.view(np.uint16)) if found.itemsize == 2 else found


@inline
def _four_channels(geometry: np.ndarray, halves: np.ndarray, at: int, step: int) -> Lanes:
    return four(
        _number(geometry[np.uint64(at)], halves),
        _number(geometry[np.uint64(at + step)], halves),
        _number(geometry[np.uint64(at + 2 * step)], halves),
        _number(geometry[np.uint64(at + 3 * step)], halves),
    )


@inline
def _fill_cos_sin(turns: np.ndarray, count: int, exact: bool) -> None:
    """`turns` is two rows. The first holds `count` angles and gets their cosines, the second their sines."""
    for start in range(0, count, 4):
        angles = load4(turns, start)
        if exact or bits(absolute(angles) <= LARGEST_ANGLE) != 0xF:
            for index in range(start, min(start + 4, count)):
                turns[0, index], turns[1, index] = math.cos(turns[0, index]), math.sin(turns[0, index])
        else:
            cos, sin = cos_sin(angles)
            store(turns, start, cos)
            store(turns, _BATCH + start, sin)


@kernel
def _decode(
    geometry: np.ndarray,
    halves: np.ndarray,
    shape: tuple[int, int, int, int],
    channels_last: bool,
    head: tuple[float, float, float],
    cells: np.ndarray,
    quads: np.ndarray,
) -> float:
    """Write the cells' quads, and return the sum of their coordinates' sizes."""
    (_, height, width, n_channels), (stride, offset, turn) = shape, head
    cell_step, step = (n_channels, 1) if channels_last else (1, height * width)
    image_step = 0 if channels_last else (n_channels - 1) * height * width
    turns, signs = np.empty((2, _BATCH), np.float64), four(-1.0, 1.0, 1.0, -1.0)
    first, row_start, y, sizes = 0, -width, 0.0, _pairs(signs) * 0.0
    while first < len(cells):
        image = cells[first] // (height * width)
        size, start = min(_BATCH, len(cells) - first), image * image_step
        while cells[first + size - 1] >= (image + 1) * height * width:  # a batch lies in one image
            size -= 1
        for index in range(size):
            at = start + cells[np.uint64(first + index)] * cell_step + 4 * step
            turns[0, index] = turn * _number(geometry[np.uint64(at)], halves)
        for index in range(size, (size + 3) & ~3):
            turns[0, index] = 0.0
        if n_channels == 5:  # float32 corners round off the last bits, in which the two ways differ
            _fill_cos_sin(turns, size, exact=geometry.itemsize == 8)
        for index in range(size):
            cell = cells[np.uint64(first + index)]
            if cell >= row_start + width:
                row_start = cell - cell % width
                y = (cell // width - image * height + offset) * stride
            x, at = (cell - row_start + offset) * stride, start + cell * cell_step
            origin, sides = four(x, y, x, y), _four_channels(geometry, halves, at, step)
            if n_channels == 8:
                others = _four_channels(geometry, halves, at + 4 * step, step)
                corners = _pairs(origin) - _one_after_the_other(interleave(sides, others))
            else:
                cos, sin = turns[0, index], turns[1, index]
                sides, axes = sides * signs, four(cos, sin, -sin, cos)
                corners = _pairs(origin) + _along(sides) * _pairs(axes) + _across(sides) * _turned_pairs(axes)
            store(quads, 8 * (first + index), corners)
            sizes = sizes + absolute(corners)
        first += size
    return total(sizes)


def decode(maps: EastMaps) -> tuple[Candidates, int]:
    """The valid cells that reach the threshold, grouped by image, and the lowest invalid cell or -1."""
    cells, scores = _find_cells(maps.scores.reshape(-1), maps.score_threshold)
    (n_images, height, width, _), geometry = maps.shape, maps.geometry.reshape(-1)
    quads = np.empty((len(cells), 4, 2), np.float64 if geometry.itemsize == 8 else np.float32)
    stored = geometry.view(np.uint16) if geometry.itemsize == 2 else geometry
    sizes = _decode(stored, _HALVES, maps.shape, maps.channels_last, tuple(maps.head), cells, quads)
    valid, invalid = np.isfinite(scores), -1
    if not sizes < _SURELY_FINITE:
        with np.errstate(invalid="ignore"):  # widening some kinds of NaN would warn
            valid &= (np.abs(quads) <= np.float64(LARGEST_COORDINATE)).all((1, 2))
    if not valid.all():
        invalid = int(cells[valid.argmin()])
        cells, scores, quads = cells[valid], scores[valid], quads[valid]
    image_ids = cells // (height * width) if n_images > 1 else np.zeros(len(cells), np.int64)
    return Candidates(quads, scores, image_ids, None), invalid
