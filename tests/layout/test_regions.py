"""`arrange` with a layout detector's regions."""

import numpy as np
import pytest

from quadnms import Page, arrange
from tests.layout.pages import paragraph, table, turn, upright

PARTS = {
    "title": paragraph(100, 320, 0, 1, height=20),
    "first": paragraph(0, 200, 40, 6),
    "second": paragraph(0, 200, 230, 4),
    "third": paragraph(220, 420, 40, 8),
    "cells": np.add(table(6, 3, pitch=70), (220, 170)),
}
PAGE = Page(np.concatenate(list(PARTS.values())), texts=[name for name, part in PARTS.items() for _ in part])
BOXES = {name: (*part.min((0, 1)) - 2, *part.max((0, 1)) + 2) for name, part in PARTS.items()}
FIGURE = (0, 125, 200, 220)
GRID = upright(*[(x, y, x + 50, y + 10) for y in range(0, 150, 30) for x in (0, 90, 180)])


def arranged(*regions, degrees=0, **options):
    given = Page(turn(upright(*[box for _, box in regions]), degrees), classes=[kind for kind, _ in regions])
    page = arrange(Page(turn(PAGE.quads, degrees), texts=PAGE.texts)[::-1], regions=given[::-1], **options)
    np.testing.assert_array_equal(page.quads, turn(PAGE.quads, degrees))
    return page


@pytest.mark.parametrize("degrees", [0, 12])
def test_regions_become_blocks_and_a_figure_needs_no_words(degrees):
    regions = [
        ("title", BOXES["title"]),
        ("text", BOXES["first"]),
        ("figure", FIGURE),
        ("caption", BOXES["second"]),
    ]
    regions += [("text", BOXES["third"]), ("TABLE", BOXES["cells"])]
    page = arranged(*regions, degrees=degrees)
    assert page.blocks.kinds == [kind for kind, _ in regions]
    np.testing.assert_allclose(page.blocks.quads, turn(upright(*[box for _, box in regions]), degrees))
    assert page.block_ids.tolist() == np.repeat([0, 1, 3, 4, 5], list(map(len, PARTS.values()))).tolist()
    assert [(found.block_id, found.rows) for found in page.tables()] == [(5, [["cells"] * 3] * 6)]


def test_words_outside_all_regions_keep_their_place_and_are_no_table():
    page = arranged(("aside", BOXES["second"]))
    assert page.blocks.kinds[:4] == ["text", "text", "aside", "text"] and page.tables() == []


def test_a_region_that_stops_short_still_has_its_lines_whole():
    page = arranged(("quote", (15, 38, 170, 118)))
    assert page.grouped("block").texts[1].split() == ["first"] * len(PARTS["first"])


@pytest.mark.parametrize(("left", "right"), [(-2, 265), (20, 330)], ids=["last", "first"])
def test_a_table_that_just_misses_a_column_still_has_its_rows_whole(left, right):
    quads = np.concatenate([table(8, 4), paragraph(0, 320, 135, 2)])
    page = arrange(quads[::-1], regions=Page(upright((left, -2, right, 120)), classes=["table"]))
    np.testing.assert_array_equal(page.quads, quads)
    assert page.cell_ids.tolist() == [*range(32)] + [-1] * (len(quads) - 32)


def test_a_table_whose_edge_cuts_a_cell_still_has_it_whole():
    quads = np.concatenate([GRID[:-1], upright((90, 132, 130, 142)), GRID[-1:], upright((0, 160, 230, 170))])
    page = arrange(quads[::-1], regions=Page(upright((-2, -2, 232, 135)), classes=["table"]))
    np.testing.assert_array_equal(page.quads, quads)
    assert page.cell_ids.tolist() == [*range(14), 13, 14, -1]


@pytest.mark.parametrize(("top", "bottom"), [(7, 145), (-2, 123)], ids=["first", "last"])
def test_a_table_keeps_a_row_that_its_edge_cuts_but_takes_no_caption(top, bottom):
    quads = np.concatenate([upright((0, -24, 230, -14)), GRID, upright((0, 144, 230, 154))])
    page = arrange(quads[::-1], regions=Page(upright((-2, top, 232, bottom)), classes=["table"]))
    np.testing.assert_array_equal(page.quads, quads)
    assert page.cell_ids.tolist() == [-1, *range(15), -1]


@pytest.mark.parametrize("other", [(-2, -2, 232, 123), (80, 50, 232, 122)], ids=["repeated", "nested"])
def test_a_second_region_takes_no_cut_row_from_a_table(other):
    page = arrange(GRID, regions=Page(upright((-2, -2, 232, 123), other), classes=["table"] * 2))
    assert page.cell_ids.tolist() == [*range(15)] and page.blocks.kinds == ["table"]


@pytest.mark.parametrize("step", [1, -1])
def test_a_cut_row_goes_to_the_table_that_cuts_it(step):
    regions = Page(upright((-2, -2, 232, 45), (-2, 67, 232, 132)), classes=["table"] * 2)
    assert arrange(GRID, regions=regions[::step]).block_ids.tolist() == [0] * 6 + [1] * 9


def test_a_table_takes_no_note_from_far_along_its_row():
    quads = np.concatenate([table(4, 3), upright((900, 45, 1000, 55))])
    page = arrange(quads, regions=Page(upright((-5, -5, 235, 60)), classes=["table"]))
    assert page.cell_ids.tolist() == [*range(12), -1]


def test_a_part_of_a_table_does_not_split_it():
    regions = Page(upright((-5, -5, 150, 60), (-5, -5, 235, 60)), classes=["table"] * 2)
    page = arrange(table(4, 3), regions=regions)
    np.testing.assert_array_equal(page.quads, table(4, 3))
    assert page.blocks.kinds == ["table"]


def test_equal_regions_give_the_same_page_in_either_order():
    twins = [("text", BOXES["first"]), ("title", BOXES["first"])]
    first, second = arranged(*twins), arranged(*twins[::-1])
    assert first.blocks.kinds == second.blocks.kinds and first.block_ids.tolist() == second.block_ids.tolist()


@pytest.mark.parametrize("grown", [-1, 0, 1])
def test_the_surer_of_two_like_regions_names_the_words(grown):
    boxes = upright(BOXES["first"], np.add(BOXES["first"], (0, 0, grown, grown)))
    page = arrange(PARTS["first"], regions=Page(boxes, classes=["text", "title"], scores=[0.1, 0.9]))
    assert {page.blocks.kinds[block] for block in page.block_ids} == {"title"}


def test_only_a_region_that_repeats_another_is_left_out():
    touching, around, part = (200, 122, 600, 500), (700, 0, 900, 200), (710, 10, 750, 50)
    boxes = upright((-2, -2, 232, 132), touching, around, around, part)
    page = arrange(GRID, regions=Page(boxes, classes=["table"] + ["figure"] * 4))
    assert sorted(page.blocks.quads.tolist()) == sorted(boxes[[0, 1, 2, 4]].tolist())


def test_a_heading_that_sticks_out_of_a_region_keeps_its_words():
    quads = np.concatenate([paragraph(100, 400, 0, 1), paragraph(0, 300, 20, 8)])
    regions = Page(upright((98, -2, 402, 12), (-2, -30, 302, 130)), classes=["title", "text"])
    page = arrange(quads, regions=regions)
    assert page.blocks.kinds == regions.classes and page.block_ids.tolist() == (quads[:, 0, 1] > 0).tolist()


def test_a_heading_that_sticks_out_of_a_column_keeps_its_place():
    quads = np.concatenate([paragraph(0, 300, 0, 3), paragraph(0, 100, 60, 1), paragraph(0, 300, 85, 9)])
    regions = Page(upright((-2, -2, 302, 210), (-60, 55, 105, 75)), classes=["column", "title"])
    page = arrange(quads[::-1], regions=regions)
    np.testing.assert_array_equal(page.quads, quads)
    assert page.blocks.kinds == ["column", "title", "column"]


@pytest.mark.parametrize("each", [False, True])
def test_a_region_takes_in_the_bullets_that_it_misses(each):
    quads = upright(*[box for y in range(0, 56, 14) for box in ((0, y, 5, y + 10), (30, y, 230, y + 10))])
    boxes = [(25, y - 2, 235, y + 12) for y in range(0, 56, 14)] if each else [(25, -2, 235, 54)]
    page = arrange(quads[::-1], regions=upright(*boxes))
    np.testing.assert_array_equal(page.quads, quads)
    assert page.block_ids.tolist() == np.repeat(range(len(boxes)), 8 // len(boxes)).tolist()


@pytest.mark.parametrize(("top", "place"), [(-110, 0), (140, 2)], ids=["over", "under"])
def test_a_figure_that_spans_two_columns_does_not_come_between_them(top, place):
    quads = np.concatenate([paragraph(0, 200, 1, 9), paragraph(220, 420, 0, 8)])
    boxes = upright((-2, -1, 202, 118), (218, -2, 422, 104), (0, top, 420, top + 100))
    page = arrange(quads, regions=Page(boxes, classes=["text", "text", "figure"]))
    assert page.blocks.kinds.index("figure") == place


@pytest.mark.parametrize("step", [1, -1])
def test_a_word_between_two_regions_does_not_join_them(step):
    quads = paragraph(0, 400, 0, 4)
    regions = Page(upright((-2, -2, 150, 60), (230, -2, 402, 60)), classes=["title", "text"])
    page = arrange(quads, regions=regions[::step])
    x, kinds = page.quads[..., 0].mean(1), np.array(page.blocks.kinds)[page.block_ids]
    assert set(kinds[x < 150]) == {"title"} and set(kinds[x > 230]) == {"text"}


@pytest.mark.parametrize("words", [False, True])
def test_an_inline_region_cuts_no_paragraph(words):
    quads = paragraph(0, 400, 0, 4, words=words)
    regions = Page(upright((-2, -2, 402, 60), (150, 12, 250, 24)), classes=["text", "Inline_formula"])
    page = arrange(quads[::-1], regions=regions)
    np.testing.assert_array_equal(page.quads, quads)
    assert page.blocks.kinds == regions.classes and not page.block_ids.any()


def test_an_inline_region_alone_cuts_no_paragraph():
    regions = Page(upright((150, 12, 250, 24)), classes=["inline_formula"])
    page = arrange(paragraph(0, 400, 0, 4), regions=regions)
    assert page.blocks.kinds == ["text", "inline_formula"] and not page.block_ids.any()


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
@pytest.mark.parametrize("right_to_left", [False, True])
def test_blocks_from_regions_follow_the_text(degrees, right_to_left):
    blocks = turn(upright((-2, -2, 402, 60), (0, 72, 190, 150), (210, 70, 400, 150)), degrees)
    quads, regions = turn(paragraph(0, 400, 0, 4), degrees), blocks[:, [2, 1, 0, 3]]
    page = arrange(quads, regions=regions, angle=degrees, right_to_left=right_to_left)
    np.testing.assert_allclose(page.blocks.quads, blocks[[0, 2, 1] if right_to_left else [0, 1, 2]])


def test_repeated_and_nested_regions():
    twice = [("text", np.add(BOXES["first"], (0, 0, grown, grown))) for grown in (0, 3)]
    within = [("table", BOXES["cells"]), ("text", (218, 168, 275, 182))]
    page = arranged(*twice, *within, ("column", (210, 30, 430, 300)))
    assert page.blocks.kinds == ["text", "text", "text", "column", "table"]
    assert page.tables()[0].rows == [["cells"] * 3] * 6


@pytest.mark.parametrize("columns", [False, True])
def test_regions_part_what_looks_like_one_table(columns):
    page = arrange(table(8, 2), regions=upright((-5, -5, 70, 130), (80, -5, 150, 130)), columns=columns)
    assert page.block_ids.tolist() == (page.quads[:, 0, 0] > 0).tolist() == [0] * 8 + [1] * 8


def test_a_stamp_belongs_to_its_region():
    text, stamp = (
        paragraph(0, 400, 0, 30, words=False),
        np.add(turn(upright((-60, -15, 60, 15)), -25), (200, 90)),
    )
    quads, halves = np.concatenate([text, stamp]), [(-5, -5, 405, 193), (-5, 194, 405, 400)]
    page = arrange(quads, regions=upright(*halves))
    assert page.block_ids.tolist() == [0] * 16 + [1] * 15 and np.array_equal(page.quads[15], stamp[0])
    page = arrange(
        quads, regions=Page(upright(*halves, (195, 87, 205, 93)), classes=["text", "text", "seal"])
    )
    assert page.blocks.kinds[page.block_ids[-1]] == "seal" and np.array_equal(page.quads, quads)


@pytest.mark.parametrize("stamped", [False, True])
@pytest.mark.parametrize("n_regions", [1, 3])
def test_a_seal_across_the_gutter_cuts_no_column(n_regions, stamped):
    stamp = np.add(turn(upright((-70, -15, 70, 15)), -20), (212, 130))
    quads = np.concatenate([paragraph(0, 200, 0, 20), paragraph(225, 425, 0, 20), stamp[: int(stamped)]])
    boxes = upright((140, 90, 285, 170), (-2, -2, 202, 260), (223, -2, 427, 260))
    page = arrange(quads[::-1], regions=Page(boxes, classes=["Seal", "text", "text"])[:n_regions])
    np.testing.assert_array_equal(page.quads, quads)
    if n_regions == 3:
        assert (page.block_ids == page.blocks.kinds.index("Seal")).sum() == stamped


def test_a_seal_on_blank_paper_names_its_words():
    quads = np.concatenate([paragraph(0, 400, 0, 8), paragraph(300, 380, 150, 2)])
    page = arrange(
        quads, regions=Page(upright((-2, -2, 402, 104), (290, 130, 390, 190)), classes=["text", "seal"])
    )
    assert (
        page.blocks.kinds == ["text", "seal"] and page.block_ids.tolist() == (quads[:, 0, 1] > 120).tolist()
    )


@pytest.mark.parametrize("left", [0, 200])
def test_a_region_around_one_of_two_level_lists_cuts_neither(left):
    quads = np.concatenate([table(8, 2), np.add(table(8, 2), (200, 0))])
    page = arrange(quads[::-1], regions=Page(upright((left - 5, -5, left + 145, 120)), classes=["table"]))
    np.testing.assert_array_equal(page.quads, quads)


@pytest.mark.parametrize("counts", [(8, 7), (8, 4), (3, 8), (2, 3)])
@pytest.mark.parametrize("kind", ["table", "text"])
def test_of_two_level_lists_in_regions_the_left_comes_first(counts, kind):
    quads = np.concatenate([table(counts[0], 2), np.add(table(counts[1], 2), (200, 0))])
    regions = Page(upright((-3, -3, 150, 120), (197, -3, 350, 120)), classes=[kind] * 2)
    np.testing.assert_array_equal(arrange(quads[::-1], regions=regions).quads, quads)


@pytest.mark.parametrize("cells", [range(20), range(1, 20), range(19), range(6)], ids=str)
def test_a_table_that_looks_like_two_columns_is_read_by_rows(cells):
    quads = upright(*[(x, y, x + 200, y + 10) for y in range(0, 130, 13) for x in (0, 240)])[cells]
    page = arrange(quads[::-1], regions=Page(upright((-3, -3, 443, 130)), classes=["table"]))
    np.testing.assert_array_equal(page.quads, quads)
    assert page.cell_ids.tolist() == [*cells]


def test_a_seal_on_a_table_names_its_stamp_and_takes_no_cell():
    quads = np.concatenate([table(10, 5), np.add(turn(upright((-70, -15, 70, 15)), -25), (200, 70))])
    regions = Page(upright((-5, -5, 420, 150), (130, 25, 270, 115)), classes=["table", "seal"])
    page = arrange(quads[::-1], regions=regions)
    np.testing.assert_array_equal(page.quads, quads)
    assert page.cell_ids.tolist() == [*range(50), -1] and page.blocks.kinds == regions.classes


@pytest.mark.parametrize(("bottom", "held"), [(36, [7]), (42, [7, 11])], ids=["caught", "held"])
def test_a_region_moves_a_box_that_it_holds_but_none_that_its_edge_just_catches(bottom, held):
    quads = table(6, 4)
    page = arrange(quads[::-1], regions=Page(upright((268, 13, 330, bottom)), classes=["note"]))
    inside = page.block_ids == page.blocks.kinds.index("note")
    np.testing.assert_array_equal(page.quads[inside], quads[held])
    np.testing.assert_array_equal(page.quads[~inside], np.delete(quads, held, 0))
    assert np.array_equal(page.quads, quads) == (len(held) == 1)


def test_regions_of_stamps_alone_come_in_the_order_of_the_page():
    stamp = turn(upright((-60, -15, 60, 15)), -25)
    quads = np.concatenate(
        [paragraph(0, 400, 0, 30, words=False), np.add(stamp, (200, 90)), np.add(stamp, (200, 300))]
    )
    regions = Page(upright((195, 88, 205, 92), (195, 298, 205, 302)), classes=["seal"] * 2)
    for step in (1, -1):
        np.testing.assert_array_equal(arrange(quads, regions=regions[::step]).quads, quads)


def test_no_words_and_no_regions():
    regions = Page(upright((0, 50, 9, 60), (0, 0, 9, 9)), classes=["table", "figure"])
    page = arrange(np.empty((0, 4, 2)), regions=regions)
    assert page.blocks.kinds == ["figure", "table"] and page.tables() == []
    page = arrange(np.empty((0, 4, 2)), regions=regions, angle=180)
    assert page.blocks.kinds == ["table", "figure"] and page.angle == 180
    assert arrange(PAGE, regions=regions[:0]).texts == PAGE.texts


def test_a_region_of_two_points_takes_no_words():
    page = arrange(GRID, regions=[np.array([[0, 20], [230, 20.0]]), upright((-2, -2, 232, 132))[0]])
    assert len(page.blocks) == 2 and len(set(page.block_ids)) == 1


@pytest.mark.parametrize("regions", ["regions.json", np.zeros((2, 3))])
def test_an_error_in_the_regions_names_them(regions):
    with pytest.raises((TypeError, ValueError), match=r"^regions must be a Page"):
        arrange(PAGE, regions=regions)


def test_regions_of_another_image_size_are_refused():
    with pytest.raises(ValueError, match="regions are on an image of size"):
        arrange(Page(PAGE, image_size=(300, 500)), regions=Page(upright(FIGURE), image_size=(640, 640)))
