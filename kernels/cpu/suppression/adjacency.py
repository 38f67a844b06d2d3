"""The list of linked pairs."""

import functools

import numpy as np

from quadnms._core import contracts
from quadnms._core.contracts import Rules
from quadnms._core.settings import HEAP
from quadnms.kernels.cpu.geometry.quads import outline
from quadnms.kernels.cpu.primitives.sorting import sort_by_id
from quadnms.kernels.cpu.runtime.budget import Budget, finish_rows, next_group, spend
from quadnms.kernels.cpu.runtime.jit import inline, kernel
from quadnms.kernels.cpu.search.clusters import SIZE, cluster_shapes
from quadnms.kernels.cpu.search.links import Rule, linked, read_bound
from quadnms.kernels.cpu.search.rows import ABSENT, by_group, group_end, select
from quadnms.kernels.cpu.search.tree import Tree, build_tree, next_of_all, search_before, take_visits

#: Ctrl-C waits for a sort, so a longer list of pairs is sorted in pieces.
_SORTED_AT_ONCE = 1 << 22


@inline
def _list_pairs(
    shapes: np.ndarray,
    rule: Rule,
    by_cluster: tuple[np.ndarray, np.ndarray],
    tree: Tree,
    keys: np.ndarray,
    count: int,
    limit: int,
    meter: np.ndarray,
) -> int:
    members, starts = by_cluster
    for leaf in range(len(tree.items)):
        own = tree.items[leaf]
        query, depth, other_leaf = read_bound(tree.bounds, leaf), search_before(tree, leaf), leaf
        finish_rows(meter, np.int64(starts[own + 1] - starts[own]))
        while other_leaf >= 0:
            other = tree.items[other_leaf]
            for index in range(starts[own], starts[own + 1]):
                row = np.int64(members[index])
                shape, before = outline(shapes, row), count
                for other_index in range(starts[other], index if other == own else starts[other + 1]):
                    other_row = np.int64(members[other_index])
                    if other == own or linked(shapes, rule, shape, outline(shapes, other_row)):
                        if count < len(keys):
                            keys[count] = min(row, other_row) << 32 | max(row, other_row)
                        count += 1
                # Pairs that link are the result, which has a limit of its own.
                n_pairs = np.int64(index if other == own else starts[other + 1]) - np.int64(starts[other])
                steps = take_visits(tree) + n_pairs - (count - before) + (n_pairs >> 4)
                if count > limit or not spend(meter, steps):
                    return count
            other_leaf, depth = next_of_all(tree, rule, query, depth)
    return count


@kernel
def _find_pairs(
    shapes: np.ndarray,
    rows: np.ndarray,
    groups: np.ndarray,
    threshold: float,
    ios: bool,
    limit: int,
    keys: np.ndarray,
    meter: np.ndarray,
) -> int:
    """Write as many pairs as fit, and count them all, or until there are more than `limit`."""
    start = count = 0
    while start < len(rows) and count <= limit and next_group(meter):
        stop = group_end(rows, groups, start)
        # 1 - IoU is a metric, so all members of a cluster this tight link with each other.
        scratch = np.empty(2 * (stop - start), np.uint32)
        clusters = cluster_shapes(shapes, rows[start:stop], 0.5 * (1.0 + threshold), scratch)
        certain = count
        for cluster in range(len(clusters.table)):
            size = clusters.table[cluster, SIZE]
            certain += size * np.int64(size - 1) // 2
        if certain > limit:
            return certain
        tree = build_tree(clusters.bounds, len(clusters.table))
        by_cluster = sort_by_id(clusters.rows, clusters.ids, len(clusters.table))
        count = _list_pairs(shapes, Rule(threshold, ios), by_cluster, tree, keys, count, limit, meter)
        start = stop
    return count


def adjacency(
    quads: np.ndarray, groups: np.ndarray | None, rules: Rules, limit: int
) -> tuple[np.ndarray | None, int]:
    """Return the sorted pairs, or None if there are more than `limit`, and the lowest invalid row or -1."""
    n_rows = len(quads)
    rows = np.arange(n_rows, dtype=np.uint32) if groups is None else by_group(groups)
    n_selected, invalid = select(quads, np.zeros(n_rows), ABSENT, 0.0, as_weights=False, rows=rows)
    _, threshold, ios, _ = rules
    groups = ABSENT if groups is None else groups
    find_pairs = functools.partial(_find_pairs, quads, rows[:n_selected], groups, threshold, ios, limit)
    keys = np.empty(min(contracts.PAIRS_PER_ROW * n_rows, limit), np.int64)
    count = Budget(HEAP).run(find_pairs, keys)
    if count > limit:
        return None, invalid
    if count > len(keys):
        keys = np.empty(count, np.int64)
        Budget(HEAP).run(find_pairs, keys)
    pairs = np.empty((count, 2), np.int64)
    _unpack_in_order(keys[:count], pairs)
    return pairs, invalid


def _unpack_in_order(keys: np.ndarray, pairs: np.ndarray) -> None:
    if len(keys) > _SORTED_AT_ONCE:
        half = len(keys) // 2
        keys.partition(half)
        _unpack_in_order(keys[:half], pairs[:half])
        _unpack_in_order(keys[half:], pairs[half:])
    else:
        keys.sort()
        np.right_shift(keys, 32, out=pairs[:, 0])
        np.bitwise_and(keys, 0xFFFFFFFF, out=pairs[:, 1])
