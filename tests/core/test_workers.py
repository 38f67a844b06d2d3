"""Results pickle, and calls are safe from threads and from forked and spawned workers."""

import multiprocessing
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import quadnms
from quadnms.io import FormatError, Page, read_maps
from tests.same import assert_same

ROOT = Path(__file__).parents[2]


def work(seed):
    """Batches, so that the library's own threads take part."""
    quadnms.set_num_threads(3)
    rng = np.random.default_rng(seed)
    east, db = read_maps(ROOT / "data/east/receipt.npz"), read_maps(ROOT / "data/db/receipt.npz")
    score = (east["score"] * rng.uniform(0.9, 1, (4, 1, 1))).astype(np.float32)
    geometry = np.stack([east["geometry"]] * 4).astype(np.float32)
    found = quadnms.decode_rbox(score, geometry)
    regions = quadnms.postprocess_east(score, geometry, iou_threshold=0.3)
    return [
        regions,
        quadnms.merge_quads(found.quads, found.scores, groups=found.image_ids),
        quadnms.quad_nms(found.quads, found.scores, groups=found.image_ids),
        quadnms.box_nms(found.boxes, found.scores, groups=found.image_ids),
        quadnms.postprocess_db(np.stack([db["prob"]] * 3)),
        *quadnms.letterbox(list(rng.integers(256, size=(3, 200, 300, 3), dtype=np.uint8)), 256),
        quadnms.evaluate(regions.quads, regions.per_image()[0]),
        Page(regions.quads, scores=regions.scores, name="page"),
    ]


@pytest.fixture(scope="module")
def expected():
    before = quadnms.get_num_threads()
    yield [work(seed) for seed in range(4)]
    quadnms.set_num_threads(before)


def test_results_and_errors_pickle(expected):
    quads = expected[0][0].quads[:20]
    results = [
        *expected[0],
        quadnms.compare(quads, np.ones(20)),
        quadnms.reading_order(quads),
        quadnms.crop_quads(np.zeros((64, 64, 3), np.uint8), quads[:2], height=8),
    ]
    assert_same(pickle.loads(pickle.dumps(results)), results)
    error = pickle.loads(pickle.dumps(FormatError("a.txt, line 3")))
    assert (type(error), str(error)) == (FormatError, "a.txt, line 3")


def test_threads(expected):
    with pytest.raises(AssertionError):
        assert_same(expected[0], expected[1])
    with ThreadPoolExecutor(8) as pool:
        assert_same(list(pool.map(work, [0, 1, 2, 3] * 4)), expected * 4)


def test_threads_that_make_the_first_call_together():
    code = (
        "from concurrent.futures import ThreadPoolExecutor\n"
        "from tests.core.test_workers import assert_same, work\n"
        "assert_same(list(ThreadPoolExecutor(4).map(work, [0] * 4)), [work(0)] * 4)"
    )
    subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=True, timeout=600)


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*:DeprecationWarning")
@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_workers_started_after_a_threaded_call(expected, method):
    assert any(thread.name.startswith("quadnms") for thread in threading.enumerate())
    with multiprocessing.get_context(method).Pool(2) as pool:
        assert_same(pool.map_async(work, range(4)).get(timeout=300), expected)
