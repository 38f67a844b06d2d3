"""From lines across the page to the order in which it is read: words, phrases, their order, and tables."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from quadnms._layout.boxes import changes, median
from quadnms._layout.levelling import Ordered
from quadnms._layout.lines import cut_lines
from quadnms._layout.network import Graph, Walk, as_rows, find_phrases, link, walk_phrases
from quadnms._layout.regions import FREE, HOLDER, STRAY, Cover
from quadnms._layout.tables import Grid, find_grid, find_tables
from quadnms.kernels.cpu.layout.neighbours import LEFT, LINE, RIGHT, TABLE

#: A region may have left out this many phrases in a row, such as a bullet or a number.
_MOST_LEFT_OUT = 2
#: In text heights: the widest bullet or number that begins a region's line, and the widest gap after it.
_MARK, _MARK_GAP = 2.5, 3.0
#: A region was taken for a table if this share of its phrases was.
_MOSTLY = 0.9


class Stretch(NamedTuple):
    """A table: its phrases' boxes and the steps to them, and its places in the order with their phrases."""

    boxes: np.ndarray
    steps: Walk
    places: slice
    phrases: np.ndarray
    unit: float

    def grid(self) -> Grid:
        """The cell of each of its places. Only `arrange` needs this."""
        cell_ids, spans, boxes = find_grid(self.boxes, self.steps.same_row, self.steps.same_cell)
        return Grid(cell_ids[self.phrases], spans, boxes * self.unit)


class _Read(NamedTuple):
    """Each word's rank and part, the phrases' boxes, and each table's ranks with the steps through it."""

    ranks: np.ndarray
    parts: np.ndarray
    phrases: np.ndarray
    tables: list[tuple[slice, Walk]]


def follow(
    across: Ordered, cover: Cover | None, known_lines: np.ndarray | None, *, columns: bool
) -> tuple[Ordered, list[Stretch]]:
    """Reorder a page that was read across, and return its tables too. Stamps come last, in their region."""
    rows = across.lines.order
    together = None if known_lines is None else ~changes(known_lines[rows])
    if cover is None:
        read = _read_freely(across, together)
    else:
        read = _read_by_regions(across, together, cover, columns)
    moved = read.ranks.argsort(kind="stable")
    ranks, words, parts = read.ranks[moved], across.boxes.take(moved), read.parts[moved]
    tables, unit = [], median(words.height) if read.tables else 1.0
    for span, steps in read.tables:
        places = slice(*np.searchsorted(ranks, [span.start, span.stop]))
        phrases = ranks[places].astype(int) - span.start
        tables.append(Stretch(read.phrases[steps.order], steps, places, phrases, unit))
    lines = cut_lines(words, across.lines, moved, parts)
    return across._replace(lines=lines, boxes=words, parts=parts), tables


def _read_freely(across: Ordered, together: np.ndarray | None) -> _Read:
    nowhere = np.zeros(len(across.parts), bool)
    graph, ids = find_phrases(as_rows(across.boxes, across.lines.ids, nowhere), None, together)
    walk, parts = walk_phrases(graph), np.full(len(graph.boxes) + 1, FREE)
    tables = [(span, walk.take(span)) for span in find_tables(walk)]
    for number, (_, steps) in enumerate(tables):
        parts[steps.order] = number
    parts[-1] = STRAY
    return _Read(_ranks(walk.order, ids), parts[ids], graph.boxes, tables)


def _read_by_regions(across: Ordered, together: np.ndarray | None, cover: Cover, columns: bool) -> _Read:
    owners = cover.owners[across.lines.order]
    graph, ids = find_phrases(as_rows(across.boxes, across.lines.ids, cover.tables[owners]), owners, together)
    walk, parts = walk_phrases(_unmarked(graph)), np.full(len(graph.boxes), FREE)
    np.maximum.at(parts, ids[ids >= 0], owners[ids >= 0])
    parts = np.where(cover.holders[parts], HOLDER - parts, parts)
    near_tables = np.full((len(parts) + 1, 2), -1)
    np.maximum.at(near_tables, ids, cover.near_tables[across.lines.order])
    parts[walk.order] = _adopt(walk, parts, graph.boxes, near_tables, cover)
    order, places = _gather(walk.order, parts, columns), np.argsort(walk.order)

    tables = []
    for start, stop in pairwise([*np.flatnonzero(changes(parts[order])), len(order)]):
        if cover.tables[max(parts[order[start]], -1)]:
            steps = _through_table(np.sort(places[order[start:stop]]), walk, graph.boxes)
            order[start:stop] = steps.order
            tables.append((slice(start, stop), steps))

    ranks, parts = _ranks(order, ids).astype(float), np.append(parts, STRAY)[ids]
    takes_stamps = ~(cover.holders | cover.tables)  # on a table, it would join the last cell
    _place_stamps(ranks, parts, np.where(takes_stamps[owners], owners, FREE), len(cover.tables))
    return _Read(ranks, parts, graph.boxes, tables)


def _place_stamps(ranks: np.ndarray, parts: np.ndarray, owners: np.ndarray, n_regions: int) -> None:
    """Move each stamp to half a rank after its region's words, or to the very end if that has none."""
    lasts, stamps = np.full(n_regions, -1.0), (parts == STRAY) & (owners >= 0)
    np.maximum.at(lasts, parts[parts >= 0], ranks[parts >= 0])
    parts[stamps] = own = owners[stamps]
    _, firsts, which = np.unique(own, return_index=True, return_inverse=True)
    ranks[stamps] = np.where(lasts[own] >= 0, lasts[own] + 0.5, ranks.max() + 1 + firsts[which])


def _unmarked(graph: Graph) -> Graph:
    """The graph as if no table were known, so that a region changes only what it contradicts."""
    if not graph.boxes[:, TABLE].any():
        return graph
    boxes = graph.boxes.copy()
    boxes[:, TABLE] = 0
    return link(boxes)


def _through_table(places: np.ndarray, walk: Walk, boxes: np.ndarray) -> Walk:
    """The steps through a region's table: the walk's `places` if it saw one there, or else new ones."""
    steps = walk.take(places)
    if np.ptp(places) < len(places) and (steps.in_table > 0).mean() >= _MOSTLY:
        return steps
    rows = np.sort(steps.order)
    steps = walk_phrases(link(boxes[rows]))
    return steps._replace(order=rows[steps.order])


def _ranks(order: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """The place in `order` of each word's phrase. A word in none comes after them all."""
    ranks = np.full(len(order) + 1, len(order))
    ranks[order] = np.arange(len(order))
    return ranks[ids]


def _adopt(
    walk: Walk, parts: np.ndarray, boxes: np.ndarray, near_tables: np.ndarray, cover: Cover
) -> np.ndarray:
    """Return the phrases' parts in the walk's order, once each region has the few that it left out.

    Those that lie loose in a holder count as left out.
    """
    parts, (near, touched) = parts[walk.order], near_tables[walk.order].T
    left, right, lines = boxes[walk.order][:, [LEFT, RIGHT, LINE]].T
    places, inside = np.arange(len(parts)), parts >= 0
    seen = np.zeros(len(parts), int)  # a name for each table that the walk saw
    for span in find_tables(walk):
        seen[span] = span.stop
    before = np.maximum.accumulate(np.where(inside, places, 0))
    after = np.minimum.accumulate(np.where(inside, places, places[-1])[::-1])[::-1]
    between = (parts[before] == parts[after]) & (after - before <= _MOST_LEFT_OUT + 1) & inside[before]
    in_table = cover.tables[parts.clip(-1)]
    adopted = np.where(between & ~in_table[before], parts[before], parts)
    marks = (after == places + 1) & inside[after] & (lines[after] == lines) & (right - left < _MARK)
    marks &= (abs(left[after] - right) < _MARK_GAP) & ~in_table[after]
    adopted[marks] = parts[after][marks]
    # A table takes the rest of its rows, and what its edge cuts if that was read as part of it.
    for other in (after, before):
        in_line = (near >= 0) & (lines[other] == lines) & (abs(other - places) <= _MOST_LEFT_OUT)
        cut = (touched == parts[other]) & (between | ((seen > 0) & (seen[other] == seen)))
        taken = in_table[other] & (in_line | cut)
        adopted[taken] = parts[other][taken]
    return adopted


def _gather(order: np.ndarray, parts: np.ndarray, columns: bool) -> np.ndarray:
    """Read each region whole, where the middle of it was read. Without `columns`, read each part across."""
    places, ordered = np.arange(len(order)), parts[order]
    by_part = np.argsort(ordered, kind="stable")
    middles = (
        np.searchsorted(ordered[by_part], ordered) + np.searchsorted(ordered[by_part], ordered, "right")
    ) // 2
    order = order[np.argsort(np.where(ordered >= 0, by_part[middles], places), kind="stable")]
    return order if columns else order[np.lexsort((order, np.cumsum(changes(parts[order]))))]
