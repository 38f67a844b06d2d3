"""Borders, filled polygons and grown polygons, against OpenCV and shapely."""

import cv2
import numpy as np
import pytest
import shapely

from quadnms.kernels.cpu.masks.blobs import find_blobs
from quadnms.kernels.cpu.masks.contours import PATH, Paths, simplify, trace_contours
from quadnms.kernels.cpu.masks.fill_polygons import fill_polygons
from quadnms.kernels.cpu.masks.rings import grow
from quadnms.kernels.cpu.masks.threshold import threshold
from tools.curved import as_points


def contours_of(mask):
    bits = threshold(mask.astype(np.float32), 0.5, (-1, 2)).bits
    return trace_contours(find_blobs(bits, mask.shape[1], diagonal=True).runs)


def as_paths(points):
    length = abs(points - np.roll(points, 1)).sum()
    return Paths(points, np.array([(0, len(points), 0, 0, length)], PATH))


def star(rng, n_points):
    angles = (np.arange(n_points) + rng.uniform(0, 0.9, n_points)) * 2 * np.pi / n_points
    return np.round(100 + 100j + rng.uniform(25, 99, n_points) * np.exp(1j * angles))


@pytest.mark.parametrize("density", [0.1, 0.45, 0.6, 0.9])
def test_borders_are_opencvs(density):
    mask = np.random.default_rng(0).random((47, 70)) < density
    theirs, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    expected = sorted((cv2.contourArea(each, True), round(cv2.arcLength(each, True), 2)) for each in theirs)
    paths = contours_of(mask).paths
    assert sorted(zip(paths["area"], paths["length"].round(2), strict=True)) == expected


def test_simpler_borders_stay_close():
    mask = cv2.GaussianBlur(np.random.default_rng(0).random((200, 300)), (0, 0), 5) > 0.505
    contours = contours_of(mask)
    simple = simplify(contours, 0.01)
    outer = np.flatnonzero(contours.paths["area"] <= 0)[simple.paths["blob"]]
    assert set(outer) >= set(np.flatnonzero(contours.paths["area"] < -20)) != set()
    for row, source in enumerate(outer):
        before, after = (
            shapely.LinearRing(as_points(each)) for each in (contours.path(source), simple.path(row))
        )
        assert len(after.coords) < 30 and before.hausdorff_distance(after) <= 0.02 * before.length


def test_filled_polygons_are_opencvs():
    rng = np.random.default_rng(0)
    for trial in range(100):
        points = star(rng, 3 + trial % 30) if trial % 3 else rng.integers(30, size=(9, 2)) @ (1, 1j)
        found = np.zeros((201, 201), np.uint8)
        for row, first, last, _ in fill_polygons(as_paths(points), 201).tolist():
            found[row, first : last + 1] += 1
        expected = cv2.fillPoly(np.zeros_like(found), [as_points(points).astype(np.int32)], 1)
        np.testing.assert_array_equal(found, expected)


def test_grown_polygons_are_shapelys():
    rng = np.random.default_rng(0)
    comb = np.array([0, 2, 2 + 4j, 4 + 4j, 4, 6, 6 + 4j, 8 + 4j, 8, 10, 10 + 6j, 5 + 6j, 6j]) * 10
    cases = [(star(rng, 5 + trial % 25), rng.uniform(0.1, 60)) for trial in range(200)]
    for points, distance in [*cases, (comb, 9.0), (comb, 10.0), (comb, 11.0)]:
        found = shapely.Polygon(as_points(grow(as_paths(points), np.array([distance]), 2.0).points))
        expected = shapely.Polygon(shapely.Polygon(as_points(points)).buffer(distance, 32).exterior)
        assert found.is_valid and found.exterior.is_ccw  # with y up
        assert found.symmetric_difference(expected).area < 0.3 * expected.length
