"""DB and CRAFT post-processing on the GPU."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import torch

import quadnms
from benchmarks.device import DEVICE, REHEARSAL, device_duration, device_medians, device_ratio
from benchmarks.harness import Table, show
from tools.samples import DATA


def _row(
    name: str, function: Callable[..., quadnms.Detections], *maps: np.ndarray, at_least: float | None = None
) -> list[object]:
    tensors = [torch.from_numpy(values.astype(np.float32)).to(DEVICE) for values in maps]
    ours, on_cpu = (partial(function, *tensors, backend=backend) for backend in ("triton", "cpu"))
    found, expected = ours(), on_cpu()
    assert torch.equal(found.quads, expected.quads) and torch.equal(found.scores, expected.scores), name
    cpu_time, our_time = device_medians(lambda: function(*(tensor.cpu() for tensor in tensors)), ours)
    times = device_duration(cpu_time), device_duration(our_time), device_ratio(cpu_time / our_time, at_least)
    return [name, " × ".join(map(str, maps[0].shape)), len(found), *times]


def tables() -> Iterator[Table]:
    rows = []
    prob = np.load(DATA / "db/page_skewed.npz")["prob"][: 128 if REHEARSAL else None]
    for preset in ("paddleocr", "rapidocr", "doctr"):
        rows.append(_row(f"DB, {preset}", partial(quadnms.postprocess_db, preset=preset), prob, at_least=3))
    rows.append(_row("DB, paddleocr", quadnms.postprocess_db, np.stack([prob] * (2 if REHEARSAL else 16))))
    with np.load(DATA / "craft/page_small_print.npz") as page:
        maps = [page[name][: 64 if REHEARSAL else None] for name in ("region", "affinity")]
    for n_images in (1, 2 if REHEARSAL else 16):
        rows.append(
            _row("CRAFT", quadnms.postprocess_craft, *(np.stack([values] * n_images) for values in maps))
        )
    yield Table(
        "DB and CRAFT on the GPU",
        "Whole calls on float32 maps on the card: DB's `page_skewed` and CRAFT's `page_small_print`. "
        "Targets for one DB page: 0.4 ms, and 3x downloading the map for the CPU path.",
        ["detector", "maps", "regions", "download and CPU", "Triton", "speed-up"],
        rows,
    )


if __name__ == "__main__":
    show(tables())
