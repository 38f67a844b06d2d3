"""Run the GPU tests and then the GPU benchmarks, and write a report with card, versions and commit.

It needs no network and no install, and stops within eight minutes: a step that runs out of time is ended and
reported. Without a card, --rehearse runs the same steps in the interpreter and reports no figure.
"""

import argparse
import importlib.util
import os
import platform
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import torch
import triton

ROOT = Path(__file__).parents[1]
TOTAL_SECONDS, TEST_SECONDS = 460, 240
BENCHMARKS = ("gpu_nemotron", "gpu_pairs", "gpu_images", "gpu_decode")


def run(arguments: list[str], seconds: float, environment: dict[str, str]) -> tuple[str, str]:
    """Run a module, and return its output and "ok", "FAILED" or "TIMED OUT"."""
    process = subprocess.Popen(
        [sys.executable, "-u", "-m", *arguments],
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


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("-o", "--output", type=Path, default=ROOT / "build" / "gpu-report.md")
    parser.add_argument("--commit", default=commit(), help="for a copy of the tree that has no git history")
    parser.add_argument("--rehearse", action="store_true")
    options = parser.parse_args()
    if not options.rehearse and not torch.cuda.is_available():
        parser.error("no CUDA device was found; --rehearse tries the command in the interpreter")
    environment = {"TRITON_INTERPRET": "1", "CUDA_VISIBLE_DEVICES": ""} if options.rehearse else {}
    card = "none: a rehearsal in the interpreter" if options.rehearse else torch.cuda.get_device_name()
    report = (
        f"# GPU report\n\nCard: {card}. Commit {options.commit}. Python {platform.python_version()}, "
        f"torch {torch.__version__}, CUDA {torch.version.cuda}, Triton {triton.__version__}.\n"
    )
    options.output.parent.mkdir(parents=True, exist_ok=True)
    steps = {"tests": test_arguments(options.rehearse)} | {
        name: [f"benchmarks.{name}"] for name in BENCHMARKS
    }
    deadline, failed = time.monotonic() + TOTAL_SECONDS, False
    for name, arguments in steps.items():
        start = time.monotonic()
        # A step that hangs leaves a third of the remaining time to the others.
        seconds = (
            TEST_SECONDS if name == "tests" else (deadline - start) * (1 if name == BENCHMARKS[-1] else 2 / 3)
        )
        output, verdict = run(arguments, seconds, environment)
        failed |= verdict != "ok"
        body = output if verdict == "ok" and name != "tests" else f"```\n{output}```\n"
        section = f"\n## {name}: {verdict} after {time.monotonic() - start:.0f} s\n\n{body}"
        print(section, flush=True)
        report += section
        options.output.write_text(report)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
