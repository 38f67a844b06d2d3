"""`postprocess_east` on float32 and float16 maps."""

from collections.abc import Iterator
from functools import partial

import numpy as np

import quadnms
from benchmarks.harness import Table, duration, medians, ratio, show
from tools.samples import PAGES, stored


def tables() -> Iterator[Table]:
    rows = []
    for page in PAGES:
        calls = [
            partial(
                quadnms.postprocess_east,
                *(stored(page)[name].astype(dtype) for name in ("score", "geometry")),
                iou_threshold=0.3,
            )
            for dtype in (np.float32, np.float16)
        ]
        assert all(len(call()) == len(stored(page)["merged_quads"]) for call in calls)
        single, half = medians(*calls, seconds=0.3)
        rows.append((page, duration(single), ratio(half / single, at_most=1.15)))
    yield Table(
        "EAST maps to regions",
        "`postprocess_east` at IoU 0.3 on the maps of `data/east`. Target: float16 within 1.15x of float32.",
        ("page", "float32", "float16 / float32"),
        rows,
    )


if __name__ == "__main__":
    show(tables())
