"""Write label files in another format, and say what that format cannot hold."""

import argparse
import sys
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from quadnms._cli.candidates import bounded
from quadnms._cli.images import bare_name, link_picture, name_page, size_page
from quadnms._cli.messages import USER_ERRORS, count, describe, say, warn
from quadnms._cli.order import add_order_options, check_order_options, in_order
from quadnms._cli.paths import Input, find_inputs, guard_outputs, is_folder
from quadnms._cli.reading import add_reading_options, read_pages
from quadnms._page.parts import TEXT
from quadnms.io import Page
from quadnms.io._atomic import write_atomically
from quadnms.io._formats import FORMATS, WRITTEN_FORMATS
from quadnms.io._losses import Losses
from quadnms.io._target import Target
from quadnms.io._writing import format_of, render


class _Entry(NamedTuple):
    """A page, and where it came from."""

    page: Page
    item: Input
    #: Whether its name is an image's, and not just its label file's.
    named: bool
    picture: Path | None


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("inputs", nargs="+", metavar="INPUT", help="label files, or folders of them")
    add("-o", "--output", metavar="OUT", help="a file, or a folder; default: standard output")
    add("--format", choices=WRITTEN_FORMATS, help="default: what the output's name says")
    add("--decimals", type=bounded(int, 0, 17), metavar="N", help="round corners; 0 writes integers")
    add("--strict", action="store_true", help="write nothing if anything would be lost")
    add_order_options(parser)
    add_reading_options(parser)


def execute(options: argparse.Namespace) -> int:
    check_order_options(options)
    output = None if options.output in (None, "-") else Path(options.output)
    to_folder = output is not None and is_folder(options.output)
    if not options.format and (to_folder or not output):
        raise ValueError("say which format to write with --format, or give -o a file's name")
    format = options.format = (
        format_of(output, options.format) if output and not to_folder else options.format
    )
    inputs = find_inputs(options.inputs, skip=output)
    unread = Losses()
    entries, n_failed = _read_all(inputs, options, unread)
    if n_failed and not entries:
        return 1
    files = _plan(entries, output, format) if output and to_folder else [(output, entries)]
    if not FORMATS[format].many_pages and not to_folder and len(entries) != 1:
        raise ValueError(
            f"the {format} format holds one page, and there are {len(entries)}: give -o a folder"
        )
    guard_outputs([path for path, _ in files], [options.regions, *(item.path for item in inputs)])
    n_unnamed = sum(not (entry.named or entry.picture) for entry in entries)
    if n_unnamed and format != "json" and FORMATS[format].read and "name" in FORMATS[format].holds.split():
        warn(f"{count(n_unnamed, 'image')} named after a label file: --images finds the pictures' own names")

    lost = Losses()
    contents = []
    for path, own in files:
        try:
            contents.append((path, _content(own, path, format, options, lost)))
        except USER_ERRORS as error:
            warn(describe(error, own[0].item.path if len(own) == 1 else path))
            n_failed += 1
    for start, losses in (("not read", unread), (f"the {format} format cannot hold", lost)):
        for line in losses.lines(every=True):
            warn(f"{start}: {line}")
    if options.strict and (unread or lost or n_failed):
        warn("nothing is written, because of --strict")
        return 1
    for path, content in contents:
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, content)
        else:
            sys.stdout.buffer.write(content)
    if output and contents:
        read = (
            f"{count(sum(len(entry.page) for entry in entries), 'region')} on {count(len(entries), 'page')}"
        )
        failed = f"; {n_failed:,} failed" if n_failed else ""
        say(f"read {read}, and wrote {count(len(contents), 'file')} as {format}{failed}", sys.stderr)
    return 1 if n_failed else 0


def _read_all(inputs: list[Input], options: argparse.Namespace, unread: Losses) -> tuple[list[_Entry], int]:
    entries, n_failed = [], 0
    for item in tqdm(inputs, unit="file", disable=True if len(inputs) == 1 else None):
        try:
            pages = read_pages(item.path, options, unread=unread)
            entries += [_entry(page, item, options, unread) for page in pages]
        except USER_ERRORS as error:
            warn(describe(error, item.path))
            n_failed += 1
    return entries, n_failed


def _entry(page: Page, item: Input, options: argparse.Namespace, unread: Losses) -> _Entry:
    named = page.name != item.path.name
    picture = name_page(page, item, options, named=named)
    size_page(page, item, options, picture)
    ordered = in_order(page, options)
    for (what, unit), number in (_parts(page) - _parts(ordered)).items():
        unread(f"{what}, which --reading-order does not find again", number, unit=unit)
    return _Entry(ordered, item, named, picture)


def _parts(page: Page) -> Counter[tuple[str, str]]:
    """What a page has besides its order and its blocks of text, which the user asked to replace."""
    kinds = [kind for kind in page.blocks.kinds if kind != TEXT] if page.blocks else []
    parts = Counter((f"blocks of the kind {kind!r}", "block") for kind in kinds)
    parts["tables' cells", "cell"] = len(page.cells or ())
    parts["which words form a line", "page"] = page.line_ids is not None
    return parts


def _plan(entries: list[_Entry], folder: Path, format: str) -> list[tuple[Path | None, list[_Entry]]]:
    """A folder gets a file for each page, unless some input has several and the format can hold them."""
    suffix = FORMATS[format].suffix
    by_input: dict[Input, list[_Entry]] = {}
    for entry in entries:
        by_input.setdefault(entry.item, []).append(entry)
    if FORMATS[format].many_pages and len(by_input) < len(entries):
        return [(folder / item.name.with_suffix(suffix), own) for item, own in by_input.items()]
    # Named after the image, which is how other programs pair them. Its folders count only where they must.
    names = [bare_name(entry.page.name) for entry in entries]
    places = {(entry.item.name.parent, name) for entry, name in zip(entries, names, strict=True)}
    with_folders = len({(parent, name.name) for parent, name in places}) < len(places)
    files: list[tuple[Path | None, list[_Entry]]] = []
    seen: Counter[str] = Counter()
    for entry, name in zip(entries, names, strict=True):
        place = entry.item.name.parent / ((name if with_folders else name.name) if name.name else "page")
        key = str(place).casefold()  # some file systems ignore case
        seen[key] += 1
        files.append((folder / f"{place}{f'~{seen[key]}' if seen[key] > 1 else ''}{suffix}", [entry]))
    if n_repeats := len(entries) - len(seen):
        warn(
            f"{count(n_repeats, 'page')} with the name of an earlier one: their files end in ~2, ~3 and so on"
        )
    return files


def _content(
    entries: list[_Entry], path: Path | None, format: str, options: argparse.Namespace, lost: Losses
) -> bytes:
    """One file's bytes. What it does not keep is added to `lost`."""
    target, holds = Target(format, path.name if path else ""), FORMATS[format].holds.split()
    for page, _, named, picture in entries:
        link_picture(page, picture, format, path)
        if "name" not in holds:
            in_file_name = path and bare_name(page.name).name == path.stem.partition("~")[0]
            target.lose("the image's name", named and not in_file_name, unit="page")
        from_file = page.image_size and not (picture or options.image_size)
        target.lose("the image's size", bool(from_file) and "image_size" not in holds, unit="page")
    pages = [entry.page for entry in entries]
    content = render(pages, target, decimals=options.decimals, class_names=options.class_names).encode()
    lost.add(target.lose)
    return content
