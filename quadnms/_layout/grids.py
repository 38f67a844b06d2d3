"""Grids that the network mistakes: long cells for columns of text, and a few lines of text for rows.

Lengths are in text heights.
"""

import numpy as np

from quadnms._layout.boxes import changes, median
from quadnms._layout.network import Walk
from quadnms.kernels.cpu.layout.neighbours import LEFT, LINE, RIGHT, Y

#: So many level columns of so many lines, all shorter than this, are neither running text nor a header.
_COLUMNS, _LINES, _NARROW = 3, 6, 9.0
#: But manuscripts have such columns, with steps between their lines of less than this.
_ROW_STEP = 1.35
#: In a known table, so many columns may have longer lines, and fewer.
_KNOWN_COLUMNS, _KNOWN_NARROW = 3, 16.0
#: Such a table has this share of its cells filled, and one step goes back up this share of its lines.
_MOST = 0.8
#: The longest label, how many times longer its values are, and the share by which some of both fall short.
_LABEL, _LONGER, _RAGGED = 13.0, 1.2, 0.1
#: Across a gap under this, a list needs only this many lines. Fewer or farther are often two addresses.
_NEAR, _NEAR_LINES = 6.0, 4
#: Two columns of text have at least so many lines, all longer than this, and flush within this.
_FEW_LINES, _PROSE, _FLUSH = 3, 8.0, 0.5
#: The log odds of what a rule has decided.
_CERTAIN = 10.0


def reread_short_columns(walk: Walk, boxes: np.ndarray) -> None:
    """Read downwards where lines of two long phrases follow each other, and are no table."""
    starts = np.flatnonzero(changes(boxes[walk.order, LINE]))
    counts = np.diff(starts, append=len(walk.order))
    edges = np.flatnonzero(np.diff(counts > 1, prepend=False, append=False)).reshape(-1, 2)
    for first, stop in edges[edges[:, 1] - edges[:, 0] >= _FEW_LINES]:
        span = slice(starts[first], starts[first] + 2 * (stop - first))
        if (counts[first:stop] == 2).all() and walk.in_table[span].max() < 0:
            left, right = (boxes[walk.order[span], side].reshape(-1, 2) for side in (LEFT, RIGHT))
            if (right - left).min() > _PROSE and np.ptp(left, axis=0).max() < _FLUSH:
                walk.order[span] = walk.order[span].reshape(-1, 2).T.ravel()


def reread_narrow_columns(walk: Walk, boxes: np.ndarray) -> None:
    """Read columns that fill the same lines by rows, if they are many and narrow, or labels and values."""
    lines = boxes[walk.order, LINE]
    tops = np.flatnonzero(lines[:-1] - lines[1:] >= _NEAR_LINES - 1) + 1  # where the next column begins
    if len(tops):
        starts = tops - (lines[tops - 1] - lines[tops] + 1).astype(int)
        tops = tops[(starts >= 0) & (lines[np.maximum(starts, 0)] == lines[tops])]
    if not len(tops):
        return
    firsts = np.flatnonzero(changes(lines[tops]) | changes(lines[tops - 1]))
    for second, count in zip(tops[firsts], np.diff(firsts, append=len(tops)) + 1, strict=True):
        column = np.arange(lines[second], lines[second - 1] + 1)
        span = slice(second - len(column), second + (count - 1) * len(column))
        if not np.array_equal(lines[span], np.tile(column, count)):
            continue
        left, right = (boxes[walk.order[span], side].reshape(count, -1) for side in (LEFT, RIGHT))
        spaced = np.ptp(boxes[walk.order[span], Y]) > _ROW_STEP * (len(column) - 1)
        if count >= _COLUMNS and len(column) >= _LINES and spaced and (right - left).max() < _NARROW:
            _read_across(walk, boxes, span)
            walk.in_table[span] = walk.same_table[span] = _CERTAIN
        elif count == 2 and walk.in_table[span].mean() < 0 and _are_labels_and_values(left, right):
            after = boxes[walk.order[span.stop : span.stop + 1]]  # a text goes on below its margin's note
            if not ((after[:, LINE] == column[-1] + 1) & (after[:, LEFT] > right[0].max())).any():
                _read_across(walk, boxes, span)


def _are_labels_and_values(left: np.ndarray, right: np.ndarray) -> bool:
    """Labels are short, and their values longer. Neither fill their lines as wrapped text does."""
    widths = right - left
    labels, values = widths.max(1)
    near = left[1].min() - right[0].max() < _NEAR
    return bool(
        widths.shape[1] >= (_NEAR_LINES if near else _LINES)
        and labels < _LABEL
        and values > _LONGER * labels
        and (widths.min(1) < (1 - _RAGGED) * widths.max(1)).all()
    )


def reread_table(walk: Walk, boxes: np.ndarray) -> None:
    """Read a known table line by line, if it is nearly full and was taken for one row of tall cells."""
    _, lines, counts = np.unique(boxes[walk.order, LINE], return_inverse=True, return_counts=True)
    if (
        counts.max() >= _KNOWN_COLUMNS
        and counts.mean() >= _MOST * counts.max()
        and -np.diff(lines).min() >= _MOST * max(len(counts) - 1, 1)
        and median(boxes[:, RIGHT] - boxes[:, LEFT]) < _KNOWN_NARROW
    ):
        _read_across(walk, boxes, slice(0, len(lines)))


def _read_across(walk: Walk, boxes: np.ndarray, span: slice) -> None:
    """Reorder the places `span`, with a row for each line and a cell for each phrase."""
    walk.order[span].sort()
    walk.same_row[span] = np.where(changes(boxes[walk.order[span], LINE]), -_CERTAIN, _CERTAIN)
    walk.same_cell[span] = -_CERTAIN
