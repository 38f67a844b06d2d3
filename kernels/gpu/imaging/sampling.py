"""Bilinear sampling of uint8 images into normalised planes: letterbox and crops share it.

`colours` is three gains, three biases and three padding values, in the source's channel order.
"""

import triton
import triton.language as tl

#: A program's tile of output. Eight pixels a thread share their column's arithmetic, and fit in registers.
ROWS, COLUMNS, WARPS = 8, 128, 4


@triton.jit
def tile(height: tl.tensor, width: tl.tensor, ROWS: tl.constexpr, COLUMNS: tl.constexpr) -> tl.tuple:
    """This program's image (int64), its tile's first row and column, and each pixel's row and column."""
    n_across, n_down = (width + COLUMNS - 1) // COLUMNS, (height + ROWS - 1) // ROWS
    band = tl.program_id(0) // n_across
    first_row, first_column = band % n_down * ROWS, tl.program_id(0) % n_across * COLUMNS
    # One axis: given two, Triton 3.6 lays a warp's scattered loads down the rows, where they do not coalesce.
    pixels = tl.arange(0, ROWS * COLUMNS)
    rows, columns = first_row + pixels // COLUMNS, first_column + pixels % COLUMNS
    return (band // n_down).to(tl.int64), first_row, first_column, rows, columns


@triton.jit
def sample(
    pixels_ptr: tl.tensor,
    width: tl.tensor,
    x: tl.tensor,
    y: tl.tensor,
    right_weight: tl.tensor,
    lower_weight: tl.tensor,
    in_picture: tl.tensor,
    colours: tl.tuple,
    CHANNELS: tl.constexpr,
) -> tl.tuple:
    """Blend pixels (x, y) to (x + 1, y + 1) into three channels, with padding outside `in_picture`.

    Every x and y is within the image, and a weight is 0 in its last column or row. A pixel of no weight is
    not read, so no load needs a mask, which would cost more than the load.
    """
    left_ptrs = pixels_ptr + x * CHANNELS
    right_ptrs = pixels_ptr + tl.where(right_weight > 0, x + 1, x) * CHANNELS
    row_size = (width * CHANNELS).to(tl.int64)
    above, below = y * row_size, tl.where(lower_weight > 0, y + 1, y) * row_size
    values = ()  # type: tl.tuple
    for channel in tl.static_range(3):
        if channel < CHANNELS:
            upper = _between(left_ptrs + above + channel, right_ptrs + above + channel, right_weight)
            lower = _between(left_ptrs + below + channel, right_ptrs + below + channel, right_weight)
            level = upper + (lower - upper) * lower_weight
        values += (
            tl.where(in_picture, level * colours[channel] + colours[3 + channel], colours[6 + channel]),
        )
    return values


@triton.jit
def _between(first_ptrs: tl.tensor, second_ptrs: tl.tensor, weight: tl.tensor) -> tl.tensor:
    first = tl.load(first_ptrs).to(tl.float32)
    return first + (tl.load(second_ptrs).to(tl.float32) - first) * weight


@triton.jit
def store_planes(
    out_ptr: tl.tensor,
    height: tl.tensor,
    width: tl.tensor,
    image: tl.tensor,
    rows: tl.tensor,
    columns: tl.tensor,
    values: tl.tuple,
    swap: tl.tensor,
) -> None:
    """Write a tile's three channels into a (B, 3, height, width) batch, in reverse if `swap`."""
    plane_size = height.to(tl.int64) * width
    out_ptrs = out_ptr + image * 3 * plane_size + rows.to(tl.int64) * width + columns
    for channel in tl.static_range(3):
        plane = tl.where(swap != 0, 2 - channel, channel)
        tl.store(out_ptrs + plane * plane_size, values[channel], (rows < height) & (columns < width))
