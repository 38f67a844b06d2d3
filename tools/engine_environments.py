"""Test `quadnms.integrations` on the engines that the development environment lacks, installing them first.

    .venv/bin/python -m tools.engine_environments

PaddleX and OnnxTR pin other versions of NumPy, OpenCV and the Hub client, and need no torch, so they share a
virtual environment. nemotron-ocr goes into a folder that is laid over this environment and its torch.
"""

import os
import subprocess
import sys
import venv
from importlib.metadata import version
from pathlib import Path

ROOT = Path(__file__).parents[1]
VENV, OVERLAY = ROOT / "build/engines/venv", ROOT / "build/engines/overlay"

_INTO_VENV = [
    # With this environment's Numba, kernels that it has compiled load from the cache.
    ["paddleocr==3.7.*", "onnxtr==0.9.*", "onnxruntime", f"numba=={version('numba')}", "pytest"],
    ["--no-deps", "rapidocr==3.10.*"],  # for its networks
]
# Its only wheel is for this platform. The tests use its Python code, and not its CUDA extension.
_INTO_OVERLAY = [
    ["--no-deps", "nemotron-ocr==2.0.*", "--python-version=3.12", "--platform=manylinux_2_34_x86_64"]
]


def _install(folder: Path, python: str, steps: list[list[str]]) -> None:
    ready = folder / "ready"
    if ready.exists() and ready.read_text() == repr(steps):
        return
    if folder == VENV:
        venv.create(VENV, clear=True, symlinks=True, with_pip=True)
    place = [] if folder == VENV else ["--upgrade", f"--target={folder}"]
    for step in steps:
        subprocess.run([python, "-m", "pip", "install", "-q", "--no-compile", *place, *step], check=True)
    ready.write_text(repr(steps))


def run(package: str, *arguments: str) -> None:
    """Run Python where an engine's package can be imported."""
    python, path = sys.executable, [ROOT]
    if package in ("paddleocr", "onnxtr"):
        python = str(VENV / "bin/python")
        _install(VENV, python, _INTO_VENV)
    elif package == "nemotron_ocr":
        _install(OVERLAY, python, _INTO_OVERLAY)
        path.append(OVERLAY)
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, path))}
    subprocess.run([python, *arguments], cwd=ROOT, env=environment, check=True)


def main() -> None:
    pytest = "-m", "pytest", "-q", "--confcutdir=tests/integrations"  # the suite's own conftest wants Triton
    run("paddleocr", *pytest, "tests/integrations/test_paddlex.py", "tests/integrations/test_doctr.py")
    run("nemotron_ocr", *pytest, "tests/integrations/test_nemotron.py")


if __name__ == "__main__":
    main()
