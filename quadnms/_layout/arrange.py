"""A page in reading order, with its lines and blocks."""

from typing import Any

import numpy as np

from quadnms._layout.analysis import Reading, analyse
from quadnms._layout.shapes import Shapes
from quadnms._page.page import Page
from quadnms._page.parts import TEXT, Blocks


def arrange(
    page: Any, *, columns: bool = True, angle: float | None = None, right_to_left: bool | None = None
) -> Page:
    """Put one image's words or lines in reading order, and find their lines and blocks, in one pass.

    With the same options, `reading_order` gives the same order and lines, and `merge_blocks` the same blocks.
    It computes on the CPU.

    Parameters
    ----------
    page : a `Page`, or whatever `Page` takes: quads, polygons or one image's result
    columns, angle, right_to_left
        As in `reading_order`.

    Returns
    -------
    Page
        A copy with its rows in order, and with `line_ids`, `block_ids`, `blocks`, `angle` and
        `right_to_left`. These replace any lines, blocks and cells that it had. Its other fields are kept.

    Examples
    --------
    >>> word = np.array([[0, 0], [40, 0], [40, 10], [0, 10]])
    >>> page = Page([word + (0, 13), word + (45, 0), word], texts=["again", "world", "Hello"])
    >>> print(arrange(page).text)
    Hello world
    again
    """
    page = Page(page)
    reading = Reading.of(page, columns=columns, angle=angle, right_to_left=right_to_left)
    shapes = Shapes.of(page)
    page = page._with(right_to_left=reading.right_to_left, cells=None, cell_ids=None)
    if not len(page):
        return page._with(line_ids=[], block_ids=[], blocks=Blocks(np.empty((0, 4, 2), shapes.dtype), []))
    ((_, analysis),) = analyse(shapes, reading)
    block_ids = analysis.blocks()
    quads = shapes.enclose(analysis.order, block_ids, analysis.angle).astype(shapes.dtype)
    return page[analysis.order]._with(
        line_ids=analysis.lines(),
        block_ids=block_ids,
        blocks=Blocks(quads, [TEXT] * len(quads)),
        angle=analysis.angle,
    )
