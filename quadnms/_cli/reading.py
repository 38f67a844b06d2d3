"""The options that settle how a text file is read, for every command that reads one."""

import argparse
import codecs
import warnings
from pathlib import Path

from quadnms._cli.messages import warn
from quadnms.io import Page
from quadnms.io._files import read_leniently
from quadnms.io._formats import READ_FORMATS
from quadnms.io._header import check_columns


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


def read_pages(path: Path, options: argparse.Namespace, *, truth: bool = False) -> list[Page]:
    """A ninth number that could be either is a text in the truth, and a score anywhere else."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        pages = read_leniently(
            path,
            format=options.input_format,
            # --ninth score speaks of the predictions: the truth beside them has transcriptions.
            ninth=None if truth and options.ninth == "score" else options.ninth,
            encoding=options.encoding,
            default_ninth="text" if truth else "score",
            columns=options.truth_columns if truth else options.columns,
        )
    for warning in caught:
        warn(for_side(str(warning.message), truth=truth))
    return pages


def for_side(message: str, *, truth: bool) -> str:
    """A reader's message, with the flag that reaches this file."""
    return message.replace("(--columns)", "(--truth-columns)") if truth else message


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
