"""A union-find that any number of programs can work on at once. A set's root is its lowest member.

A node's parent is never above it and only falls, so there are no cycles and no lane waits for another.
Whenever an atomic minimum replaces a link, the lane that did so goes on to join that link's two ends.
Blocks must fill their warps: copies of a lane in two warps could leave a loop at different times.
"""

import triton
import triton.language as tl

from quadnms.kernels.gpu.geometry.quads import any_lane


@triton.jit
def find(parents_ptr: tl.tensor, nodes: tl.tensor, mask: tl.tensor) -> tl.tensor:
    """The roots of `nodes`; masked lanes keep their value. Paths halve, so long chains cost little."""
    above = tl.where(mask, tl.load(parents_ptr + nodes, mask, 0, volatile=True), nodes)
    while any_lane(above != nodes):
        climbing = above != nodes
        further = tl.where(climbing, tl.load(parents_ptr + above, climbing, 0, volatile=True), above)
        tl.atomic_min(parents_ptr + nodes, further, further != above, sem="relaxed")
        nodes, above = above, further
    return nodes


@triton.jit
def union(parents_ptr: tl.tensor, a: tl.tensor, b: tl.tensor, mask: tl.tensor) -> None:
    while any_lane(mask):
        a, b = find(parents_ptr, a, mask), find(parents_ptr, b, mask)
        high, low = tl.maximum(a, b), tl.minimum(a, b)
        mask &= high != low
        before = tl.atomic_min(parents_ptr + high, low, mask, sem="relaxed")
        mask &= before != high  # it was no longer a root, so its former parent is still to be joined
        a, b = tl.where(mask, before, low), low
