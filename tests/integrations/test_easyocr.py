"""EasyOCR, whole but for its networks: CRAFT's stored maps stand in for one, and a checksum for the other."""

import copy
import json
import pickle
import sys
import zlib

import cv2
import numpy as np
import pytest

from quadnms.integrations import patch, to_pages, unpatch
from tests.integrations import pages
from tools import engines

pytestmark = [pages.needs("easyocr"), pytest.mark.filterwarnings("ignore:.*pin_memory")]


class Networks:
    def __init__(self, maps, n_symbols):
        self.maps, self.n_symbols = maps, n_symbols

    def eval(self):
        pass

    def __call__(self, images, text=None):
        import torch

        if text is None:
            return torch.from_numpy(self.maps).expand(len(images), -1, -1, -1), None
        digits = [list(f"{zlib.crc32(image.numpy().tobytes()):010}") for image in images]
        symbols = torch.from_numpy(np.array(digits, np.int64)) + 1
        return 20.0 * torch.nn.functional.one_hot(symbols, self.n_symbols)


def make(folder, maps, language="en"):
    """A reader, and a picture of the maps' size."""
    reader = engines.easyocr(folder, language)
    reader.detector = reader.recognizer = Networks(maps, len(reader.converter.character))
    return reader, np.random.default_rng(0).integers(0, 256, (2 * len(maps), 2 * maps.shape[1], 3), np.uint8)


def maps_of(quads):
    region = cv2.fillPoly(
        np.zeros((512, 512), np.float32), np.rint(np.asarray(quads) / 2).astype(np.int32), 1
    )
    return np.stack([region, np.zeros_like(region)], 2)


@pytest.mark.parametrize("name", ["page_skewed", "plaque_curved", "poster_zh", "strip_1167x54"])
def test_reads_the_same_crops(tmp_path, name):
    reader, image = make(tmp_path, engines.craft_maps(name))
    stock, result = reader.readtext(image), patch(reader).readtext(image)
    rows = pages.assert_same_boxes([item[0] for item in result], [item[0] for item in stock], 0.99)
    assert np.mean([result[row][1] == item[1] for row, item in zip(rows, stock, strict=True)]) >= 0.99
    assert {type(item) for item in result} == {type(item) for item in stock}
    assert unpatch(reader).readtext(image) == stock


@pytest.mark.parametrize(
    "setting",
    [
        {"text_threshold": 0.9},
        {"low_text": 0.2},
        {"link_threshold": 0.8},
        {"slope_ths": 0.6, "width_ths": 2.0},
        {"add_margin": 0.3, "min_size": 60},
        {"canvas_size": 256},
        {"link_threshold": -1},
        {"optimal_num_chars": 3},
    ],
)
def test_thresholds_of_a_call(tmp_path, setting):
    reader, image = make(tmp_path, engines.craft_maps("plaque_curved"))
    stock, default = reader.detect(image, **setting), reader.detect(image)
    assert stock != default
    for ours, theirs in zip(patch(reader).detect(image, **setting), stock, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-6)


def test_starts_each_box_at_the_stock_corner(tmp_path):
    region = pages.blobs_at_every_angle(30)[0, 0, ::2, ::2]
    reader, image = make(tmp_path, np.stack([region, np.zeros_like(region)], 2))
    options = {"slope_ths": 0, "add_margin": 0}
    (stock,), (found,) = reader.detect(image, **options)[1], patch(reader).detect(image, **options)[1]
    assert len(found) == len(stock) == 180
    pages.assert_same_corners_off_the_diagonals(found, stock)


@pytest.mark.parametrize("columns", [False, True])
def test_orders_a_skewed_page_in_every_format(tmp_path, columns):
    drawn, places = pages.two_columns_of_words(8)
    reader, image = make(tmp_path, maps_of(drawn))
    options = {"slope_ths": 0.01, "add_margin": 0}
    result = patch(reader, columns=columns).readtext(image, **options)
    boxes, texts, _ = map(list, zip(*result, strict=True))
    assert pages.nearest(boxes, drawn).tolist() == pages.expected_order(places, columns)
    assert reader.readtext(image, detail=0, **options) == texts
    assert [
        json.loads(item)["text"] for item in reader.readtext(image, output_format="json", **options)
    ] == texts
    assert reader.readtext_batched([image, image], **options) == [result, result]
    assert [item[0] for item in reader.readtext(image, rotation_info=[180], **options)] == boxes


def test_a_page_upside_down(tmp_path, monkeypatch):
    drawn, places = pages.two_columns_of_words(188)
    reader, image = make(tmp_path, maps_of(drawn))

    def rows(**options):
        found = reader.readtext(image, slope_ths=0.01, add_margin=0, **options)
        return pages.nearest([box for box, _, _ in found], drawn).tolist()

    def get_text(*arguments):
        """Surer of the second half of the crops, which `rotation_info` has turned."""
        crops = arguments[5]
        return [(box, "word", float(2 * row >= len(crops))) for row, (box, _) in enumerate(crops)]

    monkeypatch.setattr(sys.modules["easyocr.easyocr"], "get_text", get_text)
    assert patch(reader, angle=180) and rows() == pages.expected_order(places, True)
    assert patch(reader) and rows(rotation_info=[180]) == pages.expected_order(places, True) != rows()


@pytest.mark.parametrize("output_format", ["standard", "dict", "json"])
def test_every_format_becomes_a_page(tmp_path, output_format):
    reader, image = make(tmp_path, engines.craft_maps("poster_zh"))
    boxes, texts, scores = map(list, zip(*reader.readtext(image), strict=True))
    first, second = to_pages(reader.readtext_batched([image, image], output_format=output_format))
    np.testing.assert_allclose(second.quads, np.array(boxes, float), atol=1)  # JSON has whole pixels
    assert first.texts == texts and first.text_scores.tolist() == pytest.approx(scores)
    (paragraphs,) = to_pages(reader.readtext(image, paragraph=True, output_format=output_format))
    assert sorted(paragraphs.text.split()) == sorted(texts) and paragraphs.text_scores is None


def test_orders_arabic_from_the_right(tmp_path):
    drawn, _ = pages.two_columns_of_words(0)
    reader, image = make(tmp_path, maps_of(drawn[:5]), "ar")
    boxes = [box for box, _, _ in patch(reader).readtext(image, width_ths=0)]
    assert pages.nearest(boxes, drawn).tolist() == [4, 3, 2, 1, 0]


def test_keeps_the_orders_that_a_caller_chose(tmp_path):
    reader, image = make(tmp_path, engines.craft_maps("poster_zh"))
    boxes = [[0, 90, 60, 90], [0, 90, 0, 30]]

    def read():
        paragraphs, merged = (
            reader.readtext(image, paragraph=True),
            reader.readtext(image, output_format="free_merge"),
        )
        return paragraphs, merged, reader.recognize(image, boxes, [])

    stock = read()
    patch(reader)
    assert read() == stock


def test_goes_on_after_nan(tmp_path):
    maps = maps_of(pages.two_columns_of_words(0)[0][:5])
    maps[0, 0] = np.nan
    reader, image = make(tmp_path, maps)
    stock = reader.readtext(image)
    assert patch(reader).readtext(image) == stock != []


def test_a_blank_page(tmp_path):
    reader, image = make(tmp_path, maps_of([]))
    assert patch(reader).readtext(image) == []


def test_only_a_patched_reader_avoids_the_stock_code(tmp_path, monkeypatch):
    import easyocr

    reader, image = make(tmp_path, engines.craft_maps("poster_zh"))
    expected = patch(reader).readtext(image)
    copies = copy.deepcopy(reader), pickle.loads(pickle.dumps(reader))
    unpatch(reader)
    monkeypatch.setattr(easyocr.detection, "getDetBoxes", None)
    monkeypatch.setattr(easyocr.easyocr, "group_text_box", None)
    assert [other.readtext(image) for other in copies] == [expected, expected]
    with pytest.raises(TypeError, match="NoneType"):
        reader.readtext(image)


def test_another_detector_keeps_its_own_boxes(tmp_path):
    reader, image = make(tmp_path, maps_of([]))
    patch(reader).get_textbox = lambda *arguments, **options: [[np.array([0, 0, 90, 0, 90, 30, 0, 30])]]
    assert reader.detect(image) == unpatch(reader).detect(image) == ([[[-3, 93, -3, 33]]], [[]])


def test_a_version_that_differs_is_left_untouched(tmp_path, monkeypatch):
    import easyocr

    reader, _ = make(tmp_path, maps_of([]))
    monkeypatch.setattr(easyocr.detection, "test_net", lambda: None)
    with pytest.raises(TypeError, match=r"Reader: .* does not call getDetBoxes"):
        patch(reader)
    assert type(reader) is easyocr.Reader
