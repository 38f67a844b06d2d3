"""`quadnms check`."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import quadnms
from quadnms._cli import main
from quadnms._samples.sample import Size, sample
from tests.backends import ON_PTX


@pytest.mark.triton
def test_every_kernel_agrees(capsys, monkeypatch):
    if ON_PTX:
        monkeypatch.setattr("quadnms._cli.check._CARD_SIZE", Size(37))
    status, out = main(["check", "--require-gpu"]), capsys.readouterr().out
    assert status == 0, out
    assert "agree with the CPU on cuda" in out


@pytest.mark.triton
def test_a_wrong_or_failing_kernel_is_named_and_the_rest_are_checked(capsys, monkeypatch):
    def drifts(backend):
        return np.float32([1, 1.001 if backend == "triton" else 1])

    def not_a_number(backend):
        return np.float32([np.nan if backend == "triton" else 1])

    def off_by_one(backend):
        return np.int64([10**9 + (backend == "triton")])

    def crashes(backend):
        raise RuntimeError("out of\nresources")

    def sound(backend):
        return np.float32([1])

    functions = {one.__name__: one for one in (drifts, not_a_number, off_by_one, crashes, sound)}
    monkeypatch.setattr("quadnms._cli.check.SAMPLES", dict.fromkeys(functions, lambda size: [sample()]))
    monkeypatch.setattr("quadnms._cli.check.operation_named", functions.get)
    assert main(["check"]) == 1
    out = capsys.readouterr().out
    assert out.count("FAILED") == 4 and "RuntimeError: out of resources" in out and "1 of 5 operations" in out


def test_without_a_gpu_it_says_so():
    run = subprocess.run(
        [sys.executable, "-m", "quadnms", "check", "--require-gpu"],
        cwd=Path(__file__).parents[2],
        env={**os.environ, "CUDA_VISIBLE_DEVICES": "", "TRITON_INTERPRET": "0"},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 1 and "no kernel was checked" in run.stdout
    assert f"quadnms {quadnms.__version__}" in run.stdout and f"numpy {np.__version__}" in run.stdout
