"""The two formats made of JSON: our own, and PaddleOCR's Label.txt."""

import contextlib
import json
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from quadnms.io._page import FormatError, Page, brief, marked_texts, plain_numbers
from quadnms.io._rows import find_separator, unquote

#: Raised only when an older release would misread the new files. Every earlier version stays readable.
VERSION = 1

#: The image's name, a tab (or the spaces that an editor made of it), and a list of objects.
PADDLE_LINE = re.compile(r'([^\t]*?[^\t ])(?: *\t[\t ]*| +)("?\[\s*(?:\{\s*".*|\]"?\s*))')


def parse_json(text: str, path: str) -> list[Page]:
    with _at(path):
        document = _loads(text, name_line=True)
        if isinstance(document, list):
            return [_page(document, "")]
        if not isinstance(document, dict) or document.get("format") != "quadnms":
            raise ValueError('expected a list of regions, or an object with "format": "quadnms"')
        version = _field(document, "version", float)
        if version not in range(1, VERSION + 1):
            raise ValueError(
                f"this release reads format version {VERSION}, got {brief(version)}: upgrade quadnms"
            )
        entries = _field(document, "pages", list)
    pages = []
    for number, entry in enumerate(entries, 1):
        with _at(f"{path}, page {number}"):
            pages.append(_page(_field(entry, "regions", list), _field(entry, "name", str, "")))
    return pages


def parse_paddle(lines: list[tuple[int, str]], path: str) -> list[Page]:
    pages: list[Page] = []
    for number, line in lines:
        with _at(f"{path}, line {number}"):
            name, tab, regions = line.partition("\t")
            if not tab and (match := PADDLE_LINE.fullmatch(line)):
                name, regions = match.groups()
            regions = unquote(regions.strip())  # as a spreadsheet saves it
            if regions.startswith("["):
                pages.append(_page(_loads(regions), name.strip()))
                continue
            is_title = not (pages or "[" in line or (tab and "." in name) or number == lines[-1][0])
            if not is_title and not line.startswith("#"):
                raise ValueError(f"expected an image's name, a tab and a JSON list, got {brief(line)}")
    return pages


def dump_json(pages: list[Page]) -> str:
    entries = []
    for page in pages:
        regions = _regions(page, "text", page.texts)
        for row in np.flatnonzero(page.ignore):
            regions[row]["ignore"] = True
        body = ",".join(f"\n    {_dumps(region)}" for region in regions)
        entries.append(f'\n  {{"name": {_dumps(page.name)}, "regions": [{body}\n  ]}}')
    return f'{{"format": "quadnms", "version": {VERSION}, "pages": [{",".join(entries)}\n]}}\n'


def dump_paddle(pages: list[Page]) -> str:
    lines = []
    for page in pages:
        plain = page.name == page.name.strip() and re.fullmatch(r"[^\t\r\n\0\ufeff\ud800-\udfff]+", page.name)
        if not plain or find_separator(page.name):
            raise ValueError(
                "the paddle format needs each page's name, in UTF-8 and with no tab, line break, outer space "
                f"or row of numbers, got {brief(page.name)}"
            )
        regions = _regions(page, "transcription", marked_texts(page) or [""] * len(page))
        lines.append(f"{page.name}\t{_dumps(regions)}\n")
    return "".join(lines)


@contextlib.contextmanager
def _at(place: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, OverflowError) as error:
        raise FormatError(f"{place}: {error}") from None
    except RecursionError:
        raise FormatError(f"{place}: the JSON is nested too deeply") from None


def _loads(text: str, name_line: bool = False) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, " if name_line else ""
        near = text[error.pos : error.pos + 20]
        raise ValueError(f"{place}not valid JSON at {near!r}: {error.msg.removesuffix(' at')}") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    entry = dict(pairs)
    if len(entry) < len(pairs):
        raise ValueError(f"an object repeats a key: {brief([key for key, _ in pairs])}")
    return entry


def _field(entry: Any, key: str, kind: type, default: Any = ...) -> Any:
    if not isinstance(entry, dict):
        raise ValueError(f"expected an object with {key!r}, got {brief(entry)}")
    value = entry.get(key)
    if value is None and default is not ...:
        return default
    if type(value) is not kind and not (kind is float and type(value) is int):
        expected = {list: "a list", str: "a string", float: "a number", bool: "true or false"}[kind]
        raise ValueError(f"{key!r} must be {expected}, got {brief(value) if key in entry else 'none'}")
    return value


def _page(regions: list[Any], name: str) -> Page:
    quads, scores, texts, ignore = [], [], [], []
    for number, region in enumerate(regions, 1):
        with _at(f"region {number}"):
            quads.append(_corners(_field(region, "points", list)))
            scores.append(_field(region, "score" if "score" in region else "confidence", float, None))
            if (scores[-1] is None) != (scores[0] is None):
                raise ValueError("expected a 'score' in every region or in none")
            texts.append(_field(region, "text" if "text" in region else "transcription", str, None))
            ignore.append(_field(region, "ignore", bool, False))
    return Page(
        np.array(quads, np.float64),
        scores=None if None in scores else np.array(scores, np.float64),
        texts=None if texts.count(None) == len(texts) else [text or "" for text in texts],
        ignore=ignore,
        name=name,
    )


def _corners(points: list[Any]) -> list[Any]:
    pairs = all(isinstance(point, list) and len(point) == 2 for point in points)
    numbers = [value for point in points for value in point] if pairs else points
    if len(numbers) != 8 or not all(type(value) in (int, float) for value in numbers):
        raise ValueError(f"'points' must be four [x, y] corners, got {len(points)} items: {brief(points)}")
    return numbers


def _regions(page: Page, text_key: str, texts: list[str] | None) -> list[dict[str, Any]]:
    corners = np.array(plain_numbers(page.quads), object).reshape(-1, 4, 2).tolist()
    columns = {
        "points": corners,
        "score": None if page.scores is None else plain_numbers(page.scores),
        text_key: texts,
    }
    return [{key: values[row] for key, values in columns.items() if values} for row in range(len(page))]


def _dumps(value: Any) -> str:
    # A file name that is not UTF-8 has lone surrogates, which only JSON's escapes can hold.
    return json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace").decode()
