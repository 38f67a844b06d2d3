import numpy as np
import pytest

import quadnms
from quadnms import reference
from tests.same import MERGE, assert_same
from tests.small import words
from tools.samples import HARD_KINDS, PAGES, candidates, hard_quads, rectangles, reorder_corners, stored


def assert_same_partition(a, b):
    assert len(set(zip(a.tolist(), b.tolist(), strict=True))) == len(set(a.tolist())) == len(set(b.tolist()))


@pytest.mark.parametrize("page", PAGES)
def test_pages_give_the_stored_regions(ops, page):
    quads, scores = candidates(page)
    merged = ops.merge_quads(quads, scores, iou_threshold=0.3)
    np.testing.assert_array_equal(merged.labels, stored(page)["labels"])
    np.testing.assert_allclose(merged.quads, stored(page)["merged_quads"], atol=0.01, rtol=0)
    np.testing.assert_allclose(merged.scores, stored(page)["merged_scores"], atol=1e-6, rtol=0)
    again = ops.merge_quads(quads, scores, iou_threshold=0.3)
    assert (again.quads.tobytes(), again.scores.tobytes()) == (
        merged.quads.tobytes(),
        merged.scores.tobytes(),
    )

    rng = np.random.default_rng(0)
    order = rng.permutation(len(quads))
    for changed in (quads[order], reorder_corners(quads[order], rng)):
        labels = ops.merge_quads(changed, scores[order], iou_threshold=0.3).labels
        assert_same_partition(labels, merged.labels[order])


@pytest.mark.parametrize("threads", [1, 3])
def test_pages_in_one_batch(ops, threads, monkeypatch):
    if ops.backend == "triton" and threads > 1:
        pytest.skip("threads are the CPU's")
    monkeypatch.setattr(quadnms._core.settings, "_num_threads", threads)
    quads, scores = (np.concatenate(parts) for parts in zip(*map(candidates, PAGES), strict=True))
    labels = [stored(page)["labels"].astype(np.int64) for page in PAGES]
    groups = np.repeat(np.arange(6), [len(part) for part in labels])
    expected = np.concatenate(labels) + np.cumsum([0] + [part.max() + 1 for part in labels])[groups]
    merged = ops.merge_quads(quads, scores, iou_threshold=0.3, groups=groups)
    np.testing.assert_array_equal(merged.labels, expected)
    np.testing.assert_array_equal(merged.groups[merged.labels], groups)
    order = np.random.default_rng(0).permutation(len(quads))
    shuffled = ops.merge_quads(quads[order], scores[order], iou_threshold=0.3, groups=groups[order])
    assert_same_partition(shuffled.labels, expected[order])


def test_a_thousand_real_candidates(ops):
    quads, scores = (part[:1100] for part in candidates("page_skewed"))
    expected = reference.merge_quads(quads, scores, iou_threshold=0.3)
    assert_same(ops.merge_quads(quads, scores, iou_threshold=0.3), expected, MERGE)


def test_one_wild_quad_costs_the_others_no_link(ops):
    quads = candidates("page_skewed")[0][:1100]
    wild = rectangles(3e20, 2e20, 1e20, 4e19, 1).astype(np.float32)
    np.testing.assert_array_equal(
        ops.quad_adjacency(np.concatenate([quads, wild])), reference.quad_adjacency(quads)
    )


@pytest.mark.parametrize("method", ["union_find", "greedy"])
@pytest.mark.parametrize("kind", HARD_KINDS)
def test_hard_shapes(ops, kind, method):
    rng = np.random.default_rng(2)
    quads = hard_quads(kind, 12 if ops.on_ptx else 40, 11, rng).reshape(-1, 4, 2)
    scores = rng.integers(0, 5, len(quads)).astype(np.float32) / 4
    options = {"method": method, "metric": "ios" if kind == "nested" else "iou"}
    assert_same(
        ops.merge_quads(quads, scores, **options), reference.merge_quads(quads, scores, **options), MERGE
    )


@pytest.mark.parametrize(
    "options",
    [
        {"iou_threshold": 0.0},
        {"iou_threshold": 1.0},
        {"iou_threshold": 0.8, "score": "sum", "counts": np.arange(1, 66)},
        {"score": "max", "score_threshold": 0.5},
        {"score_threshold": 2.0},
        {"metric": "ios", "iou_threshold": 0.8, "max_output": 3},
        {"max_output": 0},
        {"groups": (np.arange(65) % 3 - 1) * 2**40, "max_output": 2, "score_threshold": 0.2},
        {"groups": np.arange(65) % 2, "method": "greedy", "max_output": 4},
    ],
    ids=lambda options: "-".join(options),
)
def test_options(ops, options):
    quads, scores = words(65)
    assert_same(
        ops.merge_quads(quads, scores, **options), reference.merge_quads(quads, scores, **options), MERGE
    )


@pytest.mark.parametrize("n_rows", [0, 1, 16, 32])
def test_small_sizes_in_float64(ops, n_rows):
    quads, scores = (part.astype(np.float64) for part in words(n_rows))
    merged = ops.merge_quads(quads, scores)
    assert_same(merged, reference.merge_quads(quads, scores), MERGE)
    assert merged.quads.dtype == merged.scores.dtype == np.float64
    assert merged.labels.dtype == merged.counts.dtype == merged.groups.dtype == np.int64


def test_an_exact_tie_does_not_link(ops):
    quads = np.float32([[[0, 0], [9, 12], [5, 15], [-4, 3]], [[3, 4], [12, 16], [8, 19], [-1, 7]]]) + 1000
    scores = np.float32([1, 1])
    assert len(ops.merge_quads(quads, scores, iou_threshold=0.5)) == 2
    assert len(ops.merge_quads(quads, scores, iou_threshold=0.5 - 1e-8)) == 1


def test_a_chain_is_one_region_unless_greedy(ops):
    size = 600 if ops.on_ptx else 100_000
    quads, scores = rectangles(np.arange(size) * 8, 0, 30, 10).astype(np.float32), np.ones(size, np.float32)
    assert ops.merge_quads(quads, scores).counts.tolist() == [size]
    assert ops.merge_quads(quads, scores, method="greedy").counts.tolist() == [2] * (size // 2)


def test_a_pile_averages_to_itself(ops):
    size = 10_000 if ops.on_ptx else 200_000
    quad = rectangles(500.1, 300.7, 80, 20, 0.3).astype(np.float32)
    merged = ops.merge_quads(quad.repeat(size, 0), np.full(size, 0.9, np.float32))
    np.testing.assert_array_equal(merged.quads, quad)
    assert (merged.scores.tolist(), merged.counts.tolist()) == ([np.float32(0.9)], [size])


def test_the_best_member_keeps_its_corner_order(ops):
    quad = rectangles(0, 0, 40, 10)[0].astype(np.float32)
    best = np.roll(quad[::-1], 1, 0)
    merged = ops.merge_quads(np.stack([quad, best, np.roll(quad, 2, 0)]), np.float32([0.5, 0.9, 0.9]))
    np.testing.assert_array_equal(merged.quads[0], best)


def test_max_output_ignores_the_order_of_summation(ops):
    scores = np.array([0.7, 0.3, 0.1, 0.1, 0.8, 0.9, 0.1, 0.1, 0.7, 0.9, 0.8, 0.3])
    merged = ops.merge_quads(rectangles([0, 100], 0, 40, 10).repeat(6, 0), scores, max_output=1)
    assert merged.labels.tolist() == [0] * 6 + [-1] * 6


def test_zero_scores_take_the_plain_mean(ops):
    merged = ops.merge_quads(rectangles([0, 2], 0, 40, 10), np.zeros(2), counts=np.array([1, 9]), score="sum")
    np.testing.assert_allclose(merged.quads, rectangles(1, 0, 40, 10))
    assert merged.scores.tolist() == [0]


def test_merged_pieces_weigh_what_their_members_did(ops):
    rng = np.random.default_rng(0)
    quads, scores = rectangles(*rng.normal(0, 1, (2, 20)), 50, 16), rng.random(20)
    pieces = ops.merge_quads(quads, scores, groups=np.arange(20) // 7)
    twice, once = (
        ops.merge_quads(pieces.quads, pieces.scores, counts=pieces.counts),
        ops.merge_quads(quads, scores),
    )
    np.testing.assert_allclose(twice.quads, once.quads, rtol=1e-12)
    np.testing.assert_allclose(twice.scores, once.scores, rtol=1e-12)
    assert twice.counts.tolist() == [20]


@pytest.mark.parametrize("metric", ["iou", "ios"])
def test_adjacency_and_the_merge_along_it(ops, metric):
    quads, scores = words(70)
    options = {
        "iou_threshold": 0.6,
        "metric": metric,
        "groups": np.arange(70) % 2 if metric == "ios" else None,
    }
    edges = ops.quad_adjacency(quads, **options)
    np.testing.assert_array_equal(edges, reference.quad_adjacency(quads, **options))
    assert edges.dtype == np.int64
    edges = np.vstack([edges[::-1, ::-1], edges[:3], [[5, 5]]])
    merged = ops.merge_from_adjacency(quads, scores, edges)
    assert_same(merged, reference.merge_from_adjacency(quads, scores, edges), MERGE)
    assert_same_partition(merged.labels, ops.merge_quads(quads, scores, **options).labels)


@pytest.mark.parametrize(("page", "n_pairs"), [("page_rotated", 222_106), ("poster", 529_805)])
def test_adjacency_of_pages(ops, page, n_pairs):
    assert len(ops.quad_adjacency(candidates(page)[0], iou_threshold=0.3)) == n_pairs


def test_adjacency_of_a_pile_is_whole_or_refused(ops, monkeypatch):
    monkeypatch.setattr(quadnms._core.contracts, "PAIRS_PER_ROW", 2)  # so that the first try runs out of room
    pile = rectangles(np.zeros(12), 0, 40, 10).astype(np.float32)
    np.testing.assert_array_equal(ops.quad_adjacency(pile), np.transpose(np.triu_indices(12, 1)))
    assert ops.quad_adjacency(pile[:0]).shape == (0, 2)
    monkeypatch.setattr(quadnms._core.settings, "_output_limit", 65 * 16)
    with pytest.raises(ValueError, match="linked pairs"):
        ops.quad_adjacency(pile)


def test_compare_reports_a_difference(monkeypatch):
    quads, scores = words(65)
    assert quadnms.compare(quads, scores, iou_threshold=0.7).ok
    real = reference.merge_quads
    monkeypatch.setattr(
        reference, "merge_quads", lambda *given: real(*given, score_threshold=scores.min() + 1e-6)
    )
    comparison = quadnms.compare(quads, scores)
    assert not comparison.ok
    assert scores.argmin() in comparison.differing_rows
    assert 0 < len(comparison.differing_rows) < 65
    assert "DIFFERENT" in str(comparison)
