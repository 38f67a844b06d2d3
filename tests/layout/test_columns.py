"""Gutters, initials, notes and vertical lines, and the tables that must not be taken for columns."""

import numpy as np
import pytest

from quadnms import merge_lines, reading_order
from tests.layout.pages import assert_read_as_given, enclose, load, paragraph, read_shuffled, turn, upright


def columns(count, gutter, n_lines=14, top=0, words=False):
    lefts = [(200 + gutter) * column for column in range(count)]
    return np.concatenate([paragraph(left, left + 200, top, n_lines, words) for left in lefts])


def jitter(quads, pixels=0.3):
    return quads + np.random.default_rng(0).normal(0, pixels, (len(quads), 1, 2))


def rows_of(lengths, n_rows=20, gap=15, pitch=15):
    """A table whose columns have cells between a least and a greatest length."""
    rng, lefts = np.random.default_rng(0), np.cumsum([0] + [longest + gap for _, longest in lengths])
    cells = [
        (x, pitch * row, rng.uniform(*span))
        for row in range(n_rows)
        for x, span in zip(lefts, lengths, strict=False)
    ]
    return upright(*[(x, y, x + length, y + 10) for x, y, length in cells])


@pytest.mark.parametrize("count", [2, 3, 7])
@pytest.mark.parametrize("gutter", [-4, 0, 3, 10, 40])
@pytest.mark.parametrize("degrees", [0, 2])
def test_whole_lines_in_columns_that_may_even_overlap(count, gutter, degrees):
    quads = turn(jitter(columns(count, gutter)), degrees)
    assert assert_read_as_given(quads) == list(range(len(quads)))


@pytest.mark.parametrize("gutter", [2, 3, 6])
def test_words_beside_a_gutter_as_narrow_as_their_spaces(gutter):
    quads = jitter(columns(3, gutter, words=True))
    assert max(assert_read_as_given(quads)) + 1 == len(merge_lines(quads)) == 42


@pytest.mark.parametrize("seed", range(10))
def test_word_spaces_that_line_up_by_chance_are_no_gutter(seed):
    assert_read_as_given(jitter(paragraph(0, 600, seed, 60)))


@pytest.mark.parametrize("name", ["page_rotated", "page_skewed", "page_small_print"])
def test_words_that_a_detector_missed_leave_no_gutter(name):
    quads = load(f"east/{name}", "merged_quads")
    np.testing.assert_array_equal(reading_order(quads), reading_order(quads, columns=False))


@pytest.mark.parametrize("count", [6, 8])
@pytest.mark.parametrize("width", [80, 200])
@pytest.mark.parametrize("with_header", [False, True])
def test_many_columns_whose_lines_are_not_level(count, width, with_header):
    """Taken together, their lines lie at every level, so neither side of a gutter shows rows."""
    column = paragraph(0, width, 0, 20, words=False)
    parts = [np.add(column, ((width + 3) * k, 4.3 * (k % 3))) for k in range(count)]
    right = (width + 3) * count - 3
    header, footer = upright((0, -40, 30, -30), (right - 30, -40, right, -30)), upright((0, 300, 30, 310))
    quads = np.concatenate([header, *parts, footer] if with_header else parts)
    assert_read_as_given(turn(quads, 1))


@pytest.mark.parametrize(("words", "gutter"), [(False, 3), (False, 10), (True, 10)])
def test_a_last_column_of_two_lines(words, gutter):
    left = 2 * (200 + gutter)
    quads = np.concatenate([columns(2, gutter, words=words), paragraph(left, left + 200, 0, 2, words)])
    assert_read_as_given(jitter(quads))


def test_a_senders_address_does_not_part_items_from_their_prices():
    boxes = [(84, 88, 258, 122), (841, 85, 948, 108), (841, 114, 929, 134), (842, 141, 994, 161)]
    boxes += [(81, 471, 142, 495), (679, 472, 738, 493), (750, 471, 859, 495), (890, 471, 1042, 494)]
    for y, right in [(502, 309), (533, 364), (564, 453), (593, 297), (621, 240), (650, 208)]:
        boxes += [
            (x0, y, x1, y + 21) for x0, x1 in [(83, right), (720, 735), (795, 859), (894, 933), (984, 1047)]
        ]
    assert_read_as_given(upright(*boxes))


@pytest.mark.parametrize("space", [4, 5, 6])
def test_a_line_across_two_columns_is_not_cut_where_a_space_meets_the_gutter(space):
    wide = [paragraph(0, 205, 335, 1), paragraph(205 + space, 414, 335, 1), paragraph(0, 414, 348, 2)]
    assert_read_as_given(np.concatenate([columns(2, 14, n_lines=24, words=True), *wide]))


@pytest.mark.parametrize("words", [False, True])
@pytest.mark.parametrize(
    ("size", "degrees"), [((90, 25), 0), ((90, 25), -25), ((300, 50), 35), ((60, 14), 10)]
)
def test_a_stamp_across_the_gutter_cuts_no_column(words, size, degrees):
    text = columns(2, 15, n_lines=30, words=words)
    stamp = turn(upright((0, 0, *size)) - np.divide(size, 2), degrees) + np.array([207, 190])
    assert_read_as_given(np.concatenate([text, stamp]))


@pytest.mark.parametrize("box", [(190, 196, 225, 204), (203, 190, 212, 199), (170, 195, 245, 205)])
def test_nor_does_a_small_stray_box(box):
    text = columns(2, 15, n_lines=30)
    order, _ = read_shuffled(np.concatenate([text, upright(box)]))
    assert order[order < len(text)].tolist() == list(range(len(text)))


def test_two_answers_on_a_form_are_no_column():
    quads = np.delete(rows_of([(100, 150), (80, 120)], gap=10), np.setdiff1d(range(1, 40, 2), (7, 21)), 0)
    assert_read_as_given(quads)


def test_a_gutter_that_drifts_by_more_than_its_width():
    quads = columns(4, 3, n_lines=80)
    quads[..., 0] += 8 * np.sin(quads[..., 1] / 300)
    assert_read_as_given(quads)


def test_upright_boxes_of_skewed_columns():
    assert_read_as_given(enclose(turn(columns(3, 4, n_lines=40), 1.5)))


def test_grown_boxes_of_close_lines_stay_apart():
    quads = jitter(upright(*[(0, 5.5 * row, 200, 5.5 * row + 10) for row in range(40)]), 0.5)
    assert assert_read_as_given(quads) == list(range(40))


def test_characters_on_a_grid_are_split_only_at_the_gutter():
    cells = [(left + 11 * k, 14 * row) for left in (0, 223) for row in range(15) for k in range(20)]
    assert_read_as_given(upright(*[(x, y, x + 10, y + 10) for x, y in cells]))


def test_an_index_keeps_each_number_with_its_entry():
    half = rows_of([(100, 160), (15, 15)], gap=10)
    assert_read_as_given(np.concatenate([half, np.add(half, (205, 4))]))


@pytest.mark.parametrize(
    "quads",
    [
        rows_of([(60, 200), (25, 35)]),
        rows_of([(20, 55), (80, 300)]),
        rows_of([(60, 200), (20, 50), (20, 50), (30, 70)]),
        rows_of([(65, 75)] * 5, gap=3),
        rows_of([(70, 85)] * 6, pitch=24),
    ],
    ids=["receipt", "form", "invoice", "tight table", "long cells"],
)
def test_tables_are_read_by_rows(quads):
    assert max(assert_read_as_given(jitter(quads))) == 19


def test_narrow_columns_of_close_lines_are_no_table():
    corners = [(90 * column, 11 * row) for column in range(4) for row in range(25)]
    assert_read_as_given(jitter(upright(*[(x, y, x + 75, y + 10) for x, y in corners])))


@pytest.mark.parametrize(("n_rows", "gap"), [(5, 10), (5, 40), (8, 10), (8, 150), (20, 40)])
@pytest.mark.parametrize("pitch", [13, 16, 20])
def test_long_labels_keep_their_values(n_rows, gap, pitch):
    quads = rows_of([(60, 120), (80, 200)], n_rows, gap, pitch)
    assert max(assert_read_as_given(quads)) == n_rows - 1


@pytest.mark.parametrize("side", [(-22, -10), (420, 450)], ids=["numbers", "prices"])
def test_numbers_and_prices_beside_wrapped_text_are_no_notes(side):
    boxes = [(0, 13 * row, 400, 13 * row + 10) for row in range(24)]
    boxes += [(side[0], 13 * row + 1, side[1], 13 * row + 9) for row in (0, 4, 5, 9, 14, 20)]
    order, _ = read_shuffled(upright(*boxes))
    rows_read = np.cumsum(order < 24)[order >= 24]  # each comes before the next item's first line
    assert (np.array([0, 4, 5, 9, 14, 20]) <= rows_read).all() and (rows_read <= [4, 5, 9, 14, 20, 24]).all()


@pytest.mark.parametrize("left", [-55, 403])
@pytest.mark.parametrize(("height", "n_lines"), [(7, 14), (7, 3), (10, 3)])
@pytest.mark.parametrize("words", [False, True])
def test_notes_in_the_margin_follow_their_text(left, height, n_lines, words):
    notes = np.add(paragraph(0, 48, 40, n_lines, words=False, height=height), (left + 2, 0))
    footer = upright((190, 280, 210, 290))
    assert_read_as_given(np.concatenate([paragraph(0, 400, 0, 20, words), notes, footer]))


@pytest.mark.parametrize("n_beside", [2, 3, 5])
@pytest.mark.parametrize("words", [False, True])
@pytest.mark.parametrize("in_columns", [False, True])
def test_a_tall_initial_comes_before_its_lines(n_beside, words, in_columns):
    size, end = 13 * n_beside - 3, 13 + 13 * n_beside
    parts = [paragraph(0, 300, 0, 1, words), upright((0, 13, size, 13 + size))]
    parts += [paragraph(size + 2, 300, 13, n_beside, words), paragraph(0, 300, end, 8, words)]
    quads = np.concatenate([*([paragraph(0, 300, 0, 14, words) - (320, 0)] if in_columns else []), *parts])
    assert_read_as_given(quads, columns=in_columns)
    lines = merge_lines(quads, columns=in_columns)
    assert len(lines) == 14 * in_columns + n_beside + 10
    np.testing.assert_allclose(lines.quads[14 * in_columns + 1], parts[1][0], atol=1e-9)


@pytest.mark.parametrize(
    "quads",
    [
        upright((0, 0, 200, 30), (400, 0, 430, 300)),
        upright((0, 135, 200, 165), (210, 0, 240, 300)),
        upright((0, 0, 30, 300), (40, 0, 70, 300), (80, 0, 110, 300)),
        upright((0, 0, 30, 300), (40, 0, 70, 65), (80, 0, 110, 200)),
    ],
)
def test_vertical_lines_keep_a_region_and_a_line_each(quads):
    assert assert_read_as_given(quads, angle=0) == list(range(len(quads)))
    np.testing.assert_allclose(merge_lines(quads, columns=False).quads, quads, atol=1e-9)
    np.testing.assert_allclose(
        merge_lines(quads, columns=False, right_to_left=True).quads, quads[::-1], atol=1e-9
    )


@pytest.mark.parametrize("count", [1, 2])
@pytest.mark.parametrize("words", [False, True])
def test_a_vertical_line_in_the_margin_interrupts_no_column(count, words):
    text, stamp = columns(count, 10, n_lines=30, words=words), upright((-30, 60, -16, 330))
    assert_read_as_given(np.concatenate([stamp, text]))
    assert_read_as_given(np.concatenate([text, np.add(stamp, (210 * count + 30, 0))]))


def test_narrow_letters_are_no_vertical_lines():
    heading = upright((0, 0, 120, 40), (130, 0, 138, 40))
    quads = np.concatenate(
        [heading, upright((0, 50, 2, 60)), paragraph(6, 300, 50, 1), paragraph(0, 300, 63, 5)]
    )
    assert merge_lines(quads).counts[0] == 2 and len(merge_lines(quads)) == 7


def test_a_space_between_small_marks_is_measured_by_the_text():
    quads = upright((0, 0, 50, 20), (51, 16, 54, 22), (66, 0, 69, 6), (70, 0, 120, 20))
    assert merge_lines(quads).counts.tolist() == [4]


def test_two_columns_of_three_ragged_lines():
    """As PP-OCR's detector finds them."""
    left = [[0, 69, 279, 99], [3, 118, 318, 146], [3, 168, 339, 198]]
    right = [[471, 67, 759, 101], [474, 118, 816, 146], [471, 166, 798, 200]]
    assert_read_as_given(upright(*left, *right))


def test_very_many_boxes_in_columns():
    """Trying every gap against every box would take minutes."""
    rng = np.random.default_rng(0)
    corners, sizes = rng.uniform(0, 13_000, (50_000, 2)), rng.uniform((20, 10), (200, 20), (50_000, 2))
    order, _ = reading_order(upright(*np.hstack([corners, corners + sizes])))
    np.testing.assert_array_equal(np.sort(order), np.arange(50_000))
    assert_read_as_given(columns(500, 5, n_lines=10))
