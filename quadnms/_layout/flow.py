"""From lines across the page to the order in which it is read: words, phrases, their order, and tables."""

from typing import NamedTuple

import numpy as np

from quadnms._layout.boxes import changes, median
from quadnms._layout.grids import reread_narrow_columns, reread_short_columns, reread_table
from quadnms._layout.levelling import Ordered
from quadnms._layout.lines import cut_lines
from quadnms._layout.network import Walk, as_rows, find_phrases, link, walk_phrases
from quadnms._layout.regions import FREE, HOLDER, STRAY, Cover
from quadnms._layout.tables import Grid, find_grid, find_tables

#: This many phrases outside all regions, read between two of one region, belong to it: a bullet, a number.
_MOST_LEFT_OUT = 2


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


def follow(
    across: Ordered, cover: Cover | None, known_lines: np.ndarray | None, *, columns: bool
) -> tuple[Ordered, list[Stretch]]:
    """Reorder a page that was read across, and return its tables too. Stamps come last, in their region."""
    owners = across.parts if cover is None else cover.owners[across.lines.order]
    in_table = owners >= 0 if cover is None else cover.tables[owners]
    # Where a region ends too soon, the rest of its line still belongs to it.
    apart = changes(owners) & (((owners >= 0) & (np.roll(owners, 1) >= 0)) | changes(in_table))
    together = None if known_lines is None else ~changes(known_lines[across.lines.order])
    graph, ids = find_phrases(as_rows(across.boxes, across.lines.ids, in_table), apart, together)
    boxes, walk, parts = graph.boxes, walk_phrases(graph), np.full(len(graph.boxes), FREE)
    reread_short_columns(walk, boxes)
    reread_narrow_columns(walk, boxes)
    if cover is None:
        order, spans = walk.order, find_tables(walk)
        walks = [Walk(*(field[span] for field in walk)) for span in spans]
        for number, steps in enumerate(walks):
            parts[steps.order] = number
    else:
        np.maximum.at(parts, ids[ids >= 0], owners[ids >= 0])
        order, parts = _gather(
            walk.order, np.where(cover.holders[parts], HOLDER - parts, parts), cover, columns
        )
        starts = np.flatnonzero(changes(parts[order]))
        spans = [slice(*run) for run in zip(starts, np.append(starts[1:], len(order)), strict=True)]
        spans, walks = [span for span in spans if cover.tables[max(parts[order[span.start]], -1)]], []
        for span in spans:  # alone, a table is read without regard to the text around it
            rows = np.sort(order[span])
            steps = walk if len(rows) == len(order) else walk_phrases(link(boxes[rows]))
            reread_table(steps, boxes[rows])
            order[span] = rows[steps.order]
            walks.append(steps._replace(order=order[span]))

    ranks, parts = np.append(np.argsort(order), len(order))[ids], np.append(parts, STRAY)[ids]
    if cover is not None:
        lasts, stray = np.full(len(cover.tables), -1), (ids < 0) & (owners >= 0) & ~cover.holders[owners]
        np.maximum.at(lasts, parts[parts >= 0], ranks[parts >= 0])
        parts[stray] = own = owners[stray]
        ranks[stray] = np.where(lasts[own] >= 0, lasts[own], len(order) + 1 + own)
    moved = np.argsort(2 * ranks + (ids < 0), kind="stable")
    ranks, words, parts = ranks[moved], across.boxes.take(moved), parts[moved]
    tables, unit = [], median(words.height) if spans else 1.0
    for span, steps in zip(spans, walks, strict=True):
        places = slice(*np.searchsorted(ranks, [span.start, span.stop]))
        tables.append(Stretch(boxes[steps.order], steps, places, ranks[places] - span.start, unit))
    lines = cut_lines(words, across.lines, moved, changes(parts))
    return across._replace(lines=lines, boxes=words, parts=parts), tables


def _gather(
    order: np.ndarray, parts: np.ndarray, cover: Cover, columns: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Read each region whole, where the middle of it was read. Return the order and the phrases' parts."""
    places, ordered = np.arange(len(order)), parts[order]
    inside = ordered >= 0
    before = np.maximum.accumulate(np.where(inside, places, 0))
    after = np.minimum.accumulate(np.where(inside, places, places[-1])[::-1])[::-1]
    left_out = (ordered[before] == ordered[after]) & (after - before <= _MOST_LEFT_OUT + 1) & inside[before]
    parts[order] = ordered = np.where(
        left_out & ~cover.tables[ordered[before].clip(-1)], ordered[before], ordered
    )
    by_part = np.argsort(ordered, kind="stable")
    middles = (
        np.searchsorted(ordered[by_part], ordered) + np.searchsorted(ordered[by_part], ordered, "right")
    ) // 2
    order = order[np.argsort(np.where(ordered >= 0, by_part[middles], places), kind="stable")]
    return order if columns else order[np.lexsort((order, np.cumsum(changes(parts[order]))))], parts
