"""hOCR 1.2, nested as Tesseract nests it, which is what the makers of searchable PDFs expect."""

import re
from itertools import count
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from quadnms.io._page import Page
from quadnms.io._target import Target
from quadnms.io._xml import nested_rows, require_xml_text, to_xml

_CAPABILITIES = "ocr_page ocr_carea ocr_par ocr_line ocrx_word ocrp_poly ocrp_wconf"


def dump(pages: list[Page], target: Target) -> str:
    root = Element("html", xmlns="http://www.w3.org/1999/xhtml")
    head, body = SubElement(root, "head"), SubElement(root, "body")
    SubElement(head, "meta", {"http-equiv": "Content-Type", "content": "text/html; charset=utf-8"})
    SubElement(head, "title").text = "hOCR"
    SubElement(head, "meta", name="ocr-system", content="quadnms")
    SubElement(head, "meta", name="ocr-capabilities", content=_CAPABILITIES)
    SubElement(head, "meta", name="ocr-number-of-pages", content=str(len(pages)))
    for number, page in enumerate(pages):
        # Their ### would be searched for as a text.
        target.lose("ignored regions, which are left out", page.ignore.sum(), alters=True)
        _add_page(body, page.select(~page.ignore), number, target)
    # HTML has no end tag for meta. Texts cannot match, since their brackets are escaped.
    return to_xml(root, doctype="<!DOCTYPE html>\n").replace("></meta>", "/>")


def _add_page(body: Element, page: Page, number: int, target: Target) -> None:
    require_xml_text(page, target.format)
    height, width = target.image_size(page)
    outlines, scores = target.whole_pixels(page), target.unit_scores(page)
    serial = count(1)

    def add(parent: Element, tag: str, kind: str, properties: list[str]) -> Element:
        name = f"{kind.partition('_')[2]}_{number + 1}_{next(serial)}"
        return SubElement(parent, tag, {"class": kind, "id": name, "title": "; ".join(properties)})

    def bbox(rows: list[int]) -> str:
        points = np.concatenate([outlines[row] for row in rows])
        return "bbox {} {} {} {}".format(*points.min(0), *points.max(0))

    image = [f'image "{page.name}"'] if re.fullmatch(r'[^";]+', page.name) else []
    target.lose("a name with a quote or a semicolon", bool(page.name) and not image, unit="page", alters=True)
    sheet = add(body, "div", "ocr_page", [*image, f"bbox 0 0 {width} {height}", f"ppageno {number}"])
    for lines in nested_rows(page):
        around = [bbox([row for rows in lines for row in rows])]
        paragraph = add(add(sheet, "div", "ocr_carea", around), "p", "ocr_par", around)
        for rows in lines:
            line = add(
                paragraph, "span", "ocr_line", [bbox(rows), _baseline([outlines[row] for row in rows])]
            )
            for row in rows:  # a row that is a whole line is a word too, since readers take text from words
                properties = [bbox([row]), "poly " + " ".join(map(str, outlines[row].ravel()))]
                if scores is not None:
                    properties.append(f"x_wconf {round(100 * scores[row])}")
                add(line, "span", "ocrx_word", properties).text = page.texts[row] if page.texts else ""
    if scores is not None:
        target.lose(
            "scores finer than whole percents", (abs(100 * scores - np.rint(100 * scores)) > 1e-4).sum()
        )


def _baseline(words: list[np.ndarray]) -> str:
    """The slope of the words' bottom edges, and their offset from the bottom left of the line's box."""
    if all(len(word) == 4 for word in words):
        quads = np.array(words)
        run, rise = (quads[:, 2] - quads[:, 3]).sum(0)
        if abs(rise) < run and (quads[:, 3, 1] > quads[:, 0, 1]).all():  # clockwise from the top left
            x, y = quads[:, 2:].mean((0, 1)) - (quads[..., 0].min(), quads[..., 1].max())
            return f"baseline {rise / run:.4f} {round(y - x * rise / run)}"
    return "baseline 0 0"
