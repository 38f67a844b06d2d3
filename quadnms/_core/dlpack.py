"""Arrays of other libraries that offer nothing but DLPack."""

from typing import Any

import numpy as np

#: DLPack's numbers for ordinary and for pinned host memory.
_HOST_DEVICES = (1, 3)


def offers_only_dlpack(value: object) -> bool:
    return hasattr(value, "__dlpack__") and not hasattr(value, "__array__")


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
