"""arrange, and its agreement with its views."""

import numpy as np
import pytest
import torch

import quadnms
from quadnms import (
    Detections,
    Page,
    Polygons,
    arrange,
    convert_boxes,
    merge_blocks,
    merge_lines,
    reading_order,
)
from tests.layout.pages import load, paragraph, turn, upright
from tests.page.samples import invoice
from tests.same import assert_same


@pytest.mark.parametrize(
    "options", [{"columns": True}, {"columns": False, "right_to_left": True, "angle": 90}]
)
@pytest.mark.parametrize(
    ("name", "key"), [("db/journal", "rapidocr_quads"), ("east/journal", "merged_quads")]
)
def test_the_views_agree_with_it(name, key, options):
    quads = turn(load(name, key), options.get("angle", 0))
    page = arrange(Page(quads, texts=map(str, range(len(quads)))), **options)
    (order, line_ids), blocks = reading_order(quads, **options), merge_blocks(quads, **options)
    assert page.texts == list(map(str, order))
    assert_same(
        (page.quads, page.line_ids, page.block_ids), (quads[order], line_ids[order], blocks.labels[order])
    )
    assert_same(page.blocks.quads, blocks.quads)
    assert len(page.grouped("line")) == line_ids.max() + 1  # so no line lies in two blocks
    assert page.angle == pytest.approx(options.get("angle", 0), abs=2)
    assert arrange(page, columns=options["columns"]).text == page.text


def test_it_keeps_what_it_does_not_find():
    before = Page(invoice(), right_to_left=False)
    page = arrange(before[::-1])
    for name in ("quads", "scores", "texts", "text_scores", "ignore", "classes", "name", "image_size", "dpi"):
        assert_same(getattr(page, name), getattr(before, name))


def test_it_analyses_once(monkeypatch):
    from quadnms._layout import analysis

    calls, read_across = [], analysis.read_across
    monkeypatch.setattr(analysis, "read_across", lambda *a, **k: calls.append(1) or read_across(*a, **k))
    arrange(paragraph(0, 200, 0, 5, True))
    assert len(calls) == 1


@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_a_turned_page_knows_its_angle(quarters):
    quads = paragraph(0, 200, 0, 5, True)
    page = arrange(Page(quads, texts=map(str, range(len(quads))), image_size=(99, 300)))
    assert arrange(page.turned(quarters)[::-1]).text == page.text


@pytest.mark.parametrize(
    ("from_the_left", "read", "right_to_left"),
    [
        ("עולם שלום", "שלום עולם", True),
        ("العالم 12 مرحبا", "مرحبا 12 العالم", True),
        ("היום New 2 York לעיר טסתי", "טסתי לעיר New 2 York היום", True),
        ("they said עולם שלום loudly", "they said שלום עולם loudly", False),
        ("1 2", "1 2", False),
    ],
)
def test_the_letters_tell_the_direction(from_the_left, read, right_to_left):
    words = from_the_left.split()
    page = Page(upright(*[(45 * k, 0, 45 * k + 40, 10) for k in range(len(words))]), texts=words)
    assert (arrange(page).text, arrange(page).right_to_left) == (read, right_to_left)
    assert page[reading_order(page).order].texts == read.split() and len(merge_lines(page)) == 1


def test_a_given_direction_holds_and_cells_in_another_script_keep_the_pages():
    quads = upright(*[(100 * k, 0, 100 * k + 40, 10) for k in range(3)])
    assert arrange(Page(quads, texts=list("אבג")), right_to_left=False).text == "א ב ג"
    assert arrange(Page(quads, texts=["a", "b", "שלום"])).text == "שלום b a"
    assert arrange(Page(quads).with_texts(list("abc")), right_to_left=True).text == "c b a"


def test_every_form_of_regions():
    quads = paragraph(0, 200, 0, 5, True)[::-1].astype(np.float32)
    scores, zeros = np.linspace(0, 1, len(quads), dtype=np.float32), np.zeros(len(quads), np.int64)
    forms = [
        Page(quads, scores=scores),
        Polygons.from_outlines(quads, scores),
        Detections(quads, scores, zeros, zeros),
    ]
    forms.append(quadnms.Merged(quads, scores, zeros + 1, zeros, np.arange(len(quads))))
    for regions in forms:
        assert_same(reading_order(regions), reading_order(quads))
        assert_same(merge_lines(regions), merge_lines(quads, scores))
        assert_same(merge_blocks(regions), merge_blocks(quads, scores))
        assert_same(arrange(regions), arrange(forms[0]))
        assert quadnms.text_angle(regions) == 0
    assert_same(arrange(torch.tensor(quads)), arrange(quads))


def test_the_images_of_a_batch_never_mix():
    quads = upright((0, 0, 40, 10), (45, 0, 80, 10))
    batch = Detections(quads, np.ones(2), np.array([1, 0]), np.zeros(2, np.int64), 2)
    assert reading_order(batch).order.tolist() == [1, 0] and merge_lines(batch).groups.tolist() == [0, 1]
    for function in (arrange, quadnms.text_angle):
        with pytest.raises(ValueError, match="per_image"):
            function(batch)


def test_lines_and_blocks_enclose_whole_polygons():
    house = [[0, 5], [40, 0], [80, 5], [80, 12], [0, 12]]
    assert merge_lines([house]).boxes.round(9).tolist() == [[0, 0, 80, 12]]
    page = arrange([house])
    assert page.polygons[0].tolist() == house and page.grouped("block").boxes.round(9).tolist() == [
        [0, 0, 80, 12]
    ]


def test_an_empty_page():
    page = arrange(Page([], texts=[], name="blank"))
    assert (page.text, len(page.blocks), page.tables(), page.name) == ("", 0, [], "blank")


def test_an_engines_lines_hold_their_words_together():
    """RapidOCR's word boxes, on two short columns. The network alone parts the second line."""
    lines = [
        (299, 326, [62, 107, 111, 170, 170, 224, 228, 255, 260, 327]),
        (347, 373, [61, 104, 113, 204, 212, 252, 256, 295, 303, 367]),
        (394, 423, [61, 152, 157, 253, 259, 297, 298, 311, 322, 387]),
        (299, 326, [521, 590, 598, 662, 665, 694, 701, 793]),
        (347, 373, [526, 574, 582, 648, 656, 700, 703, 735, 742, 852]),
        (393, 423, [521, 565, 571, 655, 656, 745, 746, 770, 781, 834]),
    ]
    boxes = [(left, top, right, low) for top, low, xs in lines for left, right in np.reshape(xs, (-1, 2))]
    given = Page(upright(*boxes), line_ids=np.repeat(range(6), [5, 5, 5, 4, 5, 5]))
    page = arrange(given[::-1])
    np.testing.assert_array_equal(page.quads, given.quads)
    np.testing.assert_array_equal(page.line_ids, given.line_ids)


@pytest.mark.parametrize("seed", range(10))
def test_boxes_that_share_their_centres_are_ordered_whatever_their_rows(seed):
    rng = np.random.default_rng(seed)
    places, sizes, angles = rng.integers(0, 3, (40, 2)), rng.integers(1, 3, (40, 2)), rng.integers(0, 4, 40)
    quads = convert_boxes(np.c_[10 * places, 10 * sizes, 30 * angles], "opencv", "quad")
    np.testing.assert_array_equal(arrange(quads).quads, arrange(rng.permutation(quads)).quads)
