"""The pair search on polygons: the quads' tree, over each polygon's rectangle and with its own area."""

import numpy as np

from quadnms.kernels.cpu.geometry.polygons import Shapes
from quadnms.kernels.cpu.runtime.jit import inline, step
from quadnms.kernels.cpu.search.clusters import Clusters
from quadnms.kernels.cpu.search.links import Bound, Rule, enclose, with_areas
from quadnms.kernels.cpu.search.tree import Tree, build_tree, next_leaf


def rows_with_area(shapes: Shapes) -> np.ndarray:
    """The others overlap nothing, or are not finite."""
    return np.flatnonzero(shapes.areas > 0).astype(np.uint32)


@inline
def polygon_bound(shapes: Shapes, rows: np.ndarray, place: int) -> Bound:
    """The query for `rows[place]`."""
    area = shapes.areas[rows[place]]
    return with_areas(enclose(shapes.rectangles, rows, place, place + 1), area, area)


@step
def polygon_tree(shapes: Shapes, rows: np.ndarray) -> Tree:
    """Index at least one finite polygon. Each is a cluster of its own: equal rectangles prove no link."""
    starts, areas = np.empty(len(rows) + 1, np.uint32), np.empty((len(rows), 2), np.float64)
    starts[0] = 0
    for place in range(len(rows)):
        starts[place + 1] = place + 1
        areas[place, 0] = areas[place, 1] = shapes.areas[rows[place]]
    return build_tree(shapes.rectangles, Clusters(starts, rows, starts, shapes.areas, areas))


@inline
def next_place(tree: Tree, rule: Rule, query: Bound, depth: int) -> tuple[int, int]:
    """Step as `next_leaf` does, but give a place in the rows that the tree was built on."""
    leaf, depth = next_leaf(tree, rule, query, depth, before=len(tree.clusters), parents=tree.stack, root=-1)
    return tree.clusters[leaf] if leaf >= 0 else -1, depth
