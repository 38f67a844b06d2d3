"""merge_blocks."""

import numpy as np
import pytest
import shapely

from quadnms import merge_blocks, reading_order
from tests.layout.pages import load, paragraph, table, turn, upright


def assert_blocks(parts, degrees=0, **options):
    quads = turn(np.concatenate(parts), degrees)
    rows = np.random.default_rng(0).permutation(len(quads))
    blocks = merge_blocks(quads[rows], **options)
    assert (
        blocks.labels.tolist() == np.repeat(range(len(parts)), [len(part) for part in parts])[rows].tolist()
    )
    return blocks


def lines(top, *spans):
    return upright(*[(left, top + 13 * k, right, top + 13 * k + 10) for k, (left, right) in enumerate(spans)])


@pytest.mark.parametrize("words", [False, True])
@pytest.mark.parametrize("degrees", [0, 10])
def test_a_title_and_columns_with_blank_lines(words, degrees):
    parts = [paragraph(60, 350, 0, 1, words, height=20)]
    parts += [paragraph(left, left + 200, top, 5, words) for left in (0, 215) for top in (30, 108)]
    blocks = assert_blocks(parts, degrees)
    np.testing.assert_allclose(turn(blocks.quads, -degrees)[2], upright((0, 108, 200, 170))[0], atol=1e-9)


def test_an_indent_or_a_short_line_ends_a_paragraph():
    full = (0, 300)
    assert_blocks(
        [lines(0, full, full, full), lines(39, (15, 300), full, full, (0, 120)), lines(91, full, full, full)]
    )


def test_ragged_centred_and_hanging_lines_stay_together():
    assert_blocks([lines(0, (0, 300), (0, 260), (0, 290), (0, 292), (0, 250), (0, 280))])
    assert_blocks([lines(0, (0, 300), (40, 260), (10, 290), (80, 220))])
    assert len(set(merge_blocks(lines(0, (0, 300), (15, 150), (0, 300), (15, 90))).labels[:2])) == 1


def test_an_initial_belongs_to_its_paragraph_and_a_table_is_one_block():
    text = np.concatenate([upright((0, 0, 36, 36)), paragraph(40, 300, 0, 3), paragraph(0, 300, 39, 4)])
    assert_blocks([text, np.add(table(6, 4), (0, 130))])


def test_scores_groups_and_max_gap():
    quads = upright(*[(0, 30 * row, 200, 30 * row + 10) for row in range(4)])
    assert len(merge_blocks(quads)) == 4
    blocks = merge_blocks(quads, [0.2, 0.4, np.nan, 1], max_gap=2.5, groups=[7, 7, 7, 3], on_invalid="drop")
    assert (blocks.labels.tolist(), blocks.groups.tolist()) == ([1, 1, -1, 0], [3, 7])
    assert blocks.counts.tolist() == [1, 2] and blocks.scores.tolist() == pytest.approx([1, 0.3])


@pytest.mark.parametrize(
    ("name", "key"), [("db/journal", "rapidocr_quads"), ("east/journal", "merged_quads")]
)
def test_real_blocks_follow_the_order_and_enclose_their_rows(name, key):
    quads = load(name, key)
    blocks, (order, line_ids) = merge_blocks(quads), reading_order(quads)
    assert set(np.diff(blocks.labels[order])) == {0, 1} and 4 < len(blocks) < line_ids.max() / 2
    outlines = shapely.buffer(shapely.polygons(blocks.quads), 1e-6)
    assert shapely.covers(outlines[blocks.labels], shapely.multipoints(quads)).all()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("high", [1, 3, 1000])
@pytest.mark.parametrize("count", [0, 1, 2, 200])
def test_any_quads_are_all_kept(high, count):
    blocks = merge_blocks(np.random.default_rng(count).integers(0, high, (count, 4, 2)))
    assert blocks.counts.sum() == count and blocks.quads.shape == (len(blocks), 4, 2)
    assert np.isfinite(blocks.quads).all()
