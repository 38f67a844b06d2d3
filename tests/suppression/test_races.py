"""Results must not depend on how programs interleave. On a GPU the schedule is the card's own."""

import numpy as np
import pytest

import quadnms
from tests.backends import ON_PTX, Ops, to_device, to_host
from tests.same import MERGE, assert_same
from tests.small import words
from tools import ptxrun
from tools.samples import rectangles

pytestmark = pytest.mark.triton


@pytest.fixture(params=range(3))
def schedule(request, monkeypatch):
    """Several for each run of the tests, with lanes that part and with few programs resident too."""
    monkeypatch.setattr(ptxrun.settings, "seed", ptxrun.settings.seed + request.param)
    monkeypatch.setattr(ptxrun.settings, "split", request.param > 0)
    if request.param == 2:  # a program that waited for one that has not started would never end
        monkeypatch.setattr(ptxrun.settings, "resident", 3)
    return request.param


def graph(kind, size, rng):
    nodes = rng.permutation(size)
    if kind == "chain":
        edges = np.stack([nodes[:-1], nodes[1:]], 1)
    elif kind == "star":  # every edge fights for the parent of the highest node
        edges = np.stack([np.full(size - 1, size - 1), np.arange(size - 1)], 1)
    else:
        edges = np.concatenate([part[np.transpose(np.triu_indices(8, 1))] for part in nodes.reshape(-1, 8)])
    return rng.permutation(edges)


@pytest.mark.parametrize("kind", ["chain", "star", "cliques"])
def test_union_find(kind, schedule):
    from quadnms.kernels.gpu.suppression.edges import join_edges

    size = 8_000 if ON_PTX else 200_000
    edges, parents = (
        graph(kind, size, np.random.default_rng(schedule)),
        to_device(np.arange(size, dtype=np.int32)),
    )
    join_edges(to_device(edges), parents)
    roots = to_host(parents)
    while (roots[roots] != roots).any():
        roots = roots[roots]
    lowest = np.arange(size)
    if kind == "cliques":
        np.minimum.at(lowest, edges.max(1), edges.min(1))
    np.testing.assert_array_equal(roots, lowest if kind == "cliques" else 0)


@pytest.mark.parametrize("method", ["union_find", "greedy"])
@pytest.mark.parametrize("kind", ["words", "chain"])
def test_the_whole_merge(kind, method, schedule):
    size = 600 if ON_PTX else 20_000
    quads, scores = words(size)
    if kind == "chain":
        quads = rectangles(np.arange(size) * 8, 0, 30, 10).astype(np.float32)
    merged = Ops("triton").merge_quads(quads, scores, method=method)
    assert_same(merged, quadnms.merge_quads(quads, scores, method=method), MERGE)
