"""Reading order: its speed, and its accuracy on labelled pages. `python -m benchmarks.order [FOLDER]`.

FOLDER, or each folder in it, holds an .npz file for each page: `quads` (N, 4, 2) in their true order, with
`line_ids` and `block_ids`.
"""

import argparse
import json
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

import quadnms
from benchmarks.harness import Table, duration, medians, ratio, show
from benchmarks.released import run_python
from quadnms import merge_blocks, merge_lines, order_corners, reading_order
from tools.samples import DATA

PAGES = {
    "receipt, lines": ("db/receipt", "rapidocr_quads"),
    "journal, lines": ("db/journal", "rapidocr_quads"),
    "journal, words": ("east/journal", "merged_quads"),
    "small print, words": ("east/page_small_print", "merged_quads"),
}

#: Prints the CPU seconds of the first call with an empty cache, then of warm calls on each page.
TIMING = """
import json, os, statistics, sys, tempfile, time
with tempfile.TemporaryDirectory() as os.environ["NUMBA_CACHE_DIR"]:
    import numpy as np, quadnms
    def seconds(quads, columns):
        start = time.process_time()
        quadnms.reading_order(quads, columns=columns)
        return time.process_time() - start
    pages = [np.load(path)[key] for path, key in json.loads(sys.argv[1])]
    times = [seconds(pages[0], False)]
    times += [statistics.median(seconds(q, c) for _ in range(61)) for q in pages for c in (False, True)]
    print(json.dumps(times))
"""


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


def paddleocr_sort(quads: np.ndarray) -> np.ndarray:
    """By the top-left corner's y. A box then moves ahead of those on its right that are within 10 pixels."""
    x, y = order_corners(quads)[:, 0].T
    order: list[int] = []
    for row in np.lexsort((x, y)):
        place = len(order)
        while place and abs(y[row] - y[order[place - 1]]) < 10 and x[row] < x[order[place - 1]]:
            place -= 1
        order.insert(place, row)
    return np.array(order)


def by_columns(quads: np.ndarray) -> np.ndarray:
    return reading_order(quads, columns=True).order


def followed(sort: Callable[[np.ndarray], np.ndarray], quads: np.ndarray) -> float:
    """The share of boxes that the true next box follows, when the input is shuffled."""
    rows = np.random.default_rng(0).permutation(len(quads))
    return float((np.diff(rows[sort(quads[rows])]) == 1).mean()) if len(quads) > 1 else 1.0


def exact_share(truth: np.ndarray, found: np.ndarray) -> float:
    """The share of true sets of rows that were found with no row more or less."""
    true_ids, found_ids = np.unique(np.stack([truth, found]), axis=1)
    once = [np.unique(ids, return_inverse=True, return_counts=True) for ids in (true_ids, found_ids)]
    exact = np.all([counts[inverse] == 1 for _, inverse, counts in once], axis=0)
    return float(exact.sum() / len(set(true_ids)))


def boundary_agreement(truth: np.ndarray, found: np.ndarray) -> tuple[float, float]:
    """The precision and recall of the places in the true order where a new block begins."""
    true_ends, found_ends = np.diff(truth) != 0, np.diff(found) != 0
    precision, recall = (
        float((true_ends & found_ends)[ends].mean()) if ends.any() else 1.0
        for ends in (found_ends, true_ends)
    )
    return precision, recall


def score_page(path: Path) -> list[float]:
    with np.load(path) as page:
        quads, line_ids, block_ids = page["quads"], page["line_ids"], page["block_ids"]
    return [
        *(followed(sort, quads) for sort in (by_columns, xy_cut, paddleocr_sort)),
        exact_share(line_ids, merge_lines(quads, columns=True).labels),
        *boundary_agreement(block_ids, merge_blocks(quads).labels),
    ]


def accuracy(folder: Path) -> Table:
    rows = []
    for pages in sorted({path.parent for path in folder.rglob("*.npz")}):
        scores = np.array([score_page(path) for path in sorted(pages.glob("*.npz"))])
        ours, *others = (f"{score:.3f}" for score in scores.mean(0))
        rows.append([pages.name, len(scores), ours, f"{scores[:, 0].min():.3f}", *others])
    if not rows:
        raise ValueError(f"there are no .npz pages in {folder}")
    return Table(
        "Reading order on labelled pages",
        "Means over pages, with `columns=True`. [Documents](documents.md#accuracy) defines the scores.",
        [
            "set",
            "pages",
            "order",
            "worst page",
            "XY-cut",
            "PaddleOCR's sort",
            "exact lines",
            "block precision",
            "block recall",
        ],
        rows,
    )


def against_the_release() -> Table:
    pages = json.dumps([(str(DATA / f"{name}.npz"), key) for name, key in PAGES.values()])
    runs = [
        [json.loads(run_python("-c", TIMING, pages, released=old)) for old in (True, False)] for _ in range(3)
    ]
    names = ["first call, empty cache", *(page + flag for page in PAGES for flag in ("", ", `columns=True`"))]
    return Table(
        "Reading order",
        "CPU time of `reading_order`, as the median of three new processes. The first call includes loading "
        "Numba and compiling. Target for it: 1.5x.",
        ["page", "0.1.0", quadnms.__version__, "speed-up"],
        [
            [name, duration(old), duration(new), ratio(old / new, at_least=1.5 if name == names[0] else None)]
            for name, (old, new) in zip(names, np.median(runs, 0).T, strict=True)
        ],
    )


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


def growth() -> Table:
    assert followed(by_columns, in_columns(5000)) == 1
    rows = []
    for name, layout in [("scattered boxes", scattered), ("columns of 100 lines", in_columns)]:
        few, many = layout(5000), layout(50_000)
        times = medians(partial(by_columns, few), partial(by_columns, many), rounds=3)
        rows.append([name, *map(duration, times), ratio(times[1] / times[0], at_most=30)])
    return Table(
        "Reading order of very many boxes",
        "`reading_order(columns=True)`. Target: ten times the boxes take under 30 times as long.",
        ["layout", "5,000", "50,000", "growth"],
        rows,
    )


def tables(folder: Path | None = None) -> Iterator[Table]:
    if folder:
        yield accuracy(folder)
    else:
        yield against_the_release()
        yield growth()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, help="score these pages; default: measure the speed")
    show(tables(parser.parse_args().folder))
