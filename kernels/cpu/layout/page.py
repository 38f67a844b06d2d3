"""One page's quads in reading order: find the skew, level the boxes, then find columns and lines."""

from typing import NamedTuple

import numpy as np

from quadnms.kernels.cpu.geometry.corners import as_points, axes, clockwise, cross
from quadnms.kernels.cpu.layout.columns import find_blocks
from quadnms.kernels.cpu.layout.lines import Boxes, find_lines, gaps_before

_QUARTER = np.pi / 2
#: A skew of 45 degrees may be measured as a little more, and must not become its opposite.
_MAX_SKEW = np.radians(48)
_MAX_UPRIGHT_SKEW = np.radians(10)
#: Fewer upright boxes than this may lie on a slope by chance.
_ENOUGH = 8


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
    sides = np.where(abs(along) >= abs(down), along, down)
    # Some detectors give only upright boxes, and a DB map's short blobs are level up to a degree or two.
    upright = abs(sides[sides.real * sides.imag == 0]).sum() >= abs(sides).sum() / 2
    skew = 0.0 if upright else _skew_of_sides(sides)
    boxes = level = _level(centres, along, down, skew)
    one_block = np.zeros(len(quads), np.int64)
    order, lines = find_lines(boxes, one_block)
    for attempt in range(4 if upright else 0):  # upright boxes show a skew only by where they lie
        turn = _skew_of_neighbours(boxes, order, lines)
        if turn is None:
            turn = 0.0 if attempt else _skew_of_margins(boxes)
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


def _skew_of_neighbours(boxes: Boxes, order: np.ndarray, lines: np.ndarray) -> float | None:
    """The median direction from a word to the next, or 0 within their scatter. None if words are too few."""
    x, y, width, height, _ = (column[order] for column in boxes)
    gaps = gaps_before(boxes, order, lines)
    near = (-width / 2 < gaps) & (gaps < height) & (width < 12 * height)
    angles = np.arctan2(np.diff(y), np.diff(x))[near[1:]]
    if len(angles) < _ENOUGH:
        return None
    angle = float(np.median(angles))
    return angle if abs(angle) > max(0.003, 5 * np.median(abs(angles - angle)) / len(angles) ** 0.5) else 0.0


def _skew_of_margins(boxes: Boxes) -> float:
    """The turn that lines up far more of the boxes' left or right ends, and keeps their rows, or 0."""
    x, y, width, height, _ = boxes
    if len(x) < _ENOUGH:
        return 0.0
    # The box around a skewed line is at least as steep as the line.
    steepest = min(np.quantile(np.arctan2(height, width), 0.1), _MAX_UPRIGHT_SKEW)
    near = np.median(height) / 10
    n_steps = int(min(steepest * max(np.ptp(x), np.ptp(y)) / near, 40)) + 1
    turns = np.arange(-n_steps, n_steps + 1)[:, None] * (steepest / n_steps)
    rows = _count_near(y * np.cos(turns) - x * np.sin(turns), near)
    left, right = (end * np.cos(turns) + y * np.sin(turns) for end in (x - width / 2, x + width / 2))
    ends = _count_near(left, near) + _count_near(right, near)
    score, level = rows + ends, n_steps
    best = np.flatnonzero(score == score.max())
    best = best[len(best) // 2]
    clear = ends[best] > 1.2 * ends[level] + len(x) and rows[best] >= rows[level] - len(x) / 10
    return float(turns[best, 0]) if clear else 0.0


def _count_near(values: np.ndarray, near: float) -> np.ndarray:
    """Count the pairs in each row of `values` that are at most `near` apart."""
    pairs = np.array([row.searchsorted(row + near, "right") for row in np.sort(values)]).sum(1)
    return pairs - values.shape[1] * (values.shape[1] + 1) // 2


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
    upright = boxes.slope == 0
    height, slope = np.where(upright, height, boxes.height), np.where(upright, 0, boxes.slope - np.tan(skew))
    return Boxes(centres.real, centres.imag, boxes.width, height, slope)
