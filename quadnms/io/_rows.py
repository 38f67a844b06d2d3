"""Rows of delimited text, split by the csv module.

Cells keep their quotes, because in label files those mean something: "2015" is a text where 2015 may be a
score, and a quote that CSV would not have written, as in `6" nail`, belongs to the text.
"""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise
from typing import NamedTuple

#: In the order tried: commas may be decimal beside the first three, and spaces may pad any of them.
#: A space stands for any run of blanks.
SEPARATORS = ";\t|, "

_NUMBER = re.compile(r"[+-]?(?:[0-9]+(?:[.,][0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
_QUOTED = re.compile(r'"(?:[^"]|"")*"')
_BLANK = re.compile(r"[^\S\r\n]")
#: How far to look for the quote that closes a text. It bounds the work on a file full of stray quotes.
_MAX_LINES_IN_ROW = 1000


class Row(NamedTuple):
    number: int
    line: str
    cells: list[str]
    #: Where in `line` each cell starts.
    starts: list[int]
    #: A quote opens here and closes on a later quad's line, so the lines between may be one text.
    may_continue: bool = False

    def rest(self, column: int) -> str:
        """All that is written from a cell on, separators included."""
        return self.line[self.starts[column] :].strip() if column < len(self.cells) else ""


def read_rows(lines: list[str], separator: str, *, strict_csv: bool) -> Iterator[Row]:
    """Rows of lines that have their ends. Unless `strict_csv`, no quoted text swallows a quad's line."""
    first = 0
    while first < len(lines):
        ahead = range(first, min(first + _MAX_LINES_IN_ROW, len(lines)))
        quoted = '"' in lines[first]  # without quotes, there is nothing to do but split
        values, n_lines = _parse((lines[index] for index in ahead), separator) if quoted else ([], 1)
        own = lines[first : first + n_lines]
        row = _row(first + 1, "".join(own), values, separator)
        if n_broken := sum(map(_has_break, values)):
            closed = n_broken == sum(_has_break(cell) and unquote(cell) != cell for cell in row.cells)
            swallows = sum(holds_quad(split(line, separator).cells) for line in own) > holds_quad(row.cells)
            if not closed or (swallows and not strict_csv):
                row, n_lines = split(own[0], separator)._replace(number=first + 1, may_continue=closed), 1
        yield row
        first += n_lines


def split(line: str, separator: str) -> Row:
    """One row on its own. A quote that nothing closes is an ordinary character."""
    if '"' not in line:
        return _row(0, line, [], separator)
    values, _ = _parse([line.rstrip("\r\n") + "\n"], separator)
    unclosed = bool(values) and values[-1].endswith("\n")
    return _row(0, line, values[:-1] if unclosed else values, separator)


def _parse(lines: Iterable[str], separator: str) -> tuple[list[str], int]:
    """The values of the first row, and how many lines it takes."""
    if separator == " ":
        lines = (_BLANK.sub(" ", line) for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ")
    try:
        return next(reader), reader.line_num
    except csv.Error:  # a cell past the module's limit on size, which is the whole process's to set
        return [], 1


def _row(number: int, line: str, values: list[str], separator: str) -> Row:
    """Find each of the csv module's values in the line, by counting the separators that it holds."""
    line = line.rstrip("\r\n")
    pieces = (_BLANK.sub(" ", line) if separator == " " else line).split(separator)
    edges = [0, *accumulate(len(piece) + 1 for piece in pieces)]
    if 0 < len(values) < len(pieces):
        ends = [0, *accumulate(value.count(separator) + 1 for value in values)]
        edges = [edges[end] for end in ends if end < len(edges)] + edges[ends[-1] + 1 :]
    spans = [(start, end - 1) for start, end in pairwise(edges) if separator != " " or end > start + 1]
    return Row(number, line, [line[start:end].strip() for start, end in spans], [start for start, _ in spans])


def _has_break(cell: str) -> bool:
    return "\n" in cell or "\r" in cell


def unquote(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if cell[:1] == '"' and _QUOTED.fullmatch(cell) else cell


def quote(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def to_float(cell: str) -> float:
    return float(cell.replace(",", "."))


def is_fraction(cell: str) -> bool:
    """From 0 to 1, with a decimal mark."""
    return is_number(cell) and ("." in cell or "," in cell) and 0 <= to_float(cell) <= 1


def count_numbers(cells: list[str]) -> int:
    return sum(is_number(unquote(cell)) for cell in cells)


def holds_quad(cells: list[str], n_numbers: int = 8) -> bool:
    return count_numbers(cells) >= n_numbers


def find_separator(line: str, n_numbers: int = 8) -> str | None:
    """The separator under which a line holds a quad's eight numbers, if there is one."""
    present = [separator for separator in SEPARATORS if separator in line or separator == " "]
    cells = {separator: split(line, separator).cells[:64] for separator in present}
    for n_cells in (n_numbers, 64):  # numbers at the start count for more: later ones may be a text's
        for separator in cells:
            if holds_quad(cells[separator][:n_cells], n_numbers):
                return separator
    return None
