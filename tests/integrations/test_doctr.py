"""docTR and OnnxTR, whole but for their networks: a map stands in for one, and a checksum for the other."""

import copy
import pickle
import zlib

import cv2
import numpy as np
import pytest

from quadnms.integrations import patch, to_pages, unpatch
from tests.integrations import pages
from tools import engines

NOISE = np.random.default_rng(0).integers(0, 256, (1024, 1024, 3), np.uint8)


def checksums(crops):
    return [(str(zlib.crc32(crop.tobytes())), 1.0) for crop in crops]


class Constant:
    """In place of a network."""

    def __init__(self, output):
        self.output = output

    def __call__(self, *inputs):
        return self.output


def make(package, logits, **options):
    if package == "onnxtr":
        from onnxruntime.datasets import get_example

        any_network = get_example("sigmoid.onnx")
        predictor = engines.onnxtr(any_network, any_network, **options)
        predictor.det_predictor.model.run, predictor.reco_predictor = Constant(logits[..., None]), checksums
        return predictor
    import torch

    predictor = engines.doctr("db_mobilenet_v3_large", "crnn_mobilenet_v3_small", **options)
    model = predictor.det_predictor.model
    model.feat_extractor.forward, model.fpn.forward = Constant({}), Constant(None)
    model.prob_head.forward = Constant(torch.from_numpy(logits[:, None]))
    predictor.reco_predictor.forward = checksums
    return predictor


@pytest.fixture(params=[pytest.param(name, marks=pages.needs(name)) for name in ("doctr", "onnxtr")])
def package(request):
    return request.param


def words(page):
    return [word for block in page.blocks for line in block.lines for word in line.words]


def quads(page):
    corners = np.array([word.geometry for word in words(page)]) * page.dimensions[::-1]
    return corners if corners.shape[1] == 4 else corners.reshape(-1, 4)[:, [[0, 1], [2, 1], [2, 3], [0, 3]]]


def logits_of(quads):
    return cv2.fillPoly(np.full((1024, 1024), -9, np.float32), np.rint(quads).astype(np.int32), 3)[None]


@pytest.mark.parametrize("straight", [True, False])
def test_reads_the_same_crops(package, straight):
    logits = np.stack([engines.word_logits(name) for name in ("page_skewed", "page_rotated")])
    logits[1, :, :80] = logits[1, :, -80:] = -9  # the second page is narrower, and this is its padding
    predictor = make(package, logits, assume_straight_pages=straight)
    images = [NOISE, NOISE[:, :900]]
    stock, result = predictor(images), patch(predictor)(images)
    assert type(result) is type(stock) and result.export().keys() == stock.export().keys()
    for ours, theirs in zip(result.pages, stock.pages, strict=True):
        if straight:
            pages.assert_same_boxes(quads(ours), quads(theirs))
            assert {word.value for word in words(ours)} == {word.value for word in words(theirs)}
        else:
            pages.assert_same_corners_off_the_diagonals(quads(ours), quads(theirs), 0.85)
        scores, expected = ([word.objectness_score for word in words(page)] for page in (ours, theirs))
        np.testing.assert_allclose(
            np.take(scores, pages.nearest(quads(theirs), quads(ours))), expected, atol=0.01
        )
    assert unpatch(predictor)(images).render() == stock.render()


def test_starts_each_box_at_the_stock_corner(package):
    detector = make(package, logits_of([]), assume_straight_pages=False).det_predictor
    prob = pages.blobs_at_every_angle(50).transpose(0, 2, 3, 1)
    ((stock,),) = detector.model.postprocessor(prob)
    ((found,),) = patch(detector).model.postprocessor(prob)
    assert found.dtype == stock.dtype
    stock, found = (rows[:, :4] * prob.shape[2:0:-1] for rows in (stock, found))
    pages.assert_same_corners_off_the_diagonals(found, stock)


@pytest.mark.parametrize("setting", [{"bin_thresh": 0.8}, {"box_thresh": 0.4}, {"unclip_ratio": 2.5}])
def test_follows_settings(package, setting):
    predictor = patch(make(package, engines.word_logits("page_skewed")[None]))
    default = quads(predictor([NOISE]).pages[0])
    vars(predictor.det_predictor.model.postprocessor).update(setting)
    found = quads(predictor([NOISE]).pages[0])
    assert not np.array_equal(found, default)
    pages.assert_same_boxes(found, quads(unpatch(predictor)([NOISE]).pages[0]))


@pytest.mark.parametrize("columns", [False, True])
@pytest.mark.parametrize(("straight", "degrees"), [(True, 0), (True, 4), (False, -7), (False, 30)])
def test_orders_words_and_splits_lines_at_gaps(package, straight, degrees, columns):
    drawn, places = pages.two_columns_of_words(degrees)
    predictor = patch(make(package, logits_of(drawn), assume_straight_pages=straight), columns=columns)
    predictor.det_predictor.model.postprocessor.unclip_ratio = 0.3
    (page,) = predictor([NOISE]).pages
    assert pages.nearest(quads(page), drawn).tolist() == pages.expected_order(places, columns)
    assert [len(line.words) for line in page.blocks[0].lines] == [5] * 24
    predictor.doc_builder.paragraph_break = 0.001
    assert len(predictor([NOISE]).pages[0].blocks[0].lines) == 120


@pytest.mark.parametrize("angle", [90, 180, 270])
def test_orders_a_turned_page(package, angle):
    drawn, places = pages.two_columns_of_words(angle)
    predictor = patch(make(package, logits_of(drawn)), angle=angle)
    predictor.det_predictor.model.postprocessor.unclip_ratio = 0.3
    result = predictor([NOISE])
    assert pages.nearest(quads(result.pages[0]), drawn).tolist() == pages.expected_order(places, True)
    (page,) = to_pages(result)
    np.testing.assert_allclose(page.quads, quads(result.pages[0]), atol=1e-3)
    assert page.texts == [word.value for word in words(result.pages[0])]
    assert np.bincount(page.line_ids).tolist() == [5] * 24 and page.image_size == (1024, 1024)
    assert (page.text_scores == 1).all() and (page.scores < 1).all()


@pytest.mark.parametrize("angle", [90, 180, 270])
def test_follows_the_crop_classifier(package, angle):
    drawn, places = pages.two_columns_of_words(angle)
    predictor = patch(make(package, logits_of(drawn), assume_straight_pages=False))
    predictor.det_predictor.model.postprocessor.unclip_ratio = 0.3

    def classify(crops):
        """Its class counts the quarter turns counter-clockwise that a crop lies at."""
        return [[4 - angle // 90] * len(crops), [360 - angle] * len(crops), [1.0] * len(crops)]

    vars(predictor)["crop_orientation_predictor"] = classify
    result = predictor([NOISE])
    assert pages.nearest(quads(result.pages[0]), drawn).tolist() == pages.expected_order(places, True)
    assert round(to_pages(result)[0].angle) == angle


def test_orders_from_the_right(package):
    drawn = pages.two_columns_of_words(0)[0][:5]
    (page,) = patch(make(package, logits_of(drawn)), right_to_left=True)([NOISE]).pages
    assert pages.nearest(quads(page), drawn).tolist() == [4, 3, 2, 1, 0]


def test_goes_on_after_nan(package):
    logits = logits_of(pages.two_columns_of_words(0)[0][:5])
    logits[0, 0, 0] = np.nan
    predictor = make(package, logits)
    stock = quads(predictor([NOISE]).pages[0])
    pages.assert_same_boxes(quads(patch(predictor)([NOISE]).pages[0]), stock)


def test_a_blank_page(package):
    assert words(patch(make(package, logits_of([])))([NOISE]).pages[0]) == []


@pages.needs("doctr")
def test_classes_of_a_kie_predictor():
    import torch
    from doctr.models.kie_predictor import KIEPredictor

    drawn, places = pages.two_columns_of_words(0)
    parts = make("doctr", logits_of([]))
    model = parts.det_predictor.model
    model.class_names = ["left", "right"]
    logits = np.stack([logits_of(drawn[places[:, 0] == column]) for column in (0, 1)], 1)
    model.prob_head.forward = Constant(torch.from_numpy(logits))
    predictor = KIEPredictor(parts.det_predictor, parts.reco_predictor)
    stock, result = (
        engine([NOISE]).pages[0].predictions for engine in (copy.deepcopy(predictor), patch(predictor))
    )
    assert to_pages(predictor([NOISE]))[0].classes == ["left"] * 60 + ["right"] * 60
    for name in model.class_names:
        assert len(result[name]) == 60
        assert {each.value for each in result[name]} == {each.value for each in stock[name]}


@pages.needs("doctr")
def test_a_whole_predictor_can_be_copied():
    predictor = make("doctr", logits_of(pages.two_columns_of_words(0)[0]))
    predictor.det_predictor.model.postprocessor.unclip_ratio = 0.3

    def read(engine):
        return [word.value for word in words(engine([NOISE]).pages[0])]

    stock, shown = read(predictor), repr(predictor)
    patched = read(patch(predictor))
    assert repr(predictor) == shown
    for other in (copy.deepcopy(predictor), pickle.loads(pickle.dumps(predictor))):
        assert read(other) == patched != stock == read(unpatch(other))
    assert read(predictor) == patched
