"""The walk through the tree that joins its leaves into connected sets."""

import numpy as np

from quadnms.kernels.cpu.geometry.quads import outline
from quadnms.kernels.cpu.primitives.union_find import find, union
from quadnms.kernels.cpu.runtime.budget import finish_rows, spend
from quadnms.kernels.cpu.runtime.jit import inline, step
from quadnms.kernels.cpu.search.cluster_pairs import any_link, empty_member_bounds
from quadnms.kernels.cpu.search.clusters import LEADER, SIZE, Clusters
from quadnms.kernels.cpu.search.links import Rule, linked, read_bound
from quadnms.kernels.cpu.search.tree import Tree, next_leaf, note_joined, search_before, take_visits

#: So many doubtful pairs may wait. Most are joined through others meanwhile, and then need no test.
_MOST_DOUBTS = 4096


@inline
def join_near_leaves(rule: Rule, tree: Tree, parents: np.ndarray, meter: np.ndarray) -> None:
    """Fill the union-find `parents`, joining all leaves whose bounds allow a link."""
    for leaf in range(len(parents)):
        parents[leaf] = root = leaf
        query, depth = read_bound(tree.bounds, leaf), search_before(tree, leaf)
        while spend(meter, take_visits(tree) + 1):
            other, depth = next_leaf(tree, rule, query, depth, parents, root)
            if other < 0:
                break
            root = union(parents, root, other)
        note_joined(tree, leaf, parents)
        finish_rows(meter, 1)


@inline
def _join_leaders(
    shapes: np.ndarray,
    rule: Rule,
    clusters: Clusters,
    tree: Tree,
    leaf: int,
    parents: np.ndarray,
    doubts: np.ndarray,
    meter: np.ndarray,
) -> int:
    """Join `leaf` with earlier ones whose leaders link with its own. List those whose other members may."""
    parents[leaf] = root = leaf
    own, n_doubts = tree.items[leaf], 0
    query, depth = read_bound(tree.bounds, leaf), search_before(tree, leaf)
    while spend(meter, take_visits(tree) + 1):
        other_leaf, depth = next_leaf(tree, rule, query, depth, parents, root)
        if other_leaf < 0:
            break
        other = tree.items[other_leaf]
        first = outline(shapes, np.uint32(clusters.table[own, LEADER]))
        if linked(shapes, rule, first, outline(shapes, np.uint32(clusters.table[other, LEADER]))):
            root = union(parents, root, other_leaf)
        elif clusters.table[own, SIZE] + clusters.table[other, SIZE] > 2:
            doubts[n_doubts, 0], doubts[n_doubts, 1] = leaf, other_leaf
            n_doubts += 1
    note_joined(tree, leaf, parents)
    finish_rows(meter, clusters.table[own, SIZE])
    return n_doubts


@step
def join_linked_leaves(
    shapes: np.ndarray, rule: Rule, clusters: Clusters, tree: Tree, meter: np.ndarray
) -> np.ndarray:
    """Return a union-find of the leaves, in which those whose clusters link are joined."""
    n_leaves, cache = len(tree.items), empty_member_bounds(clusters)
    parents, n_doubts = np.empty(n_leaves, np.int32), 0
    doubts = np.empty((min(_MOST_DOUBTS, n_leaves * n_leaves) + n_leaves, 2), np.int32)
    for leaf in range(n_leaves):
        n_doubts += _join_leaders(shapes, rule, clusters, tree, leaf, parents, doubts[n_doubts:], meter)
        if n_doubts >= _MOST_DOUBTS or leaf == n_leaves - 1:
            for doubt in range(n_doubts):
                a, b = np.int64(doubts[doubt, 0]), np.int64(doubts[doubt, 1])
                if not spend(meter, 0):
                    break
                if find(parents, a) != find(parents, b) and any_link(
                    shapes, rule, clusters, cache, np.int64(tree.items[a]), np.int64(tree.items[b]), meter
                ):
                    union(parents, a, b)
            n_doubts = 0
    return parents
