"""Joining the boxes of a level page into lines: the likeliest pairs first, and never one above another."""

import math
from typing import NamedTuple

import numpy as np

from quadnms.kernels.cpu.jit import inline, kernel
from quadnms.kernels.cpu.union_find import find, union

#: Each box proposes this many partners on each side: the best may turn out to belong to another line.
_PARTNERS = 3
#: A box this many heights long has its own slope trusted as much as the page's.
_TRUSTED_LENGTH = 6.0


class Boxes(NamedTuple):
    """Boxes in the frame of the page's text: centres, sizes, and the slope that each has left."""

    x: np.ndarray
    y: np.ndarray
    width: np.ndarray
    height: np.ndarray
    slope: np.ndarray


def find_lines(boxes: Boxes, blocks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the boxes in reading order, and the line at each place of that order. No line spans blocks."""
    by_y = np.lexsort((boxes.x, boxes.y, blocks))
    x, y, width, height, slope = (column[by_y] for column in boxes)
    blocks, count = blocks[by_y], len(by_y)
    costs, partners = np.full((count, 2 * _PARTNERS), np.inf), np.empty((count, 2 * _PARTNERS), np.int64)
    _propose(x, y, width, height, slope, blocks, costs, partners)
    proposals = np.argsort(costs, axis=None, kind="stable")[: np.isfinite(costs).sum()]
    lines, members = np.arange(count, dtype=np.int64), np.arange(count, dtype=np.int64)
    _join(x, y, width, height, proposals // (2 * _PARTNERS), partners.ravel()[proposals], lines, members)
    # A tall box, such as a drop capital or a logo, says little about where its line lies.
    weights = width / height + 1e-3
    levels = np.bincount(lines, y * weights)[lines] / np.bincount(lines, weights)[lines]
    order = np.lexsort((x - width / 2, lines, levels, blocks))
    lines = lines[order]
    return by_y[order], np.cumsum(np.diff(lines, prepend=lines[0]) != 0)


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
    x: np.ndarray,
    y: np.ndarray,
    width: np.ndarray,
    height: np.ndarray,
    slope: np.ndarray,
    blocks: np.ndarray,
    costs: np.ndarray,
    partners: np.ndarray,
) -> None:
    for box in range(len(x)):
        reach = 1.5 * height[box] + abs(slope[box]) * width[box]
        start = box
        while start and blocks[start - 1] == blocks[box] and y[box] - y[start - 1] <= reach:
            start -= 1
        for other in range(start, len(x)):
            if blocks[other] != blocks[box] or y[other] - y[box] > reach:
                break
            low, high = height[box], height[other]
            if low > high:
                low, high = high, low
            # Photographed pages bend, so two long boxes are compared along their own slope.
            trust, other_trust = width[box] / height[box], width[other] / height[other]
            trust, other_trust = trust * trust, other_trust * other_trust
            rise = (trust * slope[box] + other_trust * slope[other]) * (x[other] - x[box])
            offset = abs(y[other] - y[box] - rise / (trust + other_trust + _TRUSTED_LENGTH**2))
            if other == box or offset > high / 2:
                continue
            gap = abs(x[other] - x[box]) - (width[box] + width[other]) / 2
            cost = (
                offset / low + 0.5 * math.log(high / low) + (0.25 * math.log(1 + gap / low) if gap > 0 else 0)
            )
            partner, first = other, _PARTNERS if x[other] > x[box] else 0
            for slot in range(first, first + _PARTNERS):
                if cost < costs[box, slot]:
                    cost, costs[box, slot] = costs[box, slot], cost
                    partner, partners[box, slot] = partners[box, slot], partner


@kernel
def _join(
    x: np.ndarray,
    y: np.ndarray,
    width: np.ndarray,
    height: np.ndarray,
    firsts: np.ndarray,
    seconds: np.ndarray,
    lines: np.ndarray,
    members: np.ndarray,
) -> None:
    """`members` links each line's boxes in a ring."""
    for pair in range(len(firsts)):
        first, second = find(lines, firsts[pair]), find(lines, seconds[pair])
        if first != second and not _stacked(x, y, width, height, members, first, second):
            union(lines, first, second)
            members[first], members[second] = members[second], members[first]
    for box in range(len(lines)):
        lines[box] = find(lines, box)


@inline
def _stacked(
    x: np.ndarray,
    y: np.ndarray,
    width: np.ndarray,
    height: np.ndarray,
    members: np.ndarray,
    first: int,
    second: int,
) -> bool:
    """Tell whether a box of one line lies above or below a box of the other."""
    box, other = first, second
    while True:
        across, down = 2 * abs(x[box] - x[other]), 2 * abs(y[box] - y[other])
        if (across < width[box] or across < width[other]) and (down > height[box] or down > height[other]):
            return True
        other = members[other]
        if other == second:
            box = members[box]
            if box == first:
                return False
