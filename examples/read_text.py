"""Print a picture's text in reading order, whichever way up, with the PP-OCR networks under ONNX Runtime.

    python examples/read_text.py data/images/page_skewed.jpg [--no-columns] [--curved] [--models FOLDER]

Needs `onnxruntime`, and the models: those that the `rapidocr` package ships, or a folder of your own with one
`*det*.onnx` and one `*rec*.onnx`. Nothing is downloaded.
"""

import argparse
import importlib.util
import sys
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import onnxruntime

import quadnms

BATCH = 6
SAMPLE = 3
MIN_CONFIDENCE = 0.5
SURE = 0.9


class Network:
    def __init__(self, folder: Path, role: str, n_threads: int) -> None:
        paths = sorted(folder.glob(f"*{role}*.onnx"))
        if len(paths) != 1:
            raise FileNotFoundError(f"expected one *{role}*.onnx in {folder}, found {len(paths)}")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = n_threads
        self.session = onnxruntime.InferenceSession(paths[0], options, providers=["CPUExecutionProvider"])

    def __call__(self, images: np.ndarray) -> np.ndarray:
        return self.session.run(None, {self.session.get_inputs()[0].name: images})[0]


class Reader:
    """Reads BGR images, which is the order that these networks were trained on."""

    def __init__(self, folder: Path | None = None, n_threads: int = 0) -> None:
        folder = folder or shipped_models()
        self.detector = Network(folder, "det", n_threads)
        self.recogniser = Network(folder, "rec", n_threads)
        characters = self.recogniser.session.get_modelmeta().custom_metadata_map.get("character")
        if characters is None:
            raise ValueError(f'the recogniser in {folder} does not list its alphabet as "character" metadata')
        self.alphabet = ["", *characters.splitlines(), " "]

    def __call__(self, image: np.ndarray, columns: bool = True) -> quadnms.Page:
        page = self.find_lines(image)
        readings, _ = self.recognise_either_way(image, page)
        return quadnms.arrange(legible(page, readings), columns=columns)

    def find_lines(self, image: np.ndarray) -> quadnms.Page:
        """A page that knows the angle of its text, with each quad starting where its line does."""
        page = quadnms.Page(self.detect(image), image_size=image.shape[:2])
        page.angle = self.direction(image, page.quads)
        # The detector runs sideways lines together, so it looks again at a page turned upright.
        if quarters := round(page.angle / 90) % 4:
            upright = np.rot90(image, quarters)
            page = quadnms.Page(self.detect(upright), image_size=upright.shape[:2]).turned(quarters)
            page.angle = self.direction(image, page.quads)
        page.quads = start_along(page.quads, page.angle)
        return page

    def read_curved(self, image: np.ndarray, columns: bool = True) -> quadnms.Page:
        """Outline each line with a polygon, and straighten it."""
        prob, transform = self.text_map(image)
        polygons = quadnms.postprocess_db_polygons(prob, transform=transform, score_threshold=0.5)
        readings, n_upside_down = self.recognise_either_way(image, polygons)
        page = legible(quadnms.Page(polygons, image_size=image.shape[:2]), readings)
        return quadnms.arrange(page, columns=columns, angle=180 if 2 * n_upside_down > len(page) else 0)

    def text_map(self, image: np.ndarray) -> tuple[np.ndarray, quadnms.Transform]:
        size = detector_size(*image.shape[:2])
        batch, transform = quadnms.letterbox(image, size, stretch=True, mean=0.5, std=0.5)
        return self.detector(batch), transform

    def detect(self, image: np.ndarray) -> quadnms.Detections:
        prob, transform = self.text_map(image)
        return quadnms.postprocess_db(prob, preset="rapidocr", transform=transform)

    def direction(self, image: np.ndarray, quads: np.ndarray) -> float:
        """The quads give the text's angle up to a half turn. The recogniser is surer the right way up."""
        angle = quadnms.text_angle(quads)
        quads = start_along(quads, angle)
        width, height = np.linalg.norm(quads[:, 1::2] - quads[:, :1], axis=2).T
        longest = quads[np.argsort(height / width)[:SAMPLE]]
        forwards, backwards = (
            sum(score for _, score in self.recognise(image, longest, flip)) for flip in (False, True)
        )
        return angle if forwards >= backwards else angle + 180

    def recognise(self, image: np.ndarray, regions: Any, flip: bool = False) -> list[tuple[str, float]]:
        readings = [("", 0.0)] * len(regions)
        options = {"batch_size": BATCH, "turn_ratio": 1.5, "mean": 0.5, "std": 0.5}
        for rows, crops in quadnms.crop_batches(image, regions, **options):
            for crop, width in zip(crops.images, crops.widths, strict=True) if flip else ():
                crop[..., :width] = crop[..., :width][..., ::-1, ::-1]
            for row, steps in zip(rows, self.recogniser(crops.images), strict=True):
                readings[row] = self.decode(steps)
        return readings

    def recognise_either_way(self, image: np.ndarray, regions: Any) -> tuple[list[tuple[str, float]], int]:
        """Read doubtful lines again, turned over. Also return how many were upside down."""
        readings, n_upside_down = self.recognise(image, regions), 0
        doubtful = np.flatnonzero([score < SURE for _, score in readings])
        for row, reading in zip(doubtful, self.recognise(image, regions[doubtful], flip=True), strict=True):
            if reading[1] >= SURE:
                readings[row], n_upside_down = reading, n_upside_down + 1
        return readings, n_upside_down

    def decode(self, steps: np.ndarray) -> tuple[str, float]:
        """Greedy CTC: the likeliest symbol of each step, without repeats and blanks."""
        symbols = steps.argmax(1)
        kept = np.flatnonzero((symbols != 0) & (np.diff(symbols, prepend=0) != 0))
        confidence = float(steps[kept, symbols[kept]].mean()) if len(kept) else 0.0
        return "".join(self.alphabet[symbol] for symbol in symbols[kept]), confidence


def legible(page: quadnms.Page, readings: list[tuple[str, float]]) -> quadnms.Page:
    """The rows of a page that were read with some confidence, with their texts."""
    page = page.with_texts([text.strip() for text, _ in readings], [score for _, score in readings])
    return page[(page.text_scores >= MIN_CONFIDENCE) & np.array([text != "" for text in page.texts], bool)]


def start_along(quads: np.ndarray, angle: float) -> np.ndarray:
    """Start each clockwise quad with the side that points most nearly at `angle`: the top of its crop."""
    sides = (np.roll(quads, -1, axis=1) - quads) @ (1, 1j)
    first = np.cos(np.angle(sides) - np.radians(angle)).argmax(1)
    return quads[np.arange(len(quads))[:, None], (first[:, None] + np.arange(4)) % 4]


def detector_size(height: int, width: int) -> tuple[int, int]:
    """Scale as RapidOCR does: to at most 2000 pixels long, but at least 736 across, in multiples of 32."""
    short, long = sorted((height, width))
    if long > 8 * short:  # a strip would become enormous
        short = long // 4
    scale = max(min(2000 / long, 1), 736 / short)
    return max(round(height * scale / 32), 1) * 32, max(round(width * scale / 32), 1) * 32


def shipped_models() -> Path:
    package = importlib.util.find_spec("rapidocr")
    if package is None or package.origin is None:
        raise FileNotFoundError("no models: run `pip install --no-deps rapidocr`, or pass --models FOLDER")
    return Path(package.origin).parent / "models"


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("image", type=Path)
    parser.add_argument("--columns", action=argparse.BooleanOptionalAction, default=True, help="find columns")
    parser.add_argument("--curved", action="store_true", help="straighten arcs, waves and seals")
    parser.add_argument(
        "--models", type=Path, metavar="FOLDER", help="default: those of the rapidocr package"
    )
    options = parser.parse_args(arguments)
    image = cv2.imread(str(options.image)) if options.image.is_file() else None
    if image is None:
        sys.exit(f"cannot read {options.image} as a picture")
    try:
        reader = Reader(options.models)
    except (FileNotFoundError, ValueError) as error:
        sys.exit(str(error))
    read = reader.read_curved if options.curved else reader
    print(read(image, options.columns).text)


if __name__ == "__main__":
    main()
