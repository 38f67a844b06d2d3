"""Training targets: against PaddleOCR's, against shapely, and decoded again."""

import json
import pickle
import subprocess
import sys

import cv2
import numpy as np
import pytest

import quadnms
from quadnms import Page, db_targets, east_targets, reference
from tools.samples import DATA, rectangles, reorder_corners, stored
from tools.training_peers import PADDLE, paddle_targets

needs_paddle = pytest.mark.skipif(not PADDLE.exists(), reason="`make test` installs PaddleOCR 2.10")
WORD = rectangles(40, 20, 60, 16)
DUMBBELL = np.array([[5, 5], [45, 5], [45, 19], [65, 19], [65, 5], [105, 5]])
DUMBBELL = np.vstack([DUMBBELL, DUMBBELL[::-1] * (1, -1) + (0, 50)])


def words(name):
    quads = stored(name)["truth"].astype(np.float64)
    return quads[((quads >= 0) & (quads <= 1023)).all((1, 2))]


def curved_lines(name):
    lines = json.loads((DATA / "curved" / f"{name}.json").read_text("utf-8"))
    size = np.load(DATA / "curved" / f"{name}.npz")["image_hw"]
    return [np.array(line["points"]) for line in lines], tuple(size.tolist())


def iou(first, second):
    return np.minimum(first, second).sum() / np.maximum(first, second).sum()


def area_of(geometry):
    return (geometry[0] + geometry[2]) * (geometry[1] + geometry[3])


def scattered(count, seed):
    """Irregular quads that overlap, leave the image, or are too small."""
    rng = np.random.default_rng(seed)
    limits = [(-5, 100), (-5, 70), (20, 60), (5, 24), (-3, 3)]
    quads = rectangles(*(rng.uniform(*limit, count) for limit in limits)) + rng.normal(size=(count, 4, 2))
    return reorder_corners(quads, rng), rng.random(count) < 0.2


@needs_paddle
@pytest.mark.parametrize("ratio", [0.4, 0.6])
def test_upright_boxes_shrink_to_paddles_very_pixels(ratio):
    rng = np.random.default_rng(0)
    sizes = 2 * rng.integers(3, 40, 60), 2 * rng.integers(2, 16, 60)
    quads, ignore = (
        rectangles(rng.integers(9, 391, 60), rng.integers(9, 291, 60), *sizes),
        rng.random(60) < 0.2,
    )
    found = db_targets(quads, (300, 400), ignore=ignore, shrink_ratio=ratio)
    prob, mask, threshold, threshold_mask = paddle_targets(quads, (300, 400), ignore, shrink_ratio=ratio)
    np.testing.assert_array_equal(found.prob, prob)
    np.testing.assert_array_equal(found.mask, mask)
    # Beside a short side, PaddleOCR takes the distance to a corner for that to the side.
    assert abs(found.threshold - threshold).max() < 0.03 and abs(found.threshold - threshold).mean() < 1e-4
    assert iou(found.threshold_mask, threshold_mask) > 0.99


@needs_paddle
@pytest.mark.parametrize("name", ["page_skewed", "page_rotated", "arcs", "waves"])
def test_pages_are_paddles_but_for_its_rounding(name):
    polygons, size = (words(name), (1024, 1024)) if name.startswith("page") else curved_lines(name)
    polygons, ignore = [points.round() for points in polygons], np.arange(len(polygons)) % 5 == 1
    found = db_targets(polygons, size, ignore=ignore)
    prob, mask, threshold, threshold_mask = paddle_targets(polygons, size, ignore)
    for ours, theirs in (
        (found.prob, prob),
        (1 - found.mask, 1 - mask),
        (found.threshold_mask, threshold_mask),
    ):
        # Each lies within a pixel of the other, and neither is thicker throughout.
        assert (ours <= cv2.dilate(theirs, None)).all() and (theirs <= cv2.dilate(ours, None)).all()
        assert ours.sum() == pytest.approx(theirs.sum(), rel=0.05)
    assert abs(found.threshold - threshold)[threshold_mask > 0].mean() < 0.002


@needs_paddle
def test_a_polygon_that_would_split_is_shrunk_less():
    found = db_targets([DUMBBELL], (52, 112))
    assert found.prob[25, 12:99].all()
    assert iou(found.prob, paddle_targets([DUMBBELL], (52, 112))[0]) > 0.98
    np.testing.assert_array_equal(found.prob, reference.db_targets([DUMBBELL], (52, 112)).prob)


@pytest.mark.parametrize("count", [0, 1, 16, 17])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("db_targets", {}),
        ("db_targets", {"shrink_ratio": 0.7, "min_size": 3, "threshold_range": (0, 1)}),
        ("east_targets", {}),
        ("east_targets", {"stride": 3, "convention": "nemotron", "shrink_ratio": 0.1, "min_size": 0}),
    ],
)
def test_against_shapely(name, options, count):
    quads, ignore = scattered(count, count)
    found = getattr(quadnms, name)(quads, (67, 101), ignore=ignore, **options)
    expected = getattr(reference, name)(quads, (67, 101), ignore=ignore, **options)
    if name == "east_targets":  # two rectangles around an irregular quad can be equally tight
        found, expected = ((score, area_of(sides), mask) for score, sides, mask in (found, expected))
    for ours, theirs in zip(found, expected, strict=True):
        assert ours.dtype == np.float32 and ours.shape == theirs.shape
        np.testing.assert_allclose(ours, theirs, rtol=1e-6, atol=1e-5)


def test_curved_lines_against_shapely():
    lines = [points / 2 for points in curved_lines("waves")[0][:2]]
    np.testing.assert_allclose(
        db_targets(lines, (120, 200)), reference.db_targets(lines, (120, 200)), atol=1e-5
    )
    for ours, theirs in zip(east_targets(lines, 400), reference.east_targets(lines, 400), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-4)


@pytest.mark.parametrize("name", ["page_skewed", "page_rotated"])
def test_db_maps_decode_to_their_words(name):
    truth = words(name)
    found = quadnms.postprocess_db(db_targets(truth, 1024).prob)
    assert quadnms.evaluate(found, truth, iou_threshold=0.6).f_score == 1


def test_db_maps_decode_to_their_curved_lines():
    truth, size = curved_lines("arcs")
    found = quadnms.postprocess_db_polygons(db_targets(truth, size).prob, unclip_ratio=2.5)
    assert quadnms.evaluate(found, truth, iou_threshold=0.6).f_score == 1


@pytest.mark.parametrize("convention", ["east", "nemotron"])
@pytest.mark.parametrize("name", ["page_skewed", "page_rotated"])
def test_east_maps_decode_to_their_words(name, convention):
    truth = words(name)
    score, geometry, mask = east_targets(
        reorder_corners(truth, np.random.default_rng(0)), 1024, convention=convention
    )
    found = quadnms.postprocess_east(score, geometry, convention=convention)
    overlaps = quadnms.quad_iou(truth, found)
    assert (
        overlaps.max(0).min() > 0.999 and len(found) > 0.9 * len(truth) and abs(geometry[4]).max() < np.pi / 4
    )
    x, y = (
        (truth[overlaps.max(1) < 0.999].mean(1) / 4 - 0.5 * (convention == "nemotron")).round().astype(int).T
    )
    assert not mask[y, x].any()


@pytest.mark.parametrize("targets", [db_targets, east_targets])
def test_ignored_and_small_regions_are_masked_out(targets):
    quads = rectangles(40, [20, 52, 80, 112, 140], 60, [16, 16, 5, 16, 0])
    page = Page(quads, texts=["a", "###", "b", "c", "d"])
    maps = targets(page, (160, 80), ignore=[0, 0, 0, 1, 0])
    step = 160 // len(maps.mask)
    middles = np.array([20, 52, 80, 112, 140]) // step, 40 // step
    assert maps[0][middles].tolist() == maps.mask[middles].tolist() == [1, 0, 0, 0, 0]
    assert maps.mask[:, 0].all()


@pytest.mark.parametrize("targets", [db_targets, east_targets])
def test_awkward_regions(targets):
    np.testing.assert_equal(targets(WORD[:, [0, 2, 1, 3]], 80), targets(WORD, 80))
    np.testing.assert_equal(targets([WORD[0] + 1e6, WORD[0] - 1e12, [[-9, -9]]], 80), targets([], 80))
    assert targets(rectangles(0, 0, 1e9, 1e9), 80)[0].any()
    assert targets(WORD, 1)[0].tolist() == [[0]]


@pytest.mark.parametrize("targets", [db_targets, east_targets])
def test_bad_input(targets):
    broken = np.concatenate([WORD, WORD * np.nan])
    np.testing.assert_equal(targets(broken, 80, on_invalid="drop"), targets(WORD, 80))
    batch = quadnms.Detections(np.tile(WORD, (2, 1, 1)), np.ones(2), np.arange(2), np.arange(2), 2)
    for regions, size, options, message in [
        (broken, 80, {}, "in row 1"),
        (batch, 80, {}, "of one image"),
        (WORD, (80, 0), {}, "size must be at least 1"),
        (WORD, 10**6, {}, "past the limit"),
        (WORD, 80, {"ignore": [0, 1]}, "ignore must have shape"),
        (WORD, 80, {"shrink_ratio": 1}, "shrink_ratio must be"),
    ]:
        with pytest.raises(ValueError, match=message):
            targets(regions, size, **options)


def test_they_need_no_torch_and_pickle():
    calls = "[f([[0, 0, 40, 0, 40, 16, 0, 16]], 64) for f in (quadnms.db_targets, quadnms.east_targets)]"
    script = f"import pickle, sys, quadnms; pickle.dump({calls}, sys.stdout.buffer)"
    script += "; assert 'torch' not in sys.modules"
    db, east = pickle.loads(subprocess.check_output([sys.executable, "-c", script]))
    assert db.prob[8, 20] == east.score[2, 5] == 1


def test_in_the_workers_of_a_data_loader():
    torch = pytest.importorskip("torch")

    class Labels(list):
        def __getitem__(self, row):
            return db_targets(WORD + row, 80), east_targets(torch.tensor(WORD + row), 80)

    labels = Labels(range(2))
    assert torch.is_tensor(labels[0][1].score)
    ((db, east),) = torch.utils.data.DataLoader(labels, 2, num_workers=1, multiprocessing_context="fork")
    assert east.geometry.shape == (2, 5, 20, 20)
    np.testing.assert_array_equal(db.threshold[1], labels[1][0].threshold)
