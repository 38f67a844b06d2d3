"""CRAFT's outline of a curved word: five cuts across it, and one beyond each end.

The work is done on the word's pixels as seen from its box. Points are complex numbers, x + iy.
"""

import numpy as np

from quadnms.kernels.cpu.detectors.craft import Words
from quadnms.kernels.cpu.masks.fill import draw_line

#: A word is cut at the thickest column of every second one of this many sections.
_N_SECTIONS = 11
#: A word is straight if its box has a side under this, or if a column fills more than this share of it.
_MIN_SIDE, _MAX_FILL = 10, 0.7
#: The length of a cut, and how far past the outer cuts an end may lie, in thicknesses and in cuts.
_CUT_LENGTH, _END_DISTANCES = 1.45, np.arange(0.5, 1.8, 0.2)


def curved_outlines(words: Words, shape: tuple[int, ...]) -> list[np.ndarray | None]:
    """For each word, 14 points along its top and back along its bottom, or None if it is straight."""
    runs, steps = words.labels.runs, np.zeros((shape[0] + 2, shape[1] + 2), np.int64)
    steps[runs["row"] + 1, runs["first"] + 1] = runs["blob"] + 1
    steps[runs["row"] + 1, runs["last"] + 2] = -runs["blob"] - 1
    blob_ids = steps.cumsum(1) - 1  # with a border of background
    return [_outline(box, blob_ids, blob) for box, blob in zip(words.corners, words.blob_ids, strict=True)]


def _outline(box: np.ndarray, blob_ids: np.ndarray, blob: int) -> np.ndarray | None:
    width, height = int(abs(box[1] - box[0]) + 1), int(abs(box[3] - box[0]) + 1)
    if min(width, height) < _MIN_SIDE:
        return None
    right, down = (box[1] - box[0]) / width, (box[3] - box[0]) / height
    seen = np.round(box[0] + right * np.arange(width) + down * np.arange(height)[:, None]) + (1 + 1j)
    rows, columns = (
        axis.astype(np.int64).clip(0, size - 1)
        for axis, size in zip((seen.imag, seen.real), blob_ids.shape, strict=True)
    )
    cuts = _cuts(blob_ids[rows, columns] == blob)
    if cuts is None:
        return None
    points = np.concatenate([cuts[:, 0], cuts[::-1, 1]])
    points = box[0] + right * points.real + down * points.imag
    return np.stack([points.real, points.imag], 1)


def _cuts(mask: np.ndarray) -> np.ndarray | None:
    """The (7, 2) upper and lower ends of the cuts across a word's mask."""
    height, width = mask.shape
    x, section_width = np.flatnonzero(mask.sum(0) >= 2), width / _N_SECTIONS
    if len(x) == 0 or x[0] >= section_width:
        return None
    tops, bottoms = mask.argmax(0)[x], height - 1 - mask[::-1].argmax(0)[x]
    centres, thicknesses = x + 0.5j * (tops + bottoms), bottoms - tops + 1
    # After a gap, sections catch up by one for each column, so none is skipped.
    places = np.searchsorted(np.arange(1, _N_SECTIONS) * section_width, x, "right")
    sections = np.arange(len(x)) + np.minimum.accumulate(places - np.arange(len(x)))
    if thicknesses.max() > _MAX_FILL * height or sections[-1] < _N_SECTIONS - 2:
        return None
    thickest = [
        np.where(sections == section, thicknesses, 0).argmax() for section in range(1, _N_SECTIONS, 2)
    ]
    if thicknesses[thickest].max() > 4 * section_width:
        return None
    means = [
        centres[sections == section].mean() if section <= sections[-1] else 0
        for section in range(0, _N_SECTIONS, 2)
    ]
    directions, pivots = np.diff(means), centres[thickest]
    length = _CUT_LENGTH * np.median(thicknesses[thickest])
    cuts = pivots[:, None] + np.exp(1j * np.angle(directions))[:, None] * [-0.5j * length, 0.5j * length]
    slopes = np.diff(pivots.imag) / np.diff(pivots.real)
    start = _end_cut(mask, cuts[0], -length * (1 + 1j * slopes[:2].sum()))
    return np.vstack([start, cuts, _end_cut(mask, cuts[-1], length * (1 + 1j * slopes[-2:].sum()))])


def _end_cut(mask: np.ndarray, cut: np.ndarray, step: complex) -> np.ndarray:
    """Move a cut along `step` until it no longer crosses the word."""
    for distance in _END_DISTANCES:
        moved = cut + distance * step
        start, end = ((int(point.real), int(point.imag)) for point in moved)
        runs = draw_line(start, end, *mask.shape).tolist()
        if not any(mask[row, first : last + 1].any() for row, first, last, _ in runs):
            break
    return moved
