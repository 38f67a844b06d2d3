"""CRAFT post-processing in plain NumPy and shapely."""

from collections.abc import Iterator

import numpy as np
import shapely

from quadnms._core.call import to_numpy
from quadnms._results import Detections


def postprocess_craft(
    region: np.ndarray,
    affinity: np.ndarray,
    *,
    score_threshold: float = 0.7,
    pixel_threshold: float = 0.4,
    link_threshold: float = 0.4,
    stride: float = 2,
) -> Detections:
    """Mirror `quadnms.postprocess_craft` for one pair of (H, W) maps, in the pixels of the network's input.

    The first corner is arbitrary, and so is the choice between rectangles of equal area.
    """
    region, affinity = to_numpy(region).astype(np.float32), to_numpy(affinity).astype(np.float32)
    text, last = region > pixel_threshold, np.array(region.shape[::-1]) - 1
    quads, scores = [], []
    for blob in _blobs(text | (affinity > link_threshold)):
        x, y = blob.T
        if len(blob) < 10 or region[y, x].max() < score_threshold or not text[y, x].any():
            continue
        margin = int(2 * np.sqrt(len(blob) / (np.ptp(blob, axis=0).max() + 1)))
        low, high = -(margin // 2), (margin + 1) // 2
        squares = blob[text[y, x], None] + [(low, low), (high, low), (high, high), (low, high)]
        grown = shapely.multipoints(squares.reshape(-1, 2).clip(0, last))
        quad = _corners(shapely.oriented_envelope(grown))
        short, long = sorted(np.linalg.norm(quad[1:3] - quad[:2], axis=1))
        quads.append(_corners(shapely.envelope(grown)) if long <= 1.1 * short + 1e-9 else quad)
        scores.append(region[y, x].max())
    ids = np.zeros(len(scores), np.int64)
    return Detections(
        np.reshape(quads, (-1, 4, 2)) * float(stride), np.array(scores, np.float64), ids, ids.copy()
    )


def _blobs(mask: np.ndarray) -> Iterator[np.ndarray]:
    """The x, y of the pixels of each 4-connected blob, by its first pixel."""
    pixels = [(x, y) for y, x in np.argwhere(mask).tolist()]
    unseen = set(pixels)
    for seed in pixels:
        if seed in unseen:
            unseen.remove(seed)
            blob = [seed]
            for x, y in blob:
                neighbours = {(x - 1, y), (x + 1, y), (x, y - 1), (x, y + 1)} & unseen
                unseen -= neighbours
                blob += neighbours
            yield np.array(blob)


def _corners(rectangle: shapely.Geometry) -> np.ndarray:
    corners = shapely.get_coordinates(rectangle)
    return corners[:4] if len(corners) == 5 else corners[[0, 0, -1, -1]]  # a line, or a point
