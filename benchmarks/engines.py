"""What `integrations.patch` saves outside the networks of EasyOCR, docTR and OnnxTR."""

import json
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import quadnms
from benchmarks.harness import Table, duration, medians, show
from quadnms.integrations import patch, unpatch
from tools import engine_environments, engines

PAGE = "page_skewed"


class Network:
    """Runs and times a network while `live`. Otherwise it answers at once, from a recording."""

    live = False
    seconds = 0.0

    def __init__(self, run: Callable[..., Any], stand_in: Any = None) -> None:
        self.run, self.stand_in, self.outputs = run, stand_in, {}

    def __call__(self, *inputs: Any, **named: Any) -> Any:
        key = tuple(getattr([*inputs, *named.values()][0], "shape", ()))
        if Network.live or key not in self.outputs:
            start = time.perf_counter()
            self.outputs[key] = self.run(*inputs, **named)
            Network.seconds += time.perf_counter() - start
        return self.outputs[key] if self.stand_in is None else self.stand_in


class Job(NamedTuple):
    engine: Any
    read: Callable[[], Any]
    #: The quads in what `read` returns.
    quads: Callable[[Any], Any]


def easyocr(image: np.ndarray, folder: Path) -> Job:
    import torch
    from easyocr.craft import CRAFT
    from easyocr.model.vgg_model import Model

    reader = engines.easyocr(folder)
    reader.detector = Network(CRAFT().eval(), (torch.from_numpy(engines.craft_maps(PAGE))[None], None))
    reader.recognizer = Model(1, 256, 256, len(reader.converter.character))
    torch.quantization.quantize_dynamic(reader.recognizer, dtype=torch.qint8, inplace=True)  # as its default
    reader.recognizer.forward = Network(reader.recognizer.forward)
    # Random weights are never confident, so without this every box would be read twice.
    return Job(
        reader, lambda: reader.readtext(image, contrast_ths=0), lambda found: [box for box, *_ in found]
    )


def doctr(image: np.ndarray, folder: Path) -> Job:
    import torch
    from doctr.models.utils import export_model_to_onnx

    predictor = engines.doctr()
    detector, recogniser = predictor.det_predictor.model, predictor.reco_predictor.model
    for name, model in (("detector", detector), ("recogniser", recogniser)):  # for OnnxTR
        model.exportable = True
        export_model_to_onnx(model, str(folder / name), torch.zeros(1, 3, *model.cfg["input_shape"][1:]))
        model.exportable = False
    logits = torch.from_numpy(engines.word_logits(PAGE))[None, None]
    detector.prob_head.forward = Network(detector.prob_head.forward, logits)
    for part in (detector.feat_extractor, detector.neck, *recogniser.children()):
        part.forward = Network(part.forward)
    return Job(predictor, lambda: predictor([image]), _word_quads)


def onnxtr(image: np.ndarray, folder: Path) -> Job:
    predictor = engines.onnxtr(folder / "detector.onnx", folder / "recogniser.onnx")
    detector, recogniser = predictor.det_predictor.model, predictor.reco_predictor.model
    detector.run = Network(detector.run, engines.word_logits(PAGE)[None, :, :, None])
    recogniser.run = Network(recogniser.run)
    return Job(predictor, lambda: predictor([image]), _word_quads)


def _word_quads(document: Any) -> np.ndarray:
    boxes = [word.geometry for line in document.pages[0].blocks[0].lines for word in line.words]
    return 1024 * np.reshape(boxes, (-1, 4))[:, [[0, 1], [2, 1], [2, 3], [0, 3]]]


#: docTR comes before OnnxTR, which runs the networks that it exports.
JOBS = {"EasyOCR": easyocr, "docTR": doctr, "OnnxTR": onnxtr}


def measure(name: str, folder: Path) -> None:
    """In the engine's environment: write its figures to a file in `folder`."""
    warnings.simplefilter("ignore")
    engine, read, quads_of = JOBS[name](engines.page(PAGE), folder)
    Network.live = True
    stock = np.array(quads_of(read()), float)
    Network.live, inside = False, Network.seconds
    patch(engine)
    found = np.array(quads_of(read()), float)
    assert len(found) == len(stock) and quadnms.quad_iou(stock, found).max(1).min() > 0.8, "the boxes differ"
    outside = medians(
        lambda: (unpatch(engine), read()), lambda: (patch(engine), read()), seconds=1.5, rounds=3
    )
    (folder / f"{name}.json").write_text(json.dumps([len(stock), inside, *outside]))


def tables() -> Iterator[Table]:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for name in JOBS:
            engine_environments.run(name.lower(), "-m", "benchmarks.engines", name, folder)
            n_boxes, inside, stock, patched = json.loads(Path(folder, f"{name}.json").read_text())
            saved = stock - patched
            times = (duration(seconds) for seconds in (inside, stock, patched))
            shares = f"{saved / stock:.0%}", f"{saved / (inside + stock):.1%}"
            rows.append([name, n_boxes, *times, f"{1e3 * saved:,.0f} ms", *shares])
    yield Table(
        "Other patched engines",
        f"Each engine on the CPU, with its default threads, reading `data/images/{PAGE}.jpg`. The networks "
        "are timed on one page. The time outside them is the median of whole calls in which they "
        "answer from a recording, stock and patched in turn. "
        "They have random weights, which take as long as trained ones, and a stored map "
        "replaces their detector's output: CRAFT's own for EasyOCR, and the EAST word scores for docTR and "
        "OnnxTR. With the networks on a GPU, the share of the page lies between the last two columns. "
        "nemotron-ocr needs a card, and has not been timed.",
        [
            "engine",
            "boxes",
            "networks",
            "outside: stock",
            "outside: patched",
            "saved",
            "of the time outside",
            "of the whole page",
        ],
        rows,
    )


if __name__ == "__main__":
    if len(sys.argv) > 1:
        measure(sys.argv[1], Path(sys.argv[2]))
    else:
        show(tables())
