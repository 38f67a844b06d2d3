"""`quadnms.warm`."""

import subprocess
import sys
from pathlib import Path

import pytest

import quadnms
from quadnms._warm import operation_names, warm


def test_no_ordinary_call_compiles_afterwards():
    command = [sys.executable, "-m", "tests.core.after_warm"]
    run = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert (run.returncode, run.stdout, run.stderr) == (0, "", "")


def test_operations_are_names_or_functions():
    transform = quadnms.Transform.for_letterbox((8, 8), 8)
    mixed = ["letterbox", quadnms.fixed.quad_nms, quadnms.letterbox, transform.boxes_to_input]
    assert operation_names(mixed) == ["letterbox", "fixed.quad_nms", "Transform.boxes_to_input"]
    assert operation_names("quad_nms") == operation_names(quadnms.quad_nms) == ["quad_nms"]
    assert operation_names([]) == []
    for unknown in ("nms", [print], 3):
        with pytest.raises(ValueError, match=r"operations must be among quad_iou, .*got"):
            warm(unknown)


def test_a_loss_is_warmed_with_its_backward_pass():
    program = """
import quadnms
quadnms.warm("iou_loss")
from numba.core import event
import torch
with event.install_recorder("numba:compiler_lock") as compiled:
    for dtype in (torch.float32, torch.float64):
        quads = torch.rand(3, 8, dtype=dtype, requires_grad=True)
        quadnms.iou_loss(quads, quads + 0.1, kind="giou").backward()
print(len(compiled.buffer))
"""
    pytest.importorskip("torch")
    command = [sys.executable, "-c", program]
    run = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert (run.stdout, run.stderr) == ("0\n", "")
