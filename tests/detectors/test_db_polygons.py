"""postprocess_db_polygons, against PaddleX's stored polygons and on rings."""

import cv2
import numpy as np
import pytest
import shapely

import quadnms
from quadnms._detectors.db_polygons import postprocess_db_polygons
from tools import curved
from tools.masks import hard_masks


def ring(gap=0, at=90, radius=100, width=20):
    """A 320 x 320 map, with a gap of some degrees at an angle clockwise from +x."""
    y, x = np.ogrid[-160:160, -160:160]
    from_gap = abs((np.degrees(np.arctan2(y, x)) - at + 180) % 360 - 180)
    return ((abs(np.hypot(x, y) - radius) < width / 2) & (from_gap >= gap / 2)) * np.float32(0.9)


def slit_angle(outline):
    """Where the circle along a ring's middle leaves its polygon."""
    angles = np.arange(0, 360, 0.1)
    points = curved.as_points(160 + 160j + 100 * np.exp(1j * np.radians(angles)))
    outside = angles[~shapely.contains_xy(shapely.Polygon(outline), points)]
    return np.angle(np.exp(1j * np.radians(outside)).sum(), deg=True) % 360


@pytest.mark.parametrize("setting", curved.SETTINGS)
@pytest.mark.parametrize("name", curved.MAPS)
def test_matches_paddlex(name, setting):
    page = curved.stored(name)
    found = postprocess_db_polygons(page["prob"], image_size=page["image_hw"], **curved.SETTINGS[setting])
    iou = curved.overlaps(curved.paddlex_polygons(name, setting), found.outlines())
    assert iou.max(1).min() >= 0.9
    np.testing.assert_allclose(found.scores[iou.argmax(1)], page[f"{setting}_scores"], atol=3e-3)
    # PaddleX loses an arc in each of these, because growing it closes a small bay.
    assert len(found) == len(iou) + (setting == "seal" and name in ("arcs", "seal_en"))
    assert (found.points == found.points.round()).all()


@pytest.mark.parametrize("unclip_ratio", [0.5, 1.5, 2.5])
@pytest.mark.parametrize(("gap", "at"), [(0, 90), (2, 90), (2, 200), (10, 270), (10, 33), (40, 0)])
def test_a_ring_is_kept_as_a_band(gap, at, unclip_ratio):
    found = postprocess_db_polygons(ring(gap, at), unclip_ratio=unclip_ratio)
    (outline,) = found.outlines()
    polygon, half = shapely.Polygon(outline), 9.5 + unclip_ratio * 9.3
    annulus = shapely.Point(160, 160).buffer(100).exterior.buffer(half)
    assert polygon.is_valid and found.scores[0] > 0.8
    assert polygon.intersection(annulus).area / polygon.union(annulus).area > 0.9 - gap / 360
    assert abs((slit_angle(outline) - at + 180) % 360 - 180) < (2 if gap else 20)


def test_a_closed_ring_is_cut_where_it_is_weakest():
    prob = np.maximum(ring(6, 310), ring() / 2)
    (outline,) = postprocess_db_polygons(prob).outlines()
    assert abs(slit_angle(outline) - 310) < 4


def test_text_within_a_ring_is_apart_from_it():
    prob = ring()
    prob[152:168, 120:200] = 0.8
    outer, inner = curved.shapes(postprocess_db_polygons(prob, image_size=(100, 100)).outlines())
    assert outer.geom_type == "Polygon" and not outer.intersects(inner)


def test_a_small_hole_is_filled():
    prob = np.zeros((60, 200), np.float32)
    prob[20:40, 20:180] = 0.9
    plain = postprocess_db_polygons(prob)
    prob[28:32, 90:100] = 0
    holed = postprocess_db_polygons(prob)
    np.testing.assert_array_equal(holed.points, plain.points)
    assert holed.scores[0] == pytest.approx(0.9 * (1 - 40 / 3200))


def test_settings():
    prob = np.zeros((60, 200), np.float32)
    prob[20:40, 20:180], prob[50:53, 20:60] = 0.7, 0.9
    assert postprocess_db_polygons(prob, unclip_ratio=0).boxes.tolist() == [[20, 20, 179, 39]]
    assert postprocess_db_polygons(prob, unclip_ratio=0, dilation=True).boxes.tolist() == [[20, 20, 180, 40]]
    assert len(postprocess_db_polygons(prob, unclip_ratio=3)) == 2
    for option in ({"min_size": 20}, {"score_threshold": 0.8}, {"pixel_threshold": 0.8}):
        assert len(postprocess_db_polygons(prob, unclip_ratio=3, **option)) == 1


def test_a_batch_with_classes():
    maps = np.zeros((3, 2, 320, 320))
    maps[0, 1], maps[2, 0] = ring(90), ring(90).T
    found = postprocess_db_polygons(maps, image_size=[[320, 320], [5, 5], [640, 320]])
    assert (found.image_ids.tolist(), found.class_ids.tolist(), found.n_images) == ([0, 2], [1, 0], 3)
    assert found.points.dtype == found.scores.dtype == np.float64
    np.testing.assert_allclose(found.boxes[1], found.boxes[0, [1, 0, 3, 2]] * [1, 2, 1, 2], atol=3)


def test_a_letterbox_is_undone():
    transform = quadnms.Transform.for_letterbox([(400, 800)], 640)
    prob = np.zeros((320, 320), np.float32)
    prob[5:20, 40:200], prob[150:170, 40:200] = 0.9, 0.9  # the first lies in the padding
    expected = transform.boxes_to_source(2 * postprocess_db_polygons(prob, preset="doctr").boxes[1:])
    found = postprocess_db_polygons(prob, preset="doctr", transform=transform)
    np.testing.assert_allclose(found.boxes, expected, atol=1e-3)


def test_tensors_come_back():
    torch = pytest.importorskip("torch")
    found = postprocess_db_polygons(torch.from_numpy(ring()).half())
    assert found.points.dtype == torch.float32 and found.offsets.dtype == found.image_ids.dtype == torch.int64
    np.testing.assert_array_equal(found.points, postprocess_db_polygons(ring()).points)


@pytest.mark.parametrize("shape", [(0, 1, 9, 9), (2, 1, 0, 9), (2, 1, 1, 1), (2, 1, 40, 40)])
def test_nothing_found(shape):
    found = postprocess_db_polygons(np.zeros(shape, np.float32))
    assert found.points.shape == (0, 2) and found.offsets.tolist() == [0] and found.n_images == shape[0]


def test_logits_are_refused():
    maps = np.zeros((2, 1, 20, 20))
    maps[1, 0, 3, 4] = 7
    with pytest.raises(ValueError, match="got 7 in image 1 at row 3, column 4"):
        postprocess_db_polygons(maps)


def test_hard_masks_are_covered():
    blobs = cv2.GaussianBlur(np.random.default_rng(0).random((256, 256), np.float32), (0, 0), 3) > 0.5
    for prob in [*hard_masks(256, 256).values(), blobs]:
        found = postprocess_db_polygons(prob, score_threshold=0)
        assert ((found.points >= 0) & (found.points <= 256)).all() and (np.diff(found.offsets) >= 4).all()
    covered = shapely.contains_xy(shapely.union_all(curved.shapes(found.outlines())), *blobs.T.nonzero())
    assert covered.mean() > 0.97
