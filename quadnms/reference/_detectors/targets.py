"""Training targets, from each pixel's distance to each outline."""

from typing import Any

import numpy as np
import shapely

from quadnms._core.call import Array
from quadnms._core.images import check_size
from quadnms._detectors.targets import DbTargets, EastTargets, labelled
from quadnms.reference._polygons import regions as as_shapes


def _depths(shape: Any, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Distances from the outline, negative outside."""
    distances = shapely.distance(shape.boundary if shape.area else shape, shapely.points(x, y))
    return np.where(shapely.contains_xy(shape, x, y), distances, -distances)


def db_targets(
    regions: Any,
    size: Any,
    *,
    ignore: Array = None,
    shrink_ratio: float = 0.4,
    min_size: float = 8,
    threshold_range: tuple[float, float] = (0.3, 0.7),
    on_invalid: str = "raise",
) -> DbTargets:
    """Mirror `quadnms.db_targets`, for outlines that do not cross themselves."""
    _, outlines, ignored = labelled("regions", regions, ignore, on_invalid)
    y, x = np.indices(check_size("size", size))
    prob, masked, nearness, grown = np.zeros((4, *x.shape))
    shapes = shapely.intersection(as_shapes(outlines), shapely.box(0, 0, x.max(), y.max()))
    for shape, n_points, is_ignored in zip(shapes, np.diff(outlines.offsets), ignored, strict=True):
        depths, (left, top, right, bottom) = _depths(shape, x, y), shape.bounds
        if not is_ignored and shape.area >= 1 and min(right - left, bottom - top) >= min_size:
            ratios = np.array([shrink_ratio, *np.arange(2 * shrink_ratio, 1, max(shrink_ratio, 0.05))])
            band, *milder = shape.area * (1 - ratios**2) / shape.length
            shrink = band
            while n_points > 4 and milder and shapely.get_num_geometries(shape.buffer(0.5 - shrink)) > 1:
                shrink = milder.pop(0)
            if (text := depths > shrink - 0.5).any():
                prob[text], grown[depths > -band - 0.5] = 1, 1
                nearness = np.maximum(nearness, 1 - abs(depths) / band)
                continue
        masked[depths > -0.5] = 1
    low, high = threshold_range
    return DbTargets(prob, 1 - masked, low + (high - low) * nearness, grown)


def east_targets(
    quads: Any,
    size: Any,
    *,
    ignore: Array = None,
    stride: int = 4,
    shrink_ratio: float = 0.3,
    min_size: float = 8,
    convention: str = "east",
    on_invalid: str = "raise",
) -> EastTargets:
    """Mirror `quadnms.east_targets`, for outlines that do not cross themselves."""
    _, outlines, ignored = labelled("quads", quads, ignore, on_invalid)
    offset, turn = {"east": (0, -1), "nemotron": (0.5, 1)}[convention]
    y, x = (np.indices([-(-side // stride) for side in check_size("size", size)]) + offset) * stride
    score, geometry, mask = np.zeros(x.shape), np.zeros((5, *x.shape)), np.ones(x.shape)
    shapes = as_shapes(outlines)
    for row in np.argsort(-shapely.area(shapes), kind="stable"):
        shape, depths = shapes[row], _depths(shapes[row], x, y)
        if shape.area and not ignored[row]:
            corners = shapely.get_coordinates(shape.minimum_rotated_rectangle) @ [1, 1j]
            thickness = shape.area / abs(np.diff(corners)).max()
            if thickness >= min_size * (1 - 1e-9) and (text := depths > shrink_ratio * thickness).any():
                angle = (np.angle(corners[1] - corners[0]) + np.pi / 4) % (np.pi / 2) - np.pi / 4
                level = (corners[:, None] - (x + 1j * y)[text]) * np.exp(-1j * angle)
                sides = -level.imag.min(0), level.real.max(0), level.imag.max(0), -level.real.min(0)
                score[text], geometry[:4, text], geometry[4, text] = 1, sides, turn * angle
                continue
        mask[depths > -stride / 2] = 0
    return EastTargets(score, geometry, mask)
