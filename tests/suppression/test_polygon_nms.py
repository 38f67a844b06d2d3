"""`polygon_nms` against shapely."""

import numpy as np
import pytest

from quadnms import Polygons, polygon_nms, reference
from quadnms._samples.sample import tied_scores, word_quads
from tools.outlines import candidates

CORNER = np.array([[0.0, 0], [8, 0], [8, 2], [2, 2], [2, 8], [0, 8]])


@pytest.mark.parametrize("n_rows", [0, 1, 17, 300])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"iou_threshold": 0},
        {"iou_threshold": 1},
        {"iou_threshold": 0.7, "metric": "ios"},
        {"iou_threshold": 0.1, "score_threshold": 0.3, "max_output": 9, "groups": 3},
        {"max_output": 0},
    ],
)
def test_it_keeps_what_shapely_does(n_rows, options):
    rng = np.random.default_rng(n_rows)
    # Whole lines, and pieces of every size from one point up.
    lines = [line[: rng.integers(1, 30)] for line in candidates(rng, n_rows, 8)]
    if "groups" in options:
        options = options | {"groups": rng.integers(-1, 2, n_rows)}
    expected = reference.polygon_nms(lines, tied_scores(n_rows), **options)
    np.testing.assert_array_equal(polygon_nms(lines, tied_scores(n_rows), **options), expected, strict=True)


def test_quads_are_kept_as_by_quad_nms():
    quads, scores = word_quads(200), tied_scores(200)
    np.testing.assert_array_equal(polygon_nms(quads, scores), reference.quad_nms(quads, scores))


def test_an_exact_tie_does_not_suppress():
    arm = [[0, 0], [7, 0], [7, 1], [7, 2], [0, 2]]
    assert polygon_nms([CORNER, arm], [2, 1], iou_threshold=0.5).tolist() == [0, 1]
    assert polygon_nms([CORNER, arm], [2, 1], iou_threshold=0.4999).tolist() == [0]


def test_invalid_rows_raise_only_if_they_take_part():
    shapes = [CORNER, CORNER * np.nan, CORNER + 20, CORNER + 40]
    with pytest.raises(ValueError, match=r"row 1: polygons\[1\] is not finite"):
        polygon_nms(shapes, [1, 1, 1, 1])
    with pytest.raises(ValueError, match=r"row 2: scores\[2\] is NaN"):
        polygon_nms(shapes, [1, 0, np.nan, 2], score_threshold=0.5)
    assert polygon_nms(shapes, [1, 5, np.nan, 2], on_invalid="drop").tolist() == [3, 0]


def test_tensors_come_back():
    torch = pytest.importorskip("torch")
    found = Polygons.from_outlines(torch.tensor(np.stack([CORNER] * 3)), [1, 3, 2], image_ids=[0, 0, 1])
    assert torch.equal(polygon_nms(found, found.scores, groups=found.image_ids), torch.tensor([1, 2]))
