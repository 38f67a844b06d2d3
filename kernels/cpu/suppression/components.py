"""Connected components of the linked pairs, found without listing the pairs."""

import numpy as np

from quadnms.kernels.cpu.geometry.quads import outline, upright_bounds
from quadnms.kernels.cpu.primitives.union_find import find, union
from quadnms.kernels.cpu.runtime.budget import finish_rows, next_group
from quadnms.kernels.cpu.runtime.jit import inline, kernel, step
from quadnms.kernels.cpu.runtime.lanes import bits, four, load4, store
from quadnms.kernels.cpu.search.clusters import cluster_shapes
from quadnms.kernels.cpu.search.join import join_linked_leaves
from quadnms.kernels.cpu.search.links import Rule, linked
from quadnms.kernels.cpu.search.rows import group_end
from quadnms.kernels.cpu.search.tree import build_tree

#: Up to here, trying all pairs is quicker than making clusters and a tree.
_FEW_ROWS = 32


@inline
def _label_few(
    shapes: np.ndarray,
    rows: np.ndarray,
    rule: Rule,
    scratch: tuple[np.ndarray, np.ndarray],
    labels: np.ndarray,
    n_regions: int,
) -> int:
    boxes, parents = scratch
    for place in range(len(rows)):
        shape, parents[place] = outline(shapes, rows[place]), place
        left, top, right, bottom = upright_bounds(shapes, shape)
        store(boxes, 4 * place, four(left, top, -right, -bottom))
        for other in range(place):
            if (
                bits(load4(boxes, 4 * other) < four(right, bottom, -left, -top)) == 0xF
                and find(parents, other) != find(parents, place)
                and linked(shapes, rule, shape, outline(shapes, rows[other]))
            ):
                union(parents, other, place)
    for place in range(len(rows)):  # a parent is never after its child, so it has its label
        is_root = parents[place] == place
        labels[rows[place]] = n_regions if is_root else labels[rows[parents[place]]]
        n_regions += is_root
    return n_regions


@step
def _label_many(
    shapes: np.ndarray,
    rows: np.ndarray,
    rule: Rule,
    scratch: np.ndarray,
    labels: np.ndarray,
    n_regions: int,
    meter: np.ndarray,
) -> int:
    # Members link with their leader, so a cluster is one node of the union-find.
    clusters = cluster_shapes(shapes, rows, rule.threshold, scratch.view(np.uint32))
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
    for place in range(len(rows) - 1, -1, -1):  # backwards, a label overwrites only ids already read
        labels[rows[np.uint64(place)]] = of_cluster[clusters.ids[np.uint64(place)]]
    return n_regions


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
    for_few = np.empty(4 * _FEW_ROWS, np.float64), np.empty(_FEW_ROWS, np.int32)
    while start < len(rows) and next_group(meter):
        stop = group_end(rows, groups, start)
        if stop - start <= _FEW_ROWS:
            n_regions = _label_few(shapes, rows[start:stop], rule, for_few, labels, n_regions)
            finish_rows(meter, stop - start)
        else:
            # Fresh memory is much of a large call, so the labels serve as scratch space where they can.
            scratch = np.empty(stop - start, np.int64) if len(groups) else labels
            n_regions = _label_many(shapes, rows[start:stop], rule, scratch, labels, n_regions, meter)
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
