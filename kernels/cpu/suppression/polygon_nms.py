"""Greedy suppression of polygons."""

import numpy as np

from quadnms._core.contracts import Rules
from quadnms._core.settings import HEAP
from quadnms.kernels.cpu.geometry.polygons import (
    PolygonArrays,
    Shapes,
    finish_polygon,
    pair_steps,
    prepare_shapes,
    shared_area,
)
from quadnms.kernels.cpu.runtime.budget import Budget, next_group, spend
from quadnms.kernels.cpu.runtime.jit import kernel
from quadnms.kernels.cpu.search.links import Rule, min_intersection
from quadnms.kernels.cpu.search.polygons import next_place, polygon_bound, polygon_tree
from quadnms.kernels.cpu.search.rows import ABSENT, group_end
from quadnms.kernels.cpu.search.tree import take_visits


@kernel
def _scan(
    shapes: Shapes,
    order: np.ndarray,
    groups: np.ndarray,
    rule: Rule,
    limit: int,
    kept: np.ndarray,
    meter: np.ndarray,
) -> None:
    """Clear in `kept` the rows that are suppressed or past the limit. `order` is by group, and then score."""
    start = np.int64(0)
    while start < len(order) and next_group(meter):
        stop = group_end(order, groups, start)
        rows, n_kept = order[start:stop], 0
        tree = polygon_tree(shapes, rows)
        for index in range(len(rows)):
            row = np.int64(rows[index])
            finish_polygon(meter, shapes, row)
            kept[row] &= n_kept < limit
            if not kept[row]:
                continue
            n_kept += 1
            query, depth = polygon_bound(shapes, rows, index), np.int64(-1)
            while True:
                place, depth = next_place(tree, rule, query, depth)
                if place < 0:
                    break
                other = np.int64(rows[place])
                tested = place > index and kept[other]
                if not spend(
                    meter, take_visits(tree) + (pair_steps(shapes, row, shapes, other) if tested else 0)
                ):
                    return
                if tested:
                    need = min_intersection(rule, shapes.areas[row], shapes.areas[other])
                    kept[other] = shared_area(shapes, row, shapes, other) <= need
        start = stop


def nms(
    polygons: PolygonArrays, scores: np.ndarray, groups: np.ndarray | None, rules: Rules
) -> tuple[np.ndarray, int]:
    """Return the kept rows by descending score, and the lowest invalid row or -1. All rows take part."""
    shapes = prepare_shapes(*polygons)
    kept = ~(np.isnan(scores) | np.isnan(shapes.areas))
    ranked = np.argsort(-scores, kind="stable")
    ranked = ranked[kept[ranked]]
    invalid = -1 if len(ranked) == len(kept) else int(kept.argmin())
    order = ranked if groups is None else ranked[np.argsort(groups[ranked], kind="stable")]
    groups, rule = ABSENT if groups is None else groups, Rule(rules.iou_threshold, rules.ios)
    limit = len(kept) if rules.max_output is None else rules.max_output
    Budget(HEAP).run(_scan, shapes, order.astype(np.uint32), groups, rule, limit, kept)
    return ranked[kept[ranked]], invalid
