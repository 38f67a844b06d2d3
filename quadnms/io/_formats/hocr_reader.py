"""hOCR as engines write it. It is HTML, and often not well-formed XML."""

import math
import re
from dataclasses import dataclass, field
from html.parser import HTMLParser
from typing import Any

import numpy as np

from quadnms.io._json import errors_at
from quadnms.io._nested import FIGURE, Part, box, commonest, nested_page
from quadnms.io._page import FormatError, Page, brief
from quadnms.io._source import Source, start_of

_PAGE, _BLOCK, _LINE, _WORD = range(4)
_KINDS = {"ocr_photo": FIGURE, "ocr_image": FIGURE, "ocr_linedrawing": FIGURE, "ocr_table": "table"}
_KINDS |= {"ocr_title": "title"}
#: Tesseract gives the last three to lines. Where one holds lines, it is left empty and dropped.
_LINES = ("ocr_line", "ocrx_line", "ocr_header", "ocr_caption", "ocr_textfloat")
_DEPTHS = {"ocr_page": _PAGE, "ocrx_word": _WORD, "ocr_word": _WORD} | dict.fromkeys(_LINES, _LINE)
_DEPTHS |= dict.fromkeys(("ocr_carea", "ocr_par", "ocrx_block", *_KINDS), _BLOCK)

_START = re.compile(
    r"\s*<(?![^\t\n]*\t\[[{\]])(?!.*PcGts).*?=\s*[\"']?(ocr-system|[\w ]{0,40}\bocrx?_(page|line|word))",
    re.DOTALL,
)
_PROPERTY = re.compile(r'(\w+)\s+((?:"[^"]*"|[^;])*)')
#: The ids under which Tesseract lists the readings that it did not choose.
_ALTERNATIVES = ("lstm_choices", "timestep", "symbol")


@dataclass
class _Open:
    """An element whose end is still to come."""

    tag: str
    #: The page, block, line and word that it is in or is, as far as there are any.
    path: tuple[Part, ...] = ()
    angle: float = 0
    right_to_left: bool = False
    hidden: bool = False


@dataclass
class _Sheet(Part):
    facts: dict[str, Any] = field(default_factory=dict)
    #: The angle and the direction at each line and word.
    angles: list[float] = field(default_factory=list)
    directions: list[bool] = field(default_factory=list)


def recognise(source: Source) -> bool:
    return _START.match(start_of(source.content, 65536)) is not None or source.file_name.endswith(".hocr")


def read(source: Source) -> list[Page]:
    parser = _Parser()
    try:
        parser.feed(source.text)
        parser.close()
    except FormatError:
        raise
    except (ValueError, AssertionError) as error:  # the latter is html.parser's, for a bad declaration
        raise source.error(parser.getpos()[0], str(error)) from None
    with errors_at(source.path):
        if parser.stack[-1].path:
            raise ValueError("the file is cut short: it ends inside a page")
        if not parser.sheets and parser.system != "quadnms":
            raise ValueError('expected hOCR, with an element of class="ocr_page"')
        return [_page(sheet, parser.system, source) for sheet in parser.sheets]


def _page(sheet: _Sheet, system: str, source: Source) -> Page:
    if system != "quadnms":  # whose white space is all the user's
        for block in sheet.parts:
            block.text = " ".join(block.text.split())
            block.parts = [line for line in block.parts if _tidy(line)]
    for part in (part for block in sheet.parts for part in (block, *block.parts)):
        if part.parts and part.text.strip():
            source.skip("text between words or lines", unit="place", alters=True, at=brief(part.text))
    if system.startswith("ocropus") and sheet.outline is None:
        _turn_over([line for block in sheet.parts for line in block.parts], source)
    return nested_page(
        sheet.parts,
        source.level,
        source.skip,
        angle=commonest(sheet.angles) or None,
        right_to_left=commonest(sheet.directions),
        **sheet.facts,
    )


def _tidy(line: Part) -> bool:
    """Take the markup's white space out of a line, and say whether anything is left."""
    for word in line.parts:  # whose letters may each be on a line of the file
        word.text = re.sub(r"\s+", lambda gap: "" if "\n" in gap[0] else " ", word.text).strip()
    # Tesseract has a blank word for each picture and rule.
    line.parts = [word for word in line.parts if word.text]
    line.text = " ".join(line.text.split())
    return bool(line.parts or line.text)


def _turn_over(lines: list[Part], source: Source) -> None:
    """Some releases of ocropy measure y from the bottom, under the same name as those that do not."""
    outlines = [line.outline for line in lines if line.outline is not None]
    if np.sign(np.diff([outline[0, 1] for outline in outlines])).sum() >= 0:
        return
    if source.image_size is None:
        raise ValueError(
            "ocropy measured these boxes from the bottom of the image, and gives no height: pass "
            "image_size= (--image-size or --images)"
        )
    for outline in outlines:
        outline[:, 1] = source.image_size[0] - outline[::-1, 1]


class _Parser(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.sheets: list[_Sheet] = []
        self.stack = [_Open("")]
        self.system = ""

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given, outer = {key: value or "" for key, value in attrs}, self.stack[-1]
        if given.get("name") == "ocr-system":
            self.system = given.get("content", "").lower()
        if tag in ("br", "meta", "img", "hr", "link"):  # which have no end
            self.handle_data("\n" * (tag == "br"))
            return
        hidden = tag in ("del", "script", "style") or (
            len(outer.path) > _WORD and given.get("id", "").startswith(_ALTERNATIVES)
        )
        right_to_left = given["dir"] == "rtl" if "dir" in given else outer.right_to_left
        element = _Open(tag, outer.path, outer.angle, right_to_left, outer.hidden or hidden)
        self.stack.append(element)
        name = next((name for name in given.get("class", "").split() if name in _DEPTHS), None)
        if name and not element.hidden and len(outer.path) <= _WORD:  # Tesseract 3.00 nests a word in a word
            self._begin(element, name, dict(_PROPERTY.findall(given.get("title", ""))))

    def handle_endtag(self, tag: str) -> None:
        """It also ends what was left open inside. The search is bounded, so that stray ends cost little."""
        for depth, element in enumerate(reversed(self.stack[-64:]), 1):
            if element.tag == tag:
                del self.stack[-depth:]
                return

    def handle_data(self, data: str) -> None:
        element = self.stack[-1]
        if len(element.path) > _BLOCK and not element.hidden:
            part = element.path[-1]
            if data.strip() or (not part.parts and len(element.path) > _LINE):
                part.text += data

    def _begin(self, element: _Open, name: str, title: dict[str, str]) -> None:
        depth = _DEPTHS[name]
        if "textangle" in title:  # which is anticlockwise
            element.angle = (45 - _numbers(title, "textangle", 1)[0]) % 360 - 45
        outline = None
        if "poly" in title and len(points := _numbers(title, "poly")) >= 6 and len(points) % 2 == 0:
            outline = np.reshape(points, (-1, 2))
        elif "bbox" in title:
            left, top, right, bottom = _numbers(title, "bbox", 4)
            outline = box(left, top, right, bottom, element.angle)
        if depth == _PAGE or not self.sheets:
            self.sheets.append(_Sheet(outline, facts=_facts(title)) if depth == _PAGE else _Sheet())
        sheet = self.sheets[-1]
        path = [sheet, *element.path[1:depth]]
        while len(path) <= depth:
            # Neighbours with no line or block around them share one.
            siblings = path[-1].parts
            if len(path) == depth or not siblings or siblings[-1].outline is not None:
                siblings.append(Part())
            path.append(siblings[-1])
        if depth != _PAGE:
            path[-1].outline = outline
            path[-1].kind = _KINDS.get(name, path[-1].kind)
        if depth == _BLOCK and len(element.path) > _BLOCK and name not in _KINDS:
            outer = element.path[_BLOCK]  # its paragraphs take its place
            path[-1].kind, outer.outline = outer.kind, None
        if depth >= _LINE:
            sheet.angles.append(element.angle)
            sheet.directions.append(element.right_to_left)
            if "x_wconf" in title:
                path[-1].text_score = _numbers(title, "x_wconf", 1)[0] / 100
        element.path = tuple(path)


def _facts(title: dict[str, str]) -> dict[str, Any]:
    name = (title.get("image") or title.get("file", "")).strip().strip('"')
    facts: dict[str, Any] = {"name": "" if name in ("unknown", "stdin") else name}
    if "bbox" in title and min(size := _numbers(title, "bbox", 4)[:1:-1]) >= 1:
        facts["image_size"] = tuple(map(round, size))
    if "scan_res" in title:
        facts["dpi"] = next(iter(_numbers(title, "scan_res")), 0) or None
    return facts


def _numbers(title: dict[str, str], key: str, count: int | None = None) -> list[float]:
    try:
        numbers = list(map(float, title[key].split()))
    except ValueError:
        numbers = [math.nan]
    if not all(map(math.isfinite, numbers)) or len(numbers) != (count or len(numbers)):
        raise ValueError(f"expected {count or 'only'} numbers after {key}, got {brief(title[key])}")
    return numbers
