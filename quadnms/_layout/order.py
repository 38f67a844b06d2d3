"""Putting lines in order, with a line of its own for each initial and each vertical line."""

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


def order_lines(boxes: Boxes, blocks: np.ndarray) -> Lines:
    """Read block by block, line by line from the top, and each line from the left."""
    lines = _find_lines(boxes, blocks)
    # A tall box, such as an initial or a logo, says little about where its line lies.
    weights = boxes.width / boxes.height + 1e-3
    levels = np.bincount(lines, boxes.y * weights)[lines] / np.bincount(lines, weights)[lines]
    vertical, initials = _find_tall(boxes, blocks, lines, levels)
    levels = np.where(initials, boxes.y - boxes.height / 2, levels)
    order = np.lexsort((boxes.left, lines, levels, blocks))
    alone = (vertical | initials)[order]
    begins = changes(lines[order]) | alone
    begins[1:] |= alone[:-1]
    return Lines(order, np.cumsum(begins) - 1, initials[order])


def _find_lines(boxes: Boxes, blocks: np.ndarray) -> np.ndarray:
    """Name each box's line by one of its boxes. No line spans blocks."""
    strips = np.floor((boxes.y - boxes.y.min()) / median(boxes.height))
    rows = np.lexsort((boxes.y, boxes.x, strips, blocks))
    starts = np.append(np.flatnonzero(changes(strips[rows]) | changes(blocks[rows])), len(rows))
    join_lines = Call("cpu").kernels("layout.lines").join_lines
    lines = np.empty(len(rows), np.int64)
    lines[rows] = rows[join_lines(np.array(boxes).take(rows, axis=1), blocks[rows], starts)]
    return lines


def _find_tall(
    boxes: Boxes, blocks: np.ndarray, lines: np.ndarray, levels: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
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

    # Complex numbers sort by their real parts first, so each box counts the lines of its own block.
    rows = np.unique((blocks + 1j * levels)[words])
    first, last = (np.searchsorted(rows, blocks + 1j * (y + side * height / 2)) for side in (-1, 1))
    alone = np.bincount(lines)[lines] == 1
    leads = alone | ((word_height[lines] > 0) & (boxes.x < word_start[lines]))
    return vertical, tall & leads & (last - first >= 2)
