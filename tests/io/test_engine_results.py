"""What PaddleOCR 3 and docTR save."""

import json

import numpy as np
import pytest

from quadnms import io


def corners(left, top, right, bottom):
    return [[left, top], [right, top], [right, bottom], [left, bottom]]


SKEWED = [[100, 10], [300, 30], [298, 50], [98, 30]]
PADDLE = {
    "input_path": "a.png",
    "dt_polys": [SKEWED, corners(0, 0, 9, 9), corners(10, 60, 70, 80)],
    "textline_orientation_angles": [-1, -1, -1],
    "rec_polys": [SKEWED, corners(10, 60, 70, 80)],
    "rec_texts": ["Café 7:45", "出口处"],
    "rec_scores": [0.9, 0.5],
}
PIECES = {
    "text_word": [["Caf", "é ", "7", ":", "45"], ["出", "口", "处"]],
    "text_word_boxes": [
        [
            [left, 10, right, 50]
            for left, right in [(100, 160), (160, 200), (200, 220), (220, 240), (240, 300)]
        ],
        [[left, 60, left + 20, 80] for left in (10, 30, 50)],
    ],
}


def page_of(result, **options):
    (page,) = io.loads(json.dumps(result), **options)
    return page


@pytest.mark.parametrize("result", [PADDLE, {"res": PADDLE}, [PADDLE]])
def test_paddleocr_has_the_lines_that_it_recognised(result):
    page = page_of(result)
    assert page.quads.tolist() == PADDLE["rec_polys"] and page.texts == PADDLE["rec_texts"]
    assert (page.name, page.scores, page.text_scores.tolist()) == ("a.png", None, [0.9, 0.5])


def test_paddleocrs_pieces_become_words_along_their_line():
    page = page_of(PADDLE | PIECES)
    assert page.texts == ["Café", "7:45", "出", "口", "处"] and page.text == "Café 7:45\n出口处"
    # A word takes half a letter of the space beside it.
    np.testing.assert_allclose(page.quads[1], [[195, 19.5], [300, 30], [298, 50], [193, 39.5]])
    assert page_of(PADDLE | PIECES, level="line").quads.tolist() == PADDLE["rec_polys"]


def test_a_line_that_paddleocr_read_upside_down_starts_at_its_right():
    page = page_of(PADDLE | PIECES | {"textline_orientation_angles": [1, 0, 1]})
    assert page.angle == 180 and page.quads[2].tolist() == [[70, 80], [50, 80], [50, 60], [70, 60]]


def test_a_picture_that_paddleocr_turned_is_turned_back():
    result = PADDLE | {"doc_preprocessor_res": {"angle": 90, "model_settings": {"use_doc_unwarping": False}}}
    with pytest.raises(io.FormatError, match=r"turned the picture by 90 degrees.*image_size="):
        page_of(result)
    picture = np.zeros((400, 100))
    picture[10:70, 20:40] = 1
    assert np.rot90(picture)[60:80, 10:70].all()  # where PaddleOCR saw the second line
    page = page_of(result, image_size=picture.shape)
    assert (page.boxes[1].tolist(), page.angle, page.image_size) == ([20, 10, 40, 70], 90, (400, 100))


def test_a_blank_page_of_paddleocr():
    assert len(page_of({"dt_polys": [], "rec_polys": [], "rec_texts": [], "rec_scores": []})) == 0


@pytest.mark.parametrize("key", ["rec_polys", "rec_scores"])
@pytest.mark.parametrize("value", [[1], None, ["a", "b"], [None, {}]])
def test_damaged_results_of_paddleocr(key, value):
    with pytest.raises(io.FormatError, match=key):
        page_of(PADDLE | {key: value})


def doctr_document(geometry=((0.1, 0.2), (0.3, 0.3)), **more):
    elements = pytest.importorskip("doctr.io.elements")
    upright = {"value": 0, "confidence": None}
    end = np.array(corners(0.1, 0.8, 0.3, 0.9)) if len(geometry) == 4 else ((0.1, 0.8), (0.3, 0.9))
    words = [
        elements.Word("top", 0.75, geometry, 0.5, upright),
        elements.Word("end", 0.25, end, 1.0, upright),
    ]
    block = elements.Block([elements.Line([word]) for word in words], geometry=((0, 0), (1, 1)))
    return elements.Document([elements.Page(np.zeros((100, 200, 3)), [block], 0, (100, 200), **more)])


def test_doctrs_fractions_become_pixels():
    export = doctr_document().export()
    for page in (page_of(export), page_of(export["pages"][0])):
        np.testing.assert_allclose(page.boxes, [[20, 20, 60, 30], [20, 80, 60, 90]])
        assert (page.texts, page.image_size) == (["top", "end"], (100, 200))
        assert (page.scores.tolist(), page.text_scores.tolist()) == ([0.5, 1], [0.75, 0.25])
    del export["pages"][0]["dimensions"]
    with pytest.raises(io.FormatError, match=r"fractions.*image_size="):
        page_of(export)
    np.testing.assert_allclose(page_of(export, image_size=(10, 10)).boxes[0], [1, 2, 3, 3])


def test_one_word_of_doctr_without_a_box_takes_that_of_its_line():
    export = doctr_document().export()
    export["pages"][0]["blocks"][0]["lines"][0]["words"][0]["geometry"] = [[np.nan, 0], [None, 1]]
    with pytest.warns(UserWarning, match="without coordinates.*top"):
        page = page_of(export)
    assert page.texts == ["top", "end"] and page.boxes[0].round().tolist() == [20, 20, 60, 30]


def test_a_turned_word_of_doctr():
    quad = np.array([[0.3, 0.1], [0.3, 0.5], [0.2, 0.5], [0.2, 0.1]])
    np.testing.assert_allclose(
        page_of(doctr_document(quad).export(reading_order=False)).quads[0], quad * (200, 100)
    )


def test_doctrs_tables_keep_their_words_and_their_place():
    elements = pytest.importorskip("doctr.io.elements")
    cells = [
        elements.TableCell("Total", 0.9, ((0, 0.4), (1, 0.5)), 0, 0, 0, 1),
        elements.TableCell("", 0.0, ((0, 0.5), (0.5, 0.6)), 1, 1, 0, 0),
        elements.TableCell("1.50", 0.8, ((0.5, 0.5), (1, 0.6)), 1, 1, 1, 1),
    ]
    table = elements.Table(cells, 2, 2, ((0, 0.4), (1, 0.6)))
    title = elements.LayoutElement("Title", 0.9, ((0.05, 0.15), (0.35, 0.35)))
    page = page_of(doctr_document(tables=[table], layout=[title]).export())
    assert page.blocks.kinds == ["Title", "table", "text"]
    assert page.texts == ["top", "Total", "1.50", "end"] and page.tables()[0].rows == table.to_grid()
