"""The public readers and writers. What they know of each format is in the table of `_formats`."""

import os
from collections.abc import Callable, Iterable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from quadnms._core.checks import check_choice, check_integer
from quadnms._core.settings import get_output_limit
from quadnms._polygons import Polygons
from quadnms._results import Detections, Merged
from quadnms.io._atomic import write_atomically
from quadnms.io._formats import FORMATS, READ_FORMATS, WRITTEN_FORMATS
from quadnms.io._header import check_columns
from quadnms.io._page import FilePath, FormatError, Page, as_page, is_one_image
from quadnms.io._source import Source


def read(
    path: FilePath,
    *,
    format: str | None = None,
    ninth: str | None = None,
    encoding: str | None = None,
    columns: str | Sequence[str] | None = None,
) -> list[Page]:
    """Read the pages of a file of labels, regions or candidates.

    Parameters
    ----------
    path : str or path
        ICDAR txt, PaddleOCR's Label.txt, DOTA, JSON, CSV, .npy, or .npz with `quads` and `scores`.
    format : {"icdar", "paddle", "dota", "json", "csv"}, optional
        The format of a text file. By default its content tells.
    ninth : {"score", "text"}, optional
        What follows a quad's eight numbers where no header says. By default, numbers from 0 to 1 on every
        line are scores, anything with words is text, and a file that could be either is refused.
    encoding : str, optional
        The encoding of a text file that is not UTF-8, UTF-16 or UTF-32.
    columns : str or list of str, optional
        What each column of a delimited file is, in place of any header: x1, y1 ... x4, y4, score, text,
        ignore, image, or _ for one to skip. For example "image,x1,y1,x2,y2,x3,y3,x4,y4,_,text".

    Returns
    -------
    list of Page
        In the file's order. PaddleOCR's format, JSON, and CSV with an `image` column can hold several.

    Raises
    ------
    FormatError
        If the file is damaged or ambiguous, or larger than `get_output_limit()`. Nothing is unpickled.
    """
    return read_leniently(
        path, format=format, ninth=ninth, encoding=encoding, default_ninth=None, columns=columns
    )


def read_leniently(
    path: FilePath,
    *,
    format: str | None,
    ninth: str | None,
    encoding: str | None,
    default_ninth: str | None,
    columns: str | Sequence[str] | None = None,
) -> list[Page]:
    """`read`, for a caller that knows what it needs where a lone ninth number could be either."""
    names = None if columns is None else check_columns(columns)
    if format is not None:
        check_choice("format", format, READ_FORMATS)
    if ninth is not None:
        check_choice("ninth", ninth, ("score", "text"))
    path = os.fspath(path)
    if os.path.getsize(path) > get_output_limit():
        raise FormatError(
            f"{path}: the file is past the limit of {get_output_limit():,} bytes, which "
            "quadnms.set_output_limit() or QUADNMS_OUTPUT_LIMIT raises"
        )
    source = Source(
        path,
        Path(path).read_bytes(),
        format=format,
        encoding=encoding,
        ninth=ninth,
        columns=names,
        default_ninth=default_ninth,
    )
    pages = _reader(source)(source)
    for page in pages:
        page.name = page.name or os.path.basename(path)
    return pages


def read_page(
    path: FilePath,
    *,
    format: str | None = None,
    ninth: str | None = None,
    encoding: str | None = None,
    columns: str | Sequence[str] | None = None,
) -> Page:
    """Read a file that holds exactly one page. The arguments are those of `read`."""
    pages = read(path, format=format, ninth=ninth, encoding=encoding, columns=columns)
    if len(pages) != 1:
        raise FormatError(f"{os.fspath(path)}: expected one page, got {len(pages)}: use quadnms.io.read")
    return pages[0]


def write(path: FilePath, pages: Any, *, format: str | None = None, decimals: int | None = None) -> None:
    """Write pages as UTF-8, atomically: after a failure, the file that was there is untouched.

    Parameters
    ----------
    path : str or path
    pages : Page, Merged or Detections, or a list of them
        `Detections` is one page for each image of its batch. In a list each item is one page, so write
        an item of `per_image()` as `[item]`. Class ids, groups and counts are not written.
    format : {"icdar", "paddle", "dota", "json"}, optional
        By default "json" for a .json file, "paddle" for Label.txt, and "icdar" for any other .txt file.
        Only "json" holds all of a `Page`. "icdar" and "dota" hold one page and no name; "icdar" and
        "paddle" put "###" in place of an ignored region's text; "dota" has no scores.
    decimals : int, optional
        Round the corners. With 0 they are written as integers, which ICDAR's own script requires. By
        default every digit is kept.
    """
    text = _dump(pages, format_of(path, format), decimals, os.path.basename(path))
    write_atomically(path, text.encode())


def dumps(pages: Any, *, format: str = "json", decimals: int | None = None) -> str:
    """Return the text that `write` would put in a file.

    Examples
    --------
    >>> page = Page([[0, 0, 40, 0, 40, 10.5, 0, 10.5]], texts=["EXIT"])
    >>> print(dumps(page, format="icdar"), end="")
    0,0,40,0,40,10.5,0,10.5,EXIT
    """
    return _dump(pages, format, decimals, "")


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
    suffixes = " or ".join(pattern[1:] for pattern in reversed(defaults) if pattern.startswith("*"))
    raise ValueError(f"{os.fspath(path)}: expected a name that ends in {suffixes}")


def _reader(source: Source) -> Callable[[Source], list[Page]]:
    for name, entry in FORMATS.items():
        if source.format and not entry.binary:
            chosen = name == source.format
        else:
            chosen = entry.recognise is not None and entry.recognise(source)
        if chosen and entry.read:
            return entry.read
    raise AssertionError("the last format takes any file")


def _dump(pages: Any, format: str, decimals: int | None, file_name: str) -> str:
    check_choice("format", format, WRITTEN_FORMATS)
    entry = FORMATS[format]
    assert entry.dump
    if not entry.many_pages and is_one_image(pages):
        pages = [pages]
    pages = _as_pages(pages, None if decimals is None else check_integer("decimals", decimals))
    if not entry.many_pages and len(pages) != 1:
        raise ValueError(f"the {format} format holds one page, got {len(pages)}: write json or paddle")
    return entry.dump(pages, file_name)


def _as_pages(value: Any, decimals: int | None) -> list[Page]:
    if isinstance(value, (Detections, Polygons)):
        value = value.per_image()
    pages = []
    for item in value if isinstance(value, Iterable) else [value]:
        if not isinstance(item, (Page, Merged, Detections, Polygons)):
            raise TypeError(f"pages must be Page, Merged, Detections or Polygons, got {type(item).__name__}")
        pages.append(as_page(item))
    if decimals is not None:
        for page in pages:
            for outline in page.polygons or [page.quads]:  # the page's own copies
                outline.flat = [round(number, decimals) for number in outline.ravel().tolist()]
    return pages
