"""Lines, across the whole page or along an order. Each initial and each vertical line is one of its own."""

from typing import NamedTuple

import numpy as np

from quadnms._core.call import Call
from quadnms._layout.boxes import Boxes, changes, median, weighted_median

#: A box is tall from this many heights of the page's text, and of the words on its line.
_TALL = 1.4
#: A box this many times wider than high is a word or a line, and never one letter.
_WORD_ASPECT = 1.3
#: Boxes this many times higher than wide are seldom one letter, and hardly ever.
_VERTICAL_ASPECT, SURELY_VERTICAL_ASPECT = 2.5, 5.0


class Lines(NamedTuple):
    """The boxes in reading order. At each place of it: the line, and whether an initial stands there."""

    order: np.ndarray
    ids: np.ndarray
    initials: np.ndarray


def order_lines(boxes: Boxes) -> Lines:
    """Read line by line from the top, and each line from the left."""
    lines = _find_lines(boxes)
    # A tall box, such as an initial or a logo, says little about where its line lies.
    weights = boxes.width / boxes.height + 1e-3
    levels = np.bincount(lines, boxes.y * weights)[lines] / np.bincount(lines, weights)[lines]
    vertical, initials = _find_tall(boxes, lines, levels)
    levels = np.where(initials, boxes.y - boxes.height / 2, levels)
    order = np.lexsort((boxes.left, lines, levels))
    alone = (vertical | initials)[order]
    begins = changes(lines[order]) | alone
    begins[1:] |= alone[:-1]
    return Lines(order, begins.cumsum() - 1, initials[order])


def cut_lines(boxes: Boxes, across: Lines, places: np.ndarray, parts: np.ndarray) -> Lines:
    """The lines of boxes in any reading order. `places` are theirs in `across`. No line has two `parts`."""
    x, y, width, height, _ = boxes
    ids, left, size = across.ids[places], boxes.left, median(height)
    low, high = np.minimum(height[1:], height[:-1]), np.maximum(height[1:], height[:-1])
    onwards, step = left[1:] > x[:-1], y[1:] - y[:-1]
    # Beside another column, one line's boxes may have joined two of its lines, and an initial leads none.
    level = (
        onwards
        & (abs(step) < 0.35 * low)
        & (high < _TALL * low)
        & (high < _VERTICAL_ASPECT * np.maximum(width[1:], width[:-1]))
    )
    begins = changes(parts)
    begins[1:] |= ~np.where(ids[1:] == ids[:-1], places[1:] > places[:-1], level)
    initials = begins & (height > _TALL * size) & (width < _WORD_ASPECT * height)
    if initials.any():
        initials &= np.append(onwards & (step < -0.2 * height[:-1]) & (height[1:] > size / 2), False)
        begins[1:] |= initials[:-1]
    return Lines(across.order[places], begins.cumsum() - 1, initials | across.initials[places])


def _find_lines(boxes: Boxes) -> np.ndarray:
    """Name each box's line by one of its boxes."""
    height = median(boxes.height)
    strips = np.floor((boxes.y - boxes.y.min()) / height)
    rows = np.lexsort((boxes.y, boxes.x, strips))
    starts = np.concatenate([changes(strips[rows]), [True]]).nonzero()[0]
    join_lines = Call("cpu").kernels("layout.lines").join_lines
    lines = np.empty(len(rows), np.int64)
    lines[rows] = rows[join_lines(np.array(boxes).take(rows, axis=1), starts, height)]
    return lines


def _find_tall(boxes: Boxes, lines: np.ndarray, levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Mark the vertical lines, and the initials: tall boxes that begin two or more lines of smaller text."""
    _, y, width, height, _ = boxes
    words = width >= _WORD_ASPECT * height
    upended = height >= SURELY_VERTICAL_ASPECT * width
    size = weighted_median(np.where(upended, width, height), np.maximum(width, height))
    tall = ~words & (height > _TALL * size)
    if not tall.any():
        return tall, tall
    word_height, word_start = np.zeros(len(y)), np.full(len(y), np.inf)
    np.maximum.at(word_height, lines[words], height[words])
    np.minimum.at(word_start, lines[words], boxes.x[words])
    tall &= height > _TALL * word_height[lines]
    mostly_vertical = height[upended].sum() > width[~upended].sum()
    vertical = tall & (height >= (_TALL if mostly_vertical else _VERTICAL_ASPECT) * width)

    rows = np.sort(levels[words])
    first, last = rows[changes(rows)].searchsorted([y - height / 2, y + height / 2])
    alone = np.bincount(lines)[lines] == 1
    leads = alone | ((word_height[lines] > 0) & (boxes.x < word_start[lines]))
    return vertical, tall & leads & (last - first >= 2)
