"""hOCR, as hocr-tools reads it and as engines write it."""

import dataclasses
import pickle
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

from quadnms import io
from tests.io.samples import AWKWARD, FILES, QUADS, SIZE, WORDS, content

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


def line_titles(page):
    root = ElementTree.fromstring(io.dumps(page, format="hocr"))
    return [line.get("title").partition("; ")[2] for line in root.findall(".//*[@class='ocr_line']")]


@pytest.mark.parametrize("quarters", [1, 2, 3])
@pytest.mark.parametrize("told_by", ["corners", "angle"])
def test_a_turned_page_has_the_baselines_of_the_upright_one(quarters, told_by):
    page = PAGE.turned(quarters)
    if told_by == "angle":  # as a detector gives them, from the top left of the image
        page = io.Page(page, polygons=np.roll(page.quads, quarters, 1), angle=90 * quarters)
    else:
        page.angle = None
    assert line_titles(page) == [f"textangle {360 - 90 * quarters}; {title}" for title in line_titles(PAGE)]
    assert io.loads(io.dumps(page, format="hocr"))[0].angle == 90 * quarters


def test_tall_lines_of_an_upright_page_run_as_their_words_do():
    boxes = [[0, y, 20, y, 20, y + 60, 0, y + 60] for y in (0, 70, 70, 0, 0, 0)]
    texts = ["down", "wards", "up", "wards", "alone", "I"]
    page = io.Page(boxes, texts=texts, line_ids=[0, 0, 1, 1, 2, 3], image_size=SIZE, angle=0)
    turns = [title.partition("baseline")[0] for title in line_titles(page)]
    assert turns == ["textangle 270; ", "textangle 90; ", "textangle 270; ", ""]


def test_what_is_written_is_read():
    page = io.Page(PAGE.with_texts(PAGE.texts, [0.25, 0.5, 1]), dpi=300, right_to_left=True)
    text = io.dumps([page, page[:0]], format="hocr")
    back, blank = io.loads(text)
    assert "scan_res 300 300" in text and len(blank) == 0
    assert (back.text, back.name, back.dpi, back.right_to_left) == (page.text, "scan.jpg", 300, True)
    assert back.quads.tolist() == page.quads.tolist() and back.text_scores.tolist() == [0.25, 0.5, 1]
    awkward = io.Page([QUADS[2]] * len(AWKWARD), texts=AWKWARD, image_size=SIZE)
    assert content(io.loads(io.dumps(awkward, format="hocr"))[0]) == content(awkward)


def test_the_file_of_an_earlier_release():
    folder = FILES.parent / "release" / "0.2.0" / "whole"
    page, written = (
        io.read_page(folder / "hocr.hocr"),
        pickle.loads((folder / "polygons.pickle").read_bytes()),
    )
    written = written[~written.ignore]
    assert (page.text, page.name, page.image_size) == (written.text, written.name, SIZE)
    for outline, other in zip(page.outlines(), written.outlines(), strict=True):
        np.testing.assert_allclose(outline, other.clip(0), atol=0.5)


def sheet(body, title="bbox 0 0 400 200", head=""):
    return f"<html><head>{head}</head><body><div class=ocr_page title='{title}'>{body}</div></body></html>"


def span(kind, title, text):
    return f"<span class='{kind}' title='{title}'>{text}</span>"


@pytest.mark.parametrize(
    "markup",
    [
        "<strong><em>R&amp;D</em></strong>",
        "".join(f"\n   {span('ocrx_cinfo', 'x_bboxes 1 2 3 4', letter)}" for letter in ("R", "&amp;", "D")),
        "R&amp;D\n <span class='ocrx_cinfo' id='lstm_choices_1_1_1'><span class='ocrx_cinfo'>P</span></span>",
        "<span class=alternatives><ins>R&D</ins><del>RED</del></span>",
        span("ocrx_word", "x_wconf -2", "R&#38;D"),
    ],
)
def test_markup_inside_a_word(markup):
    line = span("ocr_header", "bbox 1 2 30 12; textangle 90", span("ocrx_word", "bbox 1 2 30 12", markup))
    (page,) = io.loads(
        sheet(f"<p class=ocr_par>{line}<br><div class=ocr_photo title='bbox 0 50 9 60'></div>")
    )
    assert (page.texts, page.angle, page.blocks.kinds) == (["R&D"], 270, ["text", "figure"])
    assert page.quads.tolist() == [[[1, 12], [1, 2], [30, 2], [30, 12]]]


def test_one_word_without_a_box_does_not_cost_the_file():
    words = span("ocrx_word", "bbox 1 2 9 12", "one") + span("ocrx_word", "", "two")
    with pytest.warns(UserWarning, match="one two"):
        assert io.loads(sheet(span("ocr_line", "bbox 1 2 30 12", words)))[0].texts == ["one two"]
    with pytest.warns(UserWarning, match="without coordinates.*two"):
        assert io.loads(sheet(span("ocr_line", "", words)))[0].texts == ["one"]


def test_ocropy_measures_from_the_bottom():
    lines = span("ocr_line", "bbox 5 170 90 190", "first\n line") + span("ocr_line", "bbox 5 9 90 29", "last")
    text = sheet(lines, "file a.png", '<meta name="ocr-system" content="ocropus-0.4">')
    with pytest.raises(io.FormatError, match=r"from the bottom.*image_size="):
        io.loads(text)
    (page,) = io.loads(text, image_size=SIZE)
    assert (page.name, page.text, page.line_ids) == ("a.png", "first line\nlast", None)
    assert page.boxes.tolist() == [[5, 10, 90, 30], [5, 171, 90, 191]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (sheet(span("ocr_line", "bbox 1 2 3", "a")), "line 1: expected 4 numbers after bbox"),
        (sheet(span("ocr_line", "bbox 1 2 3 nan", "a")), "line 1: expected 4 numbers after bbox"),
        (sheet(span("ocr_line", "bbox 1 2 3 4", "a"))[:-20], "cut short"),
        ("<html></html>", "expected hOCR"),
    ],
)
def test_damaged_files(text, message):
    with pytest.raises(io.FormatError, match=message):
        io.loads(text, format="hocr")
