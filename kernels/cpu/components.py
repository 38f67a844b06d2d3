"""Connected components of the linked pairs, found without listing the pairs."""

import numpy as np

from quadnms.kernels.cpu.clusters import TIGHTNESS, Clusters, gather
from quadnms.kernels.cpu.geometry import intersection, outline
from quadnms.kernels.cpu.jit import inline, kernel
from quadnms.kernels.cpu.lanes import greatest, least
from quadnms.kernels.cpu.links import Bound, Rule, needed, read_bound
from quadnms.kernels.cpu.rows import group_end
from quadnms.kernels.cpu.tree import Tree, build, next_leaf, note_joined
from quadnms.kernels.cpu.union_find import find, union


@inline
def _within_reach(
    shapes: np.ndarray, rule: Rule, clusters: Clusters, cluster: int, bound: Bound, out: np.ndarray, at: int
) -> int:
    """List in `out`, from `at`, the members that may link with a shape within `bound`. Return the end."""
    centre_x, centre_y, cos, sin, length, width, low, high = bound
    for index in range(clusters.starts[cluster], clusters.starts[cluster + 1]):
        x, y, area = outline(shapes, clusters.members[index])
        x, y = x - centre_x, y - centre_y
        u, v = x * cos + y * sin, y * cos - x * sin
        along = max(min(greatest(u), length) - max(least(u), -length), 0.0)
        across = max(min(greatest(v), width) - max(least(v), -width), 0.0)
        out[at] = clusters.members[index]
        at += min(along * across, min(area, high)) > needed(rule, area, low)
    return at


@inline
def _any_link(
    shapes: np.ndarray, rule: Rule, clusters: Clusters, tree: Tree, leaf: int, other: int, rows: np.ndarray
) -> bool:
    """Whether any member of one leaf links with any of another. `rows` is scratch space."""
    a, b = tree.clusters[leaf], tree.clusters[other]
    a_bound, b_bound = read_bound(tree.bounds, leaf), read_bound(tree.bounds, other)
    a_leader = outline(shapes, clusters.members[clusters.starts[a]])
    b_leader = outline(shapes, clusters.members[clusters.starts[b]])
    shared = intersection(shapes, a_leader, b_leader)
    if shared > needed(rule, a_leader[2], b_leader[2]):
        return True
    if shared + clusters.excess[a] + clusters.excess[b] <= needed(rule, a_bound[6], b_bound[6]):
        return False
    middle = _within_reach(shapes, rule, clusters, a, b_bound, rows, 0)
    if middle == 0:
        return False
    end = _within_reach(shapes, rule, clusters, b, a_bound, rows, middle)
    for index in range(middle):
        shape = outline(shapes, rows[index])
        for other_index in range(middle, end):
            other_shape = outline(shapes, rows[other_index])
            if intersection(shapes, shape, other_shape) > needed(rule, shape[2], other_shape[2]):
                return True
    return False


@inline
def _join_leaves(
    shapes: np.ndarray, rule: Rule, clusters: Clusters, tree: Tree, parents: np.ndarray, scratch: np.ndarray
) -> None:
    for leaf in range(len(parents)):
        parents[leaf] = root = leaf
        query, depth = read_bound(tree.bounds, leaf), -1
        while True:
            other, depth = next_leaf(tree, rule, query, depth, leaf, parents, root)
            if other < 0:
                break
            if _any_link(shapes, rule, clusters, tree, leaf, other, scratch):
                root = union(parents, root, other)
        note_joined(tree, leaf, parents)


@kernel
def find_components(
    shapes: np.ndarray, rows: np.ndarray, groups: np.ndarray, cut: float, ios: bool, owners: np.ndarray
) -> None:
    """Set `owners[row]`, for each of `rows`, to a row that stands for its component."""
    start = 0
    while start < len(rows):
        stop = group_end(rows, groups, start)
        # Members link with their leader, so a cluster is one node of the union-find.
        clusters = gather(shapes, rows[start:stop], max(cut, TIGHTNESS))
        tree = build(shapes, clusters)
        parents, scratch = np.empty(len(tree.clusters), np.int32), np.empty(stop - start, np.int32)
        _join_leaves(shapes, (cut, ios), clusters, tree, parents, scratch)
        for leaf in range(len(parents)):
            scratch[tree.clusters[leaf]] = clusters.members[
                clusters.starts[tree.clusters[find(parents, leaf)]]
            ]
        for index in range(start, stop):
            owners[rows[index]] = scratch[clusters.ids[index - start]]
        start = stop


@kernel
def join_edges(edges: np.ndarray, rows: np.ndarray, owners: np.ndarray) -> None:
    """The same for listed pairs. Those with an end outside `rows`, where `owners` is -1, join nothing."""
    for row in rows:
        owners[row] = row
    for edge in range(len(edges)):
        if owners[edges[edge, 0]] >= 0 and owners[edges[edge, 1]] >= 0:
            union(owners, edges[edge, 0], edges[edge, 1])
    for row in rows:
        owners[row] = find(owners, row)
