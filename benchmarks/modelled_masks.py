"""DB and CRAFT with Triton, by ptxrun's cycle model."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import torch

import quadnms
from benchmarks.harness import Table, show
from benchmarks.modelled import summary
from tools import ptxrun
from tools.masks import hard_masks
from tools.samples import DATA

#: In microseconds, for a page of 1024 x 1024.
TARGET = 150


def _modelled(function: Callable[..., quadnms.Detections], *maps: np.ndarray, target: float = np.inf) -> str:
    ptxrun.reports.clear()
    on_card = [torch.tensor(values, device="cuda") for values in maps]
    found, expected = function(*on_card, backend="triton"), function(*on_card, backend="cpu")
    assert torch.equal(found.quads, expected.quads) and torch.equal(found.scores, expected.scores)
    return summary(target)


def tables() -> Iterator[Table]:
    ptxrun.install(poison=False)
    ptxrun.settings.by_registers = True
    rows = []
    for name in ("page_skewed", "journal", "vertical"):
        prob = np.load(DATA / f"db/{name}.npz")["prob"]
        target = TARGET if prob.size <= 1024**2 else np.inf
        presets = (
            partial(quadnms.postprocess_db, preset=preset) for preset in ("paddleocr", "rapidocr", "doctr")
        )
        rows.append(
            [
                name,
                "{} × {}".format(*prob.shape),
                *(_modelled(function, prob, target=target) for function in presets),
                "",
            ]
        )
    for name in ("page_skewed", "page_small_print"):
        with np.load(DATA / f"craft/{name}.npz") as page:
            time = _modelled(quadnms.postprocess_craft, page["region"], page["affinity"], target=TARGET)
            rows.append([name, "{} × {}".format(*page["region"].shape), "", "", "", time])
    for name in ("ones", "spiral", "rings", "checkerboard", "dense noise"):
        mask = hard_masks(512, 512)[name].astype(np.float16)
        times = (
            _modelled(quadnms.postprocess_db, mask),
            "",
            "",
            _modelled(quadnms.postprocess_craft, mask, mask),
        )
        rows.append([name, "512 × 512", *times])
    yield Table(
        "DB and CRAFT kernel time by a model, not measured",
        "Microseconds for float16 maps, by the same uncalibrated model as for the merge, and in brackets "
        "only the slowest warp of each launch. torch's cumulative sum is left out."
        f" Target: {TARGET} for a page of up to 1024 × 1024.",
        ["map", "size", "paddleocr", "rapidocr", "doctr", "CRAFT"],
        rows,
    )


if __name__ == "__main__":
    show(tables())
