"""Overlap, by shapely."""

import numpy as np
import shapely

from quadnms._core.call import Array, to_numpy


def as_corners(quads: Array) -> np.ndarray:
    return to_numpy(quads).astype(np.float64).reshape(-1, 4, 2)


def box_corners(boxes: Array, fmt: str) -> np.ndarray:
    """Upright boxes as quads. One that is inside out has no area."""
    first, second = np.split(to_numpy(boxes).astype(np.float64).reshape(-1, 4), 2, axis=1)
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
    area_a, area_b = shapely.area(a), shapely.area(b)
    with np.errstate(invalid="ignore", divide="ignore"):
        shared, smaller = shapely.area(shapely.intersection(a, b)), np.minimum(area_a, area_b)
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


def require_valid(valid: np.ndarray, on_invalid: str) -> None:
    if on_invalid != "drop" and not valid.all():
        raise ValueError(f"row {np.argmin(valid)} has an invalid score, count or coordinate")


def quad_adjacency(
    quads: Array,
    *,
    iou_threshold: float = 0.5,
    metric: str = "iou",
    groups: Array | None = None,
    on_invalid: str = "raise",
) -> np.ndarray:
    """Mirror `quadnms.quad_adjacency`."""
    shapes = _polygons(as_corners(quads))
    require_valid(~shapely.is_missing(shapes), on_invalid)
    ids = np.zeros(len(shapes)) if groups is None else to_numpy(groups)
    pairs = shapely.STRtree(shapes).query(shapes).T  # those whose bounds meet
    pairs = pairs[(pairs[:, 0] < pairs[:, 1]) & (ids[pairs[:, 0]] == ids[pairs[:, 1]])]
    pairs = pairs[_overlap(shapes[pairs[:, 0]], shapes[pairs[:, 1]], metric) > iou_threshold + 1e-9]
    return pairs[np.lexsort(pairs.T[::-1])].astype(np.int64)
