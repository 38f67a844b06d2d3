"""Compiled kernels on disk. Whatever goes wrong here costs a compilation, and never an answer.

Numba's own cache watches only the file that holds a kernel, trusts what it reads, and will not read a folder
that it cannot write. Here each compiled kernel is one file with a checksum, in a folder named after the
content of all kernel sources. No path or time enters a name, so a cache can be copied.
"""

import contextlib
import functools
import hashlib
import os
import pickle
import shutil
import tempfile
import uuid
from pathlib import Path
from typing import Any

from numba.core import caching, config, serialize
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.misc.appdirs import AppDirs

from quadnms.kernels.cpu.runtime import sources

_BESIDE_PACKAGE = sources.KERNELS / "__pycache__"
#: Kernels compiled for this level of x86-64 serve every processor that has its features.
_PORTABLE = "x86-64-v3"
_PORTABLE_FEATURES = {"+avx2", "+bmi", "+bmi2", "+f16c", "+fma", "+lzcnt", "+movbe"}


@functools.cache
def _folders() -> list[Path]:
    """Where to look, in order. Only the last is written to."""
    first = Path(config.CACHE_DIR or _BESIDE_PACKAGE)
    roots = [first]
    try:
        first.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=first).close()
    except OSError:
        roots.append(Path(AppDirs("numba", appauthor=False).user_cache_dir))
    return [root / f"quadnms-{sources.SOURCES}" for root in roots]


def _targets(codegen: Any) -> list[tuple[str, str, str]]:
    """The platform, processor and features of the code that may run here, best first."""
    platform, _, features = own = codegen.magic_tuple()
    portable = config.CPU_NAME is None and _PORTABLE_FEATURES.issubset(features.split(","))
    return [own, (platform, _PORTABLE, "")] if portable else [own]


class KernelCache(caching.NullCache):
    def __init__(self, function: Any) -> None:
        self._name = f"{function.__module__.removeprefix('quadnms.kernels.cpu.')}.{function.__qualname__}"
        self._usable = sources.can_cache(self._name)

    def _file_name(self, signature: Any, target: tuple[str, str, str]) -> str:
        return f"{self._name}-{sources.build_key([str(kind) for kind in signature], target)}.kernel"

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        names = [self._file_name(sig, target) for target in _targets(target_context.codegen())]
        for path in [folder / name for name in names for folder in _folders()] if self._usable else []:
            with contextlib.suppress(Exception):
                content = path.read_bytes()
                if content[:32] == hashlib.sha256(content[32:]).digest():  # damaged machine code would crash
                    rtsys.initialize(target_context)  # all that loading needs of the compiler's slow set-up
                    return CompileResult._rebuild(target_context, *pickle.loads(content[32:]))
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        if not self._usable or cres.library.has_dynamic_globals or not sources.unchanged():
            return
        content = serialize.dumps(cres._reduce())
        path = _folders()[-1] / self._file_name(sig, cres.codegen.magic_tuple())
        with contextlib.suppress(OSError):
            _write(path, hashlib.sha256(content).digest() + content)


def _write(path: Path, content: bytes) -> None:
    folder = path.parent
    if folder.parent == _BESIDE_PACKAGE:  # in a shared place, other installations may still use theirs
        for outdated in set(_BESIDE_PACKAGE.glob("quadnms-*")) - {folder}:
            shutil.rmtree(outdated, ignore_errors=True)
    folder.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(f".{uuid.uuid4().hex}")  # not tempfile, whose files no other user can read
    try:
        partial.write_bytes(content)
        os.replace(partial, path)
    finally:
        partial.unlink(missing_ok=True)
