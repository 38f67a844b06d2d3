"""The one comparison of two results."""

import dataclasses
from typing import NamedTuple

import numpy as np

from quadnms._core.call import is_tensor, to_numpy


class Within(NamedTuple):
    rtol: float = 0
    atol: float = 0
    #: A further absolute tolerance, as a share of the largest expected value.
    of_largest: float = 0


#: The same values, in floats of any width.
VALUES = {}
#: How close the kernels come to the reference, which computes in float64.
MERGE = {"quads": Within(rtol=1e-6, of_largest=1e-7), "scores": Within(rtol=1e-6)}
EAST = {"quads": Within(atol=1e-3), "scores": Within(atol=1e-6)}
YOLO = {"quads": Within(atol=1e-3)}


def assert_same(found, expected, within=None, path="result"):
    """Results, tuples, lists and arrays, field by field: the same types, dtypes and bits.

    `within` has a tolerance for some fields by name. With it, floats of different widths may be compared.
    """
    if dataclasses.is_dataclass(expected):
        assert type(found) is type(expected), path
        for name in (field.name for field in dataclasses.fields(expected)):
            if not name.endswith("seconds"):
                assert_same(getattr(found, name), getattr(expected, name), within, f"{path}.{name}")
    elif isinstance(expected, (tuple, list)):
        assert type(found) is type(expected) and len(found) == len(expected), path
        for place, pair in enumerate(zip(found, expected, strict=True)):
            assert_same(*pair, within, f"{path}[{place}]")
    elif within is not None and to_numpy(expected).dtype.kind == "f":
        found, expected = to_numpy(found), to_numpy(expected)
        assert found.shape == expected.shape, path
        rtol, atol, of_largest = within.get(path.rpartition(".")[2], Within())
        atol += of_largest and of_largest * abs(expected).max(initial=0)
        np.testing.assert_allclose(found, expected, rtol, atol, err_msg=path)
    else:
        assert type(found) is type(expected), path
        assert not is_tensor(found) or (found.dtype, found.device) == (expected.dtype, expected.device), path
        np.testing.assert_array_equal(to_numpy(found), to_numpy(expected), path, strict=True)
