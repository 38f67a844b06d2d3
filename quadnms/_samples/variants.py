"""The forms of a sample call for which Numba may compile a kernel again."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from quadnms._samples.sample import Sample, Size

#: Some kernels take over only from a few hundred rows, and an axis of one image is contiguous in any order.
_SIZES = (Size(5, 1), Size(700, 2))
#: Enough rows for their groups to be shared out among threads.
_THREADED_SIZE = Size(10_000, 4)
#: Some kernels read float16 as it is. Wide integers are computed in float64, but give float32.
_DTYPES = (np.float16, np.float32, np.float64, np.int64)


def compiled_variants(samples: Callable[[Size], Iterator[Sample]]) -> Iterator[Sample]:
    """Each sample at each size, with every mix of dtypes, and with its arrays read-only or strided."""
    for size in _SIZES:
        for sample in samples(size):
            floats = [array for array in arrays_of(sample) if array.dtype.kind == "f"]
            for dtypes in itertools.product(_DTYPES, repeat=min(len(floats), 2)):
                yield _with_dtypes(sample, dtypes)
            yield with_arrays(sample, read_only)
            yield with_arrays(sample, strided)
            yield with_arrays(with_arrays(sample, strided), read_only)


def threaded_variant(samples: Callable[[Size], Iterator[Sample]]) -> Sample:
    """The usual call, so large that threads share its groups or images."""
    return next(samples(_THREADED_SIZE))


def with_arrays(sample: Sample, change: Callable[[np.ndarray], Any]) -> Sample:
    """The same call, with `change` applied to each array in turn."""

    def changed(value: Any) -> Any:
        if isinstance(value, list):
            return [changed(item) for item in value]
        return change(value) if isinstance(value, np.ndarray) else value

    arguments = tuple(map(changed, sample.arguments))
    return sample._replace(arguments=arguments, options={k: changed(v) for k, v in sample.options.items()})


def arrays_of(sample: Sample) -> list[np.ndarray]:
    found: list[np.ndarray] = []
    with_arrays(sample, found.append)
    return found


def read_only(array: np.ndarray) -> np.ndarray:
    view = array.view()
    view.flags.writeable = False
    return view


def strided(array: np.ndarray) -> np.ndarray:
    """The same values, with a gap after each."""
    return np.stack([array, array], -1)[..., 0]


def _with_dtypes(sample: Sample, dtypes: tuple[type, ...]) -> Sample:
    """The float arrays take `dtypes` in turn, and any further ones the last."""
    remaining = itertools.chain(dtypes, itertools.cycle(dtypes[-1:]))
    return with_arrays(
        sample, lambda array: array.astype(next(remaining)) if array.dtype.kind == "f" else array
    )
