"""Bilinear sampling of uint8 images into normalised planes: letterbox and crops share it."""

import triton
import triton.language as tl

#: A program's tile of output. Four pixels a thread share their column's arithmetic, and fit in registers.
ROWS, COLUMNS, WARPS = 8, 128, 8


@triton.jit
def tile(height: tl.tensor, width: tl.tensor, ROWS: tl.constexpr, COLUMNS: tl.constexpr) -> tl.tuple:
    """This program's image (int64), rows (ROWS, 1) and columns (1, COLUMNS), of images height × width."""
    n_across, n_down = (width + COLUMNS - 1) // COLUMNS, (height + ROWS - 1) // ROWS
    band = tl.program_id(0) // n_across
    rows = band % n_down * ROWS + tl.arange(0, ROWS)[:, None]
    columns = tl.program_id(0) % n_across * COLUMNS + tl.arange(0, COLUMNS)[None, :]
    return (band // n_down).to(tl.int64), rows, columns


@triton.jit
def sample_into(
    out_ptrs: tl.tensor,
    plane_size: tl.tensor,
    in_output: tl.tensor,
    in_picture: tl.tensor,
    pixels_ptr: tl.tensor,
    height: tl.tensor,
    width: tl.tensor,
    x: tl.tensor,
    y: tl.tensor,
    right_weight: tl.tensor,
    lower_weight: tl.tensor,
    colours: tl.tuple,
    swap: tl.tensor,
    CHANNELS: tl.constexpr,
) -> None:
    """Blend pixels (x, y) to (x + 1, y + 1) into three planes, and write padding outside `in_picture`.

    x and y are within the image. `colours` is gains, biases and padding, in the source's channel order.
    """
    upper_ptrs = pixels_ptr + y.to(tl.int64) * width * CHANNELS
    lower_ptrs = pixels_ptr + tl.minimum(y + 1, height - 1).to(tl.int64) * width * CHANNELS
    left, right = x.to(tl.int64) * CHANNELS, tl.minimum(x + 1, width - 1).to(tl.int64) * CHANNELS
    for channel in tl.static_range(3):
        if channel < CHANNELS:
            upper = _between(
                upper_ptrs + left + channel, upper_ptrs + right + channel, right_weight, in_picture
            )
            lower = _between(
                lower_ptrs + left + channel, lower_ptrs + right + channel, right_weight, in_picture
            )
            level = upper + (lower - upper) * lower_weight
        value = tl.where(in_picture, level * colours[channel] + colours[3 + channel], colours[6 + channel])
        plane = tl.where(swap != 0, 2 - channel, channel)
        tl.store(out_ptrs + plane * plane_size, value, in_output)


@triton.jit
def _between(first_ptrs: tl.tensor, second_ptrs: tl.tensor, weight: tl.tensor, mask: tl.tensor) -> tl.tensor:
    first = tl.load(first_ptrs, mask).to(tl.float32)
    return first + (tl.load(second_ptrs, mask).to(tl.float32) - first) * weight
