"""PaddleOCR 3 and PaddleX, with real networks under ONNX Runtime."""

import copy
import pickle

import numpy as np
import pytest

import quadnms
from quadnms.integrations import patch, to_pages, unpatch
from tests.integrations import pages
from tools import curved, engines

pytestmark = pages.needs("paddleocr")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("models")


@pytest.fixture(scope="module")
def shared(folder):
    return engines.paddleocr(folder)


@pytest.fixture
def engine(shared):
    post_op = shared.paddlex_pipeline.text_det_model.post_op
    settings = dict(vars(post_op))
    yield shared
    vars(post_op).update(settings)
    unpatch(shared)


def post_process(engine, prob, size, **thresholds):
    post_op = engine.paddlex_pipeline.text_det_model.post_op
    (boxes,), (scores,) = post_op([prob], [np.array([*size, 1.0, 1.0])], **thresholds)
    return boxes, scores


def ocr_config(folder, detector, text_type="general"):
    return {
        "pipeline_name": "OCR",
        "text_type": text_type,
        "use_doc_preprocessor": False,
        "use_textline_orientation": False,
        "SubModules": {
            "TextDetection": {"model_name": engines.PADDLE_NAMES["det"], "model_dir": str(detector)},
            "TextRecognition": {"model_name": engines.PADDLE_NAMES["rec"], "model_dir": str(folder / "rec")},
        },
    }


@pytest.mark.parametrize("degrees", [0, 4, 30])
@pytest.mark.parametrize("name", pages.DB_MAPS)
def test_the_preset_is_paddlex(engine, name, degrees):
    prob, size = pages.db_map(name, degrees)
    boxes, scores = post_process(engine, prob, size)
    found = quadnms.postprocess_db(prob, preset="paddleocr", image_size=size)
    rows = pages.assert_same_boxes(quadnms.order_corners(found.quads), quadnms.order_corners(boxes), 0.97)
    errors = abs(found.scores[rows] - scores)
    if degrees:  # PaddleX's OpenCV 4.10 fills a few more pixels along a slanted side than OpenCV 5
        assert errors.max() <= 0.02 and np.median(errors) <= 0.003
    else:
        assert errors.max() <= 1e-3


def test_the_preset_clips_as_paddlex_does(engine):
    prob = np.ones((1, 1, 32, 64), np.float32)
    expected = [[[0, 0], [64, 0], [64, 32], [0, 32]]]
    assert (
        quadnms.postprocess_db(prob).quads.tolist()
        == post_process(engine, prob, (32, 64))[0].tolist()
        == expected
    )


def test_reads_a_skewed_page_in_order(engine):
    page = pages.two_columns(12)
    (stock,) = engine.predict(page, return_word_box=True)
    (result,) = patch(engine, columns=False, trim_padding=False).predict(page, return_word_box=True)
    assert result["rec_texts"] == pages.BY_ROWS != stock["rec_texts"]
    assert {key: type(value) for key, value in result.items()} == {
        key: type(value) for key, value in stock.items()
    }
    assert result["rec_polys"][0].dtype == stock["rec_polys"][0].dtype
    assert sorted(result.json["res"]["text_word_boxes"]) == sorted(stock.json["res"]["text_word_boxes"])
    assert patch(engine).predict(page)[0]["rec_texts"] == pages.LEFT + pages.RIGHT
    assert unpatch(engine).predict(page)[0]["rec_texts"] == stock["rec_texts"]


@pytest.mark.parametrize("quarters", [0, 1, 2, 3])
def test_a_turned_page_is_in_order_with_its_words_in_place(engine, monkeypatch, quarters):
    """A stand-in for the line classifier is always right."""
    label = {"class_ids": [quarters // 2]}
    stand_in = {
        "use_textline_orientation": True,
        "textline_orientation_model": lambda crops: [label] * len(crops),
    }
    for name, value in stand_in.items():
        monkeypatch.setattr(engine.paddlex_pipeline._pipeline, name, value, raising=False)
    image = np.ascontiguousarray(np.rot90(pages.two_columns(), -quarters))
    results = patch(engine).predict(image, return_word_box=True, use_textline_orientation=True)
    assert results[0]["rec_texts"] == pages.LEFT + pages.RIGHT
    np.testing.assert_array_equal(results[0]["rec_boxes"][:, :2], np.min(results[0]["dt_polys"], axis=1))
    (page,) = to_pages(results)
    assert page.image_size == image.shape[:2] and page.text_scores.min() > 0.9
    pages.assert_words_are_on_their_ink(quadnms.arrange(page), quarters)


def test_an_invoice_becomes_a_table(engine):
    (page,) = to_pages(patch(engine).predict_iter(pages.invoice(), return_word_box=True))
    assert [table.rows for table in quadnms.arrange(page).tables()] == [pages.TABLE]


def test_trims_short_lines_and_keeps_their_words_in_place(engine, monkeypatch):
    model, widths = engine.paddlex_pipeline.text_rec_model, []
    run, crop = model.runner.session.run, pages.two_columns()[296:330, 52:180]
    monkeypatch.setattr(
        model.runner.session, "run", lambda names, feed: widths.append(feed["x"].shape[3]) or run(names, feed)
    )

    def read():
        text, (n_steps, _, steps, _) = next(model([crop], return_word_box=True))["rec_text"]
        return text, np.concatenate(steps) / n_steps

    stock, ours = read(), patch(engine) and read()
    assert ours[0] == stock[0] and widths == [320, 192]
    np.testing.assert_allclose(ours[1], stock[1], atol=0.05)
    monkeypatch.setattr(model.pre_tfs["ReisizeNorm"], "input_shape", [3, 48, 256])
    assert read() and widths[-1] == 256


def test_the_detector_gets_the_same_bits(engine):
    images = list(np.random.default_rng(0).integers(0, 256, (2, 64, 96, 3), np.uint8))
    normalise = engine.paddlex_pipeline.text_det_model.pre_tfs["Normalize"]
    stock, ours = normalise(images), patch(engine) and normalise(images)
    np.testing.assert_array_equal(ours, stock, strict=True)
    assert ours[0].transpose(2, 0, 1).flags.c_contiguous


def test_reads_no_less_all_the_way_round(engine):
    page = pages.all_the_way_round()
    stock = pages.angles_read(engine.predict(page)[0]["rec_texts"])
    assert pages.angles_read(patch(engine).predict(page)[0]["rec_texts"]) >= stock >= {50, 70, 267, 273}


def test_reads_long_lines_rising_at_50_to_80_degrees(engine):
    (result,) = patch(engine).predict(pages.rising_lines())
    assert sorted(result["rec_texts"]) == sorted(pages.LEFT + pages.RIGHT)


@pytest.mark.parametrize("length", [16, 50, 200])
def test_starts_each_box_at_the_stock_corner(engine, length):
    prob = pages.blobs_at_every_angle(length)
    stock, _ = post_process(engine, prob, prob.shape[2:])
    found, _ = post_process(patch(engine), prob, prob.shape[2:])
    pages.assert_same_boxes(found, stock, 0.9)


def test_a_box_that_the_border_cuts_keeps_the_stock_corners(engine):
    prob = pages.blobs_across_the_border()
    stock, _ = post_process(engine, prob, prob.shape[2:])
    found, _ = post_process(patch(engine), prob, prob.shape[2:])
    pages.assert_same_boxes(found, stock, 0.9)


@pytest.mark.parametrize("name", ["journal", "vertical"])
def test_crops_are_the_stock_ones(engine, name):
    prob, size = pages.db_map(name)
    boxes, _ = post_process(engine, prob, size)
    image = np.random.default_rng(0).integers(0, 256, (*size, 3), np.uint8)
    stock = engine.paddlex_pipeline._crop_by_polys(image, boxes)
    for ours, theirs in zip(patch(engine).paddlex_pipeline._crop_by_polys(image, boxes), stock, strict=True):
        np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize("setting", [{"thresh": 0.7}, {"box_thresh": 0.85}, {"unclip_ratio": 2.5}])
def test_thresholds_of_a_call_and_of_the_engine(engine, setting):
    prob, size = pages.db_map("receipt")
    stock, _ = post_process(engine, prob, size, **setting)
    default, _ = post_process(patch(engine), prob, size)
    found, _ = post_process(engine, prob, size, **setting)
    pages.assert_same_boxes(found, stock, 0.9)
    assert not np.array_equal(found, default)
    vars(engine.paddlex_pipeline.text_det_model.post_op).update(setting)
    np.testing.assert_array_equal(post_process(engine, prob, size, **dict.fromkeys(setting, 0))[0], found)


@pytest.mark.parametrize(("pixel", "setting"), [(np.nan, {}), (3, {}), (1, {"box_thresh": -1})])
def test_goes_on_where_the_stock_engine_does(engine, pixel, setting):
    prob, size = pages.db_map("receipt")
    prob.flat[prob.argmax()] = pixel
    stock = post_process(engine, prob, size, **setting)
    np.testing.assert_equal(post_process(patch(engine), prob, size, **setting), stock)


def test_pages_without_text(engine):
    blank, page = np.full((64, 64, 3), 255, np.uint8), pages.two_columns()[280:340, :420]
    assert [result["rec_texts"] for result in patch(engine).predict([blank, page])] == [[], pages.LEFT[:1]]
    assert engine.predict(page, text_det_box_thresh=1.0)[0]["rec_texts"] == []


def test_a_detector_alone_on_a_batch(shared, folder):
    from paddleocr import TextDetection
    from paddlex import create_model

    options = {"model_dir": str(folder / "det"), "engine": "onnxruntime", "device": "cpu"}
    images = [pages.two_columns(degrees)[240:496] for degrees in (-8, 8)]
    for make in (TextDetection, create_model):
        detector = make(model_name=engines.PADDLE_NAMES["det"], **options)
        stock = list(detector.predict(images, batch_size=2))
        for ours, theirs in zip(patch(detector).predict(images, batch_size=2), stock, strict=True):
            rows = pages.assert_same_boxes(ours["dt_polys"], theirs["dt_polys"], 0.8)
            np.testing.assert_allclose(np.take(ours["dt_scores"], rows), theirs["dt_scores"], atol=1e-3)
            assert (ours["dt_polys"][:, 0, 0] > 400).tolist() == [False] * 3 + [True] * 3
            assert to_pages(ours)[0].scores.tolist() == pytest.approx(ours["dt_scores"])


def test_a_paddlex_pipeline_on_several_devices(shared, folder):
    from paddlex import create_pipeline

    pipeline = create_pipeline(config=ocr_config(folder, folder / "det"), engine="onnxruntime", device="cpu")
    # As device="gpu:0,1" arranges it.
    inner = [pipeline._pipeline, shared.paddlex_pipeline._pipeline]
    vars(pipeline)["_pipelines"] = inner
    stock = type(inner[0]._sort_boxes)
    assert next(patch(pipeline).predict(pages.two_columns(12)))["rec_texts"] == pages.LEFT + pages.RIGHT
    assert stock not in {type(each._sort_boxes) for each in inner}
    unpatch(pipeline)
    assert {type(each._sort_boxes) for each in inner} == {stock}


def test_a_seal_pipeline_reads_waves_and_seals(shared, folder):
    from paddlex import create_pipeline

    detector = engines.paddle_model(folder / "polygons", "det", box_type="poly")
    pipeline = create_pipeline(
        config=ocr_config(folder, detector, "seal"), engine="onnxruntime", device="cpu"
    )
    options = {"text_det_thresh": 0.3, "text_det_unclip_ratio": 1.5}
    stock = next(pipeline.predict(curved.picture("waves"), **options))
    for name in ("seal_zh", "waves"):
        result = next(patch(pipeline).predict(curved.picture(name), **options))
        n_wrong, n_characters = curved.count_errors(name, result["rec_polys"], result["rec_texts"])
        assert n_wrong <= 0.04 * n_characters and result.json["res"]["rec_texts"]
    assert curved.overlaps(stock["dt_polys"], result["dt_polys"]).diagonal().min() > 0.95
    assert curved.count_errors("waves", stock["rec_polys"], stock["rec_texts"])[0] > 3 * n_wrong
    assert next(pipeline.predict(np.full((99, 99, 3), 255, np.uint8)))["rec_texts"] == []
    assert next(unpatch(pipeline).predict(curved.picture("waves"), **options)).json == stock.json


def test_polygons_switched_on_after_the_patch(engine):
    prob, size = pages.db_map("curved")
    post_op = engine.paddlex_pipeline.text_det_model.post_op
    post_op.box_type = "poly"
    expected, scores = post_process(engine, prob, size)
    post_op.box_type = "quad"
    patch(engine)
    post_op.box_type = "poly"
    found, found_scores = post_process(engine, prob, size)
    iou = curved.overlaps(expected, found)
    assert len(found) == len(expected) and iou.max(1).min() > 0.9 and found[0].dtype == expected[0].dtype
    np.testing.assert_allclose(np.take(found_scores, iou.argmax(1)), scores, atol=3e-3)


def test_the_sort_keeps_a_polygon_whole(engine):
    octagon = np.array([[1, 0], [8, 0], [9, 1], [9, 4], [8, 5], [1, 5], [0, 4], [0, 1]])
    found = patch(engine).paddlex_pipeline._sort_boxes([octagon + 50, octagon])
    np.testing.assert_array_equal(found, [octagon, octagon + 50])


@pytest.mark.parametrize("box_type", ["quad", "poly"])
def test_a_map_with_nan_goes_to_the_engine(engine, box_type):
    prob, size = pages.db_map("curved")
    prob = np.where(np.arange(prob.shape[-1]) == 0, np.float32("nan"), prob)
    engine.paddlex_pipeline.text_det_model.post_op.box_type = box_type
    _, expected = post_process(engine, prob, size)
    assert post_process(patch(engine), prob, size)[1] == expected != []


def test_parts_can_be_copied(engine):
    pipeline = patch(engine).paddlex_pipeline
    for part in (pipeline.text_det_model.post_op, pipeline._sort_boxes, pipeline._crop_by_polys):
        assert type(pickle.loads(pickle.dumps(part))) is type(copy.deepcopy(part)) is type(part)


def test_says_what_it_cannot_patch(engine, monkeypatch):
    pipeline = engine.paddlex_pipeline
    with pytest.raises(TypeError, match="has no text detector"):
        patch(pipeline.text_rec_model)
    stock = type(pipeline._sort_boxes)
    monkeypatch.delattr(pipeline.text_det_model, "post_op")
    with pytest.raises(TypeError, match=r'PaddleOCR: it has no post_op \(engine="transformers"'):
        patch(engine)
    assert type(pipeline._sort_boxes) is stock
