import itertools

import numpy as np
import pytest
import shapely

from quadnms import get_num_threads, reference, set_num_threads
from quadnms.compat.nemotron import quad_non_maximal_suppression, region_counts_to_indices, rrect_to_quads
from tools.samples import DATA, PAGES, rectangles, stored


def suppress(ops, quads, probs, prob_threshold=0.5, iou_threshold=0.5, max_regions=0, **options):
    """Call with the keywords that nemotron-ocr's pipeline uses."""
    return ops.call(
        quad_non_maximal_suppression,
        np.asarray(quads, np.float32),
        np.asarray(probs, np.float32),
        prob_threshold=prob_threshold,
        iou_threshold=iou_threshold,
        kernel_height=2,
        kernel_width=3,
        max_regions=max_regions,
        verbose=False,
        **options,
    )


def plain_suppression(quads, probs):
    """One image by the stated rules, in shapely, at thresholds of 0.5."""

    def mean(cells):
        at = tuple(np.transpose(cells))
        return np.average(quads[at].astype(float), 0, probs[at].astype(float))

    def iou(a, b):
        return a.intersection(b).area / a.union(b).area

    runs = []
    for row, column in np.argwhere(probs >= 0.5).tolist():
        follows = runs and runs[-1][-1] == (row, column - 1)
        if not (follows and iou(*shapely.polygons(quads[row, column - 1 : column + 1])) >= 0.5):
            runs.append([])
        runs[-1].append((row, column))
    means = np.array([mean(run) for run in runs])
    shapes = shapely.polygons(means)
    heights = np.linalg.norm(means[:, [3, 2]] - means[:, [0, 1]], axis=2).mean(1)
    links, struck = [], set()
    for a, b in shapely.STRtree(shapes).query(shapes, "intersects").T:
        covered = shapes[a].intersection(shapes[b]).area > 0.8 * shapes[a].area
        if iou(shapes[a], shapes[b]) >= 0.5:
            links.append((a, b))
        elif covered and min(heights[[a, b]]) > 0.9 * max(heights[[a, b]]):
            struck.add(a)
    labels = np.arange(len(runs))
    for a, b in links:
        if not {a, b} & struck:
            labels[labels == max(labels[[a, b]])] = min(labels[[a, b]])
    regions = [
        [*itertools.chain(*itertools.compress(runs, labels == label))] for label in sorted({*labels} - struck)
    ]
    return [mean(cells) for cells in regions], [np.mean([probs[c] for c in cells]) for cells in regions]


def test_rrect_to_quads_equals_the_original(ops):
    with np.load(DATA / "nemotron_rrect.npz") as saved:
        quads = ops.call(rrect_to_quads, rrects=saved["rrects"], cell_size=int(saved["cell_size"]))
        assert quads.dtype == np.float32
        np.testing.assert_allclose(quads, saved["quads"], atol=1e-4, rtol=0)


def test_a_cell_that_is_not_finite_decodes_to_nan_in_its_place(ops):
    rrects = np.random.default_rng(0).uniform(1, 9, (2, 2, 3, 5)).astype(np.float32)
    expected = rrect_to_quads(rrects, 4)
    rrects[0, 1, 0, 4], rrects[1, 0, 2, 1] = np.nan, np.inf
    expected[0, 1, 0] = expected[1, 0, 2] = np.nan
    np.testing.assert_allclose(ops.call(rrect_to_quads, rrects, 4), expected, atol=1e-5)


@pytest.mark.parametrize("page", PAGES)
def test_pages_follow_the_rules(ops, page):
    score, geometry = stored(page)["score"], stored(page)["geometry"]
    window = np.s_[100:140, 50:151]  # not a multiple of 32 wide
    cells = reference.decode_rbox(score[window], geometry[(slice(None), *window)], score_threshold=0.0)
    probs = score[window].astype(np.float32)
    dense = cells.quads.reshape(*probs.shape, 4, 2).astype(np.float32)
    expected_quads, expected_confidence = plain_suppression(dense, probs)
    quads, confidence, counts = suppress(ops, dense[None], probs[None])
    assert counts.tolist() == [len(expected_quads)]
    np.testing.assert_allclose(quads, expected_quads, atol=1e-3)
    np.testing.assert_allclose(confidence, expected_confidence, atol=1e-6)


def test_a_large_batch_on_threads_equals_its_images_alone():
    page = stored("poster")
    dense = rrect_to_quads(page["geometry"].transpose(1, 2, 0)[None] * np.float32([1, 1, 1, 1, -1]), 4)
    probs, settings = page["score"][None], (0.5, 0.5, 2, 3, 0)
    alone, before = quad_non_maximal_suppression(dense, probs, *settings), get_num_threads()
    set_num_threads(4)
    try:
        batch = quad_non_maximal_suppression(dense.repeat(12, 0), probs.repeat(12, 0), *settings)
    finally:
        set_num_threads(before)
    for found, expected in zip(batch, alone, strict=True):
        np.testing.assert_array_equal(found, np.concatenate([expected] * 12))


def test_close_lines_stay_two_at_any_skew(ops):
    angles = np.radians([0, 3, 6, 20, 45, 80, 90, 135, -10])
    lines = [
        rectangles(-np.sin(a) * np.array([0, 24]), np.cos(a) * np.array([0, 24]), 600, 20, a) for a in angles
    ]
    # The two lines are neighbours along the map's rows, and also down its columns.
    dense = np.array(lines)[:, [[0, 1], [1, 0]]]
    quads, _, counts = suppress(ops, dense, np.ones(dense.shape[:3]))
    assert counts.tolist() == [2] * len(angles)
    np.testing.assert_allclose(quads, np.concatenate(lines), atol=1e-4)


def test_containment_needs_cover_and_equal_height(ops):
    line = (50, 0, 100, 20)
    images = [
        ([line, (20, 0, 30, 19)], [0]),
        ([(20, 0, 30, 19), line], [1]),
        ([line, (20, 0, 30, 18)], [0, 1]),  # exactly 90% as high
        ([line, (9, 0, 30, 20)], [0, 1]),  # exactly 80% covered
        ([line, (10, 0, 30, 20)], [0]),
    ]
    dense = np.array([rectangles(*np.transpose(boxes)) for boxes, _ in images])
    quads, _, counts = suppress(ops, dense[:, None], np.ones((len(images), 1, 2)))
    assert counts.tolist() == [len(kept) for _, kept in images]
    np.testing.assert_array_equal(
        quads, np.concatenate([dense[i, kept] for i, (_, kept) in enumerate(images)])
    )


def test_of_two_that_cover_each_other_the_larger_stays(ops):
    dense = rectangles(50, 0, [90, 100], 20)
    quads, _, _ = suppress(ops, dense[None, None], [[[1, 0.5]]], iou_threshold=0.95)
    np.testing.assert_array_equal(quads, dense[1:])


def test_ties_take_part_and_link_and_runs_weigh_what_their_cells_do(ops):
    wide, narrow = rectangles(0, 0, 12, [8, 4])  # IoU 0.5
    dense = [[[wide, narrow], [narrow, wide]]]
    quads, confidence, counts = suppress(ops, dense, [[[0.7, 0.7], [1, 0.6]]], prob_threshold=0.7)
    assert (quads.dtype, confidence.dtype, counts.dtype) == (np.float32, np.float32, np.int64)
    np.testing.assert_allclose(quads, [(0.7 * wide + 1.7 * narrow) / 2.4], atol=1e-6)
    np.testing.assert_allclose(confidence, [0.8], atol=1e-6)


def test_runs_end_with_their_image_and_max_regions_keeps_the_best(ops):
    dense = np.stack([rectangles(x, 0, 10, 4)[None] for x in ([0, 20, 40], [40, 20, 0], [0, 0, 0])])
    probs = [[[0.75, 0.5, 1]], [[1, 0, 0]], [[0, 0, 0]]]
    quads, confidence, counts = suppress(ops, dense, probs, max_regions=2)
    assert (confidence.tolist(), counts.tolist()) == ([0.75, 1, 1], [2, 1, 0])
    np.testing.assert_array_equal(quads, rectangles([0, 40, 40], 0, 10, 4))


@pytest.mark.parametrize("grid", [(2, 3, 5), (0, 3, 5), (2, 0, 5), (2, 3, 0)])
def test_nothing_found(ops, grid):
    dense = ops.call(rrect_to_quads, np.zeros((*grid, 5), np.float32), 4)
    quads, confidence, counts = suppress(ops, dense, np.zeros(grid))
    assert (quads.shape, confidence.shape, counts.tolist()) == ((0, 4, 2), (0,), [0] * grid[0])


def test_an_unbatched_map_is_a_batch_of_one(ops):
    dense = rectangles([0, 1, 50, 0, 90, 91], 0, 10, 4).reshape(2, 3, 4, 2)
    probs = np.array([[0.5, 1, 0.75], [1, 0, 1]])
    found = suppress(ops, dense, probs)
    np.testing.assert_equal(found, suppress(ops, dense[None], probs[None]))
    assert found[2].tolist() == [3]


@pytest.mark.parametrize(("coordinate", "prob"), [(np.nan, 1), (0, np.nan), (0, -1)])
def test_a_bad_cell_is_named_or_dropped(ops, coordinate, prob):
    dense = rectangles([0, 0, 0], 0, 10, 4)[None, None]
    dense[0, 0, 0] = np.inf  # background, so it does not matter
    dense[0, 0, 2] += coordinate
    with pytest.raises(ValueError, match=r"probs\[0, 0, 2\]"):
        suppress(ops, dense, [[[-9, 1, prob]]], prob_threshold=-2)
    quads, _, _ = suppress(ops, dense, [[[-9, 1, prob]]], prob_threshold=-2, on_invalid="drop")
    np.testing.assert_array_equal(quads, dense[0, 0, 1:2])


def test_tensors_as_the_pipeline_passes_them():
    torch = pytest.importorskip("torch")
    rrects = torch.tensor([[[[1, 10, 2, 2, 0], [1, 6, 2, 6, 0.0]]]], requires_grad=True)
    with torch.inference_mode():
        dense, probs = rrect_to_quads(rrects, 4), torch.tensor([[[0.5, 1]]], dtype=torch.float16)
        quads, confidence, counts = quad_non_maximal_suppression(dense, probs, 0.5, 0.5, 2, 3, 0)[:3]
    assert torch.equal(quads, dense[0, 0, :1].detach())
    assert (confidence.dtype, confidence.tolist(), counts.item()) == (torch.float32, [0.75], 1)
    assert torch.equal(region_counts_to_indices(torch.tensor([2, 0, 3]), 5), torch.tensor([0, 0, 2, 2, 2]))


def test_region_counts_to_indices():
    indices = region_counts_to_indices(region_counts=np.array([2, 0, 3], np.uint8), num_outputs=5)
    assert (indices.dtype, indices.tolist()) == (np.int64, [0, 0, 2, 2, 2])
    assert region_counts_to_indices([], 0).shape == region_counts_to_indices([0], 0).shape == (0,)


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (rrect_to_quads, (np.zeros((2, 3, 5)), 4), "rrects must have shape"),
        (rrect_to_quads, (np.zeros((1, 2, 3, 5)), 0), "cell_size"),
        (
            quad_non_maximal_suppression,
            (np.zeros((3, 4, 2)), np.zeros(3), 0.5, 0.5, 2, 3, 0),
            "quads must be",
        ),
        (
            quad_non_maximal_suppression,
            (np.zeros((1, 1, 1, 4, 2)), [[[1]]], 0.5, 2, 2, 3, 0),
            "iou_threshold",
        ),
        (
            quad_non_maximal_suppression,
            (np.zeros((1, 1, 1, 4, 2)), [[[1]]], 0.5, 0.5, 2, 3, -1),
            "max_regions",
        ),
        (region_counts_to_indices, ([2, 3], 4), "num_outputs must be the total"),
        (region_counts_to_indices, ([5, -1], 4), "negative"),
        (region_counts_to_indices, ([[4]], 4), "shape"),
        (region_counts_to_indices, ([2**40], 2**40), "past the limit"),
    ],
)
def test_bad_arguments_are_named(function, arguments, message):
    with pytest.raises(ValueError, match=message):
        function(*arguments)
