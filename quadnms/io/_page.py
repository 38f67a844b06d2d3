"""What every reader and writer uses. Pickles of 0.1.0 and 0.2.0 look for `Page` here."""

import os
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from quadnms._core.outlines import as_outlines
from quadnms._page.columns import brief
from quadnms._page.page import IGNORED, Page

__all__ = ["IGNORED", "FilePath", "FormatError", "Page", "brief", "plain_numbers", "plain_outlines"]

FilePath: TypeAlias = str | os.PathLike[str]


class FormatError(ValueError):
    """A file is damaged, ambiguous or of another format. The message names the file and the place."""


def plain_outlines(page: Page) -> list[list[int | float]]:
    """Each region as x1, y1, x2, y2 and on, in the numbers of `plain_numbers`."""
    points, offsets = as_outlines("page", page)
    numbers = plain_numbers(points)
    return [numbers[start:stop] for start, stop in pairwise((2 * offsets).tolist())]


def plain_numbers(array: np.ndarray) -> list[int | float]:
    """Flatten to the numbers with the fewest digits that read back the same in the array's dtype."""
    values = array.ravel()
    numbers = [float(str(value)) for value in values] if array.dtype == np.float32 else values.tolist()
    return [int(number) if number.is_integer() and abs(number) < 1e15 else number for number in numbers]
