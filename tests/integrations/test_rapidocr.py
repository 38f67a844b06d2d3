"""RapidOCR with its real networks."""

from types import SimpleNamespace

import numpy as np
import pytest

import quadnms
from quadnms.integrations import patch, to_pages, unpatch
from tests.integrations import pages
from tests.integrations.pages import detect
from tools import engines

pytestmark = pages.needs("rapidocr")


def test_reads_a_skewed_page_in_order(engine):
    page = pages.two_columns(12)
    stock = engine(page, return_word_box=True)
    assert patch(engine) is engine
    result = engine(page)
    assert type(result) is type(stock) and result.boxes.dtype == stock.boxes.dtype
    assert list(result.txts) == pages.LEFT + pages.RIGHT != list(stock.txts)
    padded = patch(engine, columns=False, trim_padding=False)(page)
    assert list(padded.txts) == pages.BY_ROWS and sorted(padded.word_results) == sorted(stock.word_results)
    assert unpatch(engine)(page).txts == stock.txts


@pytest.mark.parametrize("quarters", [0, 1, 2, 3])
def test_a_turned_page_is_in_order_with_its_words_in_place(engine, quarters):
    image = np.ascontiguousarray(np.rot90(pages.two_columns(), -quarters))
    result = patch(engine)(image, use_cls=True, return_word_box=True)
    assert list(result.txts) == pages.LEFT + pages.RIGHT
    (page,) = to_pages(result)
    assert page.image_size == image.shape[:2] and round((page.angle or 0) / 90) == quarters
    assert page.text.splitlines() == pages.LEFT + pages.RIGHT and page.text_scores.min() > 0.9
    pages.assert_words_are_on_their_ink(quadnms.arrange(page), quarters)


@pytest.mark.parametrize(
    ("options", "expected"),
    [({"angle": 180}, [5, 4, 3, 2, 1, 0]), ({"right_to_left": True}, [3, 4, 5, 0, 1, 2])],
)
def test_options_set_the_order(engine, options, expected):
    prob = np.zeros((1, 1, 120, 400), np.float32)
    for row in range(6):
        prob[..., 30 + 20 * (row % 3) :, 10 + 200 * (row // 3) :][..., :6, :160] = 1
    usual = detect(patch(engine), prob, (120, 400)).boxes
    np.testing.assert_array_equal(detect(patch(engine, **options), prob, (120, 400)).boxes, usual[expected])


def test_a_line_that_the_classifier_turns_over_is_still_read(engine, monkeypatch):
    def turn_the_first(batch):
        return np.float32([[0, 1]] + [[1, 0]] * (len(batch) - 1))

    monkeypatch.setattr(engine._load_cls_model(), "session", turn_the_first)
    assert sorted(engine(pages.two_columns(), use_cls=True).txts) != sorted(pages.LEFT + pages.RIGHT)
    assert list(patch(engine)(pages.two_columns()).txts) == pages.LEFT + pages.RIGHT


def test_an_angle_does_without_the_classifier(engine):
    assert list(patch(engine, angle=180)(pages.two_columns(180)).txts) == pages.LEFT + pages.RIGHT


def test_boxes_without_texts_keep_the_angle(engine):
    (page,) = to_pages(patch(engine, angle=180)(pages.two_columns(180), use_cls=True, use_rec=False))
    assert round(page.angle) == 180
    np.testing.assert_array_equal(quadnms.arrange(page).quads, page.quads)


def test_an_invoice_becomes_a_table(engine):
    result = patch(engine)(pages.invoice())
    page = quadnms.arrange(to_pages(result)[0])
    assert [table.rows for table in page.tables()] == [pages.TABLE]
    assert "| Blue paper | 12 | 1.50 | 18.00 |" in quadnms.io.dumps(page, format="markdown")
    (boxes,) = to_pages(engine(pages.invoice(), use_rec=False))
    assert len(boxes) == len(page) and boxes.texts is None and boxes.scores.min() > 0.5


@pytest.mark.parametrize(
    ("provider", "width", "options", "shapes"),
    [
        ("CPU", "free", {}, [(2, 96), (1, 496)]),
        ("CPU", "free", {"trim_padding": False}, [(3, 490)]),
        ("CPU", 490, {}, [(3, 490)]),
        ("CUDA", "free", {}, [(3, 490)]),
    ],
)
def test_trims_only_a_free_width_on_the_cpu(engine, monkeypatch, provider, width, options, shapes):
    runtime, seen = engine.text_rec.session, []
    session = runtime.session

    def run(names, feed):
        seen.append(feed["x"].shape[::3])
        return session.run(names, feed)

    other = SimpleNamespace(
        run=run,
        get_providers=lambda: [f"{provider}ExecutionProvider"],
        get_inputs=lambda: [SimpleNamespace(name="x", shape=[None, 3, 48, width])],
        get_outputs=session.get_outputs,
    )
    monkeypatch.setattr(runtime, "session", other)
    crops = [np.full((48, length, 3), 255, np.uint8) for length in (90, 490, 85)]
    assert len(patch(engine, **options).recognize_txt(crops)) == 3 and seen == shapes
    assert list(engine.text_rec.rec_image_shape) == [3, 48, 320]


def test_the_detector_gets_the_same_bits(engine):
    image = np.random.default_rng(0).integers(0, 256, (750, 800, 3), np.uint8)
    engine.text_det.mean, engine.text_det.std = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
    stock = engine.text_det.get_preprocess()(image)
    np.testing.assert_array_equal(patch(engine).text_det.get_preprocess()(image), stock, strict=True)


@pytest.fixture(scope="module")
def read_by_stock(shared):
    return pages.angles_read(shared(pages.all_the_way_round()).txts)


def test_reads_no_less_all_the_way_round(engine, read_by_stock):
    read = pages.angles_read(patch(engine)(pages.all_the_way_round()).txts)
    assert read >= read_by_stock >= {50, 60, 70, 263, 267, 273, 277}


@pytest.fixture(scope="module")
def reader():
    from examples.read_text import Reader

    return Reader(n_threads=1)


def test_the_recipe_reads_no_less_all_the_way_round(reader, read_by_stock):
    page = pages.all_the_way_round()
    at_first_sight = pages.angles_read(text for text, _ in reader.recognise(page, reader.detect(page).quads))
    assert at_first_sight >= {50, 55, 60, 65, 70, 75, 263, 267, 270, 273, 277}
    assert pages.angles_read(reader(page).texts) >= read_by_stock


def test_the_recipe_reads_long_lines_rising_at_50_to_80_degrees(reader):
    page = pages.rising_lines()
    texts = [text for text, _ in reader.recognise(page, reader.detect(page).quads)]
    assert sorted(texts) == sorted(pages.LEFT + pages.RIGHT)


@pytest.mark.parametrize("degrees", [-5, -2, 2, 5])
def test_the_recipe_reads_long_leaning_vertical_lines_downwards(degrees):
    prob, size = pages.db_map("vertical", degrees)
    quads = quadnms.postprocess_db(prob, preset="rapidocr", image_size=size).quads
    assert (
        len(quads) >= 3 and quadnms.crop_quads(np.zeros(size, np.uint8), quads, turn_ratio=1.5).turned.all()
    )
    assert (quads[:, 0, 1] < quads[:, 3, 1]).all()


@pytest.mark.parametrize("length", [16, 50, 200])
def test_starts_each_box_at_the_stock_corner(engine, length):
    prob = pages.blobs_at_every_angle(length)
    stock = detect(engine, prob, prob.shape[2:]).boxes
    found = detect(patch(engine), prob, prob.shape[2:]).boxes
    pages.assert_same_boxes(found, stock, 0.9)


def test_a_box_that_the_border_cuts_never_has_crossed_sides(engine):
    prob = pages.blobs_across_the_border()
    stock = detect(engine, prob, prob.shape[2:]).boxes
    found = detect(patch(engine), prob, prob.shape[2:]).boxes
    found, sound = found[pages.nearest(stock, found)], pages.is_clockwise(stock)
    assert pages.is_clockwise(found).all() and not sound.all()
    pages.assert_same_boxes(found[sound], stock[sound], 0.9)
    # At 45 degrees, corners lie halfway between pixels, and OpenCV's last bit rounds them.
    np.testing.assert_allclose(np.sort(found, axis=1), np.sort(stock, axis=1), rtol=0, atol=1)


@pytest.mark.parametrize(
    ("pixel", "setting"), [(np.nan, {}), (np.inf, {}), (3, {}), (1, {"box_thresh": -1}), (1, {"thresh": 2})]
)
def test_goes_on_where_the_stock_engine_does(engine, pixel, setting):
    prob, size = pages.db_map("receipt")
    prob.flat[prob.argmax()] = pixel
    vars(engine.text_det.postprocess_op).update(setting)
    stock, stock_scores = engine.text_det.postprocess_op(prob, size)
    found, scores = patch(engine).text_det.postprocess_op(prob, size)
    order = quadnms.reading_order(stock.reshape(-1, 4, 2)).order
    np.testing.assert_array_equal(found, stock[order])
    np.testing.assert_array_equal(scores, np.array(stock_scores)[order])


@pytest.mark.parametrize("name", pages.DB_MAPS)
def test_boxes_keep_their_scores_and_crops(engine, name):
    prob, size = pages.db_map(name)
    boxes, scores = engine.text_det.postprocess_op(prob, size)
    image = np.random.default_rng(0).integers(0, 256, (*size, 3), np.uint8)
    warp = engine.crop_text_regions
    found = detect(patch(engine), prob, size)
    rows = pages.assert_same_boxes(found.boxes, boxes, 0.95)
    np.testing.assert_allclose(np.take(found.scores, rows), scores, atol=1e-3)
    for ours, theirs in zip(engine.crop_text_regions(image, boxes), warp(image, boxes), strict=True):
        np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize(
    "setting",
    [
        {"thresh": 0.7},
        {"box_thresh": 0.8},
        {"unclip_ratio": 2.5},
        {"dilation_kernel": None},
        {"min_size": 12},
    ],
)
def test_follows_settings(engine, setting):
    prob, size = pages.db_map("receipt")
    default = detect(patch(engine), prob, size).boxes
    vars(engine.text_det.postprocess_op).update(setting)
    found = detect(engine, prob, size).boxes
    assert not np.array_equal(found, default)
    pages.assert_same_boxes(found, detect(unpatch(engine), prob, size).boxes, 0.95)


def test_slow_scores_lose_no_curved_line(engine):
    prob, size = pages.db_map("curved")
    engine.text_det.postprocess_op.box_thresh = 0.8
    fast = len(detect(engine, prob, size))
    engine.text_det.postprocess_op.score_mode = "slow"
    assert fast < len(detect(engine, prob, size)) <= len(detect(patch(engine), prob, size))


def test_thresholds_of_a_call(engine):
    page = pages.two_columns()
    default = patch(engine)(page, use_rec=False).boxes
    wider = engine(page, unclip_ratio=3.0).boxes
    assert (np.ptp(wider, axis=1) > np.ptp(default, axis=1)).all()
    assert engine(page, box_thresh=1.0).boxes is None


def test_has_no_cap_on_boxes(engine):
    prob = np.tile(np.pad(np.ones((6, 12), np.float32), 7), (40, 30))[None, None]
    assert len(detect(engine, prob, prob.shape[2:])) == 1000
    assert len(detect(patch(engine), prob, prob.shape[2:])) == 1200


def test_loads_the_detector_only_to_patch_it():
    engine = engines.rapidocr()
    assert unpatch(engine).text_det is None
    blank = patch(engine)(np.full((64, 64, 3), 255, np.uint8))
    assert blank.boxes is None and [len(page) for page in to_pages(blank)] == [0]
