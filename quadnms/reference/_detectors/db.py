"""DB post-processing in plain shapely and NumPy."""

import numpy as np
import shapely

from quadnms._core.call import to_numpy
from quadnms._results import Detections


def postprocess_db(
    prob: np.ndarray,
    *,
    pixel_threshold: float = 0.3,
    score_threshold: float = 0.6,
    unclip_ratio: float = 1.5,
    min_size: float = 3,
    dilation: bool = False,
) -> Detections:
    """Mirror `quadnms.postprocess_db` with preset "paddleocr", for one (H, W) map, in the map's pixels.

    Its unclip is a true buffer, where the pipelines step along each arc in whole pixels, so corners can
    differ by a pixel or two. So can the outline that is scored, where a slanted box leaves the map. The first
    corner is arbitrary.
    """
    prob = to_numpy(prob).astype(np.float32)
    mask = prob > pixel_threshold
    if dilation:
        mask[1:] = mask[1:] | mask[:-1]
        mask[:, 1:] = mask[:, 1:] | mask[:, :-1]
    quads, scores = [], []
    for blob in _blobs(mask):
        rectangle, width, height = _tightest_rectangle(blob)
        if min(width, height) < min_size - 1e-4 or width + height == 0:
            continue
        corners = np.trunc(_rounded_as_opencv(rectangle, blob))
        score = _mean_within(prob, corners)
        grown = shapely.Polygon(corners).buffer(unclip_ratio * width * height / (2 * (width + height)))
        if score < score_threshold or grown.is_empty:
            continue
        rectangle, width, height = _tightest_rectangle(np.rint(shapely.get_coordinates(grown)))
        if min(width, height) >= min_size + 2 - 1e-4:
            quads.append(np.clip(np.rint(rectangle), 0, prob.shape[::-1]))
            scores.append(score)
    ids = np.zeros(len(scores), np.int64)
    return Detections(
        np.array(quads, np.float32).reshape(-1, 4, 2), np.array(scores, np.float32), ids, ids.copy()
    )


def _blobs(mask: np.ndarray) -> list[np.ndarray]:
    """The x, y of both ends of each run of pixels, for each 8-connected blob, by its first pixel."""
    rows, columns = np.nonzero(np.diff(mask, axis=1, prepend=False, append=False))
    y, first, last = rows[::2], columns[::2], columns[1::2] - 1
    runs = shapely.box(first - 0.75, y - 0.75, last + 0.75, y + 0.75)  # diagonal neighbours overlap
    parts = shapely.get_parts(shapely.union_all(runs))
    starts = shapely.STRtree(shapely.points(first, y))
    members = sorted((starts.query(part, predicate="contains") for part in parts), key=min)
    ends = np.stack([first, y, last, y], axis=1)
    return [ends[indices].reshape(-1, 2) for indices in members]


def _tightest_rectangle(points: np.ndarray) -> tuple[np.ndarray, float, float]:
    """The corners and the two sides of the rectangle of least area around some points."""
    corners = shapely.get_coordinates(shapely.oriented_envelope(shapely.multipoints(points)))
    corners = corners[:4] if len(corners) == 5 else corners[[0, 0, -1, -1]]  # a line, or a point
    width, height = np.linalg.norm(corners[1:3] - corners[:2], axis=1)
    return corners, width, height


def _rounded_as_opencv(rectangle: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Corners in float32. The pipelines truncate them, so `cv2.minAreaRect`'s rounding can move them a pixel.

    It measures a level rectangle with a side of the hull, other than the top, divided by its length. For some
    lengths that unit vector is 0.99999994.
    """
    corners = rectangle.round(6).astype(np.float32)
    hull = shapely.get_coordinates(shapely.multipoints(points).convex_hull)
    sides = np.diff(hull, axis=0)
    on_top = (sides[:, 1] == 0) & (hull[1:, 1] == hull[:, 1].min())
    lengths = abs(sides[~sides.all(1) & ~on_top].sum(1))
    unit = (lengths.astype(np.float32) * (1 / lengths).astype(np.float32)).min(initial=1)
    if unit == 1 or (corners[0] != corners[1]).all():
        return corners
    low, high = corners.min(0), corners.max(0)
    half = (high - low) * unit * unit / 2
    centre = low * unit * unit * np.reciprocal(unit * unit) + half
    return np.where(corners == low, centre - half, centre + half)


def _mean_within(prob: np.ndarray, corners: np.ndarray) -> float:
    """The mean over the pixels in a quad with whole corners, and those of its edges drawn as lines."""
    left, top = np.maximum(corners.min(0), 0).astype(int)
    right, bottom = corners.max(0).astype(int) + 1
    window = prob[top:bottom, left:right]
    corners = corners.astype(np.float64) - (left, top)
    rows, columns = np.indices(window.shape)
    filled = shapely.intersects_xy(shapely.Polygon(corners), columns, rows)
    for edge in zip(corners, np.roll(corners, 1, axis=0), strict=True):
        start, end = sorted(edge, key=tuple)
        n_steps = int(abs(end - start).max())
        moves = np.arange(n_steps + 1)[:, None] * abs(end - start) / max(n_steps, 1)
        line = (start + np.sign(end - start) * np.ceil(moves - 0.5)).astype(int)  # a tie stays with the start
        x, y = line[((line >= 0) & (line < window.shape[::-1])).all(1)].T
        filled[y, x] = True
    return window[filled].mean(dtype=np.float64)
