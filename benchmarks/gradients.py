"""An IoU loss, forward and backward, against two ways to write it in plain torch."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import torch

import quadnms
from benchmarks.harness import Table, duration, medians, ratio, show
from tools.samples import rectangles

N_PAIRS = 10_000


def cross(u: torch.Tensor, v: torch.Tensor) -> torch.Tensor:
    return u[..., 0] * v[..., 1] - u[..., 1] * v[..., 0]


def area(points: torch.Tensor) -> torch.Tensor:
    return cross(points, points.roll(-1, 1)).sum(1).abs() / 2


def by_sorted_vertices(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    """The intersection of convex, clockwise quads: of 8 corners and 16 crossings, sort those that count."""
    da, db = (a.roll(-1, 1) - a)[:, :, None], (b.roll(-1, 1) - b)[:, None]
    apart = b[:, None] - a[:, :, None]
    turn, a_side, b_side = cross(da, db), cross(apart, db), cross(apart, da)
    turn = torch.where(turn == 0, 1e-12, turn)
    t, u = a_side / turn, b_side / turn
    points = torch.cat([a, b, (a[:, :, None] + t[..., None] * da).flatten(1, 2)], 1)
    with torch.no_grad():
        crossing = (t > 0) & (t < 1) & (u > 0) & (u < 1)
        valid = torch.cat([(a_side >= 0).all(2), (b_side <= 0).all(1), crossing.flatten(1)], 1)
        count = valid.sum(1, keepdim=True)
        around = points - (points * valid[..., None]).sum(1, keepdim=True) / count[..., None]
        order = torch.where(valid, around[..., 1].atan2(around[..., 0]), 9).argsort(1)[:, :8]
        order = torch.where(torch.arange(8) < count, order, order[:, :1])
    return area(points.gather(1, order[..., None].expand(-1, -1, 2)))


def by_signed_sum(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    """The intersection by our own formula, with the pairs along the last axis, where torch is quickest."""

    def edges(quads: torch.Tensor) -> tuple[torch.Tensor, ...]:
        x, y = quads.permute(2, 1, 0).contiguous()
        dx, dy = x.roll(-1, 0) - x, y.roll(-1, 0) - y
        return x, y, x.minimum(x + dx), x.maximum(x + dx), dy / torch.where(dx == 0, 1, dx), dx.sign()

    ax, ay, a_left, a_right, a_slope, a_way = (field[:, None] for field in edges(a))
    bx, by, b_left, b_right, b_slope, b_way = edges(b)
    left = a_left.maximum(b_left)
    span = (a_right.minimum(b_right) - left).relu()
    start = ay - by + (left - ax) * a_slope - (left - bx) * b_slope
    end = start + span * (a_slope - b_slope)
    pieces = span * (start.relu() + end.relu()).square() / (start.abs() + end.abs() + 1e-12)
    return (pieces * (a_way * b_way)).sum((0, 1)).abs() / 2


def plain_loss(intersection: Callable[..., torch.Tensor], a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    origin = b[:, :1].detach()  # float32 needs the pair near it
    a, b = a - origin, b - origin
    shared = intersection(a, b)
    return (1 - shared / (area(a) + area(b) - shared)).mean()


def step(loss: Callable[..., torch.Tensor], a: torch.Tensor, b: torch.Tensor) -> tuple[torch.Tensor, ...]:
    return torch.autograd.grad(loss(a, b), [side for side in (a, b) if side.requires_grad])


def tables() -> Iterator[Table]:
    rng = np.random.default_rng(0)
    boxes = rng.uniform([0, 0, 20, 10, -1.5], [1000, 1000, 200, 40, 1.5], (N_PAIRS, 5))
    guesses = boxes + rng.normal(0, [3, 3, 3, 2, 0.1], boxes.shape)
    a, b = (torch.tensor(rectangles(*each.T), dtype=torch.float32) for each in (guesses, boxes))
    losses = [quadnms.iou_loss, partial(plain_loss, by_sorted_vertices), partial(plain_loss, by_signed_sum)]
    rows = []
    for name, both in (("predictions", False), ("predictions and targets", True)):
        a, b = a.requires_grad_(), b.requires_grad_(both)
        ours, *peers = (N_PAIRS * torch.cat(step(loss, a, b)) for loss in losses)
        for theirs in peers:  # in float32 they miss on a few steep or nearly parallel edges
            assert ((ours - theirs).abs() < 1e-4).float().mean() > 0.99
        own, *others = medians(*(partial(step, loss, a, b) for loss in losses))
        rows.append([name, duration(own), *(f"{duration(t)}, {ratio(t / own, 20)}" for t in others)])
    yield Table(
        "Gradients",
        f"The IoU loss of {N_PAIRS:,} overlapping pairs of rotated boxes in float32, forward and backward, "
        "on one thread. Plain torch either sorts the intersection's vertices, as mmcv does, or uses our "
        "signed sum. Target: 20x.",
        ["gradient to", "`iou_loss`", "torch, sorting", "torch, signed sum"],
        rows,
    )


if __name__ == "__main__":
    show(tables())
