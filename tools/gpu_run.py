"""Run the GPU tests, compute-sanitizer and the GPU benchmarks, and write a report with card and versions.

It needs no network and no install, and stops within ten minutes: a step that runs out of time is ended and
reported. Without a card, --rehearse runs the same steps on ptxrun and reports no figure.
"""

import argparse
import importlib.util
import os
import platform
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import torch
import triton

ROOT = Path(__file__).parents[1]
PYTHON = (sys.executable, "-u", "-m")
TOTAL_SECONDS, TEST_SECONDS, SANITIZER_SECONDS = 580, 240, 40
SANITIZERS = ("memcheck", "racecheck", "synccheck")
BENCHMARKS = ("gpu_nemotron", "gpu_graphs", "gpu_pairs", "gpu_images", "gpu_masks", "gpu_decode")


class Step(NamedTuple):
    name: str
    command: list[str]
    seconds: float | None = None  # by default, a share of what is left


def run(command: list[str], seconds: float, environment: dict[str, str]) -> tuple[str, str]:
    """Run a command, and return its output and "ok", "FAILED" or "TIMED OUT"."""
    process = subprocess.Popen(
        command,
        cwd=ROOT,
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,  # so that a hung kernel's whole process group can be ended
    )
    try:
        return process.communicate(timeout=max(seconds, 1))[0], "FAILED" if process.returncode else "ok"
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
        return process.communicate()[0], "TIMED OUT"


def commit() -> str:
    with suppress(OSError, subprocess.CalledProcessError):
        command = ["git", "describe", "--always", "--dirty"]
        return subprocess.check_output(command, cwd=ROOT, text=True, stderr=subprocess.DEVNULL).strip()
    return "unknown"


def test_arguments(rehearsal: bool) -> list[str]:
    arguments = ["pytest", "-q", "-m", "triton", "--tb=short", "-p", "no:cacheprovider"]
    if rehearsal:
        return [*arguments, "tests/geometry/test_iou.py", "-k", "other_libraries"]
    if importlib.util.find_spec("xdist"):  # most of the time goes on compiling
        arguments += ["-n", str(min(8, os.cpu_count() or 1))]
    return arguments


def steps(rehearsal: bool, sanitizer: str | None) -> list[Step]:
    found = [Step("tests", [*PYTHON, *test_arguments(rehearsal)], TEST_SECONDS)]
    if sanitizer:
        # With torch's cache of memory, a stray access would land inside a larger allocation and pass.
        prefix = ["env", "PYTORCH_NO_CUDA_MEMORY_CACHING=1", sanitizer, "--error-exitcode", "1", "--tool"]
        check = [*PYTHON, "quadnms", "check", "--require-gpu"]
        found += [Step(tool, [*prefix, tool, *check], SANITIZER_SECONDS) for tool in SANITIZERS]
    return found + [Step(name, [*PYTHON, f"benchmarks.{name}"]) for name in BENCHMARKS]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("-o", "--output", type=Path, default=ROOT / "build" / "gpu-report.md")
    parser.add_argument("--commit", default=commit(), help="for a copy of the tree that has no git history")
    parser.add_argument("--rehearse", action="store_true")
    options = parser.parse_args()
    if not options.rehearse and not torch.cuda.is_available():
        parser.error("no CUDA device was found; --rehearse tries the command on the CPU")
    environment = {"CUDA_VISIBLE_DEVICES": ""} if options.rehearse else {}
    card = "none: a rehearsal on the CPU" if options.rehearse else torch.cuda.get_device_name()
    report = (
        f"# GPU report\n\nCard: {card}. Commit {options.commit}. Python {platform.python_version()}, "
        f"torch {torch.__version__}, CUDA {torch.version.cuda}, Triton {triton.__version__}.\n"
    )
    options.output.parent.mkdir(parents=True, exist_ok=True)
    sanitizer = None if options.rehearse else shutil.which("compute-sanitizer")
    if not sanitizer:
        report += "\ncompute-sanitizer was not run: it needs a card, and to be on the PATH.\n"
    deadline, failed = time.monotonic() + TOTAL_SECONDS, False
    for name, command, seconds in steps(options.rehearse, sanitizer):
        start = time.monotonic()
        # A benchmark that hangs leaves a third of the remaining time to the others.
        share = 1 if name == BENCHMARKS[-1] else 2 / 3
        output, verdict = run(command, seconds or (deadline - start) * share, environment)
        failed |= verdict != "ok"
        body = output if verdict == "ok" and name in BENCHMARKS else f"```\n{output}```\n"
        section = f"\n## {name}: {verdict} after {time.monotonic() - start:.0f} s\n\n{body}"
        print(section, flush=True)
        report += section
        options.output.write_text(report)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
