"""Where Triton cannot run, "auto" computes on the CPU and warns once, and "triton" raises the same cause."""

import os
import subprocess
import sys
import warnings
from pathlib import Path

import pytest

torch = pytest.importorskip("torch")
pytest.importorskip("triton")

from torch._subclasses import FakeTensorMode  # noqa: E402

import quadnms  # noqa: E402
from quadnms._cli import main  # noqa: E402
from quadnms._core import call, triton_support  # noqa: E402
from quadnms.compat.onnx import non_max_suppression  # noqa: E402
from tests.backends import ON_PTX, WHY_NOT_ON_PTX  # noqa: E402
from tools import ptxrun  # noqa: E402

pytestmark = pytest.mark.triton
CARD = torch.device("cuda", 0)
BOXES = [[0, 0, 2, 2], [0, 0, 1, 2]]


@pytest.fixture(autouse=True)
def _forget_causes():
    def forget():
        triton_support.why_triton_cannot_run.cache_clear()
        triton_support.warn_of_fallback.cache_clear()

    forget()
    yield
    forget()


@pytest.fixture
def boxes_on_the_card(card):
    return torch.tensor(BOXES, device=CARD)


@pytest.fixture
def old_card(monkeypatch, card):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: (6, 1))
    yield "has compute capability 6.1, and Triton needs 7.0 or later"
    monkeypatch.undo()  # before the card is taken away


@pytest.fixture
def old_driver(monkeypatch):
    if not ON_PTX:
        pytest.skip(WHY_NOT_ON_PTX)
    from quadnms.kernels.gpu.runtime import probe

    probe._count.device_caches.clear()
    monkeypatch.setattr(ptxrun.settings, "load_error", 200)
    return "Triton Error"


@pytest.mark.parametrize("fault", ["old_card", "old_driver"])
def test_the_cause_is_named(fault, request, boxes_on_the_card, capsys):
    cause = request.getfixturevalue(fault)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for _ in range(2):
            overlap = quadnms.box_iou(boxes_on_the_card, BOXES)
            assert (overlap.device, overlap.tolist()) == (CARD, [[1, 0.5], [0.5, 1]])
    assert [(cause in str(warning.message), warning.filename) for warning in caught] == [(True, __file__)]
    with pytest.raises(ValueError, match=cause):
        quadnms.box_iou(boxes_on_the_card, BOXES, backend="triton")
    assert main(["check"]) == 1
    assert cause in capsys.readouterr().out


@pytest.mark.parametrize(
    "operation",
    [
        lambda boxes: quadnms.fixed.box_nms(boxes, [1, 1], capacity=2),
        lambda boxes: quadnms.Transform.for_letterbox((4, 4), 8).boxes_to_source(boxes),
        lambda boxes: non_max_suppression(boxes[None], [[[1, 1]]]),
    ],
)
def test_the_warning_points_at_the_callers_line(old_card, boxes_on_the_card, operation):
    with pytest.warns(RuntimeWarning) as caught:
        operation(boxes_on_the_card)
    assert [(one.filename, one.lineno) for one in caught] == [(__file__, operation.__code__.co_firstlineno)]


def test_other_kinds_of_device(monkeypatch):
    monkeypatch.setattr(torch.version, "hip", "7.0")
    for device, kind in ((torch.device("meta"), "meta"), (CARD, "ROCm")):
        with pytest.warns(RuntimeWarning, match=f"no kernels for {kind} devices"):
            assert not call._use_triton("auto", device)
        with pytest.raises(ValueError, match=f"no kernels for {kind} devices"):
            call._use_triton("triton", device)


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_sound_card_is_probed_once_with_no_tensor_launch_or_warning(monkeypatch):
    from quadnms.kernels.gpu.runtime import probe
    from tools.syncs import Activity

    probe._count.device_caches.clear()
    run, warmups = probe._count.run, []

    def record(*arguments, warmup, **options):
        warmups.append(warmup)
        return run(*arguments, warmup=warmup, **options)

    monkeypatch.setattr(probe._count, "run", record)
    with FakeTensorMode(), Activity() as activity:
        assert call._use_triton("auto", CARD) and call._use_triton("triton", CARD)
    assert (warmups, activity.operators, activity.waits) == ([True], [], [])


def test_a_fault_in_a_kernel_is_not_hidden(boxes_on_the_card, monkeypatch):
    def fails(*arguments):
        raise RuntimeError("an illegal memory access")

    monkeypatch.setattr("quadnms.kernels.gpu.geometry.iou.overlap_matrix", fails)
    with pytest.raises(RuntimeError, match="illegal memory access"):
        quadnms.box_iou(boxes_on_the_card, BOXES)


SLIM_MACHINE = """
import contextlib, os, shutil, sysconfig, torch
from triton.backends.nvidia.driver import CudaDriver
from quadnms._core.triton_support import why_triton_cannot_run

torch.cuda.get_device_capability = lambda device: (8, 0)
torch.cuda.device, CudaDriver.is_active = contextlib.nullcontext, staticmethod(lambda: True)
for compiler in (None, shutil.which("false")):
    os.environ.update({"CC": compiler} if compiler else {"PATH": ""})
    print(why_triton_cannot_run.__wrapped__(torch.device("cuda", 0)))
    sysconfig.get_path = lambda name: "/nowhere"
"""


def test_no_c_compiler_and_no_headers(tmp_path):
    """Triton's own build fails, in a process of its own because Triton keeps what it finds."""
    kept = {name: value for name, value in os.environ.items() if name not in ("CC", "TRITON_INTERPRET")}
    environment = kept | dict.fromkeys(("TRITON_CACHE_DIR", "TRITON_LIBCUDA_PATH"), str(tmp_path))
    command, root = [sys.executable, "-c", SLIM_MACHINE], Path(__file__).parents[2]
    no_compiler, no_headers = subprocess.check_output(
        command, env=environment, cwd=root, text=True
    ).splitlines()
    assert "Failed to find C compiler" in no_compiler
    assert "Python.h, which is not in /nowhere" in no_headers
