"""DB probability maps to scored, unclipped rectangles in source pixels. Each step is the CPU's."""

import torch
import triton
import triton.language as tl

from quadnms._core.mask_contracts import DbSettings, Found, Frames
from quadnms.kernels.gpu.detectors import db_frames
from quadnms.kernels.gpu.detectors.db_frames import (
    Axis,
    common_size,
    fit_to_image,
    shorter_side,
    to_source,
    write_frames,
)
from quadnms.kernels.gpu.detectors.db_scores import box_mean, mean_of, sum_of_runs, whole_corners
from quadnms.kernels.gpu.detectors.db_threshold import find_runs
from quadnms.kernels.gpu.detectors.db_unclip import most_points, unclip
from quadnms.kernels.gpu.masks.blobs import (
    RUNS,
    count_blobs,
    count_runs,
    label,
    locate_blob,
    locate_runs,
    make_tables,
    record_ends,
)
from quadnms.kernels.gpu.masks.rectangles import (
    as_opencv,
    sides_of,
    tightest_rectangle,
    upright_rectangle,
    write_outline,
)
from quadnms.kernels.gpu.masks.regions import (
    FITTING,
    POINTS,
    as_floats,
    gather,
    keep,
    make_scratch,
    make_staged,
    nothing_found,
)
from quadnms.kernels.gpu.runtime.launch import as_float64, kernel, launch

#: The settings that the fitting takes as 0 or 1.
_FLAGS = (
    "upright",
    "score_blob",
    "whole_pixels",
    "min_size_of_extent",
    "min_size_in_source",
    "start_at_left_end",
    "round_corners",
    "clip_to_last_pixel",
)


def find_regions(
    maps: torch.Tensor, settings: DbSettings, frames: Frames, dtype: str, capacity: int | None
) -> Found:
    """The regions of (B, C, H, W) maps. An invalid probability counts as 0. Only no `capacity` waits."""
    n_images, n_classes, height, width = maps.shape
    n_planes, n_pixels, device = n_images * n_classes, maps.numel(), maps.device
    if n_pixels == 0:
        return nothing_found(device, dtype, capacity)
    n_rows, max_blobs = n_planes * height, n_planes * ((height + 1) // 2) * ((width + 1) // 2)
    tables, staged = make_tables(device, n_rows, width, max_blobs), make_staged(device, max_blobs, dtype)
    sums = find_runs(as_floats(maps), settings, tables, staged.status)
    label(tables, height, width, diagonal=True)
    measures = sums.new_zeros(2 * max_blobs) if settings.score_blob else sums
    launch(_measure_runs, n_rows, sums, tables, measures, width, int(settings.score_blob), num_warps=1)

    n_points = max(2 * height, most_points(settings.unclip_ratio * (height + width)))
    scratch = make_scratch(device, n_points, n_pixels, max_blobs)
    input_height, input_width = frames.input_size or (height, width)
    one_size = common_size(frames)
    source_height, source_width = one_size or (0, 0)
    scaling = db_frames.RATIO if settings.scale_by_ratio else db_frames.DIVIDE
    launch(
        _fit_boxes,
        scratch.shape[0],
        scratch,
        tables=tables,
        staged=staged,
        sums_ptr=sums,
        measures_ptr=measures,
        frames_ptr=tables.counts if one_size else write_frames(frames, n_images, staged.status, n_pixels),
        n_points=n_points,
        n_rows=n_rows,
        n_classes=n_classes,
        height=height,
        width=width,
        input_height=input_height,
        input_width=input_width,
        source_height=source_height,
        source_width=source_width,
        scaling=(scaling if frames.resized_sizes is None else db_frames.TRANSFORM).value,
        score_threshold=settings.score_threshold,
        unclip_ratio=settings.unclip_ratio,
        min_size=settings.min_size,
        **{name: int(getattr(settings, name)) for name in _FLAGS},
        **FITTING,
    )
    return gather(staged, tables, width, n_classes, capacity)


@kernel
def _measure_runs(
    sums_ptr: tl.tensor, tables: tl.tuple, measures_ptr: tl.tensor, width: tl.int32, score_blob: tl.int32
) -> None:
    """Record the blobs' row ends, and with `score_blob` each one's sum and area."""
    count = count_runs(tables)
    for start in range(0, count, RUNS):
        places = start + tl.arange(0, RUNS)
        first, last, blobs, rows = locate_runs(tables, width, places, places < count)
        record_ends(tables, width, rows, first, last)
        if score_blob != 0:
            totals = sum_of_runs(sums_ptr + tl.program_id(0).to(tl.int64) * width, first, last)
            tl.atomic_add(measures_ptr + 2 * blobs, totals, places < count, sem="relaxed")
            tl.atomic_add(
                measures_ptr + 2 * blobs + 1, (last - first + 1).to(tl.int64), places < count, sem="relaxed"
            )


@triton.jit
def _widened(rectangle: tl.tuple, pixels: tl.tensor) -> tl.tuple:
    """Take an upright box from the centres of its last pixels to their far sides, if `pixels` is 1."""
    dx, dy, left, right, top, bottom = rectangle
    return dx, dy, left, right + pixels, top, bottom + pixels


@triton.jit
def _spans(values: tl.tensor, first: tl.constexpr) -> tl.tensor:
    """Whether four corners' values differ across the diagonal from corner `first`."""
    return (
        tl.sum(tl.where(tl.arange(0, 4) == first, values, tl.where(tl.arange(0, 4) == first + 2, -values, 0)))
        != 0
    )


@kernel
def _fit_boxes(
    scratch_ptr: tl.tensor,
    tables: tl.tuple,
    staged: tl.tuple,
    sums_ptr: tl.tensor,
    measures_ptr: tl.tensor,
    frames_ptr: tl.tensor,
    n_points: tl.int64,
    n_rows: tl.int32,
    n_classes: tl.int32,
    height: tl.int32,
    width: tl.int32,
    input_height: tl.int32,
    input_width: tl.int32,
    source_height: tl.int32,
    source_width: tl.int32,
    scaling: tl.int32,
    score_threshold: tl.float64,
    unclip_ratio: tl.float64,
    min_size: tl.float64,
    upright: tl.int32,
    score_blob: tl.int32,
    whole_pixels: tl.int32,
    min_size_of_extent: tl.int32,
    min_size_in_source: tl.int32,
    start_at_left_end: tl.int32,
    round_corners: tl.int32,
    clip_to_last_pixel: tl.int32,
) -> None:
    """One warp takes a blob at a time. Source sizes of 0 are read from `frames_ptr`, for each image."""
    points_ptr, least = scratch_ptr + tl.program_id(0) * n_points, as_float64(min_size)
    for blob in range(tl.program_id(0), count_blobs(tables.totals, n_rows, width), tl.num_programs(0)):
        place = locate_blob(tables, height, width, blob)
        plane = place.plane
        size = write_outline(points_ptr, place, 0, height, width, POINTS)
        box = upright_rectangle(points_ptr, size, POINTS)
        box_width, box_height = sides_of(box)
        kept = (min_size_of_extent == 0) | (tl.minimum(box_width, box_height) >= least)
        kept &= box_width * box_height >= least * least * (1 - min_size_of_extent) - 1  # no need for a hull
        if kept & (upright == 0):
            box, size, unit = tightest_rectangle(points_ptr, size, POINTS)
            box_width, box_height = sides_of(box)
            box = as_opencv(box, unit)
        box = _widened(box, whole_pixels * upright)
        x, y = whole_corners(box, tl.arange(0, 4))
        kept &= (_spans(x, 0) | _spans(y, 0)) & (
            (min_size_of_extent != 0) | (tl.minimum(box_width, box_height) >= least)
        )

        score = tl.zeros([], tl.float64)
        if kept:
            if score_blob != 0:
                score = mean_of(tl.load(measures_ptr + 2 * blob), tl.load(measures_ptr + 2 * blob + 1))
            else:
                score = box_mean(sums_ptr + plane.to(tl.int64) * height * width, box, height, width)
            kept = score >= as_float64(score_threshold)

        if kept:
            area = (box_width + whole_pixels) * (box_height + whole_pixels)
            perimeter = 2 * (box_width + box_height) + whole_pixels * (2 + 2 * upright)
            size = unclip(points_ptr, box, as_float64(unclip_ratio) * area / perimeter)
            if upright != 0:
                box = upright_rectangle(points_ptr, size, 32)
            else:
                box = tightest_rectangle(points_ptr, size, 32)[0]
            box_width, box_height = sides_of(box)
            kept = (min_size_of_extent != 0) | (tl.minimum(box_width, box_height) >= least + 2)

            frame_ptr = frames_ptr + plane // n_classes * 6
            y_axis = Axis(
                height, input_height, tl.load(frame_ptr, source_height == 0, source_height), frame_ptr
            )
            x_axis = Axis(
                width, input_width, tl.load(frame_ptr + 1, source_width == 0, source_width), frame_ptr + 1
            )
            box = _widened(box, whole_pixels * upright)
            x, y = to_source(box, x_axis, y_axis, scaling, start_at_left_end, staged.quads.dtype.element_ty)
            x = fit_to_image(x, x_axis, round_corners, clip_to_last_pixel)
            y = fit_to_image(y, y_axis, round_corners, clip_to_last_pixel)
            if min_size_in_source != 0:
                kept &= shorter_side(x, y) >= least + 1
            else:  # nothing is left of a box that lay in the padding
                kept &= (_spans(x, 0) | _spans(x, 1)) & (_spans(y, 0) | _spans(y, 1))
            if kept:
                keep(staged, blob, x, y, score)
        tl.store(staged.planes + blob, tl.where(kept, plane, -1))
