"""Which tiles' pieces are one region. No list of pairs is kept, so memory is linear whatever the input.

One search joins the pieces that match, and notes those that a weaker link could join to something else.
Only these few are then compared with all of their neighbours.
"""

from typing import NamedTuple

import numpy as np

from quadnms._core.contracts import TIE_MARGIN
from quadnms.kernels.cpu.geometry.quads import outline
from quadnms.kernels.cpu.imaging.tile_zones import Pieces, measure_piece, new_pieces, overlap
from quadnms.kernels.cpu.primitives.union_find import find, union
from quadnms.kernels.cpu.runtime.budget import Budget, finish_rows, next_group, spend
from quadnms.kernels.cpu.runtime.jit import inline, kernel
from quadnms.kernels.cpu.search.links import Bound, Rule, enclose, read_bound, write_bound
from quadnms.kernels.cpu.search.tree import Tree, build_tree, next_of_all, search_before, take_visits

#: A piece that another tile did not match is a fragment of the piece there that covers this much of it.
_COVERED = 0.6 + TIE_MARGIN
_HEAP = (
    "very many pieces lie on one another. The likely cause is candidates that were not merged within each "
    "tile, an untrained network, or several pages passed without groups="
)


class _State(NamedTuple):
    matching: float  # the IoU above which pieces match
    loose: float  # and above which they link if neither has a match
    roots: np.ndarray  # a union-find
    doubtful: np.ndarray  # whether each piece may have a weak link
    matched: np.ndarray  # for each tile, the last doubtful piece that has a match in it
    near: np.ndarray  # room for the neighbours of two pieces


def link(
    quads: np.ndarray, tile_ids: np.ndarray, tiles: np.ndarray, groups: np.ndarray, threshold: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the lowest row of each piece's region, and each piece's area. Rows are in order of group."""
    n_rows, pieces = len(quads), new_pieces(quads, tile_ids, tiles)
    state = _State(
        matching=threshold + TIE_MARGIN,
        loose=threshold / 2 + TIE_MARGIN,
        roots=np.arange(n_rows),
        doubtful=np.zeros(n_rows, np.bool_),
        matched=np.full(len(tiles), -1),
        near=np.empty((2, n_rows), np.int64),
    )
    if n_rows:
        stops = np.append(np.flatnonzero(groups[1:] != groups[:-1]) + 1, n_rows)
        Budget(_HEAP).run(_link, pieces, state, stops, np.empty(((n_rows + 7) // 8, 8, 8)))
    return state.roots, pieces.areas


@kernel
def _link(pieces: Pieces, state: _State, stops: np.ndarray, bounds: np.ndarray, meter: np.ndarray) -> None:
    start = np.int64(0)
    for stop in stops:
        if not next_group(meter):
            return
        for row in range(start, stop):
            write_bound(bounds, row - start, enclose(measure_piece(pieces, row)))
        tree = build_tree(bounds, stop - start)
        for leaf in range(stop - start):
            _join_matches(pieces, state, tree, start, leaf, meter)
            finish_rows(meter, 1)
            if not spend(meter, 1):
                return
        for row in range(start, stop):
            if state.doubtful[row]:
                _join_unmatched(pieces, state, tree, start, row, meter)
                finish_rows(meter, 1)
                if not spend(meter, 1):
                    return
        start = stop
    for row in range(len(state.roots)):
        state.roots[row] = find(state.roots, row)


@inline
def _list_near(
    pieces: Pieces,
    tree: Tree,
    start: int,
    row: int,
    query: Bound,
    depth: int,
    near: np.ndarray,
    meter: np.ndarray,
) -> int:
    """List and count the pieces of other tiles that a search finds. The tree's rows begin at `start`."""
    count = n_leaves = 0
    while True:
        leaf, depth = next_of_all(tree, Rule(0.0, False), query, depth)
        if leaf < 0:
            return count if spend(meter, take_visits(tree) + (n_leaves >> 3)) else 0
        near[count] = start + tree.items[leaf]
        count += pieces.tile_ids[near[count]] != pieces.tile_ids[row]
        n_leaves += 1


@inline
def _join_matches(
    pieces: Pieces, state: _State, tree: Tree, start: int, leaf: int, meter: np.ndarray
) -> None:
    row, near, query = start + tree.items[leaf], state.near[0], read_bound(tree.bounds, leaf)
    for index in range(_list_near(pieces, tree, start, row, query, search_before(tree, leaf), near, meter)):
        other = near[index]
        if find(state.roots, other) == find(state.roots, row):
            continue
        shared, iou = overlap(pieces, row, other, meter)
        if iou > state.matching:
            union(state.roots, row, other)
        else:
            state.doubtful[row] |= iou > state.loose or shared > _COVERED * pieces.areas[row]
            state.doubtful[other] |= shared > _COVERED * pieces.areas[other]


@inline
def _join_unmatched(
    pieces: Pieces, state: _State, tree: Tree, start: int, row: int, meter: np.ndarray
) -> None:
    """Link a piece into the tiles where it has no match."""
    near = state.near[0]
    count = _list_near(pieces, tree, start, row, enclose(outline(pieces.quads, row)), -1, near, meter)
    for index in range(count):
        tile = pieces.tile_ids[near[index]]
        if state.matched[tile] != row and overlap(pieces, row, near[index], meter)[1] > state.matching:
            state.matched[tile] = row
    cover, most = np.int64(-1), _COVERED
    for index in range(count):
        other = near[index]
        if state.matched[pieces.tile_ids[other]] == row:
            continue
        shared, iou = overlap(pieces, row, other, meter)
        # One tile may see words where the other sees their line. Each joins only one, and so chains none.
        share = shared / pieces.areas[row]
        if share > most or (share == most and other < cover):
            cover, most = other, share
        # Detectors clamp corners to the tile, which tapers both halves of a slanted line.
        if (
            iou > state.loose
            and find(state.roots, other) != find(state.roots, row)
            and not _has_match(pieces, state, tree, start, other, pieces.tile_ids[row], meter)
        ):
            union(state.roots, row, other)
    if cover >= 0:
        union(state.roots, row, cover)


@inline
def _has_match(
    pieces: Pieces, state: _State, tree: Tree, start: int, row: int, tile: int, meter: np.ndarray
) -> bool:
    if not spend(meter, 1):
        return True
    near, query = state.near[1], enclose(outline(pieces.quads, row))
    for index in range(_list_near(pieces, tree, start, row, query, -1, near, meter)):
        other = near[index]
        if pieces.tile_ids[other] == tile and overlap(pieces, row, other, meter)[1] > state.matching:
            return True
    return False
