"""Each kind of YOLO output, read as itself and as every other kind."""

import functools
import re

import numpy as np
import pytest

import quadnms
from quadnms import fixed, reference
from tests.detectors.yolo_peer import ultralytics
from tests.same import YOLO, assert_same
from tests.small import flags, real_rows
from tools.yolo import head_output, objectness_output, yolo_output

#: The head of ultralytics, its classes, and the options that state its kind.
HEADS = {
    "detect": ("Detect", 80, {}),
    "detect 2": ("Detect", 2, {}),
    "detect 1": ("Detect", 1, {}),
    "obb": ("OBB", 15, {"task": "obb"}),
    "obb 1": ("OBB26", 1, {"task": "obb"}),
    "segment": ("Segment", 80, {"task": "segment", "n_classes": 80}),
    "segment 1": ("Segment", 1, {"task": "segment", "n_classes": 1}),
    "pose": ("Pose", 1, {"task": "pose", "n_classes": 1}),
    "pose 3": ("Pose26", 3, {"task": "pose", "n_classes": 3}),
    "rows": ("Detect", 80, {"end_to_end": True}),
    "rows 1": ("Detect", 1, {"end_to_end": True}),
    "obb rows": ("OBB26", 15, {"task": "obb", "end_to_end": True}),
    "obb rows 1": ("OBB26", 1, {"task": "obb", "end_to_end": True}),
    "segment rows": ("Segment", 2, {"task": "segment", "end_to_end": True}),
    "pose rows": ("Pose26", 1, {"task": "pose", "end_to_end": True}),
}
#: Low, as random weights find little.
THRESHOLD = 0.1


@functools.cache
def exported(kind):
    """The output, and its options with the layout."""
    if kind.startswith("objectness"):
        output = objectness_output(2, 1 if kind.endswith("1") else 6, 1575)
        return output, {"objectness": True, "layout": "channels_last"}
    ultralytics()
    name, n_classes, options = HEADS[kind]
    end_to_end = "end_to_end" in options
    layout = "channels_last" if end_to_end else "channels_first"
    return head_output(name, n_classes, end_to_end=end_to_end), options | {"layout": layout}


def transposed(output, options):
    layout = "channels_first" if options["layout"] == "channels_last" else "channels_last"
    return output.swapaxes(1, 2), options | {"layout": layout}


def as_fractions(output, options, size=(160, 160)):
    output = output.copy()
    rows = output if options["layout"] == "channels_last" else output.swapaxes(1, 2)
    rows[..., :4] /= np.tile(size[::-1], 2)
    return output


def assert_refused(ops, message, output, **options):
    """By the call and the reference. The fixed form flags it."""
    options = {"score_threshold": THRESHOLD} | options
    for function in ops.postprocess_yolo, reference.postprocess_yolo:
        with pytest.raises(ValueError, match=message):
            function(output, on_invalid="drop", **options)
    padded = ops.call(fixed.postprocess_yolo, output, capacity=2, max_candidates=16, **options)
    assert flags(padded) == (0, False, True)
    assert (padded.image_ids == -1).all()


@pytest.mark.parametrize("kind", HEADS)
def test_an_export_equals_ultralytics(ops, kind):
    peer, torch = ultralytics(), pytest.importorskip("torch")
    (output, options), n_classes = exported(kind), HEADS[kind][1]
    oriented, end_to_end = options.get("task") == "obb", "end_to_end" in options
    iou = 1 if oriented else 0.7  # it does not suppress oriented boxes by true IoU
    found = ops.postprocess_yolo(output, score_threshold=THRESHOLD, iou_threshold=iou, **HEADS[kind][2])
    expected = peer.nms.non_max_suppression(
        torch.tensor(output).double(),
        *(THRESHOLD, iou),
        nc=n_classes,
        rotated=oriented,
        end2end=end_to_end,
        max_det=9999,
        max_time_img=60,
    )
    assert len(found) > 4
    for ours, rows in zip(found.per_image(), expected, strict=True):
        np.testing.assert_array_equal(ours.scores, rows[:, 4])
        np.testing.assert_array_equal(ours.class_ids, rows[:, 5])
        if oriented:
            quads = peer.ops.xywhr2xyxyxyxy(rows[:, [0, 1, 2, 3, 6]])[:, [2, 1, 0, 3]]
            np.testing.assert_allclose(ours.quads, quads, atol=1e-3, rtol=0)
        else:
            np.testing.assert_allclose(ours.quads[:, [0, 2]].reshape(-1, 4), rows[:, :4], atol=1e-3, rtol=0)


@pytest.mark.parametrize("kind", ["objectness", "objectness 1"])
def test_objectness_multiplies_the_classes(ops, kind):
    output = exported(kind)[0]
    plain = np.concatenate([output[..., :4], output[..., 4:5] * output[..., 5:]], 2)
    found = ops.postprocess_yolo(output, objectness=True)
    assert len(found) >= 8
    assert_same(found, quadnms.postprocess_yolo(plain, layout="channels_last"), YOLO)
    assert_same(found, reference.postprocess_yolo(output, objectness=True), YOLO)
    with_masks = np.concatenate([output, np.full((2, 1575, 32), -3, np.float32)], 2)
    options = {"task": "segment", "objectness": True, "n_classes": output.shape[2] - 5}
    assert_same(ops.postprocess_yolo(with_masks, **options), found, YOLO)


@pytest.mark.parametrize("kind", [*HEADS, "objectness", "objectness 1"])
def test_no_form_of_a_valid_output_is_refused(kind):
    output, options = exported(kind)
    options = options | {"score_threshold": THRESHOLD}
    expected = reference.postprocess_yolo(output, **options)
    other, other_options = transposed(output, options)
    assert_same(quadnms.postprocess_yolo(other, **other_options), expected, YOLO)
    half = output.astype(np.float16)
    assert_same(quadnms.postprocess_yolo(half, **options), reference.postprocess_yolo(half, **options), YOLO)
    for fill in 0, -1, -np.inf:
        widths = (
            [(0, 1), (0, 63), (0, 0)] if options["layout"] == "channels_last" else [(0, 1), (0, 0), (0, 63)]
        )
        padded = np.pad(output, widths, constant_values=fill)
        for function in quadnms.postprocess_yolo, reference.postprocess_yolo:
            np.testing.assert_array_equal(function(padded, **options).scores, expected.scores)


@pytest.mark.parametrize("kind", ["detect", "obb", "rows", "obb rows", "objectness"])
def test_fractions(ops, kind):
    output, options = exported(kind)
    options, size = options | {"score_threshold": THRESHOLD}, (512, 1024)
    fractions, transform = (
        as_fractions(output, options, size),
        quadnms.Transform.for_letterbox([(99, 70)] * 2, size),
    )
    for given, same in ({"input_size": size}, {}), ({"transform": transform},) * 2:
        expected = reference.postprocess_yolo(output, **options, **same)
        assert_same(ops.postprocess_yolo(fractions, normalized=True, **options, **given), expected, YOLO)
        assert_same(
            reference.postprocess_yolo(fractions, normalized=True, **options, **given), expected, YOLO
        )
    padded = ops.call(fixed.postprocess_yolo, fractions, capacity=999, normalized=True, **options, **given)
    assert flags(padded) == (len(expected), False, False)
    assert_same(real_rows(padded, 2), expected, YOLO)
    assert_refused(ops, "likely fractions.*normalized=True", fractions, **options)
    assert_refused(ops, "likely in pixels", output, normalized=True, input_size=160, **options)


@pytest.mark.parametrize(
    "kind", [kind for kind in [*HEADS, "objectness", "objectness 1"] if "detect" not in kind]
)
def test_read_as_detect_the_refusal_gives_the_right_options(ops, kind):
    output, options = exported(kind)
    stated = {name: value for name, value in options.items() if name != "layout"}
    advice = re.escape(
        "pass " + ", ".join(f"{name}={value!r}" for name, value in stated.items()).replace("'", '"')
    )
    assert_refused(ops, advice, output, layout=options["layout"])
    other, other_options = transposed(output.astype(np.float16), options)
    if "objectness" in kind:  # with the channels first, other counts of anchors are as likely YOLOv8's
        other = np.tile(other, 16)
    for given, layout in (output, None), (other, other_options["layout"]):
        with pytest.raises(ValueError, match=advice):
            quadnms.postprocess_yolo(given, layout=layout)


def may_pass_as(kind, stated):
    """Whether nothing in the output says otherwise, or the boxes come out right all the same."""
    family, task = kind.removesuffix(" 1").removesuffix(" 2").removesuffix(" 3"), stated.get("task")
    if "end_to_end" in stated:
        return family in ("segment rows", "pose rows") and task in ("segment", "pose")
    if "objectness" in stated:
        return family == "detect"  # as a scene with nothing in it
    if task in ("segment", "pose"):
        return family in ("segment", "pose", "detect", "obb", "objectness")  # n_classes is taken at its word
    return (family == "detect" and task == "obb") or (kind, task) == ("objectness 1", "obb")


@pytest.mark.parametrize("kind", [*HEADS, "objectness", "objectness 1"])
def test_read_as_any_other_kind(kind):
    output, options = exported(kind)
    for stated in [{"objectness": True}, *(other for *_, other in HEADS.values())]:
        stated = stated | {"layout": options["layout"]}
        if stated != options and not may_pass_as(kind, stated):
            for function in quadnms.postprocess_yolo, reference.postprocess_yolo:
                with pytest.raises(ValueError, match=r"likely|may have|must have shape"):
                    function(output, score_threshold=THRESHOLD, **stated)
                    pytest.fail(f"{kind} passed as {stated}")


@pytest.mark.parametrize("n_classes", [1, 15])
@pytest.mark.parametrize("last", [(0, 0.01), (0.1, 0.2), (0, 1), (-0.02, 0.5), (0.7, 0.7)])
def test_a_last_channel_of_probabilities_is_what_it_is_said_to_be(ops, n_classes, last):
    output = yolo_output(1, n_classes, 1029, 2, "obb")
    output[:, -1] = np.random.default_rng(0).uniform(*last, 1029)
    for task, count in ("detect", n_classes + 1), ("obb", n_classes):
        expected = quadnms.postprocess_yolo(output, task=task, n_classes=count, score_threshold=0.8)
        assert_same(ops.postprocess_yolo(output, task=task, score_threshold=0.8), expected, YOLO)
    with pytest.raises(ValueError, match='task="obb"'):
        ops.postprocess_yolo(output, n_classes=n_classes)


def test_three_anchors_to_a_cell(ops):
    output = exported("objectness")[0]
    assert_refused(ops, "three anchors", output, layout="channels_last")
    with pytest.raises(ValueError, match="three anchors"):
        ops.postprocess_yolo(
            output.swapaxes(1, 2), transform=quadnms.Transform.for_letterbox([(9, 9)] * 2, 160)
        )
    output = output * np.float32([3, 1, *[1] * 9])  # one to a cell of 160 × 480, whatever the background
    found = ops.postprocess_yolo(output, layout="channels_last", score_threshold=0.95)
    assert_same(found, reference.postprocess_yolo(output, layout="channels_last", score_threshold=0.95), YOLO)


def test_three_anchors_to_a_cell_of_four_levels():
    output = objectness_output(1, 3, 25500)  # YOLOv5's P6 models at 640 × 640
    with pytest.raises(ValueError, match="three anchors"):
        quadnms.postprocess_yolo(output, layout="channels_last")
    output[..., 0] *= 3  # one to a cell of 640 × 1920
    assert len(quadnms.postprocess_yolo(output, layout="channels_last", score_threshold=0.989))


@pytest.mark.parametrize("n_rows", range(1, 10))
def test_a_few_end_to_end_rows_are_named(n_rows):
    rows = np.float32([[10, 20, 50, 40, 0.9, 0], [100, 120, 150, 140, 0.8, 0], [20, 22, 25, 24, 0.7, 1]] * 3)
    with pytest.raises(ValueError, match=r"likely an end-to-end export .* pass end_to_end=True"):
        quadnms.postprocess_yolo(rows[:n_rows])


@pytest.mark.parametrize("n_classes", [1, 3])
def test_scores_that_the_caller_multiplied_by_the_objectness(n_classes):
    output, transform = objectness_output(1, n_classes, 1575), quadnms.Transform.for_letterbox((9, 9), 160)
    plain = np.concatenate([output[..., :4], output[..., 4:5] * output[..., 5:]], 2)
    found = quadnms.postprocess_yolo(plain, layout="channels_last", transform=transform)
    assert_same(found, quadnms.postprocess_yolo(output, objectness=True, transform=transform), YOLO)


def test_both_outputs_of_a_segment_model():
    with pytest.raises(ValueError, match="pass the one with three axes"):
        quadnms.postprocess_yolo(
            [np.zeros((1, 37, 21)), np.zeros((1, 32, 8, 8))], task="segment", n_classes=1
        )


def test_kinds_under_torch_compile():
    torch = pytest.importorskip("torch")
    (rows, options), segment = exported("obb rows"), torch.tensor(exported("segment")[0])
    fractions = torch.tensor(as_fractions(rows, options))

    def read(fractions, segment):
        found = quadnms.postprocess_yolo(fractions, normalized=True, input_size=(160, 160), **options)
        boxes = fixed.postprocess_yolo(segment, capacity=9, task="segment", n_classes=80)
        return found.quads, boxes.quads, boxes.invalid, fixed.postprocess_yolo(segment, capacity=9).invalid

    compile = functools.partial(torch.compile, fullgraph=True, backend="aot_eager")
    results = compile(read)(fractions, segment)
    torch.testing.assert_close(results, read(fractions, segment), rtol=0, atol=0)
    assert len(results[0]) and [bool(flag) for flag in results[2:]] == [False, True]
    with pytest.raises(ValueError, match='task="segment"'):
        compile(lambda output: quadnms.postprocess_yolo(output).quads)(segment)


def test_n_classes_settles_what_values_cannot():
    output = yolo_output(1, 15, 210, 2)
    for options, advice in [
        ({"task": "obb", "n_classes": 15}, 'task="detect"'),
        ({"objectness": True, "layout": "channels_first", "n_classes": 15}, "without objectness"),
        ({"n_classes": 14}, 'task="obb"'),
        ({"task": "segment", "n_classes": 15}, 'task="detect"'),
    ]:
        with pytest.raises(ValueError, match=advice):
            quadnms.postprocess_yolo(output, **options)
    rows = np.pad(np.float32([[4, 2, 8, 4, 0.9, 0]]), ((0, 99), (0, 0)))
    with pytest.raises(ValueError, match="n_classes=2"):
        quadnms.postprocess_yolo(rows, layout="channels_last")
    assert quadnms.postprocess_yolo(rows, layout="channels_last", n_classes=2).boxes.tolist() == [
        [0, 0, 8, 4]
    ]


def test_scores_that_are_no_probabilities(ops):
    output = yolo_output(2, 3, 260, 2)
    logits, per_cent = output.copy(), output.copy()
    logits[:, 4:], per_cent[1, 4:] = np.log(output[:, 4:]), 100 * output[1, 4:]  # no logit reaches 0
    assert_refused(ops, "logits", logits)
    assert_refused(ops, "per cent", per_cent)
    assert_refused(ops, 'layout="channels_first"', output, layout="channels_last")
    with_objectness = exported("objectness")[0].copy()
    with_objectness[..., 4] = np.log(with_objectness[..., 4])
    assert_refused(ops, "logits", with_objectness, objectness=True)

    output[:, 4], output[:, 5] = -1, output[:, 5] * 1.02 - 0.004  # a masked class, and a quantised one
    assert_same(ops.postprocess_yolo(output), reference.postprocess_yolo(output), YOLO)


def test_end_to_end_rows(ops):
    rows = np.zeros((2, 300, 6), np.float32)
    rows[1, :3] = [140, 85, 260, 115, 0.5, 0], [141, 85, 260, 115, 0.75, 0], [50, 60, 90, 80, 0.01, 0]
    found = ops.postprocess_yolo(rows, end_to_end=True, score_threshold=0, max_output=9)
    assert found.boxes[:, 0].tolist() == [141, 140, 50] and found.image_ids.tolist() == [1, 1, 1]
    assert_refused(ops, "end_to_end=True", rows, layout="channels_last")
    assert_refused(ops, "end_to_end=True", rows, layout="channels_last", task="obb")

    centres = rows.copy()
    centres[1, :3, :4] = 200, 100, 120, 30
    assert_refused(ops, "likely cx, cy, w, h", centres, end_to_end=True)
    for label in 0.5, -2, np.inf:
        rows[1, 0, 5] = label
        assert_refused(ops, "expected class ids", rows, end_to_end=True)
    rows[1, 0, 5] = np.nan
    with pytest.raises(ValueError, match=r"anchor 0 of image 1 .* class nan"):
        ops.postprocess_yolo(rows, end_to_end=True)
    assert ops.postprocess_yolo(rows, end_to_end=True, on_invalid="drop").scores.tolist() == [0.75]


def test_unusual_but_valid_outputs(ops):
    rng, output = np.random.default_rng(0), yolo_output(1, 4, 1008, 2)  # as many anchors as YOLOv5 could have
    one_hot = np.eye(4, dtype=np.float32)[:, rng.integers(4, size=1008)]
    for scores in 0.5, rng.random((4, 1008)) ** 6, one_hot, 0:
        output[0, 4:] = scores
        assert not ops.call(fixed.postprocess_yolo, output, capacity=1, max_candidates=1).invalid
    output[0, :5, 0] = 0.5, 0.5, 0.5, 0.5, 0.9  # a speck in the corner
    assert ops.postprocess_yolo(output).boxes.tolist() == [[0.25, 0.25, 0.75, 0.75]]


@pytest.mark.parametrize("layout", ["channels_first", "channels_last"])
def test_scores_of_exactly_zero_are_no_objectness(ops, layout):
    output = np.zeros((1, 6, 1008), np.float32)
    output[0, :, 7] = 200, 100, 120, 30, 0, 0.9
    found = ops.postprocess_yolo(output.swapaxes(1, 2) if "last" in layout else output, layout=layout)
    assert found.boxes.tolist() == [[140, 85, 260, 115]] and found.class_ids.tolist() == [1]


def test_the_shape_of_yolov8_is_taken_at_its_word():
    output = np.zeros((1, 7, 6300), np.float32)  # 480 × 640
    output[0, :4] = [[200], [100], [120], [30]]
    output[0, 4, :20] = 0.9  # ranked scores before whole numbers, as in end-to-end rows
    assert quadnms.postprocess_yolo(output).class_ids.tolist() == [0]
    output[0, 4:] = [
        [0.01],
        [0.3],
        [0.2],
    ]  # an untrained head, whose first class is as faint as an objectness
    assert quadnms.postprocess_yolo(output).class_ids.tolist() == [1]


def test_options_that_do_not_go_together():
    output, transform = yolo_output(1, 40, 210, 2), quadnms.Transform.for_letterbox((50, 50), 640)
    for message, options in {
        "needs n_classes": {"task": "pose"},
        "no objectness": {"end_to_end": True, "objectness": True},
        "needs the network's input_size": {"normalized": True},
        "pass normalized=True with it": {"input_size": 640},
        "the transform's is": {"normalized": True, "input_size": 320, "transform": transform},
        "likely a YOLOv8": {"objectness": True},
        r"\(\[B,\] A, 6\).*likely a YOLOv8": {"end_to_end": True},
    }.items():
        with pytest.raises(ValueError, match=message):
            quadnms.postprocess_yolo(output, **options)
