"""Our own JSON, which holds all of a `Page`."""

import re

import numpy as np

from quadnms.io._formats import paddle
from quadnms.io._json import errors_at, get_field, parse_json, read_regions, region_objects, to_json
from quadnms.io._page import Page, brief
from quadnms.io._rows import find_separator
from quadnms.io._source import Source

#: The latest. Version 2 adds polygons, and is written only where there are some, so that older releases
#: open all that they can.
VERSION = 2

_START = re.compile(r'\s*(\{\s*["}]|\[\s*[\[{\]])')


def recognise(source: Source) -> bool:
    first = [line for _, line in source.lines[:2]]
    if _START.match("".join(first)) and not re.match(r"[^\t]+\t\[", first[0]):
        return True
    # A damaged file gets the errors of the format that its name promises.
    return source.file_name.endswith(".json") and not (
        paddle.recognise(source) or any(find_separator(line) for _, line in source.lines)
    )


def read(source: Source) -> list[Page]:
    text = "\n".join(line.rstrip("\r\n") for line in source.every_line)
    with errors_at(source.path):
        document = parse_json(text, name_line=True)
        if isinstance(document, list):
            return [read_regions(document, "")]
        if not isinstance(document, dict) or document.get("format") != "quadnms":
            raise ValueError('expected a list of regions, or an object with "format": "quadnms"')
        version = get_field(document, "version", float)
        if version not in range(1, VERSION + 1):
            raise ValueError(
                f"this release reads format versions up to {VERSION}, got {brief(version)}: upgrade quadnms"
            )
        entries = get_field(document, "pages", list)
    pages = []
    for number, entry in enumerate(entries, 1):
        with errors_at(f"{source.path}, page {number}"):
            pages.append(read_regions(get_field(entry, "regions", list), get_field(entry, "name", str, "")))
    return pages


def dump(pages: list[Page], file_name: str) -> str:
    entries = []
    for page in pages:
        regions = region_objects(page, "text", page.texts)
        for row in np.flatnonzero(page.ignore):
            regions[row]["ignore"] = True
        body = ",".join(f"\n    {to_json(region)}" for region in regions)
        entries.append(f'\n  {{"name": {to_json(page.name)}, "regions": [{body}\n  ]}}')
    version = 2 if any(page.polygons for page in pages) else 1
    return f'{{"format": "quadnms", "version": {version}, "pages": [{",".join(entries)}\n]}}\n'
