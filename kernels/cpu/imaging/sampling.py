"""Bilinear sampling of uint8 images into normalised planes, a row at a time: letterbox and crops share it.

LLVM will not vectorise a loop that jumps about in an image, so the inner step is written in its portable
vector instructions. One load brings a pixel and its right-hand neighbour, in all channels.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, config, types
from numba.extending import intrinsic

from quadnms.kernels.cpu.runtime.jit import inline, kernel, step

_LANES = 8
_FLOATS = ir.VectorType(ir.FloatType(), _LANES)
_INT32 = ir.IntType(32)
_WORDS = ir.VectorType(_INT32, _LANES)


def flat_pixels(image: np.ndarray) -> tuple[np.ndarray, int, int, int]:
    """Return an (H, W, C) image's bytes, height, width and channels, with at least 2 × 2 pixels."""
    for axis in (0, 1):
        if image.shape[axis] == 1:
            image = image.repeat(2, axis)
    pixels = np.ascontiguousarray(image).reshape(-1)
    pixels.flags.writeable = False  # of this view only: one compiled kernel then serves both kinds
    return pixels, image.shape[0], image.shape[1], image.shape[2]


def fill_as_float32(out: np.ndarray, fill: Callable[[np.ndarray], None]) -> None:
    """Run `fill` on `out`, or on a float32 stand-in if `out` is float16, which Numba lacks."""
    if out.dtype == np.float32:
        fill(out)
    else:
        wide = np.empty(out.shape, np.float32)
        fill(wide)
        _narrow(wide.reshape(-1), wide.reshape(-1).view(np.uint32), out.reshape(-1).view(np.uint16))


@kernel
def _narrow(values: np.ndarray, bits: np.ndarray, out: np.ndarray) -> None:
    """Round float32, none of it NaN, to the bits of float16. NumPy's cast takes longer than the sampling."""
    for i in range(len(values)):
        size = bits[i] & 0x7FFFFFFF
        normal = min((size - (112 << 23) + 0xFFF + ((size >> 13) & 1)) >> 13, 0x7C00)  # ties go to even
        subnormal = np.int32(np.rint(abs(values[i]) * np.float32(2**24)))
        out[i] = ((bits[i] >> 16) & 0x8000) | (normal if size >= 113 << 23 else subnormal)


class _Emitter:
    """The few vector operations that `_sampler` needs, on a function's arguments."""

    def __init__(self, context: Any, builder: Any, signature: Any, values: Any) -> None:
        self.context, self.builder = context, builder
        self.kinds = dict(zip(values, signature.args, strict=True))

    def address(self, array: Any, index: Any, kind: Any = None, count: int = 1) -> Any:
        """A pointer to `kind`, which is `count` items of an array from a flat index."""
        parts = self.context.make_array(self.kinds[array])(self.context, self.builder, array)
        if config.BOUNDSCHECK:
            for item in (index, self.plus(index, count - 1)):
                cgutils.do_boundscheck(self.context, self.builder, item, parts.nitems)
        pointer = self.builder.gep(parts.data, [index])
        return pointer if kind is None else self.builder.bitcast(pointer, kind.as_pointer())

    def load(self, array: Any, index: Any, kind: Any = None, count: int = 1) -> Any:
        return self.builder.load(self.address(array, index, kind, count), align=1)

    def plus(self, index: Any, constant: int) -> Any:
        return self.builder.add(index, index.type(constant))

    def vector(self, items: list[Any]) -> Any:
        vector = ir.VectorType(items[0].type, _LANES)(ir.Undefined)
        for lane, item in enumerate(items):
            vector = self.builder.insert_element(vector, item, _INT32(lane))
        return vector

    def levels(self, pixels: Any, start: Any, offsets: list[Any], size: int) -> list[Any]:
        """The `size` bytes, 8 or 2, at each lane's offset from `start`: a vector of floats for each byte."""
        builder = self.builder
        # As doubles, 8 bytes go straight into vector registers. As integers they took up to twice as long.
        kind = ir.DoubleType() if size == 8 else ir.IntType(16)
        loaded = self.vector([self.load(pixels, builder.add(start, at), kind, size) for at in offsets])
        if size == 8:
            both = builder.bitcast(loaded, ir.VectorType(_INT32, 2 * _LANES))
            words = [builder.shuffle_vector(both, both, _WORDS([*range(k, 2 * _LANES, 2)])) for k in (0, 1)]
        else:
            words = [builder.zext(loaded, _WORDS)]
        shifted = [builder.lshr(words[k // 4], _WORDS([k % 4 * 8] * _LANES)) for k in range(size)]
        return [builder.sitofp(builder.and_(word, _WORDS([255] * _LANES)), _FLOATS) for word in shifted]

    def multiply_add(self, a: Any, b: Any, c: Any) -> Any:
        kind = ir.FunctionType(_FLOATS, [_FLOATS] * 3)
        function = cgutils.get_or_insert_function(self.builder.module, kind, f"llvm.fmuladd.v{_LANES}f32")
        return self.builder.call(function, [a, b, c])

    def between(self, first: Any, second: Any, weight: Any) -> Any:
        return self.multiply_add(self.builder.fsub(second, first), weight, first)


def _sampler(channels: int) -> Any:
    """Make the step that samples points i to i + 7 into `out`, at `at` + channel × `plane_step`."""
    # Two RGB pixels are read as 8 bytes. In the lower row the spare two come first, to stay within the image.
    size, spare = (8, 2) if channels == 3 else (2, 0)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pixels, start, down, offsets, right_weights, lower_weights, i, terms, out, at, plane_step = values
        emit = _Emitter(context, builder, signature, values)
        firsts = [emit.load(offsets, emit.plus(i, lane)) for lane in range(_LANES)]
        upper = emit.levels(pixels, start, firsts, size)
        lower = emit.levels(pixels, builder.add(start, emit.plus(down, -spare)), firsts, size)[spare:]
        across, downward = (emit.load(array, i, _FLOATS, _LANES) for array in (right_weights, lower_weights))
        for channel in range(3):
            source = channel % channels
            top, bottom = (
                emit.between(row[source], row[source + channels], across) for row in (upper, lower)
            )
            gain, bias = (emit.vector([builder.extract_value(terms, channel + k)] * _LANES) for k in (0, 3))
            value = emit.multiply_add(emit.between(top, bottom, downward), gain, bias)
            builder.store(value, emit.address(out, at, _FLOATS, _LANES), align=4)
            at = builder.add(at, plane_step)
        return context.get_dummy_value()

    return intrinsic(
        lambda typing, pixels, start, down, offsets, right, lower, i, terms, out, at, plane_step: (
            types.void(pixels, start, down, offsets, right, lower, i, terms, out, at, plane_step),
            generate,
        )
    )


_sample_rgb, _sample_grey = _sampler(3), _sampler(1)


@inline
def whole_lanes(n: int) -> int:
    """`n` rounded up to the points that `sample_row` reads for it."""
    return (n + _LANES - 1) // _LANES * _LANES


@step
def new_points(n: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Room for a row's points: offsets, weights of the right-hand and lower pixels, and a spare buffer."""
    size = whole_lanes(n)
    weights = np.zeros(2 * size + 3 * _LANES, np.float32)
    return np.zeros(size, np.int64), weights[:size], weights[size : 2 * size], weights[2 * size :]


@inline
def sample_row(
    pixels: np.ndarray,
    width: int,
    channels: int,
    start: int,
    points: tuple[np.ndarray, ...],
    n: int,
    colours: np.ndarray,
    swap: bool,
    out: np.ndarray,
    row: int,
    left: int,
) -> None:
    """Write a row of `out` (3, H, W): `n` samples from column `left`, and padding around them.

    A point blends the 2 × 2 pixels whose first byte is at `start` + its offset. `colours` is gains, biases
    and padding, in the source's channel order. `swap` reverses that order.
    """
    offsets, right, lower, spare = points
    terms = (colours[0], colours[1], colours[2], colours[3], colours[4], colours[5])
    plane_size, down = out.shape[1] * out.shape[2], width * channels
    first, plane_step = (2 * plane_size, -plane_size) if swap else (0, plane_size)
    first += row * out.shape[2] + left
    whole = n // _LANES * _LANES
    if channels == 3:
        for i in range(0, whole, _LANES):
            _sample_rgb(pixels, start, down, offsets, right, lower, i, terms, out, first + i, plane_step)
        if whole < n:
            _sample_rgb(pixels, start, down, offsets, right, lower, whole, terms, spare, 0, _LANES)
    else:
        for i in range(0, whole, _LANES):
            _sample_grey(pixels, start, down, offsets, right, lower, i, terms, out, first + i, plane_step)
        if whole < n:
            _sample_grey(pixels, start, down, offsets, right, lower, whole, terms, spare, 0, _LANES)
    for channel in range(3):
        plane, pad = 2 - channel if swap else channel, colours[6 + channel]
        for i in range(left):
            out[plane, row, i] = pad
        for i in range(n - whole):
            out[plane, row, left + whole + i] = spare[channel * _LANES + i]
        for i in range(left + n, out.shape[2]):
            out[plane, row, np.uint64(i)] = (
                pad  # unsigned: a test for negative indices would stop vectorising
            )
