"""From the network's verdicts on each step of the order to tables, and to the grid of each.

Lengths are in text heights.
"""

from typing import NamedTuple

import numpy as np

from quadnms._core.settings import check_output_size
from quadnms._layout.network import Walk
from quadnms.kernels.cpu.layout.neighbours import HEIGHT, LEFT, LINE, RIGHT, Y

#: The least mean chance of a table's phrases to be in one, its fewest cells, and the fewest in its mean row.
_SURE, _FEWEST_CELLS, _FEWEST_IN_ROW = 0.8, 6, 1.4
#: A cell goes on above these log odds. The walk's choice of the step already speaks for it.
_SAME_CELL = -1.0
#: Where no gap in a table's rows is between these two, the narrow ones are spaces.
_SPACE, _WIDE_GUTTER = 1.0, 2.0
#: Rows whose tops are this near are level. Even those get this much height each.
_LEVEL, _THINNEST = 0.3, 0.125
#: A cell spans a column that it reaches this far into.
_REACH = 0.2
#: A header has at most this many rows above its last, and a cell widens by this many columns each way.
_HEADER_ROWS, _HEADER_COLUMNS = 4, 16


class Grid(NamedTuple):
    """A table: each phrase's cell, and for all cells, row by row, their half-open spans and their boxes."""

    cell_ids: np.ndarray
    spans: np.ndarray
    boxes: np.ndarray


def find_tables(walk: Walk) -> list[slice]:
    """The stretches of the order that are tables: sure ones, of two or more rows of several cells."""
    chances = 0.5 + 0.5 * np.tanh(walk.in_table / 2)
    if chances.max() < _SURE:
        return []
    inside = np.convolve(chances, np.ones(5) / 5)[2:-2] + chances > 1  # one doubtful cell cuts no table
    goes_on = inside[1:] & inside[:-1] & (walk.same_table[1:] > 0)
    starts, lasts = (
        np.flatnonzero(inside & np.append(True, ~goes_on)),
        np.flatnonzero(inside & np.append(~goes_on, True)),
    )
    tables = []
    for start, stop in zip(starts.tolist(), (lasts + 1).tolist(), strict=True):
        n_rows, n_cells = (1 + (same[start + 1 : stop] < 0).sum() for same in (walk.same_row, walk.same_cell))
        large = n_rows > 1 and n_cells >= max(_FEWEST_CELLS, _FEWEST_IN_ROW * n_rows)
        if large and chances[start:stop].mean() > _SURE:
            tables.append(slice(start, stop))
    return tables


def find_grid(boxes: np.ndarray, same_row: np.ndarray, same_cell: np.ndarray) -> Grid:
    """Lay out the phrases of one table, which are in reading order. Its cells tile it."""
    begins = np.append(True, (same_cell[1:] < _SAME_CELL) & ~_spaces(boxes))
    starts, half = np.flatnonzero(begins), boxes[:, HEIGHT] / 2
    left, top = (np.minimum.reduceat(side, starts) for side in (boxes[:, LEFT], boxes[:, Y] - half))
    right, bottom = (np.maximum.reduceat(side, starts) for side in (boxes[:, RIGHT], boxes[:, Y] + half))
    slack = np.minimum(0.25 * (right - left), 0.5)  # detectors grow their boxes
    start, end, centres = left + slack, right - slack, (left + right) / 2
    onwards, places = (start[1:] > end[:-1]) & (same_row[starts[1:]] > 0), begins.cumsum() - 1
    if (levels := _levels_if_climbing(top, onwards)) is not None:
        order = np.lexsort((left, levels))
        left, top, right, bottom, start, end, centres = (
            each[order] for each in (left, top, right, bottom, start, end, centres)
        )
        onwards, places = (start[1:] > end[:-1]) & (np.diff(levels[order]) == 0), order.argsort()[places]
    rows, row_starts = np.append(0, np.cumsum(~onwards)), np.flatnonzero(np.append(True, ~onwards))
    tops, bottoms = np.minimum.reduceat(top, row_starts), np.minimum.reduceat(bottom, row_starts)

    gutters = _find_gutters(end[:-1][onwards], start[1:][onwards])
    columns = np.concatenate([[start.min()], gutters.ravel(), [end.max()]]).reshape(-1, 2)
    own = np.searchsorted(gutters.mean(1), centres)
    first = np.minimum(np.searchsorted(columns[:, 1], start + _REACH), own)
    stop = np.maximum(np.searchsorted(columns[:, 0], end - _REACH), own + 1)
    spans = np.stack([rows, rows + 1, first, stop], 1)

    check_output_size(
        f"a table of {len(tops):,} rows and {len(columns):,} columns", 96 * len(tops) * len(columns)
    )
    edges = np.zeros((len(tops), len(columns) + 1), np.int8)
    edges[rows, first] += 1
    edges[rows, stop] -= 1
    taken = edges.cumsum(1)[:, :-1] > 0
    if not taken.all():
        _widen_headers(spans, taken, centres, columns)
        _deepen(spans, taken, bottom + top - tops[rows], (tops + bottoms) / 2)

    lowest = np.maximum.reduceat(np.where(spans[:, 1] == rows + 1, bottom, bottoms[rows]), row_starts)
    rules = np.minimum((lowest[:-1] + tops[1:]) / 2, tops[1:] + _LEVEL)  # a long cell takes no row's room
    room = _THINNEST * np.arange(len(tops) + 1)
    ys = np.maximum.accumulate(np.concatenate([[top.min()], rules, [bottom.max()]]) - room) + room
    xs = np.concatenate([[left.min()], gutters.mean(1), [right.max()]])
    spans = np.concatenate([spans, np.argwhere(~taken).repeat(2, axis=1) + np.array([0, 1, 0, 1])])
    order = np.lexsort((spans[:, 2], spans[:, 0]))
    spans, cell_ids = spans[order], np.argsort(order)[places]
    return Grid(
        cell_ids, spans, np.stack([xs[spans[:, 2]], ys[spans[:, 0]], xs[spans[:, 3]], ys[spans[:, 1]]], 1)
    )


def _levels_if_climbing(top: np.ndarray, onwards: np.ndarray) -> np.ndarray | None:
    """If the order climbs back up, as through text side by side, give each cell a row by where it lies."""
    begins = np.append(True, ~onwards)
    tops = np.minimum.reduceat(top, np.flatnonzero(begins))
    if (np.maximum.accumulate(tops) - tops).max() <= _LEVEL:
        return None
    ordered = np.sort(tops)
    return ordered[1:][np.diff(ordered) > _LEVEL].searchsorted(tops, "right")[begins.cumsum() - 1]


def _spaces(boxes: np.ndarray) -> np.ndarray:
    """Mark the steps over a mere space. To the network, words that line up look like columns."""
    gaps, beside = boxes[1:, LEFT] - boxes[:-1, RIGHT], np.diff(boxes[:, LINE]) == 0
    gutters = gaps[beside & (gaps >= _SPACE)]
    return beside & (abs(gaps) < _SPACE) & (len(gutters) > 0 and gutters.min() > _WIDE_GUTTER)


def _find_gutters(starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """The fewest stretches of x such that each gap between two cells of a row holds one."""
    gutters: list[list[float]] = []
    order = np.argsort(ends, kind="stable")
    for start, end in zip(starts[order].tolist(), ends[order].tolist(), strict=True):
        if gutters and start < gutters[-1][1]:
            gutters[-1][0] = max(gutters[-1][0], start)
        else:
            gutters.append([start, end])
    return np.reshape(gutters, (-1, 2))


def _widen_headers(spans: np.ndarray, taken: np.ndarray, centres: np.ndarray, columns: np.ndarray) -> None:
    """Let a cell above the first full row span the most columns that it is centred on, but for the first."""
    n_cells = np.bincount(spans[:, 0])
    full = min(int(np.argmax(n_cells >= n_cells.max() - 1)), _HEADER_ROWS)
    for cell in np.flatnonzero((spans[:, 0] < full) & (spans[:, 3] > 1)):
        row, _, first, stop = spans[cell].tolist()
        free, low, high = ~taken[row] & taken[row + 1], first, stop
        while low > max(1, first - _HEADER_COLUMNS) and free[low - 1]:
            low -= 1
        while high < min(len(columns), stop + _HEADER_COLUMNS) and free[high]:
            high += 1
        starts, ends = columns[low : first + 1, :1], columns[stop - 1 : high, 1]
        near = 0.5 + np.ptp(columns[first:stop]) / (stop - first) / 4
        widths = (ends - starts) * (abs((starts + ends) / 2 - centres[cell]) < near)
        if widths.any():
            before, after = np.unravel_index(widths.argmax(), widths.shape)
            spans[cell, 2:] = low + before, stop + after
            taken[row, low + before : stop + after] = True


def _deepen(spans: np.ndarray, taken: np.ndarray, reaches: np.ndarray, middles: np.ndarray) -> None:
    """Let a cell span the empty rows whose `middles` it `reaches`, and the second row of a header."""
    two_tiers = (np.diff(spans[spans[:, 0] == 0, 2:]) > 1).sum() and len(taken) > 2
    for cell in np.flatnonzero(~taken[np.minimum(spans[:, 1], len(taken) - 1), spans[:, 2]]):
        _, end, first, stop = spans[cell].tolist()
        while end < len(taken) and not taken[end, first:stop].any():
            if reaches[cell] < middles[end] and not (two_tiers and end == 1):
                break
            taken[end, first:stop] = True
            end += 1
        spans[cell, 1] = end
