"""The merge: join the rows into sets, and reduce each set to a region."""

import torch

from quadnms._core.contracts import Candidates, Merging, Regions, Rules
from quadnms.kernels.gpu.primitives.compact import Status, compact, first_of_each_group
from quadnms.kernels.gpu.search.order import spatial_order
from quadnms.kernels.gpu.suppression.components import find_components
from quadnms.kernels.gpu.suppression.edges import join_edges, select_rows
from quadnms.kernels.gpu.suppression.nms import find_leaders
from quadnms.kernels.gpu.suppression.reduce import reduce_regions


def merge(
    rows: Candidates, rules: Rules, merging: Merging, edges: torch.Tensor | None = None
) -> tuple[Regions, int]:
    """Merge along `edges`, or else along the pairs that `rules` link. Also return the lowest invalid row."""
    status = Status(rows.scores.device)
    return merge_rows(rows, rules, merging, status, edges=edges), status.invalid()


def merge_padded(
    rows: Candidates, rules: Rules, merging: Merging, capacity: int
) -> tuple[Regions, torch.Tensor]:
    """The same without a wait: `capacity` regions, and [how many were found, the invalid row]."""
    status = Status(rows.scores.device)
    return merge_rows(rows, rules, merging, status, capacity=capacity), status.tensor


def merge_rows(
    rows: Candidates,
    rules: Rules,
    merging: Merging,
    status: Status,
    *,
    capacity: int | None = None,
    edges: torch.Tensor | None = None,
    order: torch.Tensor | None = None,
) -> Regions:
    """A map's rows need no sort: they come by group, and with an `order` that keeps neighbours together."""
    by_group = None if rows.groups is None or order is not None else rows.groups.argsort(stable=True)
    if edges is not None:
        parents = select_rows(rows, rules.score_threshold, status)
        join_edges(edges, parents)
    elif merging.greedy:
        parents = find_leaders(rows, rules, status)
    else:
        order = spatial_order(rows, rules.score_threshold) if order is None else order
        parents = find_components(rows, order, rules, status)
    if rules.max_output is None:
        return reduce_regions(rows, parents, merging, status, capacity=capacity, by_group=by_group)
    # One place more than there can be regions: the last is padding, for the index -1 to pick.
    regions = reduce_regions(rows, parents, merging, status, capacity=len(parents) + 1, by_group=by_group)
    return _keep_best(regions, rules.max_output, status, capacity)


def _keep_best(regions: Regions, limit: int, status: Status, capacity: int | None) -> Regions:
    quads, scores, counts, groups, labels = regions
    ranking = (0.0 - scores.float()).argsort(stable=True)  # in float32, as on the CPU
    best = first_of_each_group(counts[ranking] > 0, groups[ranking], limit)
    flags = best.scatter(0, ranking, best)
    kept = compact(torch.arange(len(flags), device=flags.device), flags, status, capacity)
    places = flags.cumsum(0) - 1
    renumber = torch.where(flags & (places < len(kept)), places, -1)
    return Regions(quads[kept], scores[kept], counts[kept], groups[kept], renumber[labels])
