"""Connected components of the linked pairs, found without listing the pairs."""

import numpy as np

from quadnms.kernels.cpu.primitives.union_find import find, union
from quadnms.kernels.cpu.runtime.jit import kernel
from quadnms.kernels.cpu.search.clusters import TIGHTNESS, gather
from quadnms.kernels.cpu.search.contact import any_link, no_member_bounds
from quadnms.kernels.cpu.search.links import read_bound
from quadnms.kernels.cpu.search.rows import group_end
from quadnms.kernels.cpu.search.tree import build, next_leaf, note_joined


@kernel
def find_components(
    shapes: np.ndarray, rows: np.ndarray, groups: np.ndarray, cut: float, ios: bool, owners: np.ndarray
) -> None:
    """Set `owners[row]`, for each of `rows`, to a row that stands for its component."""
    start, rule = np.int64(0), (cut, ios)
    while start < len(rows):
        stop = group_end(rows, groups, start)
        # Members link with their leader, so a cluster is one node of the union-find.
        clusters = gather(shapes, rows[start:stop], max(cut, TIGHTNESS))
        tree, made = build(shapes, clusters), no_member_bounds(clusters)
        parents = np.empty(len(tree.clusters), np.int32)
        for leaf in range(len(parents)):
            parents[leaf] = root = leaf
            query, depth = read_bound(tree.bounds, leaf), np.int64(-1)
            while True:
                other, depth = next_leaf(tree, rule, query, depth, leaf, parents, root)
                if other < 0:
                    break
                bound = read_bound(tree.bounds, other)
                if any_link(
                    shapes, rule, clusters, made, tree.clusters[leaf], query, tree.clusters[other], bound
                ):
                    root = union(parents, root, other)
            note_joined(tree, leaf, parents)

        stand_ins = np.empty(len(parents), np.int32)
        for leaf in range(len(parents)):
            stand_ins[tree.clusters[leaf]] = clusters.members[
                clusters.starts[tree.clusters[find(parents, leaf)]]
            ]
        for index in range(stop - start):
            owners[rows[start + index]] = stand_ins[clusters.ids[index]]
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
