"""examples/read_text.py against RapidOCR, on the same networks: `python -m benchmarks.pipeline [FOLDER]`."""

import argparse
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import shapely
from rapidfuzz.distance import Levenshtein
from rapidocr import RapidOCR

from benchmarks.harness import Table, duration, ratio, show
from examples.read_text import Reader, shipped_models
from tools.samples import DATA


class Stopwatch:
    """Times a pipeline, less what the ONNX Runtime sessions take. Everything runs on the calling thread."""

    def __init__(self, pipeline: Callable[[np.ndarray], Any], sessions: Sequence[Any]) -> None:
        self.pipeline, self.inside = pipeline, 0.0
        for session in sessions:
            session.run = self._timed(session.run)

    def _timed(self, run: Callable[..., Any]) -> Callable[..., Any]:
        def timed(*arguments: Any) -> Any:
            start = time.thread_time()
            outputs = run(*arguments)
            self.inside += time.thread_time() - start
            return outputs

        return timed

    def __call__(self, image: np.ndarray) -> tuple[Any, float, float]:
        """Return the result, and the seconds outside and inside the networks."""
        self.inside, start = 0.0, time.thread_time()
        result = self.pipeline(image)
        return result, time.thread_time() - start - self.inside, self.inside


def rapidocr_engine(classifier: bool) -> RapidOCR:
    """RapidOCR on one thread, told where its models are so that it fetches none."""
    params: dict[str, Any] = {"Global.log_level": "error", "EngineConfig.onnxruntime.intra_op_num_threads": 1}
    for role in ("Det", "Cls", "Rec"):
        params[f"{role}.model_path"] = str(next(shipped_models().glob(f"*{role.lower()}*.onnx")))
    return RapidOCR(params=params | {"Global.use_cls": classifier})


def count_edits(expected: list[tuple[np.ndarray, str]], found: list[tuple[np.ndarray, str]]) -> int:
    """Pair lines one to one at IoU over 0.5, and count edits. All of an unpaired line's characters count."""
    left, edits = [(shapely.Polygon(quad), text) for quad, text in found], 0
    for quad, text in expected:
        outline = shapely.Polygon(quad)
        ious = [outline.intersection(other).area / outline.union(other).area for other, _ in left]
        edits += Levenshtein.distance(
            text, left.pop(np.argmax(ious))[1] if max(ious, default=0) > 0.5 else ""
        )
    return edits + sum(len(text) for _, text in left)


def tables(folder: Path | None = None, classifier: bool = False) -> Iterator[Table]:
    paths = sorted(
        path for path in Path(folder or DATA / "images").iterdir() if cv2.haveImageReader(str(path))
    )
    if not paths:
        raise ValueError(f"there are no pictures in {folder}")
    reader, engine = Reader(n_threads=1), rapidocr_engine(classifier)
    sample = cv2.imread(str(DATA / "images/page_skewed.jpg"))[400:520, 400:560]
    reader(sample), engine(sample)  # compiles ours, and loads their networks
    ours = Stopwatch(reader, [reader.detector.session, reader.recogniser.session])
    stages = engine.text_det, engine.text_cls, engine.text_rec
    theirs = Stopwatch(engine, [stage.session.session for stage in stages if stage])

    figures = {}
    for path in paths:
        image = cv2.imread(str(path))
        (result, *their_times), (found, *our_times) = theirs(image), ours(image)
        expected = list(zip(result.boxes, result.txts, strict=True)) if result.txts else []
        edits = count_edits(expected, list(zip(found.quads, found.texts, strict=True)))
        figures[path.name] = [sum(len(text) for _, text in expected), edits, *their_times, *our_times]
    figures["all"] = np.sum(list(figures.values()), 0).tolist()
    rows = []
    for name, (n_characters, edits, their_outside, their_inside, our_outside, our_inside) in figures.items():
        agreement = 1 - edits / max(n_characters, edits, 1)
        missed = " (missed)" if name == "all" and agreement < 0.98 else ""
        outside = duration(their_outside), duration(our_outside), ratio(their_outside / our_outside)
        inside = f"{duration(their_inside)}, {duration(our_inside)}"
        rows.append([name, f"{n_characters:,.0f}", f"{agreement:.1%}{missed}", *outside, inside])
    yield Table(
        "A whole OCR pipeline",
        "`examples/read_text.py` and RapidOCR, with the same detector and recogniser, on one thread: CPU "
        "time of one warm run, from pixels to text. The time outside the networks includes decoding their "
        "text. Agreement is 1 less the edit distance over RapidOCR's characters, with lines paired by "
        "position. RapidOCR's orientation classifier is "
        + ("on." if classifier else "off, because it turns some long upright lines over and garbles them.")
        + " Target: 98% over all.",
        [
            "picture",
            "characters",
            "agreement",
            "outside: RapidOCR",
            "outside: quadnms",
            "speed-up",
            "networks: RapidOCR, quadnms",
        ],
        rows,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, help="pictures to read; default: data/images")
    parser.add_argument("--classifier", action="store_true", help="run RapidOCR's orientation classifier too")
    show(tables(**vars(parser.parse_args())))
