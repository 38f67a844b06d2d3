import inspect

import numpy as np
import pytest

import quadnms
from quadnms.compat.lanms import merge_quadrangle_n9
from tools.samples import PAGES, candidates, rectangles


def rows(quads, scores):
    return np.column_stack([np.reshape(quads, (-1, 8)), scores]).astype(np.float32)


@pytest.fixture
def original():
    return pytest.importorskip("lanms").merge_quadrangle_n9


def test_signature_is_the_original_s(original):
    def defaults(function):
        return [(p.name, p.default, p.kind) for p in inspect.signature(function).parameters.values()]

    assert defaults(merge_quadrangle_n9) == defaults(original)


@pytest.mark.parametrize(
    ("page", "thres"), [*((page, 0.3) for page in PAGES), ("receipt", 0.2), ("receipt", 0.7)]
)
def test_pages_match_the_original(original, page, thres):
    polys = rows(*candidates(page))
    ours, theirs = merge_quadrangle_n9(polys, thres), original(polys, thres)
    assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
    np.testing.assert_array_equal(ours[:, 8], theirs[:, 8])
    assert (quadnms.quad_iou(ours[:, :8], theirs[:, :8]).max(1) >= 0.98).mean() >= 0.99


def test_shuffled_rows_with_any_scores_match_the_original(original):
    rng = np.random.default_rng(0)
    quads = rectangles(*rng.uniform((50, 50, 40, 15, -0.2), (90, 80, 60, 25, 0.2), (300, 5)).T)
    polys = rows(quads, rng.uniform(0.1, 1, 300))
    ours, theirs = merge_quadrangle_n9(polys), original(polys)
    np.testing.assert_array_equal(ours[:, 8], theirs[:, 8])
    np.testing.assert_allclose(ours, theirs, atol=1e-2)


def test_only_consecutive_rows_are_averaged():
    first, near, far = rectangles([10, 12, 100], 10, 20, 4)
    together = merge_quadrangle_n9(rows([first, near, far], [0.75, 0.25, 0.5]))
    np.testing.assert_array_equal(together, rows(rectangles([10.5, 100], 10, 20, 4), [1, 0.5]))
    apart = merge_quadrangle_n9(rows([first, far, near], [0.75, 0.5, 0.25]))
    np.testing.assert_array_equal(apart, rows([first, far], [0.75, 0.5]))


@pytest.mark.parametrize("way", [1, -1])
@pytest.mark.parametrize("start", range(4))
def test_a_copy_in_another_corner_order_changes_nothing(start, way):
    (quad,) = rectangles(50, 40, 60, 20, 0.3)
    copy = quad[(start + way * np.arange(4)) % 4]
    np.testing.assert_array_equal(merge_quadrangle_n9(rows([quad, copy], [1, 2])), rows(quad, [3]))


def test_a_tie_neither_merges_nor_suppresses():
    polys = rows(rectangles(10, 10, [20, 10], 4), [1, 1])
    np.testing.assert_array_equal(merge_quadrangle_n9(polys, 0.5), polys)
    assert len(merge_quadrangle_n9(polys, 0.499)) == 1


def test_scores_of_zero_give_the_plain_mean():
    merged = merge_quadrangle_n9(rows(rectangles([10, 11, 15], 10, 20, 4), [0, 0, 0]))
    np.testing.assert_array_equal(merged, rows(rectangles(12, 10, 20, 4), [0]))


def test_kinds_of_input():
    polys = rows(rectangles([10, 12], 10, 20, 4), [1, 1])
    expected, before = rows(rectangles(11, 10, 20, 4), [2]), polys.copy()
    for given in (polys, polys.tolist(), polys.astype(int), polys.astype(float), np.asfortranarray(polys)):
        merged = merge_quadrangle_n9(given)
        assert merged.dtype == np.float32
        np.testing.assert_array_equal(merged, expected)
    np.testing.assert_array_equal(polys, before)
    assert merge_quadrangle_n9([]).shape == merge_quadrangle_n9(np.empty((0, 9))).shape == (0, 9)
    torch = pytest.importorskip("torch")
    assert torch.equal(merge_quadrangle_n9(torch.from_numpy(polys)), torch.from_numpy(expected))


@pytest.mark.parametrize(("column", "value"), [(0, np.nan), (7, np.inf), (8, np.nan), (8, np.inf), (8, -1)])
def test_a_bad_row_is_named(column, value):
    polys = rows(rectangles([10, 12], 10, 20, 4), [1, 1])
    polys[1, column] = value
    with pytest.raises(ValueError, match=r"polys\[1\]"):
        merge_quadrangle_n9(polys)


def test_bad_arguments_are_named():
    with pytest.raises(ValueError, match=r"polys must have shape \(N, 9\)"):
        merge_quadrangle_n9(np.zeros((2, 8)))
    with pytest.raises(ValueError, match="thres must"):
        merge_quadrangle_n9(np.zeros((2, 9)), 30)
    with pytest.raises(TypeError, match="precision"):
        merge_quadrangle_n9(np.zeros((2, 9)), precision="high")
