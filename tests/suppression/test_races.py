"""Results must not depend on how programs interleave. On a GPU the schedule is the card's own."""

import contextlib

import numpy as np
import pytest

import quadnms
from tests.backends import DEVICE, Ops, to_device, to_host
from tests.suppression.test_merge import assert_same, words
from tools.samples import rectangles

pytestmark = [pytest.mark.triton, pytest.mark.skipif(DEVICE is None, reason="needs torch and triton")]
ON_GPU = DEVICE == "cuda"


def schedule(seed):
    if ON_GPU:
        return contextlib.nullcontext()
    from tests.interleave import interleaved

    return interleaved(seed)


def graph(kind, size, rng):
    nodes = rng.permutation(size)
    if kind == "chain":
        edges = np.stack([nodes[:-1], nodes[1:]], 1)
    elif kind == "star":  # every edge fights for the parent of the highest node
        edges = np.stack([np.full(size - 1, size - 1), np.arange(size - 1)], 1)
    else:
        edges = np.concatenate([part[np.transpose(np.triu_indices(8, 1))] for part in nodes.reshape(-1, 8)])
    return rng.permutation(edges)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", ["chain", "star", "cliques"])
def test_union_find(kind, seed):
    from quadnms.kernels.gpu.suppression.components import join_edges

    size = 200_000 if ON_GPU else 64 if kind == "cliques" else 160
    edges, parents = (
        graph(kind, size, np.random.default_rng(seed)),
        to_device(np.arange(size, dtype=np.int32)),
    )
    with schedule(seed) as scheduler:
        join_edges(to_device(edges), parents)
    assert ON_GPU or scheduler.switches > 20
    roots = to_host(parents)
    while (roots[roots] != roots).any():
        roots = roots[roots]
    lowest = np.arange(size)
    if kind == "cliques":
        np.minimum.at(lowest, edges.max(1), edges.min(1))
    np.testing.assert_array_equal(roots, lowest if kind == "cliques" else 0)


@pytest.mark.parametrize("method", ["union_find", "greedy"])
@pytest.mark.parametrize("kind", ["words", "chain"])
def test_the_whole_merge(kind, method):
    size = 20_000 if ON_GPU else 100
    quads, scores = words(size)
    if kind == "chain":
        quads = rectangles(np.arange(size) * 8, 0, 30, 10).astype(np.float32)
    with schedule(0):
        merged = Ops("triton").merge_quads(quads, scores, method=method)
    assert_same(merged, quadnms.merge_quads(quads, scores, method=method))
