"""One pass over DB maps: the check, the threshold, the opening and dilation, the runs, and the running sums.

Each pixel gathers the mask around it on a board, an int64 of 8 bits to a row, and is itself bit `_HERE`.
"""

import torch
import triton
import triton.language as tl

from quadnms._core import mask_contracts
from quadnms._core.mask_contracts import DbSettings
from quadnms.kernels.gpu.detectors.db_scores import UNIT
from quadnms.kernels.gpu.masks.blobs import Tables, finish_row, record_runs
from quadnms.kernels.gpu.masks.regions import load_pixels, start_count
from quadnms.kernels.gpu.primitives.compact import report_invalid
from quadnms.kernels.gpu.runtime.launch import as_float64, kernel, launch

_OVERSHOOT = tl.constexpr(mask_contracts.OVERSHOOT)
#: The board reaches 3 rows up, 4 columns left, and 2 the other ways. Its last column stays clear.
_HERE = tl.constexpr(3 * 8 + 4)
_BLOCK = 512


def find_runs(maps: torch.Tensor, settings: DbSettings, tables: Tables, status: torch.Tensor) -> torch.Tensor:
    """Record the runs of (B, C, H, W) maps. Returns each row's running sums, in units."""
    sums = status.new_empty(maps.numel())
    image_step, class_step, row_step, column_step = maps.stride()
    launch(
        _find_runs,
        tables.counts.numel(),
        maps,
        tables=tables,
        sums_ptr=sums,
        status_ptr=status,
        n_classes=maps.shape[1],
        height=maps.shape[2],
        width=maps.shape[3],
        image_step=image_step,
        class_step=class_step,
        row_step=row_step,
        column_step=column_step,
        threshold=settings.pixel_threshold,
        inclusive=int(settings.inclusive_threshold),
        opening=int(settings.opening),
        dilation=int(settings.dilation),
        BLOCK=_BLOCK,
        maxnreg=128,  # left to itself, the assembler spills to stay within 64
    )
    return sums


@triton.jit
def _load_valid(at: tl.tensor, live: tl.tensor) -> tl.tuple:
    values = load_pixels(at, live)
    valid = (values >= -_OVERSHOOT) & (values <= 1 + _OVERSHOOT)
    return tl.where(valid, values, 0), valid


@triton.jit
def _spread(board: tl.tensor) -> tl.tensor:
    board |= board << 1 | board >> 1
    return board | board << 8 | board >> 8


@kernel
def _find_runs(
    maps_ptr: tl.tensor,
    tables: tl.tuple,
    sums_ptr: tl.tensor,
    status_ptr: tl.tensor,
    n_classes: tl.int32,
    height: tl.int32,
    width: tl.int32,
    image_step: tl.int64,
    class_step: tl.int64,
    row_step: tl.int64,
    column_step: tl.int64,
    threshold: tl.float64,
    inclusive: tl.int32,
    opening: tl.int32,
    dilation: tl.int32,
    BLOCK: tl.constexpr,
) -> None:
    start_count(status_ptr)
    plane, y = tl.program_id(0) // height, tl.program_id(0) % height
    row_ptr = maps_ptr + plane // n_classes * image_step + plane % n_classes * class_step + y * row_step
    n_edges, total = tl.zeros([], tl.int32), tl.zeros([], tl.int64)
    for start in range(0, width, BLOCK):
        x = start + tl.arange(0, BLOCK)
        pixels, at = tl.program_id(0).to(tl.int64) * width + x, row_ptr + x * column_step
        values, valid = _load_valid(at, x < width)
        report_invalid(status_ptr, pixels, ~valid)
        units = tl.ceil(values * UNIT).to(tl.int64)
        tl.store(sums_ptr + pixels, total + tl.cumsum(units, 0), x < width)
        total += tl.sum(units)

        cutoff, back = as_float64(threshold).to(values.dtype), 2 * opening + dilation
        board, inside = tl.zeros([BLOCK], tl.int64), tl.zeros([BLOCK], tl.int64)
        for dy in range(-tl.minimum(back, y), tl.minimum(2 * opening + 1, height - y)):
            for dx in range(-back - 1, 2 * opening + 1):
                live, bit = (
                    (x + dx >= 0) & (x + dx < width),
                    tl.full([], 1, tl.int64) << (_HERE + 8 * dy + dx),
                )
                near = _load_valid(at + (dy * row_step + dx * column_step), live)[0]
                board |= tl.where(live & ((near > cutoff) | ((near == cutoff) & (inclusive != 0))), bit, 0)
                inside |= tl.where(live, bit, 0)
        if opening != 0:  # what lies outside the map erodes nothing
            board = _spread(inside & ~_spread(inside & ~board)) & inside
        if dilation != 0:
            board |= board << 1
            board |= board << 8
        n_edges = record_runs(tables, width, n_edges, x, (board ^ board << 1) >> _HERE & 1 != 0)
    finish_row(tables, width, n_edges, BLOCK)
