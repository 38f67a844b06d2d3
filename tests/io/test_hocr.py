"""hOCR, as hocr-tools reads it."""

import dataclasses
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

from quadnms import io
from tests.io.samples import AWKWARD, QUADS, SIZE, WORDS

pytest.importorskip("hocr_tools_lib")

PAGE = io.Page(
    [
        [20, 20, 120, 20, 120, 50, 20, 50],
        [140, 20, 220, 20, 220, 50, 140, 50],
        [20, 90, 220, 110, 217, 140, 17, 120],
    ],
    texts=["Café", "<R&D>", "second line"],
    scores=[0.9, 0.5, 1],
    line_ids=[0, 0, 1],
    block_ids=[0, 0, 1],
    name="scan.jpg",
    image_size=SIZE,
)


def test_the_checker_and_the_reader_of_lines(tmp_path, capsys):
    from hocr_tools_lib.tools import hocr_check, hocr_lines

    io.write(tmp_path / "a.hocr", [PAGE, PAGE])
    assert list(hocr_lines.lines(tmp_path / "a.hocr")) == ["Café <R&D>", "second line"] * 2
    io.write(tmp_path / "a.hocr", PAGE)  # the checker would find that two pages overlap
    hocr_check.Checker(tmp_path / "a.hocr").check()
    report = "".join(capsys.readouterr())
    assert "ok 1" in report and "not ok" not in report


def test_a_searchable_pdf_has_each_word_in_its_place(tmp_path):
    from hocr_tools_lib.tools import hocr_pdf

    pdfium = pytest.importorskip("pypdfium2")
    io.write(tmp_path / "scan.hocr", PAGE)
    Image.new("RGB", SIZE[::-1], "white").save(tmp_path / "scan.jpg", dpi=(72, 72))
    hocr_pdf.export_pdf(str(tmp_path), str(tmp_path / "scan.pdf"))
    text = pdfium.PdfDocument(tmp_path / "scan.pdf")[0].get_textpage()
    for word, quad in zip(PAGE.texts, PAGE.quads, strict=True):
        (left, top), (right, bottom) = quad.min(0) - 3, quad.max(0) + 3
        assert text.get_text_bounded(left, SIZE[0] - bottom, right, SIZE[0] - top).strip() == word


def test_html_and_xml_parsers_give_the_texts_unchanged():
    from lxml import html

    text = io.dumps(
        io.Page([QUADS[2]] * len(AWKWARD), texts=AWKWARD), format="hocr", image_size=SIZE
    ).encode()
    for root in (html.fromstring(text), ElementTree.fromstring(text)):
        assert [word.text or "" for word in root.findall(".//*[@class='ocrx_word']")] == AWKWARD


def test_properties():
    root = ElementTree.fromstring(io.dumps(PAGE, format="hocr"))
    titles = [node.get("title") for node in root.iter() if node.get("title")]
    assert titles[0] == 'image "scan.jpg"; bbox 0 0 400 200; ppageno 0'
    assert titles[-2:] == [
        "bbox 17 90 220 140; baseline 0.1000 -20",
        "bbox 17 90 220 140; poly 20 90 220 110 217 140 17 120; x_wconf 100",
    ]


def test_ignored_regions_are_left_out():
    with pytest.warns(UserWarning, match=r"ignored regions, which are left out \(2 regions\)"):
        text = io.dumps(dataclasses.replace(WORDS, ignore=np.arange(4) == 1), format="hocr")
    assert text.count('class="ocrx_word"') == 2 and "###" not in text
