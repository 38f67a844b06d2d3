"""What the six engines return, as pages. Results are told by their fields, so no engine is imported."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from quadnms._page.columns import brief, check_image_size
from quadnms._page.page import Page
from quadnms._page.text import join_words
from quadnms.integrations._order import voted_angle
from quadnms.integrations._ppocr import crop_turns
from quadnms.io._formats import doctr, paddleocr
from quadnms.io._nested import Part, box, nested_page, unreported

_Size = tuple[int, int] | None


def to_pages(result: Any, *, image_size: tuple[int, int] | None = None) -> list[Page]:
    """A `Page` for each image in what an OCR engine returned, patched or not.

    Rows are words where the result has their boxes, and otherwise lines. They keep the engine's order, and
    `arrange` then finds blocks and tables. `scores` are the detector's and `text_scores` the recogniser's,
    where the result has them. A page has an `angle` if the result shows that it is turned.

    Parameters
    ----------
    result : what PaddleOCR, PaddleX, RapidOCR, EasyOCR, docTR, OnnxTR or nemotron-ocr returned
        Or a list of such results. An empty list is one page without text.
    image_size : (height, width), optional
        For results that do not hold it. nemotron-ocr's need it, because their coordinates are fractions.

    Examples
    --------
    >>> (page,) = to_pages([([[0, 0], [40, 0], [40, 10], [0, 10]], "Hello", 0.5)])  # EasyOCR's
    >>> page.text, page.text_scores.tolist()
    ('Hello', [0.5])
    """
    return _pages(result, None if image_size is None else check_image_size(image_size))


def _pages(result: Any, size: _Size) -> list[Page]:
    if isinstance(result, Mapping):
        if "overall_ocr_res" in result or "res" in result:  # PP-StructureV3's, and any result's `json`
            return _pages(result.get("overall_ocr_res", result.get("res")), size)
        if "dt_polys" in result:
            return _paddleocr(result, size)
        if result.keys() & {"pages", "page_idx"}:
            return [_doctr(page, size) for page in result.get("pages", [result])]
    elif hasattr(result, "export"):
        return _pages(result.export(reading_order=False), size)
    elif hasattr(result, "boxes") and hasattr(result, "img"):
        return [_rapidocr(result, size)]
    elif isinstance(result, (list, tuple, Iterator)):
        items = [_from_json(item) for item in result]
        if all(map(_is_easyocr, items)):
            return [_easyocr(items, size)]
        if all(isinstance(item, Mapping) and "upper" in item for item in items):
            return [_nemotron(items, size)]
        return [page for item in items for page in _pages(item, size)]
    raise TypeError(
        "result must be what PaddleOCR, RapidOCR, EasyOCR, docTR, OnnxTR or nemotron-ocr returned, with its "
        f"boxes, got {type(result).__name__} {brief(result)}"
    )


def _size_of(image: Any, otherwise: _Size) -> _Size:
    return image.shape[:2] if isinstance(image, np.ndarray) else otherwise


def _paddleocr(result: Mapping[str, Any], size: _Size) -> list[Page]:
    if "rec_texts" not in result:  # a detector's
        size, name = _size_of(result.get("input_img"), size), str(result.get("input_path") or "")
        return [Page(list(result["dt_polys"]), scores=result.get("dt_scores"), image_size=size, name=name)]
    images = result.get("doc_preprocessor_res", {})
    return paddleocr.to_pages(
        result, image_size=_size_of(images.get("input_img", images.get("output_img")), size)
    )


def _doctr(export: Mapping[str, Any], size: _Size) -> Page:
    classes = None
    if "predictions" in export:  # a KIE predictor's: words by class, and no lines
        classes = [name for name, words in export["predictions"].items() for _ in words]
        lines = [{"words": [word]} for words in export["predictions"].values() for word in words]
        export = {**export, "blocks": [{"lines": lines}] if lines else []}
    (page,) = doctr.to_pages(export, image_size=size)
    return Page(page, classes=classes, angle=voted_angle(page.quads))


def _rapidocr(result: Any, size: _Size) -> Page:
    quads, size = (
        np.reshape([] if result.boxes is None else result.boxes, (-1, 4, 2)),
        _size_of(result.img, size),
    )
    turns = crop_turns(quads)
    if not hasattr(result, "txts"):  # a detector's
        return Page(quads, scores=result.scores, image_size=size, angle=voted_angle(quads, turns))
    texts, scores = result.txts or (), result.scores or ()
    lines = list(map(Part, quads, texts, scores))
    if len(result.word_results) == len(lines):  # it has none for a line without words
        for line, quad, turn, pieces in zip(lines, quads, turns, result.word_results, strict=True):
            line.parts = _words(line, np.roll(quad, -turn // 90, axis=0), pieces)
    angle = voted_angle(quads, turns, scores)
    return nested_page([Part(parts=lines)], None, unreported, image_size=size, angle=angle)


def _words(line: Part, corners: np.ndarray, pieces: Sequence[Any]) -> list[Part]:
    """RapidOCR cuts a line with any Chinese into letters, so its pieces are joined as the line has them.

    Their scores are those of the line's first letters, so the line's own is used.
    """
    rest, run = line.text, corners[1] - corners[0]
    words: list[tuple[str, list[Any]]] = []
    for text, _, points in pieces:
        if not rest.lstrip().startswith(text):  # a right-to-left line is reversed, and its pieces are not
            return []
        if not words or rest[0].isspace() or " " not in join_words([words[-1][0], text]):
            words.append((text, points))
        else:
            words[-1] = words[-1][0] + text, [*words[-1][1], *points]
        rest = rest.lstrip()[len(text) :]
    parts = []
    for text, points in [] if rest.strip() else words:
        shares = np.sort((points - corners[0]) @ run / (run @ run))[[0, -1, -1, 0], None]
        starts, ends = corners[[0, 0, 3, 3]], corners[[1, 1, 2, 2]]
        parts.append(Part(starts + (ends - starts) * shares, text, line.text_score))
    return parts


def _from_json(item: Any) -> Any:
    """EasyOCR's `output_format="json"` gives a string for each box."""
    return json.loads(item) if isinstance(item, str) and item.startswith('{"boxes"') else item


def _is_easyocr(item: Any) -> bool:
    if isinstance(item, Mapping):
        return "boxes" in item and "text" in item
    is_row = isinstance(item, (list, tuple)) and len(item) in (2, 3)
    return is_row and isinstance(item[1], str) and not isinstance(item[0], str)


def _easyocr(items: list[Any], size: _Size) -> Page:
    """Paragraphs have no confidence."""
    keys = ("boxes", "text", "confident")
    rows = [
        [item[key] for key in keys if key in item] if isinstance(item, Mapping) else item for item in items
    ]
    quads = np.array([row[0] for row in rows], float).reshape(-1, 4, 2)
    scores = [row[2] for row in rows] if all(len(row) == 3 for row in rows) else None
    return Page(quads, texts=[row[1] for row in rows], text_scores=scores, image_size=size)


def _nemotron(items: list[Mapping[str, Any]], size: _Size) -> Page:
    scores = [float(item["confidence"]) for item in items]
    if "quad" in items[0]:  # `detector_only`, which alone gives pixels
        return Page([item["quad"] for item in items], scores=scores, image_size=size)
    if size is None:
        raise ValueError("nemotron-ocr's coordinates are fractions, so pass image_size=(height, width)")
    # Its "lower" is the smaller y.
    quads = np.array([box(item["left"], item["lower"], item["right"], item["upper"]) for item in items])
    return Page(
        quads * size[::-1], texts=[str(item["text"]) for item in items], text_scores=scores, image_size=size
    )
