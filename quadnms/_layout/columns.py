"""Splitting a level page at its gutters, into blocks that are read one after another.

A gutter is a channel that runs down between phrases, with running text on both sides or notes on one. The
page is split at the longest, and then each part in the same way.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from quadnms._layout.boxes import Boxes, changes, find_ceilings, median
from quadnms._layout.order import SURELY_VERTICAL_ASPECT, Lines
from quadnms._layout.phrases import WIDE_HEIGHTS, Phrases, find_phrases

#: Detectors grow their boxes and pages warp, so a channel may cut this share off each end of a phrase,
#: up to this many text heights.
_SLACK_SHARE, _SLACK_HEIGHTS = 0.1, 1.5
#: A gutter has at least this many phrases of running text beside it.
_LEAST_PROSE = 4
#: A gap that runs down this many rows of running text is no accident.
_SURE_ROWS = 8
#: A part is left whole if none of this many longest channels is a gutter, which bounds the work.
_MAX_CHANNELS = 32
#: A table's cells may be up to this many heights long, and a column's lines are longer.
_CELL_HEIGHTS = 9.0
#: Notes are set at most this close, as a share of the pitch of the lines beside them.
_NOTE_PITCH = 0.85
#: A line of a column starts within this many heights of its margin.
_INDENT = 2.0
#: A header or a footer stands at least this many heights from the next row.
_APART = 2.0


def find_columns(boxes: Boxes, across: Lines) -> np.ndarray:
    """Number each box's block in reading order, given the page's lines read straight across."""
    height = median(boxes.height)
    phrases, labels = find_phrases(boxes.take(across.order), across.ids, height)
    phrase_blocks = np.empty(len(phrases.y), np.int64)
    waiting, n_blocks = [np.argsort(phrases.y, kind="stable")], 0
    while waiting:
        members = waiting.pop()
        parts = _split(phrases.take(members), height) if phrases.prose[members].sum() >= _LEAST_PROSE else []
        waiting += [members[part] for part in reversed(parts) if len(part)]
        if not parts:
            phrase_blocks[members], n_blocks = n_blocks, n_blocks + 1
    blocks = np.empty(len(labels), np.int64)
    blocks[across.order] = phrase_blocks[labels]
    return blocks


def _split(phrases: Phrases, height: float) -> list[np.ndarray]:
    """Return what lies above, on each side of and below the longest gutter, or nothing if there is none."""
    count = len(phrases.y)
    for start, end, on_right in _longest_channels(phrases, height):
        beside = phrases.take(slice(start, end))
        first, second = beside.take(~on_right), beside.take(on_right)
        if _are_columns(first, second, height, whole=end - start == count):
            if _are_cells(first, second, height):
                continue
            body = _without_headers(beside, on_right, height)
            start, later = start + body.start, on_right[body]
        elif 2 * (end - start) < count:
            continue
        elif _are_vertical(first, height) or _are_vertical(second, height):
            later = on_right
        elif _are_notes(second, body=first):
            later = _without_footer(beside, on_right, height)
        elif _are_notes(first, body=second):
            later = _without_footer(beside, ~on_right, height)
        else:
            continue
        rows, end = np.arange(count), start + len(later)
        return [rows[:start], rows[start:end][~later], rows[start:end][later], rows[end:]]
    return []


def _longest_channels(phrases: Phrases, height: float) -> Iterator[tuple[int, int, np.ndarray]]:
    """Yield the range of phrases beside each channel, and which of them lie on its right."""
    count = len(phrases.y)
    slack = np.minimum(_SLACK_SHARE * (phrases.right - phrases.left), _SLACK_HEIGHTS * height)
    # Any channel can be moved right until it meets the start of a phrase, so only those places are tried.
    places = np.unique(phrases.left + slack)
    probes, ends = (
        np.searchsorted(places, phrases.left + slack),
        np.searchsorted(places, phrases.right - slack),
    )
    rows = np.flatnonzero(probes >= ends.min())
    if not len(rows):
        return
    tops = find_ceilings(probes + 1, ends, probes[:, None])[:, 0] + 1
    bottoms = count - 1 - find_ceilings(probes[::-1] + 1, ends[::-1], probes[::-1, None])[::-1, 0]
    lengths, n_prose = bottoms - tops, np.append(0, np.cumsum(phrases.prose))
    rows = rows[(n_prose[bottoms] - n_prose[tops])[rows] >= _LEAST_PROSE]
    # Only a margin can do without running text on both sides, and it runs down most of its text.
    inner = (probes >= np.sort(ends[phrases.prose])[1]) & (probes <= np.sort(probes[phrases.prose])[-2])
    rows = rows[(inner | (2 * lengths >= count))[rows]]
    # Of equal channels the middle one comes first, so that a regular page is halved, and not peeled.
    rows = rows[np.lexsort((tops[rows], abs(tops + bottoms - count)[rows], -lengths[rows]))]
    bounds = np.append(np.flatnonzero(changes(tops[rows]) | changes(bottoms[rows])), len(rows))
    budget = _MAX_CHANNELS
    for first, last in pairwise(bounds):
        start, end = _whole_rows(phrases.y, tops[rows[first]], bottoms[rows[first]], height)
        options = _rank_channels(phrases.take(slice(start, end)), probes[start:end], probes[rows[first:last]])
        for probe in options[:budget]:
            yield start, end, probes[start:end] >= probe
        budget -= max(len(options), 1)
        if budget <= 0:
            return


def _whole_rows(y: np.ndarray, start: int, end: int, height: float) -> tuple[int, int]:
    """Leave what is level with the phrases that block a channel on their side of the cut."""
    if start:
        start = int(np.searchsorted(y, y[start - 1] + height / 3))
    if end < len(y):
        end = int(np.searchsorted(y, y[end] - height / 3))
    return start, end


def _rank_channels(beside: Phrases, probes: np.ndarray, options: np.ndarray) -> np.ndarray:
    """Sort channels of one length: those that share out the running text most evenly, and then the widest."""
    order = np.argsort(probes, kind="stable")
    options = np.unique(options)
    n_left = np.searchsorted(probes[order], options)
    between = (n_left > 0) & (n_left < len(order))
    if not between.any():
        return options[between]
    options, n_left = options[between], n_left[between]
    widths = beside.left[order[n_left]] - np.maximum.accumulate(beside.right[order])[n_left - 1]
    prose = np.cumsum(beside.prose[order])
    return options[np.lexsort((-widths, abs(2 * prose[n_left - 1] - prose[-1])))]


def _are_columns(first: Phrases, second: Phrases, height: float, *, whole: bool) -> bool:
    """Tell whether both sides hold lines of running text, next to each other, and not by chance."""
    first_y, second_y = first.y[first.prose], second.y[second.prose]
    if min(len(first_y), len(second_y)) < 2:
        return False
    if min(first_y[-1], second_y[-1]) - max(first_y[0], second_y[0]) < -height / 2:
        return False
    n_first = _count_rows(first_y, height)
    n_rows = min(n_first, _count_rows(second_y, height))
    if n_rows < 2 or n_rows >= _SURE_ROWS:
        return n_rows >= _SURE_ROWS
    # Gaps can line up by chance over a few of a block's rows, but the text after them does not start flush.
    starts = np.sort(second.left[second.prose])
    nearest = starts[starts < starts[0] + _INDENT * height]
    n_flush = (np.searchsorted(starts, nearest + height / 2) - np.arange(len(nearest))).max()
    wide = starts[0] - first.right[first.prose].max() >= WIDE_HEIGHTS[1] * height
    clear = second.left.min() - first.right.max() >= WIDE_HEIGHTS[0] * height
    # A long column may run over by only two lines, which then stand at the top of the next.
    enough = 2 if n_first >= _SURE_ROWS and second.y[-1] - first_y[0] < 2 * height else 3
    return bool((n_flush >= enough and (clear or 3 * n_flush >= 2 * len(second_y))) or (whole and wide))


def _are_cells(first: Phrases, second: Phrases, height: float) -> bool:
    """Tell whether the sides are a table: level rows of several cells, on one side all fairly short."""
    lengths = [np.sort((side.right - side.left)[side.prose]) for side in (first, second)]
    if min(side[3 * len(side) // 4] for side in lengths) >= _CELL_HEIGHTS * height:
        return False
    n_phrases, n_prose = len(first.y) + len(second.y), len(lengths[0]) + len(lengths[1])
    y = np.sort(np.append(first.y, second.y))
    n_rows = 1 + len(_row_steps(y, height))
    if _count_rows(y, height) > 2 * n_rows:  # lines at every level are no rows
        return False
    if n_phrases < (2.5 if n_prose < 0.8 * n_phrases else 3.5) * n_rows:
        return False
    above, below = (np.searchsorted(first.y, second.y + side * height / 4) for side in (-1, 1))
    return bool((below > above).mean() >= 0.9)


def _are_vertical(side: Phrases, height: float) -> bool:
    """Tell whether a side holds only vertical lines, such as an archive's stamp in the margin."""
    return bool((side.height >= SURELY_VERTICAL_ASPECT * np.maximum(side.right - side.left, height)).all())


def _are_notes(notes: Phrases, *, body: Phrases) -> bool:
    """Tell whether a narrow side holds lines of its own beside a paragraph.

    Prices, labels and bullets keep to the rows that they belong to. Notes are in smaller and closer print, or
    else come in a few bunches beside justified text.
    """
    if len(notes.y) < 2 or body.prose.sum() < _LEAST_PROSE:
        return False
    if 3 * (notes.right.max() - notes.left.min()) > body.right.max() - body.left.min():
        return False
    note_height, body_height = median(notes.height), median(body.height[body.prose])
    note_steps, body_steps = _row_steps(notes.y, note_height), _row_steps(body.y, body_height)
    if len(note_steps) < 1 or len(body_steps) < 3 or median(body_steps) > 2 * body_height:
        return False
    pitch = median(note_steps) / median(body_steps)
    if pitch < _NOTE_PITCH and note_height < body_height and len(note_steps) > 1:
        return True
    n_justified = (abs(body.right - median(body.right[body.prose])) < body_height / 2)[body.prose].sum()
    few = 3 * len(note_steps) < len(body_steps) and len(body_steps) >= _SURE_ROWS
    few &= median(notes.right - notes.left) > 1.5 * body_height  # wider than the numbers of a list
    return bool(few and pitch < 1 / _NOTE_PITCH and n_justified > 0.7 * len(body_steps))


def _row_steps(y: np.ndarray, height: float) -> np.ndarray:
    steps = y[1:] - y[:-1]
    return steps[steps > height / 2]


def _count_rows(y: np.ndarray, height: float) -> int:
    """Lines of several columns that are not level leave no step between rows, so they count by their span."""
    firsts = np.flatnonzero(np.append(True, y[1:] - y[:-1] > height / 2))
    return len(firsts) + int(((np.maximum.reduceat(y, firsts) - y[firsts]) // height).sum())


def _without_headers(beside: Phrases, on_right: np.ndarray, height: float) -> slice:
    """Leave out the first rows, and a last one, that stand apart and hold no line of the second column."""
    start, end = 0, len(on_right)
    steps = np.diff(beside.y)
    breaks, n_rows = np.flatnonzero(steps > height / 2), _count_rows(beside.y, height)
    if len(breaks) and n_rows >= 4:
        pitch = median(np.append(steps[breaks], np.full(n_rows - 1 - len(breaks), height)))
        apart = max(_APART * height, 1.5 * pitch)
        margin = np.sort(beside.left[on_right])[on_right.sum() // 4]
        flush = np.flatnonzero(on_right & (beside.left < margin + _INDENT * height))
        above = np.flatnonzero(steps[: flush[0]] > apart)
        if len(above):
            start = int(above[-1]) + 1
        if steps[breaks[-1]] > apart and flush[-1] <= breaks[-1]:
            end = int(breaks[-1]) + 1
    return slice(start, end)


def _without_footer(beside: Phrases, notes: np.ndarray, height: float) -> np.ndarray:
    """Cut the mask of the notes short where they end, or the lines that start at the text's margin do."""
    margin = median(beside.left[beside.prose & ~notes])
    return notes[: np.flatnonzero(notes | (beside.left < margin + _INDENT * height))[-1] + 1]
