"""How well each way of reducing candidates recovers the words of the rendered pages."""

from collections.abc import Callable, Iterator

import lanms
import numpy as np

import quadnms
from benchmarks.harness import Table, show
from quadnms.io import Page
from tools.samples import DATA

PAGES = ("page_skewed", "page_rotated", "page_small_print")
THRESHOLDS = (0.05, 0.1, 0.2, 0.3, 0.5, 0.7)
SIDE = 1024

Method = Callable[[np.ndarray, np.ndarray, float], np.ndarray]


def _merged(method: str) -> Method:
    return lambda quads, scores, t: quadnms.merge_quads(quads, scores, iou_threshold=t, method=method).quads


def _lanms(quads: np.ndarray, scores: np.ndarray, threshold: float) -> np.ndarray:
    return lanms.merge_quadrangle_n9(np.column_stack([quads.reshape(-1, 8), scores]), threshold)[:, :8]


METHODS: dict[str, Method] = {
    "union-find": _merged("union_find"),
    "greedy": _merged("greedy"),
    "plain NMS": lambda quads, scores, t: quads[quadnms.quad_nms(quads, scores, iou_threshold=t)],
    "lanms": _lanms,
}


def load(name: str) -> tuple[quadnms.Detections, Page]:
    """A page's candidates and its words. Words that leave the page are ignored."""
    with np.load(DATA / "east" / f"{name}.npz") as page:
        truth = Page(page["truth"], ignore=((page["truth"] < 0) | (page["truth"] > SIDE)).any((1, 2)))
        return quadnms.decode_rbox(page["score"], page["geometry"]), truth


def chained_words(found: quadnms.Detections, truth: Page, threshold: float) -> int:
    """Count the words that union-find puts in one region with another word."""
    labels = quadnms.merge_quads(found.quads, found.scores, iou_threshold=threshold).labels
    overlaps = quadnms.quad_iou(truth.quads[~truth.ignore], found.quads)
    sizes = np.bincount(labels[overlaps.argmax(1)][overlaps.max(1) > 0.5])
    return int(sizes[sizes > 1].sum())


def tables() -> Iterator[Table]:
    pages = [load(name) for name in PAGES]
    truth = [words for _, words in pages]
    rows = []
    for threshold in THRESHOLDS:
        row = [threshold]
        for method in METHODS.values():
            regions = [method(found.quads, found.scores, threshold) for found, _ in pages]
            scores = [quadnms.evaluate(regions, truth, iou_threshold=match).f_score for match in (0.5, 0.75)]
            row.append("{:.3f} / {:.3f}".format(*scores))
        rows.append([*row, sum(chained_words(*page, threshold) for page in pages)])
    n_words = sum(int((~words.ignore).sum()) for words in truth)
    yield Table(
        "Accuracy of the methods",
        f"ICDAR 2015 F at IoU 0.5 / 0.75 over the {n_words:,} words of the three rendered pages, from the "
        "demo network's candidates at score 0.8. The last column counts the words that union-find chains to "
        "another: their closest candidates end in one region.",
        ["`iou_threshold`", *METHODS, "chained words"],
        rows,
    )


if __name__ == "__main__":
    show(tables())
