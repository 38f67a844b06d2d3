"""Bilinear samples of eight points at once, in LLVM's portable vector instructions.

LLVM will not vectorise a loop that jumps about in an image. One load brings a pixel and its right-hand
neighbour, in all channels.
"""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, config, types
from numba.extending import intrinsic

LANES = 8
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INT32 = ir.IntType(32)
_WORDS = ir.VectorType(_INT32, LANES)


class _Emitter:
    """The few vector operations that `_sampler` needs, on a function's arguments."""

    def __init__(self, context: Any, builder: Any, signature: Any, values: Any) -> None:
        self.context, self.builder = context, builder
        self.kinds = dict(zip(values, signature.args, strict=True))

    def unpack(self, group: Any) -> list[Any]:
        members = cgutils.unpack_tuple(self.builder, group)
        self.kinds.update(zip(members, self.kinds[group], strict=True))
        return members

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
        vector = ir.VectorType(items[0].type, LANES)(ir.Undefined)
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
            both = builder.bitcast(loaded, ir.VectorType(_INT32, 2 * LANES))
            words = [builder.shuffle_vector(both, both, _WORDS([*range(k, 2 * LANES, 2)])) for k in (0, 1)]
        else:
            words = [builder.zext(loaded, _WORDS)]
        shifted = [builder.lshr(words[k // 4], _WORDS([k % 4 * 8] * LANES)) for k in range(size)]
        return [builder.sitofp(builder.and_(word, _WORDS([255] * LANES)), _FLOATS) for word in shifted]

    def multiply_add(self, a: Any, b: Any, c: Any) -> Any:
        kind = ir.FunctionType(_FLOATS, [_FLOATS] * 3)
        function = cgutils.get_or_insert_function(self.builder.module, kind, f"llvm.fmuladd.v{LANES}f32")
        return self.builder.call(function, [a, b, c])

    def between(self, first: Any, second: Any, weight: Any) -> Any:
        return self.multiply_add(self.builder.fsub(second, first), weight, first)


def _sampler(channels: int) -> Any:
    """Make the step that samples `points` i to i + 7 into `out`, at `at` + channel × `plane_step`.

    `rows` is the image's bytes, the byte that offsets count from, and the bytes in a row. `points` begins
    with offsets, and weights of the right-hand and lower pixels. `terms` is three gains and three biases.
    """
    # Two RGB pixels are read as 8 bytes. In the lower row the spare two come first, to stay within the image.
    size, spare = (8, 2) if channels == 3 else (2, 0)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        rows, points, i, terms, out, at, plane_step = values
        emit = _Emitter(context, builder, signature, values)
        pixels, start, down = emit.unpack(rows)
        offsets, right_weights, lower_weights, *_ = emit.unpack(points)
        firsts = [emit.load(offsets, emit.plus(i, lane)) for lane in range(LANES)]
        upper = emit.levels(pixels, start, firsts, size)
        lower = emit.levels(pixels, builder.add(start, emit.plus(down, -spare)), firsts, size)[spare:]
        across, downward = (emit.load(array, i, _FLOATS, LANES) for array in (right_weights, lower_weights))
        for channel in range(3):
            source = channel % channels
            top, bottom = (
                emit.between(row[source], row[source + channels], across) for row in (upper, lower)
            )
            gain, bias = (emit.vector([builder.extract_value(terms, channel + k)] * LANES) for k in (0, 3))
            value = emit.multiply_add(emit.between(top, bottom, downward), gain, bias)
            builder.store(value, emit.address(out, at, _FLOATS, LANES), align=4)
            at = builder.add(at, plane_step)
        return context.get_dummy_value()

    return intrinsic(
        lambda typing, rows, points, i, terms, out, at, plane_step: (
            types.void(rows, points, i, terms, out, at, plane_step),
            generate,
        )
    )


sample_rgb, sample_grey = _sampler(3), _sampler(1)
