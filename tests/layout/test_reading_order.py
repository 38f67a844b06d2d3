"""reading_order and merge_lines."""

import math

import cv2
import numpy as np
import pytest
import shapely

from quadnms import merge_lines, order_corners, postprocess_db, reading_order, text_angle
from tests.backends import DEVICE
from tests.layout.pages import (
    assert_read_as_given,
    enclose,
    load,
    paragraph,
    read_shuffled,
    table,
    turn,
    upright,
)

PAGES = ["page_skewed", "page_rotated", "page_small_print"]


@pytest.mark.parametrize("name", PAGES)
@pytest.mark.parametrize("scale", [1e-3, 1, 1e150])
@pytest.mark.parametrize("columns", [False, True])
def test_rendered_pages(name, scale, columns):
    line_ids = assert_read_as_given((load(f"east/{name}", "truth") - 3000) * scale, columns=columns)
    assert line_ids[0] == 0 and set(np.diff(line_ids)) == {0, 1}


@pytest.mark.parametrize("name", PAGES)
def test_a_real_detectors_boxes(name):
    truth, found = load(f"east/{name}", "truth"), load(f"east/{name}", "merged_quads")
    distances = np.linalg.norm(found.mean(1)[:, None] - truth.mean(1), axis=2)
    order, _ = read_shuffled(found)
    words = distances.argmin(1)[order[distances.min(1)[order] < 8]]
    assert len(words) > 0.85 * len(found) and (np.diff(words) >= 0).mean() >= 0.99


@pytest.mark.parametrize("degrees", [-45, -44, -20, 0.5, 33, 45])
def test_skew(degrees):
    assert_read_as_given(turn(paragraph(0, 400, 0, 12), degrees))


@pytest.mark.parametrize("name", ["page_skewed", "page_small_print"])
def test_upright_boxes_on_a_skewed_page(name):
    assert_read_as_given(enclose(load(f"east/{name}", "truth")))


@pytest.mark.parametrize("degrees", [-4, -1.5, 0, 3])
@pytest.mark.parametrize(
    "quads", [table(20, 2, pitch=300), table(20, 8, missing=0.4), paragraph(0, 500, 0, 20, words=False)]
)
def test_upright_boxes_without_near_neighbours(quads, degrees):
    assert_read_as_given(enclose(turn(quads, degrees)))


@pytest.mark.parametrize("columns", [False, True])
def test_descenders_in_a_level_table_are_no_skew(columns):
    """The words of "Bay 1 | Qty 12 | 12 kg | 40.50", of which three end lower."""
    words = [
        (42, 84, 23),
        (96, 106, 18),
        (421, 461, 23),
        (473, 498, 18),
        (803, 828, 18),
        (840, 865, 23),
        (1151, 1217, 18),
    ]
    quads = upright(*[(x0, 36 * row, x1, 36 * row + height) for row in range(10) for x0, x1, height in words])
    assert max(assert_read_as_given(quads, columns=columns)) == 9
    assert text_angle(quads) == 0


def test_scattered_level_boxes_are_given_no_skew():
    rng = np.random.default_rng(0)
    for count in rng.integers(8, 30, 50):
        x, y = rng.uniform(0, 200, count), 15 * np.arange(count)
        quads = upright(*np.stack([x, y, x + rng.uniform(10, 80, count), y + 10], 1))
        np.testing.assert_allclose(merge_lines(quads, columns=False).quads, quads, atol=1e-9)


@pytest.mark.parametrize("degrees", [-1.5, 1])
def test_a_slight_skew_that_the_boxes_of_a_db_map_do_not_show(degrees):
    blobs = turn(table(20, 8, missing=0.4) * 1.6 + [(0, 5), (0, 5), (0, -5), (0, -5)], degrees) + 50
    prob = cv2.fillPoly(np.zeros((600, 1200), np.uint8), list(np.int32(16 * blobs)), 1, shift=4)
    quads = postprocess_db(prob, preset="rapidocr").quads
    cells = np.linalg.norm(quads.mean(1)[:, None] - blobs.mean(1), axis=2).argmin(1)
    assert cells[reading_order(quads).order].tolist() == list(range(len(blobs)))


@pytest.mark.parametrize(("step", "jitter"), [(0, 0), (0, 0.3), (3, 0.3), (45, 0), (45, 0.7)])
def test_very_many_quads_on_one_line(step, jitter):
    """Comparing every pair would take minutes."""
    shifts = np.random.default_rng(0).normal(0, jitter, (50_000, 2)) + np.arange(50_000)[:, None] * (step, 0)
    quads = upright((0, 0, 40, 10)) + shifts[:, None]
    order, line_ids = reading_order(quads, columns=False)
    assert not line_ids.any() and (np.diff(quads[order, 0, 0]) >= 0).all()


def test_a_page_that_bends():
    quads = paragraph(0, 600, 0, 20)
    quads[..., 1] += 25 * np.sin(quads[..., 0] / 600 * np.pi)
    assert max(assert_read_as_given(quads)) == 19


def test_mixed_sizes():
    assert assert_read_as_given(upright((25, 215, 97, 229), (134, 200, 286, 226))) == [0, 0]
    word_comma_word_footnote = upright((0, 0, 50, 20), (52, 16, 55, 22), (62, 0, 99, 20), (100, -2, 105, 6))
    assert assert_read_as_given(np.concatenate([word_comma_word_footnote, paragraph(0, 99, 24, 1)]))[:5] == [
        0
    ] * 4 + [1]


def test_a_tall_box_does_not_join_the_lines_beside_it():
    quads = np.concatenate([paragraph(0, 200, 0, 5), upright((205, 0, 235, 62)), paragraph(240, 400, 0, 5)])
    _, line_ids = read_shuffled(quads, columns=False)
    words = quads[:, 2, 1] - quads[:, 0, 1] < 11
    np.testing.assert_array_equal(line_ids[words], np.rint(quads[words, 0, 1] / 13))


@pytest.mark.parametrize("columns", [False, True])
def test_a_receipt_keeps_each_price_with_its_item(columns):
    quads = load("db/receipt", "rapidocr_quads")
    _, line_ids = read_shuffled(quads, columns=columns)
    x, y = quads.mean(1).T
    items, prices = (
        np.flatnonzero(side & (y > 140))[np.argsort(y[side & (y > 140)])] for side in (x < 120, x > 240)
    )
    assert len(set(line_ids[items])) == len(items) == 8
    assert line_ids[items].tolist() == line_ids[prices].tolist()


@pytest.mark.parametrize("words", [False, True])
@pytest.mark.parametrize("degrees", [0, -12])
def test_columns_between_things_that_span_them(words, degrees):
    parts = [paragraph(100, 520, 0, 1, words, height=24), paragraph(0, 624, 40, 3, words)]
    parts += [paragraph(left, left + 200, 90 + left // 100, 12, words) for left in (0, 212, 424)]
    parts += [
        paragraph(0, 624, 270, 2, words),
        paragraph(0, 300, 310, 5, words),
        paragraph(324, 624, 310, 4, words),
    ]
    parts += [upright((0, 420, 12, 430))]
    assert_read_as_given(turn(np.concatenate(parts), degrees))


@pytest.mark.parametrize("n_columns", [2, 3, 6])
def test_a_page_that_is_only_a_table_is_read_by_rows(n_columns):
    assert_read_as_given(table(20, n_columns))


def test_even_cells_and_a_receipts_words_are_not_columns():
    cells = [(x, y, x + 30, y + 10) for y in range(0, 150, 15) for x in range(0, 300, 60)]
    assert_read_as_given(upright(*cells))
    words = load("east/receipt", "merged_quads")
    aside = np.argsort(words[:, :, 0].mean(1))[[0, 1, -4, -3, -2, -1]]  # detections beside the paper
    found, across = (reading_order(words, columns=flag).order for flag in (True, False))
    np.testing.assert_array_equal(found[~np.isin(found, aside)], across[~np.isin(across, aside)])


def test_short_columns_and_right_to_left():
    quads = upright((0, 0, 400, 20), (0, 26, 400, 46), (440, 0, 840, 20), (440, 26, 840, 46))
    assert assert_read_as_given(quads) == [0, 1, 2, 3]
    assert reading_order(quads, columns=False).order.tolist() == [0, 2, 1, 3]
    assert reading_order(quads, right_to_left=True, columns=False).order.tolist() == [2, 0, 3, 1]
    assert reading_order(quads, right_to_left=True).order.tolist() == [2, 3, 0, 1]
    lines = merge_lines(turn(quads, 20), right_to_left=True)
    np.testing.assert_allclose(turn(lines.quads, -20), quads[[2, 3, 0, 1]], atol=1e-9)


@pytest.mark.parametrize(
    ("name", "key", "gutter", "body"), [("db", "rapidocr_quads", 300, 60), ("east", "merged_quads", 577, 120)]
)
def test_a_journal_page_in_lines_and_in_words(name, key, gutter, body):
    quads = load(f"{name}/journal", key)
    order, line_ids = read_shuffled(quads)
    x, y = quads[order].mean(1).T
    assert (np.diff(np.where(y < body, 0, np.where(x < gutter, 1, 2))) >= 0).all()  # header, left, right
    for column in (x < gutter, x >= gutter):
        assert np.diff(y[column & (y > 4 * body)]).min() > -body / 10  # so the table is read by rows
    line_ids = line_ids[order]
    assert not set(line_ids[(x < gutter) & (y > body)]) & set(line_ids[x >= gutter])


def test_groups_are_pages_with_their_own_skew():
    first, second = turn(paragraph(0, 200, 0, 4), 30), turn(paragraph(0, 200, 5, 3), -20)
    quads, groups = np.concatenate([first, second]), np.repeat([2**40, -3], [len(first), len(second)])
    found = reading_order(quads, groups=groups)
    np.testing.assert_array_equal(found.order, np.roll(np.arange(len(quads)), len(second)))
    assert found.line_ids[[len(first), -1, 0, len(first) - 1]].tolist() == [0, 2, 3, 6]
    assert merge_lines(quads, groups=groups).groups.tolist() == [-3] * 3 + [2**40] * 4


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("high", [1, 3, 1000])
@pytest.mark.parametrize("count", [0, 1, 2, 200])
def test_any_quads_are_all_kept(high, count):
    quads = np.random.default_rng(count).integers(0, high, (count, 4, 2))
    for columns in (False, True):
        found = reading_order(quads, columns=columns, groups=np.arange(count) % 2)
        assert (
            sorted(found.order) == list(range(count))
            and found.line_ids.dtype == found.order.dtype == np.int64
        )
        lines = merge_lines(quads, columns=columns)
        assert lines.counts.sum() == count and lines.quads.shape == (len(lines), 4, 2)
        assert np.isfinite(lines.quads).all()


def test_merge_lines_splits_at_wide_gaps():
    words = upright((0, 0, 40, 10), (45, 1, 90, 12), (150, 0, 190, 10), (0, 20, 30, 30))
    lines = merge_lines(turn(words, 20)[::-1], [0.1, 0.2, 0.4, 0.8])
    np.testing.assert_allclose(turn(lines.quads, -20), [upright((0, 0, 90, 12))[0], *words[2:]], atol=1e-9)
    np.testing.assert_allclose(lines.scores, [0.6, 0.2, 0.1])
    assert (lines.labels.tolist(), lines.counts.tolist()) == ([2, 1, 0, 0], [2, 1, 1])
    assert merge_lines(words, max_gap=math.inf).labels.tolist() == [0, 0, 0, 1]
    assert merge_lines(words, max_gap=0).labels.tolist() == [0, 1, 2, 3]
    columns = np.concatenate([paragraph(0, 200, 0, 9), paragraph(209, 400, 0, 9)])
    assert (len(merge_lines(columns, columns=False)), len(merge_lines(columns))) == (9, 18)


@pytest.mark.parametrize("name", PAGES)
def test_merged_lines_enclose_their_words_tightly(name):
    words = load(f"east/{name}", "truth")
    lines = merge_lines(words)
    outlines = shapely.polygons(lines.quads)
    assert shapely.covers(shapely.buffer(outlines, 1e-6)[lines.labels], shapely.polygons(words)).all()
    assert shapely.area(outlines).sum() < 1.25 * shapely.area(shapely.polygons(words)).sum()
    assert set(np.diff(lines.labels)) == {0, 1} and len(lines) < len(words) / 3
    np.testing.assert_array_equal(order_corners(lines.quads), lines.quads)


def test_bad_input():
    quads = paragraph(0, 100, 0, 3, words=False)
    quads[1, 2, 0] = np.inf
    for function in (reading_order, merge_lines):
        with pytest.raises(ValueError, match="row 1"):
            function(quads)
        with pytest.raises(ValueError, match="groups"):
            function(quads[::2], groups=[0])
        for flag in (2, np.ones(2, bool)):
            with pytest.raises(TypeError, match="columns"):
                function(quads[::2], columns=flag)
    found = reading_order(quads, on_invalid="drop")
    assert (found.order.tolist(), found.line_ids.tolist()) == ([0, 2], [0, -1, 1])
    assert merge_lines(quads, [np.nan, 1, 1], on_invalid="drop").labels.tolist() == [-1, -1, 0]
    with pytest.raises(ValueError, match="NaN in row 0"):
        merge_lines(quads[::2], [np.nan, 1])
    with pytest.raises(ValueError, match="max_gap"):
        merge_lines(quads[::2], max_gap=-1)


@pytest.mark.triton
def test_tensors_come_back_on_their_device():
    import torch

    quads = torch.tensor(paragraph(0, 100, 0, 3, words=False), dtype=torch.float16, device=DEVICE)
    results = [*reading_order(quads.flip(0)), merge_lines(quads).quads, order_corners(quads.flip(1))]
    assert {result.device.type for result in results} == {DEVICE}
    assert [result.tolist() for result in results] == [[2, 1, 0]] * 2 + [quads.tolist()] * 2
