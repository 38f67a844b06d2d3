"""Splitting a level page at its gutters, into blocks that are read one after another. Plain NumPy."""

from typing import NamedTuple

import numpy as np

from quadnms.kernels.cpu.layout.lines import Boxes, gaps_before

#: A gutter is this many word spaces wide, and within these many text heights.
_GUTTER_SPACES, _GUTTER_HEIGHTS = 1.5, (0.4, 1.5)
#: Running text comes in phrases of at least this many heights. Table cells, prices and bullets are shorter.
_PROSE_HEIGHTS = 6.0
#: More columns than this of such short phrases are a table, however even.
_SHORT_COLUMNS = 3
#: A gap that runs down this many rows of running text is no accident.
_SURE_ROWS = 8


class _Phrases(NamedTuple):
    """Stretches of a line with no gap as wide as a gutter."""

    left: np.ndarray
    right: np.ndarray
    y: np.ndarray
    prose: np.ndarray


def find_blocks(boxes: Boxes, order: np.ndarray, lines: np.ndarray) -> np.ndarray:
    """Number each box's block in reading order, given the page's order and lines read straight across."""
    height = float(np.median(boxes.height))
    gaps = gaps_before(boxes, order, lines)
    spaces = gaps[gaps < _GUTTER_HEIGHTS[1] * height]
    # Boxes of whole lines have no word spaces: what lies between them may be the gutter itself.
    space = np.median(spaces) if 2 * len(spaces) > len(gaps) else 0
    gutter = float(np.clip(_GUTTER_SPACES * space, *np.multiply(_GUTTER_HEIGHTS, height)))
    begins = gaps >= gutter * np.maximum(boxes.height[order] / height, 1)  # large print has wide spaces
    starts = np.flatnonzero(begins)
    left = (boxes.x - boxes.width / 2)[order[starts]]
    right = np.maximum.reduceat((boxes.x + boxes.width / 2)[order], starts)
    y = np.add.reduceat(boxes.y[order], starts) / np.diff(starts, append=len(order))
    phrases = _Phrases(left, right, y, right - left >= _prose_length(right - left, lines[starts], height))

    phrase_blocks = np.empty(len(starts), np.int64)
    waiting, n_blocks = [np.argsort(y, kind="stable")], 0
    while waiting:
        members = waiting.pop()
        parts = _split(_Phrases(*(column[members] for column in phrases)), gutter, height)
        waiting += [members[part] for part in reversed(parts) if len(part)]
        if not parts:
            phrase_blocks[members], n_blocks = n_blocks, n_blocks + 1
    blocks = np.empty(len(order), np.int64)
    blocks[order] = phrase_blocks[np.cumsum(begins) - 1]
    return blocks


def _prose_length(lengths: np.ndarray, lines: np.ndarray, height: float) -> float:
    """The least length of running text. It is less where a page has only a few columns of even lines."""
    typical, longest = np.quantile(lengths, (0.25, 0.9))
    even = typical >= 0.6 * longest and np.median(np.bincount(lines)) <= _SHORT_COLUMNS
    return min(_PROSE_HEIGHTS * height, 0.6 * longest if even else np.inf)


def _split(phrases: _Phrases, gutter: float, height: float) -> list[np.ndarray]:
    """Return what lies above, left of, right of and below the longest gutter, or nothing if there is none."""
    left, right, y, prose = phrases
    if prose.sum() < 4:
        return []
    best: list[np.ndarray] = []
    best_length = 0
    edges = np.unique(np.ceil(right / (gutter / 4))) * (gutter / 4)
    for x in edges[(edges >= np.sort(right[prose])[1]) & (edges + gutter <= np.sort(left[prose])[-2])]:
        on_left, on_right = right <= x, left >= x + gutter
        walls = np.concatenate([[-1], np.flatnonzero(~(on_left | on_right)), [len(y)]])
        for wall in np.flatnonzero(np.diff(walls) > max(best_length + 1, 4)):
            beside = np.arange(walls[wall] + 1, walls[wall + 1])
            first, second = beside[on_left[beside]], beside[on_right[beside]]
            if len(beside) > best_length and _are_columns(phrases, first, second, height):
                best, best_length = [beside, first, second], len(beside)
    if not best:
        return []
    beside, first, second = best
    start, end = _without_headers(phrases, beside, second, height)
    columns = [side[(side >= start) & (side < end)] for side in (first, second)]
    return [np.arange(start), *columns, np.arange(end, len(y))]


def _are_columns(phrases: _Phrases, first: np.ndarray, second: np.ndarray, height: float) -> bool:
    """Tell whether both sides hold lines of running text, next to each other, and not by chance."""
    whole = len(first) + len(second) == len(phrases.y)
    first, second = first[phrases.prose[first]], second[phrases.prose[second]]
    if min(len(first), len(second)) < 2:
        return False
    first_y, second_y = phrases.y[first], phrases.y[second]
    if min(first_y[-1], second_y[-1]) - max(first_y[0], second_y[0]) < -height / 2:
        return False
    n_rows = 1 + min((np.diff(first_y) > height / 2).sum(), (np.diff(second_y) > height / 2).sum())
    if n_rows < 2 or n_rows >= _SURE_ROWS:
        return bool(n_rows >= _SURE_ROWS)
    # Gaps can line up by chance over a few of a block's rows, but the text after them does not start flush.
    starts = np.sort(phrases.left[second])
    n_flush = (np.searchsorted(starts, starts + height / 2) - np.arange(len(starts))).max()
    wide = starts[0] - phrases.right[first].max() >= _GUTTER_HEIGHTS[1] * height
    return bool(n_flush >= 3 or (whole and wide))


def _without_headers(
    phrases: _Phrases, beside: np.ndarray, second: np.ndarray, height: float
) -> tuple[int, int]:
    """Narrow a range of phrases past a first and a last row that stand apart and do not begin a column."""
    start, end = int(beside[0]), int(beside[-1]) + 1
    steps = np.diff(phrases.y[beside])
    breaks = np.flatnonzero(steps > height / 2)
    if len(breaks) < 3:
        return start, end
    apart = max(2 * height, 1.5 * float(np.median(steps[breaks])))
    flush = second[phrases.left[second] < np.quantile(phrases.left[second], 0.25) + 2 * height]
    if steps[breaks[0]] > apart and flush[0] > beside[breaks[0]]:
        start = int(beside[breaks[0]]) + 1
    if steps[breaks[-1]] > apart and flush[-1] <= beside[breaks[-1]]:
        end = int(beside[breaks[-1]]) + 1
    return start, end
