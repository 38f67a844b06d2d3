"""A page's first calls against release 0.1.0, their warm times, and a cache that was made for any AVX2."""

import json
import os
import platform
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from unittest import mock

import numpy as np

import quadnms
from benchmarks.harness import Table, duration, medians, ratio, show
from benchmarks.released import ROOT, run_python

_PORTABLE = {"NUMBA_CPU_NAME": "x86-64-v3", "NUMBA_CPU_FEATURES": ""}
_ROUNDS = 5


def _calls() -> dict[str, Callable[[], np.ndarray]]:
    east = quadnms.io.read_maps(ROOT / "data/east/page_skewed.npz")
    prob = quadnms.io.read_maps(ROOT / "data/db/journal.npz")["prob"].astype(np.float32)
    score, geometry = east["score"].astype(np.float32), east["geometry"].astype(np.float32)
    quads = np.load(ROOT / "data/east/page_skewed.npz")["merged_quads"].astype(np.float32)
    image = np.random.default_rng(0).integers(256, size=(1024, 1024, 3), dtype=np.uint8)
    return {
        "letterbox": lambda: quadnms.letterbox(image, 640)[0],
        "postprocess_db": lambda: quadnms.postprocess_db(prob).quads,
        "reading_order": lambda: quadnms.reading_order(quads)[0],
        "crop_quads": lambda: quadnms.crop_quads(image, quads[:32])[0],
        "postprocess_east": lambda: quadnms.postprocess_east(score, geometry, iou_threshold=0.3).quads,
    }


def measure() -> None:
    """In a new process: print each call's first time, its warm time and the mean of its result."""
    calls, first, means = _calls(), {}, []
    for name, call in calls.items():
        start = time.perf_counter()
        result = call()
        first[name] = time.perf_counter() - start
        means.append(float(result.mean()))
    warm = dict(zip(calls, medians(*calls.values(), seconds=0.1), strict=True))
    print(json.dumps({"first": first | {"all five": sum(first.values())}, "warm": warm, "means": means}))


def _run(cache: Path, *, released: bool = False, **variables: str) -> dict:
    # With bytecode, as an installed package has.
    with mock.patch.dict(os.environ, NUMBA_CACHE_DIR=str(cache), PYTHONDONTWRITEBYTECODE="", **variables):
        return json.loads(run_python("-c", "import benchmarks.startup as s; s.measure()", released=released))


def _median(runs: list[dict], kind: str, name: str) -> float:
    return statistics.median(run[kind][name] for run in runs)


def tables() -> Iterator[Table]:
    has_avx2 = platform.system() == "Linux" and "avx2" in Path("/proc/cpuinfo").read_text()
    with tempfile.TemporaryDirectory() as folder:
        old_cache, new_cache, portable_cache = (Path(folder, name) for name in ("old", "new", "portable"))
        old_first, new_first = _run(old_cache, released=True), _run(new_cache)
        if has_avx2:
            _run(portable_cache, **_PORTABLE)
        files = set(portable_cache.rglob("*"))
        old, new, portable = [], [], []
        for _ in range(_ROUNDS):
            old.append(_run(old_cache, released=True))
            new.append(_run(new_cache))
            portable += [_run(portable_cache)] if has_avx2 else []
        assert set(portable_cache.rglob("*")) == files, "the portable cache did not serve"
    np.testing.assert_allclose(new_first["means"], old_first["means"], rtol=1e-3)
    assert all(run["means"] == new_first["means"] for run in new + portable)

    rows = []
    for name, seconds in new_first["first"].items():
        before = old_first["first"][name]
        gain = ratio(before / seconds, at_least=1.5 if name == "all five" else None)
        loading = (duration(_median(runs, "first", name)) for runs in (old, new))
        rows.append((name, duration(before), duration(seconds), gain, *loading))
    yield Table(
        "First calls",
        "One call of each, in this order, in a new process; the first also imports Numba. "
        "Target: all five compile 1.5x quicker than in 0.1.0.",
        ("call", "0.1.0, compiling", "compiling", "gain", "0.1.0, from the cache", "from the cache"),
        rows,
    )

    rows = []
    for name in new_first["warm"]:
        before, seconds = _median(old, "warm", name), _median(new, "warm", name)
        slowdown = ratio(_median(portable, "warm", name) / seconds, at_most=1.3) if portable else "no AVX2"
        rows.append((name, duration(before), duration(seconds), ratio(before / seconds), slowdown))
    yield Table(
        "Warm calls, and a portable cache",
        f"The same calls, as the median of {_ROUNDS} processes that take turns. The last column runs kernels "
        "that were compiled for `x86-64-v3`. Targets: no slower than 0.1.0; at most 1.3x the native time.",
        ("call", "0.1.0", "native", "gain", "portable over native"),
        rows,
    )


if __name__ == "__main__":
    show(tables())
