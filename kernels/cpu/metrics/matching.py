"""The matching of the ICDAR 2015 protocol, on one page."""

import numpy as np

from quadnms._core.contracts import TIE_MARGIN
from quadnms.kernels.cpu.geometry.polygons import PolygonArrays, Shapes, prepare_shapes, shared_area
from quadnms.kernels.cpu.runtime.jit import kernel
from quadnms.kernels.cpu.search.links import Rule, min_intersection
from quadnms.kernels.cpu.search.polygons import next_place, polygon_bound, polygon_tree, rows_with_area

#: A prediction with more than this share of its area in one ignored region is left out.
_IGNORED_SHARE = 0.5 + TIE_MARGIN


@kernel
def _match(
    found: Shapes, rows: np.ndarray, truth: Shapes, regions: np.ndarray, ignored: np.ndarray, threshold: float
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
            if place > first or not free[place]:
                continue
            row = np.int64(rows[place])
            shared = shared_area(truth, region, found, row)
            if not ignored[region]:
                first = (
                    place if shared > min_intersection(rule, truth.areas[region], found.areas[row]) else first
                )
            elif shared > _IGNORED_SHARE * found.areas[row]:
                free[place] = False
                n_left_out += 1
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
    return _match(found, rows, true, regions, ignored, threshold) if len(rows) else (0, 0)
