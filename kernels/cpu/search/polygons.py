"""The pair search on polygons: the quads' tree, over each polygon's rectangle and with its own area."""

import numpy as np

from quadnms.kernels.cpu.geometry.polygons import Shapes
from quadnms.kernels.cpu.geometry.quads import outline
from quadnms.kernels.cpu.runtime.jit import inline, step
from quadnms.kernels.cpu.search.links import Bound, Rule, enclose, with_areas, write_bound
from quadnms.kernels.cpu.search.tree import Tree, build_tree, next_of_all


def rows_with_area(shapes: Shapes) -> np.ndarray:
    """The others overlap nothing, or are not finite."""
    return np.flatnonzero(shapes.areas > 0).astype(np.uint32)


@inline
def polygon_bound(shapes: Shapes, rows: np.ndarray, place: int) -> Bound:
    """The query for `rows[place]`."""
    area = shapes.areas[rows[place]]
    return with_areas(enclose(outline(shapes.rectangles, rows[place])), area, area)


@step
def polygon_tree(shapes: Shapes, rows: np.ndarray) -> Tree:
    """Index at least one finite polygon. There are no clusters: equal rectangles prove no link."""
    bounds = np.empty(((len(rows) + 7) // 8, 8, 8), np.float64)
    for place in range(len(rows)):
        write_bound(bounds, place, polygon_bound(shapes, rows, place))
    return build_tree(bounds, len(rows))


@inline
def next_place(tree: Tree, rule: Rule, query: Bound, depth: int) -> tuple[int, int]:
    """Step as `next_of_all` does, but give a place in the rows that the tree was built on."""
    leaf, depth = next_of_all(tree, rule, query, depth)
    return tree.items[leaf] if leaf >= 0 else -1, depth
