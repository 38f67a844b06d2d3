"""Making, selecting, grouping and moving a Page."""

import dataclasses
import json
import pickle

import cv2
import numpy as np
import pytest
import shapely
import torch

import quadnms
from quadnms import Blocks, Cells, Detections, Page, Polygons, io
from tests.page.samples import boxes, invoice
from tests.same import assert_same

QUADS = boxes((0, 0, 40, 10), (45, 0, 80, 10), (0, 20, 40, 30)).astype(np.float32)
SCORES = np.float32([0.25, 0.5, 0.75])
TRIANGLE = [[0.0, 50.0], [9.0, 50.0], [0.0, 54.0]]


def batch(kind, convert=np.asarray):
    ids, classes = convert(np.array([2, 0, 2])), convert(np.array([1, 0, 0]))
    if kind is Detections:
        return Detections(convert(QUADS), convert(SCORES), ids, classes, 3)
    outlines = [convert(outline) for outline in (*QUADS[:2], np.float32(TRIANGLE))]
    return Polygons.from_outlines(outlines, convert(SCORES), image_ids=ids, class_ids=classes)


def test_the_sample_has_every_field():
    assert quadnms.Page is io.Page
    assert [name for name, value in dataclasses.asdict(invoice()).items() if value is None] == ["polygons"]


@pytest.mark.parametrize("convert", [np.asarray, torch.tensor])
@pytest.mark.parametrize("kind", [Detections, Polygons])
def test_results_keep_their_scores_and_classes(kind, convert):
    found = batch(kind, convert)
    page = Page(found.per_image()[2], texts=["a", "b"])
    assert (page.scores.tolist(), page.classes, page.quads.dtype) == ([0.25, 0.75], ["1", "0"], np.float32)
    assert page.outlines()[1].tolist() == (TRIANGLE if kind is Polygons else QUADS[2].tolist())
    assert Page(found[1]).classes is None
    with pytest.raises(ValueError, match=r"one image, got several.*per_image.*from_batch"):
        Page(found)

    pages = Page.from_batch(found, names=list("abc"), image_sizes=(60, 90), class_names=["word", "logo"])
    assert [(page.name, page.classes) for page in pages] == [
        ("a", ["word"]),
        ("b", []),
        ("c", ["logo", "word"]),
    ]
    assert pages[1].image_size == (60, 90)
    assert [page.classes for page in Page.from_batch(found)] == [["0"], [], ["1", "0"]]
    assert Page.from_batch(found, image_sizes=[(1, 2), (3, 4), (5, 6)])[2].image_size == (5, 6)


@pytest.mark.parametrize("kind", [Detections, Polygons])
def test_a_batch_leaves_its_device_in_one_copy(kind, monkeypatch):
    found, copies, read = batch(kind, torch.tensor), [], torch.Tensor.numpy
    monkeypatch.setattr(torch.Tensor, "numpy", lambda own, **how: copies.append(own) or read(own, **how))
    assert_same(Page.from_batch(found), Page.from_batch(batch(kind)))
    assert len(copies) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"names": ["a"]}, "names must have 3 items, one for each image"),
        ({"image_sizes": [(1, 2), (3, 4)]}, "one for each of the 3 images"),
        ({"class_names": ["word"]}, "1 names and the class 1"),
    ],
)
def test_a_batchs_options_are_checked(options, message):
    with pytest.raises(ValueError, match=message):
        Page.from_batch(batch(Detections), **options)


def test_copies_keep_every_field_and_share_no_memory():
    page = invoice()
    copies = [
        Page(page),
        page[:],
        page.turned(4),
        dataclasses.replace(page),
        pickle.loads(pickle.dumps(page)),
    ]
    for copy in copies:
        assert_same(copy, invoice())
        copy.quads[:], copy.blocks.quads[:], copy.cells.spans[:], copy.texts[0] = 0, 0, 0, ""
    assert_same(page, invoice())
    assert (Page(page, dpi=72).dpi, Page(page, right_to_left=False).right_to_left) == (72, False)


@pytest.mark.parametrize("rows", [[3, 1], slice(3, 0, -2), torch.tensor([3, -5]), np.array([3, 1])])
def test_selection_takes_every_column_and_keeps_blocks_and_cells(rows):
    page, whole = invoice()[rows], invoice().to_dict()
    assert page.to_dict() == {name: [column[3], column[1]] for name, column in whole.items()}
    assert_same((page.blocks, page.cells, page.dpi), (invoice().blocks, invoice().cells, 300.0))
    assert page.boxes.tolist() == [[10, 120, 40, 130], [55, 10, 80, 20]]


def test_rows_and_columns():
    page = invoice()
    assert [row.text for row in page] == page.texts and page[-1].texts == ["1.50"]
    assert page[page.scores > 0.9].texts == ["Invoice", "tea"] and len(page[[]]) == 0
    assert list(json.loads(json.dumps(page.to_dict())))[:9] == [
        *("score", "text", "text_score", "class", "line_id", "block_id", "cell_id", "ignore", "x1")
    ]
    curved = Page([TRIANGLE])
    assert (curved.boxes.tolist(), curved.to_dict()["points"]) == ([[0, 50, 9, 54]], [TRIANGLE])
    with pytest.raises(TypeError, match="one axis"):
        page[0, 1]
    with pytest.raises(IndexError):
        page[6]


def test_with_texts_keeps_the_two_scores_apart():
    page = Page(QUADS, scores=SCORES).with_texts(iter("abc"), [1, 0, 0.5])
    assert (page.text, page.scores.tolist(), page.text_scores.tolist()) == ("a\nb\nc", [*SCORES], [1, 0, 0.5])
    assert page.with_texts(list("xyz")).text_scores is None
    with pytest.raises(ValueError, match="texts must have 3 items, one for each row, got 2"):
        page.with_texts(["a", "b"])


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("你好|世界", "你好世界"),
        ("これは|ペン|です|。", "これはペンです。"),
        ("使用|Python|，|好", "使用 Python，好"),
        ("他说|“|好|”", "他说“好”"),
        ("“a”|“b”|—|é", "“a” “b” — é"),
        ("안녕|세계", "안녕 세계"),
        ("שלום|עולם", "שלום עולם"),
        ("a||b", "a b"),
        ("𠮷||野家", "𠮷野家"),
    ],
)
def test_words_are_joined_alike_everywhere(words, expected, tmp_path):
    words = words.split("|")
    page = Page(QUADS[[0] * len(words)], texts=words, line_ids=[0] * len(words), image_size=(99, 99))
    io.write(tmp_path / "a.xml", page)
    joined = [io.read_page(tmp_path / "a.xml", level=level).text for level in ("word", "line", "block")]
    assert {page.text, page.grouped("line").text, page.grouped("block").text, *joined} == {expected}


def test_text_follows_lines_blocks_and_cells():
    assert invoice().text == "Invoice 007\n\nItems\ngreen\ntea\n1.50"
    assert Page(QUADS, texts=list("abc"), line_ids=[7, 0, 7]).text == "a c\nb"
    assert Page(QUADS, texts=list("abc"), line_ids=[0, 0, 0], block_ids=[5, 5, 1]).text == "a b\n\nc"
    assert Page(QUADS, texts=["a", "", "c"]).text == "a\nc" and Page(QUADS).text == Page([]).text == ""
    assert Page(invoice()[2:5], texts=list("名数量"), line_ids=[0, 0, 0]).text == "名 数量"


def test_grouped():
    page = invoice()
    lines, blocks, cells = map(page.grouped, ("line", "block", "cell"))
    assert lines.text == blocks.text == page.text
    assert (lines.scores[0], lines.text_scores[0], lines.cell_ids.tolist()) == (0.75, 0.375, [-1, 0, 1, 1, 4])
    assert (
        shapely.Polygon(lines.quads[0])
        .buffer(1e-9)
        .covers(shapely.multipoints(page.quads[:2].reshape(-1, 2)))
    )
    assert (blocks.classes, blocks.texts[1], blocks.name) == (["title", "figure", "table"], "", "invoice.png")
    assert_same((blocks.quads, cells.quads), (page.blocks.quads, page.cells.quads))
    assert cells.texts == ["Items", "green tea", "", "", "1.50"] and cells.ignore.tolist() == [0, 0, 0, 0, 1]
    assert lines.tables() == cells.tables() == page.tables()
    with pytest.raises(ValueError, match="level must be one of 'line', 'block', 'cell'"):
        page.grouped("word")


@pytest.mark.parametrize("level", ["line", "block", "cell"])
def test_grouping_pages_with_few_fields(level):
    assert len(Page([]).grouped(level)) == 0 and len(invoice()[:0].grouped(level)) == 3 * (level == "block")
    expected = {"line": QUADS, "block": boxes((0, 0, 80, 30)), "cell": QUADS[:0]}[level]
    assert Page(QUADS).grouped(level).quads.tolist() == expected.tolist()


def test_a_line_of_one_polygon_keeps_its_outline():
    lines = Page([*QUADS[:2], TRIANGLE], line_ids=[0, 0, 1]).grouped("line")
    assert [outline.tolist() for outline in lines.outlines()] == [boxes((0, 0, 80, 10))[0].tolist(), TRIANGLE]


def test_tables():
    (table,) = invoice().tables()
    assert (table.rows, table.block_id) == ([["Items", ""], ["green tea", ""], ["", "1.50"]], 2)
    assert invoice()[:2].tables() == Page(QUADS).tables() == []
    assert invoice()[5].tables()[0].rows == [["", ""], ["", ""], ["", "1.50"]]


@pytest.mark.parametrize("quarters", [-1, 0, 1, 2, 3, 6])
def test_turned_follows_the_pixels(quarters):
    image = np.zeros((200, 100), bool)
    image[10:20, 55:80] = True
    image, page = np.rot90(image, -quarters), invoice().turned(quarters)
    rows, columns = np.nonzero(image)
    assert page.boxes[1].tolist() == [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
    assert (page.image_size, page.angle) == (image.shape, 1.5 + quarters % 4 * 90)
    assert shapely.covers(
        shapely.polygons(page.blocks.quads[page.block_ids]), shapely.polygons(page.quads)
    ).all()
    assert shapely.Polygon(page.cells.quads[4]).covers(shapely.Polygon(page.quads[5]))
    assert_same(page.turned(-quarters), invoice())


def test_warped_agrees_with_opencv():
    matrix = np.array([[2, 0.1, 5], [-0.2, 1.8, 30], [1e-3, 2e-4, 1]])
    page = invoice()
    moved = page.warped(matrix, image_size=(400, 300))
    for new, old in ((moved, page), (moved.blocks, page.blocks), (moved.cells, page.cells)):
        np.testing.assert_allclose(new.quads, cv2.perspectiveTransform(old.quads, matrix))
    turned = page.warped(cv2.getRotationMatrix2D((0, 0), -30, 2), image_size=(400, 300))
    assert (turned.angle, turned.dpi, turned.image_size) == (
        pytest.approx(31.5),
        pytest.approx(600),
        (400, 300),
    )
    assert page.warped([[-1, 0, 100], [0, 1, 0]], image_size=(200, 100)).angle == -1.5
    assert Page([TRIANGLE]).warped([[1, 0, 1], [0, 1, 1]], image_size=None).polygons[0].tolist()[0] == [1, 51]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Page(QUADS).turned(1), "image_size="),
        (lambda: invoice().warped(np.eye(2), image_size=None), r"\(2, 3\) or \(3, 3\)"),
        (lambda: invoice().warped(np.zeros((2, 3)), image_size=None), "invertible"),
        (lambda: invoice().warped([[1, 0, 0], [0, 1, 0], [-0.02, 0, 1]], image_size=None), "horizon"),
        (lambda: Page(QUADS, blocks=Blocks(QUADS, list("abc"))), "need block_ids"),
        (lambda: Page(invoice(), block_ids=[3] * 6), "index the page's 3 blocks, got 3 in row 0"),
        (lambda: Page(invoice(), cell_ids=[-2] * 6), "or be -1"),
        (lambda: Page(invoice(), cell_ids=[0] * 6), "row 0 is in block 0"),
        (lambda: Page(QUADS, cell_ids=[0, 0, 0]), "need each other"),
        (lambda: Cells(QUADS[:1], [0], [(1, 1, 0, 1)]), "each stop above its start"),
        (lambda: Page(QUADS, dpi=0), "dpi must be finite and above 0"),
        (lambda: Page(QUADS, angle=np.inf), "angle must be finite"),
    ],
)
def test_bad_input_names_its_cause(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_a_summary_is_short_and_texts_stay_text():
    assert repr(invoice()).startswith(
        "<Page: 'invoice.png', 100 x 200 pixels, 6 regions, 5 lines, 3 blocks, 1 table, 'Invoice 007"
    )
    long = Page(QUADS[[0] * 5000], texts=["<b>" * 500] * 5000, name="<i>")
    shown = long._repr_html_()
    assert len(repr(long)) < 150 and len(shown) < 3000 and shown.count("<b>") == 1 and "<i>" not in shown


@pytest.mark.parametrize("rows", [slice(None), slice(0)])
def test_json_keeps_every_field(rows, tmp_path):
    page = invoice()[rows]
    io.write(tmp_path / "a.json", page)
    back = io.read_page(tmp_path / "a.json")
    assert_same((back.blocks, back.cells, back.cell_ids), (page.blocks, page.cells, page.cell_ids))
    if len(page):
        assert_same(back, page)


def test_json_is_version_3_only_where_a_page_needs_it():
    needs = {
        "dpi": 1,
        "angle": 0,
        "right_to_left": True,
        "text_scores": SCORES,
        "line_ids": [0] * 3,
        "name": "a",
    }
    versions = [
        json.loads(io.dumps(Page(QUADS, **{name: value})))["version"] for name, value in needs.items()
    ]
    assert versions == [3, 3, 3, 3, 2, 1]


@pytest.mark.parametrize("angle", [1.5, -3, 180, 270])
def test_page_xml_keeps_both_scores_and_the_pages_facts(angle, tmp_path):
    page = Page(invoice(), angle=angle)
    io.write(tmp_path / "a.xml", page)
    back = io.read_page(tmp_path / "a.xml")
    for name in ("scores", "text_scores", "angle", "right_to_left", "dpi", "text"):
        assert_same(getattr(back, name), getattr(page, name))
