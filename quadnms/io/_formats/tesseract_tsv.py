"""Tesseract's TSV: a row for each page, block, paragraph, line and word. It does not quote its texts."""

import math
from collections.abc import Iterator

from quadnms.io._json import errors_at
from quadnms.io._nested import Part, box, nested_page
from quadnms.io._page import Page, brief
from quadnms.io._rows import unquote
from quadnms.io._source import Source

_HEADER = "level page_num block_num par_num line_num word_num left top width height conf text"
_COLUMNS = _HEADER.split()
_PAGE, _LINE, _WORD = 1, 4, 5


def recognise(source: Source) -> bool:
    return any("page_num" in line.lower() and "word_num" in line.lower() for _, line in source.lines[:1])


def read(source: Source) -> list[Page]:
    # By the numbers in each row, so that a file filtered down to its words reads too.
    pages: list[dict[tuple[float, float], dict[float, Part]]] = []
    sizes: list[tuple[int, int] | None] = []
    last_page = None
    for number, fields in _rows(source):
        with errors_at(f"{source.path}, line {number}"):
            level, page, block, paragraph, place, _, left, top, width, height, conf = _numbers(fields)
        text = fields[-1].strip()
        if level == _PAGE or page != last_page:
            pages.append({})
            sizes.append((round(height), round(width)) if level == _PAGE else None)
            last_page = page
        if level >= _LINE:
            outline = box(left, top, left + width, top + height)
            part = pages[-1].setdefault((block, paragraph), {}).setdefault(place, Part())
            if level == _LINE:
                part.outline = outline
            elif text:  # a blank word stands for a picture or a rule
                part.parts.append(Part(outline, text, conf / 100 if conf >= 0 else None))
    return [
        nested_page(
            [Part(parts=[line for line in lines.values() if line.parts]) for lines in paragraphs.values()],
            source.level,
            source.skip,
            image_size=size,
        )
        for paragraphs, size in zip(pages or [{}], sizes or [None], strict=True)
    ]


def _rows(source: Source) -> Iterator[tuple[int, list[str]]]:
    """The fields in Tesseract's order. pandas and spreadsheets add columns, and quote the quotes in texts."""
    rows = [(number, line.split("\t")) for number, line in source.lines]
    marked = [field for _, fields in rows for field in fields if '"' in field]
    quoted = all(unquote(f) != f for f in marked) and any('""' in f[1:-1] or f == '"level"' for f in marked)
    places, width = list(range(len(_COLUMNS))), len(_COLUMNS)
    for number, fields in rows:
        if quoted:
            fields = list(map(unquote, fields))
        if set(_COLUMNS) <= set(names := [field.strip().lower() for field in fields]):
            places, width = list(map(names.index, _COLUMNS)), len(names)
        elif "".join(fields).strip():
            if "".join(fields[width:]).strip():
                raise source.error(number, f"expected {width} columns, got {len(fields)}")
            yield number, [fields[place] if place < len(fields) else "" for place in places]


def _numbers(fields: list[str]) -> list[float]:
    try:
        numbers = list(map(float, fields[:-1]))
    except ValueError:
        numbers = [math.nan]
    if not all(abs(number) < 2**31 for number in numbers) or not _PAGE <= numbers[0] <= _WORD:
        raise ValueError(
            f"expected Tesseract's columns with tabs between them ({_HEADER}), and numbers in all but the "
            f"last, got {brief(' '.join(fields))}"
        )
    return numbers
