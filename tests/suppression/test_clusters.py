"""What the CPU's search takes on trust from its clusters, and inputs that fill its tables."""

import numpy as np
import pytest
import shapely

import quadnms
from quadnms import reference
from quadnms.kernels.cpu.runtime.jit import kernel
from quadnms.kernels.cpu.search.clusters import LEADER, cluster_shapes
from tools.samples import HARD_KINDS, candidates, hard_quads, rectangles, reorder_corners


@pytest.fixture(scope="module")
def clusters_of():
    @kernel  # a local one is not cached on disk, where an edit of this file would go unnoticed
    def compiled(quads, tightness):
        rows, scratch = np.arange(len(quads)).astype(np.uint32), np.empty(2 * len(quads), np.uint32)
        clusters = cluster_shapes(quads, rows, tightness, scratch)
        return clusters.ids, clusters.table, clusters.bounds

    return compiled


def near_copies(kind, rng):
    """Runs of copies that move a few of their numbers, along the quad's own edges, by up to their length."""
    quads = hard_quads(kind, 150, 1, rng).astype(np.float64)
    edges = np.stack([quads[:, :, 1] - quads[:, :, 0], quads[:, :, 2] - quads[:, :, 1]], 2)
    shares = rng.uniform(-1, 1, (150, 40, 4, 2)) * (rng.random((150, 40, 4, 2)) < 0.3)
    return (quads + (shares * np.linspace(0, 1, 40)[:, None, None]) @ edges).reshape(-1, 4, 2)


@pytest.mark.parametrize("tightness", [0.0, 0.5, 0.8])
@pytest.mark.parametrize("kind", [*HARD_KINDS, "poster"])
def test_members_are_near_their_leader_and_within_its_bound(clusters_of, kind, tightness):
    rng = np.random.default_rng(0)
    quads = candidates(kind)[0].astype(np.float64) if kind == "poster" else near_copies(kind, rng)
    ids, table, blocks = clusters_of(quads, tightness)
    leaders = table[ids, LEADER]
    members = np.flatnonzero(leaders != np.arange(len(quads)))
    assert len(members) > 100
    overlaps = reference.quad_iou(quads[members], quads[leaders[members]], aligned=True)
    assert overlaps.min() > max(tightness, 1 / 3)

    x, y, cos, sin, half_length, half_width, low, high = blocks.swapaxes(0, 1).reshape(8, -1)[:, ids, None]
    dx, dy = quads[..., 0] - x, quads[..., 1] - y
    assert (np.abs(dx * cos + dy * sin) <= half_length).all()
    assert (np.abs(dy * cos - dx * sin) <= half_width).all()
    areas = shapely.area(shapely.polygons(quads[members] - quads[members, :1]))[:, None]
    assert (low[members] <= areas * (1 + 1e-9)).all() and (areas <= high[members] * (1 + 1e-9)).all()


@pytest.mark.parametrize(("threshold", "metric"), [(0.1, "iou"), (0.5, "iou"), (0.8, "ios"), (1.0, "iou")])
@pytest.mark.parametrize("kind", ["any", "grid", "along_axis", "nested"])
def test_clusters_that_are_claimed_whole_or_in_part(kind, threshold, metric):
    """Few scores, so that a cluster that has lost its best row ties with others."""
    rng = np.random.default_rng(0)
    quads, scores = near_copies(kind, rng)[:480], rng.integers(1, 5, 480) / 4
    options = {"iou_threshold": threshold, "metric": metric}
    for limit in None, 301:
        found, expected = (
            s.quad_nms(quads, scores, max_output=limit, **options) for s in (quadnms, reference)
        )
        np.testing.assert_array_equal(found, expected)
    assert quadnms.compare(quads, scores, method="greedy", **options).same_regions


@pytest.mark.parametrize("grouped", [False, True])
def test_more_clusters_and_doubtful_pairs_than_there_is_room_for(grouped):
    """Twins of crossing lines: each two clusters' bounds allow a link that their leaders do not have."""
    rng = np.random.default_rng(0)
    lines = rectangles(*rng.uniform(0, 60, (2, 700)), 100, 20, rng.uniform(0, 0.6, 700))
    quads = np.stack([lines, lines + rng.normal(0, 1, (700, 1, 2))], 1).reshape(-1, 4, 2).astype(np.float32)
    scores = rng.random(len(quads), np.float32)
    groups = (np.arange(len(quads)) < 30).astype(int) if grouped else None
    options = {"iou_threshold": 0.8, "score_threshold": 0.05, "groups": groups}
    comparison = quadnms.compare(quads, scores, **options)
    assert comparison.ok and 20 < len(comparison.result) < 700
    assert np.array_equal(
        quadnms.quad_nms(quads, scores, **options), reference.quad_nms(quads, scores, **options)
    )


@pytest.mark.parametrize("kind", ["any", "near_equal", "thin", "nested"])
def test_members_of_any_shape_take_their_nearest_corner_order(kind):
    rng = np.random.default_rng(0)
    quads = reorder_corners(hard_quads(kind, 2000, 2, rng).reshape(-1, 4, 2).astype(np.float64), rng)
    quads += rng.normal(0, 1e-3, quads.shape)  # no two orders tie
    scores, edges = np.tile([3.0, 1.0], 2000), np.arange(4000).reshape(-1, 2)
    orders = [[(first + way * k) % 4 for k in range(4)] for way in (1, -1) for first in range(4)]
    best, others = quads[::2], quads[1::2][:, orders]
    nearest = others[np.arange(2000), ((others - best[:, None]) ** 2).sum((2, 3)).argmin(1)]
    merged = quadnms.merge_from_adjacency(quads, scores, edges)
    np.testing.assert_allclose(merged.quads, 0.75 * best + 0.25 * nearest, rtol=0, atol=1e-9)


def test_equal_places_are_ordered_where_subnormals_are_flushed():
    torch = pytest.importorskip("torch")
    padded = np.zeros((100, 4, 2), np.float32)
    padded[:2] = [[0, 0], [9, 0], [9, 9], [0, 9]]
    torch.set_flush_denormal(True)
    try:
        labels = quadnms.merge_quads(padded, np.ones(100)).labels
    finally:
        torch.set_flush_denormal(False)
    assert labels.tolist() == [0, *range(99)]


def test_pairs_that_are_sorted_in_pieces(monkeypatch):
    quads = candidates("receipt")[0][:900]
    monkeypatch.setattr("quadnms.kernels.cpu.suppression.adjacency._SORTED_AT_ONCE", 100)
    np.testing.assert_array_equal(quadnms.quad_adjacency(quads), reference.quad_adjacency(quads))
