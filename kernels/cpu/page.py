"""One page's quads in reading order: find the skew, level the boxes, then find columns and lines."""

from typing import NamedTuple

import numpy as np

from quadnms.kernels.cpu.columns import find_blocks
from quadnms.kernels.cpu.corners import as_points, axes, clockwise, cross
from quadnms.kernels.cpu.lines import Boxes, find_lines, gaps_before

_QUARTER = np.pi / 2
#: A skew of 45 degrees may be measured as a little more, and must not become its opposite.
_MAX_SKEW = np.radians(48)


class Page(NamedTuple):
    """`lines` is the line at each place of `order`. `boxes` are turned by -`skew`, and rescaled."""

    order: np.ndarray
    lines: np.ndarray
    boxes: Boxes
    skew: float


def read_page(quads: np.ndarray, columns: bool) -> Page:
    """Order one or more finite, contiguous float64 quads."""
    points = as_points(np.ldexp(quads, -np.frexp(abs(quads).max())[1]))  # products cannot overflow
    points = np.take_along_axis(points, clockwise(points), 1)
    centres, (along, down) = points.mean(1), axes(points)
    upright = not (along.real * along.imag).any() and not (down.real * down.imag).any()
    skew = 0.0 if upright else _skew_of_sides(np.where(abs(along) >= abs(down), along, down))
    boxes = level = _level(centres, along, down, skew)
    one_block = np.zeros(len(quads), np.int64)
    order, lines = find_lines(boxes, one_block)
    for _ in range(4 if upright else 0):  # upright boxes show a skew only by where their neighbours lie
        turn = _skew_of_neighbours(boxes, order, lines)
        if turn == 0:
            break
        skew += turn
        boxes = _level_upright(level, skew)
        order, lines = find_lines(boxes, one_block)
    if columns:
        order, lines = find_lines(boxes, find_blocks(boxes, order, lines))
    return Page(order, lines, boxes, skew)


def enclose_lines(quads: np.ndarray, page: Page, max_gap: float) -> tuple[np.ndarray, np.ndarray]:
    """Split lines at wide gaps. Returns a rectangle around each piece, and each quad's piece."""
    order, lines, boxes, skew = page
    heights = boxes.height[order]
    gaps = gaps_before(boxes, order, lines)
    begins = np.isinf(gaps) | (gaps > max_gap * np.maximum(heights, np.roll(heights, 1)))
    starts, pieces = np.flatnonzero(begins), np.cumsum(begins) - 1
    lengths = np.add.reduceat((boxes.width * (1 + 1j * boxes.slope))[order], starts)
    directions = np.exp(1j * (skew + np.angle(lengths)))
    points = as_points(quads)[order] / directions[pieces, None]
    left, top = (np.minimum.reduceat(part.min(1), starts) for part in (points.real, points.imag))
    right, bottom = (np.maximum.reduceat(part.max(1), starts) for part in (points.real, points.imag))
    corners = np.stack([left, right, right, left], 1) + 1j * np.stack([top, top, bottom, bottom], 1)
    corners *= directions[:, None]
    labels = np.empty(len(order), np.int64)
    labels[order] = pieces
    return np.stack([corners.real, corners.imag], 2), labels


def _wrap(angles: np.ndarray) -> np.ndarray:
    return (angles + _QUARTER / 2) % _QUARTER - _QUARTER / 2


def _skew_of_sides(sides: np.ndarray) -> float:
    """The median direction of the quads' long sides, by length, with tall quads taken a quarter turned."""
    angles, lengths = np.angle(sides), abs(sides)
    rough = np.angle((lengths * np.exp(4j * angles)).sum()) / 4
    offsets = _wrap(angles - rough)
    order = np.argsort(offsets)
    totals = np.cumsum(lengths[order])
    skew = float(_wrap(rough + offsets[order[np.searchsorted(totals, totals[-1] / 2)]]))
    other = skew - np.copysign(_QUARTER, skew)
    if abs(other) <= _MAX_SKEW and (lengths * np.cos(2 * (angles - other))).sum() > 0:
        return float(other)
    return skew


def _skew_of_neighbours(boxes: Boxes, order: np.ndarray, lines: np.ndarray) -> float:
    """The median direction from a word to the next, or 0 unless it stands clear of their scatter."""
    x, y, width, height, _ = (column[order] for column in boxes)
    near = (gaps_before(boxes, order, lines) < height) & (width < 12 * height)
    angles = np.arctan2(np.diff(y), np.diff(x))[near[1:]]
    if len(angles) < 8:
        return 0.0
    angle = float(np.median(angles))
    return angle if abs(angle) > max(0.003, 5 * np.median(abs(angles - angle)) / len(angles) ** 0.5) else 0.0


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
    return Boxes(centres.real, centres.imag, width, height.clip(max(0.05 * np.median(height), 1e-12)), slope)


def _level_upright(boxes: Boxes, skew: float) -> Boxes:
    """Level upright boxes as the skewed words that they enclose."""
    centres = (boxes.x + 1j * boxes.y) * np.exp(-1j * skew)
    height = np.maximum(boxes.height - boxes.width * abs(np.tan(skew)), boxes.height / 3)
    return Boxes(centres.real, centres.imag, boxes.width, height, boxes.slope)
