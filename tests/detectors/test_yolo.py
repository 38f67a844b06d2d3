import numpy as np
import pytest

import quadnms
from quadnms import fixed, reference
from tests.backends import DEVICE, to_device, to_host
from tests.detectors.yolo_peer import ultralytics
from tests.same import YOLO, assert_same
from tests.small import flags, real_rows
from tools.samples import candidates
from tools.yolo import yolo_output

SOURCES = [(480, 640), (1571, 3775), (300, 200)]
TRANSFORM = quadnms.Transform.for_letterbox(SOURCES, 640)


def small(task="detect", n_anchors=260):
    """Three images, with nothing in the second."""
    output = yolo_output(3, 11, n_anchors, 3, task)
    output[1, 4:15] = 0
    return output


@pytest.mark.parametrize("agnostic, limit", [(False, 10_000), (True, 2), (False, 5)])
def test_detect_equals_ultralytics(ops, agnostic, limit):
    peer, torch = ultralytics(), pytest.importorskip("torch")
    output = yolo_output(3)
    found = ops.postprocess_yolo(output, class_agnostic=agnostic, max_output=limit, transform=TRANSFORM)
    # In float32, its shift of 7680 pixels for each class makes it keep a pair here whose IoU is 0.7003.
    expected = peer.nms.non_max_suppression(
        torch.tensor(output).double(), 0.25, 0.7, agnostic=agnostic, max_det=limit, max_time_img=60
    )
    assert len(found) >= 4
    for ours, rows, source in zip(found.per_image(), expected, SOURCES, strict=True):
        np.testing.assert_array_equal(ours.scores, rows[:, 4])
        np.testing.assert_array_equal(ours.class_ids, rows[:, 5])
        boxes = peer.ops.scale_boxes((640, 640), rows[:, :4], source)
        np.testing.assert_allclose(ours.boxes, boxes, atol=1e-3, rtol=0)


def test_oriented_candidates_equal_ultralytics(ops):
    peer, torch = ultralytics(), pytest.importorskip("torch")
    output = small("obb")
    found = ops.postprocess_yolo(output, task="obb", iou_threshold=1)  # its suppression is not by true IoU
    expected = peer.nms.non_max_suppression(
        torch.tensor(output), 0.25, 1, nc=11, rotated=True, max_time_img=60
    )
    assert len(found) > 40
    for ours, rows in zip(found.per_image(), expected, strict=True):
        np.testing.assert_array_equal(ours.class_ids, rows[:, 5])
        quads = peer.ops.xywhr2xyxyxyxy(rows[:, [0, 1, 2, 3, 6]])[:, [2, 1, 0, 3]]
        np.testing.assert_allclose(ours.quads, quads, atol=1e-3, rtol=0)


@pytest.mark.parametrize(
    "options",
    [
        {"task": "obb", "transform": TRANSFORM},
        {"task": "obb", "class_agnostic": True, "metric": "ios", "max_output": 2, "score_threshold": 0.5},
        {"transform": TRANSFORM, "clip": False, "iou_threshold": 0.3},
    ],
)
def test_options_follow_the_reference(ops, options):
    output = small(options.get("task", "detect"), 257)
    found = ops.postprocess_yolo(output, **options)
    assert_same(found, reference.postprocess_yolo(output, **options), YOLO)
    assert [len(part) > 0 for part in found.per_image()] == [True, False, True]
    assert found.quads.dtype == found.scores.dtype == np.float32


def test_the_candidates_of_a_page(ops):
    quads, scores = (column[:800] for column in candidates("page_rotated"))
    boxes = quadnms.convert_boxes(quads, "quad", "ultralytics")
    output = np.vstack([boxes.T[:4], scores, boxes.T[4]])
    kept = reference.quad_nms(quads, scores, iou_threshold=0.3)
    found = ops.postprocess_yolo(output, task="obb", iou_threshold=0.3)
    np.testing.assert_allclose(found.quads, quads[kept], atol=1e-3, rtol=0)


@pytest.mark.parametrize("n_classes", [1, 2, 5, 6, 9])
def test_ties_go_to_the_lower_class_and_anchor(ops, n_classes):
    rows = np.zeros((n_classes + 1, 4 + n_classes), np.float32)
    rows[:, 0], rows[:, 2:4] = 100 * np.arange(n_classes + 1), 10
    rows[:-1, 4:] = np.triu(np.full((n_classes, n_classes), 0.7))
    rows[-1] = rows[0] + np.eye(4 + n_classes)[0]
    found = ops.postprocess_yolo(rows, layout="channels_last", score_threshold=0.7)
    assert found.class_ids.tolist() == list(range(n_classes))
    assert found.boxes[:, 0].tolist() == [100 * label - 5 for label in range(n_classes)]


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float64"])
def test_other_dtypes(ops, dtype):
    torch = pytest.importorskip("torch")
    device = DEVICE if ops.backend == "triton" else "cpu"
    output = torch.tensor(small(), dtype=getattr(torch, dtype), device=device)[::2]
    found = quadnms.postprocess_yolo(output, backend=ops.backend)
    assert found.quads.dtype == found.scores.dtype == (torch.float64 if dtype == "float64" else torch.float32)
    assert found.quads.device == found.class_ids.device == output.device
    assert_same(to_host(found), reference.postprocess_yolo(output), YOLO)


def test_nothing_found(ops):
    for output, options in [
        (small(), {"score_threshold": 1}),
        (small(), {"max_output": 0}),
        (small()[..., :0], {}),
        (small()[:0], {}),
    ]:
        found = ops.postprocess_yolo(output, transform=TRANSFORM[: len(output)], **options)
        assert (found.quads.shape, found.class_ids.shape, found.n_images) == ((0, 4, 2), (0,), len(output))


@pytest.mark.parametrize(
    "task, channel, value", [("detect", 2, np.inf), ("detect", 9, np.nan), ("obb", -1, np.inf)]
)
def test_an_invalid_anchor_is_named_or_dropped(ops, task, channel, value):
    output = small(task)
    output[1, :4] = np.nan  # these take no part
    anchors = np.flatnonzero(output[2, 4:15].max(0) > 0.5)[2:]
    output[2, channel, anchors] = value
    with pytest.raises(ValueError, match=f"anchor {anchors[0]} of image 2 has .*{value}"):
        ops.postprocess_yolo(output, task=task)
    options = {"task": task, "on_invalid": "drop"}
    assert_same(ops.postprocess_yolo(output, **options), reference.postprocess_yolo(output, **options), YOLO)


def test_layouts():
    output = small()
    expected = quadnms.postprocess_yolo(output)
    assert_same(
        quadnms.postprocess_yolo(output.swapaxes(1, 2).copy(), layout="channels_last"), expected, YOLO
    )
    assert len(quadnms.postprocess_yolo(output[0].tolist())) == len(expected.per_image()[0])
    for shape in (1, 8400, 84), (1, 300, 6), (1, 25200, 85), (1, 84, 21):
        with pytest.raises(ValueError, match=r"first or last. It is likely.*layout="):
            quadnms.postprocess_yolo(np.zeros(shape, np.float32))
    assert len(quadnms.postprocess_yolo(np.zeros((1, 84, 21)), layout="channels_first")) == 0


def test_bad_input_is_named():
    for message, options in {
        r"\(\[B,\] 4 \+ classes \+ 1, A\) for task='obb', got \(3, 5, 260\)": {"task": "obb"},
        "task must be one of 'detect', 'obb'": {"task": "classify"},
        r"score_threshold must be within \[0, 1\], got 25": {"score_threshold": 25},
        "batch's 3 images": {"transform": TRANSFORM[0]},
    }.items():
        with pytest.raises(ValueError, match=message):
            quadnms.postprocess_yolo(small()[:, :5], **options)


@pytest.mark.parametrize("task", ["detect", "obb"])
def test_the_fixed_shape_is_the_result_and_padding(ops, task):
    output, options = small(task, 40), {"task": task, "max_output": 4, "transform": TRANSFORM}
    padded = ops.call(fixed.postprocess_yolo, output, capacity=12, **options)
    assert flags(padded) == (8, False, False)
    assert_same(real_rows(padded), reference.postprocess_yolo(output, **options), YOLO)
    for column, fill in zip(padded, (0, 0, -1, -1), strict=False):
        assert len(column) == 12 and (column[8:] == fill).all()


def test_the_fixed_shape_flags_what_it_leaves_out(ops):
    output = small(n_anchors=40)
    whole, n_first = reference.postprocess_yolo(output), int((output[0, 4:].max(0) >= 0.25).sum())
    padded = ops.call(fixed.postprocess_yolo, output, capacity=3)
    assert flags(padded) == (3, True, False)
    assert_same(real_rows(padded), whole[:3], YOLO)

    padded = ops.call(fixed.postprocess_yolo, output, capacity=99, max_candidates=n_first)
    assert flags(padded)[1:] == (True, False)
    assert_same(real_rows(padded), whole.per_image()[0], YOLO)

    output[0, 6, 7] = np.nan
    expected = reference.postprocess_yolo(output[0], on_invalid="drop")
    padded = ops.call(fixed.postprocess_yolo, output[0], capacity=len(expected))
    assert flags(padded) == (len(expected), False, True)
    assert_same(real_rows(padded, 1), expected, YOLO)
    for empty in output[1], output[:0], output[..., :0]:
        assert flags(ops.call(fixed.postprocess_yolo, empty, capacity=1)) == (0, False, False)


@pytest.mark.triton
def test_waits_for_the_device():
    from tools.syncs import Activity

    output, options = (
        to_device(small(n_anchors=21)),
        {"max_output": 3, "transform": TRANSFORM, "backend": "triton"},
    )
    with Activity() as activity:
        assert len(quadnms.postprocess_yolo(output, **options)) == 6
    assert len(activity.waits) == 2
    with Activity() as activity:
        padded = fixed.postprocess_yolo(output, capacity=9, **options)
    assert (activity.waits, padded.count.item()) == ([], 6)
    with Activity() as activity:
        grid = quadnms.anchor_grid(32, like=output, backend="triton")
        quadnms.decode_ltrb(output[:, :4], *grid, backend="triton")
        quadnms.decode_obb(output[:, :4], output[:, -1], *grid, backend="triton")
    assert (activity.waits, activity.operators, activity.launches.count("_decode_head")) == ([], [], 2)
