"""`Polygons`, and the forms in which a set of polygons is taken."""

import pickle

import numpy as np
import pytest
import shapely

from quadnms._core.outlines import as_outlines
from quadnms._polygons import Polygons

TRIANGLE = [[0, 0], [4, 0], [0, 2]]
QUAD = [[1, 1], [5, 2], [4, 4], [1, 3]]
NOTCHED = [[5, 0], [9, 0], [9, 2], [7, 1], [5, 2]]
OUTLINES = [TRIANGLE, QUAD, NOTCHED]


def listed(polygons):
    return [outline.tolist() for outline in as_outlines("polygons", polygons).split()]


@pytest.fixture(params=["numpy", "torch"])
def convert(request):
    return np.asarray if request.param == "numpy" else pytest.importorskip("torch").as_tensor


def test_every_form_is_taken(convert):
    ragged = np.array([np.array(each) for each in OUTLINES], object)
    contours = [convert(each).reshape(-1, 1, 2) for each in OUTLINES]
    flat = [convert(each).reshape(-1) for each in OUTLINES]
    for form in (OUTLINES, ragged, contours, flat, Polygons.from_outlines(flat)):
        assert listed(form) == OUTLINES
    for form in (convert([QUAD, QUAD]), convert([QUAD, QUAD]).reshape(2, 8)):
        assert listed(form) == [QUAD, QUAD]
    for form in ([], convert([]), convert(np.zeros((0, 14, 2))), Polygons.from_outlines([])):
        assert listed(form) == []


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (TRIANGLE, r"a\[0\] must have shape \(V, 2\).*single polygon"),
        (np.array(TRIANGLE), r"got shape \(3, 2\). Put a single polygon"),
        (np.zeros((3, 4)), r"got shape \(3, 4\)"),
        (np.zeros((3, 0, 2)), r"got shape \(3, 0, 2\)"),
        ([QUAD, np.zeros((0, 2))], r"a\[1\] must have shape \(V, 2\), with at least one point"),
        ([QUAD, [1, 2, 3, 4, 5, 6, 7]], r"a\[1\].*got \(7,\)"),
        ([QUAD, None], r"a\[1\] must be an array of real numbers"),
        ([np.array([["a", "b"]])], r"a\[0\] must hold real numbers"),
        (3, r"got shape \(\)"),
        (Polygons(np.zeros((5, 2)), [0, 3], None, None, None), "from 0 to the 5 points, got 0 to 3"),
        (Polygons(np.zeros((5, 2)), [0, 9, 5], None, None, None), "must rise, got 9 and then 5 for row 1"),
        (Polygons(np.zeros((5, 2)), [0.0, 5.0], None, None, None), "must hold integers"),
    ],
)
def test_bad_input_names_its_cause(value, message):
    with pytest.raises((TypeError, ValueError), match=message):
        as_outlines("a", value)


def test_rows_are_selected_as_from_detections(convert):
    found = Polygons.from_outlines(
        [convert(each) for each in OUTLINES], convert([0.5, 0.75, 1]), image_ids=[2, 0, 2], n_images=4
    )
    assert listed(found[found.scores > 0.6]) == listed(found[1:]) == [QUAD, NOTCHED]
    assert listed(found[::-1]) == listed(found[convert([-1, 1, 0])]) == OUTLINES[::-1]
    assert [listed(row) for row in found] == [[each] for each in OUTLINES]
    assert found[-1].scores.tolist() == [1] and len(found[[]]) == 0
    assert [listed(image) for image in found.per_image()] == [[QUAD], [], [TRIANGLE, NOTCHED], []]
    assert {type(each) for each in (found[1:].offsets, found.quads, found.boxes)} == {type(found.points)}
    assert listed(pickle.loads(pickle.dumps(found))) == OUTLINES
    with pytest.raises(IndexError):
        found[3]


def test_quads_and_boxes_are_the_tightest():
    rng = np.random.default_rng(0)
    outlines = [rng.normal(size=(size, 2)) * rng.uniform(1, 50, 2) + 1e4 for size in [3, 5, 14, 200] * 9]
    found = Polygons.from_outlines(outlines)
    hulls = [shapely.multipoints(each).convex_hull for each in outlines]
    rectangles = shapely.polygons(found.quads)
    np.testing.assert_allclose(shapely.area(rectangles), shapely.area(shapely.oriented_envelope(hulls)), 1e-6)
    assert shapely.contains(shapely.buffer(rectangles, 1e-8), hulls).all()
    np.testing.assert_array_equal(found.boxes, shapely.bounds(hulls))


def test_quads_of_odd_outlines():
    found = Polygons.from_outlines([QUAD, [[3, 4]], [[0, 0], [2, 0]], [[0, 0], [1, np.nan], [2, 2]]])
    assert found.quads[:3].tolist() == [QUAD, [[3, 4]] * 4, [[0, 0], [2, 0], [2, 0], [0, 0]]]
    assert np.isnan(found.quads[3]).all()
    assert found[:0].quads.shape == (0, 4, 2) and found[:0].boxes.shape == (0, 4)
