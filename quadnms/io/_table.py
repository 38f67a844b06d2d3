"""What ICDAR txt, CSV and DOTA share: a quad on each row."""

import re
from typing import NamedTuple

import numpy as np

from quadnms.io._columns import find_header, names_corners
from quadnms.io._page import Page, brief, plain_numbers
from quadnms.io._rows import Rows, find_rows, is_comment, split
from quadnms.io._source import Source

_DOTA_TITLES = ("imagesource:", "gsd:")


class Table(NamedTuple):
    rows: Rows
    names: list[str]


def read_table(source: Source) -> Table:
    rows = find_rows(source.lines, source.path)
    return Table(rows, find_header(rows) if rows.data else [])


def empty_page(rows: Rows) -> Page:
    titles = [(number, line) for number, line in rows.titles if not is_comment(line)]
    if titles and not has_dota_title(rows) and not names_corners(titles[-1][1]):
        raise rows.error(titles[0][0], f"expected a quad's eight numbers, got {brief(titles[0][1])}")
    return Page(np.zeros((0, 8)), scores=np.zeros(0))


def split_rows(rows: Rows) -> tuple[list[list[str]], list[str], list[list[str]]]:
    table = [split(line, rows.separator, 8) for _, line in rows.data]
    for (number, line), fields in zip(rows.data, table, strict=True):
        if len(fields) < 8:
            raise rows.error(number, f"expected a quad's eight numbers, got {brief(line)}")
    corners = [fields[:8] for fields in table]
    tails = [fields[8] if len(fields) > 8 else "" for fields in table]
    # A spreadsheet pads every row to one width. The comma that ends a lone line of text is its own.
    if all(tail.endswith(rows.separator) for tail in tails) and (len(tails) > 1 or rows.separator != ","):
        tails = [tail.rstrip(rows.separator + " ") for tail in tails]
    parts = [split(tail, rows.separator) or [""] for tail in tails]
    return corners, tails, parts


def has_dota_title(rows: Rows) -> bool:
    return any(line.lstrip().startswith(_DOTA_TITLES) for _, line in rows.titles)


def corner_fields(page: Page, separator: str) -> list[str]:
    numbers = list(map(str, plain_numbers(page.quads)))
    return [separator.join(numbers[start : start + 8]) for start in range(0, len(numbers), 8)]


def require_one_line(texts: list[str], format: str) -> None:
    for row, text in enumerate(texts):
        if re.search(r"[\r\n\0]", text):
            raise ValueError(
                f"the {format} format cannot hold the line break or NUL of {brief(text)} in row {row}: "
                "write JSON instead"
            )
