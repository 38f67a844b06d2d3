"""Reading order and tables: `python -m benchmarks.order [FOLDER WEIGHTS]`.

Without arguments it measures their speed. With them it scores the held-out pages of FOLDER, by
WEIGHTS that have not seen them. tools/layout_model/README.md describes both.
"""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np

import quadnms
from benchmarks.harness import Table, duration, medians, ratio, show
from quadnms import arrange, reading_order
from quadnms._layout import network
from tools.layout_model import labelled, scores
from tools.samples import DATA

PAGES = {
    "receipt, lines": ("db/receipt", "rapidocr_quads"),
    "journal, lines": ("db/journal", "rapidocr_quads"),
    "journal, words": ("east/journal", "merged_quads"),
    "small print, words": ("east/page_small_print", "merged_quads"),
}


def xy_cut(quads: np.ndarray) -> np.ndarray:
    """Cut at the widest empty band on either axis, again and again. What has none is read row by row."""
    low, high = quads.min(1), quads.max(1)
    order, waiting = [], [np.arange(len(quads))]
    while waiting:
        rows, widest, parts = waiting.pop(), 0.0, []
        for axis in (1, 0):
            along = rows[np.argsort(low[rows, axis], kind="stable")]
            gaps = low[along[1:], axis] - np.maximum.accumulate(high[along[:-1], axis])
            if gaps.max(initial=0) > widest:
                widest, parts = gaps.max(), np.split(along, [gaps.argmax() + 1])
        waiting += reversed(parts)
        if not parts:
            middles = (low[rows, 1] + high[rows, 1]) / 2
            rows, steps = rows[np.argsort(middles)], np.diff(np.sort(middles), prepend=middles.min())
            lines = np.cumsum(steps > np.median(high[rows, 1] - low[rows, 1]) / 3)
            order += list(rows[np.lexsort((low[rows, 0], lines))])
    return np.array(order)


def score_unseen(path: Path, score: Callable[[dict], list]) -> np.ndarray:
    """Join the rows that `score` gives for each page that is held out."""
    pages = (page for page in labelled.read_pages(path) if labelled.is_held_out(page["name"]))
    return np.array([row for page in pages for row in score(page)])


def order_scores(page: dict, right_to_left: bool) -> list:
    given, regions = scores.shuffled(page), scores.regions_of(page)
    options = [{}, {"regions": regions} if len(regions) > 1 else {}, {"columns": False}]
    orders = [scores.true_rows(arrange(given, right_to_left=right_to_left, **each)) for each in options]
    orders.append(scores.true_rows(given)[xy_cut(given.quads * (-1 if right_to_left else 1, 1))])
    return [[scores.successors_kept(page, order) for order in orders]]


def accuracy(folder: Path) -> Iterator[Table]:
    rows = []
    for path in sorted(folder.glob("order/*.npz")):
        found = score_unseen(path, partial(order_scores, right_to_left=path.stem.startswith("rtl")))
        if len(found):
            rows.append(
                [path.stem, len(found), *(f"{mean:.3f}" for mean in found.mean(0)), (found[:, 0] < 0.5).sum()]
            )
    columns = ["set", "pages", "default", "with regions", "`columns=False`", "XY-cut", "pages under 0.5"]
    yield Table("Order", "The share of true successors kept, as a mean over pages.", columns, rows)

    def cell_scores(page: dict) -> list:
        return [scores.adjacency_f1(page, number) for number in np.unique(page["table"][page["table"] >= 0])]

    def box_counts(page: dict) -> list:
        found, true = scores.in_tables(page), page["table"] != -1
        return [[(found & true).sum(), found.sum(), true.sum()]]

    rows = []
    for path in sorted(folder.glob("tables/*.npz")):
        f1 = score_unseen(path, cell_scores)
        rows.append([path.stem, len(f1), f"{f1.mean():.3f}", "", ""])
        if path.stem.startswith("icdar"):  # only there is every table labelled
            both, found, true = score_unseen(path, box_counts).T
            false = f"{np.count_nonzero(found[true == 0])} of {(true == 0).sum()}"
            rows[-1][3:] = f"{2 * both.sum() / (found + true).sum():.3f}", false
    columns = ["set", "tables", "adjacency F1", "F of boxes in tables", "pages with a false table"]
    yield Table(
        "Tables", "Cells are scored with the table's region given, and finding on whole pages.", columns, rows
    )


def speed() -> Table:
    rows = []
    for name, (file, key) in PAGES.items():
        quads = np.load(DATA / f"{file}.npz")[key]
        assert np.array_equal(arrange(quads).quads, quads[reading_order(quads).order])
        calls = (
            partial(reading_order, quads),
            partial(reading_order, quads, columns=False),
            partial(arrange, quads),
        )
        rows.append([name, len(quads), *map(duration, medians(*calls))])
    columns = ["page", "boxes", "`reading_order`", "with `columns=False`", "`arrange`"]
    return Table("Reading order", "A real detector's boxes, on one thread.", columns, rows)


def scattered(count: int) -> np.ndarray:
    rng = np.random.default_rng(0)
    sizes, corners = (
        rng.uniform((20, 10), (200, 20), (count, 1, 2)),
        rng.uniform(0, 60 * count**0.5, (count, 1, 2)),
    )
    return corners + sizes * [[0, 0], [1, 0], [1, 1], [0, 1]]


def in_columns(count: int) -> np.ndarray:
    column, line = np.divmod(np.arange(count), 100)
    return np.stack([205.0 * column, 13.0 * line], 1)[:, None] + [[0, 0], [200, 0], [200, 10], [0, 10]]


def drawing(count: int) -> np.ndarray:
    rng = np.random.default_rng(0)
    places, sizes = rng.uniform(0, 100 * count**0.5, (count, 2)), rng.uniform((20, 8), (200, 20), (count, 2))
    return quadnms.convert_boxes(np.c_[places, sizes, rng.choice([0, 0, 90, 37], count)], "opencv", "quad")


def growth() -> Table:
    assert (np.diff(reading_order(in_columns(5000)).order) == 1).all()
    rows = []
    layouts = {
        "scattered boxes": scattered,
        "columns of 100 lines": in_columns,
        "labels at three angles": drawing,
    }
    for name, layout in layouts.items():
        times = medians(partial(arrange, layout(5000)), partial(arrange, layout(50_000)), rounds=3)
        rows.append([name, *map(duration, times), ratio(times[1] / times[0], at_most=15)])
    method = "`arrange`. Target: ten times the boxes take at most 15 times as long."
    return Table("Reading order of very many boxes", method, ["layout", "5,000", "50,000", "growth"], rows)


def tables() -> Iterator[Table]:
    yield speed()
    yield growth()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("weights", nargs="?", type=Path)
    options = parser.parse_args()
    if options.weights:
        with mock.patch.object(network, "load_weights", return_value=network.read_weights(options.weights)):
            show(accuracy(options.folder))
    elif options.folder:
        parser.error("FOLDER needs WEIGHTS: held_out.npz, from `python -m tools.layout_model`")
    else:
        show(tables())
