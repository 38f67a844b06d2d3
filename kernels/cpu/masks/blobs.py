"""The 8-connected blobs of a mask, as runs of pixels. Masks are packed, 64 pixels to a word."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from quadnms.kernels.cpu.primitives.union_find import union
from quadnms.kernels.cpu.runtime.jit import kernel

_ONE, _LAST = np.uint64(1), np.uint64(63)


def find_blobs(mask: np.ndarray, opening: bool, dilation: bool) -> tuple[np.ndarray, np.ndarray]:
    """Label a boolean (H, W) mask, after a 3 x 3 opening and a 2 x 2 dilation if asked.

    Returns the runs (R, 4) in raster order, as row, first column, last column and the blob's next run or -1,
    and each blob's first run.
    """
    bits = _pack(mask)
    if opening or dilation:
        inside = _pack(np.ones((1, mask.shape[1]), bool))
        if opening:
            eroded = ~_spread(~bits & inside, both_ways=True) & inside
            bits = _spread(eroded, both_ways=True) & inside
        if dilation:
            bits = _spread(bits, both_ways=False) & inside
    edges = bits ^ _moved_right(bits)
    n_runs = _count_bits(edges.reshape(-1)) // 2
    runs, parents = np.empty((n_runs, 4), np.int64), np.arange(n_runs, dtype=np.int64)
    _link_runs(edges, runs, parents)
    return runs, np.flatnonzero(parents == np.arange(n_runs))


def _pack(mask: np.ndarray) -> np.ndarray:
    """Every row ends in a clear bit, so that its last run ends, and a shift never reaches the next row."""
    height, width = mask.shape
    packed = np.zeros((height, (width // 64 + 1) * 8), np.uint8)
    packed[:, : (width + 7) // 8] = np.packbits(mask, axis=1, bitorder="little")
    return packed.view("<u8")


def _moved_right(bits: np.ndarray) -> np.ndarray:
    words = bits.reshape(-1)
    moved = words << _ONE
    moved[1:] |= words[:-1] >> _LAST
    return moved.reshape(bits.shape)


def _spread(bits: np.ndarray, both_ways: bool) -> np.ndarray:
    """Grow by one pixel to the right and down, or in all directions."""
    wide = bits | _moved_right(bits)
    if both_ways:
        wide |= bits >> _ONE
        wide[:, :-1] |= bits[:, 1:] << _LAST
    grown = wide.copy()
    grown[1:] |= wide[:-1]
    if both_ways:
        grown[:-1] |= wide[1:]
    return grown


@kernel
def _count_bits(words: np.ndarray) -> int:
    count = 0
    for index in range(len(words)):
        word = words[index]
        while word:
            word &= word - _ONE
            count += 1
    return count


@kernel
def _link_runs(edges: np.ndarray, runs: np.ndarray, parents: np.ndarray) -> None:
    run, above, inside = 0, 0, False
    for row in range(edges.shape[0]):
        row_start = run
        for index in range(edges.shape[1]):
            word = edges[row, index]
            while word:
                column = index * 64 + np.int64(trailing_zeros(word))
                word &= word - _ONE
                inside = not inside
                if inside:
                    runs[run, 0], runs[run, 1], runs[run, 3] = row, column, -1
                    continue
                runs[run, 2] = column - 1
                while above < row_start and runs[above, 2] < runs[run, 1] - 1:
                    above += 1
                touching = above
                while touching < row_start and runs[touching, 1] <= column:
                    union(parents, touching, run)
                    touching += 1
                run += 1
        above = row_start
    # A parent is never after its child, so one pass forward finds every root.
    for run in range(len(runs)):
        parents[run] = parents[parents[run]]
    for run in range(len(runs) - 1, -1, -1):
        root = parents[run]
        if root != run:
            runs[run, 3], runs[root, 3] = runs[root, 3], run
