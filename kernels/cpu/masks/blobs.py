"""The connected blobs of a mask, as runs of pixels. Masks are packed, 64 pixels to a word."""

from typing import NamedTuple

import numpy as np

from quadnms._core.settings import get_work_limit, too_much_work
from quadnms.kernels.cpu.primitives.union_find import union
from quadnms.kernels.cpu.runtime.budget import spend, without_limit
from quadnms.kernels.cpu.runtime.jit import kernel
from quadnms.kernels.cpu.runtime.lanes import count_bits, lowest_bit

#: Pixels `first` to `last` of a row, both included.
RUN = np.dtype([(name, np.int64) for name in ("row", "first", "last", "blob")], align=True)
#: A blob's enclosing pixels, its number of pixels, and how many rows the blobs before it have.
BLOB = np.dtype(
    [(name, np.int64) for name in ("left", "top", "right", "bottom", "area", "start")], align=True
)

#: More than an ordinary page has, so that no limit refuses one.
_FREE_RUNS = 100_000
_ONE, _LAST = np.uint64(1), np.uint64(63)


class Labels(NamedTuple):
    """Runs in raster order, and blobs in the order of their first pixels."""

    runs: np.ndarray
    blobs: np.ndarray
    #: The sum of the blobs' heights.
    n_rows: int


def find_blobs(
    bits: np.ndarray,
    width: int,
    *,
    diagonal: bool,
    opening: bool = False,
    dilation: bool = False,
    steps_per_run: int = 1,
) -> Labels:
    """Label the `bits` of `threshold`, after a 3 x 3 opening and a 2 x 2 dilation if asked.

    Pixels are 8-connected with `diagonal`, and otherwise 4-connected. `steps_per_run` is what the caller's
    work on a run takes from the work limit.
    """
    if opening:
        inside = np.full(bits.shape[1], ~np.uint64(0))
        inside[-1] = (1 << width % 64) - 1
        bits = _spread(~_spread(~bits & inside) & inside)
    edges = np.empty(bits.size, np.int64)
    n_runs = _find_edges(bits.view(np.int64).reshape(-1), width, int(dilation), edges) // 2
    if (n_runs - _FREE_RUNS) * steps_per_run > get_work_limit():
        raise too_much_work(
            f"a map's rows cross {n_runs:,} separate stretches of text. The likely cause is an untrained "
            "network, or too low a threshold for pixels"
        )
    runs, blobs = np.empty(n_runs, RUN), np.empty(n_runs, BLOB)
    n_blobs, n_rows = without_limit(
        _label, edges, bits.shape[1], int(diagonal), np.arange(n_runs), runs, blobs
    )
    return Labels(runs, blobs[:n_blobs], n_rows)


def outlines(labels: Labels) -> tuple[np.ndarray, np.ndarray]:
    """Each blob's first and last pixel in each of its rows, as `tightest_rectangles` takes them.

    Runs with `first` above `last` are left out, and a row of nothing else has the ends inf and -inf.
    """
    ends, stops = np.empty(2 * labels.n_rows, np.complex128), np.empty(len(labels.blobs), np.int64)
    _record_ends(labels.runs, labels.blobs, ends, stops)
    return ends, stops


def _spread(bits: np.ndarray) -> np.ndarray:
    """Grow by one pixel in all directions. Every row ends in a clear bit, so it never reaches the next."""
    words = bits.reshape(-1)
    wide = words | words << _ONE | words >> _ONE
    wide[1:] |= words[:-1] >> _LAST
    wide[:-1] |= words[1:] << _LAST
    wide = wide.reshape(bits.shape)
    grown = wide.copy()
    grown[1:] |= wide[:-1]
    grown[:-1] |= wide[1:]
    return grown


@kernel
def _find_edges(words: np.ndarray, width: int, dilation: int, edges: np.ndarray) -> int:
    """Set a bit wherever a row of the mask changes, up to just past its end, and count those bits."""
    count, row_size = 0, width // 64 + 1
    for start in range(0, len(words), row_size):
        up, carry, last_bit = min(start, dilation * row_size), 0, 0
        for index in range(start, start + row_size):
            plain = words[index] | words[index - up]
            word = plain | plain << dilation | carry
            if index == start + row_size - 1:
                word &= (1 << (width & 63)) - 1
            changes = edges[index] = word ^ (word << 1 | last_bit)
            carry, last_bit = plain >> 63 & dilation, word >> 63 & 1
            count += count_bits(changes)
    return count


@kernel
def _label(
    edges: np.ndarray,
    row_size: int,
    reach: int,
    parents: np.ndarray,
    runs: np.ndarray,
    blobs: np.ndarray,
    meter: np.ndarray,
) -> tuple[int, int]:
    """`edges` has a bit where a row changes. Runs of neighbouring rows touch if they are within `reach`."""
    count = above = np.int64(0)
    first, row = -1, 0
    for index in range(len(edges)):
        word = edges[index]
        while word:
            while index >= (row + 1) * row_size:
                row += 1
            column = (index - row * row_size) * 64 + lowest_bit(word)
            word &= word - 1
            if first < 0:
                first = column
                continue
            run = runs[count]
            run.row, run.first, run.last = row, first, column - 1
            while above < count:
                other = runs[above]
                if other.row == row - 1 and other.last >= first - reach:
                    if other.first >= column + reach:
                        break
                    union(parents, above, count)
                    if other.last >= column:  # it may touch the next run too
                        break
                elif other.row == row:
                    break
                above += 1
            first = -1
            count += 1
            if not spend(meter, 1):
                return 0, 0
    n_blobs = 0
    for index in range(count):  # a parent is never after its child, so its blob is known
        if not spend(meter, 1):
            return 0, 0
        run, parent = runs[index], parents[index]
        run.blob = n_blobs if parent == index else runs[parent].blob
        blob = blobs[run.blob]
        if parent == index:
            blob.left, blob.top, blob.right, blob.area = run.first, run.row, run.last, 0
            n_blobs += 1
        blob.left, blob.right = min(blob.left, run.first), max(blob.right, run.last)
        blob.bottom = run.row
        blob.area += run.last - run.first + 1
    n_rows = 0
    for index in range(n_blobs):
        blob = blobs[index]
        blob.start = n_rows
        n_rows += blob.bottom - blob.top + 1
    return n_blobs, n_rows


@kernel
def _record_ends(runs: np.ndarray, blobs: np.ndarray, ends: np.ndarray, stops: np.ndarray) -> None:
    for place in range(len(ends)):
        ends[place] = -np.inf if place & 1 else np.inf
    for index in range(len(blobs)):
        blob = blobs[index]
        stops[index] = 2 * (blob.start + blob.bottom - blob.top + 1)
    for run in runs:
        if run.first <= run.last:
            blob = blobs[run.blob]
            place = 2 * (blob.start + run.row - blob.top)
            if run.first < ends[place].real:
                ends[place] = complex(run.first, run.row)
            ends[place + 1] = complex(run.last, run.row)
