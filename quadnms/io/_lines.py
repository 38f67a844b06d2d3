"""The formats with one quad on each line: ICDAR txt, CSV and DOTA."""

import re

import numpy as np

from quadnms.io._columns import find_header, names_corners, parse_columns
from quadnms.io._ninth import ends_in_scores, has_leading_column, is_fraction, is_named, score_or_text
from quadnms.io._page import Page, brief, marked_texts, plain_numbers
from quadnms.io._rows import Rows, is_comment, is_number, quote, split, unquote

_DOTA_TITLES = ("imagesource:", "gsd:")
_DIFFICULTIES = ("0", "1", "2")
_THOUSANDS = re.compile(r"[0-9]{1,3}(?:,[0-9]{3})+")
#: ICDAR's multilingual sets put the script before the text.
_IGNORED_WITH_SCRIPT = re.compile(r"[A-Za-z]+,###")


def parse_lines(rows: Rows, format: str | None, ninth: str | None, doubt: str | None) -> list[Page]:
    names = find_header(rows) if rows.data else []
    if not rows.data:
        titles = [(number, line) for number, line in rows.titles if not is_comment(line)]
        if titles and not _has_dota_title(rows) and not names_corners(titles[-1][1]):
            raise rows.error(titles[0][0], f"expected a quad's eight numbers, got {brief(titles[0][1])}")
        return [Page(np.zeros((0, 8)), scores=np.zeros(0))]
    if names:
        return parse_columns(rows, names, ninth, doubt)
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
    if ninth is None and has_leading_column(rows, corners, tails):
        raise rows.error(
            rows.data[0][0],
            "the first column looks like a class, an index or a score, not x1: name the columns in a header, "
            "or pass ninth= (--ninth) if it is x1",
        )
    if (ninth or score_or_text(rows, parts, format, doubt)) == "score":
        return [_parse_scored(rows, corners, tails, parts)]
    if ninth is None and ends_in_scores(rows, parts):
        texts = [tail.removesuffix(fields[-1]).rstrip(" ") for tail, fields in zip(tails, parts, strict=True)]
        return [
            _scored(rows, corners, parts, -1, [text.removesuffix(rows.separator).strip() for text in texts])
        ]
    ignore = [bool(_IGNORED_WITH_SCRIPT.fullmatch(tail)) for tail in tails]
    return [Page(rows.numbers(corners), texts=map(unquote, tails), ignore=ignore)]


def _parse_scored(rows: Rows, corners: list[list[str]], tails: list[str], parts: list[list[str]]) -> Page:
    if all(len(fields) > 1 and is_number(fields[1]) for fields in parts):
        raise rows.error(rows.data[0][0], "every line has ten numbers or more: name the columns in a header")
    for (number, _), fields in zip(rows.data, parts, strict=True):
        if not is_number(unquote(fields[0]).strip()):
            raise rows.error(
                number,
                f"expected a finite number, got {brief(fields[0])}. If the ninth field is a transcription "
                "and not a score, say so with ninth= (--ninth)",
            )
    return _scored(rows, corners, parts, 0, ["".join(split(tail, rows.separator, 1)[1:]) for tail in tails])


def _scored(
    rows: Rows, corners: list[list[str]], parts: list[list[str]], place: int, texts: list[str]
) -> Page:
    values = np.array(
        rows.numbers([[*quad, fields[place]] for quad, fields in zip(corners, parts, strict=True)])
    )
    return Page(values[:, :8], scores=values[:, 8], texts=map(unquote, texts) if any(texts) else None)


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


def dump_icdar(page: Page, file_name: str) -> str:
    columns = [_corner_fields(page, ",")]
    if page.scores is not None:
        # Only a score is ever written with an exponent, so that form settles what would be in doubt.
        plain = ((page.scores >= 0) & (page.scores <= 1)).all() and not is_named(file_name, "gt_")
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
    first, last = text.partition(",")[0].strip(), text.rpartition(",")[2].strip()
    if not first or not last or text != text.strip() or text[0] == '"':
        return True
    return is_number(first) or is_fraction(last) or bool(_IGNORED_WITH_SCRIPT.fullmatch(text))


def _require_one_line(texts: list[str], format: str) -> None:
    for row, text in enumerate(texts):
        if re.search(r"[\r\n\0]", text):
            raise ValueError(
                f"the {format} format cannot hold the line break or NUL of {brief(text)} in row {row}: "
                "write JSON instead"
            )
