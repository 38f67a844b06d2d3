"""Between float64 and 64-bit fixed point, whose sums are the same in any order."""

import triton
import triton.language as tl


@triton.jit
def exponent_of(values: tl.tensor) -> tl.tensor:
    """An e with |value| < 2**e, for float64: the least, but for zero and the subnormals."""
    return ((values.to(tl.int64, bitcast=True) >> 52).to(tl.int32) & 0x7FF) - 1022


@triton.jit
def scaled(values: tl.tensor, exponent: tl.tensor) -> tl.tensor:
    """Multiply by 2**exponent, in two steps as that power may not be a float64 itself."""
    half = exponent >> 1
    first = ((half + 1023).to(tl.int64) << 52).to(tl.float64, bitcast=True)
    return values * first * ((exponent - half + 1023).to(tl.int64) << 52).to(tl.float64, bitcast=True)


@triton.jit
def to_fixed(values: tl.tensor) -> tl.tensor:
    return (values + tl.where(values < 0, -0.5, 0.5)).to(tl.int64)
