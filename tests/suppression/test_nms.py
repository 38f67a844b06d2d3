import numpy as np
import pytest

import quadnms
from quadnms import reference
from tools.samples import PAGES, candidates, random_boxes, rectangles, upright


def torchvision_nms(boxes, scores, threshold):
    torch, vision = pytest.importorskip("torch"), pytest.importorskip("torchvision")
    return vision.ops.nms(torch.tensor(boxes), torch.tensor(scores), threshold).numpy()


@pytest.mark.parametrize("n_boxes", [0, 1, 33, 100, 1000, 5000])
def test_random_boxes_match_torchvision(ops, n_boxes):
    boxes, scores = random_boxes(n_boxes, side=10 * n_boxes**0.5)
    kept = ops.box_nms(boxes, scores, iou_threshold=0.3)
    np.testing.assert_array_equal(kept, torchvision_nms(boxes, scores, 0.3))
    assert kept.dtype == np.int64


@pytest.mark.parametrize("page", PAGES)
def test_real_boxes_match_torchvision(ops, page):
    quads, scores = (part[: 1500 if ops.on_ptx else None] for part in candidates(page))
    boxes = upright(quads)
    np.testing.assert_array_equal(ops.box_nms(boxes, scores), torchvision_nms(boxes, scores, 0.5))


@pytest.mark.parametrize("page", ["page_rotated", "poster"])
def test_real_quads_match_shapely(ops, page):
    quads, scores = (part[:2000] for part in candidates(page))
    expected = reference.quad_nms(quads, scores, iou_threshold=0.3)
    np.testing.assert_array_equal(ops.quad_nms(quads, scores, iou_threshold=0.3), expected)


@pytest.mark.parametrize(
    "options",
    [
        {"fmt": "xywh", "score_threshold": 0.0},
        {"fmt": "cxcywh", "metric": "ios"},
        {"max_output": 5},
        {"max_output": 0},
        {"groups": np.arange(50) % 3 - 1, "max_output": 4, "iou_threshold": 0.1},
        {"groups": np.arange(50) // 9, "score_threshold": 0.25},
    ],
    ids=lambda options: "-".join(options),
)
def test_options_with_tied_and_negative_scores(ops, options):
    boxes, scores = random_boxes(50, side=80)
    scores = np.round(scores * 8 - 4) / 4  # holds both 0.0 and -0.0
    np.testing.assert_array_equal(
        ops.box_nms(boxes, scores, **options), reference.box_nms(boxes, scores, **options)
    )


def test_groups_across_threads(monkeypatch):
    boxes, scores = random_boxes(30_000, side=300)
    groups = np.random.default_rng(0).integers(0, 12, len(boxes))
    rows = [np.flatnonzero(groups == group) for group in range(12)]
    expected = np.sort(
        np.concatenate([part[torchvision_nms(boxes[part], scores[part], 0.5)] for part in rows])
    )
    monkeypatch.setattr(quadnms._core.settings, "_num_threads", 3)
    found = quadnms.box_nms(boxes, scores, groups=groups)
    np.testing.assert_array_equal(found, expected[np.argsort(-scores[expected], kind="stable")])


def test_float16_boxes_whose_area_overflows(ops):
    boxes = np.float16([[0, 0, 1000, 1000], [10, 10, 1000, 1000], [900, 900, 2000, 2000]])
    assert ops.box_nms(boxes, np.float16([0.9, 0.8, 0.7])).tolist() == [0, 2]


def test_an_overlap_at_the_threshold_survives(ops):
    boxes, scores = np.float32([[0, 0, 10, 10], [0, 0, 10, 3]]), np.float32([0.9, 0.8])
    assert ops.box_nms(boxes, scores, iou_threshold=0.3).tolist() == [0, 1]
    assert ops.box_nms(boxes, scores, iou_threshold=0.3 - 1e-8).tolist() == [0]


def test_groups_with_negative_coordinates_never_meet(ops):
    boxes = np.float32([[80, 80, 100, 100], [-20, -20, 3, 3]])
    assert ops.box_nms(boxes, np.float32([0.9, 0.8]), groups=np.array([0, 1])).tolist() == [0, 1]


def test_crossing_and_nested_quads_both_survive(ops):
    for quads in (rectangles(0, 0, 200, 4, [0.785, -0.785]), rectangles(0, 0, [100, 10], [100, 10])):
        assert ops.quad_nms(quads.astype(np.float32), np.float32([0.8, 0.9]), iou_threshold=0.1).tolist() == [
            1,
            0,
        ]


def test_a_float32_score_reaches_the_same_threshold(ops):
    assert ops.box_nms(np.float32([[0, 0, 1, 1]]), np.float32([0.7]), score_threshold=0.7).tolist() == [0]


def test_scores_that_differ_only_in_float64(ops):
    assert ops.box_nms(np.float32([[0, 0, 1, 1]] * 2), np.array([0.5, 0.5 + 1e-12])).tolist() == [1]


def test_quarter_turns_agree_with_upright_nms():
    boxes, scores = random_boxes(2000, side=400)
    quads = boxes[:, [0, 1, 2, 1, 2, 3, 0, 3]].reshape(-1, 4, 2)
    turned = quads[:, :, ::-1] * np.float32([-1, 1])
    np.testing.assert_array_equal(quadnms.quad_nms(turned, scores), quadnms.box_nms(boxes, scores))


def test_so_many_boxes_that_the_scan_goes_part_by_part():
    boxes, scores = random_boxes(40_000, side=12_000)
    scores = np.round(scores, 2)
    expected = reference.box_nms(boxes, scores, iou_threshold=0.2)
    np.testing.assert_array_equal(quadnms.box_nms(boxes, scores, iou_threshold=0.2), expected)


def test_a_speck_inside_a_page_is_not_above_a_threshold_of_one(ops):
    speck = [15.461785, 1802.01526, 15.752476, 1802.13306, 15.6697235, 1802.33728, 15.379034, 1802.21948]
    page = [-113.276436, 214.69043, 2026.2124, 1196.40369, 1189.55823, 3019.75928, -949.930664, 2038.04614]
    quads = np.float32([speck, page])
    for scores in (np.float32([1, 0]), np.float32([0, 1])):
        assert len(ops.quad_nms(quads, scores, iou_threshold=1, metric="ios")) == 2
        assert len(ops.quad_nms(quads, scores, iou_threshold=0.999999, metric="ios")) == 1
