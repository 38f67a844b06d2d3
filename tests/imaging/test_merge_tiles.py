"""merge_tiles against the untiled page, the lines as drawn, and its rule written in shapely."""

import itertools
import tracemalloc

import numpy as np
import pytest
import shapely
import torch
from scipy.sparse.csgraph import connected_components

from quadnms import evaluate, get_work_limit, merge_tiles, set_work_limit, tile_grid
from tools.samples import rectangles, reorder_corners
from tools.tiled_pages import TILED_PAGES, Pieces, cut_lines, ruled_lines, stored_pieces

TWO_TILES = [[0, 0, 100, 100], [60, 0, 160, 100]]


def box(x0, y0, x1, y1):
    return [[x0, y0], [x1, y0], [x1, y1], [x0, y1]]


def assert_as_in_shapely(pieces):
    quads, scores, tile_ids, tiles = pieces
    shapes = shapely.polygons(quads + tiles[tile_ids, None, :2].astype(float))
    shapes = np.where(shapely.is_valid(shapes), shapes, shapely.convex_hull(shapes))
    windows = shapely.box(*tiles[tile_ids].T)
    iou, covered = np.zeros((2, len(quads), len(quads)))
    for a, b in shapely.STRtree(shapes).query(shapes).T:
        first, second = (shapes[row] & windows[a] & windows[b] for row in (a, b))
        if tile_ids[a] != tile_ids[b] and (shared := (first & second).area) > 0:
            iou[a, b], covered[a, b] = shared / (first.area + second.area - shared), shared / shapes[a].area
    unmatched = (iou > 0.3).astype(float) @ (tile_ids[:, None] == tile_ids) == 0
    links = (iou > 0.3) | (unmatched & unmatched.T & (iou > 0.15))
    for row, shares in enumerate(covered * unmatched):
        links[row, shares.argmax()] |= shares.max() > 0.6

    merged = merge_tiles(quads.astype(float), scores, tile_ids, tiles)
    np.testing.assert_array_equal(merged.labels, connected_components(links, directed=False)[1])
    for region, quad in enumerate(shapely.polygons(merged.quads)):
        members = merged.labels == region
        assert merged.counts[region] == members.sum()
        expected = np.average(scores[members], weights=shapely.area(shapes[members]))
        assert merged.scores[region] == pytest.approx(expected)
        if members.sum() > 1:
            whole = shapely.geometrycollections(shapes[members])
            assert quad.buffer(0.01).contains(whole.convex_hull)
            assert quad.area == pytest.approx(shapely.oriented_envelope(whole).area, rel=1e-3)


@pytest.mark.parametrize("page", TILED_PAGES)
def test_a_real_page_is_as_if_untiled(page):
    pieces, whole = stored_pieces(page)
    merged = merge_tiles(*pieces)
    assert merged.quads.dtype == np.float32
    assert evaluate(merged, whole, iou_threshold=0.5).f_score >= 0.97
    assert evaluate(merged, whole, iou_threshold=0.7).f_score >= 0.91
    assert_as_in_shapely(pieces)


@pytest.mark.parametrize("seed", range(4))
def test_concave_and_crossed_quads_that_leave_their_tiles(seed):
    rng, tiles = np.random.default_rng(seed), np.asarray(tile_grid((250, 250), 120, overlap=50))
    quads = rng.uniform(0, 120, (100, 1, 2)) + rng.uniform(-25, 25, (100, 4, 2))
    quads[:, 0] = quads[:, 0].clip(0, 120)
    assert_as_in_shapely(Pieces(quads, rng.random(100), rng.integers(9, size=100), tiles))


@pytest.mark.parametrize(
    ("degrees", "clamp"), [*itertools.product([0, 1, -7, 20, 90], [False, True]), (45, False), (-60, False)]
)
def test_cut_lines_come_back_whole_and_once(degrees, clamp):
    lines = ruled_lines(2000, degrees)
    pieces, line_ids = cut_lines(lines, tile_grid((2000, 2000), 448, overlap=96), clamp=clamp)
    merged = merge_tiles(*pieces)
    assert len(pieces.quads) > 2 * len(lines) > 150
    assert len(merged) == len(lines) == len(set(zip(merged.labels, line_ids, strict=True)))
    assert evaluate(merged, lines).f_score == 1


@pytest.mark.parametrize("degrees", [45, -60])
def test_steep_lines_with_clamped_corners_can_stay_cut_but_are_not_chained(degrees):
    pieces, line_ids = cut_lines(
        ruled_lines(2000, degrees), tile_grid((2000, 2000), 448, overlap=96), clamp=True
    )
    merged = merge_tiles(*pieces)
    assert len(merged) == len(set(zip(merged.labels, line_ids, strict=True))) < len(line_ids) / 2


def test_a_line_across_many_tiles():
    line, tiles = rectangles(2000, 2000, 5000, 24, 0.7), tile_grid((4000, 4000), 256, overlap=64)
    pieces, _ = cut_lines(line, tiles, clamp=False)
    assert merge_tiles(*pieces).counts.tolist() == [len(pieces.quads)] and len(pieces.quads) > 30
    assert_as_in_shapely(pieces)


def test_the_order_of_rows_and_corners_does_not_matter():
    (quads, scores, tile_ids, tiles), _ = stored_pieces("page_small_print")
    rng = np.random.default_rng(0)
    order = rng.permutation(len(quads))
    first = merge_tiles(quads, scores, tile_ids, tiles)
    second = merge_tiles(reorder_corners(quads, rng)[order], scores[order], tile_ids[order], tiles)
    assert len(first) == len(second) == len(set(zip(first.labels[order], second.labels, strict=True)))
    assert evaluate(first, second, iou_threshold=0.999).f_score == 1


def test_words_join_the_line_that_another_tile_saw():
    words = [box(x, 10, x + 8, 20) for x in (1, 11, 21, 31)]
    merged = merge_tiles([box(0, 10, 100, 20), *words], np.ones(5), [0, 1, 1, 1, 1], TWO_TILES)
    assert merged.quads.tolist() == [box(0, 10, 100, 20)]


def test_a_region_inside_another_stays_where_both_tiles_saw_both():
    quads = np.array([box(62, 10, 98, 60), box(70, 20, 80, 30)])
    merged = merge_tiles([*quads, *(quads - (60, 0))], np.ones(4), [0, 0, 1, 1], TWO_TILES)
    assert merged.labels.tolist() == [0, 1, 0, 1]


def test_upside_down_text_keeps_its_first_corner():
    quads = np.roll([box(10, 10, 100, 20), box(0, 10, 50, 20)], 2, axis=1)
    assert merge_tiles(quads, [1, 1], [0, 1], TWO_TILES).quads[0, 0].tolist() == [110, 20]


def test_lone_pieces_are_only_moved():
    quads = np.concatenate([rectangles(50, 50, 30, 10, 0.3)[:, ::-1]] * 2 + [np.full((1, 4, 2), 5.0)])
    merged = merge_tiles(quads, [0.1, -2, 0.3], [1, 1, 1], TWO_TILES)
    np.testing.assert_array_equal(merged.quads, quads + np.array([60, 0]))
    assert merged.scores.tolist() == [0.1, -2, 0.3]


def test_groups_and_tensors():
    quads = torch.tensor([box(10, 10, 100, 20), box(0, 10, 50, 20)] * 2, dtype=torch.float16)
    ids, groups = torch.tensor([0, 1, 0, 1]), torch.tensor([7, 7, 7, -1])
    merged = merge_tiles(quads, torch.ones(4), ids, np.array(TWO_TILES), groups=groups)
    assert merged.quads.dtype == torch.float32
    assert (merged.groups.tolist(), merged.labels.tolist()) == ([-1, 7], [1, 1, 1, 0])


@pytest.fixture
def least_work_limit():
    before = get_work_limit()
    set_work_limit(1)
    yield
    set_work_limit(before)


def heap(n_pieces):
    quads = box(0, 0, 800, 250) + np.random.default_rng(0).normal(size=(n_pieces, 4, 2))
    return quads, np.ones(n_pieces), np.arange(n_pieces) % 2, [[0, 0, 1024, 1024], [0, 8, 1024, 1032]]


def test_a_heap_takes_no_memory_for_its_pairs():
    merge_tiles(*heap(2))  # compiling takes memory too
    tracemalloc.start()
    merged = merge_tiles(*heap(3000))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert merged.counts.tolist() == [3000] and peak < 5e6  # 2.25 million pairs link


@pytest.mark.parametrize("threshold", [0.3, 0.99])
def test_a_heap_stops_at_the_work_limit(least_work_limit, threshold):
    with pytest.raises(ValueError, match=r"work limit.*pieces lie on one another.*set_work_limit"):
        merge_tiles(*heap(4000), iou_threshold=threshold)


def test_real_scans_need_only_the_allowance_of_their_rows(least_work_limit):
    scans = [stored_pieces(page)[0] for page in TILED_PAGES]
    for overlap in 96, 336:  # a point is in up to 16 tiles, or more at the edge
        tiles = tile_grid((3000, 3000), 448, overlap=overlap)
        scans.append(cut_lines(ruled_lines(3000, 7), tiles, clamp=True)[0])
    labels = [merge_tiles(*pieces).labels for pieces in scans]
    set_work_limit(10**9)
    np.testing.assert_equal(labels, [merge_tiles(*pieces).labels for pieces in scans])


def test_no_pieces():
    for tiles in (TWO_TILES, []):
        merged = merge_tiles([], [], [], tiles)
        assert (merged.quads.shape, merged.scores.shape, merged.labels.shape) == ((0, 4, 2), (0,), (0,))


@pytest.mark.parametrize(
    ("quad", "score", "message"),
    [
        (box(0, 0, np.nan, 5), 1, r"quads\[0\].*finite"),
        (box(0, 0, 1e200, 5), 1, r"quads\[0\].*finite"),
        (box(0, 0, 5, 5), np.nan, r"scores\[0\] is nan"),
        (box(120, 0, 150, 5), 1, "outside its 100 x 100 tile"),
    ],
)
def test_a_bad_row_raises_or_is_dropped(quad, score, message):
    arguments = [quad, box(0, 0, 5, 5)], [score, 1], [1, 0], TWO_TILES
    with pytest.raises(ValueError, match=message):
        merge_tiles(*arguments)
    assert merge_tiles(*arguments, on_invalid="drop").labels.tolist() == [-1, 0]


@pytest.mark.parametrize("tile_id", [-1, 2])
def test_an_unknown_tile(tile_id):
    with pytest.raises(ValueError, match=rf"tile_ids\[0\] is {tile_id}, expected a row of the 2 tiles"):
        merge_tiles([box(0, 0, 5, 5)], [1], [tile_id], TWO_TILES)
