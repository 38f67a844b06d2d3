import functools
import importlib

import numpy as np
import pytest

from quadnms.compat.onnx import non_max_suppression
from tools.samples import candidates

onnx = pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("onnxruntime")

NAMES = ("boxes", "scores", "max_output_boxes_per_class", "iou_threshold", "score_threshold")


@functools.cache
def session(n_inputs, center_point_box):
    make, kinds = onnx.helper, onnx.TensorProto
    node = make.make_node("NonMaxSuppression", NAMES[:n_inputs], ["kept"], center_point_box=center_point_box)
    inputs = [
        make.make_tensor_value_info(name, kinds.INT64 if name.startswith("max") else kinds.FLOAT, None)
        for name in NAMES[:n_inputs]
    ]
    graph = make.make_graph([node], "nms", inputs, [make.make_tensor_value_info("kept", kinds.INT64, None)])
    model = make.make_model(graph, opset_imports=[make.make_opsetid("", 11)], ir_version=8)
    return onnxruntime.InferenceSession(model.SerializeToString(), providers=["CPUExecutionProvider"])


def assert_equals_onnxruntime(ops, *inputs, center_point_box=0):
    feed = {
        name: np.array(value, np.int64 if name.startswith("max") else np.float32, ndmin=1)
        for name, value in zip(NAMES, inputs, strict=False)
    }
    (expected,) = session(len(inputs), center_point_box).run(None, feed)
    found = ops.call(non_max_suppression, *inputs, center_point_box=center_point_box)
    np.testing.assert_array_equal(found, expected, strict=True)
    return found


def test_the_examples_of_the_specification(ops):
    cases = importlib.import_module("onnx.backend.test.case.node")
    importlib.import_module("onnx.backend.test.case.node.nonmaxsuppression")  # which registers its examples
    examples = [case for case in cases._NodeTestCases if case.name.startswith("test_nonmaxsuppression")]
    assert len(examples) >= 9
    for case in examples:
        options = {option.name: option.i for option in case.model.graph.node[0].attribute}
        inputs, (expected,) = case.data_sets[0]
        np.testing.assert_array_equal(assert_equals_onnxruntime(ops, *inputs, **options), expected)


@pytest.mark.parametrize("centred", [0, 1])
@pytest.mark.parametrize("whole", [False, True], ids=["any", "ties"])
def test_random_input(ops, centred, whole):
    rng = np.random.default_rng(centred)
    for _ in range(10 if ops.on_ptx else 150):
        n_images, n_classes, n_boxes = rng.integers(1, [3, 4, 200])
        boxes = rng.uniform(-2, 10, (n_images, n_boxes, 4)).astype(np.float32)
        scores = rng.uniform(-0.2, 1, (n_images, n_classes, n_boxes)).astype(np.float32)
        if whole:
            boxes, scores = boxes.round(), scores.round(1)
        options = int(rng.choice([3, 20, 2**62])), rng.integers(11) / 10, rng.integers(6) / 10
        assert_equals_onnxruntime(
            ops, boxes, scores, *options[: rng.integers(1, 4)], center_point_box=centred
        )


def test_a_page(ops):
    quads, scores = candidates("journal")
    boxes = np.hstack([quads.min(1), quads.max(1)])
    assert len(assert_equals_onnxruntime(ops, boxes[None], scores[None, None], 10_000, 0.3, 0.9)) > 500


def test_thresholds_are_float32_and_strict(ops):
    boxes, scores = np.float32([[[0, 0, 1, 10], [0, 0, 1, 7], [5, 5, 6, 6]]]), np.float32([[[0.9, 0.8, 0.3]]])
    assert assert_equals_onnxruntime(ops, boxes, scores, 9, 0.7, 0.3)[:, 2].tolist() == [0, 1]
    below = np.nextafter(np.float32([0.7, 0.3]), np.float32(0))
    assert assert_equals_onnxruntime(ops, boxes, scores, 9, *below)[:, 2].tolist() == [0, 2]


def test_nothing_selected(ops):
    boxes, scores = np.ones((2, 3, 4), np.float32), np.ones((2, 2, 3), np.float32)
    for inputs in (boxes, scores), (boxes, scores, -1), (boxes, scores, 5, 0.5, 1.0):
        assert assert_equals_onnxruntime(ops, *inputs).shape == (0, 3)
    for inputs in (boxes[:0], scores[:0]), (boxes[:, :0], scores[..., :0]), (boxes, scores[:, :0]):
        assert ops.call(non_max_suppression, *inputs, 5).shape == (0, 3)


def test_an_invalid_candidate_is_named_or_dropped(ops):
    boxes, scores = np.float32([[[0, 0, 1, 1], [2, 2, np.nan, 3]]]), np.float32([[[0.9, 0.1], [0.1, 0.9]]])
    with pytest.raises(ValueError, match=r"boxes\[0, 1\] is .*nan.* scores\[0, 1, 1\]"):
        ops.call(non_max_suppression, boxes, scores, 5, 0.5, 0.5)
    assert ops.call(non_max_suppression, boxes, scores, 5, 0.5, 0.5, on_invalid="drop").tolist() == [
        [0, 0, 0]
    ]


def test_bad_input_is_named():
    boxes, scores = np.ones((1, 3, 4)), np.ones((1, 2, 3))
    with pytest.raises(ValueError, match=r"got \(1, 3, 4\) and \(1, 3, 2\)"):
        non_max_suppression(boxes, scores.swapaxes(1, 2), 5)
    with pytest.raises(ValueError, match=r"iou_threshold must be within \[0, 1\]"):
        non_max_suppression(boxes, scores, 5, 1.5)
    with pytest.raises(ValueError, match="score_threshold must be a number or an array of one"):
        non_max_suppression(boxes, scores, 5, 0.5, [0.1, 0.2])
    with pytest.raises(TypeError, match="max_output_boxes_per_class must be an integer"):
        non_max_suppression(boxes, scores, 0.5)
