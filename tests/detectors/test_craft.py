"""postprocess_craft against EasyOCR's recorded boxes and the reference."""

import numpy as np
import pytest
import shapely

import quadnms
from quadnms import postprocess_craft
from quadnms._cli import main
from tools.masks import hard_masks
from tools.samples import DATA

MAPS = {path.stem: dict(np.load(path)) for path in sorted((DATA / "craft").glob("*.npz"))}


def ious(first, second):
    first, second = shapely.polygons(first), shapely.polygons(second)
    return shapely.area(shapely.intersection(first, second)) / shapely.area(shapely.union(first, second))


def one_word():
    region, affinity = np.zeros((2, 32, 64), np.float32)
    region[10:14, 10:14], region[10:14, 18:22], affinity[10:14, 13:19] = 0.75, 0.5, 0.5
    return region, affinity


@pytest.mark.parametrize("name", MAPS)
def test_gives_the_recorded_boxes_of_easyocr(name):
    page = MAPS[name]
    found = postprocess_craft(page["region"], page["affinity"])
    assert len(found) == len(page["boxes"])
    assert (ious(found.quads, 2 * page["boxes"]) >= 0.95).mean() >= 0.99
    np.testing.assert_array_equal(quadnms.order_corners(found.quads), found.quads)


def assert_agrees_with_the_reference(region, affinity, **options):
    found, expected = (
        postprocess_craft(region, affinity, **options),
        quadnms.reference.postprocess_craft(region, affinity, **options),
    )
    np.testing.assert_array_equal(found.scores, expected.scores)
    areas = [shapely.area(shapely.polygons(quads)) for quads in (found.quads, expected.quads)]
    np.testing.assert_allclose(*areas, rtol=1e-4)
    assert not len(found) or np.median(ious(found.quads, expected.quads)) > 0.9999


@pytest.mark.parametrize("name", ["plaque_curved", "poster_zh", "strip_1167x54"])
def test_agrees_with_the_reference(name):
    assert_agrees_with_the_reference(MAPS[name]["region"], MAPS[name]["affinity"])
    options = {"score_threshold": 0.3, "pixel_threshold": 0.6, "link_threshold": 0.2, "stride": 1}
    assert_agrees_with_the_reference(MAPS[name]["region"], MAPS[name]["affinity"], **options)


@pytest.mark.parametrize("name", ["ones", "spiral", "checkerboard", "comb", "diagonals"])
def test_hard_masks_agree_with_the_reference(name):
    mask = hard_masks(40, 67)[name]
    assert_agrees_with_the_reference(mask, mask * 0)
    assert_agrees_with_the_reference(mask * (np.arange(40)[:, None] % 13 < 2), mask)


def test_thresholds_and_stride():
    region, affinity = one_word()
    assert postprocess_craft(region, affinity, score_threshold=0.75).boxes.tolist() == [[16, 16, 46, 30]]
    assert len(postprocess_craft(region, affinity, score_threshold=0.76)) == 0
    assert postprocess_craft(region, affinity, link_threshold=0.5, score_threshold=0).scores.tolist() == [
        0.75,
        0.5,
    ]
    assert postprocess_craft(region, affinity, pixel_threshold=0.5, stride=1).boxes.tolist() == [
        [8, 8, 15, 15]
    ]
    assert len(postprocess_craft(region * 0, affinity, score_threshold=0)) == 0


def test_batches_dtypes_and_strides():
    region, affinity = one_word()
    output = np.stack([np.stack([region, affinity], 2) * gain for gain in (1, 0, 1.5)])
    transform = quadnms.Transform.from_sizes([(64, 128), (9, 9), (128, 256)], (64, 128))
    for dtype in (np.float16, np.float32, np.float64, ">f4"):
        found = postprocess_craft(*np.moveaxis(output.astype(dtype), 3, 0), transform=transform)
        assert found.boxes.tolist() == [[16, 16, 46, 30], [32, 32, 92, 60]]
        assert (found.scores.tolist(), found.image_ids.tolist(), found.n_images) == ([0.75, 1.125], [0, 2], 3)
        assert found.quads.dtype == found.scores.dtype == (np.float64 if dtype is np.float64 else np.float32)


@pytest.mark.parametrize("shape", [(1, 1), (0, 8), (8, 0), (0, 8, 8), (2, 8, 8)])
def test_empty_maps(shape):
    found = postprocess_craft(np.zeros(shape), np.zeros(shape))
    assert (found.quads.shape, found.n_images) == ((0, 4, 2), shape[0] if len(shape) == 3 else 1)


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"region": np.zeros(5)}, ValueError, "region must have shape"),
        ({"affinity": np.zeros((64, 32))}, ValueError, "region's shape"),
        ({"affinity": np.where(one_word()[0], np.nan, 0)}, ValueError, "0.75 and nan in image 0 at row 10"),
        ({"region": np.full((32, 64), -np.inf, np.float16)}, ValueError, "must be finite"),
        ({"link_threshold": -1}, ValueError, "link_threshold"),
        ({"stride": 0}, ValueError, "stride"),
        ({"transform": (10, 10)}, TypeError, "transform"),
    ],
)
def test_bad_input(options, error, words):
    with pytest.raises(error, match=words):
        postprocess_craft(**(dict(zip(("region", "affinity"), one_word(), strict=True)) | options))


def test_the_command_line_runs_craft_maps(tmp_path):
    page, command = (
        MAPS["poster_zh"],
        ["run", str(DATA / "craft/poster_zh.npz"), "-o", str(tmp_path / "out.json")],
    )
    flags = [
        "--pixel-threshold",
        "0.5",
        "--link-threshold",
        "0.6",
        "--score-threshold",
        "0.8",
        "--craft-stride",
        "1",
    ]
    options = {"pixel_threshold": 0.5, "link_threshold": 0.6, "score_threshold": 0.8, "stride": 1}
    for arguments, given in [([], {}), (flags, options)]:
        assert main([*command, *arguments]) == 0
        (written,) = quadnms.io.read(tmp_path / "out.json")
        np.testing.assert_allclose(
            written.quads, postprocess_craft(page["region"], page["affinity"], **given).quads, 1e-6
        )
