import itertools

import cv2
import numpy as np
import pytest

import quadnms
from quadnms import reference
from tools.samples import DATA

NOISE = np.random.default_rng(0).integers(0, 256, (90, 120, 3), dtype=np.uint8)
SLANTED = np.array([[10.5, 20], [70, 12.25], [75, 40], [14, 38]], np.float32)


def box(x1, y1, x2, y2):
    return np.array([[x1, y1], [x2, y1], [x2, y2], [x1, y2]], np.float32)


def levels(crops, row):
    return crops.images[row, :, :, : crops.widths[row]].transpose(1, 2, 0) * 255


def warp_perspective(image, quad, width, height):
    matrix = cv2.getPerspectiveTransform(quad.astype(np.float32), box(0, 0, width, height))
    return cv2.warpPerspective(image, matrix, (int(width), height), borderMode=cv2.BORDER_REPLICATE)


def assert_like_reference(ops, image, quads, atol=2e-4, **options):
    crops, expected = ops.crop_quads(image, quads, **options), reference.crop_quads(image, quads, **options)
    for ours, theirs in zip(crops, expected, strict=True):
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=atol)
    return crops


# OpenCV 4 rounds positions to 1/32 of a pixel: up to 1/64 of the full range on each axis.
OPENCV_ROUNDING = 0.6 if int(cv2.__version__.split(".")[0]) >= 5 else 0.6 + 2 * 255 / 64


@pytest.mark.parametrize("page", ["page_skewed", "page_rotated", "page_small_print"])
def test_a_real_page_agrees_with_opencv(ops, page):
    image, quads = cv2.imread(str(DATA / f"images/{page}.jpg")), np.load(DATA / f"east/{page}.npz")["truth"]
    quads = quads[::10] if ops.on_ptx else quads
    crops = ops.crop_quads(image, quads)
    assert crops.images.shape == (len(quads), 3, 48, crops.widths.max())
    for row, (quad, width) in enumerate(zip(quads, crops.widths, strict=True)):
        assert abs(width - 48 * np.linalg.norm(quad[1] - quad[0]) / np.linalg.norm(quad[3] - quad[0])) < 0.51
        assert np.abs(levels(crops, row) - warp_perspective(image, quad, width, 48)).max() < OPENCV_ROUNDING
        assert not crops.images[row, :, :, width:].any()


def test_perspective_and_borders_agree_with_opencv(ops):
    quads = np.stack([SLANTED, SLANTED - 25, SLANTED + 65, SLANTED + 500, box(-50, -50, 200, 150)])
    crops = ops.crop_quads(NOISE, quads, height=16)
    for row, quad in enumerate(quads):
        expected = warp_perspective(NOISE, quad, crops.widths[row], 16)
        assert np.abs(levels(crops, row) - expected).max() < OPENCV_ROUNDING


def test_scale_one_is_a_slice_and_turning_is_rot90(ops):
    quads = np.stack([box(5, 7, 40, 23), box(50, 3, 66, 27), box(50, 3, 66, 26)])
    crops = ops.crop_quads(NOISE, quads, height=16, turn_ratio=1.5)
    assert crops.turned.tolist() == [False, True, False]
    np.testing.assert_allclose(levels(crops, 0), NOISE[7:23, 5:40], atol=0.01)
    np.testing.assert_allclose(levels(crops, 1), np.rot90(NOISE[3:27, 50:66]), atol=0.01)
    assert not ops.crop_quads(NOISE, quads, height=8).turned.any()


def test_only_the_first_corner_matters(ops):
    quads = np.stack([SLANTED[[0, *order]] for order in itertools.permutations([1, 2, 3])])
    crops = ops.crop_quads(NOISE, quads, height=8)
    assert crops.widths[0] > 8
    assert (crops.images == crops.images[0]).all()


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int16])
def test_random_quads(ops, dtype):
    """Convex, concave and self-crossing, in and out of the image."""
    quads = np.random.default_rng(1).uniform(-20, 140, (100 if ops.on_ptx else 500, 8)).astype(dtype)
    assert_like_reference(ops, NOISE, quads, height=7, turn_ratio=1.2, atol=1e-3)


def test_many_quads_get_their_widths(ops):
    quads = np.zeros((130, 4, 2), np.float32)  # more than one block of the Triton plan
    quads[3], quads[129] = box(0, 0, 30, 10), box(0, 0, 50, 10)
    crops = assert_like_reference(ops, NOISE[..., 0], quads, height=2)
    assert crops.images.shape == (130, 3, 2, 10)


def test_degenerate_quads(ops):
    quads = [
        [[5, 5]] * 4,
        [[0, 9], [100, 9], [100, 9], [0, 9]],
        [[0, 0], [10, 10], [30, 30], [20, 20]],
        [[0, 9], [100, 9], [100, 9.01], [0, 9.01]],
        [[10, 10], [50, 10], [30, 30], [30, 30]],  # triangles and a dart have something in them
        [[10, 10], [30, 10], [50, 10], [10, 30]],
        [[10, 10], [50, 10], [20, 15], [10, 40]],
    ]
    crops = assert_like_reference(ops, NOISE, np.array(quads, np.float32), height=8)
    assert (crops.widths > 0).tolist() == [False] * 4 + [True] * 3
    assert not crops.images[:4].any()


def test_far_and_huge_quads_read_the_border(ops):
    quads = np.stack([box(1e30, 1e30, 2e30, 2e30), box(-3e38, -3e38, -1e38, -1e38)])
    crops = ops.crop_quads(NOISE, quads, height=4)
    np.testing.assert_allclose(levels(crops, 0), np.broadcast_to(NOISE[-1, -1], (4, 4, 3)), atol=1e-3)
    np.testing.assert_allclose(levels(crops, 1), np.broadcast_to(NOISE[0, 0], (4, 4, 3)), atol=1e-3)


def test_precision_holds_far_from_the_origin(ops):
    strip = np.random.default_rng(2).integers(0, 256, (50, 200_100), dtype=np.uint8)
    assert_like_reference(ops, strip, SLANTED[None] + [200_000.3, 0], height=8)


@pytest.mark.parametrize(
    "options",
    [
        {"mean": 0.5, "std": 0.5, "min_width": 140},
        {"bgr": True, "mean": (0.1, 0.2, 0.3), "std": (1, 2, 3), "pad_value": (255, 0, 9)},
        {"min_width": 12, "max_width": 12, "squeeze": True},
        {"dtype": "float16", "atol": 2**-11},
    ],
)
def test_options(ops, options):
    quads = np.stack([SLANTED, box(3, 3, 9, 30)])
    for image in (NOISE, NOISE[..., 1], NOISE[:1, :1]):
        assert_like_reference(ops, image, quads, height=8, **options)


def test_a_pp_ocr_batch_is_close_to_rapidocrs():
    process = pytest.importorskip("rapidocr.utils.process_img")
    image = cv2.imread(str(DATA / "images/page_skewed.jpg"))
    quads = np.load(DATA / "db/page_skewed.npz")["rapidocr_quads"].astype(np.float32)
    crops = quadnms.crop_quads(image, quads, mean=0.5, std=0.5, min_width=320, turn_ratio=1.5)
    for quad, crop, width in zip(quads, crops.images, crops.widths, strict=True):
        theirs = process.get_rotate_crop_image(image, quad)
        # RapidOCR truncates the crop's sides to whole pixels, and is bicubic.
        assert width == pytest.approx(48 * theirs.shape[1] / theirs.shape[0], rel=1 / min(theirs.shape[:2]))
        # Enlarged from the corner, as one warp does: cv2.resize would shift it by a fraction of a pixel.
        theirs = warp_perspective(theirs, box(0, 0, *theirs.shape[1::-1]), width, 48)
        theirs = theirs.transpose(2, 0, 1) / 127.5 - 1
        assert np.abs(crop[:, :, :width] - theirs).mean() < 0.05


def test_a_wide_crop_is_never_squeezed_unasked(ops):
    quads = np.stack([box(0, 0, 10, 10), box(0, 0, 50, 10)])
    assert ops.crop_quads(NOISE, quads, height=8, max_width=40).widths.tolist() == [8, 40]
    with pytest.raises(ValueError, match="row 1 gives a crop wider than max_width, 39"):
        ops.crop_quads(NOISE, quads, height=8, max_width=39)
    with pytest.raises(ValueError, match="past the limit"):
        ops.crop_quads(NOISE, box(0, 0, 1e7, 1)[None])


@pytest.mark.parametrize("wrong", [np.nan, np.inf])
def test_non_finite_quads(ops, wrong):
    quads = np.stack([SLANTED, SLANTED, SLANTED])
    quads[1, 2, 0] = wrong
    with pytest.raises(ValueError, match="in row 1"):
        ops.crop_quads(NOISE, quads)
    crops = assert_like_reference(ops, NOISE, quads, height=8, on_invalid="drop")
    assert (crops.widths > 0).tolist() == [True, False, True]


def test_no_quads(ops):
    crops = assert_like_reference(ops, NOISE, np.empty((0, 4, 2), np.float32), min_width=320)
    assert crops.images.shape == (0, 3, 48, 320)


def test_tensors_stay_tensors():
    torch = pytest.importorskip("torch")
    crops = quadnms.crop_quads(torch.from_numpy(NOISE), torch.tensor(SLANTED[None], requires_grad=True))
    assert [part.dtype for part in crops] == [torch.float32, torch.int64, torch.bool]
    np.testing.assert_array_equal(crops.images, quadnms.crop_quads(NOISE, SLANTED[None]).images)


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"image": NOISE[None]}, ValueError, r"image must have shape \(H, W\) or"),
        ({"image": NOISE / 255}, TypeError, "image must hold uint8"),
        ({"quads": SLANTED}, ValueError, "quads must have shape"),
        ({"height": 0}, ValueError, "height must be at least 1"),
        ({"height": 10**6}, ValueError, "past the limit"),
        ({"min_width": 9, "max_width": 8}, ValueError, "max_width must be at least 9"),
        ({"squeeze": True}, ValueError, "needs max_width"),
        ({"turn_ratio": True}, TypeError, "turn_ratio must be a number"),
        ({"on_invalid": "skip"}, ValueError, "on_invalid must be one of"),
    ],
)
def test_bad_input(options, error, words):
    with pytest.raises(error, match=words):
        quadnms.crop_quads(**{"image": NOISE, "quads": SLANTED[None], **options})
