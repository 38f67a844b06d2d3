"""Comparing 32 integers of an array at once, for a bit each. Numba does not vectorise that on its own."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, config, types
from numba.extending import intrinsic

_COUNT = 32


def _comparer(compare: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array, start = context.make_array(signature.args[0])(context, builder, values[0]), values[1]
        if config.BOUNDSCHECK:
            for index in (start, builder.add(start, start.type(_COUNT - 1))):
                cgutils.do_boundscheck(context, builder, index, array.nitems)
        width = signature.args[0].dtype.bitwidth
        vector, order = ir.VectorType(ir.IntType(width), _COUNT), ir.VectorType(ir.IntType(32), _COUNT)
        items = builder.load(builder.bitcast(builder.gep(array.data, [start]), vector.as_pointer()), align=2)
        limit = builder.insert_element(
            vector(ir.Undefined), builder.trunc(values[2], vector.element), order.element(0)
        )
        flags = compare(builder, ">", items, builder.shuffle_vector(limit, limit, order([0] * _COUNT)))
        return builder.zext(builder.bitcast(flags, ir.IntType(_COUNT)), ir.IntType(64))

    return intrinsic(
        lambda typing, array, start, limit: (types.int64(array, types.intp, types.int64), generate)
    )


#: `bits_above(array, start, limit)` has bit k set if `array[start + k] > limit`, for a contiguous array.
bits_above = _comparer(ir.IRBuilder.icmp_signed)
#: The same with both sides read as unsigned, so that negative numbers come after positive ones.
bits_above_unsigned = _comparer(ir.IRBuilder.icmp_unsigned)
