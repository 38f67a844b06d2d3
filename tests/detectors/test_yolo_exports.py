"""RT-DETR, YOLOX, an export's metadata, and where each error's advice leads."""

import ast
import functools
import re

import numpy as np
import pytest

import quadnms
from quadnms import fixed, reference
from tests.detectors.yolo_peer import ultralytics
from tests.same import YOLO, assert_same
from tests.small import flags, real_rows
from tools.yolo import head_output, objectness_output, yolo_output, yolox_outputs

RT_DETR = {"end_to_end": True, "box_format": "cxcywh", "normalized": True}
YOLOX = {"objectness": True, "box_format": "yolox"}


def rt_detr(n_classes):
    rng = np.random.default_rng(0)
    boxes, ids = (
        rng.uniform([0.1, 0.1, 0.03, 0.03], [0.9, 0.9, 0.2, 0.2], (300, 4)),
        rng.integers(n_classes, size=300),
    )
    rows = np.column_stack([boxes, np.linspace(0.05, 0.001, 300), ids])
    rows[0] = 0.25, 0.125, 0.5, 0.25, 0.9, 0  # which would pass for corners
    return rows[None].astype(np.float32)


def assert_read(ops, output, expected, **options):
    """By the call, its fixed form and the reference."""
    assert len(expected)
    assert_same(ops.postprocess_yolo(output, **options), expected, YOLO)
    assert_same(reference.postprocess_yolo(output, **options), expected, YOLO)
    padded = ops.call(fixed.postprocess_yolo, output, capacity=128, max_candidates=256, **options)
    assert flags(padded) == (len(expected), False, False)
    assert_same(real_rows(padded, len(output)), expected, YOLO)


def assert_refused(ops, message, output, **options):
    for function in ops.postprocess_yolo, reference.postprocess_yolo:
        with pytest.raises(ValueError, match=message):
            function(output, **options)
    assert flags(ops.call(fixed.postprocess_yolo, output, capacity=1, max_candidates=1, **options)) == (
        0,
        False,
        True,
    )


def test_rt_detr(ops):
    expected = quadnms.postprocess_yolo(np.float32([[0, 0, 320, 80, 0.9, 0]]), end_to_end=True)
    assert_read(ops, rt_detr(80), expected, input_size=(320, 640), **RT_DETR)
    assert_refused(ops, 'box_format="cxcywh"', rt_detr(80), end_to_end=True, normalized=True, input_size=640)
    assert_refused(
        ops, "end_to_end=True", rt_detr(2), layout="channels_last", normalized=True, input_size=640
    )


def test_one_likely_box_that_ends_before_it_starts_shows_centres(ops):
    rows, options = rt_detr(80), {"end_to_end": True, "normalized": True, "input_size": 640}
    rows[0, :, :4] = 0.5, 0.5, 0.75, 0.75  # every query has found the one large object
    rows[0, 1, :5] = 0.5, 0.25, 0.4375, 0.5, 0.5
    assert_refused(ops, 'box_format="cxcywh"', rows, **options)
    found = ops.postprocess_yolo(rows, box_format="cxcywh", **options)
    assert found.boxes.tolist() == [[80, 80, 560, 560], [180, 0, 460, 320]]


def test_corners_may_have_junk_among_their_unlikely_rows(ops):
    rows = rt_detr(80) * np.float32([640] * 4 + [1, 1])
    few, many = rows.copy(), rows.copy()
    few[0, 30:, 2:4] += few[0, 30:, :2]
    many[0, -1, 0] = -2  # no centre
    for output in few, many:
        assert ops.postprocess_yolo(output, end_to_end=True).boxes.tolist() == [[160, 80, 320, 160]]
    assert len(ops.postprocess_yolo(few, end_to_end=True, score_threshold=0)) == 300


def test_candidates_at_the_origin_do_not_speak_for_the_other_anchors(ops):
    output = objectness_output(1, 2, 1575)
    output[..., 4] = 0.001
    output[0, 0] = 2, 2, 0.5, 0.5, 1, 0.75, 0
    assert ops.postprocess_yolo(output, objectness=True).boxes.tolist() == [[1.75, 1.75, 2.25, 2.25]]
    output[0, 9, 4] = -0.5  # on an anchor that is no candidate
    assert_refused(ops, "logits", output, objectness=True)


@pytest.mark.parametrize("size, p6, dtype", [((96, 160), False, "float32"), ((192, 128), True, "float64")])
def test_yolox(ops, size, p6, dtype):
    cells, pixels = yolox_outputs(2, 3, size, p6).astype(dtype)
    for output in cells, pixels:
        output[:, -20:, 4] = np.linspace(0.8, 0.9, 20)  # on the coarsest levels too
    transform = quadnms.Transform.for_letterbox([(99, 70)] * 2, size)
    for given, same in ({"input_size": size}, {}), ({"transform": transform},) * 2:
        assert_read(ops, cells, quadnms.postprocess_yolo(pixels, objectness=True, **same), **YOLOX, **given)
    for options in {}, {"normalized": True, "input_size": size}:
        assert_refused(ops, 'box_format="yolox"', cells, objectness=True, **options)
    assert_refused(ops, "likely in pixels", pixels, input_size=size, **YOLOX)
    cells[..., :4] /= 300  # as an untrained head's
    assert_refused(ops, 'box_format="yolox"', cells - [0.005, *[0] * 7], objectness=True)


def test_formats_that_do_not_fit():
    cells = yolox_outputs(1, 3, (96, 160))[0]
    for message, options in {
        "needs the network's input_size": YOLOX,
        r"8,400 anchors for an input of \(640, 640\)": YOLOX | {"input_size": 640},
        "has an objectness": {"box_format": "yolox", "input_size": (96, 160)},
        "box_format must be one of": {"box_format": "xywh"},
    }.items():
        with pytest.raises(ValueError, match=message):
            quadnms.postprocess_yolo(cells, **options)


def fractions(output, axis):
    output = output.copy()
    np.moveaxis(output, axis, 0)[:4] /= 640
    return output


def head(name, n_classes, **options):
    ultralytics()
    return head_output(name, n_classes, **options)


LAST, ROWS, FRACTIONS = {"layout": "channels_last"}, {"end_to_end": True}, {"normalized": True}
#: How to make each output, its number of classes, and its options.
OUTPUTS = {
    **{f"v8 {n}": (functools.partial(yolo_output, 1, n), n, {}) for n in (1, 2, 3, 80)},
    **{f"v8 last {n}": (lambda n=n: yolo_output(1, n).swapaxes(1, 2), n, LAST) for n in (1, 2, 3, 80)},
    **{
        f"v5 {n}": (
            functools.partial(objectness_output, 1, n, 25200 if n == 80 else 6300),
            n,
            {"objectness": True},
        )
        for n in (1, 2, 80)
    },
    **{f"yolox {n}": (lambda n=n: yolox_outputs(1, n, (640, 640))[0], n, YOLOX) for n in (1, 3, 80)},
    **{
        f"decoded {n}": (lambda n=n: yolox_outputs(1, n, (640, 640))[1], n, {"objectness": True})
        for n in (1, 80)
    },
    **{f"rt-detr {n}": (functools.partial(rt_detr, n), n, RT_DETR) for n in (1, 2, 80)},
    **{
        f"older rt-detr {n}": (
            lambda n=n: fractions(yolo_output(1, n, 300), 1).swapaxes(1, 2),
            n,
            LAST | FRACTIONS,
        )
        for n in (2, 3, 80)
    },
    "v8 tflite": (lambda: fractions(yolo_output(1), 1), 80, FRACTIONS),
    "v5 tflite": (lambda: fractions(objectness_output(1, 3), 2), 3, FRACTIONS | {"objectness": True}),
    "obb": (lambda: yolo_output(1, 15, task="obb"), 15, {"task": "obb"}),
    "obb last": (lambda: yolo_output(1, 15, task="obb").swapaxes(1, 2), 15, LAST | {"task": "obb"}),
    "segment": (lambda: head("Segment", 3), 3, {"task": "segment", "n_classes": 3}),
    "pose": (lambda: head("Pose", 1), 1, {"task": "pose", "n_classes": 1}),
    "pose last": (lambda: head("Pose", 1).swapaxes(1, 2), 1, LAST | {"task": "pose", "n_classes": 1}),
    "rows": (lambda: head("Detect", 80, end_to_end=True), 80, ROWS),
    "rows tflite": (lambda: fractions(head("Detect", 1, end_to_end=True), 2), 1, ROWS | FRACTIONS),
    "obb rows": (lambda: head("OBB26", 1, end_to_end=True), 1, ROWS | {"task": "obb"}),
}


def read(output, options):
    sized = options.get("normalized") or options.get("box_format") == "yolox"
    return quadnms.postprocess_yolo(output, **options, input_size=640 if sized else None)


def advice_in(message, options, n_classes):
    """The options after each sentence, but for one whose condition on the classes the model does not meet."""
    for sentence in re.sub(r"task='.*?(: |, got)", "", message).split(". "):
        if (count := re.search(r"has (\d+) classes", sentence)) and int(count[1]) != n_classes:
            continue
        sentence, *left_out = re.split("leave out|without|neither", sentence)
        dropped = [re.split(", and pass", part)[0] for part in left_out]
        advised = {name: value for name, value in options.items() if name not in "".join(dropped)}
        for name, value in re.findall(r'(\w+)=("\w+"|\w+)', sentence + "".join(left_out)):
            if name not in "".join(dropped):
                advised[name] = ast.literal_eval(value)
        if "model's n_classes" in sentence + "".join(left_out):
            advised["n_classes"] = n_classes
        yield advised


@pytest.mark.parametrize("kind", OUTPUTS)
def test_no_advice_leads_to_wrong_boxes_and_some_to_the_right_ones(kind):
    make, n_classes, right = OUTPUTS[kind]
    output = make()
    expected = read(output, right)
    assert len(expected)
    for start in {}, ROWS, {"n_classes": n_classes}:
        waiting, tried, reached = [start], [], False
        while waiting:
            if (options := waiting.pop()) in tried:
                continue
            tried.append(options)
            try:
                found = read(output, options)
            except ValueError as error:
                waiting += advice_in(str(error), options, n_classes)
            else:
                assert len(found) == len(expected), tried
                assert_same(found, expected, YOLO)
                reached = True
        assert reached, tried


#: From ONNX files of Ultralytics 8.4, less their description and licence.
METADATA = {
    "task": "detect",
    "head": "Detect",
    "stride": "32",
    "imgsz": "[160, 224]",
    "names": "{0: 'figure', 1: 'table'}",
    "args": "{'data': None, 'batch': 1, 'nms': None, 'dynamic': False, 'opset': None}",
    "end2end": "False",
}


@pytest.mark.parametrize(
    "changes, expected",
    [
        ({}, {}),
        ({"task": "obb", "head": "OBB"}, {"task": "obb"}),
        ({"end2end": "True"}, ROWS),
        ({"args": "{'nms': True}"}, ROWS),
        ({"args": {"nms": True}, "names": {0: "a", 1: "b"}, "end2end": False}, ROWS),
        ({"head": "RTDETRDecoder"}, RT_DETR | {"input_size": (160, 224)}),
        ({"head": "RTDETRDecoder", "args": "{'dynamic': True}"}, RT_DETR),
    ],
)
def test_metadata(changes, expected):
    assert quadnms.yolo_options(METADATA | changes) == {"task": "detect", "n_classes": 2} | expected


def test_other_metadata():
    assert quadnms.yolo_options({}) == {}
    assert quadnms.yolo_options({"stride": "32", "names": "['a']"}) == {"n_classes": 1, "objectness": True}
    for names in "figure, table", "3", "{0: ":
        with pytest.raises(ValueError, match=r"metadata\['names'\]"):
            quadnms.yolo_options({"names": names})
    with pytest.raises(TypeError, match="must be a mapping"):
        quadnms.yolo_options("model.onnx")
