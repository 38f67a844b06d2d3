"""Lines of delimited text as people save them: their separator, titles, header, quotes and numbers."""

import math
import re
from dataclasses import dataclass

from quadnms.io._page import FormatError, brief

_NUMBER = re.compile(r"[+-]?(?:[0-9]+(?:[.,][0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2},[0-9]{3}")
_ERROR_CELL = re.compile(r"\s*#(?:[^\s0-9+-][^\s,;|]*)?[,;|\t]")
_QUOTED = re.compile(r'"(?:[^"]|"")*"')
_QUOTED_FIELD = re.compile(r' *"(?:[^"]|"")*" *')
_TAB_AFTER_CORNERS = re.compile(r"\A((?:[0-9. +-]+,){7}[0-9. +-]+)\t")
_HEADER_WITH_CORNERS_LATER = re.compile(r"\W*(?!x[\W_]?[01])\w.*[\s,;|\"]x[\W_]?[01]\b", re.IGNORECASE)

#: In the order tried: commas may be decimal beside the first three, and spaces may pad any of them.
_SEPARATORS = ";\t|, "


def split(line: str, separator: str, limit: int = -1) -> list[str]:
    """Split at most `limit` times, never inside quotes. Fields are stripped, and keep their quotes."""
    if '"' not in line:
        return [field.strip() for field in line.split(None if separator == " " else separator, limit)]
    if separator == " ":
        line = line.strip()
    fields: list[str] = []
    gap = re.compile(r"\s+" if separator == " " else re.escape(separator))
    start = 0
    while len(fields) != limit:
        quoted = _QUOTED_FIELD.match(line, start)
        end = gap.search(line, start + len(quoted[0].rstrip()) if quoted else start)
        if not end:
            break
        fields.append(line[start : end.start()].strip())
        start = end.end()
    return [*fields, line[start:].strip()]


def unquote(field: str) -> str:
    return field[1:-1].replace('""', '"') if _QUOTED.fullmatch(field) else field


def quote(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def is_number(field: str) -> bool:
    return _NUMBER.fullmatch(field) is not None


def find_separator(line: str) -> str | None:
    """The separator under which a line holds a quad's eight numbers, if there is one."""
    found = None
    for separator in _SEPARATORS:
        numeric = [is_number(unquote(field)) for field in split(line, separator, 64)]
        if sum(numeric[:8]) == 8:  # numbers at the start count for more: later ones may be a text's
            return separator
        if found is None and sum(numeric) >= 8:
            found = separator
    return found


@dataclass
class Rows:
    """The lines of a file, each with its number: `titles` come before the first quad, `data` from it on."""

    path: str
    separator: str
    titles: list[tuple[int, str]]
    data: list[tuple[int, str]]

    def error(self, number: int, message: str) -> FormatError:
        return FormatError(f"{self.path}, line {number}: {message}")

    def numbers(self, table: list[list[str]]) -> list[list[float]]:
        """Convert the numeric fields of each data line. A file has one decimal mark."""
        values = []
        point = None
        commas = []
        for (number, _), fields in zip(self.data, table, strict=True):
            row = []
            for field in fields:
                if field.startswith('"'):
                    field = unquote(field).strip()
                if not is_number(field) or not math.isfinite(value := float(field.replace(",", "."))):
                    raise self.error(number, f"expected a finite number, got {brief(field)}")
                if "," in field:
                    commas.append((number, field))
                elif "." in field:
                    point = field
                row.append(value)
            values.append(row)
        if commas:
            number, field = commas[0]
            grouped = self.separator != ";" and all(_THOUSANDS.fullmatch(field) for _, field in commas)
            if point or grouped or self.separator == " ":
                beside = f", beside {brief(point)}," if point else ""
                raise self.error(
                    number,
                    f"the comma in {brief(field)}{beside} may or may not be a decimal mark: "
                    "write every number with a decimal point and no thousands separator",
                )
        return values


def find_rows(lines: list[tuple[int, str]], path: str) -> Rows:
    """Tell titles from data. A spreadsheet's empty rows are skipped, and so are comments among the data."""
    rows = Rows(path, ",", [], [])
    labelled = False
    for number, line in lines:
        line = _TAB_AFTER_CORNERS.sub(r"\1,", line)
        # Where rows begin with a name or a text, that may begin with "#".
        comment = is_comment(line) and not (labelled and find_separator(line))
        if not line.strip(_SEPARATORS + '"'):
            continue
        if rows.data:
            if not comment:
                rows.data.append((number, line))
        elif not comment and (separator := find_separator(line)):
            rows.separator = separator
            rows.data.append((number, line))
        elif comment or not _is_damaged_data(line):
            rows.titles.append((number, line))
            labelled = labelled or bool(_HEADER_WITH_CORNERS_LATER.match(line))
        else:
            raise rows.error(number, f"expected a quad's eight numbers, got {brief(line)}")
    return rows


def is_comment(line: str) -> bool:
    """A row whose first cell is a spreadsheet's #REF! or #N/A is a damaged quad, not a comment."""
    return line.lstrip().startswith("#") and not (_ERROR_CELL.match(line) and _is_damaged_data(line))


def _is_damaged_data(line: str) -> bool:
    """A title may have numbers among its words, as in "Page 1 of 3, 1024 x 768"."""
    words = re.split(r'[\s,;|"]+', line.strip(_SEPARATORS + '"'))
    kinds = "".join("n" if is_number(word) else "w" for word in words)
    if kinds == "n" or kinds.startswith("nn") or "nnnn" in kinds:
        return True
    return kinds.count("n") >= 4 and not words[0][:1].isalpha()
