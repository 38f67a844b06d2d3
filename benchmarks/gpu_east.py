"""The main job on the GPU: real EAST maps to regions. It needs nothing but torch, Triton and NumPy."""

import time
from collections.abc import Iterator
from functools import partial

import numpy as np
import torch

import quadnms
from benchmarks.device import DEVICE, device_duration, device_medians
from benchmarks.harness import Table, show
from tools.samples import PAGES, stored

IOU_THRESHOLD, TOLERANCE = 0.3, 0.01


def measure(page: str) -> tuple[list[object], bool]:
    """A page's row, and whether its regions are right."""
    maps = [torch.tensor(stored(page)[key], device=DEVICE) for key in ("score", "geometry")]
    call = partial(quadnms.postprocess_east, *maps, iou_threshold=IOU_THRESHOLD, backend="triton")
    start = time.perf_counter()
    found, expected = call().quads.cpu().numpy(), stored(page)["merged_quads"]
    first = time.perf_counter() - start
    error = np.abs(found - expected).max() if len(found) == len(expected) else np.inf
    right = bool(error <= TOLERANCE)
    times = map(device_duration, (first, *device_medians(call)))
    return [page, len(found), len(expected), f"{error:.1e}", "right" if right else "WRONG", *times], right


def tables() -> Iterator[Table]:
    rows, right = zip(*map(measure, PAGES), strict=True)
    yield Table(
        "EAST maps to regions",
        f"Whole calls of `postprocess_east` at IoU {IOU_THRESHOLD} on CUDA tensors. Corners must lie within "
        f"{TOLERANCE} pixels of the shapely reference's stored regions. The first call includes compiling.",
        ("page", "regions", "expected", "worst corner", "result", "first call", "warm call"),
        rows,
    )
    assert all(right), "some regions are wrong"


if __name__ == "__main__":
    show(tables())
