"""Stamps and remarks on a made-up page, and the slanted or large text that looks like them."""

import numpy as np

from quadnms import quad_iou
from tools.layout_model.typeset import NO_TABLE

_CORNERS = np.array([-1 - 1j, 1 - 1j, 1 + 1j, -1 + 1j]) / 2


def _quads(points):
    return np.stack([points.real, points.imag], 2)


def _covers(points, others):
    """The largest share of one of them, or of a box under it, that overlaps."""
    return quad_iou(_quads(points), _quads(others), metric="ios").max(initial=0)


def _any_box(sample, rng):
    """One in a table is likelier: that is where stamps and handwriting are hardest to tell apart."""
    weights = 1 + 4 * (sample.cells[:, 0] >= 0)
    return rng.choice(len(weights), p=weights / weights.sum())


def filled_in(sample, rng):
    """Turn and enlarge a few phrases where they stand, as handwriting or a total in large print."""
    points = sample.quads @ (1, 1j)
    for _ in range(rng.choice([1, 2, 4, 10])):
        rows = sample.phrases == sample.phrases[_any_box(sample, rng)]
        length, centre = np.ptp(points[rows].real), points[rows].mean()
        size = min(rng.choice([1, rng.uniform(1, 1.7), rng.uniform(1, 3)]), 1 + 6 / length)
        angle = rng.choice([0, 1, 1] if size < 1.7 else [0, 0, 1]) * rng.uniform(-1, 1) * min(0.5, 4 / length)
        changed = centre + (points[rows] - centre) * size * np.exp(1j * angle)
        if length < 14 and np.ptp(points[rows].imag) < 1.5 and _covers(changed, points[~rows]) < 0.4:
            points[rows] = changed
    return sample._replace(quads=_quads(points))


def with_turned_headers(sample, rng):
    """Set each header of a table's first row as one slanted or vertical line, and make room above them."""
    tables, rows, columns = sample.cells.T
    table = tables[_any_box(sample, rng)]
    header = (tables == table) & (rows == 0) & (columns >= rng.integers(2))
    if table < 0 or header.sum() < 2 or not rows[tables == table].any():
        return sample
    points, y = sample.quads @ (1, 1j), sample.quads[..., 1].mean(1)
    top, bottom = points[header].imag.min(), points[header].imag.max() + rng.uniform(-0.8, 1.4)
    if ((tables != table) & (y > top - 1) & (y < bottom + 1)).sum() > 1:  # in one column of several
        return sample
    angle = rng.choice([90, 90, 45, 60, rng.uniform(12, 70), *rng.uniform(12, 45, 2)])
    turn, size, longest = (
        np.exp(-1j * np.radians(angle)),
        rng.choice([1, rng.uniform(1, 2)]),
        rng.uniform(4, 12),
    )
    points[y < top] -= 1j * max(0, top - bottom - longest * turn.imag + size)
    kept, shift = ~header, rng.uniform(-2, 1) * (angle < 90)
    for column in np.unique(columns[header]):
        cell = np.flatnonzero(header & (columns == column))
        line = (_CORNERS.real + 0.5) * rng.uniform(0.3, 1) * longest + 1j * size * _CORNERS.imag
        foot = complex(points[cell].real.mean() + shift, bottom - size * turn.real / 2)
        points[cell[0]], kept[cell[0]] = np.roll(foot + line * turn, -int(angle > 45)), True
    return sample._replace(quads=_quads(points)).take(kept)


def _upright_line(low, high, rng):
    """A vertical line in the margin, and whether it is in the left one."""
    first, length = rng.random() < 0.4, rng.uniform(0, 0.8) ** 2 * (high[1] - low[1]) + 5
    x = low[0] - rng.uniform(1.2, 5) if first else high[0] + rng.uniform(1.2, 5)
    centre = complex(x, rng.uniform(low[1], high[1]))
    return (centre + _CORNERS.real * rng.uniform(1, 2) + 1j * _CORNERS.imag * length)[None], first


def _lines(rng, in_words):
    """The boxes of a few centred lines, level and of height 1."""
    boxes, count = [], rng.choice([1, 1, 2, 3])
    for line in range(count):
        length = rng.uniform(2.5, rng.choice([9, 9, 9, 30]))
        shares = rng.uniform(0.3, 1, min(1 + int(length * rng.uniform(0, 0.5)), 5) if in_words else 1)
        widths = length * shares / shares.sum()
        middles = np.cumsum(widths) - (widths + length) / 2 + 1.3j * (line - (count - 1) / 2)
        boxes += [*(middles[:, None] + _CORNERS.real * (widths[:, None] - 0.3) + 1j * _CORNERS.imag)]
    return np.array(boxes)


def _stamp(sample, rng, in_words):
    """Large or slanted lines over the text, and the table that each box lies on."""
    angle = rng.choice([0, 1, 1]) * rng.uniform(-0.75, 0.75)
    size = np.exp(rng.uniform(0 if abs(angle) > 0.15 else 0.3, rng.choice([1.5, 1.5, 2.5])))
    row = _any_box(sample, rng)
    left, right = sample.quads[row, :2] @ (1, 1j)
    centre = left + rng.uniform(-0.3, 1.3) * (right - left) + rng.normal(0, 1.5, 2) @ (1, 1j)
    points = centre + size * _lines(rng, in_words) * np.exp(1j * angle)
    table = max(sample.cells[row, 0], NO_TABLE)
    under, centres = sample.quads[sample.cells[:, 0].clip(NO_TABLE) == table], _quads(points).mean(1)
    inside = ((centres > under.min((0, 1))) & (centres < under.max((0, 1)))).all(1)
    return points, np.where(inside, table, NO_TABLE)


def marked(sample, rng, in_words):
    """Add a stamp or a watermark over the text, a remark beside it, or a vertical line in the margin."""
    low, high, first, tables = sample.quads.min((0, 1)), sample.quads.max((0, 1)), False, NO_TABLE
    kind = rng.choice(["margin", "remark", "stamp"], p=[0.18, 0.28, 0.54])
    if kind == "margin":
        added, first = _upright_line(low, high, rng)
    elif kind == "stamp":
        added, tables = _stamp(sample, rng, rng.random() < (0.7 if in_words else 0.15))
        if np.ptp(added.imag) < 4 and _covers(added, sample.quads @ (1, 1j)) < 0.3:  # it could be an entry
            return sample
    else:
        lines = _lines(rng, False)
        added = rng.uniform(1.5, 3.5) * (0.8 * lines.real + 1j * lines.imag)
        added += complex(*(low + rng.uniform((0.65, 0), 1) * (high - low)))
        near = (sample.quads.max(1) > (added.real.min() - 5, added.imag.min())).all(1)
        if (near & (sample.quads[..., 1].min(1) < added.imag.max())).any():
            return sample
    if 3 * (count := len(added)) > len(sample.quads):  # it would be the page's text
        return sample
    phrases = np.full(count, -1) if kind == "stamp" else 10**6 + np.arange(count)
    cells = np.c_[np.broadcast_to(tables, count), np.full((count, 2), -1)]
    parts = [sample, (_quads(added), np.ones(count, int), cells, phrases)]
    return sample._make(map(np.concatenate, zip(*(parts[::-1] if first else parts), strict=True)))
