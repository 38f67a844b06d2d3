"""hOCR 1.2, nested as Tesseract nests it, which is what the makers of searchable PDFs expect.

It is written as text, not through a tree of elements, which takes five times as long.
"""

import re
from collections.abc import Iterator
from html import escape
from itertools import chain, count, islice

import numpy as np

from quadnms._core.outlines import Outlines, offsets_of
from quadnms._page.text import nested_rows
from quadnms.io._page import Page
from quadnms.io._target import Target
from quadnms.io._xml import require_xml_text

_QUARTERS = np.array([1, 1j, -1, -1j])
_CAPABILITIES = "ocr_page ocr_carea ocr_par ocr_line ocrx_word ocrp_poly ocrp_wconf"
_DOCUMENT = """<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE html>
<html xmlns="http://www.w3.org/1999/xhtml">
  <head>
    <meta http-equiv="Content-Type" content="text/html; charset=utf-8"/>
    <title>hOCR</title>
    <meta name="ocr-system" content="quadnms"/>
    <meta name="ocr-capabilities" content="{capabilities}"/>
    <meta name="ocr-number-of-pages" content="{n_pages}"/>
  </head>
  <body>
{body}  </body>
</html>
"""


def dump(pages: list[Page], target: Target) -> str:
    body: list[str] = []
    for number, page in enumerate(pages):
        # Their ### would be searched for as a text.
        target.lose("ignored regions, which are left out", page.ignore.sum(), alters=True)
        body += _page_lines(page[~page.ignore], number, target)
    # Any parser makes a bare carriage return a line feed.
    text = "\n".join([*body, ""]).replace("\r", "&#13;")
    return _DOCUMENT.format(capabilities=_CAPABILITIES, n_pages=len(pages), body=text)


def _page_lines(page: Page, number: int, target: Target) -> Iterator[str]:
    require_xml_text(page, target.format)
    height, width = target.image_size(page)
    blocks = list(nested_rows(page).values())
    lines = list(chain.from_iterable(blocks))
    order = np.fromiter(chain.from_iterable(lines), np.int64)
    outlines = target.whole_pixels(page).select(order)
    line_starts = offsets_of(list(map(len, lines)))
    block_starts = line_starts[offsets_of(list(map(len, blocks)))]
    words = zip(_word_titles(outlines), _confidences(page, order, target), order.tolist(), strict=True)
    n_letters = np.add.reduceat(
        np.array(list(map(len, page.texts or [""] * len(page))))[order], line_starts[:-1]
    )
    baselines = _baselines(page, outlines, line_starts, n_letters)
    line_titles = zip(_bboxes(outlines, line_starts), baselines, strict=True)
    texts = [escape(text, quote=False) for text in page.texts or [""] * len(page)]
    ids = (f"{number + 1}_{serial}" for serial in count(1))
    direction = ' dir="rtl"' if page.right_to_left else ""

    image = f'image "{page.name}"; ' if re.fullmatch(r'[^";]+', page.name) else ""
    target.lose("a name with a quote or a semicolon", bool(page.name) and not image, unit="page", alters=True)
    image = escape(image).replace("\n", "&#10;").replace("\t", "&#9;")
    title = f"{image}bbox 0 0 {width} {height}; ppageno {number}"
    if page.dpi:
        dpi = max(round(page.dpi), 1)
        target.lose("fractions of a dot per inch", dpi != page.dpi, unit="page")
        title += f"; scan_res {dpi} {dpi}"
    yield f'    <div class="ocr_page" id="page_{next(ids)}" title="{title}">'
    for block, around in zip(blocks, _bboxes(outlines, block_starts), strict=True):
        yield f'      <div class="ocr_carea" id="carea_{next(ids)}" title="{around}">'
        yield f'        <p class="ocr_par" id="par_{next(ids)}" title="{around}"{direction}>'
        for rows in block:
            title = "; ".join(next(line_titles))
            yield f'          <span class="ocr_line" id="line_{next(ids)}" title="{title}">'
            # A row that is a whole line is a word too, since readers take text from words.
            for title, confidence, row in islice(words, len(rows)):
                yield (
                    f'            <span class="ocrx_word" id="word_{next(ids)}" title="{title}{confidence}">'
                    f"{texts[row]}</span>"
                )
            yield "          </span>"
        yield "        </p>\n      </div>"
    yield "    </div>"


def _bboxes(outlines: Outlines, starts: np.ndarray) -> list[str]:
    """The box around each run of outlines. `starts` has the first of each, and then the end."""
    boxes = Outlines(outlines.points, outlines.offsets[starts]).boxes().tolist()
    return [f"bbox {left} {top} {right} {bottom}" for left, top, right, bottom in boxes]


def _word_titles(outlines: Outlines) -> list[str]:
    """All are formatted in one call, for speed."""
    starts = 2 * outlines.offsets[:-1]
    numbers = np.insert(outlines.points.ravel(), starts.repeat(4), outlines.boxes().ravel())
    form = "".join(
        [f"bbox %d %d %d %d; poly{' %d %d' * size}\n" for size in np.diff(outlines.offsets).tolist()]
    )
    return (form % tuple(numbers.tolist())).splitlines()


def word_scores(page: Page, target: Target) -> np.ndarray | None:
    """A word has one confidence. It is the recogniser's, if the page has those."""
    both = page.scores is not None and page.text_scores is not None
    target.lose("the detector's scores beside the recogniser's", len(page) * both)
    target.lose("that scores are the detector's", len(page) * (page.scores is not None and not both))
    return target.unit_scores(page.scores if page.text_scores is None else page.text_scores)


def _confidences(page: Page, order: np.ndarray, target: Target) -> list[str]:
    scores = word_scores(page, target)
    if scores is None:
        return [""] * len(page)
    percents = np.rint(100 * scores)
    target.lose("scores finer than whole percents", (abs(100 * scores - percents) > 1e-4).sum())
    return [f"; x_wconf {percent}" for percent in percents[order].astype(int).tolist()]


def _baselines(page: Page, outlines: Outlines, starts: np.ndarray, n_letters: np.ndarray) -> list[str]:
    """Each line's quarter turns, and with those undone, the slope of its bottom edges and their offset
    from the bottom left of its box. Points are complex numbers, x + iy.
    """
    points, offsets, firsts = outlines.points @ np.array([1, 1j]), outlines.offsets, starts[:-1]
    corners = (offsets[:-1, None] + np.arange(4)).clip(max=len(points) - 1)
    quads = points[corners]
    clockwise = ((quads[:, 2] - quads[:, 0]).conj() * (quads[:, 3] - quads[:, 1])).imag > 0
    known = np.logical_and.reduceat((np.diff(offsets) == 4) & clockwise, firsts)

    def boxes(directions: np.ndarray) -> np.ndarray:
        level = points * directions.conj().repeat(np.diff(offsets[starts]))
        return Outlines(np.column_stack([level.real, level.imag]), offsets[starts]).boxes()

    # The text runs along one of the four edges. Its shape tells the axis, if it is more than a letter or two.
    edges = np.exp(1j * np.angle(np.add.reduceat(quads[:, 2] - quads[:, 3], firsts))) ** known
    ways = edges[:, None] * _QUARTERS
    left, top, right, bottom = boxes(edges).T
    long = np.column_stack([right - left > 1.5 * (bottom - top), bottom - top > 1.5 * (right - left)] * 2)
    onward = np.sign((quads[starts[1:] - 1] - quads[firsts]).sum(1).imag) * (
        -1j if page.right_to_left else 1j
    )
    votes = 32.0 * (long & (n_letters > 2)[:, None]) + (ways * (1 - 1j)).real / 4  # rightwards or downwards
    hints = (8, np.exp(1j * np.radians(page.angle or 0)) * (page.angle is not None)), (3, edges), (1, onward)
    for weight, hint in hints:
        votes += weight * np.rint((ways.T * np.conj(hint)).real.T / np.sqrt(2))
    sides = votes.argmax(1)

    quarters = np.rint(np.angle(edges * _QUARTERS[sides]) / (np.pi / 2)).astype(int) % 4
    side, quarter = sides.repeat(np.diff(starts)), quarters.repeat(np.diff(starts))
    ends, begins = (quads[np.arange(len(quads)), (side + n) % 4] / _QUARTERS[quarter] for n in (2, 3))
    runs = np.add.reduceat(ends - begins, firsts)
    slopes = (runs.imag / runs.real.clip(1)).clip(-1, 1) + 0.0
    left, _, _, bottom = boxes(_QUARTERS[quarters]).T
    middles = np.add.reduceat(ends + begins, firsts) / (2 * np.diff(starts)) - (left + 1j * bottom)
    heights = middles.imag - middles.real * slopes
    return [
        f"textangle {-90 * turn % 360}; " * bool(turn)
        + (f"baseline {slope:.4f} {round(offset)}" if is_known else "baseline 0 0")
        for is_known, turn, slope, offset in zip(
            known, quarters.tolist(), slopes.tolist(), heights.tolist(), strict=True
        )
    ]
