"""The options that settle how a text file is read, for every command that reads one."""

import argparse
import codecs
import re
from pathlib import Path

from quadnms._cli.images import find_picture, picture_size
from quadnms._cli.messages import warn
from quadnms._page.columns import check_class_names
from quadnms.io import Page
from quadnms.io._formats import READ_FORMATS
from quadnms.io._formats.page_xml import LEVELS
from quadnms.io._header import check_columns
from quadnms.io._losses import Losses
from quadnms.io._reading import open_source, read_source
from quadnms.io._source import CocoIds


def add_reading_options(parser: argparse.ArgumentParser, *, truth: bool = False) -> None:
    add = parser.add_argument_group("reading text files").add_argument
    add("--input-format", choices=READ_FORMATS, help="default: told from the content")
    add("--ninth", choices=("score", "text"), help="what follows the eight numbers of a line")
    add("--encoding", type=_encoding, help="for files that are not UTF-8 or UTF-16, such as cp1252 or gbk")
    add(
        "--columns",
        type=_columns,
        metavar="NAMES",
        help="each column in order, in place of a header, such as image,x1,y1,x2,y2,x3,y3,x4,y4,_,score",
    )
    if truth:
        add("--truth-columns", type=_columns, metavar="NAMES", help="the same, for the truth")
    add("--level", choices=LEVELS, help="of PAGE XML or an engine's file; default: the finest that it has")
    add("--image-size", type=_image_size, metavar="WxH", help="for formats that need it, such as 1280x720")
    add("--images", type=_folder, metavar="FOLDER", help="take each size from the picture of the same name")
    add("--class-names", type=_class_names, metavar="NAMES", help="of the classes 0, 1, 2, such as car,sign")


def read_pages(
    path: Path,
    options: argparse.Namespace,
    *,
    truth: bool = False,
    unread: Losses | None = None,
    ids: CocoIds | None = None,
) -> list[Page]:
    """A ninth number that could be either is a text in the truth or with --match text, and else a score.

    Given `unread`, it is refused instead, and what the pages do not keep of the file is counted there.
    Given `ids`, the pages are for `eval`.
    """
    picture = options.images and find_picture(options.images, str(path))
    source = open_source(
        path,
        format=options.input_format,
        # --ninth score speaks of the predictions: the truth beside them has transcriptions.
        ninth=None if truth and options.ninth == "score" else options.ninth,
        encoding=options.encoding,
        columns=options.truth_columns if truth else options.columns,
        image_size=picture_size(picture) if picture else options.image_size,
        level=options.level,
    )
    if unread is None:
        source.default_ninth = "text" if truth or getattr(options, "match", None) == "text" else "score"
    if ids:
        source.ids, source.whole_objects = ids, True
    pages = read_source(source, options.class_names)
    if source.labels_in_doubt and not options.class_names and getattr(options, "format", None) == "yolo-obb":
        raise ValueError("its labels may be classes or texts: list them in --class-names, or give one name")
    if unread is not None:
        unread.add(source.skip, f"{path}, ")
        return pages
    for line in source.skip.lines():
        warn(f"{path}: not read: {line}")
    return pages


def for_side(message: str, *, truth: bool) -> str:
    """A reader's message, with the flag that reaches this file."""
    return message.replace("(--columns)", "(--truth-columns)") if truth else message


def _image_size(size: str) -> tuple[int, int]:
    if not (match := re.fullmatch("([1-9][0-9]*)[xX×]([1-9][0-9]*)", size)):
        raise argparse.ArgumentTypeError(f"expected WIDTHxHEIGHT, such as 1280x720, got {size!r}")
    return int(match[2]), int(match[1])


def _folder(name: str) -> Path:
    if not Path(name).is_dir():
        raise argparse.ArgumentTypeError(f"expected a folder, got {name!r}")
    return Path(name)


def _class_names(names: str) -> list[str]:
    try:
        return check_class_names([name.strip() for name in names.split(",")])
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _encoding(name: str) -> str:
    try:
        return codecs.lookup(name).name
    except LookupError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _columns(names: str) -> list[str]:
    try:
        return check_columns(names)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
