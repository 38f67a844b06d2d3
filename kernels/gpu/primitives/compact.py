"""Results whose size only the device knows.

A `capacity` of None asks for the exact size, at the price of one wait for the device. With a number there is
no wait: outputs are padded or cut to it, and the `Status` stays on the device.
"""

import torch
import triton
import triton.language as tl

from quadnms.kernels.gpu.runtime.launch import block_indices, ceil_div, kernel, launch

_BLOCK = 1024


class Status:
    """`tensor` is int64: how many results were found, and the lowest invalid row or -1.

    With `n_stages`, the same two follow for each earlier stage, so that one wait reads them all.
    """

    def __init__(self, device: torch.device, n_stages: int = 1) -> None:
        self.tensor = torch.full((2 * n_stages,), -1, dtype=torch.int64, device=device)
        self._values: list[int] | None = None

    def count(self, flags: torch.Tensor) -> torch.Tensor:
        """Record how many flags are set, and return their running total."""
        totals = flags.cumsum(0, dtype=torch.int64)
        if len(totals):
            self.tensor[:1].copy_(totals[-1:])
        else:
            self.tensor[:1].zero_()
        return totals

    def read(self) -> list[int]:
        """Wait for the device, the first time."""
        if self._values is None:
            self._values = self.tensor.tolist()
        return self._values

    def size(self, capacity: int | None) -> int:
        return self.read()[0] if capacity is None else capacity

    def invalid(self) -> int:
        return self.read()[1]


@triton.jit
def report_invalid(status_ptr: tl.tensor, rows: tl.tensor, mask: tl.tensor) -> None:
    """Unsigned, the -1 that stands for "none" is above every row."""
    slot = (status_ptr + 1).to(tl.pointer_type(tl.uint64), bitcast=True)
    tl.atomic_min(slot + rows * 0, rows.to(tl.uint64), mask, sem="relaxed")


@triton.jit
def place_of(totals_ptr: tl.tensor, items: tl.tensor, mask: tl.tensor, size: tl.tensor) -> tl.tuple:
    """From `Status.count`'s totals: each item's place in the output, and whether it has one."""
    before = tl.load(totals_ptr + items - 1, mask & (items > 0), 0)
    return before, mask & (tl.load(totals_ptr + items, mask, 0) > before) & (before < size)


@kernel
def _scatter(
    totals_ptr: tl.tensor,
    values_ptr: tl.tensor,
    out_ptr: tl.tensor,
    n_items: tl.int64,
    size: tl.int64,
    BLOCK: tl.constexpr,
) -> None:
    items = block_indices(BLOCK)
    places, placed = place_of(totals_ptr, items, items < n_items, size)
    tl.store(out_ptr + places, tl.load(values_ptr + items, placed), placed)


def compact(values: torch.Tensor, flags: torch.Tensor, status: Status, capacity: int | None) -> torch.Tensor:
    """The flagged int64 `values`, in order, padded with -1."""
    totals = status.count(flags)
    out = values.new_full((status.size(capacity),), -1)
    if len(out):
        launch(
            _scatter,
            ceil_div(len(values), _BLOCK),
            totals,
            values,
            out,
            n_items=len(values),
            size=len(out),
            BLOCK=_BLOCK,
        )
    return out


def first_of_each_group(flags: torch.Tensor, groups: torch.Tensor | None, limit: int) -> torch.Tensor:
    """Keep only the first `limit` set flags of each group."""
    if groups is None:
        return flags & (flags.cumsum(0) <= limit)
    ids, order = groups.sort(stable=True)
    ordered = flags[order]
    before = ordered.cumsum(0) - ordered.long()
    return flags.scatter(0, order, ordered & (before - before[torch.searchsorted(ids, ids)] < limit))
