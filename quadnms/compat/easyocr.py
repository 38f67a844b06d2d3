"""EasyOCR's `getDetBoxes` and `group_text_box`, with their signatures and results, on the CPU."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from quadnms._core.call import Array, Call, as_array, to_numpy
from quadnms._core.checks import check_number
from quadnms._core.mask_contracts import CraftSettings
from quadnms._detectors.craft import as_craft_maps, refuse_invalid

__all__ = ["getDetBoxes", "group_text_box"]

#: Slopes are measured over a run of at least this many pixels.
_LEAST_RUN = 10


def getDetBoxes(
    textmap: Array,
    linkmap: Array,
    text_threshold: float,
    link_threshold: float,
    low_text: float,
    poly: bool = False,
    estimate_num_chars: bool = False,
) -> tuple[list[np.ndarray], list[np.ndarray | None], list[int]]:
    """Stand in for `easyocr.craft_utils.getDetBoxes`, on (H, W) maps. See `quadnms.postprocess_craft`.

    Returns
    -------
    boxes : float32 (4, 2) quads in the map's pixels, clockwise from the least x + y
    polys : for each box None, or with `poly` a (14, 2) outline if the word is curved
    mapper : each box's number among the blobs, from 1; or with `estimate_num_chars` its number of characters
    """
    craft, craft_polygons = map(Call("cpu").kernels, ("detectors.craft", "detectors.craft_polygons"))
    if poly and estimate_num_chars:
        raise ValueError("pass poly or estimate_num_chars, not both")
    if as_array("textmap", textmap).ndim != 2:
        raise ValueError(f"textmap must have shape (H, W), got {tuple(np.shape(textmap))}")
    settings = CraftSettings(
        score_threshold=check_number("text_threshold", text_threshold, 0),
        pixel_threshold=check_number("low_text", low_text, 0),
        link_threshold=check_number("link_threshold", link_threshold, 0),
        stride=1.0,
    )
    region, affinity = map(to_numpy, as_craft_maps(textmap, linkmap))
    words = craft.find_words(region[0], affinity[0], settings, opencv_rounding=True)
    refuse_invalid(region, affinity, words.invalid)
    boxes = list(words.corners.astype(np.complex64).view(np.float32).reshape(-1, 4, 2))
    polys: list[np.ndarray | None] = [None] * len(boxes)
    if poly:
        polys = craft_polygons.curved_outlines(words, region.shape[1:])
    if estimate_num_chars:
        return boxes, polys, craft.count_characters(region[0], affinity[0], settings, words).tolist()
    return boxes, polys, (words.blob_ids + 1).tolist()


def group_text_box(
    polys: Any,
    slope_ths: float = 0.1,
    ycenter_ths: float = 0.5,
    height_ths: float = 0.5,
    width_ths: float = 1.0,
    add_margin: float = 0.05,
    sort_output: bool = True,
) -> tuple[list[list[Any]], list[list[list[float]]]]:
    """Stand in for `easyocr.utils.group_text_box`: join level words into phrases, and add a margin.

    Parameters
    ----------
    polys : (K, 8) quads, clockwise from the top-left
    slope_ths : a quad is level if the slopes of its top and bottom are both under this
    ycenter_ths : a box joins a line if its centre is within this many of the line's mean heights
    height_ths : it joins the phrase before it if their heights differ by less than this share,
    width_ths : and the gap between them is less than this many of its own heights
    add_margin : the margin, as a share of the shorter side
    sort_output : sort level boxes from top to bottom first

    Returns
    -------
    horizontal_list : x_min, x_max, y_min, y_max of each phrase
    free_list : the four corners of each quad that is not level
    """
    quads = to_numpy(as_array("polys", polys))
    if len(quads) and quads.shape[1:] not in ((8,), (4, 2)):
        raise ValueError(f"polys must have shape (K, 8) or (K, 4, 2), got {quads.shape}")
    if not np.isfinite(quads).all():
        raise ValueError(
            f"polys must be finite, got NaN or infinity in row {np.argwhere(~np.isfinite(quads))[0, 0]}"
        )
    x, y = quads.astype(np.float64 if quads.dtype.kind == "f" else np.int64).reshape(-1, 4, 2).T
    top, bottom = _steepness(x[1] - x[0], y[1] - y[0]), _steepness(x[2] - x[3], y[2] - y[3])
    level = np.maximum(top, bottom) < slope_ths
    boxes = np.stack([x.min(0), x.max(0), y.min(0), y.max(0)], 1)[level]
    if sort_output:
        boxes = boxes[np.argsort(boxes[:, 2] + boxes[:, 3], kind="stable")]
    horizontal = []
    for line in _lines(boxes.tolist(), ycenter_ths):
        for left, right, upper, lower in _phrases(line, height_ths, width_ths):
            margin = int(add_margin * min(right - left, lower - upper))
            horizontal.append([left - margin, right + margin, upper - margin, lower + margin])
    return horizontal, _with_margin(x[:, ~level], y[:, ~level], add_margin).tolist()


def _steepness(run: np.ndarray, rise: np.ndarray) -> np.ndarray:
    return abs(rise) / np.maximum(run, _LEAST_RUN)


def _lines(boxes: list[list[Any]], reach: float) -> list[list[list[Any]]]:
    """Split boxes where one's centre strays from the mean of the line so far."""
    lines: list[list[list[Any]]] = []
    count, centres, heights = 0, 0.0, 0.0
    for box in boxes:
        centre = (box[2] + box[3]) / 2
        if not (count and abs(centres / count - centre) < reach * (heights / count)):
            lines.append([])
            count, centres, heights = 0, 0.0, 0.0
        lines[-1].append(box)
        count, centres, heights = count + 1, centres + centre, heights + (box[3] - box[2])
    return lines


def _phrases(line: list[list[Any]], height_share: float, gap_share: float) -> Iterator[tuple[Any, ...]]:
    """The box around each run of a line's boxes that are close and of a height."""
    first, *others = sorted(line, key=lambda box: box[0])
    phrase, previous, count, heights = tuple(first), first[1], 1, first[3] - first[2]
    for left, right, top, bottom in others:
        height, mean = bottom - top, heights / count
        if abs(mean - height) < height_share * mean and left - previous < gap_share * height:
            phrase = phrase[0], max(phrase[1], right), min(phrase[2], top), max(phrase[3], bottom)
        else:
            yield phrase
            phrase, count, heights = (left, right, top, bottom), 0, 0
        previous, count, heights = right, count + 1, heights + height
    yield phrase


def _with_margin(x: np.ndarray, y: np.ndarray, share: float) -> np.ndarray:
    """Move the (4, K) corners of slanted quads out. Returns (K, 4, 2)."""
    sides = np.sqrt((x[1::2] - x[0]) ** 2 + (y[1::2] - y[0]) ** 2)
    margins = np.trunc(1.44 * share * sides.min(0))
    # The run of the diagonal from corner 0 is taken backwards, so corners 0 and 2 move almost vertically.
    angles = np.arctan(_steepness(x[:2] - x[2:], y[:2] - y[2:]))[[0, 1, 0, 1]]
    moved_x = x + np.cos(angles) * margins * [[-1], [1], [1], [-1]]
    return np.stack([moved_x, y + np.sin(angles) * margins * [[-1], [-1], [1], [1]]]).T
