"""Reading PRImA's PAGE XML, of any year: text regions and tables' cells, their lines and their words."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

import numpy as np

from quadnms._page.parts import TEXT, Blocks, Cells
from quadnms._page.text import join_words
from quadnms.io._json import errors_at, filled_scores, filled_texts
from quadnms.io._nested import as_quad, bounds
from quadnms.io._page import Page, brief
from quadnms.io._source import Source, start_of
from quadnms.io._xml import parse_xml

TABLE = "table"
LEVELS = ("word", "line", "block")

#: Unless that is an image's name in a line of PaddleOCR's.
_XML_START = re.compile(r"\s*<(\?xml|!DOCTYPE|!--|(\w+:)?PcGts)(?![^\t\n]*\t\[[{\]])")
#: The schema has no flag for this, and leaves `custom` to its users. The syntax is Transkribus's.
IGNORE = "ignore {value:true;}"
_UNREAD = re.compile("Baseline|Glyph|TextStyle|(?!Text|Table).*Region")
_PARTS = {"TextRegion": "TextLine", "TableCell": "TextLine", "TextLine": "Word", "Word": "Glyph"}
#: An attribute of ours, for a part's share of a text that only its whole has.
_HANDED_DOWN = "handed down"
_INCH: dict[str | None, float] = {"PPI": 1, "PPCM": 2.54}


class _Row(NamedTuple):
    element: Element
    outline: np.ndarray
    ignored: bool
    line: Any
    region: Element
    #: The region's table if it has cells, or else the region.
    block: Element


def recognise(source: Source) -> bool:
    """It takes any XML, to say what is wrong with that of another kind."""
    start = start_of(source.content)
    return _XML_START.match(start) is not None or (source.file_name.endswith(".xml") and not start.strip())


def read(source: Source) -> list[Page]:
    root = parse_xml(source)
    with errors_at(source.path):
        pages = root.findall("Page")
        if root.tag != "PcGts" or not pages:
            raise ValueError(f"expected PAGE XML, with a <Page> in <PcGts>, got XML of <{root.tag[:40]}>")
        if root.findtext("Metadata/Creator") != "quadnms":  # Tesseract ends a paragraph's last line with one
            for text in root.iter("Unicode"):
                text.text = (text.text or "").rstrip("\n")
        return [_read_page(page, source) for page in pages]


def _read_page(page: Element, source: Source) -> Page:
    regions = _regions_in_order(page)
    rows = _rows(page, regions, source)
    readings = [_by_index(row.element.findall("TextEquiv"))[:1] for row in rows]
    scores = [_confidence(row.element.findall("Coords")) for row in rows]
    text_scores = list(map(_confidence, readings))
    if scores.count(None) == len(scores):
        scores, text_scores = text_scores, [None]
    for element in page.iter():
        if _UNREAD.fullmatch(element.tag):
            source.skip(f"<{element.tag}>", unit="element")
    lines: dict[Any, int] = {}
    line_ids = [lines.setdefault(row.line, len(lines)) for row in rows]
    height, width = (int(float(page.get(side) or 0)) for side in ("imageHeight", "imageWidth"))
    return Page(
        [],
        polygons=[row.outline for row in rows],
        scores=filled_scores(scores, source.skip),
        texts=filled_texts([_text(row.element) for row in rows]),
        ignore=[row.ignored for row in rows],
        name=page.get("imageFilename", ""),
        line_ids=line_ids if any(row.element.tag == "Word" for row in rows) else None,
        image_size=(height, width) if height and width else None,
        text_scores=filled_scores(text_scores, source.skip),
        angle=(45 - float(page.attrib["orientation"])) % 360 - 45 if page.get("orientation") else None,
        right_to_left=page.get("readingDirection") == "right-to-left",
        dpi=float(page.get("imageXResolution") or 0) * _INCH.get(page.get("imageResolutionUnit"), 0) or None,
        **_parts(rows, regions),
    )


def _rows(page: Element, regions: dict[Element, Element], source: Source) -> list[_Row]:
    """The elements of the finest level asked for, in reading order. One that is not divided stands whole."""
    level = source.level or "word"
    by_line = level != "block" and page.find(".//TextLine") is not None
    by_word = level == "word" and page.find(".//Word") is not None
    blocks: dict[Element, list[tuple[tuple[int, ...], _Row]]] = {}
    for region, block in regions.items():
        for line in _divide(region, "block", source) if by_line else [region]:
            cut = re.search(r"tableLine {index:(\d+); part:(\d+);}", line.get("custom", ""))
            place = tuple(map(int, cut.groups())) if cut else ()
            unplaced = line.find("Word") is not None and line.find("Word/Coords") is None
            for word in _divide(line, "line", source) if by_word and not unplaced else [line]:
                if (outline := _outline(word)) is None:
                    source.skip("elements without an outline", alters=True, at=_name(word))
                    continue
                ignored = any(IGNORE in whole.get("custom", "") for whole in (block, region, line))
                ignored |= _is_ignored(word, source)
                row = _Row(word, outline, ignored, (block, place[0]) if cut else line, region, block)
                blocks.setdefault(block, []).append((place, row))
    return [row for own in blocks.values() for _, row in sorted(own, key=lambda pair: pair[0])]


def _divide(whole: Element, level: str, source: Source) -> list[Element]:
    parts, text = _children(whole), _own_text(whole)
    if not parts or whole.tag == "Word":
        return [whole] if text and whole.find("TextRegion") is None else []
    source.skip(f"{level}s' own outlines and attributes", unit=level)
    if text and not any(map(_text, parts)):
        pieces = text.split() if level == "line" else text.split("\n")
        if len(pieces) != len(parts):
            source.skip(f"texts that only level={level} (--level) reads", unit=level, alters=True)
        for part, piece in zip(parts, pieces, strict=True) if len(pieces) == len(parts) else ():
            part.set(_HANDED_DOWN, piece)
    return parts


def _parts(rows: list[_Row], regions: dict[Element, Element]) -> dict[str, Any]:
    """The ids of blocks, and the blocks and cells themselves if the page has more than paragraphs."""
    ids = {block: number for number, block in enumerate(dict.fromkeys(row.block for row in rows))}
    parts: dict[str, Any] = {"block_ids": [ids[row.block] for row in rows]}
    kinds = list(map(_kind, ids))
    spans = {cell: span for cell, block in regions.items() if block in ids and (span := _span(cell))}
    if cells := {cell: n for n, cell in enumerate(cell for cell in spans if _outline(cell) is not None)}:
        columns = zip(*((_quad(cell), ids[regions[cell]], spans[cell]) for cell in cells), strict=True)
        parts["cells"] = Cells(*map(np.array, columns))
        parts["cell_ids"] = [cells.get(row.region, -1) for row in rows]
    if cells or set(kinds) - {TEXT}:
        parts["blocks"] = Blocks(np.array(list(map(_quad, ids))), kinds)
    return parts


def _kind(block: Element) -> str:
    """Transkribus and eScriptorium keep it in `custom`, where it may be any word."""
    custom = re.search("structure {type:([^;}]+)", block.get("custom", ""))
    kind = custom[1] if custom else TABLE if block.tag == "TableRegion" else block.get("type", TEXT)
    return TEXT if kind == "paragraph" else kind


def _span(region: Element) -> tuple[int, int, int, int] | None:
    """Of a cell, which is the schema's role or Transkribus's own element."""
    role = next(iter(region.findall("Roles/TableCellRole")), region).attrib
    top, left = role.get("rowIndex", role.get("row")), role.get("columnIndex", role.get("col"))
    if top is None or left is None:
        return None
    height, width = (max(int(role.get(key, 1)), 1) for key in ("rowSpan", "colSpan"))
    return int(top), int(top) + height, int(left), int(left) + width


def _regions_in_order(page: Element) -> dict[Element, Element]:
    """Each text region, and its block. One that the order leaves out follows its parent, or comes last."""
    named = [name for order in page.findall("ReadingOrder") for name in _references(order)]
    ranks = {name: rank for rank, name in enumerate(dict.fromkeys(named))}

    def visit(parent: Element, inherited: int) -> Iterator[tuple[int, Element, Element]]:
        has_cells = parent.tag == "TableRegion" and any(map(_span, parent))
        for child in parent:
            if child.tag.endswith("Region") or child.tag == "TableCell":
                rank = ranks.get(child.get("id", ""), inherited)
                if child.tag in _PARTS:
                    yield rank, child, parent if has_cells else child
                yield from visit(child, rank)

    return {region: block for _, region, block in sorted(visit(page, len(ranks)), key=lambda item: item[0])}


def _references(group: Element) -> Iterator[str]:
    if name := group.get("regionRef"):
        yield name
    for member in _by_index([child for child in group if "Group" in child.tag or "RegionRef" in child.tag]):
        yield from _references(member)


def _by_index(elements: list[Element]) -> list[Element]:
    if all("index" in element.attrib for element in elements):
        return sorted(elements, key=lambda element: int(element.attrib["index"]))
    return elements


def _children(element: Element) -> list[Element]:
    return _by_index(element.findall(_PARTS.get(element.tag, "Glyph")))


def _own_text(element: Element) -> str | None:
    """Of several readings, that with the lowest index is the main one."""
    for reading in _by_index(element.findall("TextEquiv"))[:1]:
        return reading.findtext("Unicode") or reading.findtext("PlainText") or element.get(_HANDED_DOWN, "")
    return element.get(_HANDED_DOWN)


def _text(element: Element) -> str | None:
    """Its own, or else that of its parts: Transkribus leaves a region's empty."""
    own = _own_text(element)
    parts = [] if own else list(filter(None, map(_text, _children(element))))
    join: Any = {"Word": "".join, "TextLine": join_words}.get(element.tag, "\n".join)
    return join(parts) if parts else own


def _is_ignored(element: Element, source: Source) -> bool:
    if IGNORE in element.get("custom", ""):
        return True
    flags = [_is_ignored(part, source) for part in _children(element)]
    source.skip("that a part of a region is ignored", any(flags) and not all(flags))
    return any(flags) and all(flags)


def _confidence(holders: list[Element]) -> float | None:
    return float(holders[0].attrib["conf"]) if holders and "conf" in holders[0].attrib else None


def _outline(element: Element) -> np.ndarray | None:
    """Without three points of its own, an element has the box around its parts."""
    points = "".join(coords.get("points", "") for coords in element.findall("Coords")[:1])
    # Until 2013, each point was an element.
    pairs = [pair.split(",") for pair in points.split()] or [
        [point.get("x", ""), point.get("y", "")] for point in element.findall("Coords/Point")
    ]
    with errors_at(_name(element)):
        if any(len(pair) != 2 for pair in pairs):
            raise ValueError(f'expected Coords with points="x,y x,y ...", got {brief(points)}')
        if len(pairs) > 2:
            return np.array(pairs, np.float64)
    inner = (part for part in element if part.tag in (*_PARTS, "Glyph"))
    parts = [outline for outline in map(_outline, inner) if outline is not None]
    return bounds(np.vstack(parts)) if parts else None


def _quad(element: Element) -> np.ndarray:
    outline = _outline(element)
    assert outline is not None
    return as_quad(outline)


def _name(element: Element) -> str:
    return f"{element.tag} {brief(element.get('id'))}"
