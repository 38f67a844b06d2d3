"""From a path and the caller's options to pages, by way of the table of formats."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from quadnms._core.checks import check_choice
from quadnms._core.settings import get_output_limit
from quadnms._page.columns import check_class_names, check_image_size
from quadnms.io._classes import is_class_number, named_classes
from quadnms.io._formats import FORMATS, READ_FORMATS
from quadnms.io._formats.page_xml import LEVELS
from quadnms.io._header import check_columns
from quadnms.io._json import errors_at
from quadnms.io._page import FilePath, FormatError, Page, brief
from quadnms.io._source import Source


def open_source(
    path: FilePath,
    *,
    format: str | None = None,
    ninth: str | None = None,
    encoding: str | None = None,
    columns: str | Sequence[str] | None = None,
    image_size: tuple[int, int] | None = None,
    level: str | None = None,
    content: bytes | None = None,
) -> Source:
    """Check the options of `read`, and load the file's bytes unless they are given."""
    names = None if columns is None else check_columns(columns)
    size = None if image_size is None else check_image_size(image_size)
    if format is not None:
        check_choice("format", format, READ_FORMATS)
    if ninth is not None:
        check_choice("ninth", ninth, ("score", "text"))
    if level is not None:
        check_choice("level", level, LEVELS)
    path = os.fspath(path)
    if content is None and os.path.getsize(path) > get_output_limit():
        raise FormatError(
            f"{path}: the file is past the limit of {get_output_limit():,} bytes, which "
            "quadnms.set_output_limit() or QUADNMS_OUTPUT_LIMIT raises"
        )
    content = Path(path).read_bytes() if content is None else content
    return Source(
        path,
        content,
        format=format,
        encoding=encoding,
        ninth=ninth,
        columns=names,
        image_size=size,
        level=level,
    )


def read_source(source: Source, class_names: Sequence[str] | None) -> list[Page]:
    names = source.class_names = None if class_names is None else check_class_names(class_names)
    pages = _with_outlines(_reader(source)(source), source)
    for page in pages:
        if max(page.image_size or [0]) >= 2**31:
            raise FormatError(f"{source.path}: no image has the height and width {brief(page.image_size)}")
        page.name = page.name or os.path.basename(source.path)
        page.image_size = page.image_size or source.image_size
        if names and page.classes and page.classes != page.texts and all(map(is_class_number, page.classes)):
            with errors_at(source.path):
                page.classes = named_classes(page.classes, names)
    return pages


def _with_outlines(pages: list[Page], source: Source) -> list[Page]:
    """A slip of the mouse costs its own shape. A file of nothing else holds some other kind of shape."""
    places = []
    for index, page in enumerate(pages):
        short = [row for row, outline in enumerate(page.polygons or []) if len(outline) < 3]
        for row in short:
            text = f" {brief(page.texts[row])}" if page.texts else ""
            places.append(f"region {row + 1}{text}" + f" of {brief(page.name)}" * (len(pages) > 1))
            source.skip("outlines of fewer than three points", alters=True, at=places[-1])
        if short:
            pages[index] = page[np.delete(np.arange(len(page)), short)]
            for ids in (source.ids.images, source.ids.results):
                ids.update({pages[index]: ids.pop(page)} if page in ids else {})
    if len(places) > 1 and not any(map(len, pages)):
        raise FormatError(f"{source.path}, {places[0]}: expected outlines of three or more points, got none")
    return pages


def _reader(source: Source) -> Callable[[Source], list[Page]]:
    for name, entry in FORMATS.items():
        if source.format and not entry.binary:
            chosen = name == source.format
        else:
            chosen = entry.recognise is not None and entry.recognise(source)
        if chosen and entry.read:
            return entry.read
    raise AssertionError("the last format takes any file")
