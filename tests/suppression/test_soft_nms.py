"""Soft-NMS, against OpenCV's and shapely."""

import cv2
import numpy as np
import pytest

import quadnms
from quadnms import reference, soft_nms
from quadnms._samples.sample import tied_scores, word_quads
from tools.samples import candidates, random_boxes, rectangles
from tools.training_peers import whole_xywh


@pytest.mark.parametrize("count", [1, 16, 17, 1500])
@pytest.mark.parametrize("method", ["gaussian", "linear"])
def test_upright_boxes_equal_opencvs(method, count):
    boxes, scores = random_boxes(count, side=12 * count**0.5)
    boxes, kind = whole_xywh(boxes), getattr(cv2.dnn, f"SOFT_NMSMETHOD_SOFTNMS_{method.upper()}")
    decayed, rows = cv2.dnn.softNMSBoxes(boxes, scores, 0.01, 0.3001, sigma=0.4, method=kind)
    options = {"method": method, "sigma": 0.4, "iou_threshold": 0.3001, "score_threshold": 0.01}
    quads = quadnms.convert_boxes(boxes, "xywh", "quad")
    for found in soft_nms(boxes, scores, fmt="xywh", **options), soft_nms(quads, scores, **options):
        assert found[0].tolist() == list(rows) and found[1].dtype == np.float32
        np.testing.assert_allclose(found[1], decayed, rtol=1e-5)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"method": "linear", "iou_threshold": 0.2, "score_threshold": None},
        {"metric": "ios", "groups": np.arange(120) % 3 - 1, "max_output": 9, "score_threshold": 0.2},
    ],
)
def test_against_shapely(options):
    page = tuple(array[3000:3120] for array in candidates("page_rotated"))
    for quads, scores in page, (word_quads(120), tied_scores(120)):
        rows, decayed = soft_nms(quads, scores, **options)
        expected = reference.soft_nms(quads, scores, **options)
        assert rows.tolist() == expected[0].tolist()
        np.testing.assert_allclose(decayed, expected[1], rtol=1e-5)


def test_results_bring_their_scores_and_images():
    quads, scores = rectangles([0, 0, 0], 0, 8, 2), np.array([0.5, 0.5, 0.25])
    rows, decayed = soft_nms(quadnms.Detections(quads, scores, np.array([0, 0, 1]), np.zeros(3, int), 2))
    assert rows.tolist() == [0, 2, 1] and decayed == pytest.approx([0.5, 0.25, 0.5 * np.exp(-2)])
    assert scores.tolist() == [0.5, 0.5, 0.25]


def test_nothing_and_shapes_without_area():
    assert [(array.shape, array.dtype.kind) for array in soft_nms([], [])] == [((0,), "i"), ((0,), "f")]
    for shapes in [[0, 0, 0, 4]] * 2 + [[4, 4, 0, 0]], np.zeros((3, 8)):
        assert soft_nms(shapes, [1, 1, 1], metric="ios")[1].tolist() == [1, 1, 1]


def test_bad_input():
    box = [0, 0, 8, 2]
    for shapes, scores, options, message in [
        ([box, box], [1, np.nan], {}, r"scores\[1\] is NaN"),
        ([box, [0, 0, np.inf, 2]], [1, 1], {}, "row 1"),
        ([box, box], [1, -2], {"score_threshold": None}, "Soft-NMS weighs by score"),
    ]:
        with pytest.raises(ValueError, match=message):
            soft_nms(shapes, scores, **options)
        assert soft_nms(shapes, scores, **options, on_invalid="drop")[0].tolist() == [0]
    for shapes, options, message in [
        ([box], {"sigma": 0}, "sigma must be above 0"),
        ([box], {"method": "hard"}, "method must be one of"),
        ([box * 2], {"fmt": "xywh"}, "fmt describes"),
        (np.ones((1, 6, 2)), {}, "polygon_nms"),
    ]:
        with pytest.raises(ValueError, match=message):
            soft_nms(shapes, [1], **options)


def test_a_heap_meets_the_work_limit(monkeypatch):
    monkeypatch.setattr("quadnms._core.settings._work_limit", 1000)
    with pytest.raises(ValueError, match="work limit"):
        soft_nms(*random_boxes(3000, side=5), score_threshold=None, sigma=100)
