"""The matching of the ICDAR 2015 protocol, on one page."""

import numpy as np

from quadnms._core.contracts import TIE_MARGIN
from quadnms.kernels.cpu.geometry.polygons import (
    PolygonArrays,
    Shapes,
    finish_polygon,
    pair_steps,
    prepare_shapes,
    shared_area,
)
from quadnms.kernels.cpu.runtime.budget import Budget, spend
from quadnms.kernels.cpu.runtime.jit import kernel
from quadnms.kernels.cpu.search.links import Rule, min_intersection
from quadnms.kernels.cpu.search.polygons import next_place, polygon_bound, polygon_tree, rows_with_area
from quadnms.kernels.cpu.search.tree import take_visits

#: A prediction with more than this share of its area in one ignored region is left out.
_IGNORED_SHARE = 0.5 + TIE_MARGIN
#: In place of a prediction's true region.
UNMATCHED, LEFT_OUT = -1, -2
_PILE = (
    "very many predictions and true regions lie on one another. The likely cause is several pages passed as "
    "one, or candidates that were not merged"
)


@kernel
def _match(
    found: Shapes,
    rows: np.ndarray,
    truth: Shapes,
    regions: np.ndarray,
    ignored: np.ndarray,
    classes: tuple[np.ndarray, np.ndarray],
    threshold: float,
    partners: np.ndarray,
    meter: np.ndarray,
) -> None:
    """`regions` has the ignored rows of `truth` first."""
    tree, (found_classes, true_classes) = polygon_tree(found, rows), classes
    for index in range(len(regions)):
        region = np.int64(regions[index])
        rule = Rule(_IGNORED_SHARE if ignored[region] else threshold, ignored[region])
        query, depth, first = polygon_bound(truth, regions, index), np.int64(-1), len(rows)
        while True:
            place, depth = next_place(tree, rule, query, depth)
            if place < 0:
                break
            row = np.int64(rows[place])
            is_alike = ignored[region] or found_classes[row] == true_classes[region]
            tested = place <= first and partners[row] == UNMATCHED and is_alike
            if not spend(meter, take_visits(tree) + (pair_steps(truth, region, found, row) if tested else 0)):
                return
            if not tested:
                continue
            shared = shared_area(truth, region, found, row)
            if not ignored[region]:
                first = (
                    place if shared > min_intersection(rule, truth.areas[region], found.areas[row]) else first
                )
            elif shared > _IGNORED_SHARE * found.areas[row]:
                partners[row] = LEFT_OUT
        finish_polygon(meter, truth, region)
        if first < len(rows):
            partners[rows[first]] = region


def match(
    predictions: PolygonArrays,
    truth: PolygonArrays,
    ignored: np.ndarray,
    classes: tuple[np.ndarray, np.ndarray],
    threshold: float,
) -> np.ndarray:
    """Each prediction's true region of the same class, or UNMATCHED, or LEFT_OUT if in an ignored one."""
    found, true = prepare_shapes(*predictions), prepare_shapes(*truth)
    rows, regions = rows_with_area(found), rows_with_area(true)
    regions = regions[np.argsort(~ignored[regions], kind="stable")]
    partners = np.full(len(found.areas), UNMATCHED)
    if len(rows):
        Budget(_PILE).run(_match, found, rows, true, regions, ignored, classes, threshold, partners)
    return partners
