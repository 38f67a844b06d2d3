"""Measuring a page's skew, in radians: from its quads' sides, or from where its upright boxes lie."""

import numpy as np

from quadnms._layout.boxes import Boxes, gaps_before, median, quantile, weighted_median

_QUARTER = np.pi / 2
#: A skew of 45 degrees may be measured as a little more, and must not become its opposite.
_MAX_SKEW = np.radians(48)
_MAX_UPRIGHT_SKEW = np.radians(10)
#: Fewer upright boxes than this may lie on a slope by chance.
_ENOUGH = 8


def wrap(angles: np.ndarray | float) -> np.ndarray:
    """Bring angles within 45 degrees of 0, by quarter turns."""
    return np.mod(angles + _QUARTER / 2, _QUARTER) - _QUARTER / 2


def skew_of_sides(sides: np.ndarray) -> float:
    """The median direction of the quads' long sides, by length, with tall quads taken a quarter turned."""
    angles, lengths = np.angle(sides), abs(sides)
    rough = np.angle((lengths * np.exp(4j * angles)).sum()) / 4
    skew = float(wrap(rough + weighted_median(wrap(angles - rough), lengths)))
    other = skew - np.copysign(_QUARTER, skew)
    if abs(other) <= _MAX_SKEW and (lengths * np.cos(2 * (angles - other))).sum() > 0:
        return float(other)
    return skew


def skew_of_neighbours(boxes: Boxes, lines: np.ndarray) -> float | None:
    """The median direction from a word to the next, or 0 within their scatter. None if words are too few."""
    x, y, width, height, _ = boxes
    gaps = gaps_before(boxes, lines)
    near = (-width / 2 < gaps) & (gaps < height) & (width < 12 * height)
    angles = np.arctan2(np.diff(y), np.diff(x))[near[1:]]
    if len(angles) < _ENOUGH:
        return None
    angle = median(angles)
    return angle if abs(angle) > max(0.003, 5 * median(abs(angles - angle)) / len(angles) ** 0.5) else 0.0


def skew_of_margins(boxes: Boxes) -> float:
    """The turn that lines up far more of the boxes' left or right ends, and keeps their rows, or 0."""
    x, y, width, height, _ = boxes
    if len(x) < _ENOUGH:
        return 0.0
    # The box around a skewed line is at least as steep as the line.
    steepest = min(quantile(np.arctan2(height, width), 0.1), _MAX_UPRIGHT_SKEW)
    near = median(height) / 10
    n_steps = int(min(steepest * max(np.ptp(x), np.ptp(y)) / near, 40)) + 1
    turns = np.arange(-n_steps, n_steps + 1)[:, None] * (steepest / n_steps)
    cos, sin = np.cos(turns), np.sin(turns)
    rows = _count_near(y * cos - x * sin, near)
    left, right = (end * cos + y * sin for end in (boxes.left, boxes.right))
    ends = _count_near(left, near) + _count_near(right, near)
    score, level = rows + ends, n_steps
    best = np.flatnonzero(score == score.max())
    best = best[len(best) // 2]
    clear = ends[best] > 1.2 * ends[level] + len(x) and rows[best] >= rows[level] - len(x) / 10
    return float(turns[best, 0]) if clear else 0.0


def _count_near(values: np.ndarray, near: float) -> np.ndarray:
    """Count the pairs in each row of `values` that are at most `near` apart."""
    ordered = np.sort(values)
    reached = [row.searchsorted(ends, "right") for row, ends in zip(ordered, ordered + near, strict=True)]
    return np.array(reached).sum(1) - values.shape[1] * (values.shape[1] + 1) // 2
