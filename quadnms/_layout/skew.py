"""Measuring a page's skew, in radians: from its quads' sides, or from where its upright boxes lie."""

import cmath
import math
from typing import TypeVar

import numpy as np

from quadnms._core.call import Call
from quadnms._layout.boxes import Boxes, gaps_before, median, quantile, weighted_median

Angles = TypeVar("Angles", np.ndarray, float)

_QUARTER = np.pi / 2
#: A skew of 45 degrees may be measured as a little more, and must not become its opposite.
_MAX_SKEW = np.radians(48)
_MAX_UPRIGHT_SKEW = np.radians(10)
#: Fewer upright boxes than this may lie on a slope by chance.
_ENOUGH = 8
#: A quad with more slope than this has a direction of its own, as a label on a drawing has.
_LEVEL = 0.25


def wrap(angles: Angles) -> Angles:
    """Bring angles within 45 degrees of 0, by quarter turns."""
    return (angles + _QUARTER / 2) % _QUARTER - _QUARTER / 2


def skew_of_sides(sides: np.ndarray) -> float:
    """The median direction of the quads' long sides, by length, with tall quads taken a quarter turned."""
    angles, lengths = np.angle(sides), abs(sides)
    rough = cmath.phase((lengths * np.exp(4j * angles)).sum()) / 4
    skew = wrap(rough + weighted_median(wrap(angles - rough), lengths))
    other = skew - math.copysign(_QUARTER, skew)
    if abs(other) <= _MAX_SKEW and (lengths * np.cos(2 * (angles - other))).sum() > 0:
        return other
    return skew


def skew_of_neighbours(boxes: Boxes, lines: np.ndarray) -> float | None:
    """The median direction from a word to the next, or 0 within their scatter. None if words are too few."""
    x, y, width, height, slope = boxes
    gaps = gaps_before(boxes, lines)
    near = (-width / 2 < gaps) & (gaps < height) & (width < 12 * height)
    level = abs(slope) < _LEVEL
    angles = np.arctan2(np.diff(y), np.diff(x))[near[1:] & level[1:] & level[:-1]]
    if len(angles) < _ENOUGH:
        return None
    angle = median(angles)
    if abs(angle) <= max(0.003, 5 * median(abs(angles - angle)) / len(angles) ** 0.5):
        return 0.0
    # In a table, the words with descenders may all stand on one side of their neighbours. Its rows are level.
    turns, step = np.array([0, angle]), median(height) / 10
    before, after = _count_near(y - height / 2, -x, turns, step) + _count_near(
        y + height / 2, -x, turns, step
    )
    if 0.9 * before <= after < 1.5 * before:  # where the rows hardly tell, upright margins do
        before, after = _count_near(boxes.left, y, turns, step)
        return angle if after >= 0.5 * before else 0.0
    return angle if after >= before else 0.0


def skew_of_margins(boxes: Boxes) -> float:
    """The turn that lines up far more of the boxes' left or right ends, and keeps their rows, or 0."""
    x, y, width, height, _ = boxes
    if len(x) < _ENOUGH:
        return 0.0
    # The box around a skewed line is at least as steep as the line.
    steepest = min(quantile(np.arctan2(height, width), 0.1), _MAX_UPRIGHT_SKEW)
    near = median(height) / 10
    n_steps = int(min(steepest * max(np.ptp(x), np.ptp(y)) / near, 40)) + 1
    turns = np.arange(-n_steps, n_steps + 1) * (steepest / n_steps)
    ends = _count_near(boxes.left, y, turns, near) + _count_near(boxes.right, y, turns, near)
    level, enough = n_steps, 1.2 * ends[n_steps] + len(x)
    if ends.max() <= enough:
        return 0.0
    rows = _count_near(y, -x, turns, near)
    score = rows + ends
    best = np.flatnonzero(score == score.max())
    best = best[len(best) // 2]
    clear = ends[best] > enough and rows[best] >= rows[level] - len(x) / 10
    return float(turns[best]) if clear else 0.0


def _count_near(along: np.ndarray, across: np.ndarray, turns: np.ndarray, near: float) -> np.ndarray:
    """For each turn, count the pairs of points that it brings within about `near` of each other `along`."""
    along, across, counts = (along - along.min()) / near, (across - across.min()) / near, np.empty(len(turns))
    n_bins = int(min(2 * along.max() + across.max(), 256 * len(along))) + 8
    bins = np.zeros(1 << n_bins.bit_length(), np.int32)
    Call("cpu").kernels("layout.alignment").count_aligned(along, across, np.tan(turns), bins, counts)
    return counts
