"""Time and memory against N, and on layouts that break spatial indexes."""

import functools
import tracemalloc
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

import quadnms
from benchmarks.harness import Table, duration, medians, ratio, show
from benchmarks.layouts import copies, layouts, pages_side_by_side
from tools.samples import upright

NAMES = ("merge_quads", "quad_nms", "box_nms")
SIZES = (110_000, 220_000, 550_000, 1_100_000)
LIMITS = {"10,000 groups": 2.5, "pages, shuffled": 5, "one pile of identical quads": 2}


def calls(quads: np.ndarray, scores: np.ndarray, **options: Any) -> list[Callable[[], Any]]:
    return [
        functools.partial(getattr(quadnms, name), shapes, scores, iou_threshold=0.3, **options)
        for name, shapes in zip(NAMES, (quads, quads, upright(quads)), strict=True)
    ]


def peak_bytes(call: Callable[[], Any]) -> int:
    tracemalloc.start()  # NumPy and Numba both report to it
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def plot(seconds: np.ndarray, peaks: np.ndarray, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((9, 3.4), layout="constrained")
    for axes, values, label in zip(
        figure.subplots(1, 2),
        (seconds * 1e3, peaks / 1e6),
        ("time (ms)", "peak extra memory (MB)"),
        strict=True,
    ):
        axes.loglog(SIZES, values, "o-", label=NAMES)
        axes.loglog(SIZES, values[0].max() * np.array(SIZES) / SIZES[0], ":", color="grey", label="linear")
        axes.set(xlabel="candidates", ylabel=label)
        axes.grid(alpha=0.3)
        axes.legend()
    figure.savefig(path, dpi=90)


def tables(picture: Path | None = None) -> Iterator[Table]:
    every = [calls(*copies(*pages_side_by_side(SIZES[0]), size // SIZES[0])) for size in SIZES]
    seconds = np.reshape(medians(*(call for row in every for call in row), seconds=1), (len(SIZES), -1))
    peaks = np.array([[peak_bytes(call) for call in row] for row in every])
    # Pages do not touch, so a longer input must start with the answer of a shorter one.
    first, last = every[0][0]().labels, every[-1][0]().labels[: SIZES[0]]
    assert np.array_equal(first, last)
    if picture:
        plot(seconds, peaks, picture)
    yield Table(
        "Scale",
        "110,000 candidates of the six pages side by side, and copies of just those, at IoU 0.3. Memory is "
        "the peak that a call allocates, its result included."
        + (f"\n\n![Time and memory against N]({picture.name})\n\n" if picture else "")
        + " Targets: at most 12x the time for 10x the candidates, and under 200 bytes a candidate.",
        ("operation", "110,000", "1,100,000", "growth", "bytes a candidate"),
        [
            (
                f"`{name}`",
                duration(small),
                duration(large),
                ratio(large / small, at_most=12),
                f"{peak / SIZES[-1]:.0f}",
            )
            for name, small, large, peak in zip(NAMES, seconds[0], seconds[-1], peaks[-1], strict=True)
        ],
    )

    rows, ordered = [], None
    for name, quads, scores, options in layouts(100_000):
        times = np.array(medians(*calls(quads, scores, **options), seconds=0.3, rounds=3))
        ordered = times if ordered is None else ordered
        cells = zip(times, times / ordered, strict=True)
        rows.append(
            (name, *(f"{duration(time)}, {ratio(share, at_most=LIMITS.get(name))}" for time, share in cells))
        )
    yield Table(
        "Awkward layouts",
        "100,000 candidates, and the time against ordered pages. In the last four, few quads are alike, so "
        "each is searched for alone. Targets: at most 5x shuffled, 2x for identical quads, 2.5x in groups.",
        ("layout", *(f"`{name}`" for name in NAMES)),
        rows,
        published=False,
    )


if __name__ == "__main__":
    show(tables())
