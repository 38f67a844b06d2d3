"""Tesseract's TSV: a row for each page, block, paragraph, line and word. It quotes nothing."""

import math

from quadnms.io._json import errors_at
from quadnms.io._nested import Part, box, nested_page
from quadnms.io._page import Page, brief
from quadnms.io._source import Source

_HEADER = "level page_num block_num par_num line_num word_num left top width height conf text"
_COLUMNS = _HEADER.split()
_PAGE, _LINE, _WORD = 1, 4, 5


def recognise(source: Source) -> bool:
    return any("page_num" in line and "word_num" in line for _, line in source.lines[:1])


def read(source: Source) -> list[Page]:
    # By the numbers in each row, so that a file filtered down to its words reads too.
    pages: list[dict[tuple[float, float], dict[float, Part]]] = []
    sizes: list[tuple[int, int] | None] = []
    last_page = None
    for number, line in source.lines:
        if line.split() == _COLUMNS:
            continue
        with errors_at(f"{source.path}, line {number}"):
            (level, page, block, paragraph, place, _, left, top, width, height, conf), text = _fields(line)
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


def _fields(line: str) -> tuple[list[float], str]:
    fields = line.split("\t", 11)
    try:
        numbers = list(map(float, fields[:11]))
    except ValueError:
        numbers = []
    if len(numbers) < 11 or not all(map(math.isfinite, numbers)) or not _PAGE <= numbers[0] <= _WORD:
        raise ValueError(
            f"expected Tesseract's columns with tabs between them ({_HEADER}), got {brief(line)}"
        )
    return numbers, "".join(fields[11:]).strip()
