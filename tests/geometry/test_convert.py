import itertools

import cv2
import numpy as np
import pytest
import shapely

from quadnms import convert_boxes
from tests.backends import DEVICE
from tests.detectors.yolo_peer import ultralytics
from tools.samples import HARD_KINDS, hard_quads, stored

ROTATED = ("opencv", "torchvision", "detectron2", "mmcv", "ultralytics")
FORMATS = ("quad", "xyxy", "xywh", "cxcywh", *ROTATED)


def rotated_boxes(half_turn=180):
    return np.random.default_rng(0).uniform(
        [0, 0, 1, 1, -half_turn], [2000, 2000, 600, 90, half_turn], (200, 5)
    )


def assert_close(found, expected, atol=1e-9):
    np.testing.assert_allclose(found, expected, atol=atol, rtol=0)


def test_one_box_in_every_format():
    forms = {"quad": [[1, 2], [9, 2], [9, 6], [1, 6]], "xyxy": [1, 2, 9, 6], "xywh": [1, 2, 8, 4]}
    forms |= {"cxcywh": [5, 4, 8, 4]} | dict.fromkeys(ROTATED, (5, 4, 8, 4, 0))
    for first, second in itertools.product(FORMATS, repeat=2):
        found = convert_boxes([forms[first]], first, second)
        np.testing.assert_array_equal(found, np.float32([forms[second]]), strict=True)
        assert convert_boxes([], first, second).shape == (0, *found.shape[1:])


def test_opencv():
    boxes = rotated_boxes()
    corners = np.array([cv2.boxPoints(((x, y), (w, h), angle)) for x, y, w, h, angle in boxes])
    assert_close(
        convert_boxes(boxes, "opencv", "quad"), np.roll(corners, -1, 1), 1e-3
    )  # it starts bottom-left
    quads = stored("poster")["merged_quads"].astype(np.float32)
    areas = [np.prod(cv2.minAreaRect(quad)[1]) for quad in quads]
    np.testing.assert_allclose(convert_boxes(quads, "quad", "opencv")[:, 2:4].prod(1), areas, rtol=1e-4)


def test_torchvision():
    torch, peer = pytest.importorskip("torch"), pytest.importorskip("torchvision.ops")
    boxes = torch.from_numpy(rotated_boxes())
    corners = peer.box_convert(boxes, "cxcywhr", "xyxyxyxy")
    assert_close(convert_boxes(boxes, "torchvision", "quad").reshape(-1, 8), corners)
    assert_close(convert_boxes(corners, "quad", "torchvision"), boxes)
    for first, second in itertools.permutations(("xyxy", "xywh", "cxcywh"), 2):
        assert_close(
            convert_boxes(boxes[:, :4], first, second), peer.box_convert(boxes[:, :4], first, second)
        )


def test_ultralytics():
    boxes = rotated_boxes(np.pi)
    corners = ultralytics().ops.xywhr2xyxyxyxy(boxes)[:, [2, 1, 0, 3]]  # it starts at the bottom-right
    assert_close(convert_boxes(boxes, "ultralytics", "quad"), corners)


def test_the_sign_and_unit_of_each_angle():
    pointing_down = [[2, 0, 2, 8, 0, 8, 0, 0]]
    angles = [convert_boxes(pointing_down, "quad", fmt)[0, 4] for fmt in ROTATED]
    assert_close(angles, [90, -90, -90, np.pi / 2, np.pi / 2], 1e-6)
    assert_close(convert_boxes([[1, 4, 8, 2, 450.0]], "detectron2", "mmcv")[0, 4], -2.5 * np.pi, 1e-6)
    assert_close(convert_boxes([[1, 4, 8, 2, 90]], "opencv", "xyxy"), [[0, 0, 2, 8]], 1e-6)


def test_rectangles_round_trip_with_their_first_corner():
    boxes = rotated_boxes()
    boxes[:10, 2], boxes[10:20, 3], boxes[20:30, 2:4] = 0, 0, 50  # lines and squares
    quads = convert_boxes(boxes, "opencv", "quad")
    assert_close(convert_boxes(quads[20:], "quad", "opencv"), boxes[20:])
    for fmt, shift in itertools.product(ROTATED, range(4)):
        given = np.roll(quads, shift, 1)
        assert_close(convert_boxes(convert_boxes(given, "quad", fmt), fmt, "quad"), given)
    assert_close(convert_boxes(quads[20:, [0, 3, 2, 1]], "quad", "opencv"), boxes[20:])


@pytest.mark.parametrize("kind", HARD_KINDS)
def test_any_quad_becomes_its_smallest_rectangle(kind):
    quads = hard_quads(kind, 300, 1, np.random.default_rng(1))[:, 0].astype(np.float64)
    boxes = convert_boxes(quads, "quad", "mmcv")
    scale = np.abs(quads - quads[:, :1]).max()
    corners = shapely.multipoints((quads - boxes[:, None, :2]) / scale)
    least = shapely.area(shapely.oriented_envelope(corners))
    np.testing.assert_allclose(boxes[:, 2] * boxes[:, 3] / scale**2, least, rtol=1e-6, atol=1e-12)
    local = (quads - boxes[:, None, :2]) @ [1, 1j] * np.exp(-1j * boxes[:, 4:])
    assert (boxes[:, 2:4] / 2 + 1e-9 * scale >= np.abs([local.real, local.imag]).max(2).T).all()


def test_a_row_that_is_not_finite_becomes_nan():
    for first, second in itertools.product(FORMATS, repeat=2):
        given = convert_boxes(rotated_boxes()[:3], "opencv", first)
        given.reshape(3, -1)[[0, 2], [-1, 0]] = np.nan, np.inf
        found = convert_boxes(given, first, second)
        assert np.isnan(found[::2]).all() and np.isfinite(found[1]).all()


@pytest.mark.triton
def test_tensors_agree_with_arrays():
    torch = pytest.importorskip("torch")
    quads = hard_quads("grid", 300, 1, np.random.default_rng(2))[:, 0]
    for first, second in itertools.product(FORMATS, repeat=2):
        given = torch.tensor(convert_boxes(quads, "quad", first), device=DEVICE, requires_grad=True)
        found = convert_boxes(given, first, second)
        assert (found.dtype, found.device, found.requires_grad) == (torch.float32, given.device, True)
        assert_close(found.detach().cpu(), convert_boxes(given.detach().cpu().numpy(), first, second), 1e-5)
        assert convert_boxes(given[:0].bfloat16(), first, second).shape == (0, *found.shape[1:])


def test_a_tensor_is_never_read_by_the_host():
    torch = pytest.importorskip("torch")
    with torch._subclasses.FakeTensorMode():
        found = convert_boxes(torch.empty(7, 4, 2), "quad", "mmcv")
    assert found.shape == (7, 5)


def test_bad_input_is_named():
    with pytest.raises(ValueError, match=r"to_fmt must be one of .*'mmcv'.* got 'xywhr'"):
        convert_boxes([[0, 0, 1, 1]], "xyxy", "xywhr")
    with pytest.raises(ValueError, match=r"boxes must have shape \(N, 5\), got \(1, 4\)"):
        convert_boxes([[0, 0, 1, 1]], "opencv", "quad")
