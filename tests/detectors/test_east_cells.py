"""The CPU decoder's shortcuts give the bits that plain NumPy does."""

import numpy as np
import pytest

import quadnms
from quadnms import reference


@pytest.mark.parametrize("threshold", [None, -np.inf, -7e4, -0.3, -1e-9, 0.0, 1e-9, 0.5, 0.8, 7e4, 1e39])
def test_every_float16_score(threshold):
    score = np.arange(2**16, dtype=np.uint16).view(np.float16).reshape(256, 256)
    geometry = np.ones((5, 256, 256), np.float16)
    found, expected = (
        quadnms.decode_rbox(values, geometry, score_threshold=threshold, on_invalid="drop")
        for values in (score, score.astype(np.float32))
    )
    wide = score[np.isfinite(score)].astype(np.float64)
    np.testing.assert_array_equal(found.scores, wide[wide >= (-np.inf if threshold is None else threshold)])
    np.testing.assert_array_equal(found.quads, expected.quads)


@pytest.mark.parametrize("nan", [0x7E00, 0xFE00])
@pytest.mark.parametrize("threshold", [-1, 0.8])
def test_a_float16_nan_of_either_sign_is_named(nan, threshold):
    score = np.array([[0, nan]], np.uint16).view(np.float16)
    with pytest.raises(ValueError, match="row 0, column 1 of image 0 has score nan"):
        quadnms.decode_rbox(score, np.ones((5, 1, 2), np.float16), score_threshold=threshold)


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
@pytest.mark.parametrize("largest_angle", [1e-4, 4, 990, 6e4])
def test_corners_round_as_with_the_c_library(dtype, largest_angle):
    rng = np.random.default_rng(0)
    score, geometry = rng.random((3, 61, 67)), rng.uniform(0, 300, (3, 5, 61, 67))
    score[1] = 0
    geometry[:, 4] = rng.uniform(-largest_angle, largest_angle, (3, 61, 67))
    geometry[0, 4, 0, :17] = np.arange(-8, 9) * np.pi / 4
    score, geometry = score.astype(dtype), geometry.astype(dtype)
    found = quadnms.decode_rbox(score, geometry, score_threshold=0.1)
    expected = reference.decode_rbox(score, geometry, score_threshold=0.1)
    np.testing.assert_array_equal(found.quads, expected.quads.astype(np.float32))
    np.testing.assert_array_equal(found.image_ids, expected.image_ids)


def test_a_corner_that_overflows_float32_is_invalid():
    geometry = np.float32([[[3e38, 0, 0, 3e38, np.pi / 4], [3e38, 0, 0, 3e38, 0]]])
    assert len(quadnms.decode_rbox(np.float32([[1, 1]]), geometry, on_invalid="drop")) == 1
