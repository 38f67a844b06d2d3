"""Whole calls of RapidOCR and PaddleOCR, stock and patched: `python -m benchmarks.pipeline [RECEIPTS]`.

RECEIPTS is a folder of ICDAR 2019 SROIE's pictures, each beside a CSV file of its quads and texts.
"""

import json
import sys
import tempfile
import textwrap
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from pydoc_data.topics import topics

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from benchmarks.harness import Table, duration, ratio, show
from quadnms import io
from quadnms.integrations import patch, unpatch
from tools import engine_environments, engines

Read = Callable[[np.ndarray], list[str]]
TARGETS = {"receipts": 1.4, "running text": 1.1}
#: On a shared machine one call can take half as long again as the next, which is more than the gain.
ROUNDS = 3


def running_text(n_columns: int) -> tuple[np.ndarray, list[str]]:
    """Half an A4 page at 150 dpi, of prose from Python's manual, and its lines."""
    words = [word for word in topics["execmodel"].split() if word.isascii() and word.strip(".,").isalpha()]
    lines = textwrap.wrap(" ".join(words[500 * n_columns - 500 :]), 112 // n_columns - 11)[: 24 * n_columns]
    page, font = Image.new("RGB", (1240, 877), "white"), ImageFont.load_default(21)
    for row, line in enumerate(lines):
        ImageDraw.Draw(page).text((100 + 540 * (row // 24), 80 + 30 * (row % 24)), line, "black", font)
    return np.asarray(page), lines


def pictures(receipts: str) -> Iterator[tuple[str, np.ndarray, list[str]]]:
    paths = sorted(Path(receipts).glob("*.jpg")) if receipts else []
    if receipts and not paths:
        raise ValueError(f"there are no .jpg pictures in {receipts}")
    for path in paths:
        (truth,) = io.read(path.with_suffix(".csv"), format="icdar", ninth="text")
        yield "receipts", cv2.imread(str(path)), truth.texts
    for n_columns in (1, 2):
        yield "running text", *running_text(n_columns)


def rapidocr(folder: Path) -> dict[str, Read]:
    from examples.read_text import Reader

    engine, reader = (
        engines.rapidocr({"EngineConfig.onnxruntime.intra_op_num_threads": 1}),
        Reader(n_threads=1),
    )
    return {
        "stock": lambda image: unpatch(engine)(image).txts or [],
        "RapidOCR, patched": lambda image: patch(engine)(image).txts or [],
        "`read_text.py`, against RapidOCR": lambda image: reader(image).texts,
    }


def paddleocr(folder: Path) -> dict[str, Read]:
    engine = engines.paddleocr(folder, engine_config={"intra_op_num_threads": 1})
    return {
        "stock": lambda image: unpatch(engine).predict(image)[0]["rec_texts"],
        "PaddleOCR, patched": lambda image: patch(engine).predict(image)[0]["rec_texts"],
    }


ENGINES = {"rapidocr": rapidocr, "paddleocr": paddleocr}


def measure(package: str, folder: str, receipts: str) -> None:
    """In the engine's environment: write the table's rows to a file in `folder`."""
    cv2.setNumThreads(1)
    readers, figures = ENGINES[package](Path(folder)), {}
    for read in readers.values():  # loads the networks, and with so many lines all the kernels
        read(running_text(2)[0][:, 480:780])
    for index, (kind, image, lines) in enumerate(pictures(receipts)):
        truth = Counter(" ".join(lines).upper().split())  # SROIE has no lower case
        seconds, texts = dict.fromkeys(readers, np.inf), {}
        for turn in range(index, index + ROUNDS):
            for name in list(readers)[:: -1 if turn % 2 else 1]:
                start = time.process_time()
                texts[name] = readers[name](image)
                seconds[name] = min(seconds[name], time.process_time() - start)
        for name in readers:
            words = Counter(" ".join(texts[name]).upper().split())
            counts = seconds[name], 2 * (words & truth).total(), words.total() + truth.total()
            figures.setdefault(kind, {}).setdefault(name, []).append(counts)
    rows = []
    for name in list(readers)[1:]:
        for kind, measured in figures.items():
            stock, ours = np.array(measured["stock"]), np.array(measured[name])
            times, accuracies = zip(
                *((s, right / n) for s, right, n in (stock.mean(0), ours.mean(0))), strict=True
            )
            speeds = ratio(times[0] / times[1], TARGETS[kind]), ratio((stock / ours)[:, 0].min(), 1)
            accuracy = "{:.3f}, {:.3f}".format(*accuracies) + " (missed)" * bool(
                accuracies[1] < accuracies[0]
            )
            rows.append([name, f"{len(ours)}, {kind}", ", ".join(map(duration, times)), *speeds, accuracy])
    Path(folder, f"{package}.json").write_text(json.dumps(rows))


def tables(receipts: Path | None = None) -> Iterator[Table]:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for package in ENGINES:
            source = str(receipts.resolve()) if receipts else ""
            engine_environments.run(package, "-m", "benchmarks.pipeline", package, folder, source)
            rows += json.loads(Path(folder, f"{package}.json").read_text())
    yield Table(
        "Patched OCR engines",
        "CPU time of whole calls, from pixels to text, with PP-OCRv6 small under ONNX Runtime on one thread. "
        "Each picture counts with the quickest of three calls. "
        "RapidOCR has its defaults, and PaddleOCR runs without its orientation and unwarping models. "
        "Receipts are scans from ICDAR 2019 SROIE, with its transcriptions (`--receipts FOLDER`). Running "
        "text is rendered in one column and in two. Word F compares a picture's words with the true ones, in "
        "any order and case. "
        "Target: 1.4x on receipts, 1.1x on running text, never slower, and no lower word F.",
        ["reader", "pictures", "a picture: stock, ours", "speed-up", "at worst", "word F: stock, ours"],
        rows,
    )


if __name__ == "__main__":
    if len(sys.argv) > 2:
        measure(*sys.argv[1:])
    else:
        show(tables(*map(Path, sys.argv[1:])))
