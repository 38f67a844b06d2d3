"""Maps to regions replayed as a CUDA graph, and the size below which the CPU is quicker than the card."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch

import quadnms
from benchmarks.device import DEVICE, NOT_MEASURED, REHEARSAL, device_duration, device_medians
from benchmarks.harness import Table, show
from benchmarks.layouts import pages_side_by_side
from quadnms import fixed
from tools.samples import PAGES, stored, upright

GRAPH_TARGET, CAPACITY = 0.15e-3, 1024
SIZES = (40,) if REHEARSAL else tuple(2**power for power in range(6, 17))


def as_graph(function: Callable[[], Any]) -> tuple[Callable[[], Any], Any]:
    """A function that replays `function`, and the result that it fills. A rehearsal has no graphs."""
    result = function()  # compiles the kernels
    if REHEARSAL:
        return function, result
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = function()
    graph.replay()
    return graph.replay, result


def graph_replay() -> Table:
    rows = []
    for page in PAGES[-1:] if REHEARSAL else PAGES:
        maps = [torch.tensor(stored(page)[key], device=DEVICE) for key in ("score", "geometry")]
        call = partial(fixed.postprocess_east, *maps, capacity=CAPACITY, iou_threshold=0.3, backend="triton")
        replay, found = as_graph(call)
        expected = torch.tensor(stored(page)["merged_quads"]).float()
        torch.testing.assert_close(found.quads[: int(found.count)].cpu(), expected, atol=1e-2, rtol=0)
        called, replayed = device_medians(call, replay)
        missed = " (missed)" if replayed > GRAPH_TARGET else ""
        rows.append((page, device_duration(called), device_duration(replayed) + missed))
    return Table(
        "Maps to regions as a CUDA graph",
        f"`fixed.postprocess_east` at IoU 0.3, into {CAPACITY:,} regions. Target: 0.15 ms for a replay.",
        ("page", "called", "replayed"),
        rows,
    )


def crossover() -> Table:
    rows = []
    for operation in quadnms.merge_quads, quadnms.quad_nms, quadnms.box_nms:
        cpu_wins = []
        for size in SIZES:
            quads, scores = pages_side_by_side(size)
            shapes = upright(quads) if operation is quadnms.box_nms else quads
            given = [torch.tensor(array, device=DEVICE) for array in (shapes, scores)]
            call = partial(operation, *given, iou_threshold=0.3)
            on_card, on_cpu = device_medians(partial(call, backend="triton"), partial(call, backend="cpu"))
            if on_cpu < on_card:
                cpu_wins.append(size)
        largest = f"{max(cpu_wins):,}" if cpu_wins else "none"
        rows.append((f"`{operation.__name__}`", NOT_MEASURED if REHEARSAL else largest))
    return Table(
        "Where the CPU is quicker",
        f"Candidates of real pages in CUDA tensors, IoU 0.3, doubling from {SIZES[0]} to {SIZES[-1]:,}. "
        '`backend="cpu"` has one thread, and makes both copies.',
        ("operation", "largest size at which the CPU is quicker"),
        rows,
    )


def tables() -> Iterator[Table]:
    yield graph_replay()
    yield crossover()


if __name__ == "__main__":
    show(tables())
