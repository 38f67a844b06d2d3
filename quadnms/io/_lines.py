"""The formats with one quad on each line: ICDAR txt, CSV and DOTA."""

import os
import re

import numpy as np

from quadnms.io._page import AmbiguousNinth, FormatError, Page, brief, marked_texts, plain_numbers
from quadnms.io._rows import Rows, is_comment, is_number, quote, split, unquote

_DOTA_TITLES = ("imagesource:", "gsd:")
_DIFFICULTIES = ("0", "1", "2")
_THOUSANDS = re.compile(r"[0-9]{1,3}(?:,[0-9]{3})+")
_NO_NUMBER = ("", "nan", "inf", "-inf")

#: The column names of a header, in lower case and without punctuation.
_COLUMNS = {
    "score": ("score", "scores", "confidence", "conf", "prob", "probability"),
    "text": ("text", "transcription", "label", "class", "category", "word"),
    "ignore": ("ignore", "difficult", "difficulty"),
    "name": ("image", "imageid", "imagename", "imagepath", "file", "filename", "page"),
    "index": ("", "id", "index", "unnamed0"),
}
_FLAGS = {"": False, "0": False, "false": False, "no": False, "1": True, "2": True, "true": True, "yes": True}


def parse_lines(rows: Rows, format: str | None, ninth: str | None) -> list[Page]:
    names = _header(rows)
    if not rows.data:
        titles = [(number, line) for number, line in rows.titles if not is_comment(line)]
        if titles and not _has_dota_title(rows) and not _corner_columns(_names(titles[-1][1])):
            raise rows.error(titles[0][0], f"expected a quad's eight numbers, got {brief(titles[0][1])}")
        return [Page(np.zeros((0, 8)), scores=np.zeros(0))]
    if names:
        return _parse_named(rows, names, ninth)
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
    if format == "dota" or (format is None and _is_dota(rows, parts, ninth)):
        return [_parse_dota(rows, corners, parts)]
    _refuse_polygons(rows, tails, parts)
    if not any(tails):
        return [Page(rows.numbers(corners))]
    if ninth is None and _has_leading_column(rows, corners, tails):
        raise rows.error(
            rows.data[0][0],
            "the first column looks like a class, an index or a score, not x1: name the columns in a header, "
            "or pass ninth= (--ninth) if it is x1",
        )
    if (ninth or _score_or_text(rows, parts, format)) == "text":
        return [Page(rows.numbers(corners), texts=map(unquote, tails))]
    if all(len(fields) > 1 and is_number(fields[1]) for fields in parts):
        raise rows.error(rows.data[0][0], "every line has ten numbers or more: name the columns in a header")
    table = [[*quad, fields[0]] for quad, fields in zip(corners, parts, strict=True)]
    values = np.array(rows.numbers(table))
    rests = ["".join(split(tail, rows.separator, 1)[1:]) for tail in tails]
    return [Page(values[:, :8], scores=values[:, 8], texts=map(unquote, rests) if any(rests) else None)]


def _score_or_text(rows: Rows, parts: list[list[str]], format: str | None) -> str:
    """Decide what the ninth field is, in a file that has no header."""
    fields = [fields[0] for fields in parts]
    if format == "csv" or rows.data[0][1].lstrip().startswith('"'):  # there, quotes do not mark text
        fields = [unquote(field) for field in fields]
    numbers = [field.replace(",", ".").lower() for field in fields if is_number(field)]
    fractions = sum("." in number and 0 <= float(number) <= 1 for number in numbers)
    words = sum(not is_number(field) and field.lower() not in _NO_NUMBER for field in fields)
    # One "n/a" among scores is a damaged score, and must not turn the others into text.
    if not numbers or (words and words >= fractions):
        return "text"
    name = os.path.basename(rows.path).lower()
    if name.startswith("gt_") and not all("." in number and "e" in number for number in numbers):
        return "text"
    typical = all("e" in number or 0 <= float(number) <= 1 for number in numbers)
    if typical and any("." in number for number in numbers):
        return "score"
    alone = all(len(fields) == 1 for fields in parts)
    if alone and (format == "csv" or name.startswith("res_")):
        return "score"
    raise (AmbiguousNinth if alone else FormatError)(
        f"{rows.path}, line {rows.data[0][0]}: the ninth field, {brief(fields[0])}, may be a score or a "
        "transcription: say which with ninth= (--ninth), or name the columns in a header"
    )


def _has_leading_column(rows: Rows, corners: list[list[str]], tails: list[str]) -> bool:
    """Tell nine numbers whose corners come last, which would otherwise be read one place off."""
    ends = [quad[0] for quad in corners] + tails
    if not all(map(is_number, ends)):
        return False
    first, last = np.reshape([float(field.replace(",", ".")) for field in ends], (2, -1))
    if last.max() <= 1:  # YOLO's OBB labels: a class, then corners as shares of the image
        shares = all(quad[0].isdigit() and quad[1].startswith("0.") for quad in corners)
        return shares and rows.separator == " "
    if rows.separator == "," and "e" in tails[0]:  # as we write large scores, whatever the corners
        return False
    is_index = len(first) > 2 and first[0] <= 1 and (first[1:] == first[:-1] + 1).all()
    return bool(is_index or (first.min() >= 0 and first.max() <= 1 and (first % 1).any()))


def _refuse_polygons(rows: Rows, tails: list[str], parts: list[list[str]]) -> None:
    for (number, _), tail, fields in zip(rows.data, tails, parts, strict=True):
        many = len(fields) >= 4 and all(map(is_number, fields[:4])) and not _THOUSANDS.fullmatch(tail)
        # A telephone number in a file of words is not a polygon, which would have company.
        if many and (rows.separator == "," or all(is_number(fields[0]) for fields in parts)):
            raise rows.error(
                number,
                f"expected four corners, got more numbers after them: {brief(tail)}. If that is a "
                "transcription, put it in double quotes",
            )


def _has_dota_title(rows: Rows) -> bool:
    return any(line.lstrip().startswith(_DOTA_TITLES) for _, line in rows.titles)


def _is_dota(rows: Rows, parts: list[list[str]], ninth: str | None) -> bool:
    return _has_dota_title(rows) or (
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


def _names(line: str, separator: str | None = None) -> list[str]:
    fields = split(line.lstrip("# "), separator) if separator else re.split(r"[\s,;|]", line)
    return [re.sub(r"\(.*\)|\[.*\]|[\W_]", "", field[:100].lower()) for field in fields]


def _corner_columns(names: list[str]) -> list[int]:
    for first in (1, 0):
        wanted = [f"{axis}{corner}" for corner in range(first, first + 4) for axis in "xy"]
        if set(wanted) <= set(names):
            return [names.index(name) for name in wanted]
    return []


def _header(rows: Rows) -> list[str]:
    """The column names, from the last title that has any we know. Drops a header of column numbers."""
    if rows.data:
        fields = [unquote(field) for field in split(rows.data[0][1], rows.separator)]
        least = 8 if rows.path.lower().endswith(".csv") else 9
        index = fields[0] == ""
        if len(fields) - index >= least and fields[index:] == list(map(str, range(len(fields) - index))):
            del rows.data[0]  # pandas names columns 0, 1, 2, and its index nothing
            if index:
                rows.data = [(number, line.partition(rows.separator)[2]) for number, line in rows.data]
    known = {name for aliases in _COLUMNS.values() for name in aliases} - {""}
    for number, line in reversed(rows.titles):
        names = _names(line, rows.separator)
        if _corner_columns(names):
            return names
        if rows.data and _corner_columns(_names(line)):
            raise rows.error(number, "expected the header to have the same separator as the lines below it")
        prose = rows.separator == " " and rows.data and len(names) != len(split(rows.data[0][1], " "))
        if len(names) > 8 and known & set(names) and not prose:
            return names
    return []


def _parse_named(rows: Rows, names: list[str], ninth: str | None) -> list[Page]:
    first = rows.data[0][0]
    columns: dict[str, int] = {}
    for role, aliases in _COLUMNS.items():
        if found := [name for name in aliases if name in names]:
            columns[role] = names.index(found[0])
    known = {name for aliases in _COLUMNS.values() for name in aliases}
    others = [column for column, name in enumerate(names) if name not in known]
    corners = _corner_columns(names) or others
    used = [names[column] for column in (*corners, *columns.values()) if names[column]]
    if (
        len(corners) != 8
        or {"x0", "x4"} <= set(names)
        or "x5" in names
        or any(names.count(n) > 1 for n in used)
    ):
        raise rows.error(first, f"expected a header with x1, y1 ... x4, y4, each once, got {brief(names)}")
    # The last column may be text with separators in it, as in ICDAR's files.
    limit = len(names) - 1 if columns.get("text") == len(names) - 1 else -1
    table = []
    for number, line in rows.data:
        fields = split(line, rows.separator, limit)
        if any(fields[len(names) :]):
            raise rows.error(number, f"expected the header's {len(names)} fields, got {len(fields)}")
        table.append(fields + [""] * (len(names) - len(fields)))
    rest = [column for column in others if column not in corners]
    if len(rest) == 1 and not {"score", "text"} & set(columns):  # a ninth column under a name we do not know
        columns[ninth or _score_or_text(rows, [[fields[rest[0]]] for fields in table], None)] = rest[0]
    numeric = corners + ([columns["score"]] if "score" in columns else [])
    values = np.array(rows.numbers([[fields[column] for column in numeric] for fields in table]))
    cells = {role: [unquote(fields[column]) for fields in table] for role, column in columns.items()}
    members: dict[str, list[int]] = {}
    for row, (number, _) in enumerate(rows.data):
        members.setdefault(cells["name"][row] if "name" in cells else "", []).append(row)
        if "ignore" in cells and cells["ignore"][row].lower() not in _FLAGS:
            raise rows.error(number, f"expected 0, 1, true or false, got {brief(cells['ignore'][row])}")
    return [
        Page(
            values[own, :8],
            scores=values[own, 8] if "score" in cells else None,
            texts=[cells["text"][row] for row in own] if "text" in cells else None,
            ignore=[_FLAGS[cells["ignore"][row].lower()] for row in own] if "ignore" in cells else None,
            name=name,
        )
        for name, own in members.items()
    ]


def dump_icdar(page: Page, file_name: str) -> str:
    columns = [_corner_fields(page, ",")]
    if page.scores is not None:
        # Only a score is ever written with an exponent, so that form settles what would be in doubt.
        plain = ((page.scores >= 0) & (page.scores <= 1)).all() and not file_name.lower().startswith("gt_")
        spell = np.format_float_positional if plain else np.format_float_scientific
        columns.append([spell(score, trim="0") for score in page.scores])
    if (texts := marked_texts(page)) is not None:
        _require_one_line(texts, "icdar")
        columns.append([quote(text) if len(columns) > 1 or _needs_quotes(text) else text for text in texts])
    return "".join(",".join(fields) + "\n" for fields in zip(*columns, strict=True))


def dump_dota(page: Page) -> str:
    classes = page.texts or ["text"] * len(page)
    _require_one_line(classes, "dota")
    for row, name in enumerate(classes):
        if not re.fullmatch(r'[^\s";|,]+', name):
            raise ValueError(f"the dota format needs a one-word class, got {brief(name)} in row {row}")
    # Some tools cannot skip the title, so it is there only if a class could pass for a score.
    title = "imagesource:unknown\ngsd:null\n" if any(map(is_number, classes)) else ""
    lines = zip(_corner_fields(page, " "), classes, page.ignore, strict=True)
    return title + "".join(f"{corners} {name} {int(ignored)}\n" for corners, name, ignored in lines)


def _corner_fields(page: Page, separator: str) -> list[str]:
    numbers = list(map(str, plain_numbers(page.quads)))
    return [separator.join(numbers[start : start + 8]) for start in range(0, len(numbers), 8)]


def _needs_quotes(text: str) -> bool:
    first = text.partition(",")[0].strip()
    return is_number(first) or not first or text != text.strip() or text[0] == '"' or text[-1] == ","


def _require_one_line(texts: list[str], format: str) -> None:
    for row, text in enumerate(texts):
        if re.search(r"[\r\n\0]", text):
            raise ValueError(
                f"the {format} format cannot hold the line break or NUL of {brief(text)} in row {row}: "
                "write JSON instead"
            )
