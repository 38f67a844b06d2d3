"""PaddleOCR's Label.txt: on each line an image's name, a tab, and its regions in JSON."""

import re

from quadnms.io._json import errors_at, parse_json, read_regions, region_objects, to_json
from quadnms.io._page import Page, brief
from quadnms.io._rows import find_separator, unquote
from quadnms.io._source import Source
from quadnms.io._table import POLYGONS_TITLE
from quadnms.io._target import Target

#: The image's name, a tab (or the spaces that an editor made of it), and a list of objects.
_LINE = re.compile(r'([^\t]*?[^\t ])(?: *\t[\t ]*| +)("?\[\s*(?:\{\s*".*|\]"?\s*))')
#: PaddleOCR leaves out a region with this text as it does one with "###".
_IGNORED_TOO = "*"


def recognise(source: Source) -> bool:
    for _, line in source.lines:
        match = _LINE.fullmatch(line)
        if (
            match
            and not find_separator(match[1])
            and ("\t" in line or not source.file_name.endswith(".json"))
        ):
            return True
        if find_separator(line) or line == POLYGONS_TITLE:
            return False
    return source.file_name == "label.txt"


def read(source: Source) -> list[Page]:
    pages: list[Page] = []
    for number, line in source.lines:
        with errors_at(f"{source.path}, line {number}"):
            name, tab, regions = line.partition("\t")
            if not tab and (match := _LINE.fullmatch(line)):
                name, regions = match.groups()
            regions = unquote(regions.strip())  # as a spreadsheet saves it
            if regions.startswith("["):
                page = read_regions(parse_json(regions), name.strip(), source)
                page.ignore[[row for row, text in enumerate(page.texts or []) if text == _IGNORED_TOO]] = True
                pages.append(page)
                continue
            is_title = not (pages or "[" in line or (tab and "." in name) or number == source.lines[-1][0])
            if not is_title and not line.startswith("#"):
                raise ValueError(f"expected an image's name, a tab and a JSON list, got {brief(line)}")
    return pages


def dump(pages: list[Page], target: Target) -> str:
    lines = []
    for page in pages:
        plain = page.name == page.name.strip() and re.fullmatch(r"[^\t\r\n\0\ufeff\ud800-\udfff]+", page.name)
        if not plain or find_separator(page.name):
            raise ValueError(
                "the paddle format needs each page's name, in UTF-8 and with no tab, line break, outer space "
                f"or row of numbers, got {brief(page.name)}"
            )
        texts = target.marked_texts(page) or [""] * len(page)
        target.lose(f"a region that counts, if its text is {_IGNORED_TOO}", texts.count(_IGNORED_TOO))
        regions = region_objects(page, "transcription", texts)
        lines.append(f"{page.name}\t{to_json(regions)}\n")
    return "".join(lines)
