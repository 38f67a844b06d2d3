"""Greedy suppression of many shapes: each kept one claims the free members of the clusters around it.

Only a cluster's best free row can be the next to be kept, so only those are put in order. Most rows of a page
are claimed with their whole cluster, and are never sorted or tested.
"""

import heapq
from typing import Any

import numpy as np

from quadnms.kernels.cpu.geometry.quads import outline
from quadnms.kernels.cpu.primitives.sorting import by_score, sort_by_id
from quadnms.kernels.cpu.primitives.union_find import find
from quadnms.kernels.cpu.runtime.budget import finish_rows, spend
from quadnms.kernels.cpu.runtime.jit import inline, step
from quadnms.kernels.cpu.search.clusters import LAST, LEADER, SIZE, Clusters, cluster_shapes
from quadnms.kernels.cpu.search.frames import all_near, slack_of
from quadnms.kernels.cpu.search.join import join_near_leaves
from quadnms.kernels.cpu.search.links import Rule, enclose, linked
from quadnms.kernels.cpu.search.tree import Tree, build_tree, next_of_all, take_visits

#: Past this many rows, scanning all clusters in the order of their scores would miss the cache at every step.
MANY_ROWS = 1 << 15
#: Two quads that do not link take the whole test, and in the order of scores they miss the cache.
_EXTRA_STEPS = 2
#: Tighter clusters prove more, but at high thresholds they are so many that the search takes longer.
_TIGHTEST = 0.5
#: From here on a cluster's members are its free ones, and its leader is the best of those.
_BEST = LEADER


@inline
def _claim_members(
    shapes: np.ndarray,
    scores: np.ndarray,
    rule: Rule,
    clusters: Clusters,
    cluster: int,
    row: int,
    owners: np.ndarray,
) -> int:
    """Take out of a cluster `row` and the members that link with it. Return the steps that this took."""
    rows, _, earlier, table, frames, _ = clusters
    shape, size = outline(shapes, row), np.int64(table[cluster, SIZE])
    whole = size > 2 and all_near(frames, cluster, shape, slack_of(rule.threshold))
    place, last, n_free, best = np.uint32(table[cluster, LAST]), np.uint32(0), 0, row
    for _ in range(0 if whole and len(owners) == 0 else size):
        other, own_place, place = rows[place], place, earlier[place]
        if whole or other == row or linked(shapes, rule, shape, outline(shapes, other)):
            if len(owners):
                owners[other] = row
        else:
            if (
                n_free == 0
                or scores[other] > scores[best]
                or (scores[other] == scores[best] and other < best)
            ):
                best = other
            earlier[own_place], last, n_free = last, own_place, n_free + 1
    table[cluster, _BEST], table[cluster, LAST], table[cluster, SIZE] = best, last, n_free
    return (1 if whole else int(size)) + _EXTRA_STEPS * n_free * (shapes.ndim == 3)


@inline
def _claim(
    shapes: np.ndarray,
    scores: np.ndarray,
    rule: Rule,
    clusters: Clusters,
    tree: Tree,
    own: int,
    owners: np.ndarray,
    meter: np.ndarray,
) -> bool:
    """Let the best row of the cluster `own` claim all that it links with. False if the steps ran out."""
    row, cluster, steps = np.uint32(clusters.table[own, _BEST]), own, 0
    query, depth = enclose(outline(shapes, row)), -1
    while True:
        size = clusters.table[cluster, SIZE]
        if size and (
            cluster != own or depth < 0
        ):  # its own comes first: no search finds a shape without area
            steps += _claim_members(shapes, scores, rule, clusters, cluster, row, owners)
            finish_rows(meter, np.int64(size - clusters.table[cluster, SIZE]))
        leaf, depth = next_of_all(tree, rule, query, depth)
        if leaf < 0:
            return spend(meter, steps + take_visits(tree))
        cluster = tree.items[leaf]


@step
def _find_best(scores: np.ndarray, clusters: Clusters) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each cluster's best row and its score, and the clusters in the order of those rows."""
    rows, ids, _, table, _, _ = clusters
    best, tops = np.empty(len(table), np.uint32), np.empty(len(table), scores.dtype)
    for cluster in range(len(table)):
        best[cluster] = table[cluster, LEADER]
        tops[cluster] = scores[best[cluster]]
    for place in range(len(rows)):
        if scores[rows[place]] > tops[ids[place]]:
            best[ids[place]] = table[ids[place], _BEST] = rows[place]
            tops[ids[place]] = scores[rows[place]]
    by_row, count = np.empty(len(table) + 1, np.uint32), np.uint64(0)
    for place in range(len(rows)):
        by_row[count] = ids[place]
        count += np.uint64(best[ids[place]] == rows[place])
    return best, tops, by_row[:-1]


@step
def _in_parts(
    order: np.ndarray, rule: Rule, tree: Tree, n_parts: int, meter: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Cut an order of the clusters into parts with no link between them. Also return where each starts."""
    n_leaves, parts = len(order), np.zeros(len(order), np.uint32)
    if n_parts > 1:
        parents, of_cluster = np.empty(n_leaves, np.int32), np.empty(n_leaves, np.uint32)
        join_near_leaves(rule, tree, parents, meter)
        for leaf in range(n_leaves):
            of_cluster[tree.items[leaf]] = find(parents, leaf) * n_parts // n_leaves
        for index in range(n_leaves):
            parts[index] = of_cluster[order[index]]
    return sort_by_id(order, parts, n_parts)


@step
def scan_clusters(
    shapes: np.ndarray,
    scores: np.ndarray,
    rows: np.ndarray,
    rule: Rule,
    owners: np.ndarray,
    kept: np.ndarray,
    meter: np.ndarray,
) -> int:
    """Fill `kept` as far as there is room, by score unless there are `MANY_ROWS`, and return the count."""
    # Where nothing can link, a pile must not be one cluster, which each of its rows would go through.
    tightness = rule.threshold if rule.threshold >= 1.0 else min(rule.threshold, _TIGHTEST)
    clusters = cluster_shapes(shapes, rows, tightness, np.empty(2 * len(rows), np.uint32))
    table, tree, n_kept = clusters.table, build_tree(clusters.bounds, len(clusters.table)), 0
    best, tops, by_row = _find_best(scores, clusters)
    n_parts = 8 * len(rows) // MANY_ROWS if len(kept) == len(rows) > MANY_ROWS else 1
    by_part, starts = _in_parts(by_row, rule, tree, n_parts, meter)
    # A heap of the clusters that have lost their first best row. Numba needs to see its type.
    waiting: list[Any] = [(0.0, 0, 0) for _ in range(0)]
    for part in range(n_parts):
        order, index = by_score(by_part[starts[part] : starts[part + 1]], tops), 0
        while n_kept < len(kept) and (index < len(order) or len(waiting)):
            own = np.int64(order[min(index, len(order) - 1)])
            row = np.int64(best[own])
            if len(waiting) and (index == len(order) or waiting[0] < (-np.float64(tops[own]), row, own)):
                _, row, own = heapq.heappop(waiting)
            else:
                index += 1
            if table[own, SIZE] and table[own, _BEST] == row:
                kept[n_kept], n_kept = row, n_kept + 1
                if not _claim(shapes, scores, rule, clusters, tree, np.uint32(own), owners, meter):
                    return n_kept
            if table[own, SIZE]:
                row = np.int64(table[own, _BEST])
                heapq.heappush(waiting, (-np.float64(scores[row]), row, own))
    return n_kept
