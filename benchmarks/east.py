"""`postprocess_east` against 0.1.0, and on float16 maps against float32."""

import hashlib
import json
import statistics
from collections.abc import Iterator
from functools import partial

import numpy as np

import quadnms
from benchmarks.harness import Table, duration, medians, ratio, show
from benchmarks.released import run_python
from tools.samples import PAGES, stored

_TURNS = 3


def measure() -> None:
    """Print each page's times in float32 and float16, and a digest of its regions. 0.1.0 runs this too."""
    pages = []
    for page in PAGES:
        calls = [
            partial(
                quadnms.postprocess_east,
                *(stored(page)[name].astype(dtype) for name in ("score", "geometry")),
            )
            for dtype in (np.float32, np.float16)
        ]
        results = [call() for call in calls]
        digest = hashlib.sha256(b"".join(found.quads.tobytes() + found.scores.tobytes() for found in results))
        pages.append((medians(*calls, seconds=0.15), digest.hexdigest()))
    print(json.dumps(pages))


def tables() -> Iterator[Table]:
    code = "from benchmarks.east import measure; measure()"
    runs = [json.loads(run_python("-c", code, released=released)) for released in (True, False) * _TURNS]
    assert len({tuple(digest for _, digest in run) for run in runs}) == 1
    seconds = np.array([[times for times, _ in run] for run in runs])
    before, (single, half) = np.median(seconds[::2, :, 0], 0), np.median(seconds[1::2], 0).T
    rows = [
        (
            page,
            duration(old),
            duration(new),
            ratio(old / new),
            duration(narrow),
            ratio(narrow / new, at_most=1.15),
        )
        for page, old, new, narrow in zip(PAGES, before, single, half, strict=True)
    ]
    gain = ratio(statistics.geometric_mean(before / single), at_least=1.5)
    yield Table(
        "EAST maps to regions",
        "`postprocess_east` on the maps of `data/east`, on one thread. 0.1.0 takes turns with it in "
        "processes of its own, and gives the same bits. Targets: 1.5x, and float16 within 1.15x of float32.",
        ("page", "0.1.0", "float32", "against 0.1.0", "float16", "against float32"),
        [*rows, ("geometric mean", "", "", gain, "", ratio(statistics.geometric_mean(half / single)))],
    )


if __name__ == "__main__":
    show(tables())
