"""Whether any member of one cluster links with any member of another."""

from typing import NamedTuple

import numpy as np

from quadnms.kernels.cpu.geometry.quads import flat_corners, intersection, outline
from quadnms.kernels.cpu.runtime.budget import spend
from quadnms.kernels.cpu.runtime.jit import inline, step
from quadnms.kernels.cpu.runtime.lanes import interleave, lane, lowest_bit
from quadnms.kernels.cpu.search.clusters import LAST, LEADER, SIZE, Clusters
from quadnms.kernels.cpu.search.links import (
    Bound,
    Rule,
    enclose_eight,
    may_link,
    min_intersection,
    read_bound,
)

#: In `MemberBounds.counters`: how many blocks were ever made, and how many when `blocks` was last emptied.
_TOTAL, _DISCARDED = 0, 1
#: Blocks beyond what the two largest clusters need. With 512 bytes each, they stay in the second-level cache.
_SPARE_BLOCKS = 512


class MemberBounds(NamedTuple):
    """Bounds of single members, made on demand for clusters that are hard to tell apart."""

    blocks: np.ndarray  # emptied whenever it is full
    rows: np.ndarray  # of the members in `blocks`
    made_at: np.ndarray  # for each cluster, how many blocks had ever been made before its own
    counters: np.ndarray
    words: np.ndarray  # scratch space: for each block, the members that may link


@inline
def _n_blocks(clusters: Clusters, cluster: int) -> np.int64:
    return (np.int64(clusters.table[cluster, SIZE]) + 7) >> 3


@step
def empty_member_bounds(clusters: Clusters) -> MemberBounds:
    made_at, counters = np.empty(len(clusters.table), np.int64), np.empty(2, np.int64)
    largest = second = counters[_TOTAL] = counters[_DISCARDED] = 0
    for cluster in range(len(made_at)):
        made_at[cluster], size = -1, _n_blocks(clusters, np.uint32(cluster))
        largest, second = max(largest, size), max(second, min(largest, size))
    capacity = largest + second + min(_SPARE_BLOCKS, len(clusters.rows))
    blocks, words = np.empty((capacity, 8, 8), np.float64), np.empty(capacity, np.int64)
    return MemberBounds(blocks, np.empty(8 * capacity, np.uint32), made_at, counters, words)


@inline
def _enclose_members(shapes: np.ndarray, clusters: Clusters, cache: MemberBounds, cluster: int) -> None:
    cache.made_at[cluster] = cache.counters[_TOTAL]
    first, n_blocks = cache.counters[_TOTAL] - cache.counters[_DISCARDED], _n_blocks(clusters, cluster)
    cache.counters[_TOTAL] += n_blocks
    place, leader = np.uint32(clusters.table[cluster, LAST]), np.uint32(clusters.table[cluster, LEADER])
    shape, n_others = outline(shapes, leader), clusters.table[cluster, SIZE] - 1
    for index in range(8 * n_blocks):  # the leader comes last and fills up. Only it may cross itself
        row, corners = leader, interleave(shape.x, shape.y)
        if index < n_others:
            row, place = clusters.rows[place], clusters.earlier[place]
            corners = flat_corners(shapes, row)
        at = np.uint64(8 * first + index)
        cache.rows[at] = row
        for field in range(8):
            cache.blocks[at >> np.uint64(3), field, at & np.uint64(7)] = lane(corners, field)
    for block in range(first, first + n_blocks):
        enclose_eight(cache.blocks, block)


@inline
def _filter_members(
    shapes: np.ndarray, rule: Rule, clusters: Clusters, cache: MemberBounds, cluster: int, bound: Bound
) -> int:
    """Set the `words` of the members that may link within `bound`. Return their first block, or -1."""
    size = np.int64(clusters.table[cluster, SIZE])
    if cache.made_at[cluster] < cache.counters[_DISCARDED]:
        _enclose_members(shapes, clusters, cache, cluster)
    first, any_word = cache.made_at[cluster] - cache.counters[_DISCARDED], 0
    for block in range(_n_blocks(clusters, cluster)):
        left = size - 8 * block
        filled = (1 << left) - 1 if left < 8 else 0xFF
        cache.words[first + block] = word = may_link(rule, bound, cache.blocks, first + block, filled)
        any_word |= word
    return first if any_word else -1


@inline
def any_link(
    shapes: np.ndarray,
    rule: Rule,
    clusters: Clusters,
    cache: MemberBounds,
    a: int,
    b: int,
    meter: np.ndarray,
) -> bool:
    """For the clusters `a` and `b`."""
    if clusters.table[a, SIZE] > clusters.table[b, SIZE]:  # the larger fills its blocks better
        a, b = b, a
    a_bound, b_bound = read_bound(clusters.bounds, a), read_bound(clusters.bounds, b)
    a_blocks, b_blocks = _n_blocks(clusters, a), _n_blocks(clusters, b)
    if cache.counters[_TOTAL] - cache.counters[_DISCARDED] + a_blocks + b_blocks > len(cache.blocks):
        cache.counters[_DISCARDED] = cache.counters[_TOTAL]
    n_made = cache.counters[_TOTAL]
    a_first = _filter_members(shapes, rule, clusters, cache, a, b_bound)
    b_first = _filter_members(shapes, rule, clusters, cache, b, a_bound) if a_first >= 0 else -1
    if not spend(meter, a_blocks + b_blocks + 2 * (cache.counters[_TOTAL] - n_made)):
        return False
    for a_block in range(a_blocks if b_first >= 0 else 0):
        word = cache.words[a_first + a_block]
        while word:
            index, steps = 8 * a_block + lowest_bit(word), b_blocks
            word &= word - 1
            bound = read_bound(cache.blocks, 8 * a_first + index)
            for block in range(b_blocks):
                found = cache.words[b_first + block]
                if found:
                    found = may_link(rule, bound, cache.blocks, b_first + block, found)
                while found:
                    first = outline(shapes, cache.rows[8 * a_first + index])
                    second = outline(shapes, cache.rows[8 * (b_first + block) + lowest_bit(found)])
                    if intersection(shapes, first, second) > min_intersection(rule, first.area, second.area):
                        return True
                    found, steps = found & (found - 1), steps + 1
            if not spend(meter, steps):
                return False
    return False
