"""A page's first calls, their warm times, and a cache that was made for any AVX2."""

import json
import os
import platform
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

import quadnms
from benchmarks.harness import Table, duration, medians, ratio, show
from tools.samples import DATA

_PORTABLE = {"NUMBA_CPU_NAME": "x86-64-v3", "NUMBA_CPU_FEATURES": ""}
_ROUNDS = 5


def _calls() -> dict[str, Callable[[], np.ndarray]]:
    east = quadnms.io.read_maps(DATA / "east/page_skewed.npz")
    prob = quadnms.io.read_maps(DATA / "db/journal.npz")["prob"].astype(np.float32)
    score, geometry = east["score"].astype(np.float32), east["geometry"].astype(np.float32)
    quads = np.load(DATA / "east/page_skewed.npz")["merged_quads"].astype(np.float32)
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


def _run(cache: Path, **variables: str) -> dict:
    # With bytecode, as an installed package has.
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache), "PYTHONDONTWRITEBYTECODE": "", **variables}
    command = [sys.executable, "-c", "import benchmarks.startup as s; s.measure()"]
    return json.loads(subprocess.check_output(command, cwd=DATA.parent, env=environment))


def _median(runs: list[dict], kind: str, name: str) -> float:
    return statistics.median(run[kind][name] for run in runs)


def tables() -> Iterator[Table]:
    has_avx2 = platform.system() == "Linux" and "avx2" in Path("/proc/cpuinfo").read_text()
    with tempfile.TemporaryDirectory() as folder:
        cache, portable_cache = Path(folder, "native"), Path(folder, "portable")
        cold = _run(cache)
        if has_avx2:
            _run(portable_cache, **_PORTABLE)
        files = set(portable_cache.rglob("*"))
        native, portable = [], []
        for _ in range(_ROUNDS):
            native.append(_run(cache))
            portable += [_run(portable_cache)] if has_avx2 else []
        assert set(portable_cache.rglob("*")) == files, "the portable cache did not serve"
    assert all(run["means"] == cold["means"] for run in native + portable)

    rows = []
    for name, seconds in cold["first"].items():
        slowdown = ""
        if portable and name in cold["warm"]:
            slowdown = ratio(_median(portable, "warm", name) / _median(native, "warm", name), at_most=1.3)
        rows.append((name, duration(seconds), duration(_median(native, "first", name)), slowdown))
    yield Table(
        "First calls, and a portable cache",
        "One call of each, in this order, in a new process; the first also imports Numba. The last column is "
        "the time of a warm call with kernels compiled for `x86-64-v3`. Target: at most 1.3x.",
        ("call", "compiling", "from the cache", "portable / native"),
        rows,
    )


if __name__ == "__main__":
    show(tables())
