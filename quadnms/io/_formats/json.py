"""Our own JSON, which holds all of a `Page`."""

import re
from typing import Any

import numpy as np

from quadnms.io._formats import paddle
from quadnms.io._json import (
    errors_at,
    get_column,
    get_field,
    get_image_size,
    parse_json,
    read_regions,
    region_objects,
    to_json,
)
from quadnms.io._page import Page, arguments_of, brief
from quadnms.io._rows import find_separator
from quadnms.io._source import Source
from quadnms.io._target import Target

#: The latest. Version 2 adds polygons, the image's size and these columns. It is written only where
#: they are needed, so that older releases open all that they can.
VERSION = 2
_COLUMNS: dict[str, tuple[str, type]] = {
    "classes": ("class", str),
    "line_ids": ("line", int),
    "block_ids": ("block", int),
}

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
            return [read_regions(document, "")]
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
            pages.append(_read_page(entry, version))
    return pages


def _read_page(entry: Any, version: int) -> Page:
    regions = get_field(entry, "regions", list)
    page = read_regions(regions, get_field(entry, "name", str, ""))
    if version == 1:  # where the further keys are the user's own, and may hold anything
        return page
    columns: dict[str, Any] = {name: get_column(regions, key, kind) for name, (key, kind) in _COLUMNS.items()}
    for name in ("line_ids", "block_ids"):
        columns[name] = columns[name] and np.array(columns[name], np.int64)
    columns["image_size"] = get_image_size(entry, "height", "width")
    return Page(**arguments_of(page) | columns)


def dump(pages: list[Page], target: Target) -> str:
    entries = []
    for page in pages:
        regions = region_objects(page, "text", page.texts)
        for row in np.flatnonzero(page.ignore):
            regions[row]["ignore"] = True
        for name, (key, kind) in _COLUMNS.items():
            if (column := getattr(page, name)) is not None:
                for region, value in zip(regions, column, strict=True):
                    region[key] = kind(value)
        size = '"height": {}, "width": {}, '.format(*page.image_size) if page.image_size else ""
        body = ",".join(f"\n    {to_json(region)}" for region in regions)
        entries.append(f'\n  {{"name": {to_json(page.name)}, {size}"regions": [{body}\n  ]}}')
    later = (
        getattr(page, name) is not None for page in pages for name in ("polygons", "image_size", *_COLUMNS)
    )
    version = 2 if any(later) else 1
    return f'{{"format": "quadnms", "version": {version}, "pages": [{",".join(entries)}\n]}}\n'
