import pickle
import tracemalloc

import numpy as np
import pytest

import quadnms
from quadnms import reference
from tests.same import EAST, assert_same
from tests.small import patch
from tools.samples import DATA, PAGES, stored


def test_a_batch_of_pages(ops):
    for page in PAGES[:2] if ops.on_ptx else PAGES:
        score, geometry = (np.stack([stored(page)[key]] * 2) for key in ("score", "geometry"))
        for found in ops.postprocess_east(score, geometry, iou_threshold=0.3).per_image():
            np.testing.assert_allclose(found.quads, stored(page)["merged_quads"], atol=0.01, rtol=0)
            np.testing.assert_allclose(found.scores, stored(page)["merged_scores"], atol=1e-6, rtol=0)


def test_a_batch_with_an_empty_image_and_a_transform(ops):
    score, geometry = patch()
    score, geometry = (
        np.stack([score, score * 0, score[::-1]]),
        np.stack([geometry] * 2 + [geometry[:, ::-1]]),
    )
    _, transform = quadnms.letterbox(
        [np.zeros((size, 200, 3), np.uint8) for size in (50, 96, 300)], (48, 100)
    )
    found = ops.postprocess_east(score, geometry, transform=transform)
    assert_same(found, reference.postprocess_east(score, geometry, transform=transform), EAST)
    assert [len(part) > 0 for part in found.per_image()] == [True, False, True]
    with pytest.raises(ValueError, match="batch's 2 images"):
        ops.postprocess_east(score[:2], geometry[:2], transform=transform)


def test_nemotron_convention_equals_the_original(ops):
    sample = np.load(DATA / "nemotron_rrect.npz")
    rrects, stride = sample["rrects"], float(sample["cell_size"])
    found = ops.decode_rbox(
        np.ones(rrects.shape[:3], np.float32), rrects, convention="nemotron", stride=stride
    )
    np.testing.assert_allclose(found.quads, sample["quads"].reshape(-1, 4, 2), atol=1e-4, rtol=0)


@pytest.mark.parametrize("n_channels", [5, 8])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_every_layout_decodes_alike(ops, n_channels, dtype):
    rng = np.random.default_rng(0)
    score, geometry = rng.random((6, 7)).astype(dtype), rng.uniform(-20, 20, (n_channels, 6, 7)).astype(dtype)
    last = geometry.transpose(1, 2, 0)
    expected = reference.decode_rbox(score, geometry, score_threshold=0.5, stride=2)
    for maps in (
        (score, geometry),
        (score[None], geometry[None]),
        (score[None, None], geometry[None]),
        (score[..., None], last),
        (score[None, ..., None], last[None]),
    ):
        found = ops.decode_rbox(*maps, score_threshold=0.5, stride=2)
        assert_same(found, expected, EAST)
        assert found.quads.dtype == found.scores.dtype == dtype


def test_the_quad_head_subtracts_from_the_origin(ops):
    geometry = np.zeros((8, 2, 3), np.float32)
    geometry[:, 1, 2] = 3, 1, -5, 1, -5, -2, 3, -2
    found = ops.decode_rbox(np.float32([[0, 0, 0], [0, 0, 1]]), geometry)
    assert found.quads.tolist() == [[[5, 3], [13, 3], [13, 6], [5, 6]]]


def test_ambiguous_and_wrong_layouts():
    score, geometry = np.ones((5, 5)), np.arange(125.0).reshape(5, 5, 5)
    with pytest.raises(ValueError, match="layout="):
        quadnms.decode_rbox(score, geometry)
    assert_same(
        quadnms.decode_rbox(score, geometry, layout="channels_last"),
        quadnms.decode_rbox(score[..., None], geometry),
        EAST,
    )
    with pytest.raises(ValueError, match=r"geometry \(5, 4, 6\) and score \(4, 7\)"):
        quadnms.decode_rbox(np.ones((4, 7)), np.ones((5, 4, 6)))


def test_a_negative_score_is_dropped(ops):
    score, geometry = np.float32([[0.9, -0.5]]), np.float32([[[1, 10, 2, 0, 0], [1, 6, 2, 4, 0]]])
    for function in ops.postprocess_east, reference.postprocess_east:
        assert function(score, geometry, score_threshold=None, on_invalid="drop").scores.tolist() == [
            score[0, 0]
        ]


def test_an_invalid_cell_is_named_or_dropped(ops):
    score, geometry = patch()
    geometry[:, score < 0.5] = np.nan  # these take no part
    clean = ops.decode_rbox(score, geometry)
    (row, column), (last_row, last_column) = np.argwhere(score > 0.9)[[3, -1]]
    geometry[4, row, column], score[last_row, last_column] = np.inf, np.nan
    with pytest.raises(ValueError, match=f"row {row}, column {column} of image 0"):
        ops.postprocess_east(score, geometry)
    found = ops.decode_rbox(score, geometry, on_invalid="drop")
    assert len(found) == len(clean) - 2
    assert_same(found, reference.decode_rbox(score, geometry, on_invalid="drop"), EAST)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("threshold", [None, -0.5, -0.0, 0.0, 1e-30, 0.5, 0.8, 70_000.0])
def test_the_cpu_finds_the_cells_that_numpy_does(dtype, threshold):
    """It compares scores as integers, 32 at a time."""
    rng, tiny = np.random.default_rng(0), np.finfo(dtype).smallest_subnormal
    near = [np.nextafter(dtype(value), dtype(way)) for value in (-0.5, 0.5, 0.8) for way in (-1, value, 1)]
    values = np.array([*near, 0.0, -0.0, tiny, -tiny, 9, -9, np.inf, -np.inf, np.nan, -np.nan], dtype)
    for width in 1, 31, 32, 33, 64, 200:
        score, geometry = rng.choice(values, (1, width)), np.zeros((5, 1, width), np.float32)
        wide = score[0].astype(np.promote_types(dtype, np.float32))
        reached = ~(wide < wide.dtype.type(-np.inf if threshold is None else threshold))
        options = {"stride": 1, "score_threshold": threshold, "layout": "channels_first"}
        found = quadnms.decode_rbox(score, geometry, on_invalid="drop", **options)
        assert found.quads[:, 0, 0].tolist() == np.flatnonzero(reached & np.isfinite(wide)).tolist()
        if len(invalid := np.flatnonzero(reached & ~np.isfinite(wide))):
            with pytest.raises(ValueError, match=f"row 0, column {invalid[0]} of"):
                quadnms.decode_rbox(score, geometry, **options)


def test_maps_that_came_through_pickle_are_not_copied():
    score, geometry = (stored("receipt")[name].astype(np.float32) for name in ("score", "geometry"))
    score, geometry = pickle.loads(pickle.dumps((score, geometry)))
    quadnms.decode_rbox(score, geometry)
    tracemalloc.start()
    quadnms.decode_rbox(score, geometry)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < geometry.nbytes / 2


def test_logits_are_named(ops):
    with pytest.raises(ValueError, match=r"score has -2 in image 0.*logits"):
        ops.postprocess_east(np.float32([[1, -2]]), np.ones((1, 2, 5), np.float32), score_threshold=None)


def test_nothing_found(ops):
    found = ops.postprocess_east(np.zeros((2, 3, 4), np.float32), np.zeros((2, 5, 3, 4), np.float32))
    assert (found.quads.shape, found.boxes.shape, len(found.per_image())) == ((0, 4, 2), (0, 4), 2)


def test_selecting_detections():
    found = pickle.loads(pickle.dumps(quadnms.decode_rbox(*patch())))
    high = found.scores > 0.99
    assert 0 < len(found[high]) == high.sum() < len(found)
    np.testing.assert_array_equal(found[-1].quads, found.quads[-1:])
    np.testing.assert_array_equal(found[[2, 0]].scores, found.scores[[2, 0]])
    assert len(list(found[:3])) == 3
