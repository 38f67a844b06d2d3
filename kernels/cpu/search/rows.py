"""Which rows take part, and in which groups. Later stages get them by group and then by row.

Row numbers are uint32: Numba checks every signed index for a negative value.
"""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from quadnms._core.contracts import LARGEST_COORDINATE
from quadnms.kernels.cpu.geometry.quads import ROWS_AHEAD, coordinates_of, fetch, is_finite
from quadnms.kernels.cpu.primitives.sorting import sort_rows
from quadnms.kernels.cpu.runtime.jit import inline, kernel
from quadnms.kernels.cpu.runtime.lanes import absolute, total

#: Stands for `groups` or `counts` that were not given: None would be compiled separately.
ABSENT = np.empty(0, np.int64)
#: About 0.2 ms of work, which stays in the cache. Handing less to another thread costs more than it saves.
_ROWS_PER_PIECE = 4096


def as_wide_as(shapes: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Widen the scores of float64 shapes, so that kernels compile for one mix of types fewer."""
    return scores if scores.itemsize >= shapes.itemsize else scores.astype(shapes.dtype)


@inline
def group_end(rows: np.ndarray, groups: np.ndarray, start: int) -> int:
    """Where in `rows` the group of `rows[start]` ends."""
    if len(groups) == 0:
        return len(rows)
    low, reach = start + 1, 8
    while start + reach < len(rows) and groups[rows[start + reach]] == groups[rows[start]]:
        low, reach = start + reach + 1, 4 * reach
    high = min(start + reach, len(rows))
    while low < high:
        middle = (low + high) // 2
        if groups[rows[middle]] == groups[rows[start]]:
            low = middle + 1
        else:
            high = middle
    return low


@kernel
def by_group(groups: np.ndarray) -> np.ndarray:
    rows, descents = np.empty(len(groups), np.uint32), 0
    for row in range(len(groups)):
        rows[row] = row
    for row in range(len(groups) - 1):
        descents += groups[row] > groups[row + 1]
    return sort_rows(rows, groups.copy()) if descents else rows


@kernel
def _boundaries(rows: np.ndarray, groups: np.ndarray, size: int) -> np.ndarray:
    starts, count = np.empty(len(rows) // size + 2, np.int64), 0
    starts[0] = 0
    while starts[count] < len(rows):
        starts[count + 1] = group_end(rows, groups, min(starts[count] + size, len(rows)) - 1)
        count += 1
    return starts[: count + 1]


def pieces(n_rows: int, groups: np.ndarray) -> list[np.ndarray]:
    """All rows, cut between groups into pieces for threads. There is always at least one piece."""
    if len(groups) == 0:
        return [np.arange(n_rows, dtype=np.uint32)]
    rows = by_group(groups)
    if n_rows < 2 * _ROWS_PER_PIECE:
        return [rows]
    return [rows[start:stop] for start, stop in pairwise(_boundaries(rows, groups, _ROWS_PER_PIECE).tolist())]


@inline
def _all_plain(shapes: np.ndarray, scores: np.ndarray, threshold: float, rows: np.ndarray) -> bool:
    """A quick test for the usual input, in which every row is valid and takes part."""
    sizes = absolute(coordinates_of(shapes, rows[0]))
    for row in rows:
        if not threshold <= scores[row] < np.inf:
            return False
        fetch(shapes, row + ROWS_AHEAD)
        sizes = sizes + absolute(coordinates_of(shapes, row))
    return total(sizes) <= LARGEST_COORDINATE


@kernel
def select(
    shapes: np.ndarray,
    scores: np.ndarray,
    counts: np.ndarray,
    threshold: float,
    as_weights: bool,
    rows: np.ndarray,
) -> tuple[int, int]:
    """Move the valid rows that reach the threshold to the front of `rows`, in order.

    Returns their number, and the lowest invalid row or -1. `as_weights` refuses a negative or infinite score.
    """
    least_score = max(threshold, 0.0) if as_weights else threshold
    if len(rows) and len(counts) == 0 and _all_plain(shapes, scores, least_score, rows):
        return len(rows), -1
    n_selected, invalid = 0, -1
    for index in range(len(rows)):
        row = rows[index]
        score = scores[row]
        if score < threshold:
            continue
        valid = (0.0 <= score < np.inf) if as_weights else score == score
        if valid and is_finite(shapes, row) and (len(counts) == 0 or counts[row] > 0):
            if n_selected < index:
                rows[index], rows[n_selected] = rows[n_selected], row
            n_selected += 1
        elif invalid < 0 or row < invalid:
            invalid = row
    return n_selected, invalid


def lowest_invalid(rows: Iterable[int]) -> int:
    """Combine what `select` reported for each piece."""
    return min((row for row in rows if row >= 0), default=-1)
