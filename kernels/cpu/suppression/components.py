"""Connected components of the linked pairs, found without listing the pairs."""

import numpy as np

from quadnms.kernels.cpu.primitives.union_find import find, union
from quadnms.kernels.cpu.runtime.budget import spend
from quadnms.kernels.cpu.runtime.jit import kernel
from quadnms.kernels.cpu.search.clusters import cluster_shapes
from quadnms.kernels.cpu.search.join import join_linked_leaves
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
    labels: np.ndarray,
    meter: np.ndarray,
) -> int:
    """Label `rows` with their components, in the order of their first rows, and return how many there are.

    Without groups, `rows` must ascend, and the other labels are overwritten.
    """
    start, n_regions, rule = 0, 0, Rule(threshold, ios)
    while start < len(rows) and spend(meter, 1):
        stop = group_end(rows, groups, start)
        # Fresh memory is a large part of a large call, so the labels serve as scratch space where they can.
        scratch = (np.empty(stop - start, np.int64) if len(groups) else labels).view(np.uint32)
        # Members link with their leader, so a cluster is one node of the union-find.
        clusters = cluster_shapes(shapes, rows[start:stop], threshold, scratch)
        tree = build_tree(clusters.bounds, len(clusters.table))
        parents = join_linked_leaves(shapes, rule, clusters, tree, meter)

        of_cluster, of_root = np.empty(len(parents), np.int32), np.empty(len(parents), np.int32)
        for leaf in range(len(parents)):
            of_cluster[tree.items[leaf]], of_root[leaf] = find(parents, leaf), -1
        for cluster in range(len(parents)):
            root = of_cluster[cluster]
            if of_root[root] < 0:
                of_root[root] = n_regions
                n_regions += 1
            of_cluster[cluster] = of_root[root]
        for place in range(stop - start - 1, -1, -1):  # backwards, a label overwrites only ids already read
            labels[clusters.rows[np.uint64(place)]] = of_cluster[clusters.ids[np.uint64(place)]]
        start = stop
    return n_regions


@kernel
def join_edges(edges: np.ndarray, rows: np.ndarray, owners: np.ndarray) -> None:
    """Give each of `rows` an owner that stands for its component. Pairs with another end join nothing."""
    for row in range(len(owners)):
        owners[row] = -1
    for row in rows:
        owners[row] = row
    for edge in range(len(edges)):
        if owners[edges[edge, 0]] >= 0 and owners[edges[edge, 1]] >= 0:
            union(owners, edges[edge, 0], edges[edge, 1])
    for row in rows:
        owners[row] = find(owners, row)
