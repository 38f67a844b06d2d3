"""`polygon_iou` and `polygon_nms` against shapely's STRtree, and how `evaluate` scales."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import shapely

import quadnms
from benchmarks.harness import Table, duration, medians, ratio, show
from tools.outlines import candidates, curved_lines

N_OUTLINES = 10_000


def _overlap(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    shared = shapely.area(shapely.intersection(a, b))
    return shared / (shapely.area(a) + shapely.area(b) - shared)


def shapely_iou(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    first, second = shapely.polygons(a), shapely.polygons(b)
    rows, columns = shapely.STRtree(second).query(first, predicate="intersects")
    out = np.zeros((len(a), len(b)), a.dtype)
    out[rows, columns] = _overlap(first[rows], second[columns])
    return out


def shapely_nms(outlines: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """One bulk query, and then only a kept outline is clipped, against its free neighbours."""
    polygons = shapely.polygons(outlines)
    rows, columns = shapely.STRtree(polygons).query(polygons)
    starts = np.searchsorted(rows, np.arange(len(polygons) + 1)).tolist()
    free, kept = np.ones(len(polygons), bool), []
    for row in np.argsort(-scores, kind="stable").tolist():
        if free[row]:
            kept.append(row)
            free[row] = False
            near = columns[starts[row] : starts[row + 1]]
            if len(near := near[free[near]]):
                free[near] = _overlap(polygons[row], polygons[near]) <= 0.5
    return np.array(kept)


def _valid_candidates(copies: int) -> np.ndarray:
    """shapely refuses an outline that crosses itself."""
    outlines = candidates(np.random.default_rng(0), N_OUTLINES + 500, copies).astype(np.float32)
    return outlines[shapely.is_valid(shapely.polygons(outlines))][:N_OUTLINES]


def _against_shapely() -> Table:
    scores, rows = np.random.default_rng(0).random(N_OUTLINES, np.float32), []
    cases = {
        f"`polygon_nms`, {name}": (quadnms.polygon_nms, shapely_nms, _valid_candidates(copies), scores)
        for name, copies in {"each line found once": 1, "10 times": 10, "100 times": 100}.items()
    }
    lines = _valid_candidates(1)
    places = 400 * np.stack(np.divmod(np.arange(N_OUTLINES), 100), 1)[:, None].astype(np.float32)
    apart = lines - lines.mean(1, keepdims=True) + places
    cases["`polygon_nms`, no two boxes meet"] = (quadnms.polygon_nms, shapely_nms, apart, scores)
    found = _valid_candidates(10)
    cases["`polygon_iou`, 10,000 × 1,000"] = (quadnms.polygon_iou, shapely_iou, found, found[:1000] + 3)
    cases["`polygon_iou`, 10,000 × 10,000"] = (quadnms.polygon_iou, shapely_iou, lines, lines + 3)
    for name, (ours, peer, *arguments) in cases.items():
        assert abs(ours(*arguments) - peer(*arguments)).max() < 1e-6, name
        own, other = medians(partial(ours, *arguments), partial(peer, *arguments), rounds=3)
        rows.append([name, duration(own), duration(other), ratio(other / own, at_least=10)])
    method = (
        "10,000 seeded arcs of 14 points, as one float32 array. shapely finds pairs with one "
        "STRtree query, and in NMS clips only those that a kept outline needs. Where no boxes meet it clips "
        "nothing, while quadnms still traces every outline. For the largest matrix, much of quadnms's time "
        "goes into filling 400 MB with zeros. Target: 10x."
    )
    return Table("Polygons", method, ["Case", "quadnms", "shapely", "Faster"], rows)


def _evaluation() -> Table:
    rows = []
    for name, n_points in {"quads": 4, "outlines of 14 points": 14}.items():
        calls = []
        for n_regions in (5_000, 50_000):
            truth = curved_lines(np.random.default_rng(0), n_regions, n_points)
            assert quadnms.evaluate(truth[::-1] + 0.1, truth).recall > 0.99
            ignore = np.arange(n_regions) % 10 == 0
            calls.append(partial(quadnms.evaluate, truth[::-1] + 2, truth, ignore=ignore))
        small, large = medians(*calls, rounds=3)
        rows.append([name, duration(small), duration(large), ratio(large / small, at_most=15)])
    method = "One page with as many predictions as true regions, a tenth of them ignored. Linear time is 10x."
    return Table("Evaluation", method, ["Regions", "5,000", "50,000", "Growth"], rows, published=False)


def tables() -> Iterator[Table]:
    yield _against_shapely()
    yield _evaluation()


if __name__ == "__main__":
    show(tables())
