"""Arrays of other libraries that can be read only through DLPack."""

from typing import Any

import numpy as np

#: DLPack's numbers for ordinary and for pinned host memory.
_HOST_DEVICES = (1, 3)


def offers_only_dlpack(value: Any) -> bool:
    """CuPy's arrays and their like have an `__array__` too, but only to refuse a hidden copy."""
    if (
        not hasattr(value, "__dlpack__")
        or isinstance(value, np.ndarray)
        or hasattr(value, "__torch_function__")
    ):
        return False
    try:
        value.__array__()
    except (AttributeError, RuntimeError, TypeError, ValueError):
        return True
    return False


def unwrapped(name: str, value: Any) -> Any:
    """Turn what offers only DLPack into an array or a tensor, and leave all else as it is."""
    return from_dlpack(name, value) if offers_only_dlpack(value) else value


def from_dlpack(name: str, value: Any) -> Any:
    """View the memory as a NumPy array if it is the host's, and else as a tensor on its device."""
    try:
        if value.__dlpack_device__()[0] in _HOST_DEVICES:
            return np.from_dlpack(value)
        import torch

        if isinstance(strides := getattr(value, "strides", None), tuple) and min(strides, default=0) < 0:
            value = value.copy()  # a reversed view, such as `image[..., ::-1]`, which no tensor can be
        return torch.from_dlpack(value)
    except (AttributeError, BufferError, ImportError, RuntimeError, TypeError, ValueError) as error:
        raise TypeError(
            f"{name} is a {type(value).__name__} that cannot be read through DLPack: {error}"
        ) from None
