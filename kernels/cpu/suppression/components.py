"""Connected components of the linked pairs, found without listing the pairs."""

import numpy as np

from quadnms.kernels.cpu.primitives.union_find import find, union
from quadnms.kernels.cpu.runtime.budget import spend
from quadnms.kernels.cpu.runtime.jit import kernel
from quadnms.kernels.cpu.search.cluster_pairs import empty_member_bounds
from quadnms.kernels.cpu.search.clusters import TIGHTNESS, cluster_shapes
from quadnms.kernels.cpu.search.join import join_leaves
from quadnms.kernels.cpu.search.links import Rule
from quadnms.kernels.cpu.search.rows import group_end
from quadnms.kernels.cpu.search.tree import build_tree


@kernel
def find_components(
    shapes: np.ndarray,
    rows: np.ndarray,
    groups: np.ndarray,
    threshold: float,
    ios: bool,
    owners: np.ndarray,
    meter: np.ndarray,
) -> None:
    """Set `owners[row]`, for each of `rows`, to a row that stands for its component."""
    start, rule = 0, Rule(threshold, ios)
    while start < len(rows) and spend(meter, 1):
        stop = group_end(rows, groups, start)
        # Members link with their leader, so a cluster is one node of the union-find.
        clusters = cluster_shapes(shapes, rows[start:stop], max(threshold, TIGHTNESS))
        tree = build_tree(shapes, clusters)
        parents = np.empty(len(tree.clusters), np.int32)
        join_leaves(shapes, rule, clusters, tree, empty_member_bounds(clusters), parents, meter)

        representatives = np.empty(len(parents), np.int32)
        for leaf in range(len(parents)):
            root = tree.clusters[find(parents, leaf)]
            representatives[tree.clusters[leaf]] = clusters.members[clusters.starts[root]]
        for index in range(stop - start):
            owners[rows[start + index]] = representatives[clusters.ids[index]]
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
