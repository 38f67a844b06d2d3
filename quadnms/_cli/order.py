"""The options of `arrange`, for the commands that write pages."""

import argparse
import functools
from pathlib import Path, PurePosixPath

import quadnms
from quadnms._cli.candidates import bounded
from quadnms._cli.images import bare_name
from quadnms._cli.messages import warn
from quadnms.io._reading import open_source, read_source


def add_order_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("reading order").add_argument
    add(
        "--reading-order",
        choices=("words", "lines"),
        help="put the regions, which are words or lines, in reading order, and find their blocks and tables",
    )
    add("--regions", type=Path, metavar="FILE", help="a layout detector's regions and classes, by image name")
    add("--no-columns", action="store_true", help="read each line across the whole page")
    add(
        "--angle", type=bounded(float, -360, 360), metavar="DEGREES", help="of the text, clockwise from level"
    )
    add("--right-to-left", action=argparse.BooleanOptionalAction, help="default: what the letters say")


def check_order_options(options: argparse.Namespace) -> None:
    given = (
        options.regions
        or options.no_columns
        or options.angle is not None
        or options.right_to_left is not None
    )
    if given and not options.reading_order:
        raise ValueError(
            "--regions, --no-columns, --angle and --right-to-left need --reading-order words or lines"
        )


@functools.lru_cache(maxsize=1)
def _read_regions(path: Path, changed: int) -> dict[PurePosixPath, quadnms.Page]:
    source = open_source(path)
    pages = read_source(source, None)
    for line in source.skip.lines():
        warn(f"{path}: not read: {line}")
    return {bare_name(page.name): page for page in pages}


def _regions_of(page: quadnms.Page, path: Path) -> quadnms.Page:
    regions = _read_regions(path, path.stat().st_mtime_ns).get(bare_name(page.name))
    if regions is None:
        raise ValueError(f"--regions: {path} has no page for the image {page.name!r}")
    return regions


def in_order(page: quadnms.Page, options: argparse.Namespace) -> quadnms.Page:
    if not options.reading_order:
        return page
    page = quadnms.arrange(
        page,
        regions=options.regions and _regions_of(page, options.regions),
        columns=not options.no_columns,
        angle=options.angle,
        right_to_left=options.right_to_left,
    )
    return page if options.reading_order == "words" else page._with(line_ids=None)
