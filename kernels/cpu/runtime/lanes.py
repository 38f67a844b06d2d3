"""Short float vectors for Numba, which on its own vectorises only simple loops.

A `Lanes` value is an LLVM vector, so it is portable: the compiler picks the host's SIMD instructions.
Arithmetic and comparisons work lane by lane, and a plain number stands for itself in every lane.
Lanes are float64, unless they come from `load_line` of a float32 array.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba.core import cgutils, config, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

#: For annotations: what compiled code sees as a vector of numbers, or of truth values.
Lanes: TypeAlias = Any

_INDEX = ir.IntType(32)


class _Vector(types.Type):
    element: Any = None

    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"quadnms{type(self).__name__}{width}")


class _Numbers(_Vector):
    element = ir.DoubleType()


class _Singles(_Numbers):
    element = ir.FloatType()


class _Mask(_Vector):
    element = ir.IntType(1)


@register_model(_Numbers)
@register_model(_Singles)
@register_model(_Mask)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Vector) -> None:
        super().__init__(manager, kind, ir.VectorType(kind.element, kind.width))


def _pick(builder: Any, vector: Any, order: Any) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(_INDEX, len(order)), list(order)))


def _spread(context: Any, builder: Any, value: Any, kind: Any, vector: _Vector) -> Any:
    if isinstance(kind, _Vector):
        return value
    number = context.cast(
        builder, value, kind, types.float32 if isinstance(vector, _Singles) else types.float64
    )
    single = builder.insert_element(ir.VectorType(number.type, 1)(ir.Undefined), number, _INDEX(0))
    return _pick(builder, single, [0] * vector.width)


def _numbers_among(kinds: Any) -> Any:
    return next((kind for kind in kinds if isinstance(kind, _Numbers)), None)


def _lanewise(emit: Callable[..., Any]) -> Callable[..., Any]:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = _numbers_among([*signature.args, signature.return_type])
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(_spread(context, builder, value, kind, vector) for value, kind in pairs))

    return generate


def _binary(function: Any, operand: type, emit: Callable[..., Any], compares: bool = False) -> None:
    def typer(left: Any, right: Any) -> Any:
        vectors: Any = [side for side in {left, right} if not isinstance(side, types.Number)]
        if len(vectors) != 1 or not isinstance(vectors[0], operand):
            return None
        return _Mask(vectors[0].width) if compares else vectors[0]  # type: ignore[attr-defined]

    type_callable(function)(lambda context: typer)
    for sides in ((operand, operand), (operand, types.Number), (types.Number, operand)):
        lower_builtin(function, *sides)(_lanewise(emit))


def _smaller(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _arithmetic(name: str) -> Callable[..., Any]:
    """float32 lanes only ever estimate, within an error bound, so they may fuse a product and a sum."""
    return lambda builder, a, b: getattr(builder, name)(
        a, b, flags=["contract"] if a.type.element == _Singles.element else []
    )


def _comparison(symbol: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.fcmp_ordered(symbol, a, b)


def minimum(a: Lanes, b: Lanes) -> Lanes:
    """The smaller value of each lane, or `b` where one is NaN. Only for compiled code."""


def maximum(a: Lanes, b: Lanes) -> Lanes:
    """The larger value of each lane, or `b` where one is NaN. Only for compiled code."""


for _function, _emit in {
    operator.add: _arithmetic("fadd"),
    operator.sub: _arithmetic("fsub"),
    operator.mul: _arithmetic("fmul"),
    operator.truediv: _arithmetic("fdiv"),
    minimum: _smaller,
    maximum: _larger,
}.items():
    _binary(_function, _Numbers, _emit)
for _function, _symbol in {operator.lt: "<", operator.le: "<=", operator.gt: ">", operator.eq: "=="}.items():
    _binary(_function, _Numbers, _comparison(_symbol), compares=True)
_binary(operator.and_, _Mask, ir.IRBuilder.and_)


def _llvm_function(name: str) -> Any:
    def emit(builder: Any, value: Any) -> Any:
        kind, bit_count = value.type, 32 if value.type.element == ir.FloatType() else 64
        full_name = f"llvm.{name}.v{kind.count}f{bit_count}"
        return builder.call(
            cgutils.get_or_insert_function(builder.module, ir.FunctionType(kind, [kind]), full_name), [value]
        )

    return intrinsic(lambda typing, vector: (vector(vector), _lanewise(emit)))


absolute, square_root = _llvm_function("fabs"), _llvm_function("sqrt")


@intrinsic
def where(typing: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    result = _numbers_among([chosen, otherwise]) or _Numbers(mask.width)
    return result(mask, chosen, otherwise), _lanewise(ir.IRBuilder.select)


@intrinsic
def bits(typing: Any, mask: Any) -> Any:
    """A mask as an integer, with lane 0 in the lowest bit."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.zext(builder.bitcast(values[0], ir.IntType(mask.width)), ir.IntType(64))

    return types.int64(mask), generate


@intrinsic
def lowest_bit(typing: Any, word: Any) -> Any:
    """The position of the lowest set bit of a word that has one."""
    return types.int64(types.int64), lambda _, builder, __, values: builder.cttz(values[0], cgutils.true_bit)


@intrinsic
def count_bits(typing: Any, word: Any) -> Any:
    return types.int64(types.int64), lambda _, builder, __, values: builder.ctpop(values[0])


@intrinsic
def lane(typing: Any, vector: Any, index: Any) -> Any:
    number = types.float32 if isinstance(vector, _Singles) else types.float64
    return number(vector, types.int64), lambda _, builder, __, values: builder.extract_element(*values)


@intrinsic
def four(typing: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """Four numbers as a vector."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = ir.VectorType(ir.DoubleType(), 4)(ir.Undefined)
        for index, value in enumerate(values):
            vector = builder.insert_element(vector, value, _INDEX(index))
        return vector

    return _Numbers(4)(*[types.float64] * 4), generate


@intrinsic
def interleave(typing: Any, first: Any, second: Any) -> Any:
    """The lanes of two vectors by turns."""
    order = [index + side for index in range(first.width) for side in (0, first.width)]
    picks = ir.Constant(ir.VectorType(_INDEX, len(order)), order)
    return _Numbers(len(order))(first, second), lambda _, builder, __, values: builder.shuffle_vector(
        *values, picks
    )


def shuffler(*order: int) -> Any:
    """Make the function that picks these lanes of a vector, in this order."""

    def shuffle(typing: Any, vector: Any) -> Any:
        return _Numbers(len(order))(vector), lambda _, builder, __, values: _pick(builder, values[0], order)

    return intrinsic(shuffle)


def _folder(emit: Callable[..., Any]) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = values[0]
        while half := vector.type.count // 2:
            halves = (_pick(builder, vector, range(start, start + half)) for start in (0, half))
            vector = emit(builder, *halves)
        return builder.extract_element(vector, _INDEX(0))

    return intrinsic(lambda typing, vector: (types.float64(vector), generate))


def _address(context: Any, builder: Any, signature: Any, values: Any, width: int) -> Any:
    array, start = context.make_array(signature.args[0])(context, builder, values[0]), values[1]
    if config.BOUNDSCHECK:
        for index in (start, builder.add(start, start.type(width - 1))):
            cgutils.do_boundscheck(context, builder, index, array.nitems)
    vector = ir.VectorType(context.get_data_type(signature.args[0].dtype), width)
    return builder.bitcast(builder.gep(array.data, [start]), vector.as_pointer())


def _loader(width: int) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = builder.load(_address(context, builder, signature, values, width), align=4)
        wide = ir.VectorType(ir.DoubleType(), width)
        return vector if vector.type == wide else builder.fpext(vector, wide)

    return intrinsic(lambda typing, array, start: (_Numbers(width)(array, types.intp), generate))


@intrinsic
def load_line(typing: Any, array: Any, start: Any) -> Any:
    """Read 64 bytes of a contiguous float array as they are: 16 float32 or 8 float64."""
    vector = _Singles(16) if array.dtype == types.float32 else _Numbers(8)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values, vector.width), align=4)

    return vector(array, types.intp), generate


@intrinsic
def store(typing: Any, array: Any, start: Any, vector: Any) -> Any:
    """Write a vector into a contiguous float array, from the flat index `start`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, signature, values, vector.width)
        stored = ir.VectorType(context.get_data_type(array.dtype), vector.width)
        builder.store(
            values[2] if values[2].type == stored else builder.fptrunc(values[2], stored), address, align=4
        )
        return context.get_dummy_value()

    return types.void(array, types.intp, vector), generate


@intrinsic
def prefetch(typing: Any, array: Any, start: Any) -> Any:
    """Ask for the memory at a flat index ahead of its use. It may lie past the end."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[0]).data
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INDEX, _INDEX, _INDEX])
        function = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], kind)
        address = builder.bitcast(builder.gep(data, [values[1]]), cgutils.voidptr_t)
        builder.call(function, [address, _INDEX(0), _INDEX(3), _INDEX(1)])  # to read, into every cache, data
        return context.get_dummy_value()

    return types.void(array, types.intp), generate


#: `load4(array, start)` reads from a contiguous float array at a flat index.
load4, load8 = _loader(4), _loader(8)
#: The first and the last four of eight lanes.
front_half, back_half = shuffler(0, 1, 2, 3), shuffler(4, 5, 6, 7)
#: The sum, the least and the greatest of a vector's lanes.
total, least, greatest = _folder(ir.IRBuilder.fadd), _folder(_smaller), _folder(_larger)
