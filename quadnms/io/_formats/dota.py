"""DOTA: eight numbers, a class and a difficulty, with spaces between."""

import re

from quadnms.io._classes import as_classes
from quadnms.io._page import Page, brief
from quadnms.io._rows import is_number, unquote
from quadnms.io._source import Source
from quadnms.io._table import Table, read_table, require_one_line, write_corners
from quadnms.io._target import Target


def recognise(source: Source) -> bool:
    table = source.parsed(read_table)
    if table.has_dota_title():
        return True
    if table.separator == "," or source.ninth == "text":
        return False
    parts = table.split(table.tails(8))
    return any(len(cells) == 2 for cells in parts) and all(
        _fits(cells) and not is_number(cells[0]) for cells in parts
    )


def read_rows(table: Table) -> Page:
    corners, parts = table.corners(), table.split(table.tails(8))
    for row, cells in zip(table.rows, parts, strict=True):
        if not _fits(cells):
            raise table.error(
                row, f"expected eight numbers, a class and a difficulty of 0, 1 or 2, got {brief(row.line)}"
            )
    labels, ignore = [unquote(cells[0]) for cells in parts], [cells[1:] not in ([], ["0"]) for cells in parts]
    return table.page(corners, texts=labels, classes=as_classes(labels), ignore=ignore)


def _fits(cells: list[str]) -> bool:
    return bool(cells[0]) and cells[1:] in ([], ["0"], ["1"], ["2"])


def dump(pages: list[Page], target: Target) -> str:
    (page,) = pages
    target.lose("texts beside classes", len(page.classes or []) * (page.texts not in (None, page.classes)))
    classes = page.classes or page.texts or ["text"] * len(page)
    require_one_line(classes, "dota")
    for row, name in enumerate(classes):
        if not re.fullmatch(r'[^\s";|,]+', name):
            raise ValueError(f"the dota format needs a one-word class, got {brief(name)} in row {row}")
    # Some tools cannot skip the title, so it is there only if a class could pass for a score.
    title = "imagesource:unknown\ngsd:null\n" if any(map(is_number, classes)) else ""
    lines = zip(write_corners(page, " "), classes, page.ignore, strict=True)
    return title + "".join(f"{corners} {name} {int(ignored)}\n" for corners, name, ignored in lines)
