"""A command whose standard output is cut short says so, with or without Python's buffer."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

resource = pytest.importorskip("resource")


@pytest.mark.parametrize(
    ("line", "unbuffered"),
    [
        ("run a.txt -q", "1"),
        ("run many.txt -q", ""),
        ("eval a.txt a.txt --json", "1"),
        ("--help", "1"),
        ("eval a.txt a.txt", ""),
    ],
)
def test_a_short_write_fails_the_command(tmp_path, line, unbuffered):
    limit = 1 << 26  # far above any file of the kernels' cache
    (tmp_path / "a.txt").write_text("0,0,40,0,40,10,0,10,0.5\n")
    (tmp_path / "many.txt").write_text("".join(f"0,{y},9,{y},9,{y}.5,0,{y}.5,0.5\n" for y in range(999)))
    with open(tmp_path / "out", "wb") as output:
        output.seek(limit - 10)
        run = subprocess.run(
            [sys.executable, "-m", "quadnms", *line.split()],
            cwd=tmp_path,
            env={**os.environ, "PYTHONPATH": str(Path(__file__).parents[2]), "PYTHONUNBUFFERED": unbuffered},
            stdout=output,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
        )
    assert (run.returncode, run.stderr.splitlines()[-1]) == (2, "quadnms: standard output: File too large")


@pytest.mark.parametrize(("line", "status"), [("run a.txt -q", 2), ("run a.txt -q -o b.txt", 0)])
def test_a_closed_output_fails_only_a_command_that_uses_it(tmp_path, line, status):
    (tmp_path / "a.txt").write_text("0,0,40,0,40,10,0,10,0.5\n")
    run = subprocess.run(
        [sys.executable, "-m", "quadnms", *line.split()],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": str(Path(__file__).parents[2])},
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: os.close(1),
    )
    assert (run.returncode, "quadnms: standard output:" in run.stderr) == (status, status == 2)
