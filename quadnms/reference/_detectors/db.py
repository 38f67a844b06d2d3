"""DB post-processing in plain OpenCV and shapely."""

import cv2
import numpy as np
import shapely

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
    differ by a pixel or two. The first corner is arbitrary.
    """
    prob = np.asarray(prob, np.float32)
    mask = (prob > pixel_threshold).astype(np.uint8)
    if dilation:
        mask = np.asarray(cv2.dilate(mask, np.ones((2, 2), np.uint8)), np.uint8)
    contours, links = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    outlines = [contour for index, contour in enumerate(contours) if links[0, index, 3] < 0]  # not holes
    quads, scores = [], []
    for outline in sorted(outlines, key=lambda outline: outline[0, 0, ::-1].tolist()):
        rectangle = cv2.minAreaRect(outline)
        width, height = rectangle[1]
        if min(width, height) < min_size - 1e-4 or width + height == 0:
            continue
        corners = cv2.boxPoints(rectangle).astype(np.int32)
        score = prob[cv2.fillPoly(np.zeros_like(mask), [corners], (1,)) > 0].mean(dtype=np.float64)
        grown = shapely.Polygon(corners).buffer(unclip_ratio * width * height / (2 * (width + height)))
        if score < score_threshold or grown.is_empty:
            continue
        rectangle = cv2.minAreaRect(np.rint(shapely.get_coordinates(grown)).astype(np.int32))
        if min(rectangle[1]) >= min_size + 2 - 1e-4:
            quads.append(np.clip(np.rint(cv2.boxPoints(rectangle)), 0, np.array(prob.shape[::-1]) - 1))
            scores.append(score)
    ids = np.zeros(len(scores), np.int64)
    return Detections(
        np.array(quads, np.float32).reshape(-1, 4, 2), np.array(scores, np.float32), ids, ids.copy()
    )
