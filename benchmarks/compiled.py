"""Registers and instructions of the pair kernels, compiled for sm_90 without a GPU."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator

import triton
import triton.language as tl

from benchmarks.harness import Table, show
from quadnms.kernels.gpu.geometry.quads import _quad_overlap, load_corners
from tools.compile_kernels import compile_launch, measure
from tools.launches import Launch, Pointer, load_launches

RECORD = """
import sys, torch, quadnms
from tools.launches import Recorder
from tools.samples import candidates, upright
quads, scores = (column[:70] for column in candidates("page_small_print"))
with Recorder() as recorder:
    quadnms.quad_iou(quads, quads, backend="triton")
    quadnms.merge_quads(quads, scores, backend="triton")
    quadnms.quad_nms(quads[:9], scores[:9], backend="triton")
recorder.save(sys.argv[1])
"""


@triton.jit
def one_pair(quads_ptr: tl.tensor, out_ptr: tl.tensor) -> None:
    rows = tl.arange(0, 32)
    ax, ay = load_corners(quads_ptr, rows, rows >= 0)
    bx, by = load_corners(quads_ptr, rows + 32, rows >= 0)
    tl.store(out_ptr + rows, _quad_overlap(ax, ay, bx, by, tl.program_id(0))[0])


def tables() -> Iterator[Table]:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(
            [sys.executable, "-c", RECORD, folder], env=os.environ | {"TRITON_INTERPRET": "1"}, check=True
        )
        launches = load_launches(folder)
    usage = {f"`{launch.name.lstrip('_')}`": measure(compile_launch(launch, 90)) for launch in launches}
    pair = Launch(__name__, "one_pair", (Pointer("float32", 0),) * 2, (("num_warps", 1),))
    usage["the exact test of one pair, with its loads"] = measure(compile_launch(pair, 90))
    yield Table(
        "Registers and instructions",
        "The kernels of `quad_iou`, `merge_quads` and `quad_nms` for float32, compiled for sm_90 by Triton "
        f"{triton.__version__}. Instructions are the length of the code, with the float64 path where there "
        "is one.",
        ("kernel", "registers", "spilled bytes", "instructions"),
        [(name, used.registers, used.spilled, f"{used.instructions:,}") for name, used in usage.items()],
    )


if __name__ == "__main__":
    show(tables())
