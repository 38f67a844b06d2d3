"""The CPU's masks, blobs, rectangles and filled quads, against OpenCV."""

import cv2
import numpy as np
import pytest

from quadnms.kernels.cpu.detectors.db_scores import mean_over_runs
from quadnms.kernels.cpu.masks.blobs import RUN, find_blobs, outlines
from quadnms.kernels.cpu.masks.fill import draw_line, fill_quads
from quadnms.kernels.cpu.masks.rectangles import as_quads, tightest_rectangles
from quadnms.kernels.cpu.masks.threshold import threshold
from tools.masks import hard_masks


def label(mask, **options):
    return find_blobs(threshold(mask, 0.5, (-1, 1)).bits, mask.shape[1], **options)


def assert_opencvs_components(labels, mask, diagonal):
    _, image, stats, _ = cv2.connectedComponentsWithStats(mask, connectivity=8 if diagonal else 4)
    numbers, firsts = np.unique(image, return_index=True)
    order = [number for number in numbers[np.argsort(firsts)] if number]
    painted = np.zeros(mask.shape, int)
    for row, first, last, blob in labels.runs.tolist():
        painted[row, first : last + 1] = order[blob]
    np.testing.assert_array_equal(painted, image)
    expected = [(x, y, x + w - 1, y + h - 1, area) for x, y, w, h, area in stats[order].tolist()]
    assert labels.blobs[["left", "top", "right", "bottom", "area"]].tolist() == expected


@pytest.mark.parametrize("width", [1, 7, 31, 32, 63, 64, 65, 128, 200])
@pytest.mark.parametrize(("opening", "dilation"), [(0, 0), (0, 1), (1, 0), (1, 1)])
@pytest.mark.parametrize("diagonal", [True, False])
def test_blobs_of_noise(width, opening, dilation, diagonal):
    mask = np.random.default_rng(width).random((25, width)) < (0.8 if opening else 0.1 if dilation else 0.5)
    labels = label(mask, diagonal=diagonal, opening=opening, dilation=dilation)
    mask = mask.astype(np.uint8)
    mask = cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((3, 3))) if opening else mask
    assert_opencvs_components(labels, cv2.dilate(mask, np.ones((2, 2))) if dilation else mask, diagonal)


@pytest.mark.parametrize("name", hard_masks(8, 8))
@pytest.mark.parametrize("diagonal", [True, False])
def test_blobs_and_rectangles_of_hard_masks(name, diagonal):
    mask = hard_masks(70, 131)[name]
    labels = label(mask, diagonal=diagonal)
    assert_opencvs_components(labels, mask.astype(np.uint8), diagonal)
    points, stops = outlines(labels)
    corners, widths, heights = tightest_rectangles(points, stops)
    for ends, quad, area in zip(
        np.split(points, stops[:-1]), as_quads(corners), widths * heights, strict=True
    ):
        ends = np.stack([ends.real, ends.imag], 1)
        assert area == pytest.approx(np.prod(cv2.minAreaRect(np.float32(ends))[1]), rel=1e-4, abs=1e-3)
        for side in np.roll(quad, -1, 0) - quad:
            assert (ends @ side).max() == pytest.approx((quad @ side).max(), abs=1e-6)


@pytest.mark.parametrize("inclusive", [False, True])
@pytest.mark.parametrize("level", [0, 1e-9, 0.3, 0.5, 0.7, 1e5])
def test_every_float16_is_compared_as_float32(level, inclusive):
    halves = np.arange(65536, dtype=np.uint16).view(np.float16).reshape(-1, 64)
    _, bits, invalid = threshold(halves, level, (-np.inf, np.inf), inclusive=inclusive)
    wide = np.where(np.isfinite(halves), halves, 0).astype(np.float32)
    mask = np.unpackbits(bits.view(np.uint8), axis=1, bitorder="little")[:, :64]
    np.testing.assert_array_equal(mask, wide >= level if inclusive else wide > level)
    assert invalid == 0x7C00


def test_every_float16_probability_is_summed_exactly():
    halves = np.arange(65536, dtype=np.uint16).view(np.float16)
    halves = halves[abs(halves) <= 1.25]
    runs = np.array([(0, column, column, column) for column in range(len(halves))], RUN)
    np.testing.assert_array_equal(mean_over_runs(halves[None], runs, len(runs)), halves)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_runs_that_cover_the_map_many_times_have_the_same_means(dtype):
    prob = np.random.default_rng(0).uniform(-0.2, 1, (3, 50)).astype(dtype)
    runs = np.array([(row, blob % 7, 49 - blob % 5, blob) for blob in range(70) for row in range(3)], RUN)
    means = mean_over_runs(prob, runs, 70)
    np.testing.assert_array_equal(means, np.tile(mean_over_runs(prob, runs[:105], 35), 2))
    assert means[8] == pytest.approx(prob[:, 1:47].mean(dtype=np.float64))


@pytest.mark.skipif(int(cv2.__version__[0]) < 5, reason="OpenCV 4.10 clips a polygon's sides in another way")
def test_filled_quads_are_opencvs_also_across_the_border():
    rectangles = np.random.default_rng(0).uniform((0, 0, 3, 3, 0), (49, 39, 70, 20, 180), (1000, 5)).tolist()
    quads = np.int32([cv2.boxPoints(((x, y), (w, h), angle)) for x, y, w, h, angle in rectangles])
    painted = np.zeros((len(quads), 40, 50), np.uint8)
    for row, first, last, quad in fill_quads(quads.astype(np.int64), 40, 50).tolist():
        painted[quad, row, first : max(first, last + 1)] = 1
    for quad, pixels in zip(quads, painted, strict=True):
        np.testing.assert_array_equal(pixels, cv2.fillPoly(np.zeros_like(pixels), [quad], 1))


def test_lines_are_opencvs_also_across_the_border():
    for x0, y0, x1, y1 in np.random.default_rng(0).integers(-8, 24, (500, 4)).tolist():
        painted = np.zeros((12, 16), np.uint8)
        for row, first, last, _ in draw_line((x0, y0), (x1, y1), 12, 16).tolist():
            painted[row, first : last + 1] = 1
        np.testing.assert_array_equal(painted, cv2.line(np.zeros_like(painted), (x0, y0), (x1, y1), 1))
