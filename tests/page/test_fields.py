"""The checks of a Page."""

import dataclasses
import pickle

import numpy as np
import pytest

from quadnms import io
from quadnms._polygons import Polygons
from tests.io.samples import QUADS


def test_a_page_checks_its_fields():
    with pytest.raises(ValueError, match=r"scores must be finite, got nan in row 1"):
        io.Page(QUADS[:2], scores=[1, np.nan])
    with pytest.raises(ValueError, match="texts must have 4 items"):
        io.Page(QUADS, texts=["a"])
    with pytest.raises(TypeError, match="texts must be a list"):
        io.Page(QUADS, texts="abcd")
    with pytest.raises(TypeError, match="pages must be Page, Merged, Detections or Polygons, got ndarray"):
        io.dumps(np.zeros((1, 8)))


HOUSE = [[0, 2], [2, 1], [4, 2], [4, 8], [0, 8]]
SQUARE = [[0, 0], [1, 0], [1, 1], [0, 1]]


def as_lists(page):
    return [outline.tolist() for outline in page.outlines()]


@pytest.mark.parametrize("form", [list, Polygons.from_outlines, lambda items: list(map(np.int32, items))])
def test_a_page_holds_polygons(form):
    page = io.Page(form([HOUSE, SQUARE]), texts=["a", "###"])
    assert (len(page), as_lists(page), page.ignore.tolist()) == (2, [HOUSE, SQUARE], [False, True])
    assert as_lists(pickle.loads(pickle.dumps(page))) == [HOUSE, SQUARE]
    assert io.Page(form([SQUARE])).polygons is None
    assert as_lists(io.Page(np.array([HOUSE]))) == [HOUSE]


def test_quads_and_polygons_never_disagree():
    page = io.Page([HOUSE, SQUARE])
    np.testing.assert_allclose(page.quads, [[[0, 1], [4, 1], [4, 8], [0, 8]], SQUARE], atol=1e-12)
    assert as_lists(dataclasses.replace(page, name="a")) == [HOUSE, SQUARE]
    with pytest.raises(ValueError, match="read-only"):
        page.quads *= 2
    page.polygons = page.polygons[1:]
    assert page.quads.tolist() == [SQUARE]
    page.quads = page.quads * 2
    assert (page.polygons, page.outlines()[0].max()) == (None, 2)


def test_flat_rows_are_not_taken_for_polygons():
    for rows in (np.zeros((2, 6)), [[0] * 10]):
        with pytest.raises(ValueError, match="quads must"):
            io.Page(rows)
    with pytest.raises(ValueError, match=r"finite, got .* in row 1"):
        io.Page([HOUSE, [*SQUARE, [np.inf, 0]]])
