"""Gathering near-equal shapes into clusters, so that the search runs on hundreds of things, not thousands.

A cluster's first shape is its leader. Clusters only save work: any valid ones give the same answers.
"""

import math
from typing import NamedTuple

import numpy as np

from quadnms.kernels.cpu.geometry.quads import Outline, nearest_order, outline, swept_area
from quadnms.kernels.cpu.primitives.sorting import sort_by_id
from quadnms.kernels.cpu.runtime.jit import inline, step
from quadnms.kernels.cpu.runtime.lanes import total

#: The least IoU of a member with its leader. Looser clusters are fewer, but their bounds rule out less.
TIGHTNESS = 0.5
#: How many leaders of the same cell a shape tries before it starts a cluster.
_PROBES = 4


class Clusters(NamedTuple):
    ids: np.ndarray  # the cluster of each of the given rows
    members: np.ndarray  # the rows, cluster by cluster
    starts: np.ndarray  # where each cluster begins in `members`, and at last where they end
    excess: np.ndarray  # for each cluster, at least the area that any member has outside the leader
    areas: np.ndarray  # for each cluster, the least and the greatest of its members'


@inline
def _cell(shape: Outline) -> np.int64:
    """Hash the centre, on a grid whose pitch is the power of two near the shape's size."""
    x, y, area = shape
    exponent = np.float64(area).view(np.int64) >> 53
    scale = np.int64((1533 - exponent) << 52).view(np.float64)
    column = np.float64(np.floor(total(x) * 0.5 * scale)).view(np.uint64)
    row = np.float64(np.floor(total(y) * 0.5 * scale)).view(np.uint64)
    mixed = (column >> np.uint64(29)) + (row >> np.uint64(5)) + np.uint64(exponent)
    return np.int64(((mixed ^ (mixed >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(33))


@inline
def _assign(
    shapes: np.ndarray,
    rows: np.ndarray,
    tightness: float,
    ids: np.ndarray,
    excess: np.ndarray,
    areas: np.ndarray,
    cells: np.ndarray,
    leaders: np.ndarray,
) -> int:
    """Try the previous row's cluster, which is right for most rows of a map, then the leaders nearby."""
    allowed = (1.0 - tightness) / (1.0 + tightness)
    n_clusters, cluster = 0, -1
    leader = outline(shapes, rows[0])
    for index in range(len(rows)):
        shape = outline(shapes, rows[index])
        x, y, area = shape
        swept = swept_area(leader.x, leader.y, x, y)
        if cluster < 0 or not swept < allowed * (area + leader.area):
            cell = _cell(shape) & (len(cells) - 1)
            cluster, probes = cells[cell], _PROBES
            while cluster >= 0:
                leader = outline(shapes, np.uint32(leaders[cluster, 0]))
                turned_x, turned_y = nearest_order(x, y, leader.x, leader.y)
                swept = swept_area(leader.x, leader.y, turned_x, turned_y)
                if swept < allowed * (area + leader.area):
                    break
                probes -= 1
                cluster = leaders[cluster, 1] if probes else -1
            if cluster < 0:
                cluster, leader, swept = n_clusters, shape, 0.0
                leaders[cluster, 0], leaders[cluster, 1] = rows[index], cells[cell]
                cells[cell] = cluster
                excess[cluster], areas[cluster, 0], areas[cluster, 1] = 0.0, area, area
                n_clusters += 1
        ids[index] = at = np.uint32(cluster)
        excess[at] = max(excess[at], 0.5 * (swept + area - leader.area))
        areas[at, 0], areas[at, 1] = min(areas[at, 0], area), max(areas[at, 1], area)
    return n_clusters


@step
def cluster_shapes(shapes: np.ndarray, rows: np.ndarray, tightness: float) -> Clusters:
    """Cluster at least one row. Every member's IoU with its leader is above `tightness`."""
    n_rows = len(rows)
    ids, excess = np.empty(n_rows, np.uint32), np.empty(n_rows, np.float64)
    cells = np.empty(1 << int(math.log2(n_rows)), np.int32)
    for cell in range(len(cells)):
        cells[cell] = -1
    leaders = np.empty((n_rows, 2), np.int32)  # each one's row, and the cell's leader before it
    areas = np.empty((n_rows, 2), np.float64)
    n_clusters = _assign(
        shapes, rows, tightness, ids=ids, excess=excess, areas=areas, cells=cells, leaders=leaders
    )
    members, starts = sort_by_id(rows, ids, n_clusters)
    return Clusters(ids, members, starts, excess, areas)
