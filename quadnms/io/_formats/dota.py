"""DOTA: eight numbers, a class and a difficulty, with spaces between."""

import re

from quadnms.io._columns import parse_columns
from quadnms.io._page import Page, brief
from quadnms.io._rows import Rows, is_number, unquote
from quadnms.io._source import Source
from quadnms.io._table import (
    corner_fields,
    empty_page,
    has_dota_title,
    read_table,
    require_one_line,
    split_rows,
)

_DIFFICULTIES = ("0", "1", "2")


def recognise(source: Source) -> bool:
    rows, names = source.parsed(read_table)
    return bool(rows.data) and not names and _is_dota(rows, split_rows(rows)[2], source.ninth)


def read(source: Source) -> list[Page]:
    rows, names = source.parsed(read_table)
    if not rows.data:
        return [empty_page(rows)]
    if names:
        return parse_columns(rows, names, source.ninth, source.default_ninth)
    corners, _, parts = split_rows(rows)
    return [_parse_dota(rows, corners, parts)]


def _is_dota(rows: Rows, parts: list[list[str]], ninth: str | None) -> bool:
    return has_dota_title(rows) or (
        rows.separator != ","
        and ninth != "text"
        and any(len(fields) == 2 for fields in parts)
        and all(_fits_dota(fields) and not is_number(fields[0]) for fields in parts)
    )


def _fits_dota(fields: list[str]) -> bool:
    return bool(fields[0]) and (len(fields) == 1 or (len(fields) == 2 and fields[1] in _DIFFICULTIES))


def _parse_dota(rows: Rows, corners: list[list[str]], parts: list[list[str]]) -> Page:
    for (number, line), fields in zip(rows.data, parts, strict=True):
        if not _fits_dota(fields):
            raise rows.error(
                number, f"expected eight numbers, a class and a difficulty of 0, 1 or 2, got {brief(line)}"
            )
    return Page(
        rows.numbers(corners),
        texts=[unquote(fields[0]) for fields in parts],
        ignore=[fields[1:] not in ([], ["0"]) for fields in parts],
    )


def dump(pages: list[Page], file_name: str) -> str:
    (page,) = pages
    classes = page.texts or ["text"] * len(page)
    require_one_line(classes, "dota")
    for row, name in enumerate(classes):
        if not re.fullmatch(r'[^\s";|,]+', name):
            raise ValueError(f"the dota format needs a one-word class, got {brief(name)} in row {row}")
    # Some tools cannot skip the title, so it is there only if a class could pass for a score.
    title = "imagesource:unknown\ngsd:null\n" if any(map(is_number, classes)) else ""
    lines = zip(corner_fields(page, " "), classes, page.ignore, strict=True)
    return title + "".join(f"{corners} {name} {int(ignored)}\n" for corners, name, ignored in lines)
