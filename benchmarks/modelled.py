"""The GPU path without a card: kernel time by ptxrun's cycle model."""

import itertools
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import torch

import quadnms
from benchmarks.harness import Table, show
from tools import ptxrun
from tools.samples import PAGES, candidates, stored, upright

#: An H100's clock in cycles a second, and its warp schedulers.
CLOCK, SCHEDULERS = 1.755e9, 528
IOU_THRESHOLD, BATCH = 0.3, 32
#: In microseconds.
EAST_TARGET, NMS_TARGET, BATCH_TARGET = 150, 200, 1500


def modelled(function: Callable[..., Any], *arrays: np.ndarray, target: float) -> str:
    """Run `function` as compiled, hold it against the CPU, and write the model's two sums."""
    on_card = [torch.tensor(array, device="cuda") for array in arrays]
    call = partial(function, *on_card, iou_threshold=IOU_THRESHOLD)
    ptxrun.reports.clear()
    found, expected = call(backend="triton"), call(backend="cpu")
    if isinstance(found, quadnms.Detections):
        found, expected = found.quads, expected.quads
    torch.testing.assert_close(found, expected, atol=1e-2, rtol=0)
    return summary(target)


def summary(target: float) -> str:
    """The model's two sums over the launches in `ptxrun.reports`, as ptxrun's README defines them."""
    latency = sum(report.reordered_cycles for report in ptxrun.reports)
    cycles = sum(max(report.end_cycles, report.issue_cycles / SCHEDULERS) for report in ptxrun.reports)
    time, slowest_warps = (1e6 * total / CLOCK for total in (cycles, latency))
    return f"{time:,.0f} ({slowest_warps:,.0f})" + (" (missed)" if time > target else "")


def batch_of_pages(n_pages: int) -> tuple[np.ndarray, np.ndarray]:
    """The score and geometry maps of the six pages over and over, padded with background to one size."""
    height, width = np.max([stored(page)["score"].shape for page in PAGES], 0)
    maps = np.zeros((n_pages, 6, height, width), np.float16)
    for image, page in zip(maps, map(stored, itertools.cycle(PAGES)), strict=False):
        image[:, : len(page["score"]), : page["score"].shape[1]] = [page["score"], *page["geometry"]]
    return maps[:, 0].copy(), maps[:, 1:].copy()


def tables() -> Iterator[Table]:
    ptxrun.install(poison=False)
    ptxrun.settings.by_registers = True
    rows = []
    for page in PAGES:
        (quads, scores), maps = candidates(page), (stored(page)["score"], stored(page)["geometry"])
        east = modelled(quadnms.postprocess_east, *maps, target=EAST_TARGET)
        quad_nms = modelled(quadnms.quad_nms, quads, scores, target=NMS_TARGET)
        rows.append(
            (page, east, quad_nms, modelled(quadnms.box_nms, upright(quads), scores, target=NMS_TARGET))
        )
    batch = modelled(quadnms.postprocess_east, *batch_of_pages(BATCH), target=BATCH_TARGET)
    yield Table(
        "Kernel time by a model, not measured",
        "Microseconds by [ptxrun's cycle model](../tools/ptxrun/README.md#counts-and-cycles) of an H100, "
        "which was never calibrated on one. It leaves out the launches themselves and torch's operators, "
        "such as a sort. In brackets, only the slowest warp of each launch. "
        f"IoU {IOU_THRESHOLD}; the batch repeats the six pages, padded to one size. Targets: "
        f"{EAST_TARGET} for a page, {NMS_TARGET} for NMS and {BATCH_TARGET:,} for the batch.",
        ("page", "`postprocess_east`", "`quad_nms`", "`box_nms`"),
        [*rows, (f"{BATCH} pages", batch, "", "")],
    )


if __name__ == "__main__":
    show(tables())
