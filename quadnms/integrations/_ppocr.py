"""What PaddleX and RapidOCR share: their boxes' first corner, their score modes and their crops."""

import numpy as np

from quadnms._layout.reading_order import reading_order

#: Both engines turn a crop a quarter counter-clockwise if it is this many times as high as wide.
TURN_RATIO = 1.5


def score_mode(name: str) -> str:
    return "box" if name == "fast" else "blob"


def in_reading_order(quads: np.ndarray, scores: np.ndarray, columns: bool) -> tuple[np.ndarray, list[float]]:
    """One page's boxes and scores in order, each box starting at the corner where the engine would start it.

    That is the upper of its two leftmost corners. It decides which way up a steep line is cropped, so any
    other rule would lose some line that the stock engine reads. The corners stay clockwise: sorting the
    others too would cross the sides of a steep box that the border has cut.
    """
    order = reading_order(quads, columns=columns).order
    quads = quads[order]
    x, y = quads[..., 0], quads[..., 1]
    # The leftmost side runs upwards, and ends at that corner. Of two such sides, the upper one counts.
    corners = (np.lexsort((y, x + np.roll(x, 1, axis=1)))[:, :1] + np.arange(4)) % 4
    return np.take_along_axis(quads, corners[..., None], 1), scores[order].tolist()


def level_crop(image: np.ndarray, quad: np.ndarray) -> np.ndarray | None:
    """Cut out a level box with whole corners: the very pixels of the engines' bicubic warp, without the warp.

    Other boxes give None, and are left to the engine. `crop_quads` resamples differently, and a recogniser
    then reads some lines better and some worse.
    """
    corners = np.asarray(quad).tolist()
    (left, top), (right, bottom) = map(int, corners[0]), map(int, corners[2])
    if corners != [[left, top], [right, top], [right, bottom], [left, bottom]]:
        return None
    if not (0 <= left < right <= image.shape[1] and 0 <= top < bottom <= image.shape[0]):
        return None
    crop = image[top:bottom, left:right].copy()
    return np.rot90(crop) if bottom - top >= TURN_RATIO * (right - left) else crop
