"""The public readers and writers. What they know of each format is in the table of `_formats`."""

import os
import warnings
from collections.abc import Sequence
from typing import Any

from quadnms.io._atomic import write_atomically
from quadnms.io._losses import Losses
from quadnms.io._page import FilePath, FormatError, Page
from quadnms.io._reading import open_source, read_source
from quadnms.io._target import Target
from quadnms.io._writing import format_of, render


def read(
    path: FilePath,
    *,
    format: str | None = None,
    ninth: str | None = None,
    encoding: str | None = None,
    columns: str | Sequence[str] | None = None,
    image_size: tuple[int, int] | None = None,
    class_names: Sequence[str] | None = None,
    level: str | None = None,
) -> list[Page]:
    """Read the pages of a file of labels, regions or candidates.

    Parameters
    ----------
    path : str or path
        A file of one of the formats below, or .npy, or .npz with `quads` and `scores`.
    format : str, optional
        The format of a text file: "icdar", "polygons", "ctw1500", "total-text", "paddle", "dota",
        "yolo-obb", "csv", "json", "labelme", "coco", "page-xml", "hocr", "alto", "tesseract-tsv",
        "paddleocr-json" or "doctr". By default its content tells.
    ninth : {"score", "text"}, optional
        What follows the corners where no header says. By default, numbers from 0 to 1 on every line are
        scores, anything with words is text, and a file that could be either is refused.
    encoding : str, optional
        The encoding of a text file that is not UTF-8, UTF-16 or UTF-32.
    columns : str or list of str, optional
        What each column of a delimited file is, in place of any header: x1, y1 ... x4, y4, score, text,
        class, ignore, image, or _ to skip it. For example "image,x1,y1,x2,y2,x3,y3,x4,y4,_,text".
    image_size : (height, width), optional
        For pages whose file gives none. YOLO's fractions cannot be read without it.
    class_names : list of str, optional
        The names of classes that the file gives as numbers from 0.
    level : {"word", "line", "block"}, optional
        What the regions of PAGE XML or an engine's file are. By default, the finest that the file has.

    Returns
    -------
    list of Page
        In the file's order. PaddleOCR's format, JSON, COCO, and CSV with an `image` column can hold several.

    Raises
    ------
    FormatError
        If the file is damaged or ambiguous, or larger than `get_output_limit()`. Nothing is unpickled, and
        no XML entity is expanded.
    """
    source = open_source(
        path,
        format=format,
        ninth=ninth,
        encoding=encoding,
        columns=columns,
        image_size=image_size,
        level=level,
    )
    pages = read_source(source, class_names)
    _warn(f"{source.path}: not read", source.skip)
    return pages


def read_page(
    path: FilePath,
    *,
    format: str | None = None,
    ninth: str | None = None,
    encoding: str | None = None,
    columns: str | Sequence[str] | None = None,
    image_size: tuple[int, int] | None = None,
    class_names: Sequence[str] | None = None,
    level: str | None = None,
) -> Page:
    """Read a file that holds exactly one page. The arguments are those of `read`."""
    pages = read(
        path,
        format=format,
        ninth=ninth,
        encoding=encoding,
        columns=columns,
        image_size=image_size,
        class_names=class_names,
        level=level,
    )
    if len(pages) != 1:
        raise FormatError(f"{os.fspath(path)}: expected one page, got {len(pages)}: use quadnms.io.read")
    return pages[0]


def loads(text: str | bytes, *, class_names: Sequence[str] | None = None, **options: Any) -> list[Page]:
    """Read what a file would hold from memory, as from pytesseract. The options are those of `read`.

    Examples
    --------
    >>> loads("0,0,40,0,40,10,0,10,EXIT")[0].texts
    ['EXIT']
    """
    if isinstance(text, str):
        text, options = text.removeprefix("\ufeff").encode(), options | {"encoding": "utf-8"}
    if not isinstance(text, bytes):
        raise TypeError(f"text must be a string or bytes, got {type(text).__name__}: io.read takes a path")
    source = open_source("<text>", content=text, **options)
    pages = read_source(source, class_names)
    for page in pages:
        page.name = "" if page.name == source.path else page.name
    _warn("not read", source.skip)
    return pages


def write(
    path: FilePath,
    pages: Any,
    *,
    format: str | None = None,
    decimals: int | None = None,
    image_size: tuple[int, int] | None = None,
    class_names: Sequence[str] | None = None,
) -> None:
    """Write pages as UTF-8, atomically: after a failure, the file that was there is untouched.

    Only "json" holds all of a `Page`. Fields that a format has no place for are left out, as docs/formats.md
    lists. A text that it cannot spell is a ValueError, and regions that it changes give a warning.

    Parameters
    ----------
    path : str or path
    pages : Page, Merged, Detections or Polygons, or a list of them
        `Detections` and `Polygons` are one page for each image of their batch. In a list each item is one
        page, so write an item of `per_image()` as `[item]`. Groups and counts are not written.
    format : str, optional
        "icdar", "polygons", "paddle", "dota", "yolo-obb", "json", "labelme", "coco", "page-xml", "hocr",
        "alto", "text" or "markdown". By default the name tells: Label.txt is "paddle", any other .txt is
        "icdar", .alto.xml is "alto", any other .xml is "page-xml", and .json, .hocr and .md are as they say.
    decimals : int, optional
        Round the corners. With 0 they are written as integers, which ICDAR's own script requires. By
        default every digit is kept.
    image_size : (height, width), optional
        For pages that have none. "yolo-obb", "labelme", "coco", "page-xml" and "hocr" need it.
    class_names : list of str, optional
        For "coco" and "yolo-obb": the classes, in the order of their numbers. Given several, a page without
        classes has its texts taken for them, which suits labelme.
    """
    target = Target(format_of(path, format), os.path.basename(path))
    text = render(pages, target, decimals=decimals, image_size=image_size, class_names=class_names)
    _warn(f"{os.fspath(path)}: the {target.format} format cannot hold", target.lose)
    write_atomically(path, text.encode())


def dumps(
    pages: Any,
    *,
    format: str = "json",
    decimals: int | None = None,
    image_size: tuple[int, int] | None = None,
    class_names: Sequence[str] | None = None,
) -> str:
    """Return the text that `write` would put in a file.

    Examples
    --------
    >>> page = Page([[0, 0, 40, 0, 40, 10.5, 0, 10.5]], texts=["EXIT"])
    >>> print(dumps(page, format="icdar"), end="")
    0,0,40,0,40,10.5,0,10.5,EXIT
    """
    target = Target(format)
    text = render(pages, target, decimals=decimals, image_size=image_size, class_names=class_names)
    _warn(f"the {format} format cannot hold", target.lose)
    return text


def _warn(start: str, losses: Losses) -> None:
    for line in losses.lines():
        warnings.warn(f"{start}: {line}", stacklevel=3)
