"""From blocks that hold lines that hold words, as engines save them, to a `Page`."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from quadnms._page.parts import TEXT, Blocks, Cells
from quadnms._page.text import join_words
from quadnms.io._json import filled_scores
from quadnms.io._page import Page, brief

FIGURE = "figure"
#: `Source.skip`, or `unreported` where there is no file.
Skip: TypeAlias = Callable[..., None]


def unreported(*_: Any, **__: Any) -> None:
    """A result in memory is still the caller's, with all that a `Page` has no place for."""


@dataclass
class Part:
    """A block, a line or a word. Its own text counts only if it has no parts."""

    outline: np.ndarray | None = None
    text: str = ""
    text_score: float | None = None
    score: float | None = None
    parts: list["Part"] = field(default_factory=list)
    #: Of a block.
    kind: str = TEXT
    #: Of a line that is a table's cell, as in `Cells.spans`.
    span: tuple[int, int, int, int] | None = None


def box(left: float, top: float, right: float, bottom: float, angle: float = 0) -> np.ndarray:
    """The corners, clockwise from the top left of text that runs at about `angle`."""
    corners = [(left, top), (right, top), (right, bottom), (left, bottom)]
    first = round(angle / 90) % 4
    return np.array(corners[first:] + corners[:first], np.float64)


def commonest(values: Iterable[Any]) -> Any:
    return next((value for value, _ in Counter(values).most_common(1)), None)


def nested_page(blocks: Sequence[Part], level: str | None, skip: Skip, **facts: Any) -> Page:
    """A row for each word, or for each line or block as `level` says. A line without words stands whole."""
    rows: list[Part] = []
    places: list[tuple[int, int, int]] = []
    kinds: list[str] = []
    cells: list[tuple[np.ndarray, int, tuple[int, ...]]] = []
    quads, n_lines, divided = [], 0, False
    for block in blocks:
        first = len(rows)
        for line in block.parts or [block] * bool(block.text):
            words = _line_rows(line, level, skip)
            divided |= bool(words and line.parts and words[0] is line.parts[0])
            cell = -1
            if line.span and line.outline is not None:
                cell = len(cells)
                cells.append((as_quad(line.outline), len(kinds), line.span))
                words = words if line.text else []
            rows += words
            places += [(n_lines, len(kinds), cell)] * len(words)
            n_lines += bool(words)
        outline = _around(rows[first:]) if block.outline is None else block.outline
        if outline is not None and (len(rows) > first or block.kind != TEXT):
            quads.append(as_quad(outline))
            kinds.append(block.kind)
    line_ids, block_ids, cell_ids = np.array(places, np.int64).reshape(-1, 3).T
    if cells:
        facts |= {"cells": Cells(*map(np.array, zip(*cells, strict=True))), "cell_ids": cell_ids}
    texts = [row.text for row in rows]
    page = Page(
        [],
        polygons=[row.outline for row in rows],
        texts=texts if any(texts) or not rows else None,
        scores=filled_scores([row.score for row in rows], skip),
        text_scores=filled_scores([row.text_score for row in rows], skip),
        line_ids=line_ids if divided else None,
        block_ids=block_ids,
        blocks=Blocks(np.reshape(quads, (-1, 4, 2)), kinds),
        **facts,
    )
    return page.grouped("block") if level == "block" else page


def _line_rows(line: Part, level: str | None, skip: Skip) -> list[Part]:
    """A word without coordinates is kept by reading its line whole, if the line has some."""
    placed = [word for word in line.parts if word.outline is not None]
    if line.parts and level != "line" and (len(placed) == len(line.parts) or line.outline is None):
        for word in line.parts:
            skip(
                "words without coordinates",
                word.outline is None,
                unit="word",
                alters=True,
                at=brief(word.text),
            )
        return placed
    outline = _around(placed) if line.outline is None else line.outline
    text = join_words(word.text for word in line.parts) or line.text
    if outline is None:
        skip("lines without coordinates", bool(text), unit="line", alters=True, at=brief(text))
        return []
    if not line.parts:
        return [line]
    if level != "line":
        skip(
            "words without coordinates, whose lines are read whole",
            unit="line",
            alters=True,
            at=brief(text),
        )
    text_score = _mean([word.text_score for word in line.parts])
    return [Part(outline, text, text_score, _mean([word.score for word in line.parts]))]


def _mean(scores: list[float | None]) -> float | None:
    known = [score for score in scores if score is not None]
    return sum(known) / len(known) if known else None


def _around(parts: list[Part]) -> np.ndarray | None:
    outlines = [part.outline for part in parts if part.outline is not None]
    return bounds(np.concatenate(outlines)) if outlines else None


def as_quad(outline: np.ndarray) -> np.ndarray:
    return outline if len(outline) == 4 else bounds(outline)


def bounds(points: np.ndarray) -> np.ndarray:
    return box(*points.min(0), *points.max(0))
