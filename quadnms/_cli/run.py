"""Turn detector maps or candidate quads into text regions."""

import argparse
import functools
import os
import sys
import time
from collections.abc import Iterator
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass, field
from pathlib import Path

from tqdm import tqdm

import quadnms
from quadnms._cli.candidates import add_options, bounded, check_options, save_picture
from quadnms._cli.messages import count, describe, duration, say, warn
from quadnms._cli.order import add_order_options, check_order_options
from quadnms._cli.paths import Input, find_inputs, guard_outputs, is_folder
from quadnms._cli.regions import find_regions
from quadnms._cli.workers import Workers
from quadnms._detectors.db_settings import PRESETS
from quadnms.io import Page, dumps
from quadnms.io._atomic import write_atomically
from quadnms.io._formats import FORMATS, WRITTEN_FORMATS
from quadnms.io._target import Target
from quadnms.io._writing import format_of, render


@dataclass
class Outcome:
    """What came of one input. `pages` is left empty once they are in a file of their own."""

    pages: list[Page] = field(default_factory=list)
    n_regions: int = 0
    seconds: float = 0.0
    error: str | None = None


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-o", "--output", metavar="OUT", help="a .txt or .json file, or a folder; default: standard output")
    add("--format", choices=WRITTEN_FORMATS, help="default: what the output's name says")
    add("--decimals", type=bounded(int, 0, 17), metavar="N", help="round corners; 0 writes integers")
    add("-j", "--jobs", type=bounded(int, 1, 1024), default=1, metavar="N", help="processes; default: 1")
    add("-q", "--quiet", action="store_true", help="print no progress bar and no summary")
    add("--score", choices=("mean", "sum", "max"), default="mean", help="a region's score; default: mean")
    add_options(parser, ("union_find", "greedy", "nms"))
    add_order_options(parser)
    add = parser.add_argument_group("DB maps").add_argument
    add("--polygons", action="store_true", help="outline curved text with polygons, not rectangles")
    add("--preset", choices=PRESETS, default="paddleocr", help="default: paddleocr")
    add("--pixel-threshold", type=bounded(float, 0, 1), metavar="T", help="default: the preset's; CRAFT: 0.4")
    add("--unclip-ratio", type=bounded(float, 0, 100), metavar="R", help="default: the preset's")
    add = parser.add_argument_group("CRAFT maps").add_argument
    add("--link-threshold", type=bounded(float, 0, 1), default=0.4, metavar="T", help="default: 0.4")
    add(
        "--craft-stride",
        type=bounded(int, 1, 4096),
        default=2,
        metavar="N",
        help="pixels in a cell; default: 2",
    )


def execute(options: argparse.Namespace) -> int:
    started = time.perf_counter()
    inputs, output, targets = _plan(options)
    outcomes = []
    # With disable=None there is a bar only on a terminal.
    hidden = True if options.quiet or len(inputs) == 1 else None
    for outcome in tqdm(
        _process_all(inputs, targets, options), total=len(inputs), unit="file", disable=hidden
    ):
        if outcome.error:
            warn(outcome.error)
        else:
            outcomes.append(outcome)
    if outcomes and not targets[0]:
        _write(output, [page for outcome in outcomes for page in outcome.pages], options)
    n_failed = len(inputs) - len(outcomes)
    if outcomes and not options.quiet:
        regions = count(sum(outcome.n_regions for outcome in outcomes), "region")
        whole = f"{duration(time.perf_counter() - started)} with loading and files"
        summary = f"{regions} in {duration(outcomes[0].seconds)} ({whole})"
        if len(inputs) > 1:
            summary = f"{regions} from {count(len(outcomes), 'file')} in {whole}"
        in_files = output and (output.is_file() or output.is_dir())
        say(summary + (f"; {n_failed:,} failed" if n_failed else ""), sys.stdout if in_files else sys.stderr)
    return 1 if n_failed else 0


def _plan(options: argparse.Namespace) -> tuple[list[Input], Path | None, list[Path | None]]:
    """Return the inputs, the output, and each input's own file if the output is a folder.

    Sets the format, unless it depends on how many pages a file turns out to have.
    """
    output = None if options.output in (None, "-") else Path(options.output)
    inputs = find_inputs(options.inputs, skip=output)
    several = len(options.inputs) > 1 or os.path.isdir(options.inputs[0])
    if options.polygons and options.backend == "triton":
        raise ValueError("--polygons computes on the CPU: leave out --backend triton")
    check_options(options, len(inputs))
    check_order_options(options)
    targets: list[Path | None] = [None] * len(inputs)
    if output is None:
        options.format = options.format or ("json" if several else None)
    elif is_folder(options.output, bare=several or not options.format):
        suffix = FORMATS[options.format or "icdar"].suffix
        targets = [output / item.name.with_name(item.name.stem + suffix) for item in inputs]
    else:
        options.format = format_of(output, options.format)
    if len(inputs) > 1 and not targets[0] and options.format and not FORMATS[options.format].many_pages:
        raise ValueError(
            f"the {options.format} format holds one page, and there are {len(inputs)} inputs: "
            "give -o a folder, a .json file or Label.txt"
        )
    guard_outputs(
        [output, *targets, options.draw], [options.image, options.regions, *(item.path for item in inputs)]
    )
    return inputs, output, targets


def _process_all(
    inputs: list[Input], targets: list[Path | None], options: argparse.Namespace
) -> Iterator[Outcome]:
    process = functools.partial(_process, options=options, warm=len(inputs) == 1 and not options.quiet)
    if min(options.jobs, len(inputs)) == 1:
        yield from map(process, inputs, targets)
        return
    pool = Workers(min(options.jobs, len(inputs)))
    try:
        futures = [pool.submit(process, item, target) for item, target in zip(inputs, targets, strict=True)]
        for item, future in zip(inputs, futures, strict=True):
            try:
                yield future.result()
            except BrokenProcessPool:
                yield Outcome(error=f"{item.path}: not done, because a worker was killed: try fewer --jobs")
    finally:
        pool.shutdown(cancel_futures=True)


def _process(item: Input, target: Path | None, options: argparse.Namespace, warm: bool) -> Outcome:
    try:
        destination = target or (None if options.output in (None, "-") else Path(options.output))
        pages, seconds = find_regions(item, destination, options, warm)
        if options.draw:
            if len(pages) != 1:
                raise ValueError(f"--draw needs one page, got {len(pages)}")
            save_picture(options.draw, quadnms.draw(options.image, pages[0]))
        if target:
            _write(target, pages, options)
        elif options.format == "paddle":  # a name that it cannot hold must fail this file, not all
            dumps([Page([], name=page.name) for page in pages], format="paddle")
        return Outcome([] if target else pages, sum(map(len, pages)), seconds)
    except Exception as error:  # even a fault of ours on one file must not cost the others
        return Outcome(error=describe(error, item.path))


def _write(path: Path | None, pages: list[Page], options: argparse.Namespace) -> None:
    format = options.format or ("icdar" if len(pages) == 1 else "paddle" if path else "json")
    target = Target(format, path.name if path else "")
    sizes, names = options.image_size, options.class_names
    content = render(pages, target, decimals=options.decimals, image_size=sizes, class_names=names).encode()
    for line in target.lose.lines():
        warn(f"{path or 'standard output'}: the {format} format cannot hold: {line}")
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, content)
    else:
        sys.stdout.buffer.write(content)
