"""Greedy suppression of quads or upright boxes."""

import functools

import numpy as np

from quadnms._core.contracts import Rules
from quadnms._core.settings import HEAP
from quadnms.kernels.cpu.geometry.quads import fetch, outline, upright_bounds
from quadnms.kernels.cpu.primitives.padding import padded, status
from quadnms.kernels.cpu.primitives.sorting import by_score, sort_by_id
from quadnms.kernels.cpu.primitives.union_find import find
from quadnms.kernels.cpu.runtime.budget import Budget, finish_rows, spend
from quadnms.kernels.cpu.runtime.jit import inline, kernel, step
from quadnms.kernels.cpu.runtime.lanes import bits, load8, lowest_bit, maximum, minimum
from quadnms.kernels.cpu.runtime.threads import map_threads
from quadnms.kernels.cpu.search.clusters import Clusters, cluster_shapes
from quadnms.kernels.cpu.search.join import join_near_leaves
from quadnms.kernels.cpu.search.links import Rule, enclose, linked, min_intersections
from quadnms.kernels.cpu.search.rows import ABSENT, as_wide_as, group_end, lowest_invalid, pieces, select
from quadnms.kernels.cpu.search.tree import Tree, build_tree, next_of_all, take_visits

#: While no more shapes than this can be kept, testing against all of them beats building a tree.
#: These are where the two took the same time on random shapes, on an AMD Zen 4.
_FEW_BOXES, _FEW_QUADS = 1500, 300
#: Two quads that do not link take the whole test, and in the order of scores they miss the cache.
_EXTRA_STEPS = 2
#: Past this many rows, sorting and scanning all at once would miss the cache at every step.
_MANY_ROWS = 1 << 15


@inline
def _scan_kept(
    shapes: np.ndarray,
    order: np.ndarray,
    rule: Rule,
    owners: np.ndarray,
    kept: np.ndarray,
    columns: np.ndarray,
    meter: np.ndarray,
) -> int:
    """Test each shape against those kept so far, eight upright bounds at a time."""
    n_kept = 0
    for row in order:
        if n_kept == len(kept):
            break
        shape = outline(shapes, row)
        left, top, right, bottom = upright_bounds(shapes, shape)
        owner, block, n_tests = row, 0, 0
        while owner == row and 8 * block < n_kept:
            at = 40 * block
            width = minimum(load8(columns, at + 16), right) - maximum(load8(columns, at), left)
            height = minimum(load8(columns, at + 24), bottom) - maximum(load8(columns, at + 8), top)
            need = min_intersections(rule, shape.area, load8(columns, at + 32))
            near = bits(maximum(width, 0.0) * height > need)
            while near:
                index = 8 * block + lowest_bit(near)
                near, n_tests = near & (near - 1), n_tests + 1
                if index < n_kept and linked(shapes, rule, outline(shapes, kept[index]), shape):
                    owner = kept[index]
                    break
            block += 1
        if not spend(meter, n_tests + (block >> 3)):  # a block of upright bounds is far quicker than a step
            break
        owners[row] = owner
        finish_rows(meter, 1)
        if owner == row:
            fields = left, top, right, bottom, shape.area
            for field in range(5):
                columns[n_kept >> 3, field, n_kept & 7] = fields[field]
            kept[n_kept] = row
            n_kept += 1
    return n_kept


@inline
def _scan_tree(
    shapes: np.ndarray,
    order: np.ndarray,
    rule: Rule,
    owners: np.ndarray,
    kept: np.ndarray,
    members: tuple[np.ndarray, np.ndarray, np.ndarray],
    tree: Tree,
    meter: np.ndarray,
) -> int:
    """Let each kept shape claim the free shapes that it links with.

    `members` is the rows by cluster, where each cluster starts, and room for where its free members end.
    """
    (free, starts, ends), n_kept, steps = members, 0, 0
    for cluster in range(len(tree.items)):
        ends[cluster] = starts[cluster + 1]
    for row in order:
        owners[row] = -1
    for row in order:
        if owners[row] >= 0:
            continue
        if n_kept == len(kept) or not spend(meter, take_visits(tree) + steps):
            break
        owners[row] = kept[n_kept] = row
        n_kept += 1
        finish_rows(meter, 1)
        shape = outline(shapes, row)
        query, depth, steps = enclose(shape), -1, 0
        while True:
            leaf, depth = next_of_all(tree, rule, query, depth)
            if leaf < 0:
                break
            cluster = tree.items[leaf]
            end = starts[cluster]
            steps += int(np.int64(ends[cluster]) - np.int64(end))
            for index in range(starts[cluster], ends[cluster]):
                other = free[index]
                fetch(shapes, free[min(np.int64(index) + 6, np.int64(len(free) - 1))])
                if owners[other] >= 0:
                    continue
                if linked(shapes, rule, shape, outline(shapes, other)):
                    owners[other] = row
                    finish_rows(meter, 1)
                else:
                    free[end] = other
                    end += 1
                    steps += _EXTRA_STEPS * (shapes.ndim == 3)
            ends[cluster] = end
    return n_kept


@step
def _by_part_and_score(
    rows: np.ndarray,
    scores: np.ndarray,
    rule: Rule,
    clusters: Clusters,
    tree: Tree,
    meter: np.ndarray,
) -> np.ndarray:
    """Cut rows into parts with no link between them, and order each by score. The same rows get kept."""
    n_leaves, n_parts = len(tree.items), 8 * len(rows) // _MANY_ROWS
    parents, parts = np.empty(n_leaves, np.int32), np.empty(n_leaves, np.uint32)
    join_near_leaves(rule, tree, parents, meter)
    for leaf in range(n_leaves):
        parts[tree.items[leaf]] = find(parents, leaf) * n_parts // n_leaves
    ids = clusters.ids  # no longer needed as such
    for index in range(len(rows)):
        ids[index] = parts[ids[index]]
    order, starts = sort_by_id(rows, ids, n_parts)
    for part in range(n_parts):
        ordered = by_score(order[starts[part] : starts[part + 1]], scores)
        for index in range(len(ordered)):
            order[starts[part] + index] = ordered[index]
    return order


@kernel
def find_leaders(
    shapes: np.ndarray,
    scores: np.ndarray,
    rows: np.ndarray,
    groups: np.ndarray,
    threshold: float,
    ios: bool,
    limit: int,
    owners: np.ndarray,
    meter: np.ndarray,
) -> np.ndarray:
    """Return up to `limit` kept rows for each group, by score unless there are very many rows.

    A row's owner is its best suppressor."""
    kept = np.empty(len(rows), np.int64)
    start, n_kept, rule = 0, 0, Rule(threshold, ios)
    while start < len(rows) and spend(meter, 1):
        stop = group_end(rows, groups, start)
        group, slots = rows[start:stop], kept[n_kept : n_kept + min(limit, stop - start)]
        if len(slots) <= _FEW_QUADS or (shapes.ndim == 2 and len(group) <= _FEW_BOXES):
            order = by_score(group, scores)
            # Zeros, because the spare lanes are computed too, and leftover bytes can be slow subnormals.
            columns = np.zeros((len(slots) // 8 + 1, 5, 8), np.float64)
            n_kept += _scan_kept(shapes, order, rule, owners, slots, columns, meter)
        else:
            # The slots are free until the scan, which needs only the tree and the sorted members.
            clusters = cluster_shapes(shapes, group, 0.0, scratch=kept[n_kept:].view(np.uint32))
            tree = build_tree(clusters.bounds, len(clusters.table))
            free, starts = sort_by_id(group, clusters.ids, len(clusters.table))
            if len(slots) == len(group) > _MANY_ROWS:
                order = _by_part_and_score(group, scores, rule, clusters, tree, meter)
            else:
                order = by_score(group, scores)
            n_kept += _scan_tree(
                shapes, order, rule, owners, slots, (free, starts, np.empty_like(starts)), tree, meter
            )
        start = stop
    return kept[:n_kept]


@kernel
def _ranked(rows: np.ndarray, scores: np.ndarray) -> np.ndarray:
    return by_score(rows, scores)


def _scan(
    shapes: np.ndarray,
    scores: np.ndarray,
    groups: np.ndarray,
    rules: Rules,
    owners: np.ndarray,
    budget: Budget,
    rows: np.ndarray,
) -> tuple[np.ndarray, int]:
    score_threshold, threshold, ios, limit = rules
    n_selected, invalid = select(shapes, scores, ABSENT, score_threshold, as_weights=False, rows=rows)
    selected = rows if n_selected == len(rows) else rows[:n_selected]
    limit = n_selected if limit is None else limit
    kept = budget.run(
        find_leaders, shapes, scores, selected, groups, threshold, ios, limit=limit, owners=owners
    )
    return kept, invalid


def nms(
    shapes: np.ndarray, scores: np.ndarray, groups: np.ndarray | None, rules: Rules
) -> tuple[np.ndarray, int]:
    """Return the kept rows by descending score, and the lowest invalid row or -1."""
    n_rows, owners = len(scores), np.empty(len(scores), np.int32)
    scores = as_wide_as(shapes, scores)
    budget = Budget(HEAP, 2 if shapes.ndim == 2 else 1)  # a test of upright boxes takes half as long
    if groups is None and n_rows <= _MANY_ROWS:
        return _scan(shapes, scores, ABSENT, rules, owners, budget, np.arange(n_rows, dtype=np.uint32))
    groups = ABSENT if groups is None else groups
    scan = functools.partial(_scan, shapes, scores, groups, rules, owners, budget)
    kept, invalid = zip(*map_threads(scan, pieces(n_rows, groups), budget.cancel), strict=True)
    return _ranked(np.sort(np.concatenate(kept)), scores).astype(np.int64), lowest_invalid(invalid)


def nms_padded(
    shapes: np.ndarray, scores: np.ndarray, groups: np.ndarray | None, rules: Rules, capacity: int
) -> tuple[np.ndarray, np.ndarray]:
    """The same as `capacity` rows padded with -1, and [how many were kept, the invalid row]."""
    kept, invalid = nms(shapes, scores, groups, rules)
    return padded(kept, capacity, -1), status(len(kept), invalid)
