"""Joining the boxes of a level page into lines: the likeliest pairs first, and never one above another."""

import math

import numpy as np

from quadnms.kernels.cpu.runtime.jit import kernel

#: Each box proposes this many partners on each side: the best may turn out to belong to another line.
_PARTNERS = 3
#: It seeks them among this many boxes on each side, in each strip of the page one text height high.
#: A box that reaches across many strips, being tall or slanted, looks at fewer in each.
_NEIGHBOURS, _FEWEST_NEIGHBOURS = 16, 3
#: A box 6 heights long has its own slope trusted as much as the page's.
_PAGE_TRUST = 6.0**2
#: The kernels take the boxes, and the bounds of lines, as the rows of one array, which compiles fastest.
_X, _Y, _WIDTH, _HEIGHT, _SLOPE = range(5)
_LEFT, _RIGHT, _TOP, _BOTTOM, _LOWEST = range(5)


def join_lines(fields: np.ndarray, starts: np.ndarray, text_height: float) -> np.ndarray:
    """Name each box's line by one of its boxes. The boxes are sorted as `_propose` needs them."""
    (x, y, width, height, _), count = fields, starts[-1]
    costs, partners = np.full((count, 2 * _PARTNERS), np.inf), np.empty((count, 2 * _PARTNERS), np.int64)
    _propose(fields, starts, text_height, costs, partners)
    (proposals,) = (costs.ravel() < np.inf).nonzero()
    proposals = proposals[costs.take(proposals).argsort(kind="stable")]
    bounds = np.array([x - width / 2, -x - width / 2, y, -y, height])  # negated, a maximum is a minimum
    roots, members, sizes = np.arange(count), np.arange(count), np.ones(count, np.int64)
    _join(fields, proposals // (2 * _PARTNERS), partners.take(proposals), bounds, roots, members, sizes)
    return roots


@kernel
def _propose(
    boxes: np.ndarray, starts: np.ndarray, text_height: float, costs: np.ndarray, partners: np.ndarray
) -> None:
    """Keep each box's best partners on both sides.

    Boxes are sorted by strip and x, and `starts` holds where each strip begins, then the end.
    """
    strip = 0
    for box in range(starts[-1]):
        strip += box == starts[strip + 1]
        x, y, width, height = boxes[_X, box], boxes[_Y, box], boxes[_WIDTH, box], boxes[_HEIGHT, box]
        slope, trust = boxes[_SLOPE, box], (width / height) * (width / height)
        reach = 1.5 * height + abs(slope) * width
        share = min(3.0 * text_height / reach, 1.0)
        near, most = strip, max(int(_NEIGHBOURS * share * share), _FEWEST_NEIGHBOURS)
        while near and y - boxes[_Y, starts[near]] <= reach:
            near -= 1
        while near + 1 < len(starts):
            start, end = starts[near], starts[near + 1]
            middle, last = (box, box) if near == strip else (start, end)
            while middle < last:
                half = (middle + last) >> 1
                middle, last = (half + 1, last) if boxes[_X, half] < x else (middle, half)
            for other in range(max(middle - most, start), min(middle + most, end)):
                across, down = boxes[_X, other] - x, boxes[_Y, other] - y
                if other == box or abs(down) > reach:
                    continue
                other_width, other_height = boxes[_WIDTH, other], boxes[_HEIGHT, other]
                low, high = (height, other_height) if height < other_height else (other_height, height)
                # Photographed pages bend, so two long boxes are compared along their own slope.
                other_trust = (other_width / other_height) * (other_width / other_height)
                rise = (trust * slope + other_trust * boxes[_SLOPE, other]) * across
                offset = abs(down - rise / (trust + other_trust + _PAGE_TRUST))
                if offset > 0.5 * high:
                    continue
                gap = abs(across) - 0.5 * (width + other_width)
                if gap < -3.0 * high and offset > 0.25 * low:  # grown boxes of two close lines overlap
                    continue
                spread = (high / low) * (high / low) * (1.0 + gap / low if gap > 0.0 else 1.0)
                cost, partner = offset / low + 0.25 * math.log(spread), other
                # Equal boxes still have two sides, so that a pile of them stays in one piece.
                side = _PARTNERS if across > 0.0 or (across == 0.0 and other > box) else 0
                for slot in range(side, side + _PARTNERS):
                    if cost < costs[box, slot]:
                        cost, costs[box, slot] = costs[box, slot], cost
                        partner, partners[box, slot] = partners[box, slot], partner
            if boxes[_Y, start] - y > reach:  # the strips beyond lie wholly out of reach
                break
            near += 1


@kernel
def _join(
    boxes: np.ndarray,
    firsts: np.ndarray,
    seconds: np.ndarray,
    bounds: np.ndarray,
    roots: np.ndarray,
    members: np.ndarray,
    sizes: np.ndarray,
) -> None:
    """Join each pair's lines, unless a box of one lies above a box of the other.

    `members` links a line's boxes in a ring, and its root holds its size and `bounds`. The test walks the
    smaller line anyway, so that line takes its new root at once, and no tree of parents is needed.
    """
    refused = np.zeros(2 * len(roots), np.int64)  # two long lines are proposed to each other again and again
    for pair in range(len(firsts)):
        small, large = roots[firsts[pair]], roots[seconds[pair]]
        key = min(small, large) * (2**31 - 1) + max(small, large)
        if small == large or refused[key % len(refused)] == key:
            continue
        if sizes[small] > sizes[large]:
            small, large = large, small
        box, stacked = small, False
        for _ in range(sizes[small]):
            x, y, width, height = boxes[_X, box], boxes[_Y, box], boxes[_WIDTH, box], boxes[_HEIGHT, box]
            beside = x + 0.5 * width < bounds[_LEFT, large] or x - 0.5 * width > -bounds[_RIGHT, large]
            near = 0.5 * (height if height < bounds[_LOWEST, large] else bounds[_LOWEST, large])
            level = y - bounds[_TOP, large] <= near and -bounds[_BOTTOM, large] - y <= near
            other, untested = large, 0 if beside or level else sizes[large]
            while untested and not stacked:
                across, down = 2.0 * abs(x - boxes[_X, other]), 2.0 * abs(y - boxes[_Y, other])
                overlap = (across < width) | (across < boxes[_WIDTH, other])
                stacked = overlap & ((down > height) | (down > boxes[_HEIGHT, other]))
                other, untested = members[other], untested - 1
            if stacked:
                break
            box = members[box]
        if stacked:
            refused[key % len(refused)] = key
            continue
        for _ in range(sizes[small]):
            roots[box], box = large, members[box]
        members[small], members[large] = members[large], members[small]
        sizes[large] += sizes[small]
        for side in range(len(bounds)):
            if bounds[side, small] < bounds[side, large]:
                bounds[side, large] = bounds[side, small]
