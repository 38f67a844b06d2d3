"""Weighted box fusion.

A row joins the fused quad as it stands, which moves with each member. So the tree has a leaf for every row,
but only the row that starts a cluster opens its own, and that leaf then follows the fused quad.
"""

import numpy as np

from quadnms._core.settings import HEAP
from quadnms.kernels.cpu.geometry.quads import Outline, intersection, nearest_order, outline
from quadnms.kernels.cpu.primitives.sorting import by_score
from quadnms.kernels.cpu.runtime.budget import Budget, finish_rows, next_group, spend
from quadnms.kernels.cpu.runtime.jit import inline, kernel
from quadnms.kernels.cpu.runtime.lanes import interleave, store
from quadnms.kernels.cpu.search.links import Bound, Rule, enclose, read_bound, with_areas, write_bound
from quadnms.kernels.cpu.search.rows import by_group, group_end
from quadnms.kernels.cpu.search.tree import Tree, build_tree, move_leaf, next_of_all, take_visits


@inline
def _best_cluster(
    quads: np.ndarray, rows: np.ndarray, tree: Tree, threshold: float, shape: Outline, query: Bound
) -> tuple[int, int]:
    """The place in `rows` of the fused quad of greatest IoU, or -1, and the steps that it took."""
    best, best_iou, depth, n_tests = np.int64(-1), threshold, np.int64(-1), 0
    while True:
        leaf, depth = next_of_all(tree, Rule(threshold, False), query, depth)
        if leaf < 0:
            return int(best), n_tests + take_visits(tree)
        place, n_tests = np.int64(tree.items[leaf]), n_tests + 1
        fused = outline(quads, rows[place])
        shared = intersection(quads, shape, fused)
        iou = shared / (shape.area + fused.area - shared)
        if iou > best_iou or (iou == best_iou and place < best):
            best, best_iou = place, iou


@kernel
def _fuse(
    quads: np.ndarray,
    weights: np.ndarray,
    order: np.ndarray,
    groups: np.ndarray,
    threshold: float,
    leaders: np.ndarray,
    totals: np.ndarray,
    counts: np.ndarray,
    meter: np.ndarray,
) -> None:
    start = np.int64(0)
    while start < len(order) and next_group(meter):
        stop = group_end(order, groups, start)
        rows = by_score(order[start:stop], weights)
        bounds, leaves = np.empty(((len(rows) + 7) // 8, 8, 8), np.float64), np.empty(len(rows), np.int64)
        for place in range(len(rows)):
            shape = outline(quads, rows[place])
            write_bound(bounds, place, with_areas(enclose(shape), shape.area, 0.0))
        tree = build_tree(bounds, len(rows))
        for leaf in range(len(rows)):
            leaves[tree.items[leaf]] = leaf
        for place in range(len(rows)):
            row = rows[place]
            shape = outline(quads, row)
            bound = with_areas(read_bound(bounds, place), shape.area, shape.area)
            best, steps = _best_cluster(quads, rows, tree, threshold, shape, bound)
            finish_rows(meter, 1)
            if not spend(meter, steps):
                return
            best = place if best < 0 else best
            leaders[row] = leader = rows[best]
            totals[leader] += weights[row]
            counts[leader] += 1
            if best != place:
                mean = outline(quads, leader)
                x, y = nearest_order(shape.x, shape.y, mean.x, mean.y)
                share = weights[row] / totals[leader] if totals[leader] > 0.0 else 1.0 / counts[leader]
                x, y = mean.x + (x - mean.x) * share, mean.y + (y - mean.y) * share
                store(quads, 8 * leader, interleave(x, y))
                bound = enclose(outline(quads, leader))
            move_leaf(tree, leaves[best], bound)
        start = stop


def fuse(
    quads: np.ndarray, weights: np.ndarray, groups: np.ndarray, threshold: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Give each row's leader, and at each leader its cluster's weight and size. Its quad is the mean."""
    n_rows = len(quads)
    out = np.empty(n_rows, np.int64), np.zeros(n_rows), np.zeros(n_rows, np.int64)
    Budget(HEAP).run(_fuse, quads, weights, by_group(groups), groups, threshold, *out)
    return out
