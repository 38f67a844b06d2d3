"""What the Triton kernels assume, and how their work grows."""

import numpy as np
import pytest

import quadnms
from tests.backends import ON_PTX, WHY_NOT_ON_PTX, Ops, to_device, to_host
from tools import ptxrun
from tools.samples import HARD_KINDS, hard_quads, rectangles, reorder_corners, stored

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


@pytest.mark.skipif(not ON_PTX, reason=WHY_NOT_ON_PTX)
@pytest.mark.parametrize("name", ["merge_quads", "quad_nms"])
def test_a_pile_is_no_more_work_for_each_row_as_it_grows(name):
    def instructions_for_each_row(n_rows):
        quads = rectangles(50, 50, 60, 20, 0.3).astype(np.float32).repeat(n_rows, 0)
        ptxrun.reports.clear()
        assert len(getattr(Ops("triton"), name)(quads, np.ones(n_rows, np.float32))) == 1
        return sum(report.instructions for report in ptxrun.reports) / n_rows

    assert instructions_for_each_row(40_000) < 1.5 * instructions_for_each_row(10_000)


def test_a_page_takes_few_launches_and_one_wait():
    from tools.syncs import Activity

    score, geometry = (to_device(stored("receipt")[name]) for name in ("score", "geometry"))
    with Activity() as activity:
        quadnms.postprocess_east(score, geometry, backend="triton")
    assert (len(activity.launches), len(activity.waits)) == (7, 1)
    assert len(activity.operators) <= 20 and "sort" not in activity.operators


@pytest.mark.parametrize("method", ["union_find", "greedy"])
@pytest.mark.parametrize("least_capacity", [1, 2**18])
@pytest.mark.parametrize("size", [(1, 70), (7, 1), (9, 33), (21, 40)])
def test_maps_of_any_shape_and_density(size, least_capacity, method, monkeypatch):
    """Bands end inside a map, and with little room the first try overflows."""
    monkeypatch.setattr("quadnms.kernels.gpu.detectors.east._LEAST_CAPACITY", least_capacity)
    rng = np.random.default_rng(0)
    score, geometry = (
        rng.random((3, 1, *size), np.float32),
        rng.integers(1, 9, (3, 5, *size)).astype(np.float32),
    )
    geometry[:, 4] = 0
    options = {"score_threshold": 0.4, "iou_threshold": 0.45, "method": method}
    found, expected = (side.postprocess_east(score, geometry, **options) for side in (Ops("triton"), quadnms))
    np.testing.assert_array_equal(found.image_ids, expected.image_ids)
    np.testing.assert_allclose(found.quads, expected.quads, atol=1e-4, rtol=0)


def test_bfloat16_maps_are_read_as_they_are():
    maps = [to_device(stored("receipt")[name][..., 60:90, :]).bfloat16() for name in ("score", "geometry")]
    found, expected = (quadnms.postprocess_east(*maps, backend=backend) for backend in ("triton", "cpu"))
    assert len(expected) > 3
    np.testing.assert_allclose(to_host(found.quads), to_host(expected.quads), atol=1e-3, rtol=0, strict=True)


@pytest.mark.parametrize("mode", ["mean", "sum", "max"])
@pytest.mark.parametrize(
    "kind",
    ["plain", "tiny scores", "huge scores", "tiny", "huge", "weightless outlier", "counts", "close scores"],
)
def test_sums_in_fixed_point_are_as_good_as_float64(kind, mode):
    rng = np.random.default_rng(0)
    quads = rectangles(*rng.normal(500, 3, (2, 700)), 80, 20, rng.normal(0, 0.05, 700))
    scores, counts = rng.random(700), np.ones(700, np.int64)
    quads *= {"tiny": 1e-140, "huge": 1e140}.get(kind, 1)
    scores *= {"tiny scores": 1e-300, "huge scores": 1e290}.get(kind, 1)
    if kind == "weightless outlier":
        quads[0], scores[0] = quads[0] * 1e30, 0
    elif kind == "counts":
        counts = 10 ** rng.integers(0, 13, 700)
    elif kind == "close scores":  # the best member sets the order of corners, and float32 cannot tell which
        quads, scores = reorder_corners(quads, rng), 0.5 + scores * 1e-12
    edges, options = np.c_[np.arange(699), np.arange(1, 700)], {"counts": counts, "score": mode}
    found = Ops("triton").merge_from_adjacency(quads, scores, edges, **options)
    expected = quadnms.merge_from_adjacency(quads, scores, edges, **options)
    np.testing.assert_allclose(found.quads, expected.quads, rtol=1e-14)
    np.testing.assert_allclose(found.scores, expected.scores, rtol=1e-14)
