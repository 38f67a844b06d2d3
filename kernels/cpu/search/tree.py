"""The pair search: a tree of oriented bounds over clusters or polygons, eight children to a node.

Nodes are numbered level by level, leaves first, and each level is padded to whole blocks of eight.
"""

from typing import Any, NamedTuple

import numpy as np

from quadnms.kernels.cpu.primitives.union_find import find
from quadnms.kernels.cpu.runtime.jit import inline, step
from quadnms.kernels.cpu.runtime.lanes import (
    absolute,
    bits,
    four,
    greatest,
    lane,
    least,
    load4,
    lowest_bit,
    maximum,
    minimum,
    store,
)
from quadnms.kernels.cpu.search.links import (
    Bound,
    Rule,
    bound_from_extents,
    holds,
    may_link,
    read_block,
    read_bound,
    with_areas,
    write_bound,
)

#: Enough for the siblings that wait at each of the 11 levels above 2**31 leaves.
_STACK_SIZE = 128
#: So many items of a range tell where it is widest.
_SAMPLES = 64


class Tree(NamedTuple):
    bounds: np.ndarray  # in blocks, see `write_bound`
    items: np.ndarray  # for each leaf, its number among the bounds that the tree was built on
    children: np.ndarray  # the block below each node, or -1 for a leaf
    above: np.ndarray  # the node above each block, or -1 for the top one
    joined: np.ndarray  # for each node, a leaf that all of its leaves are joined with, or -1
    stack: np.ndarray  # the nodes that a search has still to visit, or `~node` for the siblings before one
    visits: np.ndarray  # one number: the blocks that searches have opened, see `take_visits`


@inline
def _partition(order: np.ndarray, keys: np.ndarray, start: int, stop: int, middle: int) -> None:
    """Move the lowest keys before `middle`, by quickselect with a branch-free inner loop."""
    draw = start + stop
    while start < middle < stop:
        # Scattered samples: fixed places give the worst pivot every time on keys that rise and then fall.
        draw, size = (draw * 1103515245 + 12345) & 0xFFFFFF, stop - start
        a, b = keys[start + (draw * size >> 24)], keys[start + ((draw + 0x555555 & 0xFFFFFF) * size >> 24)]
        c = keys[start + ((draw + 0xAAAAAA & 0xFFFFFF) * size >> 24)]
        pivot = max(min(a, b), min(max(a, b), c))
        for take_equal in range(2):  # a second pass only if nothing is below the pivot
            below = np.uint64(start)
            for index in range(np.uint64(start), np.uint64(stop)):
                key, item = keys[index], order[index]
                keys[index], order[index] = keys[below], order[below]
                keys[below], order[below] = key, item
                below += np.uint64(key <= pivot if take_equal else key < pivot)
            split: Any = np.int64(below)
            if split > start:
                break
        if split <= middle:
            start = split
        elif take_equal:
            return
        else:
            stop = split


@inline
def _arrange(places: np.ndarray, order: np.ndarray, keys: np.ndarray) -> None:
    """Order as the leaves of a k-d tree: halve every aligned power-of-two range where it is widest."""
    size = 8
    while size < len(order):
        size *= 2
    while size > 8:
        for start in range(0, len(order) - size // 2, size):
            stop = min(start + size, len(order))
            low = high = load4(places, 4 * order[start])
            for index in range(start + 1, stop, size // _SAMPLES | 1):
                place = load4(places, 4 * order[np.uint64(index)])
                low, high = minimum(low, place), maximum(high, place)
            axis = lowest_bit(bits(high - low == greatest(high - low)))
            for at in range(np.uint64(start), np.uint64(stop)):
                keys[at] = places[order[at], np.uint64(axis)]
            _partition(order, keys, start, stop, start + size // 2)
        size //= 2


@inline
def _enclose_block(bounds: np.ndarray, block: int) -> Bound:
    """Bound eight bounds, in the direction of the longest."""
    x, y, cos, sin, length, width, low, high = read_block(bounds, block)
    longest = lowest_bit(bits(length == greatest(length)))
    axis_cos, axis_sin = lane(cos, longest), lane(sin, longest)
    parallel, crossing = absolute(cos * axis_cos + sin * axis_sin), absolute(sin * axis_cos - cos * axis_sin)
    u, reach_u = x * axis_cos + y * axis_sin, length * parallel + width * crossing
    v, reach_v = y * axis_cos - x * axis_sin, length * crossing + width * parallel
    along, across = (u - reach_u, u + reach_u), (v - reach_v, v + reach_v)
    return bound_from_extents(axis_cos, axis_sin, along, across, least(low), greatest(high))


@inline
def _fill_levels(tree: Tree, item_bounds: np.ndarray) -> None:
    start, count, block = 0, len(tree.items), np.int64(0)
    while start < len(tree.joined):
        padded = (count + 7) & ~7
        for index in range(padded):
            if index >= count:  # nothing links with a bound of no area
                bound = read_bound(tree.bounds, start + count - 1)
                bound = with_areas(bound, bound.min_area, 0.0)
            elif start == 0:
                bound = read_bound(item_bounds, np.int64(tree.items[index]))
            else:
                bound, tree.above[block] = _enclose_block(tree.bounds, block), start + index
                block += 1
            write_bound(tree.bounds, start + index, bound)
            tree.children[start + index] = block - 1
            tree.joined[start + index] = index if start == 0 else -1
        start, count = start + padded, padded // 8
    tree.above[block] = -1


@step
def build_tree(bounds: np.ndarray, n_leaves: int) -> Tree:
    """Index the first `n_leaves` of some blocks of bounds."""
    count = n_blocks = (n_leaves + 7) // 8
    while count > 1:
        count = (count + 7) // 8
        n_blocks += count
    places, order = np.empty((n_leaves, 4), np.float64), np.empty(n_leaves, np.uint32)
    for item in range(n_leaves):
        x, y, cos, sin, length, _, _, _ = read_bound(bounds, item)
        # Besides the centre, the long axis at twice its angle: sizes and directions part as places do.
        store(places, 4 * item, four(x, y, length * (cos * cos - sin * sin), length * 2.0 * cos * sin))
        order[item] = item
    _arrange(places, order, np.empty(n_leaves, np.float64))
    n_nodes = 8 * n_blocks
    tree = Tree(
        bounds=np.empty((n_blocks, 8, 8), np.float64),
        items=order,
        children=np.empty(n_nodes, np.int32),
        above=np.empty(n_blocks, np.int32),
        joined=np.empty(n_nodes, np.int32),
        stack=np.empty(_STACK_SIZE, np.int32),
        visits=np.empty(1, np.int64),
    )
    tree.visits[0] = 0
    _fill_levels(tree, bounds)
    return tree


@inline
def move_leaf(tree: Tree, leaf: int, bound: Bound) -> None:
    """Give a leaf another bound, and fit the nodes above it until one holds it as it is."""
    write_bound(tree.bounds, leaf, bound)
    block = leaf >> 3
    while tree.above[block] >= 0:
        node: Any = np.int64(tree.above[block])
        if holds(read_bound(tree.bounds, node), bound):
            return
        bound = _enclose_block(tree.bounds, block)
        write_bound(tree.bounds, node, bound)
        block = node >> 3


@inline
def close_leaf(tree: Tree, leaf: int) -> None:
    """Later searches pass over this leaf: nothing links with a bound of no area."""
    bound = read_bound(tree.bounds, leaf)
    write_bound(tree.bounds, leaf, with_areas(bound, bound.min_area, 0.0))


@inline
def search_before(tree: Tree, leaf: int) -> int:
    """Start a search of the leaves before one, and return its depth. It climbs, so near ones come first."""
    tree.stack[0] = ~leaf
    return 1


@inline
def next_leaf(
    tree: Tree, rule: Rule, query: Bound, depth: int, parents: np.ndarray, root: int
) -> tuple[int, int]:
    """Step a search for the leaves that may link with `query`. A `depth` of -1 starts one of all leaves.

    Returns a leaf, or -1 at the end, and the `depth` to go on with. Nodes that lie wholly in the set `root`
    of the union-find `parents` are passed over; with `root` -1 none is.
    """
    if rule.threshold >= 1.0:  # no overlap is above it
        return -1, 0
    block, wanted = np.int64(len(tree.bounds) - 1), 0xFF if depth < 0 else 0
    depth = max(depth, 0)
    while True:
        if wanted:
            tree.visits[0] += 1
            found = may_link(rule, query, tree.bounds, block, wanted)
            while found:
                tree.stack[np.uint64(depth)] = 8 * block + lowest_bit(found)
                found, depth = found & (found - 1), depth + 1
        if depth == 0:
            return -1, 0
        depth -= 1
        node: Any = np.int64(tree.stack[np.uint64(depth)])
        if node < 0:
            block, wanted = ~node >> 3, (1 << (~node & 7)) - 1
            tree.stack[np.uint64(depth)] = ~tree.above[block]
            depth += tree.above[block] >= 0
        elif root >= 0 and tree.joined[node] >= 0 and find(parents, np.int64(tree.joined[node])) == root:
            wanted = 0
        elif tree.children[node] < 0:
            return node, depth
        else:
            block, wanted = np.int64(tree.children[node]), 0xFF


@inline
def next_of_all(tree: Tree, rule: Rule, query: Bound, depth: int) -> tuple[int, int]:
    """`next_leaf` without a union-find, so that no node is passed over."""
    return next_leaf(tree, rule, query, depth, parents=tree.stack, root=-1)


@inline
def take_visits(tree: Tree) -> int:
    """The steps that searches have taken since this was last called."""
    visits, tree.visits[0] = tree.visits[0], 0
    return visits


@inline
def note_joined(tree: Tree, leaf: int, parents: np.ndarray) -> None:
    """Mark the nodes that end at `leaf` and are now all one set, for later searches to pass over."""
    start, count, index = 0, len(tree.items), leaf
    root = find(parents, leaf)
    while index & 7 == 7 and count > 8:
        for node in range(start + index - 7, start + index + 1):
            if tree.joined[node] < 0 or find(parents, np.int64(tree.joined[node])) != root:
                return
        padded = (count + 7) & ~7
        start, count, index = start + padded, padded // 8, index // 8
        tree.joined[start + index] = root
