"""A page's lines, blocks and cells: as the rows of another page, and as tables."""

from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

from quadnms._core.outlines import as_outlines
from quadnms._core.settings import check_output_size
from quadnms._page.enclosing import enclose
from quadnms._page.parts import TEXT, Table
from quadnms._page.text import block_text, join_words, line_text, nested_rows

if TYPE_CHECKING:
    from quadnms._page.page import Page


def line_fields(page: "Page") -> dict[str, Any]:
    """The fields that change when each line becomes a row."""
    lines = list(chain.from_iterable(nested_rows(page).values()))
    fields = _pooled(page, lines) | _outlines(page, lines)
    fields["texts"] = None if page.texts is None else [line_text(page, rows) for rows in lines]
    if page.block_ids is not None:
        fields["block_ids"] = page.block_ids[[rows[0] for rows in lines]]
    if page.cell_ids is not None:
        cells = [set(page.cell_ids[rows].tolist()) for rows in lines]
        fields["cell_ids"] = [ids.pop() if len(ids) == 1 else -1 for ids in cells]
    return fields


def block_fields(page: "Page") -> dict[str, Any]:
    """The same for blocks. One without rows counts only if it is more than text, as a figure is."""
    blocks = nested_rows(page)
    if page.blocks is not None:
        kinds = page.blocks.kinds
        blocks = {key: blocks.get(key, []) for key, kind in enumerate(kinds) if key in blocks or kind != TEXT}
    groups = [list(chain.from_iterable(lines)) for lines in blocks.values()]
    fields = _pooled(page, groups) | {"block_ids": list(blocks), "cells": None, "cell_ids": None}
    fields["texts"] = None if page.texts is None else [block_text(page, lines) for lines in blocks.values()]
    if page.blocks is None:
        return fields | _outlines(page, groups)
    return fields | {"quads": page.blocks.quads[list(blocks)], "classes": [kinds[key] for key in blocks]}


def cell_fields(page: "Page") -> dict[str, Any]:
    """The same for the cells of `find_tables`, empty ones included."""
    cells = _cell_rows(page)
    fields = _pooled(page, list(cells.values()))
    fields["texts"] = None if page.texts is None else [_cell_text(page, rows) for rows in cells.values()]
    if page.cells is None:
        return fields | {"quads": page.quads[:0], "block_ids": None}
    ids = list(cells)
    return fields | {"quads": page.cells.quads[ids], "block_ids": page.cells.block_ids[ids], "cell_ids": ids}


def find_tables(page: "Page") -> list[Table]:
    """The blocks that have cells, and some of the page's rows in them."""
    if page.cells is None:
        return []
    tables: dict[int, Table] = {}
    for cell, rows in _cell_rows(page).items():
        block = int(page.cells.block_ids[cell])
        if block not in tables:
            _, height, _, width = page.cells.spans[page.cells.block_ids == block].max(0).tolist()
            check_output_size(f"a table of {height:,} rows and {width:,} columns", 64 * height * width)
            tables[block] = Table([[""] * width for _ in range(height)], block)
        row, _, column, _ = page.cells.spans[cell].tolist()
        texts = tables[block].rows[row]
        texts[column] = " ".join(filter(None, [texts[column], _cell_text(page, rows)]))  # cells may overlap
    return [tables[block] for block in sorted(tables)]


def _cell_rows(page: "Page") -> dict[int, list[int]]:
    if page.cells is None or page.cell_ids is None:
        return {}
    rows = np.flatnonzero(page.cell_ids >= 0)
    used = np.isin(page.cells.block_ids, page.cells.block_ids[page.cell_ids[rows]])
    cells: dict[int, list[int]] = {cell: [] for cell in np.flatnonzero(used).tolist()}
    for row, cell in zip(rows.tolist(), page.cell_ids[rows].tolist(), strict=True):
        cells[cell].append(row)
    return cells


def _cell_text(page: "Page", rows: list[int]) -> str:
    return join_words(page.texts[row] for row in rows) if page.texts else ""


def _flat(groups: list[list[int]]) -> tuple[np.ndarray, np.ndarray]:
    """The rows of all the groups in turn, and the group of each."""
    rows = np.fromiter(chain.from_iterable(groups), np.int64)
    return rows, np.repeat(np.arange(len(groups)), list(map(len, groups)) or 0)


def _pooled(page: "Page", groups: list[list[int]]) -> dict[str, Any]:
    """Each group's mean scores and first class, and whether all of it is ignored."""
    rows, labels = _flat(groups)
    counts = np.bincount(labels, minlength=len(groups)).clip(1)

    def mean(column: np.ndarray) -> np.ndarray:
        return np.bincount(labels, column[rows], len(groups)) / counts

    fields: dict[str, Any] = {"ignore": mean(page.ignore) == 1, "line_ids": None, "polygons": None}
    for name in ("scores", "text_scores"):
        if (column := getattr(page, name)) is not None:
            fields[name] = mean(column).astype(column.dtype)
    if page.classes is not None:
        fields["classes"] = [page.classes[group[0]] if group else "" for group in groups]
    return fields


def _outlines(page: "Page", groups: list[list[int]]) -> dict[str, Any]:
    """A rectangle around each group. A row that stands alone keeps its own outline, which may be curved."""
    rows, labels = _flat(groups)
    outlines, quads = as_outlines("page", page).on_host().select(rows), page.quads[rows]
    around = enclose(outlines, quads.astype(np.float64), labels, page.angle or 0.0).astype(quads.dtype)
    own = page.outlines()
    return {"polygons": [own[g[0]] if len(g) == 1 else quad for g, quad in zip(groups, around, strict=True)]}
