"""Building C with gcc, once for each text, into $PTXRUN_CACHE."""

import ctypes
import functools
import hashlib
import os
import platform
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

_HERE = Path(__file__).parent
_FLAGS = "-O3 -march=native -ffp-contract=off -fno-math-errno -fwrapv -fno-strict-aliasing -shared -fPIC"
_OLDEST_GCC = 12  # for _Float16


def missing() -> str | None:
    """What this machine lacks to run PTX, or None."""
    if platform.machine() != "x86_64":
        return "an x86-64 processor"
    if not Path(sysconfig.get_path("include"), "Python.h").exists():  # for Triton's launcher
        return "Python's development headers"
    if shutil.which("gcc"):
        version = subprocess.check_output(["gcc", "-dumpversion"], text=True)
        if int(version.partition(".")[0]) >= _OLDEST_GCC:
            return None
    return f"gcc {_OLDEST_GCC} or later"


def _library(source: str, name: str, *flags: str) -> Path:
    cache = Path(os.environ.get("PTXRUN_CACHE") or Path.home() / ".cache" / "ptxrun")
    key = hashlib.sha256((source + (_HERE / "machine.h").read_text() + _FLAGS).encode()).hexdigest()
    library = cache / key[:24] / name
    if not library.exists():
        library.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache) as folder:
            built = f"{folder}/new.so"
            command = ["gcc", *_FLAGS.split(), *flags, "-I", str(_HERE), "-x", "c", "-", "-o", built, "-lm"]
            subprocess.run(command, input=source, text=True, check=True)
            os.replace(built, library)
    return library


@functools.cache
def build(source: str) -> Any:
    """The function `run` of `source`."""
    library = _library(source, "run.so")
    return ctypes.PyDLL(str(library)).run  # with the GIL held, as the machine has global state


@functools.cache
def machine() -> Any:
    return build((_HERE / "machine.c").read_text())


def libcuda() -> Path:
    """It has the real driver's name, so what Triton builds against it and caches works on a card too."""
    return _library((_HERE / "libcuda.c").read_text(), "libcuda.so.1", "-Wl,-soname,libcuda.so.1")
