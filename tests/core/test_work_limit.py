"""Calls that would run away are refused, and Ctrl-C ends them."""

import contextlib
import functools
import gc
import signal
import tracemalloc

import numpy as np
import pytest

import quadnms
from quadnms import reference
from quadnms._core import settings
from quadnms.kernels.cpu.runtime.budget import Budget
from tools.samples import DATA, PAGES, candidates, rectangles

RNG = np.random.default_rng(0)
#: Nearly all of these overlap, and none link.
QUADS, SCORES = RNG.uniform(0, 800, (40_000, 4, 2)).astype(np.float32), RNG.random(40_000, np.float32)
POLYGONS = RNG.random((40_000, 6, 2))
HEAPS = {
    "merge": lambda n: quadnms.merge_quads(QUADS[:n], SCORES[:n], iou_threshold=0.9),
    "greedy": lambda n: quadnms.merge_quads(QUADS[:n], SCORES[:n], iou_threshold=0.9, method="greedy"),
    "groups": lambda n: quadnms.merge_quads(
        QUADS[:n], SCORES[:n], iou_threshold=0.9, groups=np.arange(n) % 2
    ),
    "nms": lambda n: quadnms.quad_nms(QUADS[:n], SCORES[:n], iou_threshold=0.9),
    "adjacency": lambda n: quadnms.quad_adjacency(QUADS[:n], iou_threshold=0.9),
    "polygon_nms": lambda n: quadnms.polygon_nms(POLYGONS[:n], SCORES[:n], iou_threshold=0.9),
    "evaluate": lambda n: quadnms.evaluate(QUADS[:n], QUADS[-n:], iou_threshold=0.9),
    "one tangled outline": lambda n: quadnms.polygon_nms(POLYGONS[None, :n, 0], SCORES[:1]),
}


@pytest.fixture(autouse=True)
def two_threads_and_the_usual_limit():
    n_threads, limit = quadnms.get_num_threads(), settings.get_work_limit()
    quadnms.set_num_threads(2)
    yield
    quadnms.set_num_threads(n_threads)
    settings.set_work_limit(limit)


@pytest.mark.parametrize("name", HEAPS)
def test_a_heap_is_refused_with_its_cause(name):
    settings.set_work_limit(1000)
    with pytest.raises(ValueError, match=r"work limit of 1,000 steps.*likely cause.*set_work_limit"):
        HEAPS[name](10_000)


@pytest.mark.parametrize("method", ["union_find", "greedy"])
def test_easy_rows_save_no_steps_for_a_heap(method):
    """Or a large map would take far longer to refuse than a small one."""
    easy = rectangles(1000 + 20 * np.arange(100_000), 0, 10, 10).astype(np.float32)
    quads, scores = np.concatenate([easy, QUADS[:3000]]), np.concatenate([np.ones(len(easy)), SCORES[:3000]])
    settings.set_work_limit(100_000)
    assert len(quadnms.merge_quads(easy, scores[: len(easy)], method=method)) == len(easy)
    with pytest.raises(ValueError, match="work limit"):
        quadnms.merge_quads(quads, scores, iou_threshold=0.9, method=method)


@pytest.mark.parametrize("n_threads", [1, 2])
@pytest.mark.parametrize(
    ("operation", "n_rows"),
    [
        (quadnms.quad_nms, 800),
        (quadnms.merge_quads, 1500),
        (functools.partial(quadnms.merge_quads, method="greedy"), 800),
        (lambda quads, _, **options: quadnms.quad_adjacency(quads, **options), 1500),
        (quadnms.polygon_nms, 1500),
    ],
)
def test_an_image_fares_the_same_in_any_batch(operation, n_rows, n_threads):
    def passes(limit, n_images):
        settings.set_work_limit(limit)
        rows, groups = np.tile(np.arange(n_rows), n_images), np.arange(n_images).repeat(n_rows)
        with contextlib.suppress(ValueError):
            return operation(QUADS[rows], SCORES[rows], iou_threshold=0.7, groups=groups) is not None
        return False

    quadnms.set_num_threads(n_threads)
    enough = next(limit for limit in (4**k for k in range(13)) if passes(limit, 1))
    assert enough > 1 and passes(enough, 12) and not passes(enough // 4, 12)


def test_the_reference_gives_each_image_the_whole_limit(monkeypatch):
    monkeypatch.setattr("quadnms.reference._geometry._PAIRS_PER_ROW", 0)
    settings.set_work_limit(200 * 45)
    rows, groups = np.tile(np.arange(10), 9), np.arange(9).repeat(10)
    assert len(reference.quad_nms(QUADS[rows], SCORES[rows], iou_threshold=1, groups=groups)) == 90


@pytest.mark.parametrize("name", ["postprocess_db", "postprocess_db_polygons", "postprocess_craft"])
def test_a_noisy_map_is_refused_with_its_cause(name):
    def run(prob):
        return getattr(quadnms, name)(*[prob] * (2 if "craft" in name else 1))

    settings.set_work_limit(1)
    assert len(run(np.load(DATA / "db" / "journal.npz")["prob"].astype(np.float32).squeeze())) > 10
    with pytest.raises(ValueError, match=r"stretches of text.*untrained network.*set_work_limit"):
        run((np.random.default_rng(0).random((1024, 1024)) < 0.3).astype(np.float32))


def test_a_polygon_earns_steps_for_each_point():
    turns = np.linspace(0, 2 * np.pi, 400, endpoint=False)
    disc = 100 * np.column_stack([np.cos(turns), np.sin(turns)])
    shifts = np.repeat(300 * np.arange(20), 10) + np.random.default_rng(0).random(200)
    discs = disc + shifts[:, None, None]
    settings.set_work_limit(1)
    assert len(quadnms.polygon_nms(discs, SCORES[:200])) == 20
    assert quadnms.evaluate(discs[::10], discs[1::10]).n_matches == 20


def test_a_higher_limit_gives_the_answer():
    settings.set_work_limit(1)
    with pytest.raises(ValueError, match="work limit"):
        HEAPS["nms"](1000)
    settings.set_work_limit(10**7)
    kept = HEAPS["nms"](1000)
    overlaps = quadnms.quad_iou(QUADS[kept], QUADS[:1000])
    assert (overlaps.max(0) > 0.9).all() and (overlaps[:, kept] > 0.9).sum() == len(kept)


def test_upright_boxes_count_half():
    corners = np.random.default_rng(0).uniform((0, 0, 10, 10), (640, 640, 300, 300), (40_000, 4))
    boxes = np.hstack([corners[:, :2], corners[:, :2] + corners[:, 2:]]).astype(np.float32)
    settings.set_work_limit(10**9)
    expected = quadnms.box_nms(boxes, SCORES, iou_threshold=0.9)
    settings.set_work_limit(8_000_000)
    assert np.array_equal(quadnms.box_nms(boxes, SCORES, iou_threshold=0.9), expected)
    settings.set_work_limit(1)
    with pytest.raises(ValueError, match="work limit"):
        quadnms.box_nms(boxes, SCORES, iou_threshold=0.9)


@pytest.mark.parametrize("page", PAGES)
def test_real_pages_need_only_the_allowance_of_their_rows(page):
    settings.set_work_limit(1)
    quads, scores = candidates(page)
    for threshold in 0.3, 0.9:
        assert len(quadnms.merge_quads(quads, scores, iou_threshold=threshold))
        assert len(quadnms.quad_nms(quads, scores, iou_threshold=threshold))
        assert len(quadnms.quad_adjacency(quads, iou_threshold=threshold))


def test_a_refusal_leaks_nothing():
    """A leak shows in every call. Compiling, and the test runner's thread, keep memory in only some."""
    settings.set_work_limit(1)
    sizes = []
    for _ in range(5):
        tracemalloc.start()
        with pytest.raises(ValueError, match="work limit"):
            HEAPS["merge"](10_000)
        gc.collect()
        sizes.append(tracemalloc.get_traced_memory()[0])
        tracemalloc.stop()
    assert min(sizes) < 2000


def assert_stops_at_ctrl_c(call, seconds):
    """After so much CPU time, press Ctrl-C until a kernel notices. One press may fall between kernels."""
    if not hasattr(signal, "setitimer"):
        pytest.skip("needs a timer's signal")

    def interrupt(_, frame):
        if frame.f_code is Budget._report.__code__:
            raise KeyboardInterrupt

    before = signal.signal(signal.SIGVTALRM, interrupt)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_VIRTUAL, seconds, 0.005)
            call()
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


@pytest.mark.parametrize("name", HEAPS)
def test_ctrl_c_comes_before_the_limit(name):
    settings.set_work_limit(1)
    with pytest.raises(ValueError, match="work limit"):
        HEAPS[name](10_000)  # compiles
    settings.set_work_limit(10**8)
    assert_stops_at_ctrl_c(lambda: HEAPS[name](40_000), 0.2)


def test_ctrl_c_reaches_a_kernel_without_a_limit():
    quads = np.tile(np.float32([0, 0, 8, 1, 7, 3, 0, 2]), (5000, 1))
    quadnms.quad_iou(quads[:9], quads[:9])  # compiles
    assert_stops_at_ctrl_c(lambda: quadnms.quad_iou(quads, quads), 0.02)


def test_the_reference_lists_no_pairs():
    pile = rectangles(*RNG.normal(0, 1, (2, 3000)), 100, 20)
    quadnms.merge_quads(pile, SCORES[:3000])  # compiling takes memory too
    tracemalloc.start()
    comparison = quadnms.compare(pile, SCORES[:3000])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert comparison.ok and len(comparison.reference) == 1 and peak < 20e6  # 4.5 million pairs link


def test_the_reference_refuses_a_heap():
    settings.set_work_limit(1)
    with pytest.raises(ValueError, match="work limit"):
        reference.quad_nms(QUADS[:5000], SCORES[:5000], iou_threshold=0.9)
