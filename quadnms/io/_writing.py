"""From results and the caller's options to a file's text, by way of the table of formats."""

import os
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from typing import Any

import numpy as np

from quadnms._core.checks import check_choice, check_integer
from quadnms._core.outlines import as_outlines
from quadnms._core.regions import Regions, is_one_image
from quadnms._page.columns import check_class_names, check_image_size
from quadnms._polygons import Polygons
from quadnms._results import Detections
from quadnms.io._classes import named_classes
from quadnms.io._formats import FORMATS, WRITTEN_FORMATS
from quadnms.io._page import FilePath, Page
from quadnms.io._target import Target, count_dropped


def format_of(path: FilePath, format: str | None) -> str:
    """The format to write. A name that promises another one would keep the file from being read back."""
    file_name = os.path.basename(path).lower()
    if format is not None:
        promised = [name for name, entry in FORMATS.items() if file_name.endswith(entry.own_suffixes)]
        if promised and format not in promised:
            raise ValueError(f"{os.fspath(path)}: this name does not suit the {format} format")
        return format
    defaults = {pattern: name for name, entry in FORMATS.items() for pattern in entry.file_names}
    for pattern, name in defaults.items():
        if fnmatchcase(file_name, pattern):
            return name
    suffixes = ", ".join(pattern[1:] for pattern in reversed(defaults) if pattern.startswith("*"))
    raise ValueError(
        f"{os.fspath(path)}: expected a name that ends in one of {suffixes}, or else format= (--format)"
    )


def render(
    results: Any,
    target: Target,
    *,
    decimals: int | None,
    image_size: tuple[int, int] | None = None,
    class_names: Sequence[str] | None = None,
) -> str:
    """The text of a file. What it does not keep is counted in `target.lose`."""
    check_choice("format", target.format, WRITTEN_FORMATS)
    entry = FORMATS[target.format]
    assert entry.dump
    decimals = None if decimals is None else check_integer("decimals", decimals)
    image_size = None if image_size is None else check_image_size(image_size)
    target.class_names = None if class_names is None else check_class_names(class_names)
    names, holds = target.class_names if entry.needs_classes else None, entry.holds.split()
    pages = _pages(
        [results] if not entry.many_pages and is_one_image(results) else results, numbered=bool(names)
    )
    if not entry.many_pages and len(pages) != 1:
        raise ValueError(f"the {target.format} format holds one page, got {len(pages)}: write json or paddle")
    for page in pages:
        if names:
            _name_classes(page, names)
        page.image_size = page.image_size or image_size
        if page.polygons:
            _fit_polygons(page, target, held="polygons" in holds)
        if decimals is not None:
            exact = as_outlines("page", page)
            target.check_rounding(exact, exact.points.round(min(decimals, 17)))
            parts = [part.quads for part in (page.blocks, page.cells) if part is not None]
            for outline in (page.polygons or [page.quads]) + parts:
                outline.flat[:] = [round(number, decimals) for number in outline.ravel().tolist()]
        count_dropped(page, holds, target)
    return entry.dump(pages, target)


def _pages(results: Any, *, numbered: bool) -> list[Page]:
    """Copies, which may be changed. With `numbered`, even a class 0 alone is a class."""
    if isinstance(results, (Detections, Polygons)):
        results = results.per_image()
    items = [results] if isinstance(results, Regions) or not isinstance(results, Iterable) else list(results)
    for item in items:
        if not isinstance(item, Regions):
            raise TypeError(
                f"pages must be Page, Merged, Detections or Polygons, got {type(item).__name__}: "
                "pass Page(quads) for plain quads or polygons"
            )
    pages = list(map(Page, items))
    found = [page for page, item in zip(pages, items, strict=True) if hasattr(item, "class_ids")]
    if numbered or any(page.classes for page in found):
        for page in found:
            page.classes = page.classes or ["0"] * len(page)
    return pages


def _name_classes(page: Page, class_names: list[str]) -> None:
    if page.classes == page.texts:  # as DOTA's labels are read. One name makes them one class
        page.classes = None
    if page.classes is None and len(class_names) > 1:
        page.classes, page.texts = page.texts, None
        if page.classes is None and len(page):
            raise ValueError("class_names has several names, and a page has neither classes nor texts")
    page.classes = named_classes(page.classes or ["0"] * len(page), class_names)


def _fit_polygons(page: Page, target: Target, *, held: bool) -> None:
    sizes = np.array([len(outline) for outline in page.outlines()])
    if not held:
        target.lose("polygons, which become their tightest rectangles", (sizes != 4).sum(), alters=True)
        page.polygons = None
    elif sizes.min() < 3:
        raise ValueError(
            f"a polygon needs three points to be written, got {sizes.min()} in row {sizes.argmin()}"
        )
