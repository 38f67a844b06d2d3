"""Registers and instructions of the pair kernels, compiled for sm_90 without a GPU."""

from collections.abc import Iterator

import torch
import triton

import quadnms
from benchmarks.harness import Table, show
from tools import ptxrun
from tools.samples import candidates
from tools.spills import count_instructions, usage


def tables() -> Iterator[Table]:
    ptxrun.install(poison=False)
    ptxrun.reports.clear()
    quads, scores = (torch.tensor(array, device="cuda") for array in candidates("page_small_print"))
    quadnms.quad_iou(quads[:70], quads[:70], backend="triton")
    quadnms.merge_quads(quads, scores, backend="triton")
    quadnms.quad_nms(quads, scores, backend="triton")
    rows = []
    for name in dict.fromkeys(report.name for report in ptxrun.reports):
        kernel = next(kernel for kernel in reversed(ptxrun.compiled) if kernel.name == name)
        used = usage(kernel)
        rows.append(
            (f"`{name.lstrip('_')}`", used.registers, used.spilled, f"{count_instructions(kernel):,}")
        )
    yield Table(
        "Registers and instructions",
        "The kernels of `quad_iou`, `merge_quads` and `quad_nms` for float32, compiled for sm_90 by Triton "
        f"{triton.__version__}. Instructions are the length of the code, with the float64 path where there "
        "is one.",
        ("kernel", "registers", "spilled bytes", "instructions"),
        rows,
    )


if __name__ == "__main__":
    show(tables())
