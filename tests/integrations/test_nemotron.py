"""nemotron-ocr's two pipelines, run on the CPU from a picture to their results.

Its extension needs an NVIDIA driver and its weights are not in its package. So here every function of the
extension raises, the detector gives maps of drawn words, and the stages after it are stand-ins.
"""

import copy
import importlib
import sys
from types import ModuleType, SimpleNamespace

import cv2
import numpy as np
import pytest

from quadnms.integrations import patch, to_pages, unpatch
from tests.integrations import pages

pytestmark = [pages.needs("nemotron_ocr"), pytest.mark.filterwarnings("ignore:.*CUDA is not available")]

IMAGE = np.zeros((1024, 1024, 3), np.uint8)
DEGREES = 6
DRAWN, PLACES = pages.two_columns_of_words(DEGREES)


class Extension(ModuleType):
    def __getattr__(self, name):
        if name.startswith("__"):
            raise AttributeError(name)

        def function(*arguments, **options):
            raise RuntimeError(f"the extension's {name} was called")

        return function


class Example(list):
    """One image's decoded words, each a paragraph of its own."""

    def __init__(self, quads, confidences):
        super().__init__(
            SimpleNamespace(region=SimpleNamespace(vertices=quad), text="word", confidence=float(confidence))
            for quad, confidence in zip(quads, confidences, strict=True)
        )
        self.regions, self.blocks = self, []
        self.relation_graph = [[[row]] for row in range(len(quads))]

    def prune_invalid_relations(self):
        pass


def decode(output, **options):
    counts = output["region_counts"].tolist()
    return list(map(Example, output["quads"].split(counts), output["confidence"].split(counts)))


def detector(images):
    """Logits (B, 256, 256) and rotated rectangles (B, 256, 256, 5) for the cells inside each drawn word."""
    import torch

    logits, rrects = np.full((256, 256), -9, np.float32), np.zeros((256, 256, 5), np.float32)
    for quad in DRAWN:
        inside = (
            cv2.fillPoly(np.zeros((256, 256), np.uint8), [np.rint((quad - 2) / 4).astype(np.int32)], 1) > 0
        )
        rows, columns = inside.nonzero()
        level = ((quad @ (1, 1j))[:, None] - (4 * columns + 2 + 1j * (4 * rows + 2))) / np.exp(
            1j * np.radians(DEGREES)
        )
        sides = np.column_stack([-level[0].imag, level[2].real, level[2].imag, -level[0].real])
        rrects[inside], logits[inside] = (
            np.pad(sides, ((0, 0), (0, 1)), constant_values=np.radians(DEGREES)),
            3,
        )
    logits[0, 0], rrects[0, 0] = 3, np.inf  # an overflow, which must not stop the page
    logits, rrects = (torch.from_numpy(np.stack([maps] * len(images))) for maps in (logits, rrects))
    return logits.half(), None, rrects, torch.zeros(len(images), 1, 256, 256)


@pytest.fixture(params=["NemotronOCR", "NemotronOCRV2"])
def engine(request, monkeypatch):
    import torch

    monkeypatch.setitem(sys.modules, "nemotron_ocr_cpp", Extension("nemotron_ocr_cpp"))
    module = importlib.import_module("nemotron_ocr.inference.pipeline_v2")
    to = torch.Tensor.to
    monkeypatch.setattr(torch.Tensor, "cuda", lambda self, **options: self)
    monkeypatch.setattr(
        torch.Tensor, "to", lambda self, *a, **k: self if a == ("cuda",) else to(self, *a, **k)
    )
    monkeypatch.setattr(module, "TextBlock", list)
    monkeypatch.setattr("nemotron_ocr.inference.pipeline.TextBlock", list)

    def load(self, **options):
        self._detector_only = self._skip_relational = False
        self.infer_length, self.max_width, self.num_tokens, self.detector = 1024, 4, 8, detector
        self.recognizer_quad_rectifier = self.relational_quad_rectifier = lambda quads, *size: quads
        self.grid_sampler = lambda features, grids, images: features[images, :, :1, :1]
        self.recog_encoder = self.relation_encoder = SimpleNamespace(convert_targets_to_labels=decode)

    monkeypatch.setattr(module.NemotronOCR, "__init__", load)
    made = getattr(module, request.param)()
    made.recognizer = lambda crops: (torch.ones(len(crops), 4, 8),) * 2
    made.relational = lambda *inputs: {"words": [], "lines": [], "line_log_var_unc": []}
    return made


def rows_of(words):
    boxes = [[[word["left"], word["lower"]], [word["right"], word["upper"]]] for word in words]
    return pages.nearest(1024 * np.array(boxes), DRAWN).tolist()


@pytest.mark.parametrize("columns", [False, True])
def test_finds_the_words_in_order_without_the_extension(engine, columns):
    words = patch(engine, columns=columns)(IMAGE, merge_level="word")
    assert rows_of(words) == pages.expected_order(PLACES, columns)
    assert words[0].keys() == {"text", "confidence", "left", "upper", "right", "lower"}
    assert len(engine(IMAGE)) == len(DRAWN)


def test_other_engines_keep_the_extension(engine):
    other = copy.deepcopy(patch(engine))
    with pytest.raises(RuntimeError, match="rrect_to_quads was called"):
        unpatch(engine)(IMAGE)
    assert len(other(IMAGE)) == len(DRAWN)


def test_follows_the_threshold_in_the_module(engine, monkeypatch):
    module = type(engine).__module__
    assert len(patch(engine)(IMAGE)) == len(DRAWN)
    monkeypatch.setattr(f"{module}.NMS_PROB_THRESHOLD", 0.99)
    assert engine(IMAGE) == []


@pytest.mark.parametrize("engine", ["NemotronOCRV2"], indirect=True)
def test_a_batch_and_the_detector_alone(engine):
    patch(engine)._use_prefilter = False
    assert [rows_of(words) for words in engine([IMAGE, IMAGE], "word")] == [
        pages.expected_order(PLACES, True)
    ] * 2
    engine._detector_only = True
    for page in to_pages(engine([IMAGE, IMAGE])):
        assert pages.assert_same_boxes(page.quads, DRAWN).tolist() == pages.expected_order(PLACES, True)


@pytest.mark.parametrize("engine", ["NemotronOCRV2"], indirect=True)
def test_orders_without_the_relational_model(engine):
    vars(patch(engine, angle=180)).update(_use_prefilter=False, _skip_relational=True)
    assert rows_of(engine(IMAGE)) == pages.expected_order(PLACES, True)[::-1]


@pytest.mark.parametrize(("level", "n_words"), [("sentence", 5), ("paragraph", 20)])
def test_orders_sentences_and_paragraphs_by_their_words(engine, level, n_words):
    def decode_paragraphs(output, **options):
        (example,) = decode(output)
        rows = pages.nearest(DRAWN, output["quads"].numpy())
        for word, row in enumerate(rows):
            example[row].text = str(word)
        example.relation_graph = rows.reshape(6, 4, 5)[[4, 0, 3, 5, 2, 1]].tolist()
        return [example]

    engine.recog_encoder = engine.relation_encoder = SimpleNamespace(
        convert_targets_to_labels=decode_paragraphs
    )
    found = patch(engine)(IMAGE, merge_level=level)
    (page,) = to_pages(found, image_size=IMAGE.shape[:2])
    assert page.text.split() == list(map(str, range(120))) and len(page) == 120 // n_words
    np.testing.assert_allclose(page.boxes[:, :2], DRAWN.reshape(len(page), -1, 2).min(1), atol=2)
    with pytest.raises(ValueError, match="pass image_size"):
        to_pages(found)


def test_a_version_that_differs_is_left_untouched(engine, monkeypatch):
    stock = type(engine)
    method = "_run_nms" if hasattr(engine, "_run_nms") else "_process_tensor"
    monkeypatch.setattr(stock, method, lambda self: None)
    with pytest.raises(TypeError, match="does not call rrect_to_quads"):
        patch(engine)
    assert type(engine) is stock
