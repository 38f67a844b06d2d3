"""Gathering near-equal shapes into clusters, so that the search runs on hundreds of things, not thousands.

A cluster's first shape is its leader. Clusters only save work: any valid ones give the same answers.
"""

import math
from typing import NamedTuple

import numpy as np

from quadnms.kernels.cpu.geometry.quads import convex_area, flat_corners, is_convex, outline
from quadnms.kernels.cpu.runtime.jit import inline, step
from quadnms.kernels.cpu.runtime.lanes import Lanes, back_half, front_half, lane
from quadnms.kernels.cpu.search.frames import (
    FRAME_SIZE,
    extended,
    frame_bound,
    in_frame,
    is_near,
    read_frame,
    slack_of,
    start_frame,
    write_extent,
)
from quadnms.kernels.cpu.search.links import write_bound

#: How many leaders of the same cell a shape tries before it starts a cluster.
_PROBES = 8
#: At first there is room for a leader in so many rows, and for some more. Pages have one in 9 to 40.
_ROWS_PER_LEADER, _SPARE_ROOM = 8, 256
#: Adding this rounds to a whole number, which then stands in the lowest bits.
_ROUNDER = 1.5 * 2.0**52

#: The columns of `Clusters.table`: the leader's row, the last member's place, the number of members, the
#: cluster that started before it in the same cell or -1, and the one whose row last came after its own.
LEADER, LAST, SIZE, _NEIGHBOUR, _NEXT = range(5)


class Clusters(NamedTuple):
    """They are numbered in the order of their first rows. A place is an index into `rows`."""

    rows: np.ndarray
    ids: np.ndarray  # for each place, its cluster
    earlier: np.ndarray  # for each place but a leader's, that of the member before it
    table: np.ndarray  # a row for each cluster
    frames: np.ndarray  # and its frame
    bounds: np.ndarray  # in blocks, see `write_bound`. Empty until all rows are assigned


@inline
def _cell(corners: Lanes) -> np.uint64:
    """Hash the middle of a diagonal, on a grid whose pitch is a power of two near the shape's size."""
    # Half the area's exponent is that of the size. 1533 less it is the biased exponent of about 1 / size.
    exponent = np.float64(4.0 * convex_area(corners)).view(np.int64) >> 53
    scale = np.int64((1533 - exponent) << 52).view(np.float64)
    middle = (front_half(corners) + back_half(corners)) * scale + _ROUNDER
    column = np.float64(lane(middle, 0)).view(np.uint64)
    row = np.float64(lane(middle, 1)).view(np.uint64) + np.uint64(exponent << 20)
    # The cells of a line of text follow each other in memory.
    return (row * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(33)) + column


@inline
def _add_run(shapes: np.ndarray, slack: float, clusters: Clusters, cluster: int, start: int) -> int:
    """Add the rows from place `start` for as long as they are near the leader, and return where they end."""
    rows, ids, earlier, table, frames, _ = clusters
    frame, extent = read_frame(frames, cluster)
    stop, last = start, np.int64(table[cluster, LAST])
    while stop < len(rows):
        place = np.uint64(stop)
        corners = flat_corners(shapes, rows[place])
        turned, area = in_frame(frame.axes, corners), convex_area(corners)
        if not is_near(frame, turned - frame.leader, area, slack) or not is_convex(corners):
            break
        extent = extended(extent, turned, area)
        ids[place], earlier[place] = cluster, last
        last, stop = np.int64(stop), stop + 1
    if stop > start:
        write_extent(frames, cluster, extent)
        table[cluster, LAST] = last
        table[cluster, SIZE] += stop - start
    return stop


@inline
def _assign(
    shapes: np.ndarray,
    slack: float,
    clusters: Clusters,
    cells: np.ndarray,
    place: int,
    n_clusters: int,
) -> tuple[int, int]:
    """Go on from `place` to the last row, or until the table is full. Return the new place and count.

    Most rows of a map follow one of the same cluster. Only the first of such a run looks for a leader: first
    the one that came next the last time, as a map's next line has the same words, and then in its cell.
    """
    rows, ids, _, table, frames, _ = clusters
    previous, in_runs = np.uint32(0), False
    while place < len(rows):
        start, row = place, rows[np.uint64(place)]
        if in_runs:
            cluster = np.uint32(table[previous, _NEXT])
            place = _add_run(shapes, slack, clusters, cluster, place)
        if place == start:
            cell = _cell(flat_corners(shapes, row)) & np.uint64(len(cells) - 1)
            other, probes = np.int64(cells[cell]), _PROBES
            while place == start:
                if other < 0 or probes == 0:
                    if n_clusters == len(table):
                        return place, n_clusters
                    new = np.uint32(n_clusters)
                    table[new, LEADER], table[new, LAST], table[new, SIZE] = row, place, 1
                    table[new, _NEIGHBOUR], table[new, _NEXT] = cells[cell], new
                    start_frame(frames, new, outline(shapes, row), slack)
                    cells[cell] = ids[np.uint64(place)] = other = np.int64(n_clusters)
                    n_clusters, place = n_clusters + 1, place + 1
                cluster = np.uint32(other)
                place = _add_run(shapes, slack, clusters, cluster, place)
                other, probes = np.int64(table[cluster, _NEIGHBOUR]), probes - 1
        table[previous, _NEXT], previous, in_runs = cluster, cluster, place > start + 1
    return place, n_clusters


@step
def _with_room(array: np.ndarray, n_rows: int) -> np.ndarray:
    longer = np.empty((n_rows, array.shape[1]), array.dtype)
    for row in range(len(array)):
        for column in range(array.shape[1]):
            longer[row, column] = array[row, column]
    return longer


@step
def cluster_shapes(shapes: np.ndarray, rows: np.ndarray, tightness: float, scratch: np.ndarray) -> Clusters:
    """Cluster at least one row. Every member's IoU with its leader is above `tightness`.

    `ids` and `earlier` lie in `scratch`, which has two uint32 for each row. They last until it is reused.
    """
    n_rows = len(rows)
    ids, earlier, bounds = scratch[:n_rows], scratch[n_rows:], np.empty((0, 8, 8), np.float64)
    room = min(n_rows, n_rows // _ROWS_PER_LEADER + _SPARE_ROOM)
    table, frames = np.empty((room, 5), np.int32), np.empty((room, FRAME_SIZE), np.float64)
    cells = np.empty(4 << int(math.log2(room)), np.int32)
    for cell in range(len(cells)):
        cells[cell] = -1
    place = n_clusters = 0
    slack = slack_of(tightness)
    while place < n_rows:
        if n_clusters == len(table):
            room = min(n_rows, 4 * room)
            table, frames = _with_room(table, room), _with_room(frames, room)
        clusters = Clusters(rows, ids, earlier, table, frames, bounds)
        place, n_clusters = _assign(shapes, slack, clusters, cells, place, n_clusters)
    bounds = np.empty(((n_clusters + 7) // 8, 8, 8), np.float64)
    for cluster in range(n_clusters):
        write_bound(bounds, cluster, frame_bound(frames, np.uint32(cluster)))
    return Clusters(rows, ids, earlier, table[:n_clusters], frames, bounds)
