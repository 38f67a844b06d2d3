"""The table of formats. A new format is a module in this folder and an entry here."""

from collections.abc import Callable
from typing import NamedTuple

from quadnms.io._formats import (
    alto,
    coco,
    csv,
    doctr,
    dota,
    hocr,
    hocr_reader,
    icdar,
    json,
    labelme,
    npy,
    paddle,
    paddleocr,
    page_xml,
    page_xml_writer,
    polygons,
    prose,
    tesseract_tsv,
    total_text,
    yolo_obb,
)
from quadnms.io._page import Page
from quadnms.io._source import Source
from quadnms.io._target import Target


class Format(NamedTuple):
    """How one format is told, read and written. One that is not read, or not written, leaves those out."""

    #: Whether a file is of this format, given that no earlier entry took it.
    recognise: Callable[[Source], bool] | None = None
    read: Callable[[Source], list[Page]] | None = None
    dump: Callable[[list[Page], Target], str] | None = None
    #: The fields of a `Page` that it has a place for, besides the quads.
    holds: str = ""
    #: That of the files which are written into a folder.
    suffix: str = ".txt"
    #: Patterns of the names that are written in this format by default. Earlier entries come first.
    file_names: tuple[str, ...] = ()
    #: Suffixes that promise this format: it is looked for in folders, and no other is written under them.
    own_suffixes: tuple[str, ...] = ()
    many_pages: bool = False
    #: Every region has a class, so the class ids of `Detections` are written.
    needs_classes: bool = False
    #: A binary format is always told from the file, so `format=` neither names it nor overrides it.
    binary: bool = False


_LABELS = "polygons scores texts ignore"
_DOCUMENT = f"{_LABELS} name image_size line_ids block_ids text_scores right_to_left"
#: Also for text and Markdown, which give one account of all that they leave out.
_ALL = f"{_DOCUMENT} classes angle dpi blocks cells"
_JSON = (".json",)

FORMATS = {
    "npz": Format(recognise=npy.is_npz, read=npy.read_npz, own_suffixes=(".npz",), binary=True),
    "npy": Format(recognise=npy.is_npy, read=npy.read_npy, own_suffixes=(".npy",), binary=True),
    "alto": Format(
        recognise=alto.recognise,
        read=alto.read,
        dump=alto.dump,
        holds=f"{_DOCUMENT} angle dpi blocks",
        suffix=".xml",
        file_names=("*.alto.xml", "*.alto"),
        own_suffixes=(".alto",),
        many_pages=True,
    ),
    "hocr": Format(
        recognise=hocr_reader.recognise,
        read=hocr_reader.read,
        dump=hocr.dump,
        holds=f"{_DOCUMENT} angle dpi",
        suffix=".hocr",
        file_names=("*.hocr",),
        own_suffixes=(".hocr",),
        many_pages=True,
    ),
    "page-xml": Format(
        recognise=page_xml.recognise,
        read=page_xml.read,
        dump=page_xml_writer.dump,
        holds=f"{_DOCUMENT} angle dpi blocks cells",
        suffix=".xml",
        file_names=("*.xml",),
    ),
    "doctr": Format(recognise=doctr.recognise, read=doctr.read, many_pages=True),
    "paddleocr-json": Format(recognise=paddleocr.recognise, read=paddleocr.read, many_pages=True),
    "tesseract-tsv": Format(recognise=tesseract_tsv.recognise, read=tesseract_tsv.read, many_pages=True),
    "text": Format(dump=prose.dump_text, holds=_ALL, many_pages=True),
    "markdown": Format(
        dump=prose.dump_markdown, holds=_ALL, suffix=".md", file_names=("*.md",), many_pages=True
    ),
    "labelme": Format(
        recognise=labelme.recognise,
        read=labelme.read,
        dump=labelme.dump,
        holds=f"{_LABELS} name image_size classes",
        suffix=".json",
        own_suffixes=_JSON,
    ),
    "coco": Format(
        recognise=coco.recognise,
        read=coco.read,
        dump=coco.dump,
        holds=f"{_LABELS} name image_size classes",
        suffix=".json",
        own_suffixes=_JSON,
        many_pages=True,
        needs_classes=True,
    ),
    "json": Format(
        recognise=json.recognise,
        read=json.read,
        dump=json.dump,
        holds=_ALL,
        suffix=".json",
        file_names=("*.json",),
        own_suffixes=_JSON,
        many_pages=True,
    ),
    "paddle": Format(
        recognise=paddle.recognise,
        read=paddle.read,
        dump=paddle.dump,
        holds=f"{_LABELS} name",
        file_names=("label.txt",),
        many_pages=True,
    ),
    "total-text": Format(recognise=total_text.recognise, read=total_text.read),
    "ctw1500": Format(read=polygons.read_ctw1500),
    "polygons": Format(recognise=polygons.recognise, read=polygons.read, dump=polygons.dump, holds=_LABELS),
    "yolo-obb": Format(
        recognise=yolo_obb.recognise,
        read=yolo_obb.read,
        dump=yolo_obb.dump,
        holds="classes",
        needs_classes=True,
    ),
    "csv": Format(
        recognise=csv.recognise, read=csv.reader(icdar.read_rows), own_suffixes=(".csv",), many_pages=True
    ),
    "dota": Format(
        recognise=dota.recognise,
        read=csv.reader(dota.read_rows),
        dump=dota.dump,
        holds="texts ignore classes",
    ),
    "icdar": Format(
        recognise=icdar.recognise,
        read=csv.reader(icdar.read_rows),
        dump=polygons.dump,
        holds=_LABELS,
        file_names=("*.txt",),
    ),
}

READ_FORMATS = tuple(name for name, entry in FORMATS.items() if entry.read and not entry.binary)
WRITTEN_FORMATS = tuple(name for name, entry in FORMATS.items() if entry.dump)
#: Of the files that are read from a folder. So are XML and HTML, if they hold regions.
SUFFIXES = (
    *dict.fromkeys(suffix for entry in FORMATS.values() if entry.read for suffix in entry.own_suffixes),
    ".txt",
    ".tsv",
)
