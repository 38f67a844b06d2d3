"""CRAFT's region and affinity maps to a rectangle for each word. Each step is the CPU's."""

import torch
import triton
import triton.language as tl

from quadnms._core import mask_contracts
from quadnms._core.mask_contracts import CraftSettings, Found
from quadnms.kernels.gpu.masks.blobs import (
    RUNS,
    count_blobs,
    count_runs,
    finish_row,
    label,
    locate_blob,
    locate_runs,
    make_tables,
    record_ends,
    record_runs,
)
from quadnms.kernels.gpu.masks.rectangles import (
    corners_of,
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
    load_pixels,
    make_scratch,
    make_staged,
    nothing_found,
    start_count,
)
from quadnms.kernels.gpu.primitives.compact import report_invalid
from quadnms.kernels.gpu.runtime.launch import as_float64, kernel, launch

_MIN_AREA = tl.constexpr(mask_contracts.CRAFT_MIN_AREA)
#: A blob's measures, which start at 0 and only rise: its area, the width - its first column, its last
#: column + 1, and the bits of its peak as a float64.
_AREA, _LEFT, _RIGHT, _PEAK = map(tl.constexpr, range(4))
_BLOCK = 512
#: The kernels' names for the strides and the threshold of each map.
_READING = ("image_step", "row_step", "column_step", "pixel_threshold")
_READING_LINKS = ("link_image_step", "link_row_step", "link_column_step", "link_threshold")


def find_regions(region: torch.Tensor, affinity: torch.Tensor, settings: CraftSettings, dtype: str) -> Found:
    """The regions of (B, H, W) maps, in the input's pixels, after one wait."""
    n_images, height, width = region.shape
    n_rows, max_blobs, device = n_images * height, n_images * ((height * width + 1) // 2), region.device
    if max_blobs == 0:
        return nothing_found(device, dtype, None)
    region, affinity = as_floats(region), as_floats(affinity)
    tables, staged = make_tables(device, n_rows, width, max_blobs), make_staged(device, max_blobs, dtype)
    shared = {"tables": tables, "height": height, "width": width}
    text = dict(zip(_READING, (*region.stride(), settings.pixel_threshold), strict=True))
    links = dict(zip(_READING_LINKS, (*affinity.stride(), settings.link_threshold), strict=True))
    launch(_find_runs, n_rows, region, affinity, staged.status, **shared, **text, **links, BLOCK=_BLOCK)
    label(tables, height, width, diagonal=False)
    measures = staged.status.new_zeros(4 * max_blobs)
    launch(_measure_runs, n_rows, region, measures, **shared, **text, num_warps=1)
    scratch = make_scratch(device, 2 * height, n_rows * width, max_blobs)
    launch(
        _fit_words,
        scratch.shape[0],
        scratch,
        measures,
        **shared,
        staged=staged,
        n_rows=n_rows,
        score_threshold=settings.score_threshold,
        stride=settings.stride,
        **FITTING,
    )
    return gather(staged, tables, width, 1, None)


@triton.jit
def _load_finite(at: tl.tensor, live: tl.tensor) -> tl.tuple:
    values = load_pixels(at, live)
    finite = tl.abs(values) < float("inf")
    return tl.where(finite, values, 0), finite


@triton.jit
def _above(at: tl.tensor, live: tl.tensor, threshold: tl.tensor) -> tl.tuple:
    values, finite = _load_finite(at, live)
    return values > as_float64(threshold).to(values.dtype), finite


@kernel
def _find_runs(
    region_ptr: tl.tensor,
    affinity_ptr: tl.tensor,
    status_ptr: tl.tensor,
    tables: tl.tuple,
    height: tl.int32,
    width: tl.int32,
    image_step: tl.int64,
    row_step: tl.int64,
    column_step: tl.int64,
    link_image_step: tl.int64,
    link_row_step: tl.int64,
    link_column_step: tl.int64,
    pixel_threshold: tl.float64,
    link_threshold: tl.float64,
    BLOCK: tl.constexpr,
) -> None:
    start_count(status_ptr)
    image, y = tl.program_id(0) // height, tl.program_id(0) % height
    n_edges = tl.zeros([], tl.int32)
    for start in range(0, width, BLOCK):
        x = start + tl.arange(0, BLOCK)
        texts = region_ptr + image * image_step + y * row_step + x * column_step
        links = affinity_ptr + image * link_image_step + y * link_row_step + x * link_column_step
        text, text_is_finite = _above(texts, x < width, pixel_threshold)
        link, link_is_finite = _above(links, x < width, link_threshold)
        report_invalid(
            status_ptr, tl.program_id(0).to(tl.int64) * width + x, ~(text_is_finite & link_is_finite)
        )
        before = _above(texts - column_step, (x > 0) & (x < width), pixel_threshold)[0]
        before |= _above(links - link_column_step, (x > 0) & (x < width), link_threshold)[0]
        n_edges = record_runs(tables, width, n_edges, x, (text | link) != before)
    finish_row(tables, width, n_edges, BLOCK)


@kernel
def _measure_runs(
    region_ptr: tl.tensor,
    measures_ptr: tl.tensor,
    tables: tl.tuple,
    height: tl.int32,
    width: tl.int32,
    image_step: tl.int64,
    row_step: tl.int64,
    column_step: tl.int64,
    pixel_threshold: tl.float64,
) -> None:
    """Record the ends of each blob's text pixels in this row, and add to its measures."""
    row_ptr = region_ptr + tl.program_id(0) // height * image_step + tl.program_id(0) % height * row_step
    count = count_runs(tables)
    for start in range(0, count, RUNS):
        places = start + tl.arange(0, RUNS)
        live = places < count
        first, last, blobs, rows = locate_runs(tables, width, places, live)
        text_first, text_last, peaks = (
            last + 1,
            tl.full([RUNS], -1, tl.int32),
            load_pixels(row_ptr + places, places < 0),
        )
        cutoff = as_float64(pixel_threshold).to(peaks.dtype)
        for offset in range(0, tl.max(last - first) + 1, 16):
            for step in tl.static_range(16):  # independent loads, which overlap
                x = first + offset + step
                values = _load_finite(row_ptr + x * column_step, x <= last)[0]
                text_first = tl.where(values > cutoff, tl.minimum(text_first, x), text_first)
                text_last = tl.where(values > cutoff, x, text_last)
                peaks = tl.where((values > cutoff) & (values > peaks), values, peaks)
        record_ends(tables, width, rows, text_first, text_last)
        at = measures_ptr + 4 * blobs
        tl.atomic_add(at + _AREA, (last - first + 1).to(tl.int64), live, sem="relaxed")
        tl.atomic_max(at + _LEFT, (width - first).to(tl.int64), live, sem="relaxed")
        tl.atomic_max(at + _RIGHT, (last + 1).to(tl.int64), live, sem="relaxed")
        tl.atomic_max(at + _PEAK, peaks.to(tl.float64).to(tl.int64, bitcast=True), live, sem="relaxed")


@kernel
def _fit_words(
    scratch_ptr: tl.tensor,
    measures_ptr: tl.tensor,
    tables: tl.tuple,
    staged: tl.tuple,
    n_rows: tl.int32,
    height: tl.int32,
    width: tl.int32,
    score_threshold: tl.float64,
    stride: tl.float64,
) -> None:
    points_ptr = scratch_ptr + tl.program_id(0).to(tl.int64) * 2 * height
    for blob in range(tl.program_id(0), count_blobs(tables.totals, n_rows, width), tl.num_programs(0)):
        place, at = locate_blob(tables, height, width, blob), measures_ptr + 4 * tl.cast(blob, tl.int64)
        area, peak = tl.load(at + _AREA), tl.load(at + _PEAK).to(tl.float64, bitcast=True)
        kept = (
            (area >= _MIN_AREA)
            & (peak > 0)
            & (peak >= as_float64(score_threshold).to(staged.scores.dtype.element_ty))
        )
        if kept:  # a peak is that of the text pixels, so there are some
            longer = tl.maximum(tl.load(at + _LEFT) + tl.load(at + _RIGHT) - width, place.n_rows)
            margin = (2 * tl.sqrt(area.to(tl.float64) / longer.to(tl.float64))).to(tl.int32)
            size = write_outline(points_ptr, place, margin, height, width, POINTS)
            box, size, _ = tightest_rectangle(points_ptr, size, POINTS)
            box_width, box_height = sides_of(box)
            if 10 * tl.maximum(box_width, box_height) <= 11 * tl.minimum(box_width, box_height):
                box = upright_rectangle(points_ptr, size, 32)
            x, y = corners_of(box, tl.arange(0, 4))
            keep(staged, blob, x * as_float64(stride), y * as_float64(stride), peak)
        tl.store(staged.planes + blob, tl.where(kept, place.plane, -1))
