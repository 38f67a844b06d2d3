"""What `export()` of docTR and OnnxTR gives, for a document or for one page."""

import contextlib
from typing import Any

import numpy as np

from quadnms._page.parts import TEXT
from quadnms.io._formats import json
from quadnms.io._json import errors_at, get_field
from quadnms.io._nested import FIGURE, Part, Skip, box, nested_page, unreported
from quadnms.io._page import Page, brief
from quadnms.io._source import Source


def recognise(source: Source) -> bool:
    if not json.has_keys(source, "pages"):
        return json.has_keys(source, "page_idx", "dimensions")
    pages = source.parsed(json.parse)["pages"]
    return isinstance(pages, list) and any(isinstance(page, dict) and "page_idx" in page for page in pages)


def read(source: Source) -> list[Page]:
    document = source.parsed(json.parse)
    with errors_at(source.path):
        return to_pages(document, image_size=source.image_size, level=source.level, skip=source.skip)


def to_pages(
    export: Any,
    *,
    image_size: tuple[int, int] | None = None,
    level: str | None = None,
    skip: Skip = unreported,
) -> list[Page]:
    """The pages of an export, in pixels. `image_size` is for those without `dimensions`."""
    pages = []
    for number, entry in enumerate(get_field(export, "pages", list, [export]), 1):
        with errors_at(f"page {number}"):
            pages.append(_page(entry, image_size, level, skip))
    return pages


def _page(entry: Any, image_size: tuple[int, int] | None, level: str | None, skip: Skip) -> Page:
    entries = get_field(entry, "blocks", list)
    size = _array(entry, "dimensions", (2,)) if entry.get("dimensions") else image_size
    if size is None:
        raise ValueError("the coordinates are fractions, so pass image_size= (--image-size or --images)")
    height, width = map(round, size)

    def part(item: Any, **fields: Any) -> Part:
        text, outline = get_field(item, "value", str, ""), None
        with contextlib.suppress(KeyError, ValueError):  # `nested_page` recovers it, or names it
            points = _array(item, "geometry", (2, 2), (4, 2)) * (width, height)
            outline = box(*points.ravel()) if len(points) == 2 else points
        return Part(outline, text, _score(item, "confidence"), _score(item, "objectness_score"), **fields)

    def line(item: Any) -> Part:
        return part(item, parts=list(map(part, get_field(item, "words", list))))

    regions = [part(item, kind=get_field(item, "type", str)) for item in get_field(entry, "layout", list, [])]
    blocks = []
    for block in entries:
        blocks.append(part(block, parts=list(map(line, get_field(block, "lines", list)))))
        blocks[-1].kind = _kind(blocks[-1], regions)
        for artefact in get_field(block, "artefacts", list, []):
            blocks.append(part(artefact, kind=get_field(artefact, "type", str, FIGURE)))
    # A table's words are in no block, and it has no place in their order.
    for item in get_field(entry, "tables", list, []):
        cells = [part(cell, span=_span(cell)) for cell in get_field(item, "cells", list)]
        for cell in cells:
            cell.score = _score(item, "confidence")  # the table's, since its words' own are gone
        table = part(item, parts=sorted(cells, key=lambda cell: (cell.span or ())[::2]), kind="table")
        blocks.insert(
            next((n for n, block in enumerate(blocks) if _is_under(block, table)), len(blocks)), table
        )
    skip("the layout model's own outlines", len(regions))
    return nested_page(blocks, level, skip, image_size=(height, width))


def _kind(block: Part, regions: list[Part]) -> str:
    """That of a layout region that holds most of the block's box."""
    low, high = _box(block)
    for region in regions:
        start, stop = _box(region)
        if (np.minimum(high, stop) - np.maximum(low, start)).clip(0).prod() > (high - low).prod() / 2:
            return region.kind
    return TEXT


def _is_under(block: Part, table: Part) -> bool:
    (low, high), (start, stop) = _box(block), _box(table)
    return bool(low[1] > start[1] and low[0] < stop[0] and high[0] > start[0])


def _box(part: Part) -> tuple[np.ndarray, np.ndarray]:
    points = np.zeros((1, 2)) if part.outline is None else part.outline
    return points.min(0), points.max(0)


def _span(cell: Any) -> tuple[int, int, int, int]:
    top, bottom, left, right = (
        get_field(cell, key, int) for key in ("row_start", "row_end", "col_start", "col_end")
    )
    return top, bottom + 1, left, right + 1


def _score(item: dict[str, Any], key: str) -> float | None:
    return None if item.get(key) is None else float(_array(item, key, ()))


def _array(item: dict[str, Any], key: str, *shapes: tuple[int, ...]) -> np.ndarray:
    """An export that was never saved may hold tuples and NumPy's numbers."""
    array = np.asarray(item[key])
    if array.shape not in shapes or array.dtype.kind not in "iuf" or not np.isfinite(array).all():
        wanted = " or ".join(map(str, shapes))
        raise ValueError(f"{key!r} must be finite numbers of shape {wanted}, got {brief(item[key])}")
    return array.astype(np.float64)
