"""`quadnms check`."""

import inspect
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import quadnms
from quadnms._cli import main
from quadnms._cli.check_cases import Case, cases
from tests.backends import DEVICE

needs_triton = pytest.mark.skipif(DEVICE is None, reason="needs torch and triton")


def test_every_operation_with_kernels_has_a_case():
    functions = [getattr(quadnms, name) for name in quadnms.__all__ if name != "compare"]
    with_kernels = {
        function
        for function in functions
        if inspect.isfunction(function) and "backend" in inspect.signature(function).parameters
    }
    assert with_kernels and not with_kernels - {case.function for case in cases(tiny=True)}


def test_the_cases_for_a_card_are_valid_calls():
    for case in cases(tiny=False):
        assert len(case.function(*case.arguments, **case.options, backend="cpu")) > 1


@pytest.mark.triton
@needs_triton
def test_every_kernel_agrees(capsys):
    status, out = main(["check"]), capsys.readouterr().out
    assert status == 0, out
    assert ("no GPU was checked" in out) == (DEVICE == "cpu")


@needs_triton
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

    functions = (drifts, not_a_number, off_by_one, crashes, sound)
    monkeypatch.setattr("quadnms._cli.check.cases", lambda tiny: [Case(one, (), {}) for one in functions])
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
