"""order_corners."""

import itertools

import numpy as np
import pytest
import shapely

from quadnms import order_corners

PERMUTATIONS = np.array(list(itertools.permutations(range(4))))


@pytest.mark.parametrize(
    "expected",
    [
        [(907, 592), (1421, 1106), (1111, 1416), (597, 902)],
        [(129, 409), (348, 204), (408, 257), (181, 462)],
        [(90, 32), (144, 34), (63, 1607), (9, 1605)],
        [(5, 0), (10, 5), (5, 10), (0, 5)],
        [(0, 10), (10, 0), (12, 2), (2, 12)],
        [(0, 0), (9, 0), (9, 0), (0, 0)],
        [(0, 0), (0, 0), (0, 9), (0, 9)],
    ],
)
def test_every_order_of_the_corners_gives_one_answer(expected):
    ordered = order_corners(np.array(expected)[PERMUTATIONS])
    np.testing.assert_array_equal(ordered, np.broadcast_to(expected, (24, 4, 2)))


@pytest.mark.parametrize("size", [(100, 20), (20, 100), (30, 30)])
@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
def test_rectangles_within_45_degrees_come_out_upright(size, scale):
    points = (np.array([0, 1, 1, 0]) * size[0] + np.array([0, 0, 1j, 1j]) * size[1] + 500) * scale
    points = points * np.exp(1j * np.radians(np.linspace(-44.9, 44.9, 24)))[:, None]
    quads = np.stack([points.real, points.imag], 2)
    np.testing.assert_array_equal(order_corners(np.take_along_axis(quads, PERMUTATIONS[..., None], 1)), quads)


@pytest.mark.parametrize("high", [3, 1000])
def test_any_four_points_are_permuted_into_a_clockwise_outline(high):
    quads = np.random.default_rng(0).integers(0, high, (2000, 4, 2)).astype(np.float32)
    ordered = order_corners(quads)
    np.testing.assert_array_equal(np.sort(ordered @ (1, 1j)), np.sort(quads @ (1, 1j)))
    before, after = shapely.polygons(quads), shapely.polygons(ordered)
    solid, simple = shapely.area(shapely.convex_hull(before)) > 0, shapely.is_valid(before)
    assert shapely.is_valid(after[solid]).all()
    assert shapely.is_ccw(shapely.get_exterior_ring(after[solid])).all()  # shapely's y points up
    assert shapely.equals(before[simple], after[simple]).all()


def test_empty_and_invalid_input():
    assert order_corners([]).shape == (0, 4, 2)
    quads = np.array([[0, 5, 9, 5, 9, 0, 0, 0], [np.nan, 5, 9, 5, 9, 0, 0, 0]])
    with pytest.raises(ValueError, match="row 1"):
        order_corners(quads)
    ordered = order_corners(quads, on_invalid="drop").reshape(2, 8)
    np.testing.assert_array_equal(ordered, [[0, 0, 9, 0, 9, 5, 0, 5], quads[1]])
    assert quads[0, 1] == 5
