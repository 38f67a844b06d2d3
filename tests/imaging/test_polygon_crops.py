"""crop_polygons, on bands whose true centre line is known, and against crop_quads."""

import cv2
import numpy as np
import pytest
import shapely

import quadnms
from quadnms._detectors.db_polygons import postprocess_db_polygons
from quadnms._imaging.polygon_crops import crop_polygons
from tools.curved import arc, as_points, band
from tools.samples import rectangles

#: Each pixel holds its own x and y, so a crop tells where it was sampled.
PLACES = np.dstack([*np.indices((256, 256))[::-1], np.zeros((256, 256))]).astype(np.uint8)
NOISE = np.random.default_rng(0).integers(256, size=(256, 256, 3), dtype=np.uint8)
MIDDLE, STEPS = 128 + 128j, np.linspace(-100, 100, 90)
WAVE = STEPS + 14j * np.sin(STEPS / 20)
#: Each runs the way that it is read by default.
PATHS = {
    "arch": arc(MIDDLE, 100, 200, 340),
    "smile": arc(MIDDLE, 100, 170, 10),
    "tight arch": arc(MIDDLE, 36, 180, 360),
    "wave": MIDDLE + WAVE,
    "rising wave": MIDDLE + WAVE * np.exp(-1j),
    "vertical": arc(MIDDLE, 100, -60, 60),
    "seal": arc(MIDDLE, 100, 140, 400),
    "seal upside down": arc(MIDDLE, 100, -40, 220),
    "ring": arc(MIDDLE, 100, 90.2, 449.8),
    "spiral": MIDDLE + arc(0, 1, 0, 600) * np.linspace(50, 110, 90),
}


def sampled(outline, **options):
    """The point x + iy that each pixel of a crop comes from."""
    x, y, _ = 255 * crop_polygons(PLACES, [outline], height=16, **options).images[0]
    return x + 1j * y


def assert_follows(found, path, height, tolerance=0.12):
    lengths = np.append(0, abs(np.diff(path)).cumsum())
    columns = np.arange(found.shape[1]) * lengths[-1] / found.shape[1]
    top, bottom = np.split(band(path, height) @ (1, 1j), 2)
    top, bottom = np.interp(columns, lengths, top), np.interp(columns, lengths, bottom[::-1])
    expected = top + (bottom - top) * np.arange(16)[:, None] / 16
    assert found.shape[1] == pytest.approx(16 * lengths[-1] / np.mean(height), rel=0.05)
    errors = abs(found - expected) / np.mean(height)
    assert errors.mean() < tolerance / 2 and errors[:, 8:-8].max() < 2 * tolerance
    assert (
        errors.max() < 3 * tolerance
    )  # the ridge stops half a height from each end, and the rest is a guess


@pytest.mark.parametrize("name", PATHS)
def test_follows_the_centre_line(name):
    outline = band(PATHS[name], 20)
    for same in (outline, outline[::-1], np.roll(outline, 37, 0)):
        assert_follows(sampled(same), PATHS[name], 20)
    assert crop_polygons(PLACES, [outline]).turned.tolist() == [name == "vertical"]


@pytest.mark.parametrize("name", PATHS)
def test_a_label_starts_at_its_first_point(name):
    for path in (PATHS[name], PATHS[name][::-1]):
        assert_follows(sampled(band(path, 20), start="first_point"), path, 20)


def test_a_label_of_few_points():
    path = PATHS["arch"]
    assert_follows(sampled(band(path[np.linspace(0, 89, 7).round().astype(int)], 24)), path, 24, 0.2)


@pytest.mark.parametrize(
    ("at", "detour"),
    [
        (45, [(0, 0), (0, -15)]),
        (0, [(0, 0), (0, 15)]),
        (45, [(12, 0), (12, -8), (-12, -8), (-12, 0)]),
    ],
    ids=["spike", "spike at an end", "loop"],
)
def test_a_spike_or_a_stray_loop_is_passed_over(at, detour):
    outline = np.roll(band(PATHS["arch"], 20), -at, 0)
    outline = np.vstack([outline[0] + detour, outline, outline[0]])
    for first in range(len(detour) + 1):
        assert_follows(sampled(np.roll(outline, -first, 0)), PATHS["arch"], 20)


@pytest.mark.parametrize("edge", range(50, 110, 8))
def test_an_arc_that_leaves_the_image_is_cropped_as_its_visible_part(edge):
    outline = band(PATHS["arch"], 20)
    clipped = np.maximum(outline, (edge, 0))  # point by point, as a detector's polygons are
    visible = shapely.clip_by_rect(shapely.Polygon(outline), edge, 0, 256, 256)
    found, expected = sampled(clipped), sampled(shapely.get_coordinates(visible))
    assert found.shape[1] == pytest.approx(expected.shape[1], rel=0.03)
    assert abs(abs(found[8, 32:] - MIDDLE) - 100).max() < 2  # past the wedge that the edge cuts


def test_follows_text_in_perspective():
    heights = np.linspace(14, 30, 90)
    assert_follows(sampled(band(PATHS["arch"], heights)), PATHS["arch"], heights, 0.2)


def test_a_bulge_inside_an_arc_is_left_out():
    bulge = 24 * np.exp(-((STEPS / 30) ** 2))
    inner = MIDDLE + arc(0, 1, 340, 200) * (90 - bulge)
    outline = as_points(np.concatenate([arc(MIDDLE, 110, 200, 340), inner]))
    assert abs(abs(sampled(outline)[8] - MIDDLE) - 100).max() < 4


def test_a_detected_ring_is_unrolled():
    prob = cv2.circle(np.zeros((256, 256), np.float32), (128, 128), 90, 0.9, 14)
    (outline,) = postprocess_db_polygons(prob).outlines()
    found = sampled(outline) - MIDDLE
    assert abs(abs(found[8]) - 90).max() < 4 and (abs(found[0]) > abs(found[-1])).all()
    assert np.degrees(np.angle(found[8, 1:] / found[8, :-1]).sum()) == pytest.approx(357, abs=4)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"height": 17, "turn_ratio": 1.5, "bgr": True, "mean": 0.5, "std": (1, 2, 3), "pad_value": 9},
        {"min_width": 50, "max_width": 50, "squeeze": True, "dtype": "float16"},
    ],
)
def test_quads_come_out_as_from_crop_quads(options):
    quads = rectangles(128, 128, [100, 20, 60], [20, 90, 30], [0.1, 0.0, 3.0])
    quads += np.random.default_rng(0).normal(0, 3, quads.shape)
    expected = quadnms.crop_quads(NOISE, quads, **options)
    for found, wanted in zip(crop_polygons(NOISE, quads, **options), expected, strict=True):
        np.testing.assert_array_equal(found, wanted, strict=True)


@pytest.mark.parametrize("size", [(200, 12), (90, 30), (40, 30), (30, 30)])
@pytest.mark.parametrize("degrees", [0, 7, -40, 60, -70, 180])
def test_a_straight_line_comes_out_as_from_crop_quads(size, degrees):
    (quad,) = rectangles(128, 128, *size, np.radians(degrees))
    outline = np.concatenate([np.linspace(quad[0], quad[1], 7), np.linspace(quad[2], quad[3], 7)])
    expected = quadnms.crop_quads(NOISE, [quad]).images
    starts_left = abs(degrees) < (90 if size[0] > 2 * size[1] else 45)
    for start in ("first_point", "left")[: 1 + starts_left]:
        np.testing.assert_allclose(crop_polygons(NOISE, [outline], start=start).images, expected, atol=1e-3)


def test_a_mixed_batch_is_padded_and_coloured():
    outlines = [band(PATHS["ring"], 20), rectangles(99, 99, 50, 20)[0], band(PATHS["wave"], 20), [[5, 5]]]
    crops = crop_polygons(NOISE, outlines, bgr=True, mean=0.5, std=0.5, pad_value=255, dtype="float16")
    assert crops.widths[3] == 0 and crops.images.dtype == np.float16
    for image, width, outline in zip(crops.images, crops.widths, outlines, strict=True):
        alone = crop_polygons(NOISE, [outline]).images[0, ::-1, :, :width]
        np.testing.assert_allclose(image[..., :width], 2 * alone - 1, atol=1e-3)
        assert (image[..., width:] == 1).all()


def test_widths_are_limited():
    outlines = [band(PATHS["arch"], 20), band(PATHS["ring"], 20)]
    with pytest.raises(ValueError, match="polygons row 1 gives a crop wider than max_width, 700"):
        crop_polygons(NOISE, outlines, max_width=700)
    squeezed = sampled(outlines[1], max_width=60, squeeze=True)
    assert squeezed.shape == (16, 60) and abs(squeezed[8, 30] - (128 + 28j)) < 1


def test_any_outline_gives_pixels_of_the_image():
    rng = np.random.default_rng(0)
    tangles = [rng.integers(-50, 300, (size, 2)) for size in [1, 2, 3, 5, 6, 9, 30, 3000] * 8]
    arch = band(PATHS["arch"], 20)
    odd = [arch * 1e-200, arch * 1e140, arch + 1e9, arch.repeat(2, 0), np.tile(arch, (2, 1)), arch * (1, 0)]
    crops = crop_polygons(NOISE[:1, :, 0], tangles + odd, height=8, max_width=64, squeeze=True)
    assert ((crops.images >= 0) & (crops.images <= 1)).all()


def test_bad_input():
    arch = band(PATHS["arch"], 20)
    broken = np.vstack([arch, [np.nan, 0]])
    with pytest.raises(ValueError, match=r"polygons must be finite.*row 1"):
        crop_polygons(NOISE, [arch, broken])
    assert (crop_polygons(NOISE, [broken, arch], on_invalid="drop").widths > 0).tolist() == [False, True]
    with pytest.raises(ValueError, match="start"):
        crop_polygons(NOISE, [arch], start="top")
    assert crop_polygons(NOISE, [], min_width=5).images.shape == (0, 3, 48, 5)


def test_tensors_come_back():
    torch = pytest.importorskip("torch")
    arch = band(PATHS["arch"], 20)
    for outlines in ([torch.from_numpy(arch)], [arch.tolist()]):
        crops = crop_polygons(torch.from_numpy(NOISE), outlines)
        assert all(map(torch.is_tensor, crops))
        np.testing.assert_array_equal(crops.images, crop_polygons(NOISE, [arch]).images)
