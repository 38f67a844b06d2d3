"""What PaddleX and RapidOCR share: their boxes' first corner, score modes, crops and batches."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from quadnms._imaging.crop_batches import like_widths
from quadnms.integrations._order import Options

#: Trimmed widths are multiples of this: whole steps of the recogniser, and few shapes for a runtime to plan.
_WIDTH_STEP = 16
#: Both engines turn a crop a quarter counter-clockwise if it is this many times as high as wide.
TURN_RATIO = 1.5


def score_mode(name: str) -> str:
    return "box" if name == "fast" else "blob"


def in_reading_order(
    quads: np.ndarray, scores: np.ndarray, options: Options
) -> tuple[np.ndarray, list[float]]:
    """One page's boxes and scores in order, each box starting at the corner where the engine would start it.

    That is the upper of its two leftmost corners. It decides which way up a steep line is cropped, so any
    other rule would lose some line that the stock engine reads. The corners stay clockwise: sorting the
    others too would cross the sides of a steep box that the border has cut.
    """
    order = options.order(quads).order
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


def normalised(image: np.ndarray, normalise: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Float32 planes (3, H, W) of uint8 (H, W, 3): the engine's own bits, from a table of its 256 answers."""
    import cv2  # which the engines need

    levels = np.arange(256, dtype=np.uint8).repeat(3).reshape(1, 256, 3)
    tables, planes = (
        normalise(levels)[0].T.astype(np.float32, "C"),
        np.empty((3, *image.shape[:2]), np.float32),
    )
    for channel, table, plane in zip(cv2.split(image), tables, planes, strict=True):
        cv2.LUT(channel, table, plane)
    return planes


def is_colour(image: np.ndarray) -> bool:
    return image.dtype == np.uint8 and image.shape[2:] == (3,)


def crop_turns(quads: np.ndarray, flipped: Any = False) -> np.ndarray:
    """The degrees from each quad's first side to its line, as the engines crop it and then flip it."""
    sides = abs(np.diff(quads @ (1, 1j), append=(quads[:, :1] @ (1, 1j))))
    return 90 * (sides[:, 1::2].max(1) >= TURN_RATIO * sides[:, ::2].max(1)) + 180 * np.asarray(flipped)


def trimmed_batches(crops: Sequence[np.ndarray], height: int, size: int) -> Iterator[tuple[list[int], int]]:
    """The rows and the width of each batch. A line's width, and so its reading, depends on it alone."""
    aspects = np.array([crop.shape[1] / crop.shape[0] for crop in crops])
    widths = np.ceil(height * aspects / _WIDTH_STEP).astype(int) * _WIDTH_STEP
    for rows in like_widths(widths, size, max_padding=0):
        yield rows.tolist(), int(widths[rows[0]])


def are_crops(images: Any) -> bool:
    return len(images) > 0 and all(
        isinstance(image, np.ndarray) and image.ndim == 3 and image.size for image in images
    )


def gains_by_trimming(runtime: Any) -> bool:
    """Whether a recogniser takes any width, and runs where a new shape costs little: ONNX Runtime's CPU code.

    OpenVINO and Paddle's oneDNN plan each shape anew. On receipts, trimming took 1.07 and 2.8 times as long.
    """
    session: Any = getattr(runtime, "session", None)
    if not hasattr(session, "get_providers") or session.get_providers()[0] != "CPUExecutionProvider":
        return False
    return not isinstance(session.get_inputs()[0].shape[3], int)
