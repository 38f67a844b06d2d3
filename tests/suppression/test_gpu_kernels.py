"""What the Triton kernels assume, and the paths that only large or compiled runs would otherwise take."""

import numpy as np
import pytest

import quadnms
from tests.backends import DEVICE, Ops
from tests.suppression.test_merge import assert_same, words
from tools.samples import HARD_KINDS, hard_quads, rectangles

pytestmark = [pytest.mark.triton, pytest.mark.skipif(DEVICE is None, reason="needs torch and triton")]


@pytest.mark.skipif(DEVICE == "cuda", reason="compiled kernels always take these steps")
def test_the_step_sizes_of_compiled_kernels(monkeypatch):
    import triton.language as tl

    from quadnms.kernels.gpu.geometry import iou
    from quadnms.kernels.gpu.search import links

    monkeypatch.setattr(links, "COLUMNS", tl.constexpr(1))
    monkeypatch.setattr(iou, "_PAIRS", tl.constexpr(32))
    (quads, scores), ops = words(40), Ops("triton")
    assert_same(ops.merge_quads(quads, scores), quadnms.merge_quads(quads, scores))
    for a, b, aligned in ((quads, quads[:13], False), (quads[:3], quads, False), (quads, quads[::-1], True)):
        expected = quadnms.quad_iou(a, b, aligned=aligned)
        np.testing.assert_allclose(ops.quad_iou(a, b, aligned=aligned), expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize("kind", HARD_KINDS)
def test_decisions_next_to_the_threshold_are_the_cpus(kind):
    """float32 alone would get about half of these wrong."""
    ops = Ops("triton")
    for pair in hard_quads(kind, 1 if ops.interpreted else 50, 2, np.random.default_rng(5)):
        exact = quadnms.quad_iou(pair[:1].astype(np.float64), pair[1:])[0, 0]
        for threshold in np.clip([exact - 1e-8, exact + 1e-8], 0, 1):
            expected = quadnms.quad_adjacency(pair, iou_threshold=threshold)
            np.testing.assert_array_equal(ops.quad_adjacency(pair, iou_threshold=threshold), expected)


def test_work_for_each_tile_does_not_grow_with_n(monkeypatch):
    if DEVICE == "cuda":
        pytest.skip("counted in the interpreter")
    from quadnms.kernels.gpu.suppression import components

    real, visits = components.next_tile, []
    monkeypatch.setattr(components, "next_tile", lambda *given: (visits.append(1), real(*given))[1])
    cells = np.random.default_rng(0).permutation(48 * 48)
    quads = rectangles(cells % 48 * 30, cells // 48 * 30, 20, 20).astype(np.float32)
    assert len(Ops("triton").merge_quads(quads, np.ones(len(quads), np.float32))) == len(quads)
    assert len(visits) < 5 * len(quads) // 32  # all pairs of these 72 tiles would be 36 for each
