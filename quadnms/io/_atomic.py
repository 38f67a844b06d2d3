"""Writing a file so that a reader, or a crash, finds either the old one or the whole new one."""

import os
import secrets
import shutil
from pathlib import Path

from quadnms.io._page import FilePath


def write_atomically(path: FilePath, content: bytes) -> None:
    if os.path.exists(path) and not os.path.isfile(path):  # a pipe or a device must not be replaced
        Path(path).write_bytes(content)
        return
    target = Path(os.path.realpath(path))
    scratch = target.with_name(f".quadnms-{secrets.token_hex(8)}.tmp")
    try:
        with open(scratch, "xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, scratch)
        os.replace(scratch, target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        if os.path.exists(scratch):
            scratch.unlink()
