"""What a compiled kernel depends on besides its own file, which is all that Numba's cache watches."""

import hashlib
import sys
from pathlib import Path

import llvmlite
import numba
import numpy as np

from quadnms._core import contracts

_CORE = Path(contracts.__file__).parent
KERNELS = Path(__file__).parents[1]


def _hash_sources() -> str | None:
    """None where the sources are not files, as in a zip archive or a frozen program."""
    try:
        paths = sorted(_CORE.glob("*contracts.py")) + sorted(KERNELS.rglob("*.py"))
        content = b"\0".join(path.read_bytes() for path in paths)
    except OSError:
        return None
    return hashlib.sha256(content).hexdigest()[:20] if paths else None


SOURCES = _hash_sources()


def unchanged() -> bool:
    """After an upgrade under a running process, a kernel may be a mix of both releases."""
    return _hash_sources() == SOURCES


def can_cache(name: str) -> bool:
    """Kernels that one function makes, from different values, would share a name."""
    return SOURCES is not None and "<locals>" not in name


def build_key(*more: object) -> str:
    """A hash of the compiler's versions and settings."""
    python = sys.implementation.cache_tag, getattr(sys, "abiflags", "")
    versions = python, numba.__version__, llvmlite.__version__, np.__version__
    key = versions, bool(numba.config.BOUNDSCHECK), str(numba.config.OPT), more
    return hashlib.sha256(repr(key).encode()).hexdigest()[:20]
