"""What the Triton kernels assume, and how their work grows."""

import numpy as np
import pytest

import quadnms
from tests.backends import ON_PTX, WHY_NOT_ON_PTX, Ops
from tools import ptxrun
from tools.samples import HARD_KINDS, hard_quads, rectangles

pytestmark = pytest.mark.triton


@pytest.mark.parametrize("kind", HARD_KINDS)
def test_decisions_next_to_the_threshold_are_the_cpus(kind):
    """float32 alone would get about half of these wrong."""
    ops = Ops("triton")
    for pair in hard_quads(kind, 10 if ON_PTX else 50, 2, np.random.default_rng(5)):
        exact = quadnms.quad_iou(pair[:1].astype(np.float64), pair[1:])[0, 0]
        for threshold in np.clip([exact - 1e-8, exact + 1e-8], 0, 1):
            expected = quadnms.quad_adjacency(pair, iou_threshold=threshold)
            np.testing.assert_array_equal(ops.quad_adjacency(pair, iou_threshold=threshold), expected)


@pytest.mark.skipif(not ON_PTX, reason=WHY_NOT_ON_PTX)
def test_work_for_each_row_does_not_grow_with_n():
    def instructions_for_each_row(side):
        cells = np.random.default_rng(0).permutation(side * side)
        quads = rectangles(cells % side * 30, cells // side * 30, 20, 20).astype(np.float32)
        ptxrun.reports.clear()
        assert len(Ops("triton").merge_quads(quads, np.ones(len(quads), np.float32))) == len(quads)
        return sum(report.instructions for report in ptxrun.reports) / len(quads)

    # A search of all pairs would take six times as many.
    assert instructions_for_each_row(320) < 1.5 * instructions_for_each_row(128)
