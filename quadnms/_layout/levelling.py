"""The first step: find a page's direction and skew, level its boxes, and read them straight across."""

import math
from typing import NamedTuple

import numpy as np

from quadnms._layout.boxes import Boxes, median
from quadnms._layout.lines import SURELY_VERTICAL_ASPECT, Lines, order_lines
from quadnms._layout.skew import skew_of_margins, skew_of_neighbours, skew_of_sides, wrap
from quadnms._page.enclosing import measure, mostly_upright
from quadnms.kernels.cpu.geometry.corners import as_points, cross

#: The quads' own skew corrects a given angle by up to this much.
_MAX_CORRECTION = np.radians(15)
#: Boxes less than this many times longer than wide may be single characters, which can stand either way.
_TELLING_ASPECT = 2.0
#: The logarithms of their widths and of their heights clearly differ in spread from here.
_TELLING_SPREAD = 0.1
#: More tall boxes than this are no columns or paragraphs.
_MOST_PARAGRAPHS = 30
#: Weights for a quad's coordinates, with which different quads have different sums.
_UNLIKE = np.sqrt([2, 3, 5, 7, 11, 13, 17, 19])


class Ordered(NamedTuple):
    """A page's `boxes` in reading order, turned by -`skew`, in units of `scale`.

    `parts` has a number for each. A block never holds two numbers, and from 0 up, holds all of its number.
    """

    lines: Lines
    boxes: Boxes
    parts: np.ndarray
    skew: float
    scale: float


def read_across(quads: np.ndarray, skew: float | None = None) -> Ordered:
    """Order one or more finite, contiguous float64 quads. `skew` is in radians, within 45 degrees."""
    centres, along, down = measure(quads)
    scale = math.ldexp(0.5, math.frexp(abs(quads).max())[1]) * 2
    # From here on, no tie and no rounding depends on the order of the input.
    corners, shapes = quads.reshape(-1, 8) / scale @ _UNLIKE, abs(along) + np.pi * abs(down) + along.imag
    rows = np.lexsort((corners, shapes, centres.real, centres.imag))
    centres, along, down = centres[rows], along[rows], down[rows]
    if mostly_upright(along, down):
        boxes, lines, skew = _read_upright(_level(centres, along, down, 0.0), skew or 0.0)
    else:
        measured = skew_of_sides(np.where(abs(along) >= abs(down), along, down))
        if skew is None:
            skew = measured
        elif abs(correction := wrap(measured - skew)) <= _MAX_CORRECTION:
            skew += correction
        boxes = _level(centres, along, down, skew)
        lines = order_lines(boxes)
    return Ordered(
        lines._replace(order=rows[lines.order]), boxes.take(lines.order), np.full(len(rows), -1), skew, scale
    )


def is_vertical(quads: np.ndarray) -> bool:
    """Tell whether most of the text is in vertical lines. Narrow letters and tall paragraphs are none."""
    points = as_points(quads)
    first, second = points[:, 1] - points[:, 0], points[:, 2] - points[:, 1]
    longer = np.where(abs(first) >= abs(second), first, second)
    lengths, steep = abs(longer), abs(longer.imag) > 1.2 * abs(longer.real)
    total = lengths.sum()
    if 2 * lengths[steep].sum() <= total:
        return False
    aspects = lengths / np.maximum(np.minimum(abs(first), abs(second)), lengths / 100 + 1e-300)
    tall = steep & (aspects >= _TELLING_ASPECT)
    most = 2 * lengths[tall].sum() > total and (aspects[tall] - 1).sum() > 2 * (aspects[~steep] - 1).sum()
    sure = aspects >= (SURELY_VERTICAL_ASPECT if len(quads) <= _MOST_PARAGRAPHS else 2 * _TELLING_ASPECT)
    return bool(most and lengths[tall & sure].sum() > total / 10)


def line_direction(quads: np.ndarray) -> float:
    """The direction of a page's lines in degrees, up to a half turn."""
    centres, along, down = measure(quads)
    sides = np.where(abs(along) >= abs(down), along, down)
    skew = skew_of_sides(sides)
    level, turned = (_level(centres, along, down, skew + turn) for turn in (0, np.pi / 2))
    longer, shorter = np.maximum(level.width, turned.width), np.minimum(level.width, turned.width)
    sideways = turned.width.sum() > level.width.sum()
    if longer.sum() < _TELLING_ASPECT * shorter.sum():
        # Short words differ in length more than in height. Characters of one size tell by their spacing.
        lengths, heights = (np.log(each.height).std() for each in (turned, level))
        level_step, turned_step = _step_along_lines(level), _step_along_lines(turned)
        if abs(lengths - heights) > _TELLING_SPREAD:
            sideways = heights > lengths
        elif not np.isclose(level_step, turned_step, rtol=0.05, atol=0):
            sideways = turned_step < level_step
    if sideways:
        quads = np.ascontiguousarray(quads[..., ::-1] * (1, -1))
    # Upright boxes show their skew only once they are on lines.
    return 90 * bool(sideways) + float(np.degrees(read_across(quads).skew))


def _step_along_lines(boxes: Boxes) -> float:
    """The usual distance from a box to the next on its line. Characters are closer than lines are.

    It is infinite where the boxes are too far apart to be characters.
    """
    order, ids, _ = order_lines(boxes)
    steps = np.diff(boxes.x[order])[np.diff(ids) == 0]
    close = 2 * len(steps) >= len(order) and median(steps) < 1.5 * median(boxes.width)
    return median(steps) if close else np.inf


def _read_upright(level: Boxes, skew: float) -> tuple[Boxes, Lines, float]:
    """Upright boxes show a skew only by where they lie, so lines and skew are found in turns."""
    boxes = _level_upright(level, skew) if skew else level
    lines = order_lines(boxes)
    for attempt in range(4):
        turn = skew_of_neighbours(boxes.take(lines.order), lines.ids)
        if turn is None:
            turn = 0.0 if attempt or skew else skew_of_margins(boxes)
        if turn == 0:
            break
        skew += turn
        boxes = _level_upright(level, skew)
        lines = order_lines(boxes)
    return boxes, lines, skew


def _level(centres: np.ndarray, along: np.ndarray, down: np.ndarray, skew: float) -> Boxes:
    centres, along, down = np.array([centres, along, down]) * np.exp(-1j * skew)
    area = abs(cross(along, down))
    swap = (abs(down.real * along.imag) > abs(along.real * down.imag)) | (
        (area == 0) & (abs(down) > abs(along))
    )
    along = np.where(swap, down, along)
    width = abs(along.real)
    along = np.where(width > 0, along, np.inf)  # which gives a box without width no height and no slope
    height, slope = area / abs(along), np.minimum(np.maximum(along.imag / along.real, -1), 1)
    height = np.maximum(height, max(0.05 * median(height), 1e-12))
    return Boxes(centres.real, centres.imag, width, height, slope)


def _level_upright(boxes: Boxes, skew: float) -> Boxes:
    """Level upright boxes as the skewed words that they enclose."""
    centres = (boxes.x + 1j * boxes.y) * np.exp(-1j * skew)
    height = np.maximum(boxes.height - boxes.width * abs(np.tan(skew)), boxes.height / 3)
    upright = boxes.slope == 0
    height, slope = np.where(upright, height, boxes.height), np.where(upright, 0, boxes.slope - np.tan(skew))
    return Boxes(centres.real, centres.imag, boxes.width, height, slope)
