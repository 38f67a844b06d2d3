"""Whether any member of one cluster links with any member of another."""

from typing import NamedTuple

import numpy as np

from quadnms.kernels.cpu.geometry.quads import intersection, outline
from quadnms.kernels.cpu.runtime.jit import inline, step
from quadnms.kernels.cpu.runtime.lanes import lowest_bit
from quadnms.kernels.cpu.search.clusters import Clusters
from quadnms.kernels.cpu.search.links import Bound, Rule, enclose, may_link, needed, read_bound, write_bound

#: Blocks beyond what the two largest clusters need. With 512 bytes each, they stay in the second-level cache.
_SPARE_BLOCKS = 512


class MemberBounds(NamedTuple):
    """Bounds of single members, made on demand for clusters that are hard to tell apart."""

    blocks: np.ndarray  # emptied whenever it is full
    made_at: np.ndarray  # for each cluster, how many blocks had ever been made before its own
    counters: np.ndarray  # how many blocks were ever made, and how many when `blocks` was last emptied
    words: np.ndarray  # scratch space: for each block, the members that may link


@inline
def _n_blocks(clusters: Clusters, cluster: int) -> np.int64:
    return (np.int64(clusters.starts[cluster + 1]) - np.int64(clusters.starts[cluster]) + 7) >> 3


@step
def no_member_bounds(clusters: Clusters) -> MemberBounds:
    made_at, counters = np.empty(len(clusters.starts) - 1, np.int64), np.empty(2, np.int64)
    largest = second = counters[0] = counters[1] = 0
    for cluster in range(len(made_at)):
        made_at[cluster], size = -1, _n_blocks(clusters, np.uint32(cluster))
        largest, second = max(largest, size), max(second, min(largest, size))
    room = largest + second + min(_SPARE_BLOCKS, len(clusters.members))
    return MemberBounds(np.empty((room, 8, 8), np.float64), made_at, counters, np.empty(room, np.int64))


@inline
def _sift(
    shapes: np.ndarray, rule: Rule, clusters: Clusters, made: MemberBounds, cluster: int, bound: Bound
) -> int:
    """Set the `words` of the members that may link within `bound`. Return their first block, or -1."""
    start, stop = np.int64(clusters.starts[cluster]), np.int64(clusters.starts[cluster + 1])
    if made.made_at[cluster] < made.counters[1]:
        made.made_at[cluster] = made.counters[0]
        at = 8 * (made.counters[0] - made.counters[1]) - start
        for index in range(start, stop):
            write_bound(made.blocks, at + index, enclose(shapes, clusters.members, index, index + 1))
        made.counters[0] += _n_blocks(clusters, cluster)
    first, any_word = made.made_at[cluster] - made.counters[1], 0
    for block in range(_n_blocks(clusters, cluster)):
        left = stop - start - 8 * block
        filled = (1 << left) - 1 if left < 8 else 0xFF
        made.words[first + block] = word = may_link(rule, bound, made.blocks, first + block) & filled
        any_word |= word
    return first if any_word else -1


@inline
def any_link(
    shapes: np.ndarray,
    rule: Rule,
    clusters: Clusters,
    made: MemberBounds,
    a: int,
    a_bound: Bound,
    b: int,
    b_bound: Bound,
) -> bool:
    members, starts = clusters.members, clusters.starts
    first, second = outline(shapes, members[starts[a]]), outline(shapes, members[starts[b]])
    shared = intersection(shapes, first, second)
    if shared > needed(rule, first[2], second[2]):
        return True
    if shared + clusters.excess[a] + clusters.excess[b] <= needed(rule, a_bound[6], b_bound[6]):
        return False

    if starts[a + 1] - starts[a] > starts[b + 1] - starts[b]:  # the larger fills its blocks better
        a, b, a_bound, b_bound = b, a, b_bound, a_bound
    a_blocks, b_blocks = _n_blocks(clusters, a), _n_blocks(clusters, b)
    if made.counters[0] - made.counters[1] + a_blocks + b_blocks > len(made.blocks):
        made.counters[1] = made.counters[0]
    a_first = _sift(shapes, rule, clusters, made, a, b_bound)
    b_first = _sift(shapes, rule, clusters, made, b, a_bound) if a_first >= 0 else -1
    for a_block in range(a_blocks if b_first >= 0 else 0):
        word = made.words[a_first + a_block]
        while word:
            index = 8 * a_block + lowest_bit(word)
            word &= word - 1
            bound = read_bound(made.blocks, 8 * a_first + index)
            for block in range(b_blocks):
                found = made.words[b_first + block]
                if found:
                    found &= may_link(rule, bound, made.blocks, b_first + block)
                while found:
                    first = outline(shapes, members[starts[a] + index])
                    second = outline(shapes, members[starts[b] + 8 * block + lowest_bit(found)])
                    if intersection(shapes, first, second) > needed(rule, first[2], second[2]):
                        return True
                    found &= found - 1
    return False
