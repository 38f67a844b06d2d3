"""Soft-NMS. A kept shape lowers the scores that the pair search finds, and a heap gives the next best."""

import math
from typing import Any

import numpy as np

from quadnms._core.contracts import Rules
from quadnms._core.settings import HEAP
from quadnms.kernels.cpu.geometry.quads import intersection, outline
from quadnms.kernels.cpu.primitives.sorting import by_score
from quadnms.kernels.cpu.runtime.budget import Budget, finish_rows, next_group, spend
from quadnms.kernels.cpu.runtime.jit import inline, kernel, step
from quadnms.kernels.cpu.runtime.lanes import load4, store
from quadnms.kernels.cpu.search.links import Rule, enclose, read_bound, write_bound
from quadnms.kernels.cpu.search.rows import ABSENT, by_group, group_end, select
from quadnms.kernels.cpu.search.tree import Tree, build_tree, close_leaf, next_of_all, take_visits


@inline
def _is_before(key: float, entry: int, other_key: float, other_entry: int) -> bool:
    return (key > other_key) | ((key == other_key) & (entry < other_entry))


@inline
def _replace_top(heap: np.ndarray, keys: np.ndarray, size: int, entry: int, key: float) -> None:
    at = 0
    while 2 * at + 1 < size:
        child = 2 * at + 1
        if child + 1 < size:
            child += _is_before(keys[child + 1], heap[child + 1], keys[child], heap[child])
        if _is_before(key, entry, keys[child], heap[child]):
            break
        heap[at], keys[at] = heap[child], keys[child]
        at = child
    heap[at], keys[at] = entry, key


@step
def _index(shapes: np.ndarray, scores: np.ndarray, rows: np.ndarray) -> tuple[Any, ...]:
    """A tree, the shapes and scores in the order of its leaves, and a heap with its keys.

    `rows` are by descending score. In the heap, a row stands above its leaf's bits, so it decides a tie.
    """
    size, width = len(rows), shapes.size // len(shapes)
    bounds = np.empty(((size + 7) // 8, 8, 8), np.float64)
    for place in range(size):
        write_bound(bounds, place, enclose(outline(shapes, rows[place])))
    tree, own_shapes, own_scores = build_tree(bounds, size), shapes[:size].copy(), np.empty(size, np.float64)
    heap, keys = np.empty(size, np.int64), np.empty(size, np.float64)
    for leaf in range(size):
        place = tree.items[leaf]
        row = np.int64(rows[place])
        for at in range(0, width, 4):
            store(own_shapes, width * leaf + at, load4(shapes, width * row + at))
        own_scores[leaf], keys[place], heap[place] = scores[row], scores[row], row << 32 | leaf
    return tree, own_shapes, own_scores, heap, keys


@inline
def _decay_near(
    shapes: np.ndarray,
    scores: np.ndarray,
    tree: Tree,
    kept: int,
    rule: Rule,
    sigma: float,
    least_score: float,
) -> int:
    """Lower the scores around a kept leaf, and return the steps that it took."""
    shape, query, depth, n_tests = outline(shapes, kept), read_bound(tree.bounds, kept), np.int64(-1), 0
    close_leaf(tree, kept)
    while True:
        leaf, depth = next_of_all(tree, rule, query, depth)
        if leaf < 0:
            return n_tests + take_visits(tree)
        other, n_tests = outline(shapes, leaf), n_tests + 1
        shared = intersection(shapes, shape, other)
        overlap = shared / (min(shape.area, other.area) if rule.ios else shape.area + other.area - shared)
        if overlap > rule.threshold:
            scores[leaf] *= math.exp(-overlap * overlap / sigma) if sigma else max(1.0 - overlap, 0.0)
            if scores[leaf] < least_score:
                close_leaf(tree, leaf)


@kernel
def _scan(
    all_shapes: np.ndarray,
    all_scores: np.ndarray,
    order: np.ndarray,
    groups: np.ndarray,
    rule: Rule,
    sigma: float,
    least_score: float,
    limit: int,
    final: np.ndarray,
    meter: np.ndarray,
) -> None:
    """Write the scores of the kept rows to `final`. `order` is by group, and then by row."""
    start = np.int64(0)
    while start < len(order) and next_group(meter):
        stop = group_end(order, groups, start)
        tree, shapes, scores, heap, keys = _index(
            all_shapes, all_scores, by_score(order[start:stop], all_scores)
        )
        size, n_kept = stop - start, 0
        while size and n_kept < limit:
            row, leaf = heap[0] >> 32, heap[0] & 0xFFFFFFFF
            if (
                least_score <= scores[leaf] < keys[0]
            ):  # scores only fall, so a key can wait until it is on top
                _replace_top(heap, keys, size, heap[0], scores[leaf])
                continue
            size -= 1
            _replace_top(heap, keys, size, heap[size], keys[size])
            finish_rows(meter, 1)
            if scores[leaf] >= least_score:
                final[row], n_kept = scores[leaf], n_kept + 1
                if not spend(meter, _decay_near(shapes, scores, tree, leaf, rule, sigma, least_score)):
                    return
        start = stop


def soft_nms(
    shapes: np.ndarray, scores: np.ndarray, groups: np.ndarray | None, rules: Rules, sigma: float
) -> tuple[np.ndarray, np.ndarray, int]:
    """Return the kept rows, their scores, and the lowest invalid row or -1. A `sigma` of 0 is linear."""
    rows = np.arange(len(shapes), dtype=np.uint32) if groups is None else by_group(groups)
    count, invalid = select(shapes, scores, ABSENT, rules.score_threshold, as_weights=True, rows=rows)
    groups, rule = ABSENT if groups is None else groups, Rule(rules.iou_threshold, rules.ios)
    limit, final = count if rules.max_output is None else rules.max_output, np.full(len(shapes), -1.0)
    settings = rule, sigma, rules.score_threshold, limit
    Budget(HEAP).run(_scan, shapes, scores, rows[:count], groups, *settings, final)
    kept = np.flatnonzero(final >= 0)
    kept = kept[np.argsort(-final[kept], kind="stable")]
    return kept, final[kept], invalid
