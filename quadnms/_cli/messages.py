"""What the commands say. File names are users' text: none of it may reach a terminal as control codes."""

import contextlib
import io
import os
import sys
from collections.abc import Iterator
from typing import Any, TextIO

from tqdm import tqdm

#: What bad input raises. Anything else is a fault of ours.
USER_ERRORS = (ValueError, TypeError, OSError, MemoryError)


class _Output(io.FileIO):
    """Standard output, whose errors name it."""

    def write(self, content: Any) -> int:
        try:
            return super().write(content)
        except OSError as error:
            raise OSError(error.errno, error.strerror, "standard output") from None


@contextlib.contextmanager
def whole_output() -> Iterator[None]:
    """Within this, standard output is written to its last byte, or `OSError` is raised."""
    with contextlib.ExitStack() as stack:
        if sys.stdout is None:  # it is closed. One that is open only for reading fails when it is used
            unwritable = stack.enter_context(open(os.open(os.devnull, os.O_RDONLY), "w"))
            stack.enter_context(contextlib.redirect_stdout(unwritable))
        stream = sys.stdout
        buffer = getattr(stream, "buffer", None)
        if isinstance(getattr(buffer, "raw", buffer), io.FileIO):
            # Under PYTHONUNBUFFERED, Python drops what one write did not take. A buffer writes again.
            stream.flush()
            buffered = io.TextIOWrapper(
                io.BufferedWriter(_Output(stream.fileno(), "w", closefd=False)),
                stream.encoding,
                stream.errors,
                line_buffering=True,
            )
            stack.enter_context(contextlib.redirect_stdout(stack.enter_context(buffered)))
        yield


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
