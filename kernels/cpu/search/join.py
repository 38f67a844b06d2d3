"""The walk through the tree that joins its leaves into connected sets."""

import numpy as np

from quadnms.kernels.cpu.primitives.union_find import union
from quadnms.kernels.cpu.runtime.budget import spend
from quadnms.kernels.cpu.runtime.jit import inline
from quadnms.kernels.cpu.search.cluster_pairs import MemberBounds, any_link
from quadnms.kernels.cpu.search.clusters import Clusters
from quadnms.kernels.cpu.search.links import Rule, read_bound
from quadnms.kernels.cpu.search.tree import Tree, next_leaf, note_joined, take_visits


@inline
def join_leaves(
    shapes: np.ndarray,
    rule: Rule,
    clusters: Clusters,
    tree: Tree,
    member_bounds: MemberBounds | None,
    parents: np.ndarray,
    meter: np.ndarray,
) -> None:
    """Fill the union-find `parents`, joining leaves whose clusters link.

    Without `member_bounds`, it joins all whose bounds allow a link, and the exact test is not compiled.
    """
    for leaf in range(len(parents)):
        parents[leaf] = root = leaf
        query, depth = read_bound(tree.bounds, leaf), -1
        while spend(meter, take_visits(tree) + 1):
            other, depth = next_leaf(tree, rule, query, depth, before=leaf, parents=parents, root=root)
            if other < 0:
                break
            if member_bounds is None or any_link(
                shapes, rule, clusters, member_bounds, tree, (leaf, other), meter
            ):
                root = union(parents, root, other)
        note_joined(tree, leaf, parents)
