"""Fitting an order to a layout detector's regions. Only what they contradict is changed."""

import numpy as np

from quadnms._layout.boxes import changes
from quadnms._layout.network import Phrases, Walk, join_words, walk_phrases
from quadnms._layout.regions import FREE, HOLDER, Cover
from quadnms._layout.tables import find_tables
from quadnms.kernels.cpu.layout.neighbours import LEFT, LINE, RIGHT

#: A region may have left out this many phrases in a row, such as a bullet or a number.
_MOST_LEFT_OUT = 2
#: In text heights: the widest bullet or number that begins a region's line, and the widest gap after it.
_MARK, _MARK_GAP = 2.5, 3.0


def cut_phrases(words: np.ndarray, found: Phrases, walk: Walk, owners: np.ndarray) -> tuple[Phrases, Walk]:
    """Cut the phrases that run from one region into another. If one ends too soon, its line stays whole."""
    kept = found.ids >= 0
    ids, owners = found.ids[kept], owners[kept]
    begins = changes(ids)
    last = owners[np.maximum.accumulate(np.arange(len(ids)) * (begins | (owners >= 0)))]
    begins[1:] |= (last[1:] != last[:-1]) & (last[:-1] >= 0)
    if begins.sum() == len(walk.order):
        return found, walk
    pieces = join_words(words, kept, begins)
    return pieces, walk_phrases(pieces.graph, walk.order.argsort()[ids[begins]].argsort(kind="stable"))


def find_parts(found: Phrases, walk: Walk, cover: Cover) -> np.ndarray:
    """Give each phrase its part."""
    (graph, ids), count = found, len(walk.order)
    parts, near_tables = np.full(count + 1, FREE), np.full((count + 1, 2), -1)  # the last are the stamps'
    np.maximum.at(parts, ids, cover.owners)
    np.maximum.at(near_tables, ids, cover.near_tables)
    sure = np.bincount(ids + 1, cover.sure)[1:] > 0
    parts = np.where(cover.holders[parts], HOLDER - parts, parts)[walk.order]
    parts = _release(parts, sure[walk.order] | cover.tables[parts.clip(-1)])
    return _adopt(walk, parts, graph.boxes[walk.order], near_tables[walk.order], cover)[walk.order.argsort()]


def _release(parts: np.ndarray, sure: np.ndarray) -> np.ndarray:
    """Free what a region's edge caught of its neighbours: pieces apart from its best, with nothing `sure`."""
    places = np.flatnonzero(parts != FREE)
    begins = changes(parts[places]) | (np.diff(places, prepend=0) > _MOST_LEFT_OUT + 1)
    pieces, owners = begins.cumsum() - 1, parts[places][begins]
    n_sure = np.bincount(pieces, sure[places])
    best = np.lexsort((-np.bincount(pieces), -n_sure, owners))[changes(np.sort(owners))]
    kept = (n_sure > 0) | (owners < 0)
    kept[best] = True
    parts[places[~kept[pieces]]] = FREE
    return parts


def _adopt(
    walk: Walk, parts: np.ndarray, boxes: np.ndarray, near_tables: np.ndarray, cover: Cover
) -> np.ndarray:
    """Give each region the few phrases that it left out. All are in the walk's order.

    Those that lie loose in a holder count as left out.
    """
    (near, touched), (left, right, lines) = near_tables.T, boxes[:, [LEFT, RIGHT, LINE]].T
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


def gather(order: np.ndarray, parts: np.ndarray, boxes: np.ndarray, columns: bool) -> np.ndarray:
    """Read each region whole, where the first of it was read. Without `columns`, read each part across."""
    places, ordered = np.arange(len(order)), parts[order]
    _, firsts, which = np.unique(ordered, return_index=True, return_inverse=True)
    places, x = np.where(ordered >= 0, firsts[which], places), boxes[order, LEFT]
    # One that took turns with the free text on its left, row by row, comes after all of that.
    for part in np.flatnonzero(np.bincount(ordered[changes(ordered) & (ordered >= 0)]) > 2):
        own = np.flatnonzero(ordered == part)
        span = slice(own[0], own[-1])
        beside = x[span][ordered[span] < 0]
        if 2 * len(beside) > own[-1] - own[0] - len(own) + 1 and beside.mean() < x[own].mean():
            places[own] = own[-1]
    order = order[np.argsort(places, kind="stable")]
    return order if columns else order[np.lexsort((order, np.cumsum(changes(parts[order]))))]
