"""postprocess_db against RapidOCR, docTR, OpenCV and the reference."""

import cv2
import numpy as np
import pytest
import shapely

import quadnms
import quadnms.reference
from quadnms import postprocess_db
from tests.backends import DEVICE
from tests.same import VALUES, assert_same
from tools.samples import DATA

MAPS = {path.stem: dict(np.load(path)) for path in sorted((DATA / "db").glob("*.npz"))}
PRESETS = ["paddleocr", "rapidocr", "doctr"]


def match(expected, found):
    """For each expected quad, the best IoU among those found and that one's row."""
    first, second = shapely.polygons(np.asarray(expected))[:, None], shapely.polygons(found)[None]
    shared = shapely.area(shapely.intersection(first, second))
    iou = shared / (shapely.area(first) + shapely.area(second) - shared)
    return iou.max(1), iou.argmax(1)


def turned(prob, degrees):
    matrix = cv2.getRotationMatrix2D((400, 400), degrees, 0.8)
    return cv2.warpAffine(prob.astype(np.float32), matrix, prob.shape[::-1])


def two_boxes():
    prob = np.zeros((64, 128), np.float32)
    prob[10:20, 30:90], prob[40:52, 10:60] = 0.75, 0.875
    return prob


@pytest.mark.parametrize("name", MAPS)
def test_gives_the_recorded_boxes_and_scores_of_rapidocr(name):
    page = MAPS[name]
    found = postprocess_db(page["prob"], preset="rapidocr", image_size=page["image_hw"])
    iou, rows = match(page["rapidocr_quads"], found.quads)
    assert sorted(rows) == list(range(len(found)))
    assert iou.min() >= 0.9
    np.testing.assert_allclose(found.scores[rows], page["rapidocr_scores"], atol=0.01)
    assert np.median(abs(found.scores[rows] - page["rapidocr_scores"])) < 1e-6


@pytest.mark.parametrize("degrees", [0, 2, -20])
def test_agrees_with_rapidocr_on_other_maps(degrees):
    peer = pytest.importorskip("rapidocr.ch_ppocr_det.utils").DBPostProcess(0.3, 0.5, 9999, 1.6, "fast", True)
    ious, n_found = [], 0
    for page in MAPS.values():
        prob = turned(page["prob"], degrees)[None, None]
        found = postprocess_db(prob, preset="rapidocr", image_size=page["image_hw"])
        ious += list(match(peer(prob, page["image_hw"])[0], found.quads)[0])
        n_found += len(found)
    assert (np.array(ious) >= 0.9).sum() >= 0.99 * max(len(ious), n_found)


def test_a_slanted_blob_cut_by_the_border_has_the_score_of_rapidocr():
    corners = np.int32([[3, 68], [0, 65], [88, -18], [91, -15]])
    found = postprocess_db(cv2.fillPoly(np.zeros((320, 320), np.float32), [corners], 0.63), preset="rapidocr")
    assert found.scores.tolist() == pytest.approx([0.5192971], abs=1e-6)


@pytest.mark.parametrize("name", MAPS)
def test_gives_the_recorded_boxes_and_scores_of_paddlex(name):
    page, recorded = MAPS[name], np.load(DATA / "db_paddlex.npz")
    found = postprocess_db(page["prob"], image_size=page["image_hw"])
    iou, rows = match(recorded[f"{name}_quads"], found.quads)
    assert sorted(rows) == list(range(len(found)))
    assert iou.min() > 1 - 1e-9
    np.testing.assert_allclose(found.scores[rows], recorded[f"{name}_scores"], atol=1e-3)


def test_only_rapidocr_drops_what_is_small_in_the_source():
    assert len(postprocess_db(two_boxes(), image_size=(8, 16))) == 2
    assert len(postprocess_db(two_boxes(), image_size=(8, 16), preset="rapidocr")) == 0


@pytest.mark.parametrize("upright", [True, False])
def test_agrees_with_doctr(upright):
    base = pytest.importorskip("doctr.models.detection.differentiable_binarization.base")
    ious = []
    for page in MAPS.values():
        prob = page["prob"].astype(np.float32)[None, :, :, None]
        rows = base.DBPostProcessor(assume_straight_pages=upright)(prob)[0][0]
        quads = rows[:, [0, 1, 2, 1, 2, 3, 0, 3]].reshape(-1, 4, 2) if upright else rows[:, :4]
        found = postprocess_db(prob, preset="doctr", upright=upright)
        assert len(found) == len(rows)
        iou, ours = match(quads * prob.shape[2:0:-1], found.quads)
        np.testing.assert_allclose(found.scores[ours], rows.reshape(len(rows), -1)[:, -1], atol=1e-3)
        ious += list(iou)
    assert min(ious) > (0.9999 if upright else 0.9)


@pytest.mark.parametrize("name", ["journal", "receipt", "curved"])
def test_agrees_with_the_reference(name):
    found, expected = postprocess_db(MAPS[name]["prob"]), quadnms.reference.postprocess_db(MAPS[name]["prob"])
    assert len(found) == len(expected)
    np.testing.assert_allclose(found.scores, expected.scores, atol=0.01)
    assert abs(found.boxes - expected.boxes).max() <= 2


@pytest.mark.parametrize("preset", PRESETS)
def test_no_cap_and_scores_stay_with_their_boxes(preset):
    levels = np.random.default_rng(0).uniform(0.8, 1, (40, 30)).astype(np.float32)
    prob = np.kron(levels, np.pad(np.ones((10, 20), np.float32), 6))
    found = postprocess_db(prob, preset=preset, score_mode="blob", dilation=False)
    assert len(found) == 1200
    columns, rows = (found.quads.mean(1) // (32, 22)).astype(int).T
    np.testing.assert_allclose(found.scores, levels[rows, columns], atol=1e-6)
    assert len(postprocess_db(prob, preset=preset)) == 1200


@pytest.mark.parametrize("preset", PRESETS)
def test_empty_full_and_tiny(preset):
    for shape, n_images in [((32, 48), 1), ((0, 1, 32, 48), 0), ((2, 1, 0, 48), 2), ((1, 1), 1)]:
        found = postprocess_db(np.zeros(shape), preset=preset)
        assert (found.quads.shape, found.scores.shape, found.n_images) == ((0, 4, 2), (0,), n_images)
    full = postprocess_db(np.ones((32, 64)), preset=preset)
    assert full.boxes.tolist() == [[0, 0, 63, 31] if preset == "rapidocr" else [0, 0, 64, 32]]
    assert full.scores.tolist() == [1]
    dots = np.zeros((32, 48), np.float32)
    dots[::4, ::4] = 1
    assert len(postprocess_db(dots, preset=preset)) == 0


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("unclip_ratio", [0, 1.5, 100])
def test_noise_with_every_filter_off_stays_in_the_image(preset, unclip_ratio):
    prob = np.random.default_rng(1).random((90, 70), np.float32)
    options = {"score_threshold": 0, "min_size": 0, "opening": False, "dilation": False, "upright": False}
    found = postprocess_db(prob, preset=preset, pixel_threshold=0.7, unclip_ratio=unclip_ratio, **options)
    assert len(found) > 20
    assert (found.quads >= 0).all() and (found.quads <= (70, 90)).all()
    assert (found.scores > 0).all() and (found.scores < 1).all()


def test_a_ring_is_one_box_and_hides_nothing():
    prob = np.zeros((200, 200), np.float32)
    prob[50:150, 50:150], prob[80:120, 80:120], prob[95:105, 90:110] = 1, 0, 1
    assert postprocess_db(prob).scores.tolist() == pytest.approx([0.86, 1])
    assert postprocess_db(prob, score_mode="blob").scores.tolist() == [1, 1]


def test_blobs_on_the_border():
    prob = np.zeros((64, 128), np.float32)
    prob[:11, :21] = prob[-11:, -21:] = 1
    assert postprocess_db(prob).boxes.tolist() == [[0, 0, 25, 15], [102, 48, 128, 64]]


@pytest.mark.parametrize("degrees", [-85, -44, -10, 0, 30, 46, 90])
def test_corners_run_clockwise_from_the_top_left(degrees):
    corners = np.rint(cv2.boxPoints(((150, 150), (160, 24), degrees))).astype(np.int32)
    (quad,) = postprocess_db(cv2.fillPoly(np.zeros((300, 300), np.float32), [corners], 1)).quads
    top, right = quad[1] - quad[0], quad[2] - quad[1]
    assert top[0] > abs(top[1]) and right[1] > abs(right[0])


@pytest.mark.parametrize("degrees", [-50, -65, -80])
def test_a_steeply_rising_line_starts_at_its_lower_end(degrees):
    corners = np.rint(cv2.boxPoints(((150, 150), (240, 12), degrees))).astype(np.int32)
    prob = cv2.fillPoly(np.zeros((300, 300), np.float32), [corners], 1)
    for preset in ("paddleocr", "rapidocr"):
        (quad,) = postprocess_db(prob, preset=preset).quads
        assert np.degrees(np.arctan2(*(quad[1] - quad[0])[::-1])) == pytest.approx(degrees, abs=1)


def test_settings_override_the_preset():
    prob = two_boxes()
    assert len(postprocess_db(prob, score_threshold=0.875)) == 1
    assert len(postprocess_db(prob, pixel_threshold=0.75)) == 1
    assert len(postprocess_db(prob, pixel_threshold=0.75, preset="doctr")) == 2
    assert len(postprocess_db(prob, min_size=10)) == 1
    assert postprocess_db(prob, unclip_ratio=0).boxes.tolist() == [[30, 10, 89, 19], [10, 40, 59, 51]]
    same = postprocess_db(prob, score_threshold=0.5, unclip_ratio=1.6, dilation=True)
    assert_same(same, postprocess_db(prob, preset="rapidocr"), VALUES)


def test_layouts_dtypes_and_strides():
    prob = two_boxes()
    expected = postprocess_db(prob)
    frozen = np.broadcast_to(prob, prob.shape)
    for form in (
        prob[None],
        prob[..., None],
        prob[None, None],
        prob[None, ..., None],
        prob.T.copy().T,
        frozen,
    ):
        assert_same(postprocess_db(form), expected, VALUES)
    assert_same(postprocess_db(prob.astype(np.float16)), expected, VALUES)
    assert postprocess_db(prob.tolist()).quads.dtype == np.float64
    np.testing.assert_array_equal(postprocess_db(prob > 0).quads, expected.quads)
    classes = np.stack([prob * 0, prob])
    for form, layout in [
        (classes[None], None),
        (np.moveaxis(classes, 0, 2)[None], None),
        (classes, "channels_first"),
    ]:
        found = postprocess_db(form, layout=layout)
        assert (found.class_ids.tolist(), found.image_ids.tolist()) == ([1, 1], [0, 0])


@pytest.mark.parametrize("n_threads", [1, 3])
def test_a_batch_is_its_images_one_by_one(n_threads, monkeypatch):
    monkeypatch.setattr("quadnms._core.settings._num_threads", n_threads)
    prob = MAPS["receipt"]["prob"]
    batch, sizes = np.stack([prob, prob * 0, prob.T, prob * 0]), [(348, 348), (9, 9), (1000, 500), (9, 9)]
    for found, one, size in zip(
        postprocess_db(batch, image_size=sizes).per_image(), batch, sizes, strict=True
    ):
        np.testing.assert_array_equal(found.quads, postprocess_db(one, image_size=size).quads)


@pytest.mark.parametrize("input_size", [(64, 128), (128, 256)])
def test_transform_maps_to_the_source_and_drops_the_padding(input_size):
    transform = quadnms.Transform.for_letterbox((128, 512), input_size)
    prob = np.zeros((64, 128), np.float32)
    prob[2:8, 10:50] = prob[20:31, 30:91] = 1
    found = postprocess_db(prob, transform=transform, unclip_ratio=0)
    assert found.boxes.tolist() == [[120, 16, 360, 56]]


@pytest.mark.triton
def test_tensors_come_back_on_their_device():
    import torch

    found = postprocess_db(torch.tensor(two_boxes(), dtype=torch.bfloat16, device=DEVICE, requires_grad=True))
    assert found.quads.device.type == found.image_ids.device.type == DEVICE
    assert found.quads.tolist() == postprocess_db(two_boxes()).quads.tolist()


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"prob": np.zeros(5)}, ValueError, "prob must have shape"),
        ({"prob": np.zeros((1, 20, 20, 20))}, ValueError, "layout="),
        ({"prob": two_boxes() * 8 - 4}, ValueError, "logits"),
        ({"prob": two_boxes() * 255}, ValueError, "row 10, column 30"),
        ({"prob": np.full((2, 9, 9), np.nan)}, ValueError, "got nan in image"),
        ({"preset": "craft"}, ValueError, "'rapidocr'"),
        ({"score_threshold": 2}, ValueError, "score_threshold"),
        ({"unclip_ratio": -1}, ValueError, "unclip_ratio"),
        ({"dilation": "no"}, TypeError, "dilation"),
        ({"score_mode": "fast"}, ValueError, "'box', 'blob'"),
        ({"image_size": (10, 10, 3)}, ValueError, "image_size"),
        ({"image_size": (0, 10)}, ValueError, "image_size"),
        ({"transform": (10, 10)}, TypeError, "transform"),
        ({"transform": quadnms.Transform.for_letterbox([(9, 9)] * 2, 64)}, ValueError, "one of 2"),
        (
            {"transform": quadnms.Transform.for_letterbox((9, 9), 64), "image_size": (9, 9)},
            ValueError,
            "both",
        ),
    ],
)
def test_bad_input(options, error, words):
    with pytest.raises(error, match=words):
        postprocess_db(**{"prob": two_boxes(), **options})


@pytest.mark.parametrize("image_size", [(200, 600), (600, 200)])
def test_corners_start_at_the_top_left_of_a_stretched_image(image_size):
    for degrees in range(-80, 90, 10):
        blob = np.int32(cv2.boxPoints(((100, 100), (80, 14), degrees)))
        prob = cv2.fillPoly(np.zeros((200, 200), np.uint8), [blob], 1)
        (quad,) = postprocess_db(prob, preset="doctr", upright=False, image_size=image_size).quads
        np.testing.assert_array_equal(quadnms.order_corners([quad])[0], quad)
