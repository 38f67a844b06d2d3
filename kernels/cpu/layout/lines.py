"""Joining the boxes of a level page into lines: the likeliest pairs first, and never one above another."""

import math
from typing import NamedTuple

import numpy as np

from quadnms.kernels.cpu.primitives.union_find import find, union
from quadnms.kernels.cpu.runtime.jit import inline, kernel

#: Each box proposes this many partners on each side: the best may turn out to belong to another line.
_PARTNERS = 3
#: It seeks them among this many boxes on each side, in each strip of the page one text height high.
_NEIGHBOURS = 64
#: A box this many heights long has its own slope trusted as much as the page's.
_TRUSTED_LENGTH = 6.0


class Boxes(NamedTuple):
    """Boxes in the frame of the page's text: centres, sizes, and the slope that each has left."""

    x: np.ndarray
    y: np.ndarray
    width: np.ndarray
    height: np.ndarray
    slope: np.ndarray


#: `Boxes` as a plain tuple, which Numba takes much faster than a named one.
_Columns = tuple[np.ndarray, ...]


def find_lines(boxes: Boxes, blocks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the boxes in reading order, and the line at each place of that order. No line spans blocks."""
    strips = np.floor((boxes.y - boxes.y.min()) / np.median(boxes.height))
    rows = np.lexsort((boxes.y, boxes.x, strips, blocks))
    x, y, width, height, _ = columns = tuple(column[rows] for column in boxes)
    blocks, count = blocks[rows], len(rows)
    begins = (np.diff(strips[rows]) != 0) | (np.diff(blocks) != 0)
    starts = np.flatnonzero(np.concatenate([[True], begins, [True]]))
    costs, partners = np.full((count, 2 * _PARTNERS), np.inf), np.empty((count, 2 * _PARTNERS), np.int64)
    _propose(columns, blocks, starts, costs, partners)
    proposals = np.argsort(costs, axis=None, kind="stable")[: np.isfinite(costs).sum()]
    bounds = np.stack([x - width / 2, -x - width / 2, y, -y, height], 1)  # negated, a maximum is a minimum
    lines = _join(columns, proposals // (2 * _PARTNERS), partners.ravel()[proposals], bounds)
    # A tall box, such as a drop capital or a logo, says little about where its line lies.
    weights = width / height + 1e-3
    levels = np.bincount(lines, y * weights)[lines] / np.bincount(lines, weights)[lines]
    order = np.lexsort((x - width / 2, lines, levels, blocks))
    lines = lines[order]
    return rows[order], np.cumsum(np.diff(lines, prepend=lines[0]) != 0)


def gaps_before(boxes: Boxes, order: np.ndarray, lines: np.ndarray) -> np.ndarray:
    """For each place of an order, the space since its line's earlier boxes. Infinite at a line's start."""
    gaps = np.empty(len(order))
    _gaps((boxes.x - boxes.width / 2)[order], (boxes.x + boxes.width / 2)[order], lines, gaps)
    return gaps


@kernel
def _gaps(left: np.ndarray, right: np.ndarray, lines: np.ndarray, gaps: np.ndarray) -> None:
    end = -math.inf
    for place in range(len(lines)):
        if lines[place] != lines[place - 1]:
            end = -math.inf
        gaps[place] = left[place] - end
        end = right[place] if right[place] > end else end


@kernel
def _propose(
    boxes: _Columns, blocks: np.ndarray, starts: np.ndarray, costs: np.ndarray, partners: np.ndarray
) -> None:
    """Boxes are sorted by block, strip and x, and `starts` holds where each strip begins, then the end."""
    x, y, width, height, slope = boxes
    n_strips = len(starts) - 1
    for strip in range(n_strips):
        for box in range(starts[strip], starts[strip + 1]):
            reach = 1.5 * height[box] + abs(slope[box]) * width[box]
            _propose_from(boxes, box, reach, box, starts[strip], starts[strip + 1], costs, partners)
            for step in (-1, 1):
                near = strip + step
                while 0 <= near < n_strips and blocks[starts[near]] == blocks[box]:
                    start, end = starts[near], starts[near + 1]
                    middle = start + np.searchsorted(x[start:end], x[box])
                    _propose_from(boxes, box, reach, middle, start, end, costs, partners)
                    if abs(y[start] - y[box]) > reach:  # the strips beyond lie wholly out of reach
                        break
                    near += step


@inline
def _propose_from(
    boxes: _Columns,
    box: int,
    reach: float,
    middle: int,
    start: int,
    end: int,
    costs: np.ndarray,
    partners: np.ndarray,
) -> None:
    """Keep a box's best partners among those of one strip that lie around the place `middle`."""
    x, y, width, height, slope = boxes
    for other in range(max(start, middle - _NEIGHBOURS), min(end, middle + _NEIGHBOURS)):
        if other == box or abs(y[other] - y[box]) > reach:
            continue
        low, high = height[box], height[other]
        if low > high:
            low, high = high, low
        # Photographed pages bend, so two long boxes are compared along their own slope.
        trust, other_trust = width[box] / height[box], width[other] / height[other]
        trust, other_trust = trust * trust, other_trust * other_trust
        rise = (trust * slope[box] + other_trust * slope[other]) * (x[other] - x[box])
        offset = abs(y[other] - y[box] - rise / (trust + other_trust + _TRUSTED_LENGTH**2))
        if offset > high / 2:
            continue
        gap = abs(x[other] - x[box]) - (width[box] + width[other]) / 2
        cost = offset / low + 0.5 * math.log(high / low) + (0.25 * math.log(1 + gap / low) if gap > 0 else 0)
        # Equal boxes still have two sides, so that a pile of them stays in one piece.
        partner, first = other, _PARTNERS if (x[other], other) > (x[box], box) else 0
        for slot in range(first, first + _PARTNERS):
            if cost < costs[box, slot]:
                cost, costs[box, slot] = costs[box, slot], cost
                partner, partners[box, slot] = partners[box, slot], partner


@kernel
def _join(boxes: _Columns, firsts: np.ndarray, seconds: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """Return each box's line. `members` links a line's boxes in a ring, and its root holds its `bounds`."""
    count = len(bounds)
    lines, members, sizes = np.arange(count), np.arange(count), np.ones(count, np.int64)
    for pair in range(len(firsts)):
        small, large = find(lines, firsts[pair]), find(lines, seconds[pair])
        if sizes[small] > sizes[large]:
            small, large = large, small
        if small != large and not _stacked(boxes, members, bounds, small, large):
            union(lines, small, large)
            members[small], members[large] = members[large], members[small]
            root = find(lines, small)
            sizes[root] = sizes[small] + sizes[large]
            for side in range(bounds.shape[1]):
                bounds[root, side] = min(bounds[small, side], bounds[large, side])
    for box in range(count):
        lines[box] = find(lines, box)
    return lines


@inline
def _stacked(boxes: _Columns, members: np.ndarray, bounds: np.ndarray, small: int, large: int) -> bool:
    """Tell whether a box of one line lies above or below a box of the other."""
    x, y, width, height, _ = boxes
    left, right, top, bottom = bounds[large, 0], -bounds[large, 1], bounds[large, 2], -bounds[large, 3]
    box = small
    while True:
        beside = x[box] + width[box] / 2 < left or x[box] - width[box] / 2 > right
        level = 2 * max(y[box] - top, bottom - y[box]) <= min(height[box], bounds[large, 4])
        other = large
        while not (beside or level):
            across, down = 2 * abs(x[box] - x[other]), 2 * abs(y[box] - y[other])
            if across < max(width[box], width[other]) and down > min(height[box], height[other]):
                return True
            other = members[other]
            if other == large:
                break
        box = members[box]
        if box == small:
            return False
