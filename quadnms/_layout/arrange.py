"""A page in reading order, with its lines, blocks and tables."""

import math
from typing import Any

import numpy as np

from quadnms._layout.analysis import Analysis, Reading, analyse
from quadnms._layout.boxes import changes
from quadnms._layout.regions import HOLDER, TABLE, Cover, from_top_left, place_empty
from quadnms._layout.shapes import Shapes
from quadnms._page.page import Page
from quadnms._page.parts import TEXT, Blocks, Cells


def arrange(
    page: Any,
    *,
    regions: Any = None,
    columns: bool = True,
    angle: float | None = None,
    right_to_left: bool | None = None,
) -> Page:
    """Put one image's words or lines in reading order, and find their lines, blocks and tables.

    With the same options, `reading_order` gives the same order and lines, and `merge_blocks` the same blocks.
    It computes on the CPU.

    Parameters
    ----------
    page : a `Page`, or whatever `Page` takes: quads, polygons or one image's result
    regions : a layout detector's regions on the same image, as a `Page` or whatever that takes, optional
        Each is read whole and becomes a block, with its class as the kind. If there are any, tables are those
        of the class "table", in any case, and no others. A row belongs to the largest table that its centre
        is in, or else to the innermost such region, but never to one with "inline" in its class. A region
        also takes in the few rows that it just misses. Others keep their place, in blocks of their own. A
        region with others inside may become several blocks, and one that repeats another of its class none.
        They change the order only where they contradict it. A stamp is in no table's cell, and a "seal"
        takes no text from another region.
    columns, angle, right_to_left
        As in `reading_order`. With `columns=False`, the only tables are those of `regions`.

    Returns
    -------
    Page
        A copy with its rows in order, and with `line_ids`, `block_ids`, `blocks`, `angle` and
        `right_to_left`. If it has tables, also `cells` and `cell_ids`. These replace any lines, blocks and
        cells that it had. Its other fields are kept.

    Examples
    --------
    >>> word = np.array([[0, 0], [40, 0], [40, 10], [0, 10]])
    >>> page = Page([word + (0, 13), word + (45, 0), word], texts=["again", "world", "Hello"])
    >>> print(arrange(page).text)
    Hello world
    again
    """
    page = page if isinstance(page, Page) else Page(page)
    reading = Reading.of(page, columns=columns, angle=angle, right_to_left=right_to_left)
    shapes = Shapes.of(page)
    regions = None if regions is None else _checked(regions, page)
    cover = Cover.of(shapes.quads, regions) if regions else None
    if not len(page):
        angle = 90 * reading.quarters + math.degrees(reading.skew or 0)
        quads, kinds = shapes.quads, list[str]()
        if cover:
            quads, kinds, _ = _with_regions(quads, np.empty(0, int), cover, angle, reading.right_to_left)
        return page._with(
            line_ids=[],
            block_ids=[],
            blocks=Blocks(quads.astype(shapes.dtype), kinds),
            angle=None if reading.skew is None else angle,
            right_to_left=reading.right_to_left,
            cells=None,
            cell_ids=None,
        )

    ((_, analysis),) = analyse(shapes, reading, cover=cover)
    block_ids = analysis.blocks()
    quads = shapes.enclose(analysis.order, block_ids, analysis.angle)
    parts = analysis.ordered.parts[changes(block_ids)]
    if cover:
        quads, kinds, order = _with_regions(quads, parts, cover, analysis.angle, analysis.right_to_left)
        block_ids = np.argsort(order)[block_ids]
    else:
        kinds = [TEXT if part < 0 else TABLE for part in parts.tolist()]
    return page._select(
        analysis.order,
        line_ids=analysis.lines(),
        block_ids=block_ids,
        blocks=Blocks(quads.astype(shapes.dtype), kinds),
        angle=analysis.angle,
        right_to_left=analysis.right_to_left,
        **_cells(analysis, block_ids, shapes.dtype),
    )


def _checked(given: Any, page: Page) -> Page:
    try:
        regions = Page(given)
    except (TypeError, ValueError) as error:
        raise type(error)(f"regions must be a Page, or what Page takes: {error}") from None
    if page.image_size and regions.image_size and page.image_size != regions.image_size:
        raise ValueError(
            f"regions are on an image of size {regions.image_size}, but the page has {page.image_size}. "
            "Detect both on the same image, or move them with transform= or Page.warped"
        )
    return regions


def _with_regions(
    quads: np.ndarray, parts: np.ndarray, cover: Cover, angle: float, right_to_left: bool
) -> tuple[np.ndarray, list[str], np.ndarray]:
    """Return quads and kinds for the blocks and the regions without rows, and their order."""
    sources = np.where(parts <= HOLDER, HOLDER - parts, parts.clip(-1))
    given = from_top_left(cover.quads, angle)
    quads[parts >= 0] = given[parts[parts >= 0]]
    empty = np.setdiff1d(np.flatnonzero(~cover.repeats), sources)
    order = place_empty(quads, given[empty], angle, right_to_left)
    kinds = [TEXT if source < 0 else cover.kinds[source] for source in np.append(sources, empty)[order]]
    return np.concatenate([quads, given[empty]])[order], kinds, order


def _cells(analysis: Analysis, block_ids: np.ndarray, dtype: str) -> dict[str, Any]:
    if not analysis.tables:
        return {"cells": None, "cell_ids": None}
    cell_ids, boxes, spans = np.full(len(block_ids), -1), [], []
    owners: list[int] = []
    for table in analysis.tables:
        grid = table.grid()
        cell_ids[table.places] = grid.cell_ids + len(owners)
        boxes.append(grid.boxes)
        spans.append(grid.spans)
        owners += [block_ids[table.places.start]] * len(grid.spans)
    quads = analysis.corners(np.concatenate(boxes)).astype(dtype)
    return {
        "cells": Cells(quads, np.array(owners), np.concatenate(spans)),
        "cell_ids": cell_ids[analysis.places],
    }
