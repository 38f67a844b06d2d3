"""What a format's reader is given: a file's bytes, its text, and the caller's options."""

import io
import json
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

from quadnms.io._losses import Losses
from quadnms.io._page import FormatError, Page

T = TypeVar("T")


def start_of(content: bytes, size: int = 4096) -> str:
    """Enough text to tell a format by, whatever the encoding."""
    return content[:size].decode(json.detect_encoding(content), "ignore")


@dataclass
class CocoIds:
    """What COCO's results refer to. `eval` reads the truth and then the results with one of these."""

    images: dict[Page, str] = field(default_factory=dict)
    results: dict[Page, str] = field(default_factory=dict)
    categories: dict[str, str] = field(default_factory=dict)


@dataclass
class Source:
    """A file being read. Its text is decoded on first use, so a binary format pays nothing for it."""

    path: str
    content: bytes
    #: The format that the caller named, if any.
    format: str | None = None
    encoding: str | None = None
    ninth: str | None = None
    #: The names of a delimited file's columns, which stand in for its header.
    columns: list[str] | None = None
    #: What a lone ninth number is where it could be either, for a caller that knows what it needs.
    default_ninth: str | None = None
    #: For an image whose size the file does not give.
    image_size: tuple[int, int] | None = None
    #: Of a file that nests its regions: "word", "line" or "block".
    level: str | None = None
    class_names: list[str] | None = None
    ids: CocoIds = field(default_factory=CocoIds)
    #: Whether an object of several polygons is one row, whose outline goes round them all.
    whole_objects: bool = False
    #: Whether the texts may as well be classes, as labelme's labels may.
    labels_in_doubt: bool = field(default=False, init=False)
    #: Call it with whatever the file has and the pages do not.
    skip: Losses = field(default_factory=Losses, init=False)
    _parsed: dict[Callable[..., Any], Any] = field(default_factory=dict, init=False)

    @property
    def file_name(self) -> str:
        """Without its folder, in lower case."""
        return os.path.basename(self.path).lower()

    @cached_property
    def every_line(self) -> list[str]:
        """Each line with its end, which the last one gets too."""
        # Files joined end to end keep their byte-order marks. splitlines() would also break inside a text.
        lines = [line.lstrip("\ufeff") for line in io.StringIO(self.text + "\n", newline="")]
        for number, line in enumerate(lines, 1):
            if "\0" in line:
                raise self.error(number, "expected text, got a NUL byte")
        return lines

    @cached_property
    def lines(self) -> list[tuple[int, str]]:
        """The lines that are not blank, without their ends, and each with its number."""
        return [
            (number, line.rstrip("\r\n")) for number, line in enumerate(self.every_line, 1) if line.strip()
        ]

    def parsed(self, parse: Callable[["Source"], T]) -> T:
        """Call `parse` once, however many formats must look at its result to recognise the file."""
        if parse not in self._parsed:
            self._parsed[parse] = parse(self)
        return self._parsed[parse]

    def error(self, line_number: int, message: str) -> FormatError:
        return FormatError(f"{self.path}, line {line_number}: {message}")

    @property
    def text(self) -> str:
        encoding = self.encoding or json.detect_encoding(self.content)  # one of the UTFs, from four bytes
        try:
            return self.content.decode(encoding)
        except LookupError:
            raise ValueError(f"encoding must name a text encoding, got {encoding!r}") from None
        except UnicodeDecodeError as error:
            if encoding == "utf-8" and b"\0" in self.content:
                raise FormatError(
                    f"{self.path}: expected text, .npy or .npz, got a binary file of another kind"
                ) from None
            raise self.error(
                self.content[: error.start].decode(encoding, "replace").count("\n") + 1,
                f"not {encoding} text. Save it as UTF-8, or name its encoding with encoding= (--encoding), "
                "such as cp1252 or gbk",
            ) from None
