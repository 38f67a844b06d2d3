"""Our own JSON, which holds all of a `Page`."""

import re
from typing import Any

import numpy as np

from quadnms._page.parts import Blocks, Cells
from quadnms.io._formats import paddle
from quadnms.io._header import CORNERS
from quadnms.io._json import (
    errors_at,
    get_column,
    get_field,
    get_image_size,
    parse_json,
    point_lists,
    read_points,
    read_regions,
    region_objects,
    skip_other_keys,
    to_json,
)
from quadnms.io._page import Page, brief, plain_numbers
from quadnms.io._rows import find_separator
from quadnms.io._source import Source
from quadnms.io._target import Target

#: The latest. The oldest that holds the pages is written, so that older releases open all that they can.
VERSION = 3
#: The fields that each version adds.
_ADDED = {
    2: ("polygons", "image_size", "classes", "line_ids", "block_ids"),
    3: ("text_scores", "angle", "right_to_left", "dpi", "blocks", "cells", "cell_ids"),
}
#: Those of them that are keys of each region, and those that are keys of the page.
_COLUMNS: dict[str, tuple[str, type]] = {
    "classes": ("class", str),
    "line_ids": ("line", int),
    "block_ids": ("block", int),
    "text_scores": ("text_score", float),
    "cell_ids": ("cell", int),
}
_FACTS = {"angle": float, "right_to_left": bool, "dpi": float}
_SPAN = ("row_start", "row_stop", "column_start", "column_stop")
_DTYPES = {int: np.int64, float: np.float64}

_START = re.compile(r'\s*(\{\s*["}]|\[\s*[\[{\]])')


def recognise(source: Source) -> bool:
    first = [line for _, line in source.lines[:2]]
    if _START.match("".join(first)) and not re.match(r"[^\t]+\t\[", first[0]):
        return True
    # A damaged file gets the errors of the format that its name promises.
    return source.file_name.endswith(".json") and not (
        paddle.recognise(source) or any(find_separator(line) for _, line in source.lines)
    )


def parse(source: Source) -> Any:
    text = "\n".join(line.rstrip("\r\n") for line in source.every_line)
    with errors_at(source.path):
        return parse_json(text, name_line=True)


def has_keys(source: Source, *keys: str) -> bool:
    """Tell another program's JSON by the keys of its outermost object."""
    document = source.parsed(parse) if recognise(source) else None
    return isinstance(document, dict) and document.get("format") != "quadnms" and set(keys) <= set(document)


def read(source: Source) -> list[Page]:
    document = source.parsed(parse)
    with errors_at(source.path):
        if isinstance(document, list):
            return [read_regions(list(map(_from_ultralytics, document)), "", source)]
        if not isinstance(document, dict) or document.get("format") != "quadnms":
            raise ValueError(
                'expected a list of regions, or an object with "format": "quadnms", with labelme\'s '
                '"shapes", or with COCO\'s "images" and "annotations"'
            )
        version = get_field(document, "version", float)
        if version not in range(1, VERSION + 1):
            raise ValueError(
                f"this release reads format versions up to {VERSION}, got {brief(version)}: upgrade quadnms"
            )
        entries = get_field(document, "pages", list)
    pages = []
    for number, entry in enumerate(entries, 1):
        with errors_at(f"{source.path}, page {number}"):
            pages.append(_read_page(entry, version, source))
    return pages


def _from_ultralytics(region: Any) -> Any:
    """`Results.to_json()` has the corners of an oriented box in an object."""
    if not isinstance(region, dict) or "points" in region or "x4" not in get_field(region, "box", dict, {}):
        return region
    points = [get_field(region["box"], key, float) for key in CORNERS]
    return region | {"points": points, "class": region.get("name"), "box": None, "name": None}


def _read_page(entry: Any, version: int, source: Source) -> Page:
    regions = get_field(entry, "regions", list)
    # Keys that a version does not know are the user's own, and may hold anything.
    known = {name for number, names in _ADDED.items() if number <= version for name in names}
    columns = {name: column for name, column in _COLUMNS.items() if name in known}
    page = read_regions(regions, get_field(entry, "name", str, ""), source, {k for k, _ in columns.values()})
    sides = ["height", "width"] * (version > 1)
    skip_other_keys(entry, {"name", "regions", *sides, *known & {*_FACTS, "blocks", "cells"}}, source, "page")
    fields: dict[str, Any] = {"image_size": get_image_size(entry, *sides) if sides else None}
    for name, (key, kind) in columns.items():
        values = get_column(regions, key, kind)
        fields[name] = values if values is None or kind is str else np.array(values, _DTYPES[kind])
    if version > 2:
        fields |= {name: get_field(entry, name, kind, None) for name, kind in _FACTS.items()}
        fields |= _read_parts(entry)
    return Page(page, **fields)


def _read_parts(entry: Any) -> dict[str, Any]:
    def quads(items: list[Any]) -> list[np.ndarray]:
        return [read_points(get_field(item, "points", list)) for item in items]

    parts: dict[str, Any] = {}
    if (blocks := get_field(entry, "blocks", list, None)) is not None:
        parts["blocks"] = Blocks(np.array(quads(blocks)), [get_field(block, "kind", str) for block in blocks])
    if (cells := get_field(entry, "cells", list, None)) is not None:
        ids = np.array([get_field(cell, "block", int) for cell in cells], np.int64)
        spans = [[get_field(cell, key, int) for key in _SPAN] for cell in cells]
        parts["cells"] = Cells(np.array(quads(cells)), ids, np.array(spans, np.int64))
    return parts


def dump(pages: list[Page], target: Target) -> str:
    used = {name for page in pages for name, value in page._fields().items() if value is not False}
    version = max((number for number, names in _ADDED.items() if used.intersection(names)), default=1)
    return f'{{"format": "quadnms", "version": {version}, "pages": [{",".join(map(_dump_page, pages))}\n]}}\n'


def _dump_page(page: Page) -> str:
    head: dict[str, Any] = {"name": page.name}
    if page.image_size:
        head["height"], head["width"] = page.image_size
    head |= {name: value for name, value in page._fields().items() if name in _FACTS and value is not False}
    regions = region_objects(page, "text", page.texts)
    for row in np.flatnonzero(page.ignore):
        regions[row]["ignore"] = True
    for name, (key, kind) in _COLUMNS.items():
        if (column := getattr(page, name)) is not None:
            values = plain_numbers(column) if kind is float else map(kind, column)
            for region, value in zip(regions, values, strict=True):
                region[key] = value
    lists = {"regions": regions}
    if page.blocks is not None:
        lists["blocks"] = region_objects(Page(page.blocks.quads), "kind", page.blocks.kinds)
    if page.cells is not None:
        cells = (
            point_lists(Page(page.cells.quads)),
            page.cells.block_ids.tolist(),
            *page.cells.spans.T.tolist(),
        )
        keys = ("points", "block", *_SPAN)
        lists["cells"] = [dict(zip(keys, cell, strict=True)) for cell in zip(*cells, strict=True)]
    bodies = {key: ",".join(f"\n    {to_json(item)}" for item in items) for key, items in lists.items()}
    tail = "".join(f', "{key}": [{body}\n  ]' for key, body in bodies.items())
    return f"\n  {to_json(head)[:-1]}{tail}}}"
