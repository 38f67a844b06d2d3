"""The connected blobs of a batch of masks, as runs of pixels. One program works on each row of each mask.

A row has a slot for each run that it could hold, and a run's slot is its node in the union-find. So a root is
its blob's first run, and a running total over the slots numbers the blobs in raster order. No size depends on
the data, and nothing waits for the device.

A detector thresholds with `record_runs` and `finish_row`, calls `label`, and measures with `locate_runs`.
"""

from typing import NamedTuple

import torch
import triton
import triton.language as tl

from quadnms._core.contracts import MOST_ROWS
from quadnms.kernels.gpu.primitives.union_find import any_lane, find, union
from quadnms.kernels.gpu.runtime.launch import kernel, launch

#: Runs of a row that a warp takes at once.
RUNS = tl.constexpr(32)
#: A total counts blobs in its high half, and their rows in its low half.
_LOW_HALF = tl.constexpr(0xFFFFFFFF)


class Blob(NamedTuple):
    """A blob's map, by its place in the batch, its first row there, and the address of its rows' ends."""

    plane: tl.tensor
    top: tl.tensor
    n_rows: tl.tensor
    ends_ptr: tl.tensor


class Tables(NamedTuple):
    """The memory of one labelling."""

    #: For each slot, its run's first column and the one after its last. For each row, its number of runs.
    edges: torch.Tensor
    counts: torch.Tensor
    parents: torch.Tensor
    #: For each slot: 2**32 + its blob's height if it is a root, or 0. After `label`, their running total.
    totals: torch.Tensor
    #: For each row of each blob: the width - its first column, and its last column + 1. Zeros if it has none.
    ends: torch.Tensor
    #: For each blob, its first run's slot.
    roots: torch.Tensor


def make_tables(device: torch.device, n_rows: int, width: int, max_blobs: int) -> Tables:
    n_slots = n_rows * ((width + 1) // 2)
    if n_slots > MOST_ROWS // 2:
        raise ValueError(
            f"the maps have {n_rows * width:,} pixels, and Triton takes about 2 billion: split the batch"
        )
    sizes = 2 * n_slots, n_rows, n_slots, 2 * n_slots, max_blobs
    edges, counts, parents, ends, roots = (
        torch.empty(size, dtype=torch.int32, device=device) for size in sizes
    )
    return Tables(edges, counts, parents, torch.empty(n_slots, dtype=torch.int64, device=device), ends, roots)


def label(tables: Tables, height: int, width: int, *, diagonal: bool) -> None:
    """Join the recorded runs into 8-connected blobs, or 4-connected ones without `diagonal`."""
    edges, counts, parents, totals, *_ = tables
    launch(
        _link_runs,
        counts.numel(),
        edges,
        counts,
        parents,
        height=height,
        width=width,
        reach=int(diagonal),
        num_warps=1,
    )
    launch(_measure_heights, counts.numel(), counts, parents, totals, width, num_warps=1)
    totals.cumsum_(0)


@triton.jit
def _first_slot(row: tl.tensor, width: tl.tensor) -> tl.tensor:
    return row * ((width + 1) // 2)


@triton.jit
def record_runs(
    tables: tl.tuple, width: tl.tensor, n_edges: tl.tensor, columns: tl.tensor, changes: tl.tensor
) -> tl.tensor:
    """Add the `columns` where this row's mask differs from the pixel before. Returns the new `n_edges`."""
    flags = (changes & (columns < width)).to(tl.int32)
    places = 2 * _first_slot(tl.program_id(0), width) + n_edges + tl.cumsum(flags, 0) - 1
    tl.store(tables.edges + places, columns, flags != 0)
    return n_edges + tl.sum(flags)


@triton.jit
def finish_row(tables: tl.tuple, width: tl.tensor, n_edges: tl.tensor, BLOCK: tl.constexpr) -> None:
    """End this row's last run, and clear its share of the other tables."""
    first, n_runs = _first_slot(tl.program_id(0), width), (n_edges + 1) // 2
    tl.store(tables.edges + 2 * first + n_edges, width, n_edges % 2 == 1)
    tl.store(tables.counts + tl.program_id(0), n_runs)
    for start in range(0, (width + 1) // 2, BLOCK):
        places = start + tl.arange(0, BLOCK)
        live = places < (width + 1) // 2
        tl.store(tables.parents + first + places, first + places, places < n_runs)
        tl.store(tables.totals + first + places, 0, live)
        tl.store(tables.ends.to(tl.pointer_type(tl.int64), bitcast=True) + first + places, 0, live)


@triton.jit
def _first_touching(
    edges_ptr: tl.tensor, slot: tl.tensor, count: tl.tensor, first: tl.tensor, stop: tl.tensor
) -> tl.tuple:
    """Of `count` runs from `slot` on: the first that meets columns [first, stop), and whether any does."""
    low, step = tl.zeros_like(first), count
    while step > 0:  # the run is among the `step` + 1 from `low` on
        half = (step + 1) // 2
        low += tl.where(tl.load(edges_ptr + 2 * (slot + low + half) - 1) <= first, half, 0)
        step -= half
    return slot + low, tl.load(edges_ptr + 2 * (slot + low), low < count, stop) < stop


@kernel
def _link_runs(
    edges_ptr: tl.tensor,
    counts_ptr: tl.tensor,
    parents_ptr: tl.tensor,
    height: tl.int32,
    width: tl.int32,
    reach: tl.int32,
) -> None:
    """Of two runs that touch, at least one is the other's first in that row. So each run makes two links."""
    row = tl.program_id(0)
    count, slot = tl.load(counts_ptr + row), _first_slot(row, width)
    n_above = tl.load(counts_ptr + row - 1, row % height > 0, 0)
    n_below = tl.load(counts_ptr + row + 1, row % height < height - 1, 0)
    for start in range(0, count, RUNS):
        places = start + tl.arange(0, RUNS)
        live, nodes = places < count, slot + places
        first, stop = (
            tl.load(edges_ptr + 2 * nodes, live, 0) - reach,
            tl.load(edges_ptr + 2 * nodes + 1, live, 0) + reach,
        )
        above, has_above = _first_touching(edges_ptr, _first_slot(row - 1, width), n_above, first, stop)
        below, has_below = _first_touching(edges_ptr, _first_slot(row + 1, width), n_below, first, stop)
        # Unless the run before this one touches it too, the run below links itself to this one.
        has_below &= live & (places > 0)
        has_below &= (
            tl.load(edges_ptr + 2 * below, has_below, 0)
            < tl.load(edges_ptr + 2 * nodes - 1, has_below, 0) + reach
        )
        union(parents_ptr, nodes, above, live & has_above)
        # The links above make a chain as long as the blob is tall. If all of it climbs, each step halves it.
        roots = find(parents_ptr, nodes, live)
        if any_lane(has_below):
            union(parents_ptr, roots, below, has_below)


@kernel
def _measure_heights(
    counts_ptr: tl.tensor, parents_ptr: tl.tensor, totals_ptr: tl.tensor, width: tl.int32
) -> None:
    """Also makes each run's parent its root."""
    row = tl.program_id(0)
    count = tl.load(counts_ptr + row)
    for start in range(0, count, RUNS):
        places = start + tl.arange(0, RUNS)
        live, nodes = places < count, _first_slot(row, width) + places
        roots = find(parents_ptr, nodes, live)
        tl.atomic_min(parents_ptr + nodes, roots, live, sem="relaxed")
        heights = (row - roots // ((width + 1) // 2) + 1).to(tl.int64)
        tl.atomic_max(totals_ptr + roots, heights + (_LOW_HALF + 1), live, sem="relaxed")


@triton.jit
def count_runs(tables: tl.tuple) -> tl.tensor:
    return tl.load(tables.counts + tl.program_id(0))


@triton.jit
def locate_runs(tables: tl.tuple, width: tl.tensor, places: tl.tensor, live: tl.tensor) -> tl.tuple:
    """For runs of this row: their first and last columns, their blobs, and their places for `record_ends`."""
    nodes = _first_slot(tl.program_id(0), width) + places
    roots = tl.load(tables.parents + nodes, live, 0)
    before = tl.load(tables.totals + roots - 1, live & (roots > 0), 0)
    tl.store(tables.roots + (before >> 32), nodes, live & (roots == nodes))
    first, last = (
        tl.load(tables.edges + 2 * nodes, live, 0),
        tl.load(tables.edges + 2 * nodes + 1, live, 0) - 1,
    )
    return first, last, before >> 32, (before & _LOW_HALF) + tl.program_id(0) - roots // ((width + 1) // 2)


@triton.jit
def record_ends(
    tables: tl.tuple, width: tl.tensor, places: tl.tensor, first: tl.tensor, last: tl.tensor
) -> None:
    """Widen rows of blobs to hold columns `first` to `last`, where there are any."""
    tl.atomic_max(tables.ends + 2 * places, width - first, first <= last, sem="relaxed")
    tl.atomic_max(tables.ends + 2 * places + 1, last + 1, first <= last, sem="relaxed")


@triton.jit
def count_blobs(totals_ptr: tl.tensor, n_rows: tl.tensor, width: tl.tensor) -> tl.tensor:
    return (tl.load(totals_ptr + _first_slot(n_rows, width) - 1) >> 32).to(tl.int32)


@triton.jit
def locate_blob(tables: tl.tuple, height: tl.tensor, width: tl.tensor, blob: tl.tensor) -> tl.tuple:
    root = tl.load(tables.roots + blob)
    start, stop = (
        tl.load(tables.totals + root - 1, root > 0, 0) & _LOW_HALF,
        tl.load(tables.totals + root) & _LOW_HALF,
    )
    row = root // ((width + 1) // 2)
    return Blob(row // height, row % height, (stop - start).to(tl.int32), tables.ends + 2 * start)
