"""Whether any member of one cluster links with any member of another."""

from typing import NamedTuple

import numpy as np

from quadnms.kernels.cpu.geometry.quads import intersection, outline
from quadnms.kernels.cpu.runtime.budget import spend
from quadnms.kernels.cpu.runtime.jit import inline, step
from quadnms.kernels.cpu.runtime.lanes import lowest_bit
from quadnms.kernels.cpu.search.clusters import Clusters
from quadnms.kernels.cpu.search.links import (
    Bound,
    Rule,
    enclose,
    may_link,
    min_intersection,
    read_bound,
    write_bound,
)
from quadnms.kernels.cpu.search.tree import Tree

#: In `MemberBounds.counters`: how many blocks were ever made, and how many when `blocks` was last emptied.
_TOTAL, _DISCARDED = 0, 1
#: Blocks beyond what the two largest clusters need. With 512 bytes each, they stay in the second-level cache.
_SPARE_BLOCKS = 512


class MemberBounds(NamedTuple):
    """Bounds of single members, made on demand for clusters that are hard to tell apart."""

    blocks: np.ndarray  # emptied whenever it is full
    made_at: np.ndarray  # for each cluster, how many blocks had ever been made before its own
    counters: np.ndarray
    words: np.ndarray  # scratch space: for each block, the members that may link


@inline
def _n_blocks(clusters: Clusters, cluster: int) -> np.int64:
    return (np.int64(clusters.starts[cluster + 1]) - np.int64(clusters.starts[cluster]) + 7) >> 3


@step
def empty_member_bounds(clusters: Clusters) -> MemberBounds:
    made_at, counters = np.empty(len(clusters.starts) - 1, np.int64), np.empty(2, np.int64)
    largest = second = counters[_TOTAL] = counters[_DISCARDED] = 0
    for cluster in range(len(made_at)):
        made_at[cluster], size = -1, _n_blocks(clusters, np.uint32(cluster))
        largest, second = max(largest, size), max(second, min(largest, size))
    capacity = largest + second + min(_SPARE_BLOCKS, len(clusters.members))
    blocks, words = np.empty((capacity, 8, 8), np.float64), np.empty(capacity, np.int64)
    return MemberBounds(blocks, made_at, counters, words)


@inline
def _filter_members(
    shapes: np.ndarray, rule: Rule, clusters: Clusters, cache: MemberBounds, cluster: int, bound: Bound
) -> int:
    """Set the `words` of the members that may link within `bound`. Return their first block, or -1."""
    start, stop = np.int64(clusters.starts[cluster]), np.int64(clusters.starts[cluster + 1])
    if cache.made_at[cluster] < cache.counters[_DISCARDED]:
        cache.made_at[cluster] = cache.counters[_TOTAL]
        at = 8 * (cache.counters[_TOTAL] - cache.counters[_DISCARDED]) - start
        for index in range(start, stop):
            write_bound(cache.blocks, at + index, enclose(shapes, clusters.members, index, index + 1))
        cache.counters[_TOTAL] += _n_blocks(clusters, cluster)
    first, any_word = cache.made_at[cluster] - cache.counters[_DISCARDED], 0
    for block in range(_n_blocks(clusters, cluster)):
        left = stop - start - 8 * block
        filled = (1 << left) - 1 if left < 8 else 0xFF
        cache.words[first + block] = word = may_link(rule, bound, cache.blocks, first + block) & filled
        any_word |= word
    return first if any_word else -1


@inline
def any_link(
    shapes: np.ndarray,
    rule: Rule,
    clusters: Clusters,
    cache: MemberBounds,
    tree: Tree,
    leaves: tuple[int, int],
    meter: np.ndarray,
) -> bool:
    """For the clusters of two leaves."""
    leaf, other = leaves
    a, b = tree.clusters[leaf], tree.clusters[other]
    members, starts = clusters.members, clusters.starts
    first, second = outline(shapes, members[starts[a]]), outline(shapes, members[starts[b]])
    shared = intersection(shapes, first, second)
    if shared > min_intersection(rule, first.area, second.area):
        return True
    a_bound, b_bound = read_bound(tree.bounds, leaf), read_bound(tree.bounds, other)
    most_shared = shared + clusters.excess[a] + clusters.excess[b]
    if most_shared <= min_intersection(rule, a_bound.min_area, b_bound.min_area):
        return False

    if starts[a + 1] - starts[a] > starts[b + 1] - starts[b]:  # the larger fills its blocks better
        a, b, a_bound, b_bound = b, a, b_bound, a_bound
    a_blocks, b_blocks = _n_blocks(clusters, a), _n_blocks(clusters, b)
    if cache.counters[_TOTAL] - cache.counters[_DISCARDED] + a_blocks + b_blocks > len(cache.blocks):
        cache.counters[_DISCARDED] = cache.counters[_TOTAL]
    n_made = cache.counters[_TOTAL]
    a_first = _filter_members(shapes, rule, clusters, cache, a, b_bound)
    b_first = _filter_members(shapes, rule, clusters, cache, b, a_bound) if a_first >= 0 else -1
    spend(meter, a_blocks + b_blocks + 8 * (cache.counters[_TOTAL] - n_made))
    for a_block in range(a_blocks if b_first >= 0 else 0):
        word = cache.words[a_first + a_block]
        while word:
            index, steps = 8 * a_block + lowest_bit(word), b_blocks
            word &= word - 1
            bound = read_bound(cache.blocks, 8 * a_first + index)
            for block in range(b_blocks):
                found = cache.words[b_first + block]
                if found:
                    found &= may_link(rule, bound, cache.blocks, b_first + block)
                while found:
                    first = outline(shapes, members[starts[a] + index])
                    second = outline(shapes, members[starts[b] + 8 * block + lowest_bit(found)])
                    if intersection(shapes, first, second) > min_intersection(rule, first.area, second.area):
                        return True
                    found, steps = found & (found - 1), steps + 1
            if not spend(meter, steps):
                return False
    return False
