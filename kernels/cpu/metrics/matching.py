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
    threshold: float,
    meter: np.ndarray,
) -> tuple[int, int]:
    """`regions` has the ignored rows of `truth` first."""
    tree, free = polygon_tree(found, rows), np.empty(len(rows), np.bool_)
    for place in range(len(rows)):
        free[place] = True
    n_matches = n_left_out = 0
    for index in range(len(regions)):
        region = np.int64(regions[index])
        rule = Rule(_IGNORED_SHARE if ignored[region] else threshold, ignored[region])
        query, depth, first = polygon_bound(truth, regions, index), np.int64(-1), len(rows)
        while True:
            place, depth = next_place(tree, rule, query, depth)
            if place < 0:
                break
            row, tested = np.int64(rows[place]), place <= first and free[place]
            if not spend(meter, take_visits(tree) + (pair_steps(truth, region, found, row) if tested else 0)):
                return 0, 0
            if not tested:
                continue
            shared = shared_area(truth, region, found, row)
            if not ignored[region]:
                first = (
                    place if shared > min_intersection(rule, truth.areas[region], found.areas[row]) else first
                )
            elif shared > _IGNORED_SHARE * found.areas[row]:
                free[place] = False
                n_left_out += 1
        finish_polygon(meter, truth, region)
        if first < len(rows):
            free[first] = False
            n_matches += 1
    return n_matches, n_left_out


def match(
    predictions: PolygonArrays, truth: PolygonArrays, ignored: np.ndarray, threshold: float
) -> tuple[int, int]:
    """Count the matches, and the predictions that lie in ignored regions."""
    found, true = prepare_shapes(*predictions), prepare_shapes(*truth)
    rows, regions = rows_with_area(found), rows_with_area(true)
    regions = regions[np.argsort(~ignored[regions], kind="stable")]
    if len(rows) == 0:
        return 0, 0
    return Budget(_PILE).run(_match, found, rows, true, regions, ignored, threshold)
