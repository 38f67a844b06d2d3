"""Weighted box fusion, against ensemble-boxes and shapely."""

import numpy as np
import pytest
from ensemble_boxes import weighted_boxes_fusion

import quadnms
from quadnms import Page, fuse, reference
from tools.samples import candidates, random_boxes, rectangles, reorder_corners
from tools.training_peers import ensemble_arguments

WORD = rectangles(20, 10, 30, 8)


def detectors(count, seed):
    """Three pages that each find some boxes twice and some not at all, from any first corner."""
    rng, boxes = np.random.default_rng(seed), random_boxes(count, seed, side=25 * count**0.5)[0] + 20
    for _ in range(3):
        found = boxes[rng.integers(count, size=count)] + rng.uniform(-4, 4, (count, 4))
        quads = reorder_corners(quadnms.convert_boxes(found, "xyxy", "quad"), rng)
        yield Page(quads, scores=rng.random(count), classes=map(str, rng.integers(2, size=count)))


@pytest.mark.parametrize("count", [1, 16, 17, 400])
@pytest.mark.parametrize(
    ("weights", "threshold", "score"),
    [(None, 0.55, "mean"), ([2, 1, 0.5], 0, "mean"), ([1, 3, 2], 0.2, "max")],
)
def test_upright_boxes_equal_ensemble_boxes(count, weights, threshold, score):
    pages, kind = list(detectors(count, count)), {"mean": "avg", "max": "max"}[score]
    found = fuse(pages, weights=weights, iou_threshold=threshold, score=score)
    boxes, scores, labels = weighted_boxes_fusion(
        *ensemble_arguments(pages, 1024), weights, threshold, 0, kind
    )
    assert list(map(float, found.classes)) == labels.tolist()
    np.testing.assert_allclose(found.boxes, boxes * 1024, atol=1e-3)
    np.testing.assert_allclose(found.scores, scores, rtol=1e-6)


def test_a_detectors_quads_against_shapely():
    quads, scores = (array[2000:2300] for array in candidates("page_rotated"))
    quads = reorder_corners(quads, np.random.default_rng(0))
    pages = [Page(quads[start::3], scores=scores[start::3]) for start in range(3)]
    found, expected = fuse(pages, weights=[1, 2, 3]), reference.fuse(pages, weights=[1, 2, 3])
    assert len(found) < 150 and found.quads.dtype == np.float32 and found.classes is None
    np.testing.assert_allclose(found.quads, expected.quads, atol=1e-3)
    np.testing.assert_allclose(found.scores, expected.scores, rtol=1e-6)


def test_a_row_joins_the_fused_quad_though_it_meets_no_member():
    boxes = [[0, 0, 10, 10], [8, 8, 18, 18], [11, 5, 13, 7]]
    page = Page(quadnms.convert_boxes(boxes, "xyxy", "quad"), scores=[0.9, 0.9, 0.1])
    assert len(fuse([page], iou_threshold=0)) == 1


def test_turned_views_come_back_as_one():
    page = Page(rectangles([20, 60], 10, 30, 8, 0.2), scores=[0.9, 0.8], image_size=(40, 90), name="scan")
    views = [
        Page(
            quadnms.order_corners(turned := page.turned(k)), scores=page.scores, image_size=turned.image_size
        ).turned(-k)
        for k in range(1, 4)
    ]
    found = fuse([page, *views])
    np.testing.assert_allclose(found.quads, page.quads)
    assert (found.scores.tolist(), found.name, found.image_size) == (
        pytest.approx([0.9, 0.8]),
        "scan",
        (40, 90),
    )


def test_the_best_member_that_was_read_gives_the_text():
    read = [
        Page(WORD, scores=[score]).with_texts([text], [score / 2])
        for score, text in ((0.25, "a"), (0.5, "b"))
    ]
    found = fuse([Page(np.vstack([WORD, WORD + 50]), scores=[1, 0.1]), *read])
    assert (found.texts, found.text_scores.tolist()) == (["b", ""], [0.25, 0])


def test_pages_that_lack_something():
    assert len(fuse([[], Page([], scores=[])])) == 0
    assert fuse([WORD, WORD, [], WORD + 50]).scores.tolist() == [0.5, 0.25]
    assert fuse([Page(WORD + shift, scores=[0]) for shift in (0, 1)]).quads.tolist() == (WORD + 0.5).tolist()
    assert len(fuse([np.zeros((1, 8))] * 2)) == 2
    mixed = Page(np.vstack([WORD, WORD]), classes=["1", "0"])
    assert (fuse([WORD, mixed]).classes, fuse([[], Page(WORD, classes=["a"])]).classes) == (["0", "1"], ["a"])


@pytest.mark.parametrize(
    ("pages", "options", "message"),
    [
        ([], {}, "at least one page"),
        (Page(WORD), {}, "must be a list"),
        ([WORD, WORD * np.nan], {}, r"pages\[1\]: quads must be finite"),
        ([WORD * 1e200], {}, "must be finite"),
        ([np.ones((1, 6, 2))], {}, "polygons cannot be averaged"),
        ([Page(WORD, scores=[1]), WORD], {}, r"pages\[1\] has no scores"),
        ([Page(WORD, scores=[-1])], {}, "negative"),
        ([Page(WORD, classes=["a"]), WORD], {}, r"pages\[1\] has no classes"),
        ([Page(WORD, image_size=(40, 90)), Page(WORD, image_size=(90, 40))], {}, "of one image"),
        ([WORD], {"weights": [1, 1]}, "weights must have shape"),
        ([WORD], {"weights": [0]}, "weights must be finite"),
    ],
)
def test_bad_input(pages, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fuse(pages, **options)
