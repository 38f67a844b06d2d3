"""From an (H, W) map to a mask of one bit for each pixel.

Floats are read as integers of the same size, which order the numbers above zero in the same way. So float16
needs no conversion, which is slow in NumPy and missing from Numba.
"""

import functools
from typing import NamedTuple

import numpy as np

from quadnms.kernels.cpu.runtime.jit import kernel
from quadnms.kernels.cpu.runtime.lanes import prefetch
from quadnms.kernels.cpu.runtime.packing import bits_above, bits_above_unsigned

_DTYPES = (np.dtype(np.float16), np.dtype(np.float32), np.dtype(np.float64))
#: Pixels to fetch ahead. The processor's own prefetching stops at the end of each page of memory.
_AHEAD = 1024


class Thresholded(NamedTuple):
    #: The map: contiguous, of a float dtype, and with zeros in place of invalid values.
    plane: np.ndarray
    #: (H, W // 64 + 1) uint64, with a row's first pixel in the lowest bit. The bits past a row mean nothing.
    bits: np.ndarray
    #: The first invalid pixel, or -1.
    invalid: int


def threshold(
    values: np.ndarray, level: float, valid: tuple[float, float], *, inclusive: bool = False
) -> Thresholded:
    """Mark the pixels above a level of at least 0. `valid` is a range around 0, without NaN or inf."""
    dtype = values.dtype.newbyteorder("=")
    dtype = dtype if dtype in _DTYPES else _DTYPES[1]
    # Numba would compile a second copy of each kernel for read-only or unaligned arrays.
    plane = values if values.dtype == dtype and values.flags.carray else values.astype(dtype, "C")
    if inclusive and level == 0:
        plane = np.where(plane == 0, dtype.type(0), plane)  # -0.0 becomes 0.0
    height, width = plane.shape
    pixels, halves = as_integers(plane).reshape(-1), np.zeros((height, 2 * (width // 64 + 1)), np.uint32)
    if len(pixels) < 32:
        pixels = np.pad(pixels, (0, 32))
    low, high = _range_of(dtype, valid)
    if _pack(pixels, width, cutoff_of(dtype, level, inclusive), low, high, halves):
        return Thresholded(plane, halves.view(np.uint64), -1)
    is_valid = (plane >= valid[0]) & (plane <= valid[1]) & np.isfinite(plane)
    cleaned = threshold(np.where(is_valid, plane, dtype.type(0)), level, valid, inclusive=inclusive)
    return cleaned._replace(invalid=int(is_valid.argmin()))


def as_integers(plane: np.ndarray) -> np.ndarray:
    return plane.view(f"i{plane.itemsize}")


@functools.lru_cache(maxsize=64)
def cutoff_of(dtype: np.dtype, level: float, inclusive: bool) -> int:
    """The bits of the largest float that does not pass a level. Narrower floats are compared in float32."""
    with np.errstate(over="ignore"):
        wanted = np.array(level + 0.0, np.promote_types(dtype, np.float32))
        nearest = wanted.astype(dtype)
    passes = float(nearest) >= float(wanted) if inclusive else float(nearest) > float(wanted)
    return int(as_integers(nearest)) - passes


@functools.cache
def _range_of(dtype: np.dtype, valid: tuple[float, float]) -> list[int]:
    largest = float(np.finfo(dtype).max)
    return as_integers(np.clip(valid, -largest, largest).astype(dtype)).tolist()


@kernel
def _pack(pixels: np.ndarray, width: int, cutoff: int, low: int, high: int, halves: np.ndarray) -> bool:
    """Returns whether all pixels are within the range."""
    outside = 0
    for row in range(len(halves)):
        for half in range((width + 31) >> 5):
            first = row * width + 32 * half
            start = min(first, len(pixels) - 32)
            prefetch(pixels, start + _AHEAD)
            prefetch(pixels, start + _AHEAD + 16)
            halves[row, half] = bits_above(pixels, start, cutoff) >> (first - start)
            outside |= bits_above(pixels, start, high) | bits_above_unsigned(pixels, start, low)
    return outside == 0
