"""ICDAR txt: eight numbers, then a score, a text or both."""

import re

import numpy as np

from quadnms.io._columns import parse_columns
from quadnms.io._ninth import ends_in_scores, has_leading_column, is_fraction, is_named, score_or_text
from quadnms.io._page import Page, brief, marked_texts
from quadnms.io._rows import Rows, is_number, quote, split, unquote
from quadnms.io._source import Source
from quadnms.io._table import (
    corner_fields,
    empty_page,
    read_table,
    require_one_line,
    split_rows,
)

_THOUSANDS = re.compile(r"[0-9]{1,3}(?:,[0-9]{3})+")
#: ICDAR's multilingual sets put the script before the text.
_IGNORED_WITH_SCRIPT = re.compile(r"[A-Za-z]+,###")


def recognise(source: Source) -> bool:
    """It has no mark of its own, so it takes what no other format did."""
    return True


def read(source: Source) -> list[Page]:
    rows, names = source.parsed(read_table)
    if not rows.data:
        return [empty_page(rows)]
    if names:
        return parse_columns(rows, names, source.ninth, source.default_ninth)
    corners, tails, parts = split_rows(rows)
    ninth, doubt = source.ninth, source.default_ninth
    format = source.format or ("csv" if source.file_name.endswith(".csv") else None)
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


def dump(pages: list[Page], file_name: str) -> str:
    (page,) = pages
    columns = [corner_fields(page, ",")]
    if page.scores is not None:
        # Only a score is ever written with an exponent, so that form settles what would be in doubt.
        plain = ((page.scores >= 0) & (page.scores <= 1)).all() and not is_named(file_name, "gt_")
        spell = np.format_float_positional if plain else np.format_float_scientific
        columns.append([spell(score, trim="0") for score in page.scores])
    if (texts := marked_texts(page)) is not None:
        require_one_line(texts, "icdar")
        columns.append([quote(text) if len(columns) > 1 or _needs_quotes(text) else text for text in texts])
    return "".join(",".join(fields) + "\n" for fields in zip(*columns, strict=True))


def _needs_quotes(text: str) -> bool:
    first, last = text.partition(",")[0].strip(), text.rpartition(",")[2].strip()
    if not first or not last or text != text.strip() or text[0] == '"':
        return True
    return is_number(first) or is_fraction(last) or bool(_IGNORED_WITH_SCRIPT.fullmatch(text))
