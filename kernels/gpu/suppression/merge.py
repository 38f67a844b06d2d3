"""The merge: select rows, give each an owner, and reduce the rows of each owner to a region."""

from typing import TypeAlias

import torch

from quadnms._core.contracts import Regions, Rules
from quadnms.kernels.gpu.primitives.compact import Status, compact, first_of_each_group
from quadnms.kernels.gpu.search.rows import select
from quadnms.kernels.gpu.suppression.components import find_components, join_edges
from quadnms.kernels.gpu.suppression.nms import find_leaders
from quadnms.kernels.gpu.suppression.reduce import reduce_regions

Column: TypeAlias = torch.Tensor | None


def merge(
    quads: torch.Tensor,
    scores: torch.Tensor,
    groups: Column,
    counts: Column,
    edges: Column,
    rules: Rules,
    greedy: bool,
    mode: int,
    dtype: str,
) -> tuple[Regions, int]:
    """Merge along `edges`, or else along the pairs that `rules` link. Also return the lowest invalid row."""
    status = Status(quads.device)
    parents = _parents(quads, scores, groups, counts, edges, rules, greedy, status)
    return _regions(
        (quads, scores, groups, counts, parents), rules, mode, dtype, status, None
    ), status.invalid()


def merge_padded(
    quads: torch.Tensor,
    scores: torch.Tensor,
    groups: Column,
    counts: Column,
    rules: Rules,
    greedy: bool,
    mode: int,
    dtype: str,
    capacity: int,
) -> tuple[Regions, torch.Tensor]:
    """The same without a wait: `capacity` regions, and [how many were found, the invalid row]."""
    status = Status(quads.device)
    parents = _parents(quads, scores, groups, counts, None, rules, greedy, status)
    return _regions(
        (quads, scores, groups, counts, parents), rules, mode, dtype, status, capacity
    ), status.tensor


def _parents(
    quads: torch.Tensor,
    scores: torch.Tensor,
    groups: Column,
    counts: Column,
    edges: Column,
    rules: Rules,
    greedy: bool,
    status: Status,
) -> torch.Tensor:
    if greedy:
        ranking, items = find_leaders(quads, scores, groups, counts, rules, True, status)
        leaders = torch.where(items.owners < 0, -1, ranking[items.owners]).int()
        return items.owners.scatter(0, ranking, leaders)
    items = select(quads, scores, groups, counts, rules.score_threshold, True, status)
    if edges is None:
        find_components(items, rules, status)
    else:
        join_edges(edges, items.owners)
    return items.owners


def _regions(
    rows: tuple[torch.Tensor, torch.Tensor, Column, Column, torch.Tensor],
    rules: Rules,
    mode: int,
    dtype: str,
    status: Status,
    capacity: int | None,
) -> Regions:
    if rules.max_output is None:
        return reduce_regions(*rows, mode, dtype, status, capacity)
    # One place more than there can be regions: the last is padding, for the index -1 to pick.
    quads, scores, counts, groups, labels = reduce_regions(*rows, mode, dtype, status, len(rows[0]) + 1)
    ranking = (0.0 - scores.float()).argsort(stable=True)  # in float32, as on the CPU
    best = first_of_each_group(counts[ranking] > 0, groups[ranking], rules.max_output)
    flags = best.scatter(0, ranking, best)
    kept = compact(torch.arange(len(flags), device=flags.device), flags, status, capacity)
    places = flags.cumsum(0) - 1
    renumber = torch.where(flags & (places < len(kept)), places, -1)
    return Regions(quads[kept], scores[kept], counts[kept], groups[kept], renumber[labels])
