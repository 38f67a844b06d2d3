"""The result of PaddleOCR 3's OCR pipeline, as `save_to_json` writes it and as its `json` gives it."""

from itertools import pairwise
from typing import Any

import numpy as np

from quadnms._page.text import join_words
from quadnms.io._formats import json
from quadnms.io._json import errors_at, get_field
from quadnms.io._nested import Part, Skip, commonest, nested_page, unreported
from quadnms.io._page import Page, brief
from quadnms.io._source import Source

#: PaddleOCR reads a line downwards from this ratio of its height to its width.
_TALL = 1.5
#: In heights of a line's box.
_HALF_LETTER = 0.25


def recognise(source: Source) -> bool:
    results = _results(source.parsed(json.parse)) if json.recognise(source) else []
    return any(isinstance(result, dict) and "rec_polys" in result for result in results[:1])


def read(source: Source) -> list[Page]:
    document = source.parsed(json.parse)
    with errors_at(source.path):
        return to_pages(document, image_size=source.image_size, level=source.level, skip=source.skip)


def to_pages(
    result: Any,
    *,
    image_size: tuple[int, int] | None = None,
    level: str | None = None,
    skip: Skip = unreported,
) -> list[Page]:
    """A page for one result, or for each of a list. `image_size` is that of the picture that it was given."""
    return [_page(entry, image_size, level, skip) for entry in _results(result)]


def _results(document: Any) -> list[Any]:
    entries = document if isinstance(document, list) else [document]
    return [entry.get("res", entry) if isinstance(entry, dict) else entry for entry in entries]


def _page(result: Any, image_size: tuple[int, int] | None, level: str | None, skip: Skip) -> Page:
    texts = get_field(result, "rec_texts", list)
    if not all(isinstance(text, str) for text in texts):
        raise ValueError(f"'rec_texts' must be strings, got {brief(texts)}")
    outlines = [_points("rec_polys", points, 2) for points in _column(result, "rec_polys", len(texts))]
    scores = _points("rec_scores", _column(result, "rec_scores", len(texts)), 1)[:, 0].tolist()
    lines = list(map(Part, outlines, texts, scores))
    # These go with `dt_polys`, which also has the lines that scored too low.
    found = [_points("dt_polys", points, 2).tobytes() for points in _column(result, "dt_polys")]
    flips = dict(zip(found, _column(result, "textline_orientation_angles"), strict=False))
    skip("boxes whose text scored below the threshold", max(len(found) - len(lines), 0))
    turns = [_is_tall(outline) + 2 * int(flips.get(outline.tobytes()) == 1) for outline in outlines]
    if "text_word" in result and "text_word_boxes" in result:
        pieces, boxes = (_column(result, key, len(lines)) for key in ("text_word", "text_word_boxes"))
        for line, turn, own, places in zip(lines, turns, pieces, boxes, strict=True):
            line.parts = _words(line, turn, own, _points("text_word_boxes", places, 4))
            skip("word boxes that do not spell their line", bool(own and not line.parts), unit="line")

    # Coordinates are of the picture as PaddleOCR corrected it.
    correction = get_field(result, "doc_preprocessor_res", dict, {})
    quarters = max(int(correction.get("angle") or 0), 0) // 90
    if get_field(correction, "model_settings", dict, {}).get("use_doc_unwarping"):
        skip("where the text was before PaddleOCR unwarped the picture", 1, unit="page", alters=True)
    if quarters and image_size is None:
        raise ValueError(
            f"PaddleOCR turned the picture by {90 * quarters} degrees, so pass image_size= (--image-size or "
            "--images) to turn the boxes back"
        )
    angle = commonest(90 * turn for turn, text in zip(turns, texts, strict=True) for _ in text[1:])
    page = nested_page(
        [Part(parts=lines)],
        level,
        skip,
        name=str(result.get("input_path") or ""),
        image_size=image_size[::-1] if image_size and quarters % 2 else image_size,
        angle=angle or (0 if quarters else None),
    )
    return page.turned(quarters) if quarters else page


def _words(line: Part, turn: int, pieces: Any, boxes: np.ndarray) -> list[Part]:
    """PaddleOCR cuts at each change of kind, as in 'Caf', 'é ', and says only how far along a piece lies."""
    quad = line.outline
    if quad is None or len(quad) != 4 or not isinstance(pieces, list):
        return []
    if len(pieces) != len(boxes) or "".join(map(str, pieces)) != line.text:
        return []
    axis = turn % 2
    start, stop = quad[0, axis], quad[1 + axis, axis]
    reaches = (boxes[:, axis::2] - start) / (stop - start or 1)
    words: list[tuple[str, float, float]] = []
    last = " "
    for piece, reach in zip(map(str, pieces), reaches.tolist(), strict=True):
        edges = pairwise(np.linspace(reach[0], reach[1], len(piece) + 1).tolist())
        for index, (letter, (begin, end)) in enumerate(zip(piece, edges, strict=True)):
            if not letter.isspace():
                # Chinese and Japanese letters have a box each, and join again without a space.
                if last.isspace() or (index == 0 and join_words([last, letter]) == last + letter):
                    words.append((letter, begin, end))
                else:
                    words[-1] = (words[-1][0] + letter, words[-1][1], end)
            last = letter
    corners = np.roll(quad, -turn, 0)
    starts, runs = corners[[0, 0, 3, 3]], corners[[1, 1, 2, 2]] - corners[[0, 0, 3, 3]]
    # Its boxes run from the middle of a letter to the middle of another. Such wide spaces pass for gutters.
    spans = np.reshape([word[1:] for word in words], (-1, 2))
    length, height = np.hypot(*(corners[1::2] - corners[0]).T)
    growth = (0.4 * (spans[1:, 0] - spans[:-1, 1])).clip(0, _HALF_LETTER * height / (length or 1))
    spans[:-1, 1] += growth
    spans[1:, 0] -= growth
    return [
        Part(starts + runs * span[[0, 1, 1, 0], None], word[0], line.text_score)
        for word, span in zip(words, spans, strict=True)
    ]


def _is_tall(outline: np.ndarray) -> bool:
    width, height = np.ptp(outline, axis=0) if len(outline) else (0, 0)
    return bool(len(outline) == 4 and height > _TALL * width)


def _column(result: dict[str, Any], key: str, length: int | None = None) -> list[Any]:
    values = result.get(key, [])
    if not isinstance(values, (list, tuple, np.ndarray)) or length not in (None, len(values)):
        raise ValueError(f"{key!r} must be a list with an item for each line, got {brief(values)}")
    return list(values)


def _points(key: str, values: Any, width: int) -> np.ndarray:
    array = np.asarray(values)
    if array.dtype.kind not in "iuf" or array.size % width:
        raise ValueError(f"{key!r} must hold numbers, in rows of {width}, got {brief(values)}")
    return array.astype(np.float64).reshape(-1, width)
