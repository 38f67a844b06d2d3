"""Check and time the kernels on a card, and write a report with the card and the versions.

It needs no network and installs nothing. A step whose packages are missing is left out, and one that runs out
of time is ended. The report is written line by line, so a run that is cut short keeps what it found.
"""

import argparse
import importlib.util
import math
import os
import platform
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).parents[1]
PYTHON = (sys.executable, "-u", "-m")
#: Modules that the steps import. The main job needs only the first three.
GPU = ("torch", "triton", "numpy")
LIBRARY = (*GPU, "numba", "shapely", "PIL", "tqdm", "defusedxml")
PACKAGES = {"PIL": "pillow", "cv2": "opencv-python-headless", "xdist": "pytest-xdist"}
BENCHMARKS = {
    "gpu_nemotron": (),
    "gpu_graphs": (),
    "gpu_pairs": ("torchvision",),
    "gpu_images": ("cv2",),
    "gpu_masks": (),
    "gpu_decode": ("torchvision", "cv2"),
}
SANITIZERS = ("memcheck", "racecheck", "synccheck")
#: Limits for a step that hangs. Compiling from cold takes about 2 minutes of a core for `quadnms check`, and
#: 10 for the tests.
STEP_MINUTES, TEST_MINUTES = 8, 40
#: After an interrupt, for pytest to print its tracebacks.
GRACE_SECONDS = 15


class Step(NamedTuple):
    name: str
    command: list[str]
    needs: tuple[str, ...]
    minutes: float = STEP_MINUTES
    #: Without these it runs in part, or slowly.
    wants: tuple[str, ...] = ()

    @property
    def writes_markdown(self) -> bool:
        return self.command[-1].startswith("benchmarks.")


def pytest_runtest_logreport(report: Any) -> None:
    """As a plugin of pytest, name each failure at once: the run may not live to its summary."""
    if report.failed:
        crash = getattr(report.longrepr, "reprcrash", None)
        cause = (crash.message if crash else str(report.longrepr)).strip().splitlines()
        print(f"\nFAILED {report.nodeid}:", *(cause[:1] if crash else cause[-1:]), flush=True)


pytest_collectreport = pytest_runtest_logreport


def missing(modules: tuple[str, ...]) -> list[str]:
    return [PACKAGES.get(module, module) for module in modules if not importlib.util.find_spec(module)]


def tests_command(rehearsal: bool) -> list[str]:
    command = [*PYTHON, "pytest", "-q", "-m", "triton", "--tb=short", "--show-capture=no"]
    command += ["--continue-on-collection-errors", "-p", "no:cacheprovider", "-p", "tools.gpu_run"]
    if rehearsal:
        return [*command, "tests/geometry/test_iou.py", "-k", "other_libraries"]
    return command if missing(("xdist",)) else [*command, "-n", str(min(8, os.cpu_count() or 1))]


def all_steps(rehearsal: bool) -> list[Step]:
    """The most telling first. `check` also compiles every kernel that the sanitizers will run."""
    check = [*PYTHON, "quadnms", "check", "--require-gpu"]
    steps = [
        Step("gpu_east", [*PYTHON, "benchmarks.gpu_east"], GPU),
        *([] if rehearsal else [Step("check", check, LIBRARY)]),
        Step("tests", tests_command(rehearsal), (*LIBRARY, "pytest"), TEST_MINUTES, ("cv2", "xdist")),
        *(Step(name, [*PYTHON, f"benchmarks.{name}"], LIBRARY + more) for name, more in BENCHMARKS.items()),
    ]
    if not rehearsal and shutil.which("compute-sanitizer"):
        # With torch's cache of memory, a stray access would land inside a larger allocation and pass.
        prefix = ["env", "PYTORCH_NO_CUDA_MEMORY_CACHING=1", "compute-sanitizer", "--error-exitcode", "1"]
        steps += [Step(tool, [*prefix, "--tool", tool, *check], LIBRARY) for tool in SANITIZERS]
    return steps


def run(command: list[str], seconds: float, write: Callable[[str], None]) -> str:
    """Pass a command's output to `write` as it comes, and return "ok", "FAILED" or "TIMED OUT"."""
    process = subprocess.Popen(
        command,
        cwd=ROOT,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        start_new_session=True,  # so that a hung kernel's whole process group can be ended
    )
    copier = threading.Thread(target=lambda: [*map(write, process.stdout or ())], daemon=True)
    copier.start()
    try:
        return "FAILED" if process.wait(seconds) else "ok"
    except subprocess.TimeoutExpired:
        return "TIMED OUT"
    finally:
        for ending in (signal.SIGINT, signal.SIGKILL):
            with suppress(ProcessLookupError, subprocess.TimeoutExpired):
                os.killpg(process.pid, ending)
                process.wait(GRACE_SECONDS)
        copier.join(GRACE_SECONDS)


def run_step(step: Step, seconds_left: float, write: Callable[[str], None]) -> str:
    if absent := missing(step.needs):
        return f"NOT RUN, as it needs {', '.join(absent)}"
    if seconds_left <= 0:
        return "NOT RUN, as no time was left"
    start, fence = time.monotonic(), "" if step.writes_markdown else "\n```\n"
    write(f"\n## {step.name}\n\n{fence.lstrip()}")
    verdict = run(step.command, min(60 * step.minutes, seconds_left), write)
    write(f"{fence}\n{step.name}: {verdict} after {time.monotonic() - start:.0f} s\n")
    return verdict


def commit() -> str:
    with suppress(OSError, subprocess.CalledProcessError):
        command = ["git", "describe", "--always", "--dirty"]
        return subprocess.check_output(command, cwd=ROOT, text=True, stderr=subprocess.DEVNULL).strip()
    return "unknown"


def describe_card(rehearsal: bool) -> str | None:
    import torch
    import triton

    if not rehearsal and not torch.cuda.is_available():
        return None
    card = "none, a rehearsal on ptxrun's pretend one" if rehearsal else torch.cuda.get_device_name()
    return (
        f"Card: {card}. Python {platform.python_version()}, torch {torch.__version__}, "
        f"CUDA {torch.version.cuda}, Triton {triton.__version__}."
    )


def run_all(steps: list[Step], options: argparse.Namespace, write: Callable[[str], None]) -> bool:
    """Write the whole report, and return whether every step passed."""
    deadline = time.monotonic() + 60 * options.minutes
    write(f"# GPU report\n\nCommit {options.commit}.\n")
    modules = tuple(dict.fromkeys(module for step in steps for module in step.needs + step.wants))
    if absent := missing(modules):
        write(f"\nMissing packages, for a whole run: `pip install {' '.join(absent)}`\n")
    if missing(GPU):
        return False
    card = describe_card(options.rehearse)
    write(f"{card or 'torch finds no CUDA device. --rehearse tries the command without one.'}\n")
    if not card:
        return False
    verdicts = {step.name: run_step(step, deadline - time.monotonic(), write) for step in steps}
    write("\n## Summary\n\n" + "".join(f"- {name}: {verdict}\n" for name, verdict in verdicts.items()))
    if not shutil.which("compute-sanitizer"):
        write("- compute-sanitizer is not on the PATH\n")
    return set(verdicts.values()) == {"ok"}


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("only", nargs="*", help="the names of some steps, such as gpu_east, check or tests")
    parser.add_argument("-o", "--output", type=Path, default=ROOT / "build", help="a file, or its folder")
    parser.add_argument("--minutes", type=float, default=math.inf, help="stop after this time in all")
    parser.add_argument("--commit", default=commit(), help="for a copy of the tree that has no git history")
    parser.add_argument("--rehearse", action="store_true", help="try it on ptxrun, which gives no timing")
    options = parser.parse_args(arguments)
    steps = {step.name: step for step in all_steps(options.rehearse)}
    if unknown := [name for name in options.only if name not in steps]:
        parser.error(f"no step is called {', '.join(unknown)}: choose from {', '.join(steps)}")
    if options.rehearse:
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
    is_file = options.output.suffix and not options.output.is_dir()
    path = options.output if is_file else options.output / "gpu-report.md"
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8") as report:

        def write(text: str) -> None:
            for stream in (report, sys.stdout):
                print(text, end="", file=stream, flush=True)

        passed = run_all([steps[name] for name in options.only or steps], options, write)
    print(f"\nThe report is in {path}")
    return int(not passed)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the running step is ended too
    sys.exit(main())
