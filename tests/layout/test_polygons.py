"""The order of curved lines."""

import numpy as np
import pytest

from quadnms import reading_order, text_angle
from quadnms._polygons import Polygons


def sagging_lines(sag):
    """Six rows of two lines, 20 pixels high and 8 apart, with more points in each than in the last."""
    lines = []
    for row in range(12):
        along = np.linspace(0, 1, 5 + row)
        top = np.stack([row % 2 * 350 + 300 * along, row // 2 * 28 + sag * np.sin(np.pi * along)], 1)
        lines.append(np.vstack([top, top[::-1] + np.array([0, 20])]))
    return lines


@pytest.mark.parametrize("sag", [0, 30, -100])
def test_lines_whose_rectangles_overlap_stay_apart(sag):
    shuffled = np.random.default_rng(0).permutation(12)
    found = reading_order(Polygons.from_outlines(sagging_lines(sag))[shuffled], columns=False)
    assert shuffled[found.order].tolist() == list(range(12))
    assert found.line_ids.tolist() == (shuffled // 2).tolist()


def test_a_turned_page():
    lines = [line[:, ::-1] * (-1, 1) for line in sagging_lines(60)]
    assert abs(text_angle(lines)) == pytest.approx(90, abs=1)
    assert reading_order(lines, angle=90).order.tolist() == [*range(0, 12, 2), *range(1, 12, 2)]


def test_a_polygon_that_is_not_finite():
    lines = sagging_lines(30)[:3]
    lines[1][4, 0] = np.nan
    with pytest.raises(ValueError, match=r"polygons must be finite.*in row 1"):
        reading_order(lines)
    assert reading_order(lines, on_invalid="drop").line_ids.tolist() == [0, -1, 1]
    assert reading_order(lines[1:2], on_invalid="drop").order.tolist() == []
