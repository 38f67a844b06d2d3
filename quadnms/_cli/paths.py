"""Which files a command reads, and the guard that keeps it from writing over them."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from quadnms.io._formats import SUFFIXES
from quadnms.io._source import start_of


class Input(NamedTuple):
    path: Path
    #: Its place below the folder that it was found in, or else its bare name.
    name: Path


def find_inputs(arguments: Iterable[str], skip: Path | None = None) -> list[Input]:
    """Each file once, folders searched to any depth. `skip` is an output folder that may lie in one."""
    inputs: dict[str, Input] = {}
    for path in map(Path, arguments):
        found = list(_walk(path, skip)) if path.is_dir() else [Input(path, Path(path.name))]
        if not found:
            raise ValueError(
                f"{path}: the folder has no file that ends in {', '.join(SUFFIXES)}, and no PAGE XML or ALTO"
            )
        for item in found:
            inputs.setdefault(os.path.abspath(item.path), item)
    return list(inputs.values())


def _walk(root: Path, skip: Path | None) -> Iterator[Input]:
    def fail(error: OSError) -> None:
        raise error

    skipped = skip and skip.resolve()
    for folder, folders, files in os.walk(root, onerror=fail, followlinks=True):
        # A link to a folder that the search came through would never end.
        above = [root / place for place in Path(folder, "_").relative_to(root).parents]
        barred = {skipped, *(place for path in above for place in (path.resolve(), *path.resolve().parents))}
        folders[:] = sorted(
            name
            for name in folders
            if not name.startswith(".") and Path(folder, name).resolve() not in barred
        )
        for name in sorted(files):
            if not name.startswith(".") and _is_input(Path(folder, name)):
                yield Input(Path(folder, name), Path(folder, name).relative_to(root))


def _is_input(path: Path) -> bool:
    """Other XML, such as a mets.xml, often lies beside labels. A file with no root is a damaged input."""
    if path.suffix.lower() not in (".xml", ".html") or not path.is_file():
        return path.name.lower().endswith(SUFFIXES)
    try:
        with open(path, "rb") as file:
            start = start_of(file.read(4096))
    except OSError:  # reading it will say why
        return True
    if path.suffix.lower() == ".html":  # as ocropy and Tesseract 3.02 name their hOCR
        return "ocr_page" in start
    text = re.sub("(?s)<!--.*?(-->|$)", "", start)
    root = re.search(r"<(?:\w+:)?([\w.-]+)[\s/>]", text)
    return root is None or root[1] in ("PcGts", "alto")


def is_folder(output: str, *, bare: bool = True) -> bool:
    """`bare` says it for a new name without a suffix, such as "labels.v2"."""
    if os.path.exists(output) or output.endswith(("/", os.sep)):
        return os.path.isdir(output) or output.endswith(("/", os.sep))
    return bare and not Path(output).suffix[1:].isalpha()


def guard_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    """Refuse outputs that are inputs, or each other, under any name or link."""
    read = {_identity(path) for path in inputs if path}
    written = set()
    for path in filter(None, outputs):
        identity = _identity(path)
        if identity in read:
            raise ValueError(f"{path}: this output is also an input: choose another name or folder")
        if identity in written:
            raise ValueError(f"{path}: two results would go to this file: rename an input, or run them apart")
        written.add(identity)


def _identity(path: Path) -> object:
    real = os.path.realpath(path)  # first, because "new/../a.txt" is a.txt as soon as "new" is made
    try:
        status = os.stat(real)
    except OSError:
        return os.path.normcase(real)
    return status.st_dev, status.st_ino
