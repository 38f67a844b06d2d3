"""The networks in torch, and how their weights are stored."""

import numba
import numpy as np
import torch
from torch import nn

from quadnms.kernels.cpu.layout import neighbours, network, walk


@numba.njit
def _gather(states, links, orders, decays):
    network.gather(states, links, orders, decays)


@numba.njit(fastmath=True)
def _scatter(slopes, links, orders, decays):
    """The gradient of `gather`, in place."""
    width = np.uint64(len(decays))
    for side in range(4):
        start = np.uint64(side + 1) * width
        for box in orders[side][::-1]:
            other = links[side, box, neighbours.NEAREST]
            if other >= 0:
                for k in range(width):
                    slopes[other, k] += (np.float32(1) - decays[k]) * slopes[box, start + k]
                for k in range(width):
                    slopes[other, start + k] += decays[k] * slopes[box, start + k]


class _Gather(torch.autograd.Function):
    @staticmethod
    def forward(context, own, *graph):
        context.graph, states = graph, nn.functional.pad(own, (0, 4 * own.shape[1]))
        _gather(states.numpy(), *graph)
        return states

    @staticmethod
    def backward(context, slopes):
        slopes = slopes.contiguous()
        _scatter(slopes.numpy(), *context.graph)
        return slopes[:, : slopes.shape[1] // 5], None, None, None


def _stored(layer):
    """Weights with the bias as their last row, and whole tiles of columns."""
    rows = torch.cat([layer.weight.T, layer.bias[None]]).detach().numpy()
    return np.pad(rows, [(0, 0), (0, -rows.shape[1] % 16)])


class Embedding(nn.Module):
    def __init__(self, width, n_hidden, n_layers, n_outputs):
        super().__init__()
        self.first, self.last = nn.Linear(neighbours.N_FEATURES, width), nn.Linear(width, n_outputs)
        self.mixes = nn.ModuleList(nn.Linear(5 * width, n_hidden) for _ in range(n_layers))
        self.updates = nn.ModuleList(nn.Linear(n_hidden, width) for _ in range(n_layers))
        # Some channels see only the next box, and others the next twenty.
        self.decays = (1 - np.geomspace(4, 0.06, width)).clip(0).astype(np.float32)

    def forward(self, features, links, orders):
        states = self.first(features).relu().float()
        for mix, update in zip(self.mixes, self.updates, strict=True):
            states = states + update(mix(_Gather.apply(states, links, orders, self.decays)).relu())
        return self.last(states)

    def stored(self, name):
        arrays = {"first": _stored(self.first), "decays": self.decays, "last": _stored(self.last)}
        arrays |= {
            key: np.stack([_stored(layer) for layer in getattr(self, key)]) for key in ("mixes", "updates")
        }
        return {f"{name}.{key}": array for key, array in arrays.items()}


class Words(nn.Module):
    """For each word: whether the next one joins it, and whether it is a stamp."""

    def __init__(self):
        super().__init__()
        self.embed = Embedding(32, 32, 3, 2)

    def losses(self, batch):
        outputs = self.embed(batch["features"], batch["links"], batch["orders"])
        return _yes_or_no(outputs, batch["labels"], batch["weights"])

    def stored(self):
        return self.embed.stored("words")


class Phrases(nn.Module):
    """For each phrase: its labels in `lessons`. For each step: its score, and the verdicts of `walk`."""

    def __init__(self, width=48):
        super().__init__()
        self.embed = Embedding(32, 64, 6, walk.N_OWN + 2 * width)
        self.first, self.second, self.last = (
            nn.Linear(walk.N_FEATURES, width),
            nn.Linear(width, 32),
            nn.Linear(32, 4),
        )

    def losses(self, batch):
        width, weights = self.first.out_features, batch["weights"]
        own, leaving, arriving = (
            self.embed(batch["features"], batch["links"], batch["orders"])
            .float()
            .split([walk.N_OWN, width, width], 1)
        )
        starts, ends, places, slots = batch["steps"].T
        hidden = (
            self.first(batch["step_features"])
            + leaving.index_select(0, starts)
            + arriving.index_select(0, ends)
        )
        scores = self.last(self.second(hidden.relu()).relu()).float()
        options = torch.full((len(own), walk.N_OPTIONS), -1e4).index_put((places, slots), scores[:, 0])
        order = nn.functional.cross_entropy(options, batch["choices"], ignore_index=-1, reduction="none")
        own = _yes_or_no(own[:, : batch["labels"].shape[1]], batch["labels"], weights)
        cells = _yes_or_no(scores[:, 1:], batch["step_labels"], weights[starts])
        return torch.cat(
            [(order * weights).sum()[None], 0.3 * own[:1], 0.15 * own[1:].sum()[None], 0.3 * cells]
        )

    def stored(self):
        steps = {f"steps.{key}": _stored(getattr(self, key)) for key in ("first", "second", "last")}
        return self.embed.stored("phrases") | steps


def _yes_or_no(odds, labels, weights):
    """Each column's loss. A label of -1 is unknown."""
    losses = nn.functional.binary_cross_entropy_with_logits(odds, labels.clamp(0).float(), reduction="none")
    return (losses * (labels >= 0) * weights[:, None]).sum(0)
