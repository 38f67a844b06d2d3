"""DB probability maps to scored, unclipped polygons in source pixels."""

from typing import NamedTuple

import numpy as np

from quadnms._core.mask_contracts import OVERSHOOT, DbSettings, Frames
from quadnms.kernels.cpu.detectors.db_scores import mean_over_runs
from quadnms.kernels.cpu.geometry.enclosing import tightest_quads
from quadnms.kernels.cpu.masks.blobs import find_blobs
from quadnms.kernels.cpu.masks.contours import Paths, simplify, trace_contours
from quadnms.kernels.cpu.masks.fill_polygons import fill_polygons
from quadnms.kernels.cpu.masks.rings import grow, outer_borders
from quadnms.kernels.cpu.masks.threshold import threshold
from quadnms.kernels.cpu.runtime.jit import kernel
from quadnms.kernels.cpu.runtime.threads import map_threads

#: PaddleX simplifies a border to within this share of its length.
_TOLERANCE = 0.002
#: The width of a ring's slit, in source pixels. Rounding its corners cannot close it.
_SLIT = 2.0
#: Tracing, simplifying and filling take about as long as so many tests of two quads, for each run of pixels.
_STEPS_PER_RUN = 12


class PlanePolygons(NamedTuple):
    """Float64 points (V, 2), how many each polygon has, its score, and the first invalid pixel or -1."""

    points: np.ndarray
    sizes: np.ndarray
    scores: np.ndarray
    invalid: int


def find_polygons(maps: np.ndarray, settings: DbSettings, frames: Frames) -> list[PlanePolygons]:
    """The polygons of each of the B × C planes of (B, C, H, W) maps, which have at least one pixel."""

    def find(plane: int) -> PlanePolygons:
        image, channel = divmod(plane, maps.shape[1])
        values, (height, width) = maps[image, channel], frames.source_sizes[image]
        zoom_y, zoom_x, top, left = height, width, 0.0, 0.0
        if frames.resized_sizes is not None:
            ratios = np.divide((height, width), frames.resized_sizes[image])
            (zoom_y, zoom_x), (top, left) = ratios * frames.input_size, ratios * frames.padding[image]
        scale = complex(zoom_x / values.shape[1], zoom_y / values.shape[0])
        found = _find(values, settings, slit=_SLIT / min(scale.real, scale.imag))
        points, last = found.points, complex(width, height) - settings.clip_to_last_pixel * (1 + 1j)
        _to_source(points, scale, complex(left, top), last, settings.round_corners)
        if frames.resized_sizes is None or len(points) == 0:
            return found
        starts = found.sizes.cumsum() - found.sizes  # nothing is left of a polygon that lay in the padding
        wide, high = (np.minimum.reduceat(points, starts) < np.maximum.reduceat(points, starts)).T
        return _select(found, wide & high)

    return map_threads(find, range(maps.shape[0] * maps.shape[1]))


def _find(values: np.ndarray, settings: DbSettings, slit: float) -> PlanePolygons:
    prob, bits, invalid = threshold(
        values, settings.pixel_threshold, (-OVERSHOOT, 1 + OVERSHOOT), inclusive=settings.inclusive_threshold
    )
    height, width = prob.shape
    labels = find_blobs(
        bits,
        width,
        diagonal=True,
        opening=settings.opening,
        dilation=settings.dilation,
        steps_per_run=_STEPS_PER_RUN,
    )
    points, paths = simplify(outer_borders(trace_contours(labels.runs), prob), _TOLERANCE)
    scores = mean_over_runs(prob, fill_polygons(Paths(points, paths), height), len(paths))
    kept = scores >= settings.score_threshold
    paths = paths.compress(kept)

    distances = settings.unclip_ratio * paths["area"] / paths["length"]
    points, paths = grow(Paths(points, paths), distances, slit)
    points = points.view(np.float64).reshape(-1, 2)
    found = PlanePolygons(points, paths["stop"] - paths["start"], scores[kept], invalid)
    least = settings.min_size + 2
    # A polygon is at least as thick as its area over half its length, and rounding takes off a pixel or so.
    if not np.count_nonzero(paths["area"] < (least + 1.5) / 2 * paths["length"]):
        return found
    quads = tightest_quads(np.rint(points), np.append(0, paths["stop"]))
    return _select(found, np.linalg.norm(quads[:, 1::2] - quads[:, :1], axis=2).min(1) >= least - 1e-9)


@kernel
def _to_source(points: np.ndarray, scale: complex, shift: complex, last: complex, rounded: bool) -> None:
    """Each complex number holds one value for x and one for y."""
    for row in range(len(points)):
        x, y = points[row, 0] * scale.real - shift.real, points[row, 1] * scale.imag - shift.imag
        points[row, 0] = min(max(0.0, np.rint(x) if rounded else x), last.real)
        points[row, 1] = min(max(0.0, np.rint(y) if rounded else y), last.imag)


def _select(found: PlanePolygons, kept: np.ndarray) -> PlanePolygons:
    points, sizes, scores, invalid = found
    return PlanePolygons(points[kept.repeat(sizes)], sizes[kept], scores[kept], invalid)
