"""The table of formats. A new format is a module in this folder and an entry here."""

from collections.abc import Callable
from typing import NamedTuple

from quadnms.io._formats import csv, dota, icdar, json, npy, paddle
from quadnms.io._page import Page
from quadnms.io._source import Source


class Format(NamedTuple):
    """How one format is told, read and written. One that is not read, or not written, leaves those out."""

    #: Whether a file is of this format, given that no earlier entry took it.
    recognise: Callable[[Source], bool] | None = None
    read: Callable[[Source], list[Page]] | None = None
    #: The text of a file, from its pages and its name.
    dump: Callable[[list[Page], str], str] | None = None
    #: Patterns of the names that are written in this format by default. Earlier entries come first.
    file_names: tuple[str, ...] = ()
    #: Suffixes that promise this format: it is looked for in folders, and no other is written under them.
    own_suffixes: tuple[str, ...] = ()
    many_pages: bool = False
    #: A binary format is always told from the file, so `format=` neither names it nor overrides it.
    binary: bool = False


FORMATS = {
    "npz": Format(recognise=npy.is_npz, read=npy.read_npz, own_suffixes=(".npz",), binary=True),
    "npy": Format(recognise=npy.is_npy, read=npy.read_npy, own_suffixes=(".npy",), binary=True),
    "json": Format(
        recognise=json.recognise,
        read=json.read,
        dump=json.dump,
        file_names=("*.json",),
        own_suffixes=(".json",),
        many_pages=True,
    ),
    "paddle": Format(
        recognise=paddle.recognise,
        read=paddle.read,
        dump=paddle.dump,
        file_names=("label.txt",),
        many_pages=True,
    ),
    "csv": Format(
        recognise=csv.recognise, read=csv.reader(icdar.read_rows), own_suffixes=(".csv",), many_pages=True
    ),
    "dota": Format(recognise=dota.recognise, read=csv.reader(dota.read_rows), dump=dota.dump),
    "icdar": Format(
        recognise=icdar.recognise, read=csv.reader(icdar.read_rows), dump=icdar.dump, file_names=("*.txt",)
    ),
}

READ_FORMATS = tuple(name for name, entry in FORMATS.items() if entry.read and not entry.binary)
WRITTEN_FORMATS = tuple(name for name, entry in FORMATS.items() if entry.dump)
#: Of the files that are read from a folder.
SUFFIXES = (
    *dict.fromkeys(suffix for entry in FORMATS.values() if entry.read for suffix in entry.own_suffixes),
    ".txt",
    ".tsv",
)
