import json

import numpy as np
import pytest

import quadnms
from quadnms import reference
from tools.samples import DATA, HARD_KINDS, candidates, hard_quads, random_boxes, rectangles

SQUARE = [[0, 0], [4, 0], [4, 4], [0, 4]]


def test_pairs_that_other_libraries_get_wrong(ops):
    cases = json.loads((DATA / "iou_cases.json").read_text())
    a, b, expected = (np.array([case[key] for case in cases]) for key in ("a", "b", "iou"))
    for first, second in ((a, b), (b, a)):
        found = ops.quad_iou(first.astype(np.float32), second.astype(np.float32), aligned=True)
        np.testing.assert_allclose(found, expected, atol=1e-4, rtol=0)
        np.testing.assert_allclose(ops.quad_iou(first, second, aligned=True), expected, atol=1e-9, rtol=0)
    np.testing.assert_allclose(reference.quad_iou(a, b, aligned=True), expected, atol=1e-9, rtol=0)


def test_a_quad_inside_another_with_two_corners_on_its_edges():
    """GEOS 3.14 gives two points as the intersection of `inner` with `outer`."""
    inner = [1666.2962628898756, 387.9354525373594, 1698.12744140625, -330.15350341796875]
    inner += [2035.0187680121046, -315.21991976203964, 2037.0747757988127, 655.53964667735]
    outer = [1659.003173828125, 552.46240234375, 1705.6404862852148, -499.6425014582413]
    outer += [2093.6262519559045, -620.2218037034124, 2036.543041423215, 667.5351994785775]
    for side in quadnms, reference:
        found = side.quad_iou([inner, outer], [outer, inner], aligned=True, metric="ios")
        np.testing.assert_allclose(found, 1, atol=1e-9, rtol=0)


def test_text_lines_moved_along_their_axis(ops):
    rng = np.random.default_rng(0)
    x, y, length, height, angle = rng.uniform([0, 0, 50, 10, -1.6], [2000, 2000, 800, 40, 1.6], (1000, 5)).T
    a = rectangles(x, y, length, height, angle).astype(np.float32)
    b = rectangles(x + 4 * np.cos(angle), y + 4 * np.sin(angle), length, height, angle).astype(np.float32)
    found = ops.quad_iou(a, b, aligned=True)
    np.testing.assert_allclose(found, reference.quad_iou(a, b, aligned=True), atol=1e-4, rtol=0)
    np.testing.assert_allclose(found, (length - 4) / (length + 4), atol=1e-4, rtol=0)


@pytest.mark.parametrize("metric", ["iou", "ios"])
@pytest.mark.parametrize("kind", HARD_KINDS)
def test_hard_shapes(ops, kind, metric):
    a, b = hard_quads(kind, 3000, 2, np.random.default_rng(1)).swapaxes(0, 1)
    found = ops.quad_iou(a, b, aligned=True, metric=metric)
    np.testing.assert_allclose(
        found, reference.quad_iou(a, b, aligned=True, metric=metric), atol=1e-4, rtol=0
    )
    assert found.dtype == np.float32
    assert 0 <= found.min() <= found.max() <= 1


@pytest.mark.parametrize("metric", ["iou", "ios"])
@pytest.mark.parametrize("kind", HARD_KINDS)
def test_the_cpus_float32_matrix_of_hard_shapes(kind, metric):
    for quads in hard_quads(kind, 4, 35, np.random.default_rng(2)):
        found, expected = (side.quad_iou(quads, quads, metric=metric) for side in (quadnms, reference))
        np.testing.assert_allclose(found, expected, atol=1e-4, rtol=0)
        assert not found[expected == 0].any()
        assert np.array_equal(found.diagonal(), expected.diagonal().round())


@pytest.mark.parametrize(("n_a", "n_b"), [(1, 1), (16, 33), (17, 130)])
def test_all_pairs_of_real_candidates(ops, n_a, n_b):
    quads, _ = candidates("poster")
    a, b = quads[:n_a], quads[:n_b]
    found, expected = ops.quad_iou(a, b), reference.quad_iou(a, b)
    np.testing.assert_allclose(found, expected, atol=1e-4, rtol=0)
    assert not found[expected == 0].any()


@pytest.mark.parametrize(
    ("quad", "expected"),
    [
        ([[0, 0], [4, 4], [4, 0], [0, 4]], 1),  # crossed: its hull
        ([[0, 0], [4, 0], [1, 1], [0, 4]], 0.25),  # concave
        ([[0, 0], [4, 0], [4, 0], [0, 4]], 0.5),  # a triangle
        ([[0, 0], [4, 0], [2, 0], [0, 4]], 0.5),  # folds back on itself: its hull
        ([[0, 0], [1, 1], [2, 2], [4, 4]], 0),  # no area
        ([[4, 0], [8, 0], [8, 4], [4, 4]], 0),  # touches
    ],
)
def test_unusual_quads(ops, quad, expected):
    found = ops.quad_iou(np.float32([quad]), np.float32([SQUARE, quad]))
    np.testing.assert_allclose(found, [[expected, quad[1] != [1, 1]]], atol=1e-5)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_rows_that_are_not_finite_give_nan(ops, bad):
    quads, boxes = np.float32([SQUARE, SQUARE]), np.float32([[0, 0, 4, 4]] * 2)
    quads[1, 2, 0] = boxes[1, 2] = bad
    for function, shapes in ((ops.quad_iou, quads), (ops.box_iou, boxes)):
        np.testing.assert_allclose(function(shapes, shapes), [[1, np.nan], [np.nan, np.nan]], atol=1e-5)
        np.testing.assert_allclose(function(shapes[[0, 0]], shapes, aligned=True), [1, np.nan], atol=1e-5)


def test_the_reference_does_not_take_two_boxes_for_a_quad():
    with pytest.raises(ValueError, match=r"must have shape \(N, 4, 2\)"):
        reference.quad_iou(np.ones((2, 4)), [SQUARE])


def test_empty(ops):
    none, one = np.empty((0, 8), np.float32), np.float32([SQUARE])
    assert ops.quad_iou(none, one).shape == (0, 1)
    assert ops.quad_iou(one, none).shape == (1, 0)
    assert ops.quad_iou(none, none, aligned=True).shape == (0,)


@pytest.mark.parametrize("fmt", ["xyxy", "xywh", "cxcywh"])
@pytest.mark.parametrize("metric", ["iou", "ios"])
def test_boxes(ops, fmt, metric):
    boxes, _ = random_boxes(33, side=100)
    boxes[0], boxes[1] = (50, 50, -5, -5), (20, 20, 20, 60)
    options = {"fmt": fmt, "metric": metric}
    expected = reference.box_iou(boxes, boxes[:17], **options)
    np.testing.assert_allclose(ops.box_iou(boxes, boxes[:17], **options), expected, atol=1e-6)


def test_integers_past_float32_stay_exact(ops):
    a = np.array([SQUARE]) + 2**40
    found = ops.quad_iou(a, a + np.array([1, 0]))
    assert found.dtype == np.float32
    np.testing.assert_allclose(found, [[0.6]])


def test_tiny_overlaps_beside_a_huge_quad_are_not_lost(ops):
    speck, page = (rectangles(0, 0, side, side).astype(np.float32) for side in (1e-5, 1000))
    np.testing.assert_allclose(ops.quad_iou(speck, page, metric="ios"), [[1]], atol=1e-4)
    corners = rectangles([2048, 4096.4999], [2048, 4096.4999], [4096, 1], [4096, 1])
    assert ops.quad_adjacency(corners, iou_threshold=0, metric="ios").tolist() == [[0, 1]]


def test_a_matrix_past_the_limit_is_refused():
    quads = np.broadcast_to(np.float32(SQUARE), (10**6, 4, 2))
    with pytest.raises(ValueError, match=r"1,000,000 x 1,000,000.*set_output_limit"):
        quadnms.quad_iou(quads, quads)
