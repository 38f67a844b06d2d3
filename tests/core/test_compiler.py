"""Our shortcuts through Numba's compiler give what plain Python and NumPy give."""

import sys

import numpy as np
import pytest

from quadnms.kernels.cpu.runtime.jit import TUNED, inline, kernel, step


def test_indexing():
    def copy(source, flags, out, row, column):
        out[row, 1, column] = source[column, row] + source[-1, np.uint8(200)]
        out[-1, np.int8(-1), -2] = flags[row]
        flags[column] = source[row][np.uint32(0)] > 100

    compiled = kernel(copy)
    for row, column in [(0, 2), (-1, 1), (2, -3)]:
        source = np.arange(900.0).reshape(3, 300)
        results = [(np.array([True, False, True]), np.zeros((3, 4, 5), np.float32)) for _ in range(2)]
        compiled(source, *results[0], row, column)
        copy(source, *results[1], row, column)
        np.testing.assert_equal(*results)


def test_arrays_in_tuples_are_kept_and_released():
    @step
    def pair(array):
        return (array[1:], 1), np.ones(3)

    @kernel
    def last(array, n):
        kept = pair(array)
        for _ in range(n):
            kept = pair(kept[0][0])
        return kept

    array = np.arange(9.0)
    before = sys.getrefcount(array)
    (rest, _), ones = last(array, 5)
    assert sys.getrefcount(array) > before and (rest.tolist(), ones.tolist()) == ([6, 7, 8], [1, 1, 1])
    del rest
    assert sys.getrefcount(array) == before


def test_a_kernel_calls_another():
    half = kernel(lambda n, by=2: n / by)
    assert (half(3), kernel(lambda n: half(n) + half(n, by=0))(3)) == (1.5, np.inf)


@pytest.mark.skipif(not TUNED, reason="one of our shortcuts")
def test_constants_compile_no_second_copy():
    double = inline(lambda value: 2 * value)
    assert kernel(lambda n: double(1) + double(value=2) + double(n))(3) == 12
    assert len(double.signatures) == 1
