"""NMS, IoU and the merge on the GPU: against torchvision, against N, and against a copy to the CPU."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import torch
import torchvision

import quadnms
from benchmarks.device import DEVICE, NOT_MEASURED, REHEARSAL, device_duration, device_medians, device_ratio
from benchmarks.harness import Table, show
from benchmarks.layouts import layouts, pages_side_by_side
from tools.samples import random_boxes, rectangles


def on_device(*arrays: np.ndarray) -> list[torch.Tensor]:
    return [torch.tensor(array, device=DEVICE) for array in arrays]


def upright_nms() -> Table:
    rows = []
    for size in (20,) if REHEARSAL else (100, 1000, 10_000, 100_000):
        boxes, scores = on_device(*random_boxes(size, side=max(1000, 10 * size**0.5)))
        calls = [partial(quadnms.box_nms, boxes, scores, backend=backend) for backend in ("triton", "cpu")]
        assert torch.equal(calls[0](), calls[1]())
        ours, copied, theirs = device_medians(*calls, partial(torchvision.ops.nms, boxes, scores, 0.5))
        target = 2 if size >= 1000 else None
        rows.append(
            (f"{size:,}", *map(device_duration, (ours, copied, theirs)), device_ratio(theirs / ours, target))
        )
    return Table(
        "Upright NMS on the GPU",
        '`box_nms` on random boxes in CUDA tensors; "by the CPU" is `backend="cpu"`, with both copies. '
        "Target: 2x torchvision from 1,000 boxes.",
        ("boxes", "Triton", "by the CPU", "torchvision", "against torchvision"),
        rows,
    )


def dense_iou() -> Table:
    size = 8 if REHEARSAL else 8192
    spread = np.random.default_rng(0).uniform([-5, -5, 40, 15, -1], [5, 5, 80, 30, 1], (size, 5))
    (quads,) = on_device(rectangles(*spread.T).astype(np.float32))
    call = partial(quadnms.quad_iou, quads, quads, backend="triton")
    assert torch.allclose(call()[:64], quadnms.quad_iou(quads[:64], quads, backend="cpu"), atol=1e-4, rtol=0)
    (seconds,) = device_medians(call)
    return Table(
        "Rotated IoU on the GPU",
        "`quad_iou` of all pairs, which all overlap. Target: 2e10 pairs a second.",
        ("pairs", "time", "pairs a second"),
        [
            (
                f"{size**2:,}",
                device_duration(seconds),
                NOT_MEASURED if REHEARSAL else f"{size**2 / seconds:.2g}",
            )
        ],
    )


def checked_calls(quads: np.ndarray, scores: np.ndarray, **options: np.ndarray) -> list[partial]:
    """The merge and NMS on Triton, held against the CPU."""
    given, moved = on_device(quads, scores), dict(zip(options, on_device(*options.values()), strict=True))
    merge, nms = (
        partial(operation, *given, iou_threshold=0.3, backend="triton", **moved)
        for operation in (quadnms.merge_quads, quadnms.quad_nms)
    )
    assert torch.equal(merge().labels, merge(backend="cpu").labels) and torch.equal(nms(), nms(backend="cpu"))
    return [merge, nms]


def peak_bytes(call: partial, n_rows: int) -> str:
    if REHEARSAL:
        return NOT_MEASURED
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    call()
    return f"{(torch.cuda.max_memory_allocated() - before) / n_rows:.0f}"


def scale() -> Table:
    rows = []
    for size in (12,) if REHEARSAL else (300, 1000, 3000, 10_000, 100_000, 1_000_000):
        calls = checked_calls(*pages_side_by_side(size))
        times = device_medians(*calls, *(partial(call, backend="cpu") for call in calls))
        rows.append((f"{size:,}", *map(device_duration, times), *(peak_bytes(call, size) for call in calls)))
    return Table(
        "Scale on the GPU",
        "Pages side by side in CUDA tensors, IoU 0.3. Below the size where the columns cross, the CPU is "
        "quicker, copies included. Targets: 13x from 100,000 to 1,000,000, and under 200 bytes a candidate.",
        (
            "candidates",
            "merge",
            "NMS",
            "merge by the CPU",
            "NMS by the CPU",
            "merge, bytes each",
            "NMS, bytes each",
        ),
        rows,
    )


def awkward_layouts() -> Table:
    rows = [
        (name, *map(device_duration, device_medians(*checked_calls(quads, scores, **options))))
        for name, quads, scores, options in layouts(3 if REHEARSAL else 100_000)
    ]
    return Table(
        "Awkward layouts on the GPU", "100,000 candidates, IoU 0.3.", ("layout", "merge", "NMS"), rows
    )


def tables() -> Iterator[Table]:
    for table in (upright_nms, dense_iou, scale, awkward_layouts):
        yield table()


if __name__ == "__main__":
    show(tables())
