"""The global memory that one launch may touch.

A pointer carries the number of its view in its top bits. So an access is held to the tensor that its address
was computed from, even where it would land in another view of the same allocation.
"""

from typing import NamedTuple

import numpy as np

_TAG_SHIFT = 48  # as in machine.c
_SHADOW_BYTES = 32  # sizeof(Shadow)


class View(NamedTuple):
    """A tensor argument. Sizes are in bytes."""

    address: int
    size: int
    element_size: int
    storage: int  # the address of its allocation


def tagged(view: View, index: int) -> int:
    return view.address | (index + 1) << _TAG_SHIFT


def regions(views: list[View]) -> tuple[np.ndarray, list[np.ndarray]]:
    """machine.c's table of `Region`s, and the race detector's memory that it points into.

    The views of one allocation share that memory, which has an entry for their smallest element.
    """
    table, shadows = np.zeros((len(views), 4), np.uint64), []
    for storage in {view.storage for view in views if view.size}:
        members = {index: view for index, view in enumerate(views) if view.storage == storage and view.size}
        unit = min(view.element_size for view in members.values())
        start = min(view.address for view in members.values())
        end = max(view.address + view.size for view in members.values())
        shadows.append(np.zeros(((end - start) // unit + 1, _SHADOW_BYTES), np.uint8))
        for index, view in members.items():
            shadow = shadows[-1][(view.address - start) // unit :]
            table[index] = view.address, view.size, unit.bit_length() - 1, shadow.ctypes.data
    return table, shadows
