"""The Library of Congress's ALTO. Versions 2 to 4 are read, and 4 is written."""

import math
import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from quadnms._page.parts import TEXT
from quadnms._page.text import join_words, nested_rows
from quadnms.io._formats.hocr import word_scores
from quadnms.io._json import errors_at
from quadnms.io._nested import FIGURE, Part, box, commonest, nested_page
from quadnms.io._page import Page, brief, plain_numbers
from quadnms.io._source import Source, start_of
from quadnms.io._target import Target
from quadnms.io._xml import parse_xml, require_xml_text, to_xml

NAMESPACE = "http://www.loc.gov/standards/alto/ns-v4#"

_ROOT = re.compile(r"\s*(<[?!](?:[^<]|<(?=[?!]))*)?<(\w+:)?alto[\s>]")
_PER_INCH = {"mm10": 254, "inch1200": 1200}
_BOX = ("HPOS", "VPOS", "WIDTH", "HEIGHT")


def recognise(source: Source) -> bool:
    start = re.sub(r"(?s)<!--.*?-->", "", start_of(source.content))
    return _ROOT.match(start) is not None or source.file_name.endswith(".alto")


def read(source: Source) -> list[Page]:
    root = parse_xml(source)
    with errors_at(source.path):
        sheets = root.findall("Layout/Page")
        if root.tag != "alto" or not sheets:
            raise ValueError(f"expected ALTO, with a <Page> in <alto>, got XML of <{root.tag[:40]}>")
        reader = _Reader(root, source)
        return list(map(reader.page, sheets))


class _Reader:
    def __init__(self, root: Element, source: Source) -> None:
        self.source, self.scale = source, np.ones(2)
        self.name = root.findtext("Description/sourceImageInformation/fileName", "").strip()
        self.unit = root.findtext("Description/MeasurementUnit", "").strip() or "mm10"  # version 2's default
        if self.unit != "pixel" and self.unit not in _PER_INCH:
            raise ValueError(f"expected the unit pixel, mm10 or inch1200, got {brief(self.unit)}")
        # The schema has no place for the resolution. This is where the Library's own newspapers keep it.
        settings = " ".join(step.text or "" for step in root.iter("processingStepSettings"))
        self.dpi = float(found[1]) if (found := re.search(r"xdpi:\s*(\d+(\.\d+)?)", settings)) else None
        self.tesseract = any("tesseract" in (name.text or "") for name in root.iter("softwareName"))
        tags = [tag for tag in root.findall("Tags/*") if tag.get("TYPE") not in ("language", "split")]
        self.labels = {tag.get("ID"): tag.get("LABEL") for tag in tags}
        # Of several orders, the first is the main one.
        order = root.findall("ReadingOrder//OrderedGroup")[:1]
        names = [name for group in order for item in group.iter() for name in item.get("REF", "").split()]
        self.ranks: dict[str | None, int] = {name: rank for rank, name in enumerate(dict.fromkeys(names))}

    def page(self, sheet: Element) -> Page:
        size, dpi = self._measure(sheet)
        found = sorted(self._blocks(sheet, TEXT), key=lambda pair: self._rank(pair[0]))
        texts = [(block, line) for block, _ in found for line in block.findall("TextLine")]
        return nested_page(
            [self._block(block, kind, sheet) for block, kind in found],
            self.source.level,
            self.source.skip,
            name=self.name,
            image_size=size,
            dpi=dpi,
            angle=commonest(_angle(block, sheet) for block, _ in texts) or None,
            right_to_left=commonest(
                block.get("BASEDIRECTION", line.get("BASEDIRECTION")) == "rtl" for block, line in texts
            ),
        )

    def _measure(self, sheet: Element) -> tuple[tuple[int, int] | None, float | None]:
        """Set the scale, and return the image's size and resolution."""
        extent, dpi = np.array([_number(sheet, side) or 0 for side in _BOX[2:]]), self.dpi
        if self.unit != "pixel":
            if self.source.image_size and extent.min() > 0:
                self.scale = self.source.image_size[::-1] / extent
                dpi = float(self.scale[0]) * _PER_INCH[self.unit]
            elif dpi:
                self.scale = np.full(2, dpi / _PER_INCH[self.unit])
            elif extent.min() > 0:
                raise ValueError(
                    f"the coordinates are in {self.unit}, not pixels, so pass image_size= (--image-size or "
                    f"--images). The page is {extent[0]:g} wide and {extent[1]:g} high"
                )
            else:
                raise ValueError(f"the coordinates are in {self.unit}, and <Page> has no WIDTH and HEIGHT")
        width, height = map(round, (extent * self.scale).tolist())
        return (height, width) if min(height, width) > 0 else None, dpi or None

    def _rank(self, element: Element) -> float:
        """What the reading order does not name, even in part, comes last."""
        return min(self.ranks.get(inner.get("ID"), math.inf) for inner in element.iter()) if self.ranks else 0

    def _blocks(self, parent: Element, inherited: str) -> Iterator[tuple[Element, str]]:
        for child in parent:
            labels = filter(None, map(self.labels.get, child.get("TAGREFS", "").split()))
            kind = next(labels, child.get("TYPE")) or (FIGURE if child.tag == "Illustration" else inherited)
            if child.tag in ("TextBlock", "Illustration"):
                yield child, kind
            elif child.tag == "GraphicalElement":
                self.source.skip("<GraphicalElement>", unit="element")
            else:
                yield from self._blocks(child, kind)

    def _block(self, block: Element, kind: str, sheet: Element) -> Part:
        angle = _angle(block, sheet)
        lines = [self._line(line, angle) for line in sorted(block.findall("TextLine"), key=self._rank)]
        return Part(self._outline(block, angle), parts=list(filter(None, lines)), kind=kind)

    def _line(self, line: Element, angle: float) -> Part | None:
        words, strings = [], line.findall("String")
        for child in line:
            if child.tag == "String":
                words.append(
                    Part(self._outline(child, angle), child.get("CONTENT", ""), _number(child, "WC"))
                )
            elif child.tag == "HYP" and words:
                words[-1].text += child.get("CONTENT", "-")
        # Tesseract has a blank word for each picture and rule.
        if self.tesseract and not (words := [word for word in words if word.text.strip()]):
            return None
        self.source.skip("baselines", "BASELINE" in line.attrib, unit="line")
        outline = self._outline(line, angle)
        # ALTO has no other way to give a line its text than as one word that fills it.
        if (
            len(strings) == 1
            and strings[0].find("Shape") is None
            and all(strings[0].get(key) in (None, line.get(key)) for key in _BOX)
        ):
            return Part(outline, words[0].text, words[0].text_score)
        return Part(outline, parts=words)

    def _outline(self, element: Element, angle: float) -> np.ndarray | None:
        for polygon in element.findall("Shape/Polygon")[:1]:
            with errors_at(f"the POINTS of {element.tag} {brief(element.get('ID'))}"):
                points = np.array(re.findall(r"[^\s,()]+", polygon.get("POINTS", "")), float).reshape(-1, 2)
            if len(points) >= 3:
                return points * self.scale
        left, top, width, height = (_number(element, key) for key in _BOX)
        if left is None or top is None or width is None or height is None:
            return None
        return box(left, top, left + width, top + height, angle) * self.scale


def _angle(block: Element, sheet: Element) -> float:
    """ALTO's is anticlockwise."""
    return (45 - (_number(block if "ROTATION" in block.attrib else sheet, "ROTATION") or 0)) % 360 - 45


def _number(element: Element, key: str) -> float | None:
    if not (text := element.get(key)):
        return None
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise ValueError(
            f"{element.tag} {brief(element.get('ID'))}: {key} must be a number, got {brief(text)}"
        )
    return number


def dump(pages: list[Page], target: Target) -> str:
    if not pages:
        raise ValueError("the alto format holds one page or more, got 0")
    root = Element("alto", xmlns=NAMESPACE)
    description = SubElement(root, "Description")
    SubElement(description, "MeasurementUnit").text = "pixel"
    SubElement(SubElement(description, "sourceImageInformation"), "fileName").text = pages[0].name
    target.lose("names other than the first page's", sum(p.name != pages[0].name for p in pages), unit="page")
    if pages[0].dpi:
        step = SubElement(description, "Processing", ID="processing")
        SubElement(step, "processingStepSettings").text = f"xdpi:{pages[0].dpi} ydpi:{pages[0].dpi}"
    target.lose(
        "resolutions other than the first page's", sum(p.dpi != pages[0].dpi for p in pages), unit="page"
    )
    kinds = dict.fromkeys(kind for page in pages if page.blocks for kind in page.blocks.kinds if kind != TEXT)
    tags = {kind: f"kind{number}" for number, kind in enumerate(kinds)}
    if tags:
        require_xml_text(Page(np.zeros((len(tags), 8)), texts=tags), target.format)
        SubElement(root, "Tags").extend(Element("LayoutTag", ID=tags[kind], LABEL=kind) for kind in tags)
    layout = SubElement(root, "Layout")
    for number, page in enumerate(pages, 1):
        # Their ### would be searched for as a text.
        target.lose("ignored regions, which are left out", page.ignore.sum(), alters=True)
        layout.append(_page_element(page[~page.ignore], number, tags, target))
    return to_xml(root)


def _page_element(page: Page, number: int, tags: dict[str, str], target: Target) -> Element:
    require_xml_text(page, target.format)
    height, width = map(str, target.image_size(page))
    sheet = Element("Page", ID=f"p{number}", PHYSICAL_IMG_NR=str(number), WIDTH=width, HEIGHT=height)
    space = SubElement(sheet, "PrintSpace", HPOS="0", VPOS="0", WIDTH=width, HEIGHT=height)
    outlines, texts, scores = page.outlines(), page.texts or [""] * len(page), word_scores(page, target)
    confidences = None if scores is None else plain_numbers(scores)
    blocks, angle = nested_rows(page), page.angle or 0
    for key in range(len(page.blocks)) if page.blocks else blocks:
        lines, kind = blocks.get(key, []), page.blocks.kinds[key] if page.blocks else TEXT
        if not lines and kind == TEXT:
            continue
        name = f"p{number}b{len(space)}"
        around = (
            [page.blocks.quads[key]] if page.blocks else [outlines[row] for rows in lines for row in rows]
        )
        block = _add(space, "TextBlock" if lines else "Illustration", name, around, angle)
        if kind != TEXT:
            block.set("TAGREFS", tags[kind])
        if angle:
            block.set("ROTATION", str(-angle % 360))
        if lines and page.right_to_left:
            block.set("BASEDIRECTION", "rtl")
        for index, rows in enumerate(lines):
            line = _add(block, "TextLine", f"{name}l{index}", [outlines[row] for row in rows], angle)
            for place, row in enumerate(rows):
                if place and join_words(pair := [texts[rows[place - 1]], texts[row]]) != "".join(pair):
                    SubElement(line, "SP")
                word = _add(line, "String", f"{name}l{index}w{place}", [outlines[row]], angle)
                word.set("CONTENT", texts[row])
                if confidences:
                    word.set("WC", str(confidences[row]))
                if page.line_ids is None:
                    word[:] = []  # the shape is the line's
    return sheet


def _add(parent: Element, tag: str, name: str, outlines: list[np.ndarray], angle: float) -> Element:
    """An element with the box around some outlines, and with the shape of a lone one that is not that box."""
    points = np.concatenate(outlines)
    low, high = points.min(0), points.max(0)
    numbers = map(str, plain_numbers(np.concatenate([low, high - low])))
    element = SubElement(parent, tag, {"ID": name, **dict(zip(_BOX, numbers, strict=True))})
    upright = box(low[0], low[1], high[0], high[1], angle)
    if len(outlines) == 1 and not (np.array_equal(points, upright) and (points == points.round()).all()):
        text = " ".join(map(str, plain_numbers(points)))
        SubElement(SubElement(element, "Shape"), "Polygon", POINTS=text)
    return element
