"""Outlines and labels of regions over a picture."""

import colorsys
import os
from typing import Any

import numpy as np

from quadnms._core.call import Array, as_array, to_numpy
from quadnms._core.checks import check_flag, check_integer
from quadnms._core.dlpack import unwrapped
from quadnms._core.outlines import Outlines, as_outlines
from quadnms._core.settings import check_output_size
from quadnms._imaging.pictures import read_picture, rgb_pixels
from quadnms._page.page import Page, as_page
from quadnms._page.parts import TEXT
from quadnms.io._page import FilePath

_CANVAS_MARGIN = 10
_LONGEST_LABEL = 200
#: Hues this far apart never repeat, and neighbours in the series differ well.
_GOLDEN_RATIO = 0.618034
_BLOCK_COLOR, _CELL_COLOR, _PATH_COLOR = (0, 80, 220), (255, 150, 0), (230, 0, 60)


def draw(
    image: Any,
    regions: Any,
    *,
    color: Array = (0, 170, 0),
    thickness: int | None = None,
    labels: Any = None,
    font: FilePath | None = None,
    layout: bool = True,
) -> np.ndarray:
    """Return a copy of a picture with the outline of each region, a dot on its first point, and its label.

    In a notebook, show it with `matplotlib.pyplot.imshow` or `PIL.Image.fromarray`. To overlay two sets,
    draw again on the result in another colour.

    Parameters
    ----------
    image : (H, W), (H, W, 1), (H, W, 3) or (H, W, 4) array, PIL image, path or None
        Integers in [0, 255] or floats in [0, 1]. A file is read as RGB. None gives a white canvas.
    regions : (N, 4, 2) or (N, 8) quads, lanms's (N, 9) rows, `Merged`, `Page`, or one image's `Detections`
        Or polygons: a list of (V, 2) arrays, (N, V, 2), or one image's `Polygons`.
    color : three values in [0, 255], (N, 3) for one colour each, or "labels"
        In the order of the picture's own channels. "labels" gives equal labels one colour.
    thickness : int, optional
        In pixels. By default one for each 1,000 of the picture's longer side.
    labels : N texts or numbers, optional
        Such as places in the reading order, line ids, scores or recognised words. None and "" write nothing.
    font : path of a TrueType or OpenType file, optional
        For labels outside ASCII, which Pillow's built-in font mostly lacks.
    layout : bool
        For a `Page` with `blocks`, as `arrange` returns: also draw them in blue, with their numbers and
        kinds, its cells in orange, and a red path through its lines and cells in the order of the rows.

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
    from quadnms._imaging.strokes import draw_outlines  # importing quadnms does not import shapely

    page = as_page(regions)
    outlines = as_outlines("page", page).on_host()
    if thickness is not None and check_integer("thickness", thickness, 1) > 1000:
        raise ValueError(f"thickness must be at most 1000, got {thickness}")
    texts = None if labels is None else _texts(unwrapped("labels", labels), outlines.n_polygons)
    colors = _colors(color, texts, outlines.n_polygons)
    canvas = _blank(outlines.points) if image is None else _canvas(image)
    thickness = int(thickness or max(round(max(canvas.shape) / 1000), 1))
    draw_outlines(canvas, outlines, colors, thickness)
    if check_flag("layout", layout) and page.blocks:
        cells = page.quads[:0] if page.cells is None else page.cells.quads
        names = [f"{number} {kind}".removesuffix(f" {TEXT}") for number, kind in enumerate(page.blocks.kinds)]
        for shapes, ink in [
            (cells, _CELL_COLOR),
            (_steps(page), _PATH_COLOR),
            (page.blocks.quads, _BLOCK_COLOR),
        ]:
            if len(shapes):
                canvas = draw(canvas, shapes, color=ink, thickness=thickness)
        canvas = _with_labels(
            canvas,
            as_outlines("blocks", page.blocks.quads).on_host(),
            names,
            np.tile(_BLOCK_COLOR, (len(names), 1)),
            font,
            outlines,
        )
    return _with_labels(canvas, outlines, texts, colors, font, outlines) if texts else canvas


def _steps(page: Page) -> np.ndarray:
    """A flat quad from the middle of each line, or of its part in one cell, to the middle of the next."""
    ids = np.c_[
        np.arange(len(page)) if page.line_ids is None else page.line_ids,
        page.cell_ids if page.cells else page.block_ids,
    ]
    starts = np.flatnonzero(np.diff(ids, axis=0, prepend=ids[:1] - 1).any(1))
    boxes = page.boxes.astype(np.float64)
    middles = (np.minimum.reduceat(boxes[:, :2], starts) + np.maximum.reduceat(boxes[:, 2:], starts)) / 2
    return np.stack([middles[:-1], middles[1:], middles[1:], middles[:-1]], 1)


def _texts(labels: Any, n_regions: int) -> list[str]:
    if isinstance(labels, (str, bytes)) or not hasattr(labels, "__iter__") or getattr(labels, "ndim", 1) != 1:
        raise TypeError(f"labels must be a sequence with a text or number for each region, got {labels!r}")
    values = labels.tolist() if hasattr(labels, "tolist") else list(labels)
    if len(values) != n_regions:
        raise ValueError(f"labels must have one entry for each of {n_regions} regions, got {len(values)}")
    return [_text(value) for value in values]


def _text(label: Any) -> str:
    if isinstance(label, (float, np.floating)):
        return f"{label:.0f}" if abs(float(label)) >= 100 else f"{label:.3g}"
    return "" if label is None else " ".join(str(label).split())


def _colors(color: Any, texts: list[str] | None, n_regions: int) -> np.ndarray:
    if isinstance(color, str):
        if color != "labels":
            raise TypeError(f"color must be three numbers, three for each region, or 'labels', got {color!r}")
        if texts is None:
            raise ValueError("color='labels' needs labels=")
        ids: dict[str, int] = {}
        hues = [ids.setdefault(text, len(ids)) * _GOLDEN_RATIO % 1 for text in texts]
        return np.array([colorsys.hsv_to_rgb(hue, 1, 200) for hue in hues]).reshape(-1, 3)
    colors = to_numpy(as_array("color", color))
    if colors.shape not in ((3,), (n_regions, 3)) or not ((colors >= 0) & (colors <= 255)).all():
        raise ValueError(f"color must be (3,) or ({n_regions}, 3) values in [0, 255], got {color!r}")
    return np.broadcast_to(colors, (n_regions, 3))


def _with_labels(
    canvas: np.ndarray,
    outlines: Outlines,
    texts: list[str],
    colors: np.ndarray,
    font: FilePath | None,
    rows: Outlines,
) -> np.ndarray:
    """Write each text on a tag of its region's colour, from its first point. `rows` give its size."""
    from PIL import Image, ImageDraw, ImageFont

    points, starts = outlines.points, outlines.offsets[:-1]
    height, width = canvas.shape[:2]
    size = round(
        max(
            min(
                0.6 * float(np.median(_text_heights(rows if rows.n_polygons else outlines))),
                max(height, width) / 50,
            ),
            10,
        )
    )
    try:
        face = ImageFont.load_default(size) if font is None else ImageFont.truetype(os.fspath(font), size)
    except OSError as error:
        raise ValueError(f"font: cannot read {font}: {error}") from None
    picture = Image.fromarray(canvas)
    pen = ImageDraw.Draw(picture)
    seen = (
        (np.maximum.reduceat(points, starts) >= 0) & (np.minimum.reduceat(points, starts) < (width, height))
    ).all(1)
    for row in np.flatnonzero(seen & np.array([bool(text) for text in texts])):
        text, ink = texts[row][:_LONGEST_LABEL], np.rint(colors[row]).astype(int).tolist()
        left, top, right, bottom = face.getbbox(text)
        tag = np.array([right - left + 2, bottom - top + 2])
        x, y = np.minimum(np.rint(points[starts[row]]), (width, height) - tag).clip(0).tolist()
        pen.rectangle((x, y, x + tag[0] - 1, y + tag[1] - 1), tuple(ink))
        light = ink[0] + 3 * ink[1] + ink[2] > 600  # green counts most, in RGB and in BGR
        pen.text((x + 1 - left, y + 1 - top), text, "black" if light else "white", face)
    return np.array(picture)


def _text_heights(outlines: Outlines) -> np.ndarray:
    """A quad's shortest edge, or a polygon's area over half its perimeter."""
    starts, lengths = outlines.offsets[:-1], np.hypot(*outlines.edges().T)
    mean_heights = 2 * outlines.areas() / np.maximum(np.add.reduceat(lengths, starts), 1)
    return np.where(np.diff(outlines.offsets) == 4, np.minimum.reduceat(lengths, starts), mean_heights)


def _blank(points: np.ndarray) -> np.ndarray:
    width, height = (int(side) + _CANVAS_MARGIN for side in points.max(0, initial=0))
    check_output_size(f"a canvas of {width} x {height} pixels", height * width * 3)
    return np.full((height, width, 3), 255, np.uint8)


def _canvas(image: Any) -> np.ndarray:
    if isinstance(image, (str, os.PathLike)):
        return read_picture(image)
    if hasattr(image, "getbands"):  # a PIL image, whose array may hold palette indices
        image = rgb_pixels(image)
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
