"""Turned pages: `angle=` and text_angle."""

import numpy as np
import pytest

from quadnms import arrange, merge_blocks, merge_lines, reading_order, text_angle
from tests.layout.pages import assert_read_as_given, enclose, load, paragraph, turn, upright

PAGE = np.concatenate([paragraph(0, 200, 0, 10), paragraph(220, 420, 0, 10)])


@pytest.mark.parametrize("degrees", [0, 30, 45, 60, 90, 135, 180, 200, 270, -90, -100, 725])
def test_a_page_reads_the_same_at_any_angle(degrees):
    quads = turn(PAGE, degrees)
    assert_read_as_given(quads, angle=degrees)
    measured = text_angle(quads)
    assert -90 < measured <= 90 and abs((measured - degrees + 90) % 180 - 90) < 1e-6
    for merge in (merge_lines, merge_blocks):
        for mirror in (False, True):
            found = merge(quads, right_to_left=mirror, angle=degrees)
            level = merge(PAGE, right_to_left=mirror)
            np.testing.assert_array_equal(found.labels, level.labels)
            np.testing.assert_allclose(found.quads, turn(level.quads, degrees), atol=1e-6)


@pytest.mark.parametrize("quarters", range(4))
@pytest.mark.parametrize("boxes", [np.asarray, enclose])
def test_a_quarter_turn_is_corrected_by_the_pages_skew(quarters, boxes):
    quads = boxes(turn(PAGE, 90 * quarters + 4))
    assert_read_as_given(quads, angle=90 * quarters)
    assert text_angle(quads) == pytest.approx([4, -86][quarters % 2], abs=0.3)


def test_an_angle_wins_over_quads_far_from_it():
    stamp = turn(upright((300, 500, 3300, 600)), 30)
    assert_read_as_given(np.concatenate([PAGE, stamp]), angle=0)


@pytest.mark.parametrize(
    ("name", "key"), [("db/receipt", "rapidocr_quads"), ("east/journal", "merged_quads")]
)
def test_real_boxes_at_each_quarter_turn(name, key):
    quads = load(name, key)
    level, order = text_angle(quads), reading_order(quads).order
    assert abs(level) < 5
    for degrees in (90, 180, 270):
        quads = quads[..., ::-1] * (-1, 1)
        assert (text_angle(quads) - level - degrees + 90) % 180 == pytest.approx(90, abs=0.1)
        np.testing.assert_array_equal(reading_order(quads, angle=degrees).order, order)


@pytest.mark.parametrize("width", [6, 10])
def test_single_characters_tell_by_their_spacing(width):
    cells = [((width + 1) * column, 15 * row) for row in range(6) for column in range(12)]
    quads = upright(*[(x, y, x + width, y + 10) for x, y in cells])
    assert (text_angle(quads), text_angle(quads[..., ::-1])) == (0, 90)


@pytest.mark.parametrize("pitch", [22, 36])
def test_a_table_of_short_words_is_not_sideways(pitch):
    words = [
        (0, 30, 23),
        (42, 52, 18),
        (200, 228, 23),
        (240, 262, 18),
        (400, 422, 18),
        (434, 456, 23),
        (600, 640, 18),
    ]
    quads = upright(
        *[(x0, pitch * row, x1, pitch * row + height) for row in range(10) for x0, x1, height in words]
    )
    assert (text_angle(quads), text_angle(quads[..., ::-1])) == (0, 90)


@pytest.mark.parametrize("words", [False, True])
@pytest.mark.parametrize("right_to_left", [None, True])
def test_vertical_lines_are_read_downwards_and_from_the_right(words, right_to_left):
    quads = turn(np.concatenate([paragraph(left, left + 200, 0, 10, words) for left in (0, 220)]), 92)
    assert_read_as_given(quads, right_to_left=right_to_left)
    page = arrange(quads, right_to_left=right_to_left)
    assert page.angle == pytest.approx(92) and np.array_equal(arrange(page).quads, quads)


def test_narrow_letters_and_tall_paragraphs_are_no_vertical_page():
    assert_read_as_given(
        upright(*[(7 * k, 15 * row, 7 * k + 5.5, 15 * row + 10) for row in range(5) for k in range(20)])
    )
    assert_read_as_given(upright((0, 0, 640, 40), *[(x, 60, x + 200, 800) for x in (0, 220, 440)]))


@pytest.mark.filterwarnings("error")
def test_few_quads_and_bad_input():
    assert text_angle(np.empty((0, 4, 2))) == text_angle(np.zeros((3, 4, 2))) == 0
    assert text_angle(upright((0, 0, 10, 40))) == 90
    quads = upright((0, 0, 40, 10), (0, 0, np.nan, 10))
    assert text_angle(quads, on_invalid="drop") == 0
    with pytest.raises(ValueError, match="row 1"):
        text_angle(quads)
    for function in (reading_order, merge_lines, merge_blocks):
        for angle, error in [(np.nan, ValueError), (np.inf, ValueError), ("90", TypeError)]:
            with pytest.raises(error, match="angle"):
                function(PAGE, angle=angle)
