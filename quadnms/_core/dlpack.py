"""Arrays of other libraries that offer nothing but DLPack."""

from typing import Any

import numpy as np

#: DLPack's numbers for ordinary and for pinned host memory.
_HOST_DEVICES = (1, 3)


def offers_only_dlpack(value: object) -> bool:
    return hasattr(value, "__dlpack__") and not hasattr(value, "__array__")


def unwrapped(name: str, value: Any) -> Any:
    """Turn what offers only DLPack into an array or a tensor, and leave all else as it is."""
    return from_dlpack(name, value) if offers_only_dlpack(value) else value


def from_dlpack(name: str, value: Any) -> Any:
    """View the memory as a NumPy array if it is the host's, and else as a tensor on its device."""
    try:
        if value.__dlpack_device__()[0] in _HOST_DEVICES:
            return np.from_dlpack(value)
        import torch

        return torch.from_dlpack(value)
    except (AttributeError, BufferError, ImportError, RuntimeError, TypeError, ValueError) as error:
        raise TypeError(
            f"{name} is a {type(value).__name__} that cannot be read through DLPack: {error}"
        ) from None
