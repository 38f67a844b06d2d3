"""Overlays."""

import cv2
import numpy as np
import pytest
import shapely

import quadnms

QUAD = np.array([[10.5, 12], [70, 20], [66, 44], [6, 36]])
RED = [255, 0, 0]


def test_ink_lies_on_the_outline_and_the_input_is_kept():
    image = np.zeros((60, 90, 3), np.uint8)
    picture = quadnms.draw(image, QUAD[None], color=RED, thickness=2)
    assert not image.any() and not picture[..., 1:].any()
    rows, columns = np.mgrid[:60, :90]
    distance = shapely.distance(shapely.points(columns, rows), shapely.linearrings(QUAD))
    assert (picture[distance < 0.5, 0] > 200).all() and not picture[distance > 5].any()
    assert picture[10, 9, 0] > 200 and picture[18, 72, 0] < 50  # only the first corner has a dot


def test_every_kind_of_image_gives_one_picture(tmp_path):
    gray = np.random.default_rng(0).integers(256, size=(60, 90), dtype=np.uint8)
    rgb = np.dstack([gray] * 3)
    expected = quadnms.draw(rgb, QUAD[None])
    for image in (
        gray,
        gray[..., None],
        np.dstack([gray] * 4),
        rgb / 255,
        np.asfortranarray(rgb).astype(int),
    ):
        assert np.array_equal(quadnms.draw(image, quadnms.io.Page(QUAD[None])), expected)
    cv2.imwrite(str(tmp_path / "red.png"), np.full((4, 4, 3), RED[::-1], np.uint8))
    assert quadnms.draw(tmp_path / "red.png", [])[0, 0].tolist() == RED


def test_a_canvas_fits_the_quads_and_each_may_have_a_colour():
    picture = quadnms.draw(None, [QUAD, QUAD + 100], color=[RED, RED[::-1]], thickness=2)
    assert picture.shape == (154, 180, 3)
    assert [picture[20, 70].tolist(), picture[120, 170].tolist()] == [RED, RED[::-1]]


def test_far_corners_do_not_wrap_around():
    quads = [[-1e12, 10, 1e12, 10, 1e12, 1e12, -1e12, 1e12], [2**28 + 5, 5, 2**28 + 20, 5] * 2]
    picture = quadnms.draw(np.zeros((30, 30), np.uint8), quads, color=RED, thickness=2)
    assert (picture[10, :, 0] == 255).all() and not picture[:7].any() and not picture[14:].any()
    with pytest.raises(ValueError, match=r"a canvas of .* past the limit"):
        quadnms.draw(None, quads)


def test_bad_input(tmp_path):
    (tmp_path / "a.png").touch()
    with pytest.raises(ValueError, match=r"a\.png: not a picture"):
        quadnms.draw(tmp_path / "a.png", [])
    with pytest.raises(ValueError, match=r"image must have shape .* got \(3, 20, 20\)"):
        quadnms.draw(np.zeros((3, 20, 20)), [])
    with pytest.raises(ValueError, match=r"float64 must be within \[0, 1\]"):
        quadnms.draw(np.full((20, 20), 200.0), [])
    with pytest.raises(ValueError, match="color must be"):
        quadnms.draw(None, [QUAD], color=(0, 0, 300))
    batch = quadnms.Detections(np.stack([QUAD] * 2), np.ones(2), np.arange(2), np.zeros(2, int), 2)
    with pytest.raises(ValueError, match="per_image"):
        quadnms.draw(None, batch)
