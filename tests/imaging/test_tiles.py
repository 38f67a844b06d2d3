"""tile_grid and stitch_maps."""

import copy
import multiprocessing
import pickle
import tracemalloc
from functools import partial

import cv2
import numpy as np
import pytest
import torch

import quadnms
from quadnms import stitch_maps, tile_grid
from tools.samples import DATA, stored

PAIR = [[0, 0, 8, 8], [4, 0, 12, 8]]


def cut(page, tiles, stride=1):
    return np.stack([page[..., y0:y1, x0:x1] for x0, y0, x1, y1 in tiles // stride])


@pytest.mark.parametrize("seed", range(20))
def test_the_grid_covers_the_image_and_each_cell_comes_from_the_nearest_tile(seed):
    rng = np.random.default_rng(seed)
    stride = int(rng.choice([1, 2, 4]))
    image_size, size = rng.integers(4, 90, 2), rng.integers(4, 12, 2) * stride
    overlap = rng.integers(0, size - stride + 1)
    tiles = tile_grid(image_size, size, overlap=overlap, stride=stride)
    assert tiles.dtype == np.int64 and not (tiles % stride).any()
    assert tiles.tolist() == sorted(tiles.tolist(), key=lambda tile: (tile[1], tile[0]))
    covered = image_size // stride * stride
    assert (tiles[:, :1:-1] - tiles[:, 1::-1] == np.minimum(size, covered)).all()
    assert (np.diff(np.unique(tiles[:, 1])) <= size[0] - overlap[0]).all()
    assert (np.diff(np.unique(tiles[:, 0])) <= size[1] - overlap[1]).all()

    page = rng.random((3, *covered // stride))
    np.testing.assert_array_equal(stitch_maps(cut(page, tiles, stride), tiles, stride=stride), page)
    ids = np.arange(len(tiles))[:, None, None] + np.zeros_like(cut(page[0], tiles, stride), int)
    owners = stitch_maps(ids, tiles, stride=stride)
    cells = (np.indices(owners.shape).T[..., ::-1] + 0.5) * stride
    distances = np.linalg.norm(cells[:, :, None] - (tiles[:, :2] + tiles[:, 2:]) / 2, axis=3)
    np.testing.assert_allclose(
        np.take_along_axis(distances, owners.T[..., None], 2)[..., 0], distances.min(2)
    )
    one_by_one = np.full_like(owners, -1)
    for row in rng.permutation(len(tiles)):
        stitch_maps(ids[[row]], tiles[[row]], stride=stride, out=one_by_one)
    np.testing.assert_array_equal(one_by_one, owners)


@pytest.mark.parametrize("kind", [np.asarray, torch.from_numpy])
@pytest.mark.parametrize("batch", [list, tuple])
def test_a_few_tiles_at_a_time_in_any_order(kind, batch):
    rng, tiles = np.random.default_rng(0), tile_grid((72, 100), 32, overlap=12)
    maps = kind(rng.random((len(tiles), 5, 8, 8)).astype(np.float16))
    whole = stitch_maps(maps, tiles, stride=4)
    assert type(whole) is type(maps) and whole.dtype == maps.dtype and whole.shape == (5, 18, 25)
    selected, listed, named = whole * 0 - 1, whole * 0 - 1, None
    for rows in np.array_split(rng.permutation(len(tiles)), 4):
        assert stitch_maps(maps[rows], tiles[rows], stride=4, out=selected) is selected
        stitch_maps(batch(maps[rows]), batch(tiles[row] for row in rows), stride=4, out=listed)
        named = stitch_maps(maps[rows], kind(np.array(tiles[rows])), stride=4, out=named, grid=tiles.tolist())
    assert stitch_maps(maps[:0], tiles[:0], stride=4, out=selected) is selected
    assert (selected == whole).all() and (listed == whole).all() and (named == whole).all()


def share_of(tiles):
    return stitch_maps(np.ones((len(tiles), 32, 32)), tiles, out=np.zeros((90, 90)))


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_rows_mean_the_same_after_pickling(protocol):
    tiles = tile_grid((90, 90), 32, overlap=6)
    for some in tiles[:2], [tiles[1], tiles[0]]:
        for again in pickle.loads(pickle.dumps(some, protocol)), copy.deepcopy(some):
            assert np.array_equal(share_of(again), np.pad(np.ones((29, 55)), [(0, 61), (0, 35)]))


def test_rows_in_a_worker_process():
    batches = np.array_split(tile_grid((90, 90), 32, overlap=6), 5)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        stitch = partial(stitch_maps, out=np.zeros((90, 90)))
        jobs = [(np.ones((len(some), 32, 32)), some) for some in batches]
        assert (sum(pool.starmap_async(stitch, jobs, chunksize=1).get(120)) == 1).all()


def test_a_call_builds_nothing_of_the_grids_size():
    tiles = tile_grid((1200, 1200), 8, overlap=4)
    maps, out = np.ones((4, 8, 8), np.uint8), np.zeros((1200, 1200), np.uint8)
    stitch_maps(maps, tiles[:4], out=out, grid=tiles)
    tracemalloc.start()
    stitch_maps(maps, pickle.loads(pickle.dumps(tiles[4:8])), out=out)
    own_rows = tracemalloc.get_traced_memory()[1]
    stitch_maps(maps, tiles[8:12], out=out, grid=tiles)  # compares the grid with the last one
    named_grid = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert own_rows < tiles.nbytes / 50 and named_grid < 3 * tiles.nbytes and out.sum() == 6 * 50


def test_edited_tiles_are_taken_as_they_now_are():
    tiles, maps = tile_grid((8, 16), 8, overlap=2), np.arange(3)[:, None, None] + np.zeros((8, 8), int)
    for middle, widths in (6, [7, 4, 5]), (2, [5, 4, 7]):
        tiles[1, ::2] = middle, middle + 8
        for grid in None, tiles:
            out = stitch_maps(maps, tiles, out=np.zeros((8, 16), int), grid=grid)
            assert np.bincount(out[0]).tolist() == widths


@pytest.mark.parametrize(("size", "overlap"), [((8, 24), 2), ((8, 22), 4), ((24, 8), 2), ((22, 8), 4)])
def test_a_grid_between_cells_is_refused_at_its_first_tile(size, overlap):
    first, out = tile_grid(size, 8, overlap=overlap)[:1], np.zeros(np.array(size) // 4)
    with pytest.raises(ValueError, match=r"grid\[\d\].*multiples of stride 4"):
        stitch_maps(np.ones((1, 2, 2)), first, stride=4, out=out)


def test_the_grid_behaves_as_a_plain_array():
    tiles = tile_grid((8, 12), 8, overlap=4)
    assert repr(tiles) == repr(np.array(PAIR))
    assert type(tiles + 1) is np.ndarray
    assert type(tiles.max()) is np.int64 and torch.from_numpy(tiles).tolist() == PAIR


def test_channels_last_and_ragged_rows():
    page = np.random.default_rng(0).random((10, 12, 2))
    tiles = [[0, 0, 8, 6], [6, 0, 12, 6], [0, 4, 3, 10], [2, 4, 9, 10], [9, 4, 12, 10]]
    np.testing.assert_array_equal(stitch_maps([page[y0:y1, x0:x1] for x0, y0, x1, y1 in tiles], tiles), page)


def test_east_on_tiles_finds_the_words_of_the_untiled_page():
    image, tiles = (
        cv2.imread(str(DATA / "images/page_small_print.jpg")),
        tile_grid((1024, 1024), 640, overlap=256),
    )
    network = cv2.dnn.readNetFromONNX(str(DATA / "demo_east.onnx"))
    network.setInput(quadnms.letterbox([image[y0:y1, x0:x1] for x0, y0, x1, y1 in tiles], 640, bgr=True)[0])
    score, geometry = (stitch_maps(maps, tiles, stride=4) for maps in network.forward(["score", "geometry"]))
    found = quadnms.postprocess_east(score, geometry, iou_threshold=0.3)
    assert (
        quadnms.evaluate(found, stored("page_small_print")["merged_quads"], iou_threshold=0.7).f_score > 0.99
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"overlap": 32}, "overlap must be at least 1 less than size"),
        ({"overlap": -1}, "overlap must be at least 0"),
        ({"overlap": 0.2}, "overlap must be an integer"),
        ({"stride": 5}, "size must be a multiple of stride 5"),
        ({"image_size": (64, 64, 3)}, "image_size must be two integers"),
        ({"image_size": (0, 64)}, "image_size must be at least 1"),
        ({"image_size": (10**8, 10**8)}, "tiles would take"),
    ],
)
def test_bad_grids(change, message):
    with pytest.raises((TypeError, ValueError), match=message):
        tile_grid(**{"image_size": (64, 64), "size": 32, "overlap": 8} | change)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"tiles": [[0, 0, 8, 8], [10, 0, 18, 8]]}, "gap from x = 8 to 10"),
        ({"tiles": [[0, 2, 8, 10], [4, 2, 12, 10]]}, "gap from y = 0 to 2.*grid="),
        ({"tiles": [[0, 0, 8, 8], [4, 4, 12, 12]]}, "row from y = 0 to 8 leave a gap from x = 8 to 12"),
        ({"tiles": tile_grid((8, 20), 8, overlap=2)[::2]}, "gap from x = 8 to 12"),
        ({"tiles": [[0, 0, 8, 8], [0, 0, 8, 8]]}, "repeat"),
        ({"tiles": [[0, 0, 8, 8], [8, 0, 8, 8]]}, r"tiles\[1\] is \[8, 0, 8, 8\], expected x0, y0, x1, y1"),
        ({"tiles": [[0, 0, 8, 8], [-4, 0, 4, 8]]}, r"tiles\[1\]"),
        ({"tiles": [[0, 0, 8, 8], [0.5, 0, 8.5, np.nan]]}, "whole pixels"),
        ({"tiles": []}, "at least one tile"),
        ({"grid": []}, "grid must hold at least one tile"),
        ({"stride": 8}, r"tiles\[1\].*multiples of stride 8"),
        ({"stride": 2}, r"maps\[0\] has shape \(8, 8\), expected \(4, 4\)"),
        ({"maps": [np.ones((8, 8)), np.ones((2, 8, 8))]}, r"maps\[1\] has shape \(2, 8, 8\)"),
        ({"maps": np.ones((3, 8, 8))}, "each of the 2 tiles, got 3"),
        ({"maps": np.ones((8, 8))}, r"maps must have shape \(T, h, w\)"),
        ({"maps": [np.ones((8, 8)), torch.ones(8, 8)]}, "of one kind"),
        ({"grid": [[0, 0, 8, 8], [2, 0, 10, 8]]}, r"tiles\[1\].*not in grid"),
        ({"out": np.zeros((8, 16))}, r"out must have shape \(8, 12\).*grid="),
        ({"out": np.zeros((8, 12), np.uint8)}, "out must hold floats"),
        ({"out": torch.zeros(8, 12)}, "out must be a NumPy array"),
        ({"out": np.broadcast_to(0.0, (8, 12))}, "writable"),
    ],
)
def test_bad_stitches_write_nothing(change, message):
    out = None if "tiles" in change else np.zeros((8, 12))
    with pytest.raises((TypeError, ValueError), match=message):
        stitch_maps(**{"maps": np.ones((2, 8, 8)), "tiles": PAIR, "out": out} | change)
    assert out is None or not out.any()
