"""The one analysis of a page, of which `arrange` and the other operations here are views."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from quadnms._core import forks
from quadnms._core.call import Array, Call
from quadnms._core.checks import check_flag, check_number
from quadnms._core.inputs import as_ids
from quadnms._layout.breaks import BLOCK_GAP, LINE_GAP, split_lines, split_paragraphs
from quadnms._layout.levelling import Ordered, is_vertical, read_across
from quadnms._layout.regions import Cover
from quadnms._layout.shapes import Shapes
from quadnms._page.enclosing import direction, turned
from quadnms._page.page import Page
from quadnms._page.text import directions

if TYPE_CHECKING:
    from quadnms._layout.flow import Stretch


class Reading(NamedTuple):
    """How some regions are to be read: the checked options, completed from what a `Page` knows."""

    columns: bool
    #: The quarter turns that make the text run to the right, and the skew that is left, in radians.
    quarters: int
    skew: float | None
    right_to_left: bool
    #: For each row: 1 if its letters run the page's way, -1 if the other way, else 0. None if none differ.
    along: np.ndarray | None
    #: For each row: its line, if the page has lines but no cells, as an engine's words have.
    lines: np.ndarray | None

    @classmethod
    def of(cls, regions: Any, *, columns: bool, angle: float | None, right_to_left: bool | None) -> "Reading":
        page = regions if isinstance(regions, Page) else None
        letters = directions(page.texts) if page and page.texts else None
        if right_to_left is None:
            right_to_left = bool(page and page.right_to_left) or (letters is not None and letters.sum() < 0)
        mirrored, along = check_flag("right_to_left", right_to_left), None
        if letters is not None and letters.min() < 0 < letters.max():
            along = np.sign(-letters if mirrored else letters)
        lines = page.line_ids if page and page.cells is None else None
        angle = page.angle if page and angle is None else angle
        if angle is None:
            return cls(check_flag("columns", columns), 0, None, mirrored, along, lines)
        if math.isinf(angle := check_number("angle", angle)):
            raise ValueError(f"angle must be a finite number of degrees, got {angle}")
        quarters = round(angle % 360 / 90)
        skew = math.radians(angle % 360 - 90 * quarters)
        return cls(check_flag("columns", columns), quarters % 4, skew, mirrored, along, lines)


class Analysis(NamedTuple):
    """One page of at least one row. Each method returns a number for each place of `order`."""

    #: The input's rows, from the first read to the last.
    order: np.ndarray
    #: The direction of the text, in degrees.
    angle: float
    right_to_left: bool
    ordered: Ordered
    tables: list["Stretch"]
    #: Where each place of `order` is in `ordered`. They differ within a phrase in the other direction.
    places: np.ndarray

    def lines(self) -> np.ndarray:
        return self.ordered.lines.ids

    def pieces(self, max_gap: float) -> np.ndarray:
        """Number the pieces that wide gaps cut the lines into."""
        return np.cumsum(split_lines(self.ordered, max_gap))[self.places] - 1

    def blocks(self, max_gap: float = BLOCK_GAP) -> np.ndarray:
        """Number the blocks, which are runs of whole lines."""
        return split_paragraphs(self.ordered, max_gap).cumsum() - 1

    def corners(self, boxes: np.ndarray) -> np.ndarray:
        """Turn (K, 4) left, top, right and bottom, in the units of `ordered`, into quads on the image."""
        boxes = boxes[:, [2, 1, 0, 3]] * (-1, 1, -1, 1) if self.right_to_left else boxes
        return turned(boxes * self.ordered.scale, direction(self.angle))


def analyse(
    shapes: Shapes, reading: Reading, groups: Array = None, cover: Cover | None = None
) -> Iterator[tuple[int, Analysis]]:
    """Yield the id and the analysis of each group that has finite rows, by ascending id."""
    with forks.loading:  # importing quadnms does not import Numba
        from quadnms._layout.flow import follow

    for group, rows in _split_groups(shapes, groups):
        quads, quarters, sign = shapes.quads[rows], reading.quarters, -1 if reading.right_to_left else 1
        if reading.columns and reading.skew is None and is_vertical(quads):
            quarters, sign = 1, 1
        for _ in range(quarters):  # without rounding, so that upright boxes stay upright
            quads = quads[..., ::-1] * (1, -1)
        skew = None if reading.skew is None else sign * reading.skew
        ordered = read_across(np.ascontiguousarray(quads * (sign, 1)), skew)
        tables: list[Stretch] = []
        if (reading.columns and ordered.lines.ids[-1]) or cover:  # a single line has only one order
            lines = None if reading.lines is None else reading.lines[rows]
            ordered, tables = follow(ordered, cover, lines, columns=reading.columns)
        order, places = rows[ordered.lines.order], np.arange(len(rows))
        if reading.along is not None:
            places = _turn_phrases(reading.along[order], split_lines(ordered, LINE_GAP))
        angle = 90 * quarters + sign * math.degrees(ordered.skew)
        yield group, Analysis(order[places], angle, sign < 0, ordered, tables, places)


def _turn_phrases(along: np.ndarray, begins: np.ndarray) -> np.ndarray:
    """Reverse each run of words against the page's direction, with the numbers and marks within it."""
    places = np.arange(len(along))
    against = np.flatnonzero(along < 0)
    runs = np.cumsum(begins | (along > 0))[against]
    for run in np.split(against, np.flatnonzero(np.diff(runs)) + 1) if len(against) else ():
        places[run[0] : run[-1] + 1] = np.arange(run[-1], run[0] - 1, -1)
    return places


def _split_groups(shapes: Shapes, groups: Array) -> list[tuple[int, np.ndarray]]:
    if groups is None:
        return [(0, shapes.rows)] if len(shapes.rows) else []
    ids = Call("cpu").take(as_ids("groups", groups, len(shapes.quads)), "int64")[shapes.rows]
    order = np.argsort(ids, kind="stable")
    ids, starts = np.unique(ids[order], return_index=True)
    return list(zip(ids.tolist(), np.split(shapes.rows[order], starts)[1:], strict=True))
