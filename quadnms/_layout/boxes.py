"""Boxes in the frame of a page's text, and the small steps that every stage takes with them."""

import math
from typing import NamedTuple

import numpy as np


class Boxes(NamedTuple):
    """Centres, sizes, and the slope that each box has left. Lines run along +x, and the next is below."""

    x: np.ndarray
    y: np.ndarray
    width: np.ndarray
    height: np.ndarray
    slope: np.ndarray

    @property
    def left(self) -> np.ndarray:
        return self.x - self.width / 2

    @property
    def right(self) -> np.ndarray:
        return self.x + self.width / 2

    def take(self, rows: np.ndarray) -> "Boxes":
        return Boxes(*[field[rows] for field in self])


def quantile(values: np.ndarray, share: float) -> float:
    """NumPy's own takes ten times as long on a page's few values, and a page needs dozens."""
    ordered, place = np.sort(values), share * (len(values) - 1)
    low, high = float(ordered[int(place)]), float(ordered[math.ceil(place)])
    return low + (high - low) * (place % 1)


def median(values: np.ndarray) -> float:
    return quantile(values, 0.5)


def weighted_median(values: np.ndarray, weights: np.ndarray) -> float:
    order = values.argsort()
    totals = weights[order].cumsum()
    return float(values[order[totals.searchsorted(totals[-1] / 2)]])


def changes(values: np.ndarray) -> np.ndarray:
    """Mark the first place of each run of equal values."""
    begins = np.empty(len(values), bool)
    begins[:1], begins[1:] = True, values[1:] != values[:-1]
    return begins


def gaps_before(boxes: Boxes, lines: np.ndarray) -> np.ndarray:
    """For boxes in reading order, the space since the line's earlier boxes. Infinite at a line's start."""
    # Complex numbers compare by their real parts first, so the running maximum starts anew with each line.
    ends = np.maximum.accumulate(lines + 1j * boxes.right).imag
    gaps = boxes.left
    gaps[1:] -= ends[:-1]
    gaps[changes(lines)] = np.inf
    return gaps
