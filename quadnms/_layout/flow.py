"""From lines across the page to the order in which it is read: words, phrases, their order, and tables."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from quadnms._layout.boxes import changes, median
from quadnms._layout.gathering import cut_phrases, find_parts, gather
from quadnms._layout.levelling import Ordered
from quadnms._layout.lines import cut_lines
from quadnms._layout.network import Phrases, Walk, as_rows, as_table, find_phrases, walk_phrases
from quadnms._layout.regions import FREE, STRAY, Cover
from quadnms._layout.tables import Grid, find_grid, find_tables
from quadnms.kernels.cpu.layout.neighbours import LINE, Y

#: A region was taken for a table if this share of its phrases was.
_MOSTLY = 0.9
#: This many full lines speak against reading a table by columns, and this share of them rules it out.
_FEWEST_FULL, _MOSTLY_FULL = 3, 0.75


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
    fields = as_rows(across.boxes, across.lines.ids)
    found = find_phrases(fields, together)
    walk = walk_phrases(found.graph)
    if cover is None:
        read = _read_freely(found, walk)
    else:
        cover = cover.take(rows)
        read = _read_by_regions(*cut_phrases(fields, found, walk, cover.owners), cover, columns)
    moved = read.ranks.argsort(kind="stable")
    ranks, words, parts = read.ranks[moved], across.boxes.take(moved), read.parts[moved]
    tables, unit = [], median(words.height) if read.tables else 1.0
    for span, steps in read.tables:
        places = slice(*np.searchsorted(ranks, [span.start, span.stop]))
        phrases = ranks[places].astype(int) - span.start
        tables.append(Stretch(read.phrases[steps.order], steps, places, phrases, unit))
    lines = cut_lines(words, across.lines, moved, parts)
    return across._replace(lines=lines, boxes=words, parts=parts), tables


def _read_freely(found: Phrases, walk: Walk) -> _Read:
    graph, ids = found
    parts = np.full(len(graph.boxes) + 1, FREE)
    tables = [(span, walk.take(span)) for span in find_tables(walk)]
    for number, (_, steps) in enumerate(tables):
        parts[steps.order] = number
    parts[-1] = STRAY
    return _Read(_ranks(walk.order, ids), parts[ids], graph.boxes, tables)


def _read_by_regions(found: Phrases, walk: Walk, cover: Cover, columns: bool) -> _Read:
    (graph, ids), parts = found, find_parts(found, walk, cover)
    order, places, tables = gather(walk.order, parts, graph.boxes, columns), np.argsort(walk.order), []
    for start, stop in pairwise([*np.flatnonzero(changes(parts[order])), len(order)]):
        if cover.tables[max(parts[order[start]], -1)]:
            steps = _through_table(np.sort(places[order[start:stop]]), walk, graph.boxes)
            order[start:stop] = steps.order
            tables.append((slice(start, stop), steps))

    ranks, parts = _ranks(order, ids).astype(float), np.append(parts, STRAY)[ids]
    _place_stamps(ranks, parts, cover.stamp_owners, len(cover.tables))
    return _Read(ranks, parts, graph.boxes, tables)


def _place_stamps(ranks: np.ndarray, parts: np.ndarray, owners: np.ndarray, n_regions: int) -> None:
    """Move each stamp to half a rank after its region's words, or to the very end if that has none."""
    lasts, stamps = np.full(n_regions, -1.0), (parts == STRAY) & (owners >= 0)
    np.maximum.at(lasts, parts[parts >= 0], ranks[parts >= 0])
    parts[stamps] = own = owners[stamps]
    _, firsts, which = np.unique(own, return_index=True, return_inverse=True)
    ranks[stamps] = np.where(lasts[own] >= 0, lasts[own] + 0.5, ranks.max() + 1 + firsts[which])


def _through_table(places: np.ndarray, walk: Walk, boxes: np.ndarray) -> Walk:
    """The steps through a region's table: the walk's `places` if it saw one there, or else new ones."""
    steps = walk.take(places)
    if np.ptp(places) < len(places) and (steps.in_table > 0).mean() >= _MOSTLY:
        return steps
    rows = np.sort(steps.order)
    boxes, first = boxes[rows], rows.searchsorted(steps.order)
    lengths = np.unique(boxes[:, LINE], return_counts=True)[1]
    n_full = np.bincount(lengths)[2:].max(initial=0)  # the lines with the commonest number of cells
    gridded = n_full >= _FEWEST_FULL
    steps = walk_phrases(as_table(boxes), None if gridded and _by_columns(boxes[first]) else first)
    if gridded and n_full >= _MOSTLY_FULL * len(lengths) and _by_columns(boxes[steps.order]):
        same_row = np.where(changes(boxes[:, LINE]), -np.inf, np.inf)
        return steps._replace(order=rows, same_row=same_row, same_cell=np.full(len(rows), -np.inf))
    return steps._replace(order=rows[steps.order])


def _by_columns(boxes: np.ndarray) -> bool:
    """Tell whether an order climbs back up most of the way."""
    return 2 * (np.maximum.accumulate(boxes[:, Y]) - boxes[:, Y]).max() > np.ptp(boxes[:, Y])


def _ranks(order: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """The place in `order` of each word's phrase. A word in none comes after them all."""
    ranks = np.full(len(order) + 1, len(order))
    ranks[order] = np.arange(len(order))
    return ranks[ids]
