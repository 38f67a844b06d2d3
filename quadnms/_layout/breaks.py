"""Where ordered boxes break into pieces of lines, or into paragraphs."""

import numpy as np

from quadnms._layout.boxes import changes, gaps_before, median
from quadnms._layout.levelling import Ordered
from quadnms._layout.lines import SURELY_VERTICAL_ASPECT

#: By default, in text heights: the widest gap within a piece of a line, and within a paragraph.
LINE_GAP, BLOCK_GAP = 1.0, 1.5
#: A paragraph ends where the step to the next line is this many times the usual one.
_PARAGRAPH_STEP = 1.3
#: Lines that differ this many times in height are in different print.
_OTHER_PRINT = 1.5
#: In text heights: the least indent, and how far a paragraph's last line stops short of its neighbour's end.
_INDENT, _SHORT = 0.5, 1.5


def split_lines(page: Ordered, max_gap: float) -> np.ndarray:
    """Mark the boxes that begin a line, or follow a gap of more than `max_gap` heights."""
    heights, gaps = page.boxes.height, gaps_before(page.boxes, page.lines.ids)
    # A comma, or a word without ascenders, is lower than its text. The words close to it tell the height.
    apart = gaps > np.maximum(heights, np.roll(heights, 1))
    heights = np.maximum.reduceat(heights, np.flatnonzero(apart))[np.cumsum(apart) - 1]
    return np.isinf(gaps) | (gaps > max_gap * np.maximum(heights, np.roll(heights, 1)))


def split_paragraphs(page: Ordered, max_gap: float) -> np.ndarray:
    """Mark the boxes that begin a paragraph. Lines more than `max_gap` heights apart are never in one."""
    boxes, lines = page.boxes, page.lines.ids
    starts = np.flatnonzero(changes(lines))
    left, right = boxes.left[starts], np.maximum.reduceat(boxes.right, starts)
    weights = boxes.width / boxes.height + 1e-3
    y, height = (
        np.bincount(lines, v * weights) / np.bincount(lines, weights) for v in (boxes.y, boxes.height)
    )

    # Each of these compares a line with the next.
    step, indent, longer = np.diff(y), np.diff(left), np.diff(right)
    low, high = np.minimum(height[:-1], height[1:]), np.maximum(height[:-1], height[1:])
    parts = page.parts[starts]
    same_part = np.diff(parts) == 0
    joined = same_part & (parts[1:] < 0) & (step > 0) & (left[1:] < right[:-1]) & (left[:-1] < right[1:])
    joined &= (high < _OTHER_PRINT * low) & (step - (low + high) / 2 <= max_gap * low)
    if joined.any():
        size = np.maximum((low + high) / 2 / median(height), 1)  # large print has long steps
        joined &= step <= _PARAGRAPH_STEP * median((step / size)[joined]) * size
    centred, flush_right = abs(indent + longer) < _INDENT * low, abs(longer) < _INDENT * low
    outdent_next = _of_next(joined & (indent < -_INDENT * low))
    after_short = longer > _SHORT * low
    # The last line of a hanging paragraph is indented too, but stops short of the one before it.
    ends = (indent > _INDENT * low) & ~centred & (after_short | (outdent_next & (longer > -_SHORT * low)))
    if 2 * flush_right[joined].sum() > joined.sum():  # a short line says something only in justified text
        ends |= after_short & _of_next(joined & flush_right)
    joined &= ~ends
    vertical = boxes.height[starts] >= SURELY_VERTICAL_ASPECT * (right - left)
    initials = page.lines.initials[starts] & ~vertical
    joined = (joined & ~initials[1:]) | (same_part & (initials[:-1] | (parts[1:] >= 0)))
    begins = np.zeros(len(lines), bool)
    begins[starts] = np.append(True, ~joined)
    return begins


def _of_next(flags: np.ndarray) -> np.ndarray:
    return np.append(flags, False)[1:]
