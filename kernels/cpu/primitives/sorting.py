"""Stable sorts of rows. Numba's own stable sort is several times slower to run and to compile."""

import numpy as np

from quadnms.kernels.cpu.runtime.jit import inline, step
from quadnms.kernels.cpu.runtime.lanes import lowest_bit

#: Up to here, comparing all pairs of keys beats the radix passes: it vectorises and never branches.
_FEW_ROWS = 160
_EMPTY = 2**32 - 1


@inline
def _place_by_rank(rows: np.ndarray, keys: np.ndarray, out: np.ndarray) -> None:
    for index in range(len(rows)):
        out[index] = _EMPTY
    for index in range(len(rows)):
        key, rank = keys[index], 0
        for other in range(len(keys)):
            rank += keys[other] < key
        while out[rank] != _EMPTY:  # an equal key came first
            rank += 1
        out[rank] = rows[index]


@inline
def _distribute(
    rows: np.ndarray,
    keys: np.ndarray,
    shift: int,
    counts: np.ndarray,
    to_rows: np.ndarray,
    to_keys: np.ndarray,
) -> None:
    last = len(counts) - 1
    for digit in range(len(counts)):
        counts[digit] = 0
    for index in range(len(rows)):
        counts[np.uint64((keys[index] >> shift) & last)] += 1
    position = 0
    for digit in range(len(counts)):
        counts[digit], position = position, position + counts[digit]
    for index in range(len(rows)):
        bucket = np.uint64((keys[index] >> shift) & last)
        target = np.uint32(counts[bucket])
        to_rows[target], to_keys[target] = rows[index], keys[index]
        counts[bucket] += 1


@step
def sort_rows(rows: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Return `rows` by ascending int64 `keys`. Both arrays are used as scratch space."""
    spare_rows = np.empty(len(rows), np.uint32)
    if len(rows) <= _FEW_ROWS:
        _place_by_rank(rows, keys, spare_rows)
        return spare_rows
    varying = 0  # only these bits need a pass: about 26 for scores that were float32
    for index in range(len(rows)):
        varying |= keys[index] ^ keys[0]
    for index in range(len(rows)):
        keys[index] ^= -(1 << 63)  # negative keys come first
    width = 7 if len(rows) < 1024 else 10
    counts = np.empty(1 << width, np.int32)
    spare_keys = np.empty(len(rows), np.int64)
    while varying:
        shift = min(lowest_bit(varying), 64 - width)
        _distribute(rows, keys, shift, counts, spare_rows, spare_keys)
        rows, keys, spare_rows, spare_keys = spare_rows, spare_keys, rows, keys
        varying &= -(1 << (width - 1)) << shift << 1
    return rows


@step
def sort_by_id(rows: np.ndarray, ids: np.ndarray, n_ids: int) -> tuple[np.ndarray, np.ndarray]:
    """Return `rows` by their `ids`, and where each id starts among them, with their end last."""
    ordered, starts = np.empty(len(rows), np.uint32), np.empty(n_ids + 1, np.uint32)
    for index in range(n_ids + 1):
        starts[index] = 0
    for index in range(len(rows)):
        starts[ids[index]] += 1
    for index in range(n_ids):
        starts[index + 1] += starts[index]
    for index in range(len(rows) - 1, -1, -1):
        starts[ids[index]] -= 1
        ordered[starts[ids[index]]] = rows[index]
    return ordered, starts


@step
def by_score(rows: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Return `rows` by descending score. Equal scores keep their order."""
    ordered, keys = np.empty(len(rows), np.uint32), np.empty(len(rows), np.int64)
    for index in range(len(rows)):
        word = np.float64(0.0 - scores[rows[index]]).view(np.int64)  # 0.0 and -0.0 are one score
        ordered[index], keys[index] = rows[index], -(word & ((1 << 63) - 1)) if word < 0 else word
    return sort_rows(ordered, keys)
