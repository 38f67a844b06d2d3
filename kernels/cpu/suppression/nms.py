"""Greedy suppression of quads or upright boxes."""

import functools

import numpy as np

from quadnms._core.contracts import Rules
from quadnms._core.settings import HEAP
from quadnms.kernels.cpu.geometry.quads import outline, upright_bounds
from quadnms.kernels.cpu.primitives.padding import padded, status
from quadnms.kernels.cpu.primitives.sorting import by_score
from quadnms.kernels.cpu.runtime.budget import Budget, finish_rows, idle_meter, next_group, spend
from quadnms.kernels.cpu.runtime.jit import inline, kernel
from quadnms.kernels.cpu.runtime.lanes import bits, load8, lowest_bit, maximum, minimum
from quadnms.kernels.cpu.runtime.threads import map_threads
from quadnms.kernels.cpu.search.links import Rule, linked, min_intersections
from quadnms.kernels.cpu.search.rows import ABSENT, as_wide_as, group_end, lowest_invalid, pieces, select
from quadnms.kernels.cpu.suppression.claims import MANY_ROWS, scan_clusters

#: While no more shapes than this can be kept, testing against all of them beats building a tree.
#: These are where the two took the same time on random shapes, on an AMD Zen 4.
_FEW_BOXES, _FEW_QUADS = 1500, 300
_NO_OWNERS = np.empty(0, np.int32)


@inline
def _scan_kept(
    shapes: np.ndarray,
    order: np.ndarray,
    rule: Rule,
    owners: np.ndarray,
    kept: np.ndarray,
    columns: np.ndarray,
    meter: np.ndarray,
) -> int:
    """Test each shape against those kept so far, eight upright bounds at a time."""
    n_kept = 0
    for row in order:
        if n_kept == len(kept):
            break
        shape = outline(shapes, row)
        left, top, right, bottom = upright_bounds(shapes, shape)
        owner, block, n_tests = row, 0, 0
        while owner == row and 8 * block < n_kept:
            at = 40 * block
            width = minimum(load8(columns, at + 16), right) - maximum(load8(columns, at), left)
            height = minimum(load8(columns, at + 24), bottom) - maximum(load8(columns, at + 8), top)
            need = min_intersections(rule, shape.area, load8(columns, at + 32))
            near = bits(maximum(width, 0.0) * height > need)
            while near:
                index = 8 * block + lowest_bit(near)
                near, n_tests = near & (near - 1), n_tests + 1
                if index < n_kept and linked(shapes, rule, outline(shapes, kept[index]), shape):
                    owner = kept[index]
                    break
            block += 1
        if not spend(meter, n_tests + (block >> 3)):  # a block of upright bounds is far quicker than a step
            break
        if len(owners):
            owners[row] = owner
        finish_rows(meter, 1)
        if owner == row:
            fields = left, top, right, bottom, shape.area
            for field in range(5):
                columns[n_kept >> 3, field, n_kept & 7] = fields[field]
            kept[n_kept] = row
            n_kept += 1
    return n_kept


@kernel
def find_leaders(
    shapes: np.ndarray,
    scores: np.ndarray,
    rows: np.ndarray,
    groups: np.ndarray,
    threshold: float,
    ios: bool,
    limit: int,
    owners: np.ndarray,
    meter: np.ndarray,
) -> np.ndarray:
    """Return up to `limit` kept rows for each group, by score unless there are very many rows.

    Unless `owners` is empty, write in it each row's best suppressor.
    """
    kept = np.empty(len(rows), np.int64)
    start, n_kept, rule = 0, 0, Rule(threshold, ios)
    while start < len(rows) and next_group(meter):
        stop = group_end(rows, groups, start)
        group, slots = rows[start:stop], kept[n_kept : n_kept + min(limit, stop - start)]
        if len(slots) <= _FEW_QUADS or (shapes.ndim == 2 and len(group) <= _FEW_BOXES):
            order = by_score(group, scores)
            # Zeros, because the spare lanes are computed too, and leftover bytes can be slow subnormals.
            columns = np.zeros((len(slots) // 8 + 1, 5, 8), np.float64)
            n_kept += _scan_kept(shapes, order, rule, owners, slots, columns, meter)
        else:
            n_kept += scan_clusters(shapes, scores, group, rule, owners, slots, meter)
        start = stop
    return kept[:n_kept]


@kernel
def _nms_of_few(
    shapes: np.ndarray, scores: np.ndarray, score_threshold: float, threshold: float, ios: bool, limit: int
) -> tuple[np.ndarray, int]:
    """All of `nms` in one call, since a small one spends most of its time between kernels."""
    rows, kept = np.arange(len(scores), dtype=np.uint32), np.empty(min(limit, len(scores)), np.int64)
    n_selected, invalid = select(shapes, scores, kept[:0], score_threshold, False, rows)
    order, columns = by_score(rows[:n_selected], scores), np.zeros((len(kept) // 8 + 1, 5, 8), np.float64)
    no_owners = np.empty(0, np.int32)
    return kept[
        : _scan_kept(shapes, order, Rule(threshold, ios), no_owners, kept, columns, idle_meter())
    ], invalid


@kernel
def _ranked(rows: np.ndarray, scores: np.ndarray) -> np.ndarray:
    return by_score(rows, scores)


def _scan(
    shapes: np.ndarray,
    scores: np.ndarray,
    groups: np.ndarray,
    rules: Rules,
    budget: Budget,
    rows: np.ndarray,
) -> tuple[np.ndarray, int]:
    score_threshold, threshold, ios, limit = rules
    n_selected, invalid = select(shapes, scores, ABSENT, score_threshold, False, rows)
    selected = rows if n_selected == len(rows) else rows[:n_selected]
    limit = n_selected if limit is None else limit
    kept = budget.run(find_leaders, shapes, scores, selected, groups, threshold, ios, limit, _NO_OWNERS)
    return kept, invalid


def nms(
    shapes: np.ndarray, scores: np.ndarray, groups: np.ndarray | None, rules: Rules
) -> tuple[np.ndarray, int]:
    """Return the kept rows by descending score, and the lowest invalid row or -1."""
    n_rows, scores = len(scores), as_wide_as(shapes, scores)
    if groups is None and n_rows <= _FEW_QUADS:
        score_threshold, threshold, ios, limit = rules
        return _nms_of_few(
            shapes, scores, score_threshold, threshold, ios, n_rows if limit is None else limit
        )
    budget = Budget(HEAP, 2 if shapes.ndim == 2 else 1)  # a test of upright boxes takes half as long
    if groups is None and n_rows <= MANY_ROWS:
        return _scan(shapes, scores, ABSENT, rules, budget, np.arange(n_rows, dtype=np.uint32))
    groups = ABSENT if groups is None else groups
    scan = functools.partial(_scan, shapes, scores, groups, rules, budget)
    kept, invalid = zip(*map_threads(scan, pieces(n_rows, groups), budget.cancel), strict=True)
    return _ranked(np.sort(np.concatenate(kept)), scores).astype(np.int64), lowest_invalid(invalid)


def nms_padded(
    shapes: np.ndarray, scores: np.ndarray, groups: np.ndarray | None, rules: Rules, capacity: int
) -> tuple[np.ndarray, np.ndarray]:
    """The same as `capacity` rows padded with -1, and [how many were kept, the invalid row]."""
    kept, invalid = nms(shapes, scores, groups, rules)
    return padded(kept, capacity, -1), status(len(kept), invalid)
