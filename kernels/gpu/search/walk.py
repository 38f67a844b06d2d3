"""Walking the tree. A program takes one tile of leaves and goes down wherever any of them may link.

So its work does not grow with N. A page has too few tiles to fill a card, and some have far more work than
others, so each tile's walk is split into parts: a part opens every so many of the tiles of leaves.
A set of a tile's nodes is one int32 word. `tree` is the fields of `Tree`, and `rule` is (threshold, ios).
"""

import triton
import triton.language as tl

from quadnms.kernels.gpu.geometry.quads import load_spaced_corners, overlap
from quadnms.kernels.gpu.runtime.launch import lane_numbers
from quadnms.kernels.gpu.search.bounds import may_link
from quadnms.kernels.gpu.search.nodes import (
    load_bound,
    load_child,
    load_rank,
    load_row,
    node_at,
    outline_at,
)

_MOST_PARTS = tl.constexpr(16)


def count_tasks(n_tiles: int, wanted: int) -> int:
    """The most (tile, part) pairs that `count_parts` can make, however many of `n_tiles` are in use."""
    return max(n_tiles, min(n_tiles * _MOST_PARTS.value, wanted))


@triton.jit
def count_parts(n_used: tl.tensor, wanted: tl.tensor) -> tl.tensor:
    """Into how many parts to split each walk, to come close to the `wanted` number of tasks."""
    return tl.maximum(tl.minimum(wanted // tl.maximum(n_used, 1), tl.minimum(n_used, _MOST_PARTS)), 1)


@triton.jit
def _either(a: tl.tensor, b: tl.tensor) -> tl.tensor:
    return a | b


@triton.jit
def any_word(words: tl.tensor) -> tl.tensor:
    """The nodes that are in any lane's word."""
    return tl.reduce(words, 0, _either)


@triton.jit
def word_of(mask: tl.tensor) -> tl.tensor:
    return tl.sum(mask.to(tl.int32) << lane_numbers())


@triton.jit
def lowest_bit(words: tl.tensor) -> tl.tensor:
    """The position of each word's lowest set bit, from a float's exponent. Any lane for an empty word."""
    return (((words & -words).to(tl.float32).to(tl.int32, bitcast=True) >> 23) - 127) & 31


@triton.jit
def in_part(tree: tl.tuple, tile: tl.tensor, part: tl.tensor, n_parts: tl.tensor) -> tl.tensor:
    """Which nodes of `tile` this part may open: all, but of those just above the leaves only its share."""
    nodes_ptr, _, _, _, n_tiles = tree
    children = load_child(node_at(nodes_ptr, tile, lane_numbers()))
    return (tile < n_tiles) | (children >= n_tiles) | (children % n_parts == part)


@triton.jit
def close_nodes(
    tree: tl.tuple, own: tl.tensor, tile: tl.tensor, word: tl.tensor, below: tl.tensor, rule: tl.tuple
) -> tl.tensor:
    """For each leaf of `own`, those of `tile`'s nodes in `word` that may hold a link ranked `below`."""
    nodes_ptr = tree[0]
    bound = load_bound(node_at(nodes_ptr, own, lane_numbers()))
    words = tl.zeros([32], tl.int32)
    while word != 0:
        for _ in tl.static_range(4):  # several at once, so that each hides the latency of the others
            at = node_at(nodes_ptr, tile, lowest_bit(word))
            possible = may_link(bound, load_bound(at), rule[0], rule[1]) & (load_rank(at)[0] < below)
            words |= tl.where(possible, word & -word, 0)
            word &= word - 1
    return words


@triton.jit
def linked(
    tree: tl.tuple, own: tl.tensor, tile: tl.tensor, words: tl.tensor, rule: tl.tuple, BOXES: tl.constexpr
) -> tl.tensor:
    """Whether each leaf of `own` links with the leaf of `tile` that is its word's lowest bit."""
    nodes_ptr, outlines_ptr, groups_ptr, has_groups, _ = tree
    lanes, others, mask = lane_numbers(), lowest_bit(words), words != 0
    if has_groups != 0:
        own_rows = load_row(node_at(nodes_ptr, own, lanes))
        other_rows = load_row(node_at(nodes_ptr, tile, others))
        mask &= tl.load(groups_ptr + own_rows) == tl.load(groups_ptr + other_rows)
    a = load_spaced_corners(outline_at(outlines_ptr, own, lanes), mask, 32)
    b = load_spaced_corners(outline_at(outlines_ptr, tile, others), mask, 32)
    return mask & (overlap(a, b, mask, rule[1], rule[0], BOXES, DECIDING=True) > rule[0])


@triton.jit
def next_tile(
    tree: tl.tuple, tile: tl.tensor, words: tl.tensor, firsts: tl.tensor, pending: tl.tensor
) -> tl.tuple:
    """Step a depth-first walk, given each lane's `words` of the nodes in `tile` that it needs opened.

    `firsts` and `pending`, which start as zeros, are the stack: a lane holds the first of 32 sibling tiles,
    and the word of those still to visit. Returns the next tile, or -1, and the new stack.
    """
    nodes_ptr, _, _, _, n_tiles = tree
    lanes = lane_numbers()
    if tile >= n_tiles:
        free = lanes == tl.max(tl.where(pending != 0, lanes, -1)) + 1
        firsts = tl.where(free, load_child(node_at(nodes_ptr, tile, 0)), firsts)
        pending = tl.where(free, any_word(words), pending)
    last = lanes == tl.max(tl.where(pending != 0, lanes, -1))
    tile = tl.max(tl.where(last, firsts + lowest_bit(pending), -1))
    return tile, firsts, tl.where(last, pending & (pending - 1), pending)
