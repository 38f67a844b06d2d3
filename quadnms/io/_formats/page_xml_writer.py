"""Writing PAGE XML, in the schema of 2019."""

import re
from datetime import datetime, timezone
from itertools import groupby
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from quadnms._page.parts import TEXT
from quadnms._page.text import block_text, nested_rows
from quadnms.io._formats.page_xml import IGNORE, TABLE
from quadnms.io._page import Page, plain_numbers
from quadnms.io._target import Target
from quadnms.io._xml import require_xml_text, to_xml

NAMESPACE = "http://schema.primaresearch.org/PAGE/gts/pagecontent/2019-07-15"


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
    blocks = nested_rows(page)
    if blocks:  # the schema allows no empty group
        order = SubElement(SubElement(sheet, "ReadingOrder"), "OrderedGroup", id="order")
        for index in range(len(blocks)):
            SubElement(order, "RegionRefIndexed", index=str(index), regionRef=f"r{index}")
    writer = _Writer(page, target)
    for index, (block, lines) in enumerate(blocks.items()):
        kind = page.blocks.kinds[block] if page.blocks else TEXT
        if page.cells is not None and block in page.cells.block_ids:
            region, implied = writer.add_table(sheet, f"r{index}", block, lines), TABLE
        else:
            region, implied = writer.add_hull(sheet, "TextRegion", f"r{index}", lines), TEXT
            writer.add_lines(region, lines)
        if kind != implied and re.fullmatch(r"\w[\w :-]*", kind):
            region.set("custom", f"structure {{type:{kind};}}")
        elif kind != implied:
            target.lose("kinds of blocks that are no plain words", unit="block")
    kinds = page.blocks.kinds if page.blocks else []
    empty = sum(kind != TEXT and block not in blocks for block, kind in enumerate(kinds))
    target.lose("blocks without regions, such as figures", empty, unit="block")
    return to_xml(root)


class _Writer:
    """Turns rows into elements. What holds several rows gets their convex hull, and their texts joined."""

    def __init__(self, page: Page, target: Target) -> None:
        self.page, self.outlines = page, target.whole_pixels(page).split()
        self.scores, self.text_scores = (
            None if scores is None else plain_numbers(scores)
            for scores in map(target.unit_scores, (page.scores, page.text_scores))
        )

    def add_table(self, sheet: Element, name: str, block: int, lines: list[list[int]]) -> Element:
        """A line that runs through several cells is cut, and `custom` tells how its parts go together."""
        cells, cell_ids, blocks = self.page.cells, self.page.cell_ids, self.page.blocks
        assert cells is not None and cell_ids is not None and blocks is not None
        own = np.flatnonzero(cells.block_ids == block).tolist()
        pieces: dict[int, dict[str, list[int]]] = {cell: {} for cell in own}
        for index, line in enumerate(lines):
            for part, (cell, rows) in enumerate(groupby(line, cell_ids.item)):
                pieces.setdefault(cell, {})[f"tableLine {{index:{index}; part:{part};}}"] = list(rows)
        _, n_rows, _, n_columns = map(str, cells.spans[own].max(0))
        table = _add(sheet, "TableRegion", name, blocks.quads[block])
        table.attrib |= {"rows": n_rows, "columns": n_columns}
        for cell, parts in pieces.items():
            if cell < 0:  # what lies in the table and in none of its cells
                region = self.add_hull(table, "TextRegion", f"{name}rest", [*parts.values()])
            else:
                region = _add(table, "TextRegion", f"{name}c{cell}", cells.quads[cell])
                top, bottom, left, right = cells.spans[cell]
                role = {
                    "rowIndex": top,
                    "columnIndex": left,
                    "rowSpan": bottom - top,
                    "colSpan": right - left,
                }
                SubElement(SubElement(region, "Roles"), "TableCellRole", {k: str(role[k]) for k in role})
            self.add_lines(region, [*parts.values()])
            for element, mark in zip(region.findall("TextLine"), parts, strict=True):
                element.set("custom", f"{mark} {element.get('custom', '')}".strip())
        return table

    def add_lines(self, block: Element, lines: list[list[int]]) -> None:
        for index, rows in enumerate(lines):
            line_name = f"{block.get('id')}l{index}"
            if self.page.line_ids is None:
                self._add_row(block, "TextLine", line_name, rows[0])
                continue
            line = self.add_hull(block, "TextLine", line_name, [rows])
            for place, row in enumerate(rows):
                self._add_row(line, "Word", f"{line_name}w{place}", row)
            if self.page.texts:
                self._add_text(line, [rows])
        if self.page.texts:
            self._add_text(block, lines)

    def _add_row(self, parent: Element, tag: str, name: str, row: int) -> None:
        element = _add(parent, tag, name, self.outlines[row])
        if self.scores:
            element[0].set("conf", str(self.scores[row]))
        if self.page.ignore[row]:
            element.set("custom", IGNORE)
        if self.page.texts or self.text_scores:
            reading = self._add_text(element, [[row]])
            if self.text_scores:
                reading.set("conf", str(self.text_scores[row]))

    def add_hull(self, parent: Element, tag: str, name: str, lines: list[list[int]]) -> Element:
        import shapely

        points = np.concatenate([self.outlines[row] for rows in lines for row in rows])
        hull = shapely.get_coordinates(shapely.multipoints(points).convex_hull)[:0:-1]
        return _add(parent, tag, name, hull if len(hull) > 2 else points)

    def _add_text(self, element: Element, lines: list[list[int]]) -> Element:
        reading = SubElement(element, "TextEquiv")
        SubElement(reading, "Unicode").text = block_text(self.page, lines)
        return reading


def _add(parent: Element, tag: str, name: str, outline: np.ndarray) -> Element:
    element = SubElement(parent, tag, id=name)
    points = np.rint(outline).clip(0).astype(np.int64).tolist()
    SubElement(element, "Coords", points=" ".join(f"{x},{y}" for x, y in points))
    return element
