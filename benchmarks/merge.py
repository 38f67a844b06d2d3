"""The merge against lanms and shapely. Give a folder of pictures to add the demo network's maps of those."""

import statistics
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2
import lanms
import numpy as np

import quadnms
from benchmarks.harness import Table, duration, medians, ratio, show
from tools.samples import DATA, PAGES, candidates, stored


def against_lanms(quads: np.ndarray, scores: np.ndarray) -> list[float]:
    rows = np.column_stack([quads.reshape(-1, 8), scores])
    ours = partial(quadnms.merge_quads, quads, scores, iou_threshold=0.3)
    return medians(ours, partial(lanms.merge_quadrangle_n9, rows, 0.3), seconds=0.4, rounds=3)


def pages() -> Table:
    rows, ratios = [], []
    for page in PAGES:
        quads, scores = candidates(page)
        checked = quadnms.compare(quads, scores, iou_threshold=0.3)
        assert checked.ok and np.array_equal(checked.result.labels, stored(page)["labels"])
        ours, theirs = against_lanms(quads, scores)
        ratios.append(theirs / ours)
        times = map(duration, (ours, theirs, checked.reference_seconds))
        rows.append((page, f"{len(quads):,}", len(checked.result), *times, ratio(ratios[-1], at_least=200)))
    rows.append(
        ("geometric mean", "", "", "", "", "", ratio(statistics.geometric_mean(ratios), at_least=1000))
    )
    return Table(
        "Merge",
        "`merge_quads` at IoU 0.3 on the pages of `data/east`, against lanms-neo, and one call of the "
        "shapely reference, whose regions are the same. Targets: 200x lanms on each page, 1,000x as the "
        "geometric mean.",
        ("page", "candidates", "regions", "quadnms", "lanms", "shapely", "against lanms"),
        rows,
    )


def photographs(folder: Path) -> Table:
    network, rows = cv2.dnn.readNetFromONNX(str(DATA / "demo_east.onnx")), []
    for path in sorted(folder.iterdir()):
        image = cv2.imread(str(path))
        network.setInput(quadnms.letterbox(image, 1024, stride=16, bgr=True)[0])
        found = quadnms.decode_rbox(*network.forward(["score", "geometry"]))
        assert quadnms.compare(found.quads, found.scores, iou_threshold=0.3).ok
        ours, theirs = against_lanms(found.quads, found.scores)
        rows.append(
            (
                path.stem,
                f"{len(found):,}",
                duration(ours),
                duration(theirs),
                ratio(theirs / ours, at_least=90),
            )
        )
    return Table(
        "Merge, on messy maps",
        "The same on what `demo_east.onnx` makes of photographs and scans, letterboxed to 1024. It was not "
        "trained on such pictures, so large regions overlap without linking. The pictures are sample "
        "images of mmocr, mindocr, EasyOCR and RapidOCR and are not in this repository: pass a folder with "
        "`--pictures`. Target: 90x.",
        ("picture", "candidates", "quadnms", "lanms", "against lanms"),
        rows,
    )


def threads() -> Table:
    batch = [candidates(page) for page in PAGES * 4]
    quads, scores = (np.concatenate(column) for column in zip(*batch, strict=True))
    groups = np.repeat(np.arange(len(batch)), [len(part) for part, _ in batch])

    def merge(count: int) -> quadnms.Merged:
        quadnms.set_num_threads(count)
        return quadnms.merge_quads(quads, scores, iou_threshold=0.3, groups=groups)

    assert np.array_equal(merge(2).quads, merge(1).quads)
    two, one = medians(partial(merge, 2), partial(merge, 1), seconds=2)
    return Table(
        "Threads",
        "`merge_quads` on a batch of 24 pages, given as `groups`. Target: 1.8x.",
        ("one thread", "two threads", "gain"),
        [(duration(one), duration(two), ratio(one / two, at_least=1.8))],
    )


def tables(folder: Path | None = None) -> Iterator[Table]:
    yield pages()
    if folder:
        yield photographs(folder)
    yield threads()


if __name__ == "__main__":
    show(tables(*map(Path, sys.argv[1:])))
