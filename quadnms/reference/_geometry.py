"""Overlap, by shapely."""

from collections import defaultdict

import numpy as np
import shapely

from quadnms._core.call import Array, to_numpy
from quadnms._core.coercion import boxes_of, scored_quads
from quadnms._core.inputs import as_quads
from quadnms._core.regions import own_groups
from quadnms._core.settings import HEAP, check_output_size, get_work_limit, too_much_work

#: Shapely builds each intersection, at some hundreds of bytes, so it gets this many pairs at a time.
_PAIRS_AT_ONCE = 1 << 15
#: What a pair that does not link takes from the work limit, and how many are free in each row's search.
_STEPS_PER_PAIR, _PAIRS_PER_ROW = 200, 1000


def as_corners(quads: Array) -> np.ndarray:
    return to_numpy(as_quads("quads", scored_quads(quads, None, None)[0])).astype(np.float64)


def box_corners(boxes: Array, fmt: str) -> np.ndarray:
    """Upright boxes as quads. One that is inside out has no area."""
    first, second = np.split(to_numpy(boxes_of(boxes, fmt)).astype(np.float64).reshape(-1, 4), 2, axis=1)
    start = first - second / 2 if fmt == "cxcywh" else first
    end = np.maximum(second if fmt == "xyxy" else start + second, start)
    return np.hstack([start, end])[:, [0, 1, 2, 1, 2, 3, 0, 3]].reshape(-1, 4, 2)


def _polygons(corners: np.ndarray) -> np.ndarray:
    """A quad that crosses or touches itself is its convex hull. One that is not finite is None."""
    finite = np.isfinite(corners).all(axis=(1, 2))
    shapes = np.full(len(corners), None)
    shapes[finite] = shapely.polygons(corners[finite])
    return np.where(shapely.is_valid(shapes), shapes, shapely.convex_hull(shapes))


def _overlap(a: np.ndarray, b: np.ndarray, metric: str) -> np.ndarray:
    a, b = np.broadcast_arrays(a, b)
    check_output_size(f"the overlaps of {a.size:,} pairs", 8 * a.size)
    overlaps = np.empty(a.size)
    for start in range(0, a.size, _PAIRS_AT_ONCE):
        some = slice(start, start + _PAIRS_AT_ONCE)
        overlaps[some] = _aligned_overlap(a.flat[some], b.flat[some], metric)
    return overlaps.reshape(a.shape)


def _aligned_overlap(a: np.ndarray, b: np.ndarray, metric: str) -> np.ndarray:
    area_a, area_b = shapely.area(a), shapely.area(b)
    with np.errstate(invalid="ignore", divide="ignore"):
        common = shapely.intersection(a, b)
        shared, smaller = shapely.area(common), np.minimum(area_a, area_b)
        # With a corner one rounding away from an edge, GEOS can take an overlap for a touch, in one order.
        touching = (shared == 0) & ~shapely.is_empty(common)
        shared[touching] = shapely.area(shapely.intersection(b[touching], a[touching]))
        whole = {"iou": area_a + area_b - shared, "ios": smaller}[metric]
        return np.where(smaller == 0, 0, np.minimum(shared / whole, 1))


def quad_iou(a: Array, b: Array, *, aligned: bool = False, metric: str = "iou") -> np.ndarray:
    """Mirror `quadnms.quad_iou`."""
    a, b = _polygons(as_corners(a)), _polygons(as_corners(b))
    return _overlap(a if aligned else a[:, None], b, metric)


def box_iou(
    a: Array, b: Array, *, aligned: bool = False, metric: str = "iou", fmt: str = "xyxy"
) -> np.ndarray:
    """Mirror `quadnms.box_iou`."""
    return quad_iou(box_corners(a, fmt), box_corners(b, fmt), aligned=aligned, metric=metric)


def iou_loss(predictions: Array, targets: Array, *, kind: str = "iou", reduction: str = "mean") -> np.ndarray:
    """Mirror `quadnms.iou_loss`."""
    a, b = as_corners(predictions), as_corners(targets)
    iou, both = quad_iou(a, b, aligned=True), np.concatenate([a, b], 1)
    union = (shapely.area(_polygons(a)) + shapely.area(_polygons(b))) / (1 + iou)
    with np.errstate(invalid="ignore", divide="ignore"):
        hull = shapely.area(shapely.convex_hull(shapely.multipoints(np.where(np.isfinite(both), both, 0))))
        distance = np.square((a - b).mean(1)).sum(1) / np.square(np.ptp(both, axis=1)).sum(1)
        uncovered = np.where(union > 0, 1 - union / hull, 1)
    losses = 1 - iou + {"iou": 0, "giou": uncovered, "diou": np.nan_to_num(distance)}[kind]
    return {"none": losses, "sum": losses.sum(), "mean": losses.sum() / max(len(losses), 1)}[reduction]


def require_valid(valid: np.ndarray, on_invalid: str) -> None:
    if on_invalid != "drop" and not valid.all():
        raise ValueError(f"row {np.argmin(valid)} has an invalid score, count or coordinate")


class Links:
    """Finds the rows that a row links with, among those that are not yet taken. It stores no pairs."""

    def __init__(self, quads: np.ndarray, groups: np.ndarray, iou_threshold: float, metric: str) -> None:
        self.shapes, self.groups = _polygons(quads), groups
        self.iou_threshold, self.metric = iou_threshold, metric
        self.free, self.n_free = np.ones(len(quads), bool), len(quads)
        self.steps_left: dict[int, int] = defaultdict(get_work_limit)  # for each group
        self._index_free_rows()

    def _index_free_rows(self) -> None:
        self.indexed = np.flatnonzero(self.free)
        self.tree = shapely.STRtree(self.shapes[self.indexed])

    def take(self, rows: list[int]) -> list[int]:
        self.free[rows] = False
        self.n_free -= len(rows)
        if 2 * self.n_free < len(self.indexed):
            self._index_free_rows()
        return rows

    def of(self, row: int) -> list[int]:
        near = self.indexed[self.tree.query(self.shapes[row])]  # those whose bounds meet
        near = near[self.free[near] & (self.groups[near] == self.groups[row])]
        if len(near) == 0:
            return []
        overlaps = _overlap(
            self.shapes[np.minimum(near, row)], self.shapes[np.maximum(near, row)], self.metric
        )
        linked = near[overlaps > self.iou_threshold + 1e-9]
        self.steps_left[self.groups[row]] -= _STEPS_PER_PAIR * (len(near) - len(linked) - _PAIRS_PER_ROW)
        if self.steps_left[self.groups[row]] < 0:
            raise too_much_work(HEAP)
        return sorted(linked.tolist())


def quad_adjacency(
    quads: Array,
    *,
    iou_threshold: float = 0.5,
    metric: str = "iou",
    groups: Array | None = None,
    on_invalid: str = "raise",
) -> np.ndarray:
    """Mirror `quadnms.quad_adjacency`."""
    quads, groups = as_corners(quads), own_groups(quads, groups)
    finite = np.isfinite(quads).all(axis=(1, 2))
    require_valid(finite, on_invalid)
    links = Links(quads, np.zeros(len(quads)) if groups is None else to_numpy(groups), iou_threshold, metric)
    pairs, n_pairs = [np.empty((0, 2), np.int64)], 0
    for row in np.flatnonzero(finite).tolist():
        links.take([row])
        if others := links.of(row):
            n_pairs += len(others)
            check_output_size(f"{n_pairs:,} linked pairs or more", 16 * n_pairs)
            pairs.append(np.column_stack([np.full(len(others), row), others]))
    return np.concatenate(pairs)
