"""Stamps on a table are none of its cells. Slanted headers, handwriting and large print are."""

import numpy as np
import pytest

from quadnms import Page, arrange
from tests.layout.pages import table, turn, upright

TABLE = table(10, 5)
STAMPS = {
    "one box": upright((-70, -15, 70, 15)),
    "words": upright((-90, -12, -25, 12), (-18, -12, 18, 12), (25, -12, 90, 12)),
    "two lines": upright((-50, -22, 50, -2), (-40, 2, 40, 22)),
}


@pytest.fixture(params=[None, Page(upright((-5, -75, 420, 150)), classes=["table"])], ids=["found", "given"])
def regions(request):
    return request.param


@pytest.mark.parametrize("degrees", [-25, 0, 15])
@pytest.mark.parametrize("name", STAMPS)
def test_a_stamp_comes_after_the_table(name, degrees, regions):
    stamp = np.add(turn(STAMPS[name], degrees), (200, 70))
    page = arrange(np.concatenate([stamp, TABLE[::-1]]), regions=regions)
    np.testing.assert_array_equal(page.quads[:50], TABLE)
    assert page.cell_ids.tolist() == [*range(50)] + [-1] * len(stamp)
    assert len(stamp) > 1 or page.blocks.kinds == ["table", "text"]


@pytest.mark.parametrize("degrees", [-90, -60, -45, -30])
def test_turned_headers_are_the_first_row(degrees, regions):
    headers = [np.add(turn(upright((-30, -5, 30, 5)), degrees), (x, -40)) for x in range(20, 400, 90)]
    quads = np.concatenate([*headers, TABLE])
    page = arrange(quads[::-1], regions=regions)
    np.testing.assert_array_equal(page.quads, quads)
    assert page.cell_ids.tolist() == [*range(55)]


@pytest.mark.parametrize(("size", "degrees"), [(1, -25), (1, 15), (1.5, 10), (2, 0)])
@pytest.mark.parametrize("cell", [7, 23, 49])
def test_a_slanted_or_large_value_keeps_its_cell(cell, size, degrees, regions):
    quads, centre = TABLE.copy(), TABLE[cell].mean(0)
    quads[cell] = centre + size * turn(TABLE[[cell]] - centre, degrees)[0]
    page = arrange(quads[::-1], regions=regions)
    np.testing.assert_array_equal(page.quads, quads)
    assert page.cell_ids.tolist() == [*range(50)]
