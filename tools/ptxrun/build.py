"""Building C with gcc, once for each text, into $PTXRUN_CACHE."""

import ctypes
import functools
import hashlib
import os
import platform
import shutil
import subprocess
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
    if shutil.which("gcc"):
        version = subprocess.check_output(["gcc", "-dumpversion"], text=True)
        if int(version.partition(".")[0]) >= _OLDEST_GCC:
            return None
    return f"gcc {_OLDEST_GCC} or later"


@functools.cache
def build(source: str) -> Any:
    """The function `run` of `source`."""
    cache = Path(os.environ.get("PTXRUN_CACHE") or Path.home() / ".cache" / "ptxrun")
    key = hashlib.sha256((source + (_HERE / "machine.h").read_text() + _FLAGS).encode()).hexdigest()
    library = cache / f"{key[:24]}.so"
    if not library.exists():
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache) as folder:
            built = f"{folder}/new.so"
            command = ["gcc", *_FLAGS.split(), "-I", str(_HERE), "-x", "c", "-", "-o", built, "-lm"]
            subprocess.run(command, input=source, text=True, check=True)
            os.replace(built, library)
    return ctypes.PyDLL(str(library)).run  # with the GIL held, as the machine has global state


@functools.cache
def machine() -> Any:
    return build((_HERE / "machine.c").read_text())
