"""Cutting the lines that run across a page into phrases, wherever a gutter may pass."""

from typing import NamedTuple

import numpy as np

from quadnms._layout.boxes import Boxes, find_ceilings, gaps_before, median, quantile

#: A gap is wide from this many word spaces, and within these many text heights.
_WIDE_SPACES, WIDE_HEIGHTS = 1.5, (0.4, 1.5)
#: Running text comes in phrases of at least this many heights. Table cells, prices and bullets are shorter.
_PROSE_HEIGHTS = 6.0
#: A box this many heights long is a line. Its detector would have taken in the next word too.
_LINE_HEIGHTS = 10.0
#: A heading's print is at least this many times the text's.
_HEADING = 1.5
#: More columns than this of short phrases are a table, however even.
_SHORT_COLUMNS = 3
#: A gap is roomy from this many word spaces.
_ROOMY_SPACES = 1.2
#: Words do not start flush on this many lines by chance, where a roomy gap counts one and a half times.
#: Flush is within three steps of this many heights.
_FLUSH_LINES, _FLUSH_STEP = 10, 1 / 6


class Phrases(NamedTuple):
    """Stretches of a line that no gutter crosses. `prose` marks those as long as running text."""

    left: np.ndarray
    right: np.ndarray
    y: np.ndarray
    height: np.ndarray
    prose: np.ndarray

    def take(self, rows: np.ndarray | slice) -> "Phrases":
        return Phrases(*(field[rows] for field in self))


def find_phrases(boxes: Boxes, lines: np.ndarray, height: float) -> tuple[Phrases, np.ndarray]:
    """Return the phrases of boxes in reading order, and each box's phrase."""
    begins = _find_breaks(boxes, lines, height)
    starts, labels = np.flatnonzero(begins), np.cumsum(begins) - 1
    left, right = boxes.left[starts], np.maximum.reduceat(boxes.right, starts)
    y, heights = (np.bincount(labels, values) / np.bincount(labels) for values in (boxes.y, boxes.height))
    prose = right - left >= np.maximum(_prose_length(right - left, lines[starts], height), 2 * heights)
    return Phrases(left, right, y, heights, prose), labels


def _find_breaks(boxes: Boxes, lines: np.ndarray, height: float) -> np.ndarray:
    """Mark the boxes after a gap that is no word space: it is wide, ends a line, or runs straight down."""
    gaps, sizes = gaps_before(boxes, lines), np.maximum(boxes.height, height)
    long = boxes.width >= _LINE_HEIGHTS * sizes
    begins = long.copy()
    begins[1:] |= long[:-1]
    if _are_whole_lines(boxes, gaps, sizes):
        begins |= boxes.height < _HEADING * height  # only a heading may still come in words
    spaces = gaps[~begins & (gaps < WIDE_HEIGHTS[1] * height)]
    space = median(spaces) if 2 * len(spaces) > len(gaps) else 0.0
    wide = min(max(_WIDE_SPACES * space / height, WIDE_HEIGHTS[0]), WIDE_HEIGHTS[1])
    begins |= gaps >= wide * sizes  # large print has wide spaces
    if begins.all():
        return begins
    roomy = begins | (gaps > _ROOMY_SPACES * max(space, _FLUSH_STEP * height))
    # Justified text ends flush too, which a mirror turns into starting flush.
    ends_flush = _start_flush(boxes._replace(x=-boxes.x), np.roll(roomy, -1), height)
    flush = (_start_flush(boxes, roomy, height) | np.roll(ends_flush, 1)) & ~begins
    if 2 * flush.sum() > (~begins).sum() and len(spaces) > 2 * begins.sum():
        flush &= roomy  # on a grid of characters every gap runs straight down
    return begins | flush


def _are_whole_lines(boxes: Boxes, gaps: np.ndarray, sizes: np.ndarray) -> bool:
    """Tell whether most of the text is in long boxes, and few short ones follow each other as words do."""
    short = boxes.width < _PROSE_HEIGHTS * sizes
    n_spaces = (short[1:] & short[:-1] & (gaps < WIDE_HEIGHTS[1] * sizes)[1:]).sum()
    return bool(2 * boxes.width[short].sum() < boxes.width.sum() and 6 * n_spaces < len(gaps))


def _start_flush(boxes: Boxes, roomy: np.ndarray, height: float) -> np.ndarray:
    """Mark the boxes that start at a channel where many others do. `roomy` ones follow over a space."""
    rows = np.argsort(boxes.y, kind="stable")
    left, right = (edge[rows] / (_FLUSH_STEP * height) for edge in (boxes.left, boxes.right))
    cells = np.rint(left)[:, None] + np.arange(-2, 3)
    places = np.unique(cells)
    probes = np.searchsorted(places, cells)
    ceilings = find_ceilings(probes[:, -1] + 1, np.searchsorted(places, right - 1), probes)
    names, channels = np.unique((ceilings * len(places) + probes).ravel(), return_inverse=True)
    channels = channels.reshape(cells.shape)
    # The outer probes have no vote, but let a box that is a little out of line follow the others.
    votes, roomy_votes = channels[:, 1:-1].ravel(), channels[roomy[rows], 1:-1].ravel()
    n_flush, n_roomy = (np.bincount(each, minlength=len(names)) for each in (votes, roomy_votes))
    sure = n_flush + n_roomy / 2 >= _FLUSH_LINES
    # A roomy gutter ends with its last roomy gap. A word space beyond that lines up by chance.
    top, bottom = np.full(len(names), len(rows)), np.full(len(names), -1)
    np.minimum.at(top, roomy_votes, np.flatnonzero(roomy[rows]).repeat(3))
    np.maximum.at(bottom, roomy_votes, np.flatnonzero(roomy[rows]).repeat(3))
    down = np.arange(len(rows))[:, None]
    inside = (n_roomy < 0.75 * n_flush)[channels] | ((top[channels] <= down) & (down <= bottom[channels]))
    flush = np.empty(len(rows), bool)
    flush[rows] = (inside & sure[channels]).any(1)
    return flush


def _prose_length(lengths: np.ndarray, lines: np.ndarray, height: float) -> float:
    """The least length of running text. It is less where a page has only a few columns of even lines."""
    typical, longest = quantile(lengths, 0.25), quantile(lengths, 0.9)
    even = typical >= 0.6 * longest and median(np.bincount(lines)) <= _SHORT_COLUMNS
    return min(_PROSE_HEIGHTS * height, 0.6 * longest if even else np.inf)
