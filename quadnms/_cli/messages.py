"""What the commands say. File names are users' text: none of it may reach a terminal as control codes."""

import contextlib
import io
import os
import sys
from collections.abc import Iterator
from typing import TextIO

from tqdm import tqdm

#: What bad input raises. Anything else is a fault of ours.
USER_ERRORS = (ValueError, TypeError, OSError, MemoryError)


@contextlib.contextmanager
def whole_output() -> Iterator[None]:
    """Within this, standard output is written to its last byte, or `OSError` is raised."""
    stream = sys.stdout
    with contextlib.ExitStack() as stack:
        # Under PYTHONUNBUFFERED, Python writes once and drops what the system did not take. A buffer retries.
        if isinstance(getattr(stream, "buffer", None), io.FileIO):
            buffered = stack.enter_context(
                open(stream.fileno(), "w", 1, encoding=stream.encoding, errors=stream.errors, closefd=False)
            )
            stack.enter_context(contextlib.redirect_stdout(buffered))
        try:
            yield
        finally:
            _flush_output()


def _flush_output() -> None:
    try:
        sys.stdout.flush()
    except OSError as error:
        # What is left in the buffer would fail again at exit, with a traceback and another status.
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), sys.stdout.fileno())
        raise OSError(error.errno, error.strerror, "standard output") from None


def say(line: str, file: TextIO | None = None) -> None:
    """Print one line, above the progress bar if there is one."""
    file = file or sys.stdout
    line = "".join(character if character.isprintable() else ascii(character)[1:-1] for character in line)
    encoding = file.encoding or "utf-8"
    tqdm.write(line.encode(encoding, "backslashreplace").decode(encoding), file)


def warn(line: str) -> None:
    say(f"quadnms: {line}", sys.stderr)


def describe(error: BaseException, path: object = None) -> str:
    """An error as one line that starts with the file it is about."""
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    message = str(error) if isinstance(error, USER_ERRORS) and str(error) else repr(error)
    return message if path is None or message.startswith(str(path)) else f"{path}: {message}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    return f"{seconds * 1e3:.2f} ms" if seconds < 1 else f"{seconds:.1f} s"
