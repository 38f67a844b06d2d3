"""Choosing a file's format, and the public readers and writers."""

import io
import json
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from quadnms._core.checks import check_choice, check_integer
from quadnms._core.settings import get_output_limit
from quadnms._results import Detections, Merged
from quadnms.io._arrays import NPY_MAGIC, NPZ_MAGIC, parse_npy, parse_npz
from quadnms.io._atomic import write_atomically
from quadnms.io._json import PADDLE_LINE, dump_json, dump_paddle, parse_json, parse_paddle
from quadnms.io._lines import dump_dota, dump_icdar, parse_lines
from quadnms.io._page import FilePath, FormatError, Page, as_page, is_one_image
from quadnms.io._rows import find_rows, find_separator

WRITTEN_FORMATS = ("icdar", "paddle", "dota", "json")
READ_FORMATS = (*WRITTEN_FORMATS, "csv")

_JSON_START = re.compile(r'\s*(\{\s*["}]|\[\s*[\[{\]])')


def read(
    path: FilePath, *, format: str | None = None, ninth: str | None = None, encoding: str | None = None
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

    Returns
    -------
    list of Page
        In the file's order. PaddleOCR's format, JSON, and CSV with an `image` column can hold several.

    Raises
    ------
    FormatError
        If the file is damaged or ambiguous, or larger than `get_output_limit()`. Nothing is unpickled.
    """
    return read_leniently(path, format, ninth, encoding, None)


def read_leniently(
    path: FilePath, format: str | None, ninth: str | None, encoding: str | None, doubt: str | None
) -> list[Page]:
    """`read`, for a caller that knows what it needs: a lone ninth number that could be either is `doubt`."""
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
    content = Path(path).read_bytes()
    suffix = Path(path).suffix.lower()
    if content.startswith(NPZ_MAGIC) or suffix == ".npz":
        pages = [parse_npz(io.BytesIO(content), path)]
    elif content.startswith(NPY_MAGIC) or suffix == ".npy":
        pages = [parse_npy(io.BytesIO(content), len(content), path)]
    else:
        pages = _parse_text(_decode(content, encoding, path), path, format, ninth, doubt)
    for page in pages:
        page.name = page.name or os.path.basename(path)
    return pages


def read_page(
    path: FilePath, *, format: str | None = None, ninth: str | None = None, encoding: str | None = None
) -> Page:
    """Read a file that holds exactly one page. The arguments are those of `read`."""
    pages = read(path, format=format, ninth=ninth, encoding=encoding)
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
    name = os.path.basename(path).lower()
    if format is not None:
        if name.endswith((".csv", ".npy", ".npz")) or (name.endswith(".json") and format != "json"):
            raise ValueError(f"{os.fspath(path)}: this name does not suit the {format} format")
        return format
    if not name.endswith((".txt", ".json")):
        raise ValueError(f"{os.fspath(path)}: expected a name that ends in .txt or .json")
    return "json" if name.endswith(".json") else "paddle" if name == "label.txt" else "icdar"


def _decode(content: bytes, encoding: str | None, path: str) -> str:
    encoding = encoding or json.detect_encoding(content)  # one of the UTFs, from the first four bytes
    try:
        return content.decode(encoding)
    except LookupError:
        raise ValueError(f"encoding must name a text encoding, got {encoding!r}") from None
    except UnicodeDecodeError as error:
        if encoding == "utf-8" and b"\0" in content:
            raise FormatError(
                f"{path}: expected text, .npy or .npz, got a binary file of another kind"
            ) from None
        line = content[: error.start].decode(encoding, "replace").count("\n") + 1
        raise FormatError(
            f"{path}, line {line}: not {encoding} text. Save it as UTF-8, or name its encoding with "
            "encoding= (--encoding), such as cp1252 or gbk"
        ) from None


def _parse_text(text: str, path: str, format: str | None, ninth: str | None, doubt: str | None) -> list[Page]:
    # Files joined end to end keep their byte-order marks. splitlines() would also break inside a text.
    every_line = [line.lstrip("\ufeff") for line in re.split(r"\r\n|\r|\n", text)]
    lines = [(number, line) for number, line in enumerate(every_line, 1) if line.strip()]
    for number, line in lines:
        if "\0" in line:
            raise FormatError(f"{path}, line {number}: expected text, got a NUL byte")
    format = format or _recognise([line for _, line in lines], path)
    if format == "json":
        return parse_json("\n".join(every_line), path)
    if format == "paddle":
        return parse_paddle(lines, path)
    return parse_lines(find_rows(lines, path), format, ninth, doubt)


def _recognise(lines: list[str], path: str) -> str | None:
    """The format, or None for ICDAR txt and DOTA, which only their rows tell apart."""
    name = os.path.basename(path).lower()
    if _JSON_START.match("".join(lines[:2])) and not re.match(r"[^\t]+\t\[", lines[0]):
        return "json"
    for line in lines:
        paddle = PADDLE_LINE.fullmatch(line)
        if paddle and not find_separator(paddle[1]) and ("\t" in line or not name.endswith(".json")):
            return "paddle"
        if find_separator(line):
            return "csv" if name.endswith(".csv") else None
    return "json" if name.endswith(".json") else "paddle" if name == "label.txt" else None


def _dump(pages: Any, format: str, decimals: int | None, file_name: str) -> str:
    check_choice("format", format, WRITTEN_FORMATS)
    if format in ("icdar", "dota") and is_one_image(pages):
        pages = [pages]
    pages = _as_pages(pages, None if decimals is None else check_integer("decimals", decimals))
    if format == "json":
        return dump_json(pages)
    if format == "paddle":
        return dump_paddle(pages)
    if len(pages) != 1:
        raise ValueError(f"the {format} format holds one page, got {len(pages)}: write json or paddle")
    return dump_icdar(pages[0], file_name) if format == "icdar" else dump_dota(pages[0])


def _as_pages(value: Any, decimals: int | None) -> list[Page]:
    if isinstance(value, Detections):
        value = value.per_image()
    pages = []
    for item in value if isinstance(value, Iterable) else [value]:
        if not isinstance(item, (Page, Merged, Detections)):
            raise TypeError(f"pages must be Page, Merged or Detections, got {type(item).__name__}")
        pages.append(as_page(item))
    if decimals is not None:
        for page in pages:
            rounded = [round(number, decimals) for number in page.quads.ravel().tolist()]
            page.quads = np.array(rounded, page.quads.dtype).reshape(-1, 4, 2)
    return pages
