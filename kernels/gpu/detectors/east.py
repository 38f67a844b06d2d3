"""From EAST-style dense maps to candidate quads, and on to regions without a wait in between."""

import sys

import torch
import triton
import triton.language as tl

from quadnms._core.contracts import Candidates, EastMaps, Merging, Regions, Rules
from quadnms.kernels.gpu.geometry.quads import any_lane, cos_sin, is_finite, load_wide, store_corners, widened
from quadnms.kernels.gpu.primitives.compact import Status, place_of, report_invalid
from quadnms.kernels.gpu.runtime.launch import as_float64, block_indices, ceil_div, kernel, launch
from quadnms.kernels.gpu.suppression.merge import merge_rows

_BLOCK = 128
#: The search takes cells in bands of this many rows, column by column, so that a tile is a compact patch.
_BAND = tl.constexpr(8)
#: There is room for this many candidates, or for a quarter of the cells if more. Dense pages use a fifth.
_LEAST_CAPACITY = 2**18


@triton.jit
def _four_channels(at: tl.tensor, step: tl.tensor, mask: tl.tensor) -> tl.tuple:
    first, second = load_wide(at, mask), load_wide(at + step, mask)
    return first, second, load_wide(at + 2 * step, mask), load_wide(at + 3 * step, mask)


@triton.jit
def _rounded(values: tl.tuple) -> tl.tuple:
    a, b, c, d = values
    return widened((a.to(tl.float32), b.to(tl.float32), c.to(tl.float32), d.to(tl.float32)))


@triton.jit
def _corners(
    at: tl.tensor, step: tl.tensor, mask: tl.tensor, origin: tl.tuple, turn: tl.tensor, CHANNELS: tl.constexpr
) -> tl.tuple:
    """In float64, and then rounded as on the CPU: to float32, unless the map is float64."""
    x0, y0 = origin
    if CHANNELS == 8:
        dx, dy = _four_channels(at, 2 * step, mask), _four_channels(at + step, 2 * step, mask)
        x = x0 - dx[0], x0 - dx[1], x0 - dx[2], x0 - dx[3]
        y = y0 - dy[0], y0 - dy[1], y0 - dy[2], y0 - dy[3]
    else:
        top, right, bottom, left = _four_channels(at, step, mask)
        cos, sin = cos_sin(turn * load_wide(at + 4 * step, mask))
        left_x, left_y, right_x, right_y = (
            x0 - left * cos,
            y0 - left * sin,
            x0 + right * cos,
            y0 + right * sin,
        )
        x = left_x + top * sin, right_x + top * sin, right_x - bottom * sin, left_x - bottom * sin
        y = left_y - top * cos, right_y - top * cos, right_y + bottom * cos, left_y + bottom * cos
    if at.dtype.element_ty != tl.float64:
        x, y = _rounded(x), _rounded(y)
    return x, y


@kernel
def _decode_cells(
    scores_ptr: tl.tensor,
    geometry_ptr: tl.tensor,
    totals_ptr: tl.tensor,
    status_ptr: tl.tensor,
    quads_ptr: tl.tensor,
    out_scores_ptr: tl.tensor,
    image_ids_ptr: tl.tensor,
    order_ptr: tl.tensor,
    size: tl.int64,
    writing: tl.int32,
    n_cells: tl.int64,
    height: tl.int64,
    width: tl.int64,
    channels_last: tl.int32,
    threshold: tl.float64,
    stride: tl.float64,
    offset: tl.float64,
    turn: tl.float64,
    CHANNELS: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """Flag the valid candidates in `totals_ptr`, row by row and then again in bands. Or, once it holds their
    running total, write them and their order in bands. The status is the last two of four."""
    cells = block_indices(BLOCK)
    inside, images, within = cells < n_cells, cells // (height * width), cells % (height * width)
    rows, columns = within // width, within % width
    band_height = tl.minimum(height - rows // _BAND * _BAND, _BAND)
    banded = n_cells + cells - columns - rows % _BAND * width + columns * band_height + rows % _BAND
    score = load_wide(scores_ptr + cells, inside)
    wanted = inside & ~(score < as_float64(threshold))
    valid, count = wanted, tl.load(totals_ptr + n_cells - 1, writing != 0, 0)
    if any_lane(wanted):
        at = geometry_ptr + tl.where(
            channels_last != 0, cells * CHANNELS, (cells - within) * CHANNELS + within
        )
        step = tl.where(channels_last != 0, 1, height * width)
        x0 = (columns.to(tl.float64) + as_float64(offset)) * as_float64(stride)
        y0 = (rows.to(tl.float64) + as_float64(offset)) * as_float64(stride)
        x, y = _corners(at, step, wanted, (x0, y0), as_float64(turn), CHANNELS)
        valid = wanted & is_finite(x) & is_finite(y) & (tl.abs(score) < float("inf"))
        if writing != 0:
            places, placed = place_of(totals_ptr, cells, valid, size)
            store_corners(quads_ptr, places, x, y, placed)
            tl.store(out_scores_ptr + places, score, placed)
            tl.store(image_ids_ptr + places, images, placed)
            in_bands = tl.load(totals_ptr + banded, placed, 0) - 1 - count
            tl.store(order_ptr + tl.where(count <= size, in_bands, places), places, placed)
        else:
            report_invalid(status_ptr + 2, cells, wanted & ~valid)
    if writing != 0:
        padding = (cells >= count) & (cells < size)
        tl.store(out_scores_ptr + cells, float("-inf"), padding)
        tl.store(order_ptr + cells, cells, padding)
        tl.store(status_ptr + 2, count, tl.program_id(0) == 0)
    else:
        tl.store(totals_ptr + cells, valid, inside)
        tl.store(totals_ptr + banded, valid, inside)


def _result_type(array: torch.Tensor) -> torch.dtype:
    return torch.float64 if array.dtype == torch.float64 else torch.float32


def _decode(maps: EastMaps, status: Status, capacity: int | None) -> tuple[Candidates, torch.Tensor]:
    """The candidates, and their order. With a `capacity`, at most the number of cells, there is no wait."""
    scores, geometry, (n_images, height, width, n_channels), channels_last, head, threshold = maps
    n_cells = n_images * height * width
    totals = status.tensor.new_empty(2 * n_cells)

    def run(out: tuple[torch.Tensor, ...], *, writing: bool) -> None:
        launch(
            _decode_cells,
            ceil_div(n_cells, _BLOCK),
            *(scores, geometry, totals, status.tensor, *out),
            size=out[0].shape[0],
            writing=int(writing),
            n_cells=n_cells,
            height=height,
            width=width,
            channels_last=int(channels_last),
            threshold=threshold,
            stride=head.stride,
            offset=head.offset,
            turn=head.turn,
            CHANNELS=n_channels,
            BLOCK=_BLOCK,
        )

    def allocate(size: int) -> tuple[torch.Tensor, ...]:
        quads = totals.new_empty(size, 4, 2, dtype=_result_type(geometry))
        found_scores = totals.new_empty(size, dtype=_result_type(scores))
        return quads, found_scores, totals.new_empty(size), totals.new_empty(size)

    out = allocate(capacity or 0)
    run(out, writing=False)
    totals.cumsum_(0)
    if capacity is None:
        status.tensor[2] = totals[n_cells - 1] if n_cells else 0
        out = allocate(status.read()[2])
    run(out, writing=True)
    quads, found_scores, image_ids, order = out
    return Candidates(quads, found_scores, image_ids, None), order


def decode(maps: EastMaps) -> tuple[Candidates, int]:
    """The valid cells that reach the threshold, grouped by image, and the lowest invalid cell or -1."""
    status = Status(maps.scores.device, n_stages=2)
    return _decode(maps, status, None)[0], status.read()[3]


def _find_regions(
    maps: EastMaps, rules: Rules, merging: Merging, capacity: int | None, candidate_capacity: int
) -> tuple[Regions, Status]:
    status = Status(maps.scores.device, n_stages=2)
    rows, order = _decode(maps, status, candidate_capacity)
    if maps.shape[0] == 1:
        rows = Candidates(rows.shapes, rows.scores, None, None)
    rules = Rules(-sys.float_info.max, *rules[1:])  # only padding is lower
    return merge_rows(rows, rules, merging, status, capacity=capacity, order=order), status


def find_regions(maps: EastMaps, rules: Rules, merging: Merging) -> tuple[Regions, int, int]:
    """Decode and merge. Also return the lowest invalid cell, and the first candidate of negative score.

    It waits once, or twice if there prove to be more candidates than it made room for.
    """
    n_cells = maps.scores.numel()
    candidate_capacity = min(n_cells, max(n_cells // 4, _LEAST_CAPACITY))
    regions, status = _find_regions(maps, rules, merging, None, candidate_capacity)
    _, invalid_row, n_candidates, invalid_cell = status.read()
    if n_candidates > candidate_capacity:
        regions, status = _find_regions(maps, rules, merging, None, n_candidates)
        invalid_row = status.invalid()
    return regions, invalid_cell, invalid_row


def find_regions_padded(
    maps: EastMaps, rules: Rules, merging: Merging, *, capacity: int, candidate_capacity: int
) -> tuple[Regions, torch.Tensor, torch.Tensor]:
    """The same without a wait. Also return the status of the regions, and that of the candidates."""
    regions, status = _find_regions(maps, rules, merging, capacity, candidate_capacity)
    return regions, status.tensor[:2], status.tensor[2:]
