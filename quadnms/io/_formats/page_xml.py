"""PRImA's PAGE XML: text regions, their lines and their words. Any year's is read, and 2019's is written."""

import json
import re
from collections.abc import Iterator
from datetime import datetime, timezone
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from quadnms._page.text import block_text, nested_rows
from quadnms.io._json import errors_at
from quadnms.io._page import Page, brief, plain_numbers
from quadnms.io._source import Source
from quadnms.io._target import Target
from quadnms.io._xml import parse_xml, require_xml_text, to_xml

NAMESPACE = "http://schema.primaresearch.org/PAGE/gts/pagecontent/2019-07-15"
LEVELS = ("word", "line", "block")

#: Unless that is an image's name in a line of PaddleOCR's.
_XML_START = re.compile(r"\s*<(\?xml|!DOCTYPE|!--|(\w+:)?PcGts)(?![^\t\n]*\t\[[{\]])")
#: The schema has no flag for this, and leaves `custom` to its users. The syntax is Transkribus's.
_IGNORE = "ignore {value:true;}"
_UNREAD = re.compile("Baseline|Glyph|TextStyle|(?!Text).*Region")
_INCH: dict[str | None, float] = {"PPI": 1, "PPCM": 2.54}


class _Row(NamedTuple):
    element: Element
    line: int
    block: int


def recognise(source: Source) -> bool:
    """It takes any XML, to say what is wrong with that of another kind."""
    start = _start(source.content)
    return _XML_START.match(start) is not None or (source.file_name.endswith(".xml") and not start.strip())


def has_root(content: bytes) -> bool:
    return "PcGts" in _start(content)


def _start(content: bytes) -> str:
    return content[:4096].decode(json.detect_encoding(content), "ignore")


def read(source: Source) -> list[Page]:
    if not source.content and not source.format:  # ICDAR txt may be written under any name
        source.skip("any XML, since the file is empty", unit="page", alters=True)
        return [Page([], scores=[])]
    root = parse_xml(source)
    with errors_at(source.path):
        pages = root.findall("Page")
        if root.tag != "PcGts" or not pages:
            raise ValueError(f"expected PAGE XML, with a <Page> in <PcGts>, got XML of <{root.tag[:40]}>")
        return [_read_page(page, source) for page in pages]


def _read_page(page: Element, source: Source) -> Page:
    rows = list(_rows(page, source))
    elements = [row.element for row in rows]
    texts, confidences = list(map(_text, elements)), list(map(_confidences, elements))
    scores = [pair[0] if pair else None for pair in confidences]
    text_scores = [pair[1] for pair in confidences if len(pair) == 2]
    if None in scores:
        source.skip("scores that some regions lack", len(scores) - scores.count(None))
    for element in page.iter():
        if _UNREAD.fullmatch(element.tag):
            source.skip(f"<{element.tag}>", unit="element")
    height, width = (int(float(page.get(side) or 0)) for side in ("imageHeight", "imageWidth"))
    return Page(
        [],
        polygons=list(map(_outline, elements)),
        scores=None if None in scores else scores,
        texts=None if texts.count(None) == len(texts) else [text or "" for text in texts],
        ignore=[_IGNORE in element.get("custom", "") for element in elements],
        name=page.get("imageFilename", ""),
        line_ids=[row.line for row in rows] if any(element.tag == "Word" for element in elements) else None,
        block_ids=[row.block for row in rows],
        image_size=(height, width) if height and width else None,
        text_scores=text_scores if rows and len(text_scores) == len(rows) else None,
        angle=(45 - float(page.attrib["orientation"])) % 360 - 45 if page.get("orientation") else None,
        right_to_left=page.get("readingDirection") == "right-to-left",
        dpi=float(page.get("imageXResolution") or 0) * _INCH.get(page.get("imageResolutionUnit"), 0) or None,
    )


def _rows(page: Element, source: Source) -> Iterator[_Row]:
    """The elements of the finest level asked for, in reading order. One that is not divided stands whole."""
    level = source.level or "word"
    by_line = level != "block" and page.find(".//TextLine") is not None
    by_word = level == "word" and page.find(".//Word") is not None
    n_lines = n_blocks = 0
    for block in _blocks_in_order(page):
        lines = _parts(block, "TextLine", "block", source) if by_line else [block]
        words = [_parts(line, "Word", "line", source) if by_word else [line] for line in lines]
        for line in filter(None, words):
            yield from (_Row(word, n_lines, n_blocks) for word in line)
            n_lines += 1
        n_blocks += any(words)


def _parts(whole: Element, tag: str, level: str, source: Source) -> list[Element]:
    parts = _by_index(whole.findall(tag))
    if not parts and _text(whole) and whole.find("TextRegion") is None:
        return [whole]
    source.skip(f"{level}s' own outlines and attributes", unit=level)
    if parts and _text(whole) and not any(_text(inner) for part in parts for inner in part.iter()):
        source.skip(f"texts that only level={level} (--level) reads", unit=level, alters=True)
    return parts


def _blocks_in_order(page: Element) -> list[Element]:
    """A region that the reading order leaves out follows the one that holds it, or else comes last."""
    named = [name for order in page.findall("ReadingOrder") for name in _references(order)]
    ranks = {name: rank for rank, name in enumerate(dict.fromkeys(named))}

    def visit(parent: Element, inherited: int) -> Iterator[tuple[int, Element]]:
        for child in parent:
            if child.tag.endswith("Region") or child.tag == "TableCell":  # the latter is Transkribus's
                rank = ranks.get(child.get("id", ""), inherited)
                if child.tag in ("TextRegion", "TableCell"):
                    yield rank, child
                yield from visit(child, rank)

    return [block for _, block in sorted(visit(page, len(ranks)), key=lambda pair: pair[0])]


def _references(group: Element) -> Iterator[str]:
    if name := group.get("regionRef"):
        yield name
    for member in _by_index([child for child in group if "Group" in child.tag or "RegionRef" in child.tag]):
        yield from _references(member)


def _by_index(elements: list[Element]) -> list[Element]:
    if all("index" in element.attrib for element in elements):
        return sorted(elements, key=lambda element: int(element.attrib["index"]))
    return elements


def _text(element: Element) -> str | None:
    """Of several readings, that with the lowest index is the main one."""
    for reading in _by_index(element.findall("TextEquiv"))[:1]:
        return reading.findtext("Unicode") or reading.findtext("PlainText") or ""
    return None


def _confidences(element: Element) -> list[float]:
    """That of the outline and that of the text, as far as they are there. The first is the score."""
    holders = (*element.findall("Coords")[:1], *_by_index(element.findall("TextEquiv"))[:1])
    return [float(holder.attrib["conf"]) for holder in holders if "conf" in holder.attrib]


def _outline(element: Element) -> np.ndarray:
    points = "".join(coords.get("points", "") for coords in element.findall("Coords")[:1])
    # Until 2013, each point was an element.
    pairs = [pair.split(",") for pair in points.split()] or [
        [point.get("x", ""), point.get("y", "")] for point in element.findall("Coords/Point")
    ]
    with errors_at(f"{element.tag} {brief(element.get('id'))}"):
        if not pairs or any(len(pair) != 2 for pair in pairs):
            raise ValueError(f'expected Coords with points="x,y x,y ...", got {brief(points)}')
        return np.array(pairs, np.float64)


def dump(pages: list[Page], target: Target) -> str:
    (page,) = pages
    require_xml_text(page, target.format)
    height, width = target.image_size(page)
    root = Element("PcGts", xmlns=NAMESPACE)
    metadata = SubElement(root, "Metadata")
    now = datetime.now(timezone.utc).isoformat(timespec="seconds")
    for tag, text in (("Creator", "quadnms"), ("Created", now), ("LastChange", now)):
        SubElement(metadata, tag).text = text
    sheet = SubElement(root, "Page", imageFilename=page.name, imageWidth=str(width), imageHeight=str(height))
    if page.angle is not None:  # the schema's is the clockwise turn that levels the page
        sheet.set("orientation", str(180 - (page.angle + 180) % 360))
    if page.right_to_left:
        sheet.set("readingDirection", "right-to-left")
    if page.dpi:
        sheet.attrib |= dict.fromkeys(("imageXResolution", "imageYResolution"), str(page.dpi))
        sheet.set("imageResolutionUnit", "PPI")
    blocks = nested_rows(page).values()
    if blocks:  # the schema allows no empty group
        order = SubElement(SubElement(sheet, "ReadingOrder"), "OrderedGroup", id="order")
        for index in range(len(blocks)):
            SubElement(order, "RegionRefIndexed", index=str(index), regionRef=f"r{index}")
    writer = _Writer(page, target)
    for index, lines in enumerate(blocks):
        writer.add_block(sheet, f"r{index}", lines)
    return to_xml(root)


class _Writer:
    """Turns rows into elements. What holds several rows gets their convex hull, and their texts joined."""

    def __init__(self, page: Page, target: Target) -> None:
        self.page, self.outlines = page, target.whole_pixels(page).split()
        self.scores, self.text_scores = (
            None if scores is None else plain_numbers(scores)
            for scores in map(target.unit_scores, (page.scores, page.text_scores))
        )

    def add_block(self, sheet: Element, name: str, lines: list[list[int]]) -> None:
        block = self._add_hull(sheet, "TextRegion", name, [row for rows in lines for row in rows])
        for index, rows in enumerate(lines):
            line_name = f"{name}l{index}"
            if self.page.line_ids is None:
                self._add_row(block, "TextLine", line_name, rows[0])
                continue
            line = self._add_hull(block, "TextLine", line_name, rows)
            for place, row in enumerate(rows):
                self._add_row(line, "Word", f"{line_name}w{place}", row)
            if self.page.texts:
                self._add_text(line, [rows])
        if self.page.texts:
            self._add_text(block, lines)

    def _add_row(self, parent: Element, tag: str, name: str, row: int) -> None:
        element = SubElement(parent, tag, id=name)
        coords = SubElement(element, "Coords", points=_points(self.outlines[row]))
        if self.scores:
            coords.set("conf", str(self.scores[row]))
        if self.page.ignore[row]:
            element.set("custom", _IGNORE)
        if self.page.texts or self.text_scores:
            reading = self._add_text(element, [[row]])
            if self.text_scores:
                reading.set("conf", str(self.text_scores[row]))

    def _add_hull(self, parent: Element, tag: str, name: str, rows: list[int]) -> Element:
        import shapely

        points = np.concatenate([self.outlines[row] for row in rows])
        hull = shapely.get_coordinates(shapely.multipoints(points).convex_hull)[:0:-1]
        element = SubElement(parent, tag, id=name)
        SubElement(element, "Coords", points=_points(hull.astype(np.int64) if len(hull) > 2 else points))
        return element

    def _add_text(self, element: Element, lines: list[list[int]]) -> Element:
        reading = SubElement(element, "TextEquiv")
        SubElement(reading, "Unicode").text = block_text(self.page, lines)
        return reading


def _points(outline: np.ndarray) -> str:
    return " ".join(f"{x},{y}" for x, y in outline.tolist())
