"""Small float32 matrix products for compiled code. BLAS would start threads, and Numba's needs SciPy."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from quadnms.kernels.cpu.runtime.jit import inline

#: A tile of the result fills twelve of AVX2's sixteen registers. Fewer rows would wait on each product.
TILE_ROWS, TILE_COLUMNS = 6, 16


@intrinsic
def _tile(typing: Any, inputs: Any, weights: Any, out: Any, row: Any, column: Any, least: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        inputs, weights, out = (
            context.make_array(signature.args[k])(context, builder, values[k]) for k in range(3)
        )
        rows, column = [builder.add(values[3], cgutils.intp_t(k)) for k in range(TILE_ROWS)], values[4]
        vector, lane = ir.VectorType(ir.FloatType(), TILE_COLUMNS), ir.IntType(32)
        kind = ir.FunctionType(vector, [vector] * 3)
        fused = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{TILE_COLUMNS}f32")

        def at(array: Any, row: Any, column: Any, kind: Any = vector) -> Any:
            index = builder.add(builder.mul(row, builder.extract_value(array.shape, 1)), column)
            return builder.bitcast(builder.gep(array.data, [index]), kind.as_pointer())

        def spread(number: Any) -> Any:
            first = builder.insert_element(vector(ir.Undefined), number, lane(0))
            return builder.shuffle_vector(first, first, ir.VectorType(lane, TILE_COLUMNS)(None))

        depth = builder.sub(builder.extract_value(weights.shape, 0), cgutils.intp_t(1))
        bias = builder.load(at(weights, depth, column), align=4)
        sums = [cgutils.alloca_once_value(builder, bias) for _ in rows]
        with cgutils.for_range(builder, depth) as loop:
            factors = builder.load(at(weights, loop.index, column), align=4)
            for row, total in zip(rows, sums, strict=True):
                number = spread(builder.load(at(inputs, row, loop.index, ir.FloatType())))
                builder.store(builder.call(fused, [number, factors, builder.load(total)]), total)
        least = spread(values[5])
        for row, total in zip(rows, map(builder.load, sums), strict=True):
            larger = builder.select(builder.fcmp_ordered(">", total, least), total, least)
            builder.store(larger, at(out, row, column), align=4)
        return context.get_dummy_value()

    return types.void(inputs, weights, out, types.intp, types.intp, types.float32), generate


@inline
def dense(inputs: np.ndarray, weights: np.ndarray, out: np.ndarray, n_rows: int, least: float) -> None:
    """Write `max(inputs @ weights[:-1] + weights[-1], least)` into the first rows and columns of `out`.

    All are contiguous float32, and have room for whole tiles.
    """
    for row in range(0, n_rows, TILE_ROWS):
        for column in range(0, weights.shape[1], TILE_COLUMNS):
            _tile(inputs, weights, out, row, column, least)
