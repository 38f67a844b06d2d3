"""DB probability maps to scored, unclipped rectangles in source pixels."""

from typing import Any

import numpy as np

from quadnms._core.mask_contracts import OVERSHOOT, DbSettings, Found, Frames
from quadnms.kernels.cpu.detectors.db_scores import mean_over_runs
from quadnms.kernels.cpu.detectors.db_unclip import unclip
from quadnms.kernels.cpu.geometry.corners import corner_order
from quadnms.kernels.cpu.masks.batches import PlaneRegions, finish, for_each_plane
from quadnms.kernels.cpu.masks.blobs import find_blobs, outlines
from quadnms.kernels.cpu.masks.fill import fill_quads
from quadnms.kernels.cpu.masks.rectangles import as_quads, tightest_rectangles
from quadnms.kernels.cpu.masks.threshold import threshold

_VALID = (-OVERSHOOT, 1 + OVERSHOOT)
#: Takes a level box from the centres of its last pixels to their far sides.
_WIDENING = np.array([0, 1, 1 + 1j, 1j])


def find_regions(
    maps: np.ndarray, settings: DbSettings, frames: Frames, dtype: str, capacity: int | None
) -> Found:
    """The regions of (B, C, H, W) maps. An invalid probability counts as 0."""
    found = for_each_plane(lambda image, channel: _find_boxes(maps[image, channel], settings), maps.shape)
    sizes = _for_corners(frames.source_sizes, found)
    quads = _to_source(found, sizes, maps.shape[:1:-1], frames, settings, dtype)
    top, left = quads[:, 1] - quads[:, 0], quads[:, 3] - quads[:, 0]
    steep = (2 * abs(top[:, 1]) > top[:, 0]) | (2 * abs(left[:, 0]) > left[:, 1])
    steep |= quads[:, 2, 0] < quads[:, 0, 0]  # a long, tall quad that leans
    if steep.any():  # stretching can turn another side into the top
        quads[steep] = _in_reading_order(quads[steep].astype(np.float64), settings)
    if settings.round_corners:
        quads = np.rint(quads)
    quads = np.minimum(np.maximum(quads, 0), sizes - settings.clip_to_last_pixel)
    if settings.min_size_in_source:
        sides = (quads[:, 1::2] - quads[:, :1]) ** 2
        kept = np.sqrt(sides[..., 0] + sides[..., 1]) >= settings.min_size + 1
    else:  # nothing is left of a box that lay in the padding
        kept = (quads[:, 0] != quads[:, 2]) | (quads[:, 1] != quads[:, 3])
    kept = kept[:, 0] & kept[:, 1]
    found.status[0] = np.count_nonzero(kept)
    columns = [column.compress(kept, 0) for column in (quads, *found[1:4])]
    return finish(Found._make([*columns, found.status]), dtype, capacity)


def _for_corners(pairs: Any, found: Found) -> np.ndarray:
    """Each image's (y, x) as (x, y) at each corner of its quads. NumPy broadcasts slowly over short axes."""
    corners = np.array(pairs, np.float64).reshape(-1, 1, 2)[..., ::-1].repeat(4, 1)
    return corners.take(found.image_ids, 0)


def _in_reading_order(quads: np.ndarray, settings: DbSettings) -> np.ndarray:
    quads = np.take_along_axis(quads, corner_order(quads)[..., None], 1)
    if not settings.start_at_left_end:
        return quads
    x, across, down = quads[..., 0], quads[:, 1] - quads[:, 0], quads[:, 3] - quads[:, 0]
    # Croppers turn a tall quad so that it is read downwards. That suits a line within 8 degrees of vertical,
    # and a falling one unless it is too short to be turned.
    rising = (x[:, 2] < x[:, 0]) & (-7 * down[:, 0] > down[:, 1])
    falling = (x[:, 1] < x[:, 3]) & ((down**2).sum(1) < 2.25 * (across**2).sum(1))
    return np.take_along_axis(quads, (np.arange(4) + (3 * rising + falling)[:, None])[..., None] & 3, 1)


def _to_source(
    found: Found,
    sizes: np.ndarray,
    map_size: tuple[int, ...],
    frames: Frames,
    settings: DbSettings,
    dtype: str,
) -> np.ndarray:
    """`sizes` and `map_size` are widths and heights. Precision and order decide how halves round."""
    if frames.resized_sizes is not None:
        resized, padding = _for_corners(frames.resized_sizes, found), _for_corners(frames.padding, found)
        return (found.quads * frames.input_size[::-1] / map_size - padding) * sizes / resized
    if settings.scale_by_ratio:
        return found.quads.astype(dtype) * (sizes / map_size)
    return found.quads.astype(dtype) / np.array(map_size, dtype) * sizes.astype(dtype)


def _find_boxes(values: np.ndarray, settings: DbSettings) -> PlaneRegions:
    prob, bits, invalid = threshold(
        values, settings.pixel_threshold, _VALID, inclusive=settings.inclusive_threshold
    )
    labels = find_blobs(
        bits, prob.shape[1], diagonal=True, opening=settings.opening, dilation=settings.dilation
    )
    blobs, widen = labels.blobs, settings.whole_pixels and settings.upright
    corners, widths, heights = tightest_rectangles(
        *outlines(labels), upright=settings.upright, opencv_rounding=True
    )
    if settings.min_size_of_extent:
        sizes = np.minimum(blobs["right"] - blobs["left"], blobs["bottom"] - blobs["top"])
    else:
        sizes = np.minimum(widths, heights)
    areas, perimeters = widths * heights, 2 * (widths + heights)
    if settings.whole_pixels:
        areas, perimeters = (widths + 1) * (heights + 1), perimeters + (4 if settings.upright else 2)
    large = (sizes >= settings.min_size).nonzero()[0]
    whole = as_quads(corners.take(large, 0) + _WIDENING if widen else corners.take(large, 0)).astype(np.int64)

    if settings.score_blob:
        scores = mean_over_runs(prob, labels.runs, len(blobs))[large]
    else:
        scores = mean_over_runs(prob, fill_quads(whole, *prob.shape), len(large))
    kept = scores >= settings.score_threshold
    if settings.min_size < 2:  # a box may be a single pixel, which has no sides to move
        kept &= (whole[:, 0] != whole[:, 2]).any(1)
    scores, rows = scores[kept], large[kept]

    distances = settings.unclip_ratio * areas[rows] / perimeters[rows]
    corners, widths, heights = tightest_rectangles(
        *unclip(whole.compress(kept, 0), distances), upright=settings.upright
    )
    if not settings.min_size_of_extent:
        kept = np.minimum(widths, heights) >= settings.min_size + 2
        corners, scores = corners.compress(kept, 0), scores[kept]
    return PlaneRegions(as_quads(corners + _WIDENING if widen else corners), scores, invalid)
