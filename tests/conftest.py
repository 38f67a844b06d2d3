"""One suite for every back end: a test that takes `ops` runs on the CPU kernels and on the Triton ones."""

import os

import pytest

from tests.backends import DEVICE, Ops
from tools.launches import Recorder

if DEVICE == "cpu":
    os.environ["TRITON_INTERPRET"] = "1"  # before triton is imported


@pytest.fixture(params=["cpu", pytest.param("triton", marks=pytest.mark.triton)])
def ops(request):
    if request.param == "triton" and DEVICE is None:
        pytest.skip("needs torch and triton")
    return Ops(request.param)


@pytest.fixture(scope="session", autouse=True)
def _record_launches():
    """Keep what the interpreter ran, for tools/compile_kernels.py."""
    folder = os.environ.get("QUADNMS_RECORD_LAUNCHES")
    if not folder or DEVICE != "cpu":
        yield
        return
    with Recorder() as recorder:
        yield
    recorder.save(folder)
