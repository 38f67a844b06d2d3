"""The boxes that a PDF's text layer, a detector or a layout model would give for a made-up page."""

from typing import NamedTuple

import numpy as np

from tools.layout_model.compose import compose
from tools.layout_model.marks import filled_in, marked, with_turned_headers
from tools.layout_model.typeset import NO_TABLE


class Sample(NamedTuple):
    """Boxes in reading order, with what is known of each. Negative numbers stand for what is not."""

    quads: np.ndarray
    placed: np.ndarray  # 1: has its place; 0: has it only roughly; -1: has none
    cells: np.ndarray  # table, row and column
    phrases: np.ndarray  # the stretch of a line that a word is in; -1: a stamp

    def take(self, rows):
        return Sample(*(field[rows] for field in self))


def _into_words(lines, rng):
    """Return the left and right ends of each word, and its line."""
    space, mean = (
        rng.uniform(0.2, 0.4) if rng.random() < 0.75 else rng.uniform(0.4, 0.85),
        rng.uniform(1.8, 3),
    )
    letters = rng.random() < 0.07
    space, mean = (rng.uniform(0.03, 0.15), 1) if letters else (space, mean)
    lengths, sizes = lines[:, 1] - lines[:, 0], lines[:, 3]
    counts = np.maximum(
        np.rint(lengths / sizes / (mean + space) + rng.normal(0, 0.4 * (not letters), len(lines))), 1
    )
    owners = np.repeat(np.arange(len(lines)), counts.astype(int))
    stretch = lines[:, 8] * rng.exponential(rng.uniform(0.3, 1.2), len(lines)) * (not letters)
    spaces = np.minimum(space * sizes * (1 + stretch), 0.5 * lengths / counts)[owners]
    shares = np.ones(len(owners)) if letters else rng.gamma(2.5, 1, len(owners)) + 0.3
    widths = shares * (lengths / np.bincount(owners, shares))[owners]
    widths *= 1 - spaces * (counts - 1)[owners] / lengths[owners]
    starts = np.cumsum(widths + spaces) - widths - spaces
    starts += (lines[:, 0] - starts[np.searchsorted(owners, np.arange(len(lines)))])[owners]
    return starts, starts + widths, owners


def _follows(lines, most):
    """Mark each line but the first that goes on from the one before it, in its block."""
    gaps = lines[1:, 0] - lines[:-1, 1]
    return (gaps > 0) & (gaps < most) & (np.diff(lines[:, 2:5], axis=0) == 0).all(1)


def _paragraphs(lines, rng):
    """Mark the lines that begin a layout model's region: a paragraph or several, a cell or a whole table."""
    begins, tables = np.diff(lines[:, 4]) != 0, lines[:, 5]
    before, after = lines[:-1], lines[1:]
    under = (after[:, 2] > before[:, 2]) & (abs(after[:, 0] - before[:, 0]) < 3.1) & (tables[1:] == NO_TABLE)
    under &= (tables[:-1] == NO_TABLE) & (after[:, 3] == before[:, 3]) & (after[:, 2] < before[:, 2] + 3)
    under &= np.append(after[1:, 2] > before[1:, 2], True) & np.append(True, before[1:, 2] > before[:-1, 2])
    begins &= ~(under & (rng.random(len(under)) < rng.choice([0, 0.6, 1])))
    if rng.random() < 0.7:
        begins &= (tables[1:] < 0) | (tables[1:] != tables[:-1])
        lines[tables >= 0, 5] = NO_TABLE
    return np.append(True, begins)


def _merged(boxes, begins):
    starts = np.flatnonzero(begins)
    return np.hstack(
        [np.minimum.reduceat(boxes[:, :2], starts), np.maximum.reduceat(boxes[:, 2:], starts)]
    ), starts


def generate(seed, words=0.25):
    """Return a page as words, lines or paragraphs. `words` is the share of pages that come in words."""
    lines, rng = compose(seed), np.random.default_rng(seed)
    paragraphs = 0.3 if len(lines) > 3 * len(np.unique(lines[:, 4])) > 12 else 0.1
    form = rng.choice(3, p=[words, (1 - paragraphs) * (1 - words), paragraphs * (1 - words)])
    left, right, owners = _into_words(lines, rng) if form == 0 else (*lines.T[:2], np.arange(len(lines)))
    top, size = lines[owners, 2], lines[owners, 3]
    bottom = top + size
    if rng.random() < 0.65:  # boxes of the ink: short text may lack ascenders and descenders
        letters = (right - left) / size * 2
        top = top + size * (0.05 + 0.22 * (rng.random(len(top)) < 0.55**letters))
        digits = (lines[owners, 5] != NO_TABLE) & (letters < 11) & (rng.random() < 0.8)
        bottom = bottom - size * (0.03 + 0.2 * (digits | (rng.random(len(top)) < 0.88**letters)))
    if form == 0 and rng.random() < 0.3:  # commas, dashes and the marks of notes may be boxes of their own
        marks, level = (
            (right - left < 0.9 * size) & (rng.random(len(top)) < 0.7),
            rng.choice([-0.1, 0.35, 0.8], len(top)),
        )
        top, bottom = (
            np.where(marks, top + level * size, top),
            np.where(marks, top + (level + 0.3) * size, bottom),
        )
        right = np.where(marks, left + rng.uniform(0.3, 1, len(top)) * (right - left), right)
    boxes = np.stack([left, top, right, bottom], 1)
    labels = lines[owners]
    if form == 2 and len(lines) > 2:
        begins = _paragraphs(labels, rng)
    else:  # a detector takes a bullet and its text for one line
        begins = np.append(True, ~_follows(labels, rng.choice([0.35, 0.35, 1, 1.5])) | (form == 0))
    owners = np.cumsum(np.append(True, ~_follows(lines, 0.85)))[owners]
    if form == 0 and rng.random() < 0.2:  # or cuts its lines here and there
        begins[1:] = (np.diff(owners) != 0) | (rng.random(len(owners) - 1) < rng.uniform(0.03, 0.4))
    boxes, rows = _merged(boxes, begins)
    sample = Sample(
        boxes[:, [0, 1, 2, 1, 2, 3, 0, 3]].reshape(-1, 4, 2),
        np.ones(len(rows), int),
        labels[rows, 5:8].astype(int),
        owners[rows],
    )
    for change, share in [(with_turned_headers, 0.25), (filled_in, 0.12)]:
        sample = change(sample, rng) if form != 2 and rng.random() < share else sample
    em = rng.choice([1, 1, 2]) if form == 2 else 1  # a layout model's boxes are looser
    sample = disturb(sample, rng, em, grow=rng.random() < 0.5, in_words=form == 0)
    return marked(sample, rng, form == 0) if form != 2 and rng.random() < 0.35 else sample


def disturb(sample, rng, em, grow, in_words=False):
    """Grow, shake and drop boxes as a detector does, and bend and turn the page."""
    quads, count = sample.quads / em, len(sample.quads)
    if in_words and rng.random() < 0.15:  # a weak detector's words
        quads = quads + rng.normal(0, (0.15, 0.1), (count, 1, 2))
        quads[:, 1:3, 0] += rng.uniform(0.4, 1.5, (count, 1)) * (rng.random((count, 1)) < 0.06)
    if grow:
        margin = rng.uniform(0.03, 0.25 if in_words else 0.5) * rng.uniform(0.75, 1.25, (count, 1, 1))
        margin *= np.clip(np.ptp(quads[..., 0], axis=1) / 4, 0.6, 1)[:, None, None] ** rng.integers(2)
        quads = quads + margin * np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * (rng.uniform(0.3, 1), 1)
    noise = rng.choice([0, 0, 0.02, 0.05, 0.1, 0.15]) * (0.6 if in_words else 1)
    quads = quads + rng.normal(0, noise, (count, 4))[:, [0, 1, 2, 1, 2, 3, 0, 3]].reshape(-1, 4, 2)
    quads[..., 0] *= rng.uniform(0.85, 1.2)
    if rng.random() < 0.25:
        waves = np.sin(quads[..., ::-1] / rng.uniform(15, 40, 2) + rng.uniform(0, 6, 2))
        quads = quads + rng.uniform(0, 0.6, 2) * waves
    if rng.random() < 0.05:  # an open book bulges
        span = np.ptp(quads[..., 0]) + 1
        quads[..., 1] += (
            rng.normal(0, 0.025) * span * np.sin((quads[..., 0] - quads[..., 0].min()) / span * np.pi)
        )
    if rng.random() < 0.15:  # in a photograph, rows may climb while columns stay upright
        quads[..., 1] += rng.normal(0, 0.5) / np.ptp(quads[..., 0]).clip(15) * quads[..., :1].mean(1)
    if rng.random() < 0.2:
        points = quads @ (1, 1j) * np.exp(1j * rng.normal(0, 0.008))
        quads = np.stack([points.real, points.imag], 2)
        if rng.random() < 0.5:
            quads = np.hstack([quads.min(1), quads.max(1)])[:, [0, 1, 2, 1, 2, 3, 0, 3]].reshape(-1, 4, 2)
    kept = rng.random(count) >= rng.choice([0, 0, 0, 0, 0.01, 0.04, 0.06 * in_words, 0.15 * in_words])
    if grow and rng.random() < 0.2:  # a lone digit or a bullet is easily missed
        kept &= (np.ptp(sample.quads[..., 0], axis=1) > em) | (rng.random(count) < rng.random())
    kept[0] = True
    return sample._replace(quads=quads).take(kept)


def cropped(sample, rng):
    """The upper or the lower part of a page."""
    y = sample.quads[..., 1].mean(1)
    return sample.take(rng.choice([-1, 1]) * (y - np.quantile(y, rng.uniform(0.2, 0.8))) >= 0)
