"""Overlays of polygons."""

import numpy as np
import shapely

import quadnms
from quadnms._polygons import Polygons

CORNER = np.array([[5, 5], [50, 5], [50, 20], [20, 20], [20, 50], [5, 50]])
TRIANGLE = np.array([[60, 30], [85, 30], [70, 55]])


def test_ink_follows_each_outline_and_joins_none():
    picture = quadnms.draw(np.zeros((60, 90), np.uint8), [CORNER, TRIANGLE], color=(255, 0, 0), thickness=2)
    rows, columns = np.mgrid[:60, :90]
    rings = shapely.multilinestrings([shapely.linearrings(CORNER), shapely.linearrings(TRIANGLE)])
    distance = shapely.distance(shapely.points(columns, rows), rings)
    assert (picture[distance < 0.5, 0] > 200).all() and not picture[distance > 4].any()


def test_labels_start_at_the_first_point_and_a_lone_point_is_a_dot():
    found = Polygons.from_outlines([CORNER, TRIANGLE, [[40, 45]]])
    plain, labelled = quadnms.draw(None, found), quadnms.draw(None, found, labels=["", "b", ""])
    assert plain.shape == (65, 95, 3) and plain[45, 40].tolist() == [0, 170, 0]
    rows, columns = np.nonzero((plain != labelled).any(2))
    assert abs(rows.min() - 30) <= 1 and abs(columns.min() - 60) <= 1
