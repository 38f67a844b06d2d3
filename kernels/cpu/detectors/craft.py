"""CRAFT's region and affinity maps to a rectangle for each word."""

from typing import NamedTuple

import numpy as np

from quadnms._core.mask_contracts import CRAFT_MIN_AREA, CraftSettings, Found
from quadnms.kernels.cpu.masks.batches import PlaneRegions, finish, for_each_plane
from quadnms.kernels.cpu.masks.blobs import Labels, find_blobs, outlines
from quadnms.kernels.cpu.masks.rectangles import as_quads, tightest_rectangles
from quadnms.kernels.cpu.masks.threshold import as_integers, cutoff_of, threshold
from quadnms.kernels.cpu.runtime.jit import kernel

_FINITE = (-np.inf, np.inf)


class Words(NamedTuple):
    """The words of one image, in the map's pixels."""

    #: (K, 4) points x + iy.
    corners: np.ndarray
    peaks: np.ndarray
    #: Each word's place among all of the blobs in `labels`.
    blob_ids: np.ndarray
    labels: Labels
    #: The first pixel where a map is not finite, or -1. Such a value counts as 0.
    invalid: int


def find_regions(region: np.ndarray, affinity: np.ndarray, settings: CraftSettings, dtype: str) -> Found:
    """The regions of (B, H, W) maps, in the input's pixels."""

    def find(image: int, _channel: int) -> PlaneRegions:
        words = find_words(region[image], affinity[image], settings)
        return PlaneRegions(as_quads(words.corners) * settings.stride, words.peaks, words.invalid)

    return finish(for_each_plane(find, (len(region), 1, *region.shape[1:])), dtype, None)


def find_words(
    region: np.ndarray, affinity: np.ndarray, settings: CraftSettings, *, opencv_rounding: bool = False
) -> Words:
    """The words of (H, W) maps."""
    text, links = (
        threshold(region, settings.pixel_threshold, _FINITE),
        threshold(affinity, settings.link_threshold, _FINITE),
    )
    invalid = min((pixel for pixel in (text.invalid, links.invalid) if pixel >= 0), default=-1)
    labels = find_blobs(text.bits | links.bits, region.shape[1], diagonal=False)
    blobs, dtype = labels.blobs, text.plane.dtype
    text_runs, peaks = np.empty_like(labels.runs), as_integers(np.zeros(len(blobs), dtype))
    cutoff = cutoff_of(dtype, settings.pixel_threshold, False)
    _trim_to_text(as_integers(text.plane), cutoff, labels.runs, text_runs, peaks)
    strong = peaks > max(cutoff, cutoff_of(dtype, settings.score_threshold, True))
    blob_ids = (strong & (blobs["area"] >= CRAFT_MIN_AREA)).nonzero()[0]

    ends, _ = outlines(labels._replace(runs=text_runs))
    longer = np.maximum(blobs["right"] - blobs["left"], blobs["bottom"] - blobs["top"]) + 1
    margins = (2 * np.sqrt(blobs["area"] / longer)).astype(np.int64)
    points = np.empty(len(ends) + 2 * margins.sum(), np.complex128)
    stops, boxes = np.empty(len(blob_ids), np.int64), np.empty((len(blob_ids), 4), np.complex128)
    _dilate(ends, blobs, blob_ids, margins, region.shape, points, stops, boxes)

    corners, widths, heights = tightest_rectangles(points, stops, opencv_rounding=opencv_rounding)
    # The tightest rectangle of a lone character turns at random, so a near square is kept level.
    square = 10 * np.maximum(widths, heights) <= 11 * np.minimum(widths, heights)
    return Words(
        np.where(square[:, None], boxes, corners), peaks[blob_ids].view(dtype), blob_ids, labels, invalid
    )


def count_characters(
    region: np.ndarray, affinity: np.ndarray, settings: CraftSettings, words: Words
) -> np.ndarray:
    """Each word's number of spots where `region` exceeds `affinity` by more than the score threshold."""
    width, runs = region.shape[1], words.labels.runs
    inside = threshold(region, settings.pixel_threshold, _FINITE).bits
    inside |= threshold(affinity, settings.link_threshold, _FINITE).bits
    excess = np.subtract(region, affinity, dtype=np.result_type(region, affinity, np.float32))
    spots = find_blobs(
        threshold(excess, settings.score_threshold, _FINITE).bits & inside, width, diagonal=False
    )
    firsts = spots.runs[np.unique(spots.runs["blob"], return_index=True)[1]]
    holders = np.searchsorted(runs["row"] * width + runs["last"], firsts["row"] * width + firsts["first"])
    return np.bincount(runs["blob"][holders], minlength=len(words.labels.blobs))[words.blob_ids]


@kernel
def _trim_to_text(
    region: np.ndarray, cutoff: int, runs: np.ndarray, trimmed: np.ndarray, peaks: np.ndarray
) -> None:
    """Cut each run down to its first and last text pixel, and raise its blob's peak."""
    for index in range(len(runs)):
        run, out = runs[index], trimmed[index]
        row, first, last, peak = np.uint64(run.row), run.last + 1, -1, np.int64(peaks[run.blob])
        for column in range(run.first, run.last + 1):
            value = np.int64(region[row, np.uint64(column)])
            peak = max(peak, value)
            if value > cutoff:
                first, last = min(first, column), column
        out.row, out.first, out.last, out.blob, peaks[run.blob] = run.row, first, last, run.blob, peak


@kernel
def _dilate(
    ends: np.ndarray,
    blobs: np.ndarray,
    blob_ids: np.ndarray,
    margins: np.ndarray,
    shape: tuple[int, int],
    points: np.ndarray,
    stops: np.ndarray,
    boxes: np.ndarray,
) -> None:
    """Write the row ends of each blob, grown by its margin within the map, and its enclosing box.

    Half of a margin goes to each side, and an odd pixel to the right and down.
    """
    count = 0
    for word in range(len(blob_ids)):
        blob, margin = blobs[blob_ids[word]], margins[blob_ids[word]]
        before, after, start = margin // 2, (margin + 1) // 2, count
        left, right = np.inf, -np.inf
        for row in range(max(blob.top - before, 0), min(blob.bottom + after + 1, shape[0])):
            first, last = np.inf, -np.inf
            for source in range(max(row - after, blob.top), min(row + before, blob.bottom) + 1):
                place = 2 * (blob.start + source - blob.top)
                first, last = min(first, ends[place].real), max(last, ends[place + 1].real)
            if first <= last:
                first, last = max(first - before, 0.0), min(last + after, shape[1] - 1.0)
                points[count], points[count + 1] = complex(first, row), complex(last, row)
                left, right = min(left, first), max(right, last)
                count += 2
        stops[word], top, bottom = count, points[start].imag, points[count - 1].imag
        for corner in range(4):
            boxes[word, corner] = complex(right if (corner + 1) & 2 else left, bottom if corner & 2 else top)
