"""The one comparison of two results."""

import dataclasses

import numpy as np

from quadnms._core.call import is_tensor, to_numpy


def assert_same(found, expected, *, rtol=0, atol=0, path="result"):
    """Results, tuples, lists and arrays, field by field. Without a tolerance, the dtypes must agree too.

    A tolerance is for floats alone: ids, counts and shapes are always exact.
    """
    if dataclasses.is_dataclass(expected):
        assert type(found) is type(expected), path
        names = [field.name for field in dataclasses.fields(expected) if not field.name.endswith("seconds")]
        parts = {f"{path}.{name}": (getattr(found, name), getattr(expected, name)) for name in names}
    elif isinstance(expected, (tuple, list)):
        assert type(found) is type(expected) and len(found) == len(expected), path
        parts = {f"{path}[{place}]": pair for place, pair in enumerate(zip(found, expected, strict=True))}
    else:
        if not (rtol or atol):
            assert type(found) is type(expected), path
            assert not is_tensor(found) or (found.dtype, found.device) == (expected.dtype, expected.device), (
                path
            )
        found, expected = to_numpy(found), to_numpy(expected)
        assert found.shape == expected.shape, path
        if (rtol or atol) and expected.dtype.kind == "f":
            np.testing.assert_allclose(found, expected, rtol, atol, err_msg=path)
        else:
            np.testing.assert_array_equal(found, expected, path, strict=not (rtol or atol))
        return
    for inner, pair in parts.items():
        assert_same(*pair, rtol=rtol, atol=atol, path=inner)
