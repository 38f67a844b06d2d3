"""`polygon_iou` against shapely."""

import numpy as np
import pytest

from quadnms import Polygons, polygon_iou, quad_iou, reference
from quadnms._samples.sample import word_quads
from tools.outlines import as_xy, candidates, star

SQUARE = np.array([[0.0, 0], [2, 0], [4, 0], [4, 4], [0, 4]])


def skyline(rng):
    """Upright edges on a grid, many of which two such outlines share."""
    heights = np.repeat(rng.integers(1, 5, 6), 2)
    return np.array([[6, 0], [0, 0], *zip(np.arange(1, 13) // 2, heights, strict=True)], float)


def near_equal(rng):
    shape = star(rng, rng.integers(5, 30))
    return shape, np.roll(shape + rng.normal(0, 10.0 ** -rng.integers(3, 16), shape.shape), 2, 0)[::-1]


def shared_edges(rng):
    shape = star(rng, 16)
    return np.vstack([shape[:10], [0, 0]]), np.vstack([shape[rng.integers(1, 10) :], [0, 0]])


def turned_skylines(rng):
    turn = np.exp(1j * rng.choice([0, np.pi / 2, 1e-13, 1e-7, 0.3]))
    return [as_xy(skyline(rng) @ [1, 1j] * turn) for _ in range(2)]


def repeated_points(rng):
    return [np.repeat(star(rng, 9), rng.integers(1, 4, 9), 0) for _ in range(2)]


def slivers(rng):
    return [as_xy(star(rng, 12) @ [10, 1e-3j] * np.exp(0.7j)) for _ in range(2)]


HARD_PAIRS = {
    "stars": lambda rng: (star(rng, rng.integers(3, 20)), star(rng, 17) + rng.normal(0, 60, 2)),
    "near-equal": near_equal,
    "shared edges": shared_edges,
    "skylines": turned_skylines,
    "repeated points": repeated_points,
    "slivers": slivers,
    "tiny in large": lambda rng: (star(rng, 9) * 1e-4 + rng.normal(0, 10, 2), star(rng, 9)),
    "scribbles": lambda rng: (rng.uniform(0, 99, (rng.integers(5, 16), 2)), rng.uniform(0, 99, (7, 2))),
    "scribbles on a grid": lambda rng: rng.integers(0, 5, (2, rng.integers(5, 12), 2)).astype(float),
}


@pytest.mark.parametrize("metric", ["iou", "ios"])
@pytest.mark.parametrize("kind", HARD_PAIRS)
def test_hard_pairs_match_shapely(kind, metric):
    rng = np.random.default_rng(0)
    a, b = zip(*(HARD_PAIRS[kind](rng) for _ in range(100)), strict=True)
    expected = reference.polygon_iou(a, b, aligned=True, metric=metric)
    for found in (
        polygon_iou(a, b, aligned=True, metric=metric),
        polygon_iou(b, a, metric=metric).diagonal(),
    ):
        np.testing.assert_allclose(found, expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize(("offset", "scale"), [(1e6, 1), (-1e12, 1), (0, 2.0**-200), (0, 2.0**450)])
def test_place_and_size_do_not_matter(offset, scale):
    rng = np.random.default_rng(1)
    shapes = [(star(rng, 11) if row % 3 else rng.uniform(0, 99, (7, 2))) + offset for row in range(15)]
    near, far = [shape - offset for shape in shapes], [shape * scale for shape in shapes]
    np.testing.assert_allclose(polygon_iou(far, far), reference.polygon_iou(near, near), rtol=0, atol=1e-9)


def test_hundreds_of_points():
    rng = np.random.default_rng(2)
    shapes = [star(rng, 700), star(rng, 257), *candidates(rng, 2, 2, n_points=400) - 125]
    expected = reference.polygon_iou(shapes, shapes)
    np.testing.assert_allclose(polygon_iou(shapes, shapes), expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize("n_rows", [1, 8, 9, 130])
def test_the_search_loses_no_pair(n_rows):
    a, b = np.split(candidates(np.random.default_rng(3), n_rows + 20, 4), [20])
    found, expected = polygon_iou(a, b), reference.polygon_iou(a, b)
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-9)
    np.testing.assert_array_equal(found == 0, expected == 0)


def test_a_crossing_outline_covers_what_it_winds_around_once():
    twice = np.vstack([SQUARE, SQUARE])
    there_and_back = np.vstack([SQUARE, SQUARE[:1], SQUARE[::-1]])
    bow_tie = [[0, 0], [1, 1], [4, 4], [4, 0], [0, 4]]
    ring = [*SQUARE, [0, 0], [1, 1], [1, 3], [3, 3], [3, 1], [1, 1]]
    assert polygon_iou([SQUARE], [twice, there_and_back, bow_tie, ring]).tolist() == [[1, 0, 0.5, 0.75]]


def test_four_points_are_read_as_a_quad():
    quads = word_quads(60).astype(np.float64)
    np.testing.assert_allclose(polygon_iou(quads, quads), quad_iou(quads, quads), rtol=0, atol=1e-12)


def test_outlines_without_area_or_not_finite():
    line = np.arange(6)[:, None] * [0.1, 0.7]
    shapes = [SQUARE, [[1, 1]], [[1, 1], [2, 3]], line, [[0, 0], [np.inf, 0], [1, 1]], SQUARE * np.nan]
    expected = np.zeros((6, 6))
    expected[0, 0], expected[4:], expected[:, 4:] = 1, np.nan, np.nan
    np.testing.assert_array_equal(polygon_iou(shapes, shapes, metric="ios"), expected)
    np.testing.assert_array_equal(polygon_iou(shapes, shapes, aligned=True), expected.diagonal())
    assert polygon_iou([], shapes).shape == (0, 6) and polygon_iou(shapes, []).shape == (6, 0)


def test_tensors_come_back():
    torch = pytest.importorskip("torch")
    square = torch.tensor(SQUARE, dtype=torch.float16, requires_grad=True)
    found = polygon_iou(Polygons.from_outlines([square]), [square[:3], square[2:]], aligned=False)
    assert (found.dtype, found.tolist()) == (torch.float32, [[0, 0.5]])


def test_bad_options_are_named():
    with pytest.raises(ValueError, match="one length, got 1 and 2"):
        polygon_iou([SQUARE], [SQUARE, SQUARE], aligned=True)
    with pytest.raises(ValueError, match="50,000 x 50,000 pairs"):
        polygon_iou(np.zeros((50_000, 3, 2)), np.zeros((50_000, 3, 2)))
