"""What ICDAR txt, CSV and DOTA share: a quad on each row, under titles and perhaps a header."""

import contextlib
import math
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from quadnms._core.outlines import Outlines, offsets_of
from quadnms.io import _header
from quadnms.io._page import FormatError, Page, brief, plain_outlines
from quadnms.io._rows import (
    SEPARATORS,
    Row,
    count_numbers,
    find_separator,
    holds_quad,
    is_number,
    read_rows,
    split,
    to_float,
    unquote,
)
from quadnms.io._source import Source

#: Written above polygons that would not otherwise be taken for them.
POLYGONS_TITLE = "# polygons"

_PLAIN_DIGITS = re.compile("[0-9.eE+-]*")
_ONE_THOUSANDS_COMMA = re.compile(r"[+-]?[1-9][0-9]{0,2},[0-9]{3}")
_TRIANGLE = ". If that is a triangle, pass format=polygons (--input-format)"
_ERROR_CELL = re.compile(r"\s*#(?:[^\s0-9+-][^\s,;|]*)?[,;|\t]")
_TAB_AFTER_CORNERS = re.compile(r"\A((?:[0-9. +-]+,){7}[0-9. +-]+)\t")


@dataclass
class Table:
    source: Source
    separator: str
    #: What comes before the first quad.
    titles: list[Row]
    #: The columns' names, from the caller or from a header. Empty if neither gives them.
    names: list[str]
    rows: list[Row]
    n_commented: int = 0

    def error(self, row: Row, message: str) -> FormatError:
        return self.source.error(row.number, message)

    def no_quad(self, row: Row) -> FormatError:
        remedy = _TRIANGLE if count_numbers(row.cells) in (6, 7) else ""
        return self.error(row, f"expected a quad's eight numbers, got {brief(row.line)}{remedy}")

    def corners(self) -> list[list[str]]:
        """The first eight cells of each row."""
        for row in self.rows:
            if len(row.cells) < 8:
                raise self.no_quad(row)
        return [row.cells[:8] for row in self.rows]

    def tails(self, column: int) -> list[str]:
        """What each row has from a column on."""
        tails = [row.rest(column) for row in self.rows]
        # A spreadsheet pads every row to one width. A comma that ends just one text is its own.
        n_padded = sum(tail.endswith(self.separator) for tail in tails)
        one_width = n_padded == len(tails) or len({len(row.cells) for row in self.rows}) == 1
        if one_width and n_padded >= (2 if self.separator == "," else 1):
            return [tail.rstrip(self.separator + " ") for tail in tails]
        return tails

    def split(self, tails: list[str]) -> list[list[str]]:
        one_cell = self.separator != " "
        return [
            [tail] if one_cell and self.separator not in tail else split(tail, self.separator).cells or [""]
            for tail in tails
        ]

    def page(self, corners: list[list[str]], scores: list[str] | None = None, **fields: Any) -> Page:
        """Convert each row's corners with its score, since they must have the same decimal mark."""
        offsets = offsets_of([len(own) // 2 for own in corners])
        if scores:
            values = self.flat_numbers([[*own, score] for own, score in zip(corners, scores, strict=True)])
            ends = 2 * offsets[1:] + np.arange(len(scores))
            values, fields["scores"] = np.delete(values, ends), values[ends]
        else:
            values = self.flat_numbers(corners)
        return Page([], polygons=Outlines(values.reshape(-1, 2), offsets), **fields)

    def numbers(self, cells: list[list[str]]) -> np.ndarray:
        """Convert as many cells of each row."""
        return self.flat_numbers(cells).reshape(len(self.rows), -1)

    def flat_numbers(self, cells: list[list[str]]) -> np.ndarray:
        """Convert some cells of each row. A file has one decimal mark."""
        flat = [cell for own in cells for cell in own]
        if _PLAIN_DIGITS.fullmatch("".join(flat)):  # the usual file, which NumPy converts at once
            with contextlib.suppress(ValueError):
                if np.isfinite(plain := np.array(flat, np.float64)).all():
                    return plain
        values, commas, point = [], [], None
        for row, own in zip(self.rows, cells, strict=True):
            for cell in own:
                cell = unquote(cell).strip()
                if not is_number(cell) or not math.isfinite(value := to_float(cell)):
                    raise self.error(row, f"expected a finite number, got {brief(cell)}")
                if "," in cell:
                    commas.append((row, cell))
                elif "." in cell:
                    point = cell
                values.append(value)
        grouped = self.separator != ";" and all(_ONE_THOUSANDS_COMMA.fullmatch(cell) for _, cell in commas)
        if commas and (point or grouped or self.separator == " "):
            row, cell = commas[0]
            beside = f", beside {brief(point)}," if point else ""
            raise self.error(
                row,
                f"the comma in {brief(cell)}{beside} may or may not be a decimal mark: "
                "write every number with a decimal point and no thousands separator",
            )
        return np.array(values)

    def has_dota_title(self) -> bool:
        return any(row.line.lstrip().startswith(("imagesource:", "gsd:")) for row in self.titles)

    def empty_page(self) -> Page:
        """A file without quads is a page only if it has nothing else either."""
        titles = [row for row in self.titles if not _is_comment(row.line)]
        if titles and not self.has_dota_title() and not _header.names_corners(titles[-1].line):
            raise self.no_quad(titles[0])
        commented = [row for row in self.titles if holds_quad(row.cells)]
        if commented and not (self.source.columns or self.source.format):
            raise self.error(
                commented[0],
                "every quad's line starts with #. If that begins a text or a name, name the columns with "
                "columns= (--columns). If these are comments, name the format with format= (--input-format)",
            )
        return Page(np.zeros((0, 8)), scores=np.zeros(0))


def read_table(source: Source, n_numbers: int = 8) -> Table:
    """The rows start at the first with this many numbers: a quad's eight, or a triangle's six."""
    lines = [_TAB_AFTER_CORNERS.sub(r"\1,", line) for line in source.every_line]
    separator = _separator(lines, n_numbers)
    rows = [
        row
        for row in read_rows(lines, separator, strict_csv=source.format == "csv")
        if row.line.strip().strip(SEPARATORS + '"')
    ]
    quads = (
        place
        for place, row in enumerate(rows)
        if holds_quad(row.cells, n_numbers) and not _is_comment(row.line)
    )
    first = next(quads, len(rows))
    table = Table(source, separator, titles=rows[:first], names=[], rows=[])
    for row in table.titles:
        if not _is_comment(row.line) and _is_damaged_quad(row.line):
            raise table.no_quad(row)
    if not any(holds_quad(row.cells, n_numbers) for row in rows):
        return table
    below, table.names = (0, source.columns) if source.columns else _find_header(table, rows, first)
    # Where rows begin with a name or a text, that may begin with "#".
    labelled = bool(table.names) and 0 not in _header.numeric_columns(table.names)
    least = 8 if separator == " " else 4
    for place, row in enumerate(rows):
        if not _is_comment(row.line):
            table.rows += [row] * (place >= first)
        elif labelled and place >= below and count_numbers(row.cells) >= least:  # even a damaged row
            table.rows.append(row)
        else:
            table.n_commented += holds_quad(row.cells, 7)  # the first may be "#10"
    _drop_column_numbers(table)
    # ICDAR's words may each have one quote of a pair. CSV reads what lies between them as one text.
    for row in rows if not source.format and (table.names or source.file_name.endswith(".csv")) else []:
        if row.may_continue:
            raise table.error(
                row,
                "a quote opens here and closes on another quad's line. Pass format= (--input-format): "
                "csv if that is one text, icdar if each line is a region",
            )
    return table


def _separator(lines: list[str], n_numbers: int) -> str:
    """That of the first quad's line. A comment has a say only if no other line has a quad."""
    for line in sorted(lines, key=_is_comment):
        if separator := find_separator(line, n_numbers):
            # A leading tab indents, unless some row has a cell before it.
            tabbed = (other.count("\t") >= 8 and not other[0].isspace() for other in lines)
            return "\t" if separator == " " and line[0] == "\t" and any(tabbed) else separator
    return ","


def _find_header(table: Table, rows: list[Row], first: int) -> tuple[int, list[str]]:
    """The place below the last title that names columns, and those names."""
    width = len(rows[min(first, len(rows) - 1)].cells)
    for place in reversed(range(first)):
        line = rows[place].line
        names = _header.plain_names(split(line.lstrip("# "), table.separator).cells)
        if _header.numbered_corners(names):
            return place + 1, names
        if _header.names_corners(line):
            raise table.error(
                rows[place], "expected the header to have the same separator as the lines below it"
            )
        prose = (table.separator == " " and len(names) != width) or holds_quad(rows[place].cells)
        known = any(map(_header.is_known, filter(None, names))) or _header.are_pairs(names[1:9])
        if len(names) > 8 and known and not prose:
            return place + 1, names
    return 0, []


def _drop_column_numbers(table: Table) -> None:
    """pandas names columns 0, 1, 2, and its index nothing. Those added later have names of their own."""
    cells = [unquote(cell) for cell in table.rows[0].cells] if table.rows else [""]
    has_index = cells[0] == ""
    names = cells[has_index:]
    is_csv, numbers = table.source.file_name.endswith(".csv"), list(map(str, range(len(names))))
    added = _header.plain_names(names[8:])
    if (is_csv or has_index) and names[:8] == numbers[:8] and added and all(map(_header.is_known, added)):
        del table.rows[0]
        table.names = table.names or [""] * has_index + _header.CORNERS + added
    elif len(names) >= (8 if is_csv else 9) and names == numbers:
        del table.rows[0]
        if has_index and not table.names:
            table.rows = [row._replace(cells=row.cells[1:], starts=row.starts[1:]) for row in table.rows]


def _is_comment(line: str) -> bool:
    """A row whose first cell is a spreadsheet's #REF! or #N/A is a damaged quad, not a comment."""
    return line.lstrip().startswith("#") and not (_ERROR_CELL.match(line) and _is_damaged_quad(line))


def _is_damaged_quad(line: str) -> bool:
    """A title may have numbers among its words, as in "Page 1 of 3, 1024 x 768"."""
    words = re.split(r'[\s,;|"]+', line.strip(SEPARATORS + '"'))
    kinds = "".join("n" if is_number(word) else "w" for word in words)
    if kinds == "n" or kinds.startswith("nn") or "nnnn" in kinds:
        return True
    return kinds.count("n") >= 4 and not words[0][:1].isalpha()


def write_corners(page: Page, separator: str) -> list[str]:
    return [separator.join(map(str, numbers)) for numbers in plain_outlines(page)]


def require_one_line(texts: list[str], format: str) -> None:
    for row, text in enumerate(texts):
        if re.search(r"[\r\n\0]", text):
            raise ValueError(
                f"the {format} format cannot hold the line break or NUL of {brief(text)} in row {row}: "
                "write JSON instead"
            )
