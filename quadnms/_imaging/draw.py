"""Outlines of quads over a picture."""

import os
from typing import Any

import numpy as np

from quadnms._core.call import Array, as_array, to_numpy
from quadnms._core.checks import check_integer
from quadnms._core.settings import check_output_size
from quadnms.io._page import FilePath, as_page

#: OpenCV draws in fixed point with this many fractional bits, and overflows for points past `_FAR`.
_SHIFT = 4
_FAR = 1 << 15
_CANVAS_MARGIN = 10


def draw(image: Any, regions: Any, *, color: Array = (0, 170, 0), thickness: int | None = None) -> np.ndarray:
    """Return a copy of a picture with the outline of each quad, and a dot on its first corner.

    In a notebook, show it with `matplotlib.pyplot.imshow` or `PIL.Image.fromarray`. To overlay two sets,
    draw again on the result in another colour.

    Parameters
    ----------
    image : (H, W), (H, W, 1), (H, W, 3) or (H, W, 4) array, PIL image, path or None
        Integers in [0, 255] or floats in [0, 1]. A file is read as RGB. None gives a white canvas.
    regions : (N, 4, 2) or (N, 8) quads, lanms's (N, 9) rows, `Merged`, `io.Page`, or one image's `Detections`
    color : three values in [0, 255], or (N, 3) for one colour each
        In the order of the picture's own channels.
    thickness : int, optional
        In pixels. By default one for each 1,000 of the picture's longer side.

    Returns
    -------
    (H, W, 3) uint8 NumPy array

    Examples
    --------
    >>> import numpy as np, quadnms
    >>> picture = quadnms.draw(np.zeros((32, 64), np.uint8), [[8, 8, 56, 8, 56, 24, 8, 24]], thickness=2)
    >>> picture[8, 30].tolist(), picture[16, 30].tolist()
    ([0, 170, 0], [0, 0, 0])
    """
    import cv2

    quads = as_page(regions).quads.astype(np.float64)
    if thickness is not None and check_integer("thickness", thickness, 1) > 1000:
        raise ValueError(f"thickness must be at most 1000, got {thickness}")
    colors = to_numpy(as_array("color", color))
    if colors.shape not in ((3,), (len(quads), 3)) or not ((colors >= 0) & (colors <= 255)).all():
        raise ValueError(f"color must be (3,) or ({len(quads)}, 3) values in [0, 255], got {color!r}")
    canvas = _blank(quads) if image is None else _canvas(image)
    thickness = int(thickness or max(round(max(canvas.shape) / 1000), 1))
    for quad, ink in zip(quads, np.broadcast_to(colors, (len(quads), 3)).tolist(), strict=True):
        lines = _outline(quad, canvas.shape, thickness)
        cv2.polylines(canvas, [_fixed(line) for line in lines], False, ink, thickness, cv2.LINE_AA, _SHIFT)
        if (np.abs(quad[0]) < _FAR).all():
            cv2.circle(
                canvas, _fixed(quad[0]).tolist(), (thickness + 1) << _SHIFT, ink, -1, cv2.LINE_AA, _SHIFT
            )
    return canvas


def read_picture(path: FilePath) -> np.ndarray:
    """Read a picture as RGB."""
    import cv2

    content = np.fromfile(path, np.uint8)  # cv2.imread cannot say why it failed
    try:
        picture = cv2.imdecode(content, cv2.IMREAD_COLOR)
    except cv2.error:
        picture = None
    if picture is None:
        raise ValueError(f"{os.fspath(path)}: not a picture that OpenCV can read")
    return cv2.cvtColor(picture, cv2.COLOR_BGR2RGB)


def _blank(quads: np.ndarray) -> np.ndarray:
    width, height = (int(side) + _CANVAS_MARGIN for side in quads.max((0, 1), initial=0))
    check_output_size(f"a canvas of {width} x {height} pixels", height * width * 3)
    return np.full((height, width, 3), 255, np.uint8)


def _canvas(image: Any) -> np.ndarray:
    if isinstance(image, (str, os.PathLike)):
        return read_picture(image)
    if hasattr(image, "getbands"):  # a PIL image, whose array may hold palette indices
        image = image.convert("RGB")
    array = to_numpy(as_array("image", image))
    if array.ndim < 2 or array.shape[2:] not in ((), (1,), (3,), (4,)) or not array.size:
        raise ValueError(f"image must have shape (H, W) or (H, W, 1, 3 or 4), got {array.shape}")
    if array.dtype != np.uint8:
        top = 255 if array.dtype.kind in "iu" else 1
        if not (array.min() >= 0 and array.max() <= top):
            raise ValueError(
                f"image of dtype {array.dtype} must be within [0, {top}], got [{array.min()}, {array.max()}]"
            )
        array = np.rint(array * (255 / top))
    return np.array(
        np.broadcast_to(np.atleast_3d(array)[..., :3], (*array.shape[:2], 3)), np.uint8, order="C"
    )


def _outline(quad: np.ndarray, shape: tuple[int, ...], margin: int) -> list[np.ndarray]:
    ring = quad[[0, 1, 2, 3, 0]]
    if np.abs(ring).max() < _FAR:
        return [ring]
    import shapely

    seen = shapely.clip_by_rect(
        shapely.linestrings(ring), -margin, -margin, shape[1] + margin, shape[0] + margin
    )
    return [shapely.get_coordinates(part) for part in shapely.get_parts(seen)]


def _fixed(points: np.ndarray) -> np.ndarray:
    return np.rint(points * (1 << _SHIFT)).astype(np.int32)
