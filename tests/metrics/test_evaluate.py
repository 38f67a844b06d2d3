"""The ICDAR 2015 protocol, against its rules written out with shapely."""

import numpy as np
import pytest
from shapely import Polygon

import quadnms
from quadnms import Evaluation, evaluate
from quadnms._polygons import Polygons
from quadnms.io import Page
from tools.outlines import candidates
from tools.samples import DATA


def box(x1, y1, x2, y2):
    return [x1, y1, x2, y1, x2, y2, x1, y2]


def by_the_rules(predictions, truth, ignore, threshold):
    def polygon(quad):
        return Polygon(quad) if Polygon(quad).is_valid else Polygon(quad).convex_hull

    ignored = [polygon(quad) for quad in truth[ignore]]
    free = [polygon(quad) for quad in predictions]
    free = [one for one in free if not any((one & other).area > 0.5 * one.area for other in ignored)]
    n_predictions = len(free)
    for true in map(polygon, truth[~ignore]):
        for index, one in enumerate(free):
            if one.intersects(true) and (one & true).area > threshold * (one | true).area:
                del free[index]
                break
    return Evaluation(n_predictions - len(free), n_predictions, int((~ignore).sum()))


@pytest.mark.parametrize("threshold", [0.1, 0.5, 0.75])
def test_random_pages(threshold):
    rng = np.random.default_rng(0)
    for _ in range(5):
        truth = np.reshape(box(0, 0, 40, 16), (4, 2)) + rng.uniform(0, 150, (30, 1, 2))
        predictions = truth[rng.integers(30, size=50)] + rng.normal(size=(50, 4, 2)) * rng.uniform(
            0, 9, (50, 1, 1)
        )
        ignore = rng.random(30) < 0.2
        result = evaluate(predictions, truth, ignore=ignore, iou_threshold=threshold)
        assert result == by_the_rules(predictions, truth, ignore, threshold)
        assert result.n_matches > 0 and result.n_predictions < 50


def test_curved_lines():
    rng = np.random.default_rng(0)
    lines = [line for line in candidates(rng, 200, 5) if Polygon(line).is_valid]
    predictions, truth = np.array(lines[:120]), np.array(lines[120:])
    ignore = rng.random(len(truth)) < 0.1
    result = evaluate(predictions, truth, ignore=ignore, iou_threshold=0.7)
    assert result == by_the_rules(predictions, truth, ignore, 0.7)
    assert 0 < result.n_matches < result.n_truth and result.n_predictions < 120


def test_a_page_of_polygons_is_told_from_a_list_of_pages():
    corner, quad = [[0, 0], [9, 0], [9, 2], [2, 2], [2, 9], [0, 9]], [[0, 0], [9, 0], [9, 9], [0, 9]]
    contours = [np.reshape(each, (-1, 1, 2)) for each in (corner, quad)]
    for page in ([corner, quad], [quad, corner], contours, Polygons.from_outlines(contours), Page(contours)):
        assert evaluate(page, [corner]) == Evaluation(1, 2, 1)
        assert evaluate([page, page], [[corner], []]) == Evaluation(1, 4, 1)
    batch = Polygons.from_outlines([quad, corner], image_ids=[0, 2])
    assert evaluate(batch, [[corner]] * 3) == Evaluation(1, 2, 3)


def test_a_region_without_area_counts_but_matches_nothing():
    point, word = [[5, 5]], np.reshape(box(0, 0, 9, 9), (4, 2))
    assert evaluate([point, word], [point, word]) == Evaluation(1, 2, 2)
    assert evaluate([point, word], [point, word], ignore=[1, 1]) == Evaluation(0, 1, 0)


def test_a_rendered_page():
    with np.load(DATA / "east/page_skewed.npz") as page:
        found, truth = page["merged_quads"].astype(float), page["truth"].astype(float)
    ignore = ((truth < 0) | (truth > 1024)).any((1, 2))
    assert evaluate(found, truth, ignore=ignore) == by_the_rules(found, truth, ignore, 0.5)


def test_the_first_match_is_taken_not_the_best():
    truth = [box(0, 0, 10, 10), box(4, 0, 14, 10)]
    assert evaluate([box(2, 0, 12, 10), truth[0]], truth) == Evaluation(1, 2, 2)
    assert evaluate([truth[0], box(2, 0, 12, 10)], truth) == Evaluation(2, 2, 2)


def test_exactly_a_half_is_not_enough():
    assert evaluate([box(0, 0, 10, 5)], [box(0, 0, 10, 10)]) == Evaluation(0, 1, 1)
    halves = Page([box(0, 0, 5, 10), box(5, 0, 10, 10)], texts=["###", "###"])
    assert evaluate([box(0, 0, 10, 10)], halves) == Evaluation(0, 1, 0)


def test_an_ignored_region_hides_what_is_in_it_but_not_what_holds_it():
    truth = Page([box(10, 10, 20, 20)], texts=["###"])
    assert evaluate([box(11, 11, 12, 12), box(0, 0, 50, 50)], truth) == Evaluation(0, 1, 0)


def test_counts_are_summed_over_pages():
    word, far = box(0, 0, 9, 3), box(0, 50, 9, 53)
    predictions, truth = [[word], [], [word, far]], [[word, far], [word], [word]]
    total = evaluate(predictions, truth)
    assert total == sum(map(evaluate, predictions, truth)) == Evaluation(2, 3, 4)
    assert (total.precision, total.recall, total.f_score) == pytest.approx((2 / 3, 1 / 2, 4 / 7))
    assert evaluate(predictions, truth, ignore=[[0, 1], [1], [0]]) == Evaluation(2, 3, 2)
    quads = np.reshape([word, word, far], (3, 4, 2))
    found = quadnms.Detections(quads, np.ones(3), np.array([0, 2, 2]), np.zeros(3, int), 3)
    assert evaluate(found, truth) == total
    assert evaluate(found.per_image(), [Page(page) for page in truth]) == total
    assert list(map(evaluate, found.per_image(), truth)) == list(map(evaluate, predictions, truth))
    with pytest.raises(ValueError, match=r"predictions: .*per_image"):
        evaluate([found, found], truth[:2])


def test_rows_of_lanms_are_a_page():
    rows = np.array([[0, 0, 9, 0, 9, 3, 0, 3, 120.5]])
    assert evaluate(rows, rows[:, :8]) == evaluate(rows.tolist(), [rows]) == Evaluation(1, 1, 1)


def test_nothing_scores_zero():
    result = evaluate([], [])
    assert (result.precision, result.recall, result.f_score) == (0, 0, 0)


def test_bad_input():
    word = box(0, 0, 9, 3)
    with pytest.raises(ValueError, match="as many pages, got 2 and 1"):
        evaluate([[word], [word]], [word])
    with pytest.raises(ValueError, match=r"truth: quads must be finite.*row 1"):
        evaluate([word], [word, [np.nan] * 8])
    with pytest.raises(ValueError, match=r"predictions: quads must have shape"):
        evaluate([[0, 0, 9, 3]], [word])
    with pytest.raises(ValueError, match=r"ignore must have shape \(1,\)"):
        evaluate([word], [word], ignore=[0, 1])
    with pytest.raises(ValueError, match="iou_threshold must be within"):
        evaluate([word], [word], iou_threshold=50)
