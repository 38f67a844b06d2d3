"""Overlap and suppression of polygons, by shapely."""

from collections import Counter
from typing import Any

import numpy as np
import shapely

from quadnms._core.call import Array, to_numpy
from quadnms._core.outlines import as_outlines
from quadnms._core.regions import own_groups, own_scores
from quadnms.reference._geometry import _overlap, require_valid


def _winding(ring: np.ndarray, point: np.ndarray) -> int:
    """How often a ring goes round a point."""
    rays = (ring - point) @ [1, 1j]
    return round(np.angle(np.roll(rays, -1) * rays.conj()).sum() / (2 * np.pi))


def _region(ring: np.ndarray) -> Any:
    """What a ring winds around, or its hull if it is an invalid quad. None if it is not finite."""
    if not np.isfinite(ring).all():
        return None
    polygon = shapely.Polygon(ring if len(ring) > 2 else None)
    if polygon.is_valid:
        return polygon
    if len(ring) == 4:
        return polygon.convex_hull
    faces = shapely.polygonize([shapely.union_all([polygon.exterior])]).geoms
    inside = [face for face in faces if _winding(ring, np.array(face.point_on_surface().coords[0]))]
    return shapely.union_all(inside) if inside else shapely.Polygon()


def regions(polygons: Any) -> np.ndarray:
    """Each polygon as a valid shapely geometry."""
    rings = as_outlines("polygons", polygons).split()
    return np.array([_region(to_numpy(ring).astype(np.float64)) for ring in rings], object)


def polygon_iou(a: Any, b: Any, *, aligned: bool = False, metric: str = "iou") -> np.ndarray:
    """Mirror `quadnms.polygon_iou`."""
    return _overlap(regions(a) if aligned else regions(a)[:, None], regions(b), metric)


def polygon_nms(
    polygons: Any,
    scores: Array = None,
    *,
    iou_threshold: float = 0.5,
    score_threshold: float | None = None,
    metric: str = "iou",
    groups: Array | None = None,
    max_output: int | None = None,
    on_invalid: str = "raise",
) -> np.ndarray:
    """Mirror `quadnms.polygon_nms`."""
    groups = own_groups(polygons, groups)
    shapes, scores = regions(polygons), to_numpy(own_scores(polygons, scores))
    scores = scores.astype(np.promote_types(scores.dtype, np.float32))
    ids = np.zeros(len(shapes)) if groups is None else to_numpy(groups)
    below = scores < scores.dtype.type(-np.inf if score_threshold is None else score_threshold)
    valid = ~shapely.is_missing(shapes) & ~np.isnan(scores)
    require_valid(valid | below, on_invalid)
    free, tree, kept = valid & ~below, shapely.STRtree(shapes), []
    taken: Counter[int] = Counter()
    for row in np.argsort(-scores, kind="stable"):
        if free[row] and taken[ids[row]] != max_output:
            kept.append(row)
            taken[ids[row]] += 1
            free[row] = False
            near = tree.query(shapes[row])  # those whose bounds meet
            near = near[free[near] & (ids[near] == ids[row])]
            free[near] = _overlap(shapes[row], shapes[near], metric) <= iou_threshold + 1e-9
    return np.array(kept, np.int64)
