"""The boundary of the area that a polygon winds around, as pieces of its edges.

The signed sum that gives an overlap counts each place as often as the outlines wind around it, so it is exact
only if that is once. A sweep from left to right keeps the edges in order of height, and keeps of each edge
the stretches that part inside from outside. A simple polygon keeps its edges whole. Rounding can misorder
only edges that nearly coincide, which costs next to no area, so touching and doubled edges need no test.
"""

import numpy as np

from quadnms.kernels.cpu.runtime.budget import spend
from quadnms.kernels.cpu.runtime.jit import inline

#: Pieces are kept in (n, 5, 8) blocks: the fields of `quads.edges`, each a vector over 8 pieces.
PIECE_FIELDS = 5

#: An edge's state in the sweep. A slab lies between one vertex and the next to its right.
EDGE = np.dtype(
    [
        (field, np.float64)
        for field in (
            *("left", "right", "left_height", "right_height", "slope"),
            "way",  # 1 if it runs to the right, or else -1
            *("slab_start", "slab_end"),  # its heights there
            "side",  # 1 if the inside lies at greater heights, -1 at lesser ones, 0 on both sides or neither
            "since",  # the x from which `side` has held
        )
    ]
)


@inline
def write_piece(blocks: np.ndarray, index: int, fields: tuple[float, ...]) -> None:
    """Write a piece if there is room for it."""
    if index < 8 * len(blocks):
        for field in range(PIECE_FIELDS):
            blocks[index >> 3, field, index & 7] = fields[field]


@inline
def _end_piece(edge: np.record, x: float, blocks: np.ndarray, count: int) -> int:
    if edge.side != 0.0 and x > edge.since:
        height = edge.left_height + (edge.since - edge.left) * edge.slope
        write_piece(blocks, count, (edge.since, x, height, edge.slope, edge.side))
        count += 1
    edge.since = x
    return count


@inline
def _start_edge(edge: np.record, x: np.ndarray, y: np.ndarray, start: int, end: int, way: float) -> None:
    dx, dy = x[end] - x[start], y[end] - y[start]
    edge.left = edge.since = x[start]
    edge.left_height = edge.slab_end = y[start]
    edge.right, edge.right_height = x[end], y[end]
    edge.slope = dy / dx if dx > 1e-30 * abs(dy) else 0.0
    edge.way, edge.side = way, 0.0


@inline
def _enter_slab(edges: np.ndarray, active: np.ndarray, n_active: int, stop: float) -> None:
    """Find the heights in the slab that ends at `stop`, and sort by them. Only new edges have to move."""
    for index in range(n_active):
        which = active[index]
        edge = edges[which]
        start, end = edge.slab_end, edge.left_height + (stop - edge.left) * edge.slope
        end = edge.right_height if stop == edge.right else end
        edge.slab_start, edge.slab_end = start, end
        place = index
        while place > 0:
            other = edges[active[place - 1]]
            if other.slab_start < start or (other.slab_start == start and other.slab_end <= end):
                break
            active[place] = active[place - 1]
            place -= 1
        active[place] = which


@inline
def _cross_slab(
    edges: np.ndarray,
    active: np.ndarray,
    start: float,
    stop: float,
    blocks: np.ndarray,
    count: int,
    meter: np.ndarray,
) -> int:
    """Give each edge its side, and again after each crossing. Every swap leaves one pair less to swap."""
    x = start
    while True:
        winding, nearest, crossing = 0.0, np.inf, 0
        for index in range(len(active)):
            edge = edges[active[index]]
            side = 1.0 if winding == 0.0 else -1.0 if winding == -edge.way else 0.0
            winding += edge.way
            if side != edge.side:
                count = _end_piece(edge, x, blocks, count)
                edge.side = side
            before = edges[active[max(index - 1, 0)]]
            if before.slab_end > edge.slab_end:
                gap = max(edge.slab_start - before.slab_start, 0.0)
                share = gap / (gap + (before.slab_end - edge.slab_end))
                if share < nearest:
                    nearest, crossing = share, index
        if not spend(meter, len(active) >> 3) or crossing == 0:
            return count
        x = min(max(x, start + nearest * (stop - start)), stop)
        active[crossing - 1], active[crossing] = active[crossing], active[crossing - 1]


@inline
def trace_boundary(
    x: np.ndarray,
    y: np.ndarray,
    order: np.ndarray,
    edges: np.ndarray,
    active: np.ndarray,
    blocks: np.ndarray,
    count: int,
    meter: np.ndarray,
) -> int:
    """Write one polygon's pieces from `count` on, and return the new count, even if they did not all fit.

    `order` is its vertices by descending x. `edges` and `active` are scratch space, with a row for each.
    """
    last = len(order) - 1
    n_edges = n_active = np.int64(0)
    for place in range(last, 0, -1):
        vertex = np.int64(order[place])
        for forward in range(2):
            other = (vertex + 1 if vertex < last else 0) if forward else (vertex - 1 if vertex else last)
            if x[other] > x[vertex]:
                _start_edge(edges[n_edges], x, y, start=vertex, end=other, way=2.0 * forward - 1.0)
                active[n_active] = n_edges
                n_edges, n_active = n_edges + 1, n_active + 1
        start, stop = x[vertex], x[order[place - 1]]
        if stop == start:
            continue
        _enter_slab(edges, active, n_active, stop)
        count = _cross_slab(edges, active[:n_active], start, stop, blocks, count, meter)
        if not spend(meter, 1):
            break
        n_kept = np.int64(0)
        for index in range(n_active):
            if edges[active[index]].right == stop:
                count = _end_piece(edges[active[index]], stop, blocks, count)
            else:
                active[n_kept] = active[index]
                n_kept += 1
        n_active = n_kept
    return count
