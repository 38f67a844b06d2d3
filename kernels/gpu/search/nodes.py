"""The tree in memory: a header of 32 int32 words, then tiles as (tile, field, lane). It starts as zeros.

The leaves, one for each row, come first. Each level above follows in whole tiles, with a node for each tile
below it. A node's fields are:

    0 to 9  its bound
    10      the lowest rank below it xor NO_RANK, so that zero is an empty node
    11      a leaf's row. Above the leaves, a row that all below are known to be joined with, or -1
    12      above the leaves, the tile below it
    13      in a tile's first lane, how many of the tile's nodes are written
"""

import triton
import triton.language as tl

from quadnms.kernels.gpu.runtime.launch import ceil_div, lane_numbers

NO_RANK = tl.constexpr(2**31 - 1)


def count_words(n_tiles: int) -> int:
    """The size of a tree with so many tiles of leaves."""
    n_all = n_tiles
    while n_tiles > 1:
        n_tiles = ceil_div(n_tiles, 32)
        n_all += n_tiles
    return 32 + n_all * 14 * 32


@triton.jit
def node_at(nodes_ptr: tl.tensor, tile: tl.tensor, lanes: tl.tensor) -> tl.tensor:
    return nodes_ptr + 32 + tile.to(tl.int64) * (14 * 32) + lanes


@triton.jit
def tiles_in_use(nodes_ptr: tl.tensor) -> tl.tensor:
    """How many tiles of leaves there are, up to the last that is not empty."""
    return tl.load(nodes_ptr)


@triton.jit
def top_at(nodes_ptr: tl.tensor) -> tl.tensor:
    """The address of the number of the tile where a walk starts."""
    return nodes_ptr + 1


@triton.jit
def _float(at: tl.tensor, field: tl.constexpr, VOLATILE: tl.constexpr) -> tl.tensor:
    return tl.load(at + field * 32, volatile=VOLATILE).to(tl.float32, bitcast=True)


@triton.jit
def load_bound(at: tl.tensor, VOLATILE: tl.constexpr = False) -> tl.tuple:
    return (
        _float(at, 0, VOLATILE),
        _float(at, 1, VOLATILE),
        _float(at, 2, VOLATILE),
        _float(at, 3, VOLATILE),
        _float(at, 4, VOLATILE),
        _float(at, 5, VOLATILE),
        _float(at, 6, VOLATILE),
        _float(at, 7, VOLATILE),
        _float(at, 8, VOLATILE),
        _float(at, 9, VOLATILE),
    )


@triton.jit
def load_rank(at: tl.tensor, VOLATILE: tl.constexpr = False) -> tl.tuple:
    """The rank, which is NO_RANK for an empty node, and whether the node holds anything."""
    word = tl.load(at + 10 * 32, volatile=VOLATILE)
    return word ^ NO_RANK, word != 0


@triton.jit
def load_row(at: tl.tensor, VOLATILE: tl.constexpr = False) -> tl.tensor:
    return tl.load(at + 11 * 32, volatile=VOLATILE)


@triton.jit
def load_child(at: tl.tensor) -> tl.tensor:
    return tl.load(at + 12 * 32)


@triton.jit
def store_leaves(
    nodes_ptr: tl.tensor, tile: tl.tensor, lanes: tl.tensor, fields: tl.tuple, mask: tl.tensor
) -> None:
    """Write each lane's bound, rank and row, and put the tile in use."""
    bound, ranks, rows = fields
    at = node_at(nodes_ptr, tile, lanes)
    for field in tl.static_range(10):
        tl.store(at + field * 32, bound[field].to(tl.int32, bitcast=True), mask)
    tl.store(at + 10 * 32, ranks ^ NO_RANK, mask)
    tl.store(at + 11 * 32, rows, mask)
    tl.atomic_max(nodes_ptr, tile + 1, sem="relaxed")


@triton.jit
def publish_node(nodes_ptr: tl.tensor, tile: tl.tensor, lane: tl.tensor, fields: tl.tuple) -> tl.tensor:
    """Write one node's bound, rank, row and child, and return how many of its tile's are now written.

    Those others can then be read by this program, with VOLATILE.
    """
    bound, rank, row, child = fields
    numbers = lane_numbers()
    words = tl.where(numbers == 10, rank ^ NO_RANK, tl.where(numbers == 11, row, child))
    for field in tl.static_range(10):
        words = tl.where(numbers == field, bound[field].to(tl.int32, bitcast=True), words)
    tl.atomic_xchg(node_at(nodes_ptr, tile, lane) + numbers * 32, words, numbers < 13, sem="relaxed")
    tl.debug_barrier()  # one lane counts for all, so barriers extend its release and acquire to the rest
    n_written = tl.atomic_add(node_at(nodes_ptr, tile, 0) + 13 * 32, 1, sem="acq_rel") + 1
    tl.debug_barrier()
    return n_written


@triton.jit
def outline_at(outlines_ptr: tl.tensor, tile: tl.tensor, lanes: tl.tensor) -> tl.tensor:
    """The address of a leaf's outline. Outlines have a buffer of their own, as (tile, coordinate, lane)."""
    return outlines_ptr + tile.to(tl.int64) * (8 * 32) + lanes
