"""One page's quads in reading order: find the skew, level the boxes, then find columns and lines."""

from typing import NamedTuple

import numpy as np

from quadnms._layout.boxes import Boxes, median
from quadnms._layout.columns import find_columns
from quadnms._layout.order import Lines, order_lines
from quadnms._layout.skew import skew_of_margins, skew_of_neighbours, skew_of_sides, wrap
from quadnms._page.enclosing import measure, mostly_upright
from quadnms.kernels.cpu.geometry.corners import cross

#: The quads' own skew corrects a given angle by up to this much.
_MAX_CORRECTION = np.radians(15)
#: Boxes less than this many times longer than wide may be single characters, which can stand either way.
_TELLING_ASPECT = 2.0


class Ordered(NamedTuple):
    """`boxes` are in reading order, turned by -`skew` and rescaled. `columns` has the column of each."""

    lines: Lines
    boxes: Boxes
    columns: np.ndarray
    skew: float


def order_quads(quads: np.ndarray, *, columns: bool, skew: float | None = None) -> Ordered:
    """Order one or more finite, contiguous float64 quads. `skew` is in radians, within 45 degrees."""
    centres, along, down = measure(quads)
    sides = np.where(abs(along) >= abs(down), along, down)
    blocks = np.zeros(len(quads), np.int64)
    if mostly_upright(along, down):
        boxes, lines, skew = _read_upright(_level(centres, along, down, 0.0), skew or 0.0)
    else:
        measured = skew_of_sides(sides)
        if skew is None:
            skew = measured
        elif abs(correction := float(wrap(measured - skew))) <= _MAX_CORRECTION:
            skew += correction
        boxes = _level(centres, along, down, skew)
        lines = order_lines(boxes, blocks)
    if columns:
        blocks = find_columns(boxes, lines)
        if blocks.any():
            lines = order_lines(boxes, blocks)
    return Ordered(lines, boxes.take(lines.order), blocks[lines.order], skew)


def line_direction(quads: np.ndarray) -> float:
    """The direction of a page's lines in degrees, up to a half turn."""
    centres, along, down = measure(quads)
    sides = np.where(abs(along) >= abs(down), along, down)
    skew = skew_of_sides(sides)
    level, turned = (_level(centres, along, down, skew + turn) for turn in (0, np.pi / 2))
    longer, shorter = np.maximum(level.width, turned.width), np.minimum(level.width, turned.width)
    sideways = turned.width.sum() > level.width.sum()
    if longer.sum() < _TELLING_ASPECT * shorter.sum():
        level_step, turned_step = _step_along_lines(level), _step_along_lines(turned)
        if not np.isclose(level_step, turned_step, rtol=0.05, atol=0):
            sideways = turned_step < level_step
    if sideways:
        quads = np.ascontiguousarray(quads[..., ::-1] * (1, -1))
    # Upright boxes show their skew only once they are on lines.
    return 90 * bool(sideways) + float(np.degrees(order_quads(quads, columns=False).skew))


def _step_along_lines(boxes: Boxes) -> float:
    """The usual distance from a box to the next on its line. Characters are closer than lines are."""
    order, ids, _ = order_lines(boxes, np.zeros(len(boxes.x), np.int64))
    steps = np.diff(boxes.x[order])[np.diff(ids) == 0]
    return median(steps) if 2 * len(steps) >= len(order) else np.inf


def _read_upright(level: Boxes, skew: float) -> tuple[Boxes, Lines, float]:
    """Upright boxes show a skew only by where they lie, so lines and skew are found in turns."""
    one_block = np.zeros(len(level.x), np.int64)
    boxes = _level_upright(level, skew) if skew else level
    lines = order_lines(boxes, one_block)
    for attempt in range(4):
        turn = skew_of_neighbours(boxes.take(lines.order), lines.ids)
        if turn is None:
            turn = 0.0 if attempt or skew else skew_of_margins(boxes)
        if turn == 0:
            break
        skew += turn
        boxes = _level_upright(level, skew)
        lines = order_lines(boxes, one_block)
    return boxes, lines, skew


def _level(centres: np.ndarray, along: np.ndarray, down: np.ndarray, skew: float) -> Boxes:
    centres, along, down = (values * np.exp(-1j * skew) for values in (centres, along, down))
    area = abs(cross(along, down))
    swap = (abs(down.real * along.imag) > abs(along.real * down.imag)) | (
        (area == 0) & (abs(down) > abs(along))
    )
    along = np.where(swap, down, along)
    width = abs(along.real)
    height = np.divide(area, abs(along), out=np.zeros(len(area)), where=width > 0)
    slope = np.divide(along.imag, along.real, out=np.zeros(len(area)), where=width > 0).clip(-1, 1)
    return Boxes(centres.real, centres.imag, width, height.clip(max(0.05 * median(height), 1e-12)), slope)


def _level_upright(boxes: Boxes, skew: float) -> Boxes:
    """Level upright boxes as the skewed words that they enclose."""
    centres = (boxes.x + 1j * boxes.y) * np.exp(-1j * skew)
    height = np.maximum(boxes.height - boxes.width * abs(np.tan(skew)), boxes.height / 3)
    upright = boxes.slope == 0
    height, slope = np.where(upright, height, boxes.height), np.where(upright, 0, boxes.slope - np.tan(skew))
    return Boxes(centres.real, centres.imag, boxes.width, height, slope)
