"""The options of `arrange`, for the commands that write pages."""

import argparse

import quadnms
from quadnms._cli.candidates import bounded


def add_order_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("reading order").add_argument
    add(
        "--reading-order",
        choices=("words", "lines"),
        help="put the regions, which are words or lines, in reading order, and find their blocks",
    )
    add("--no-columns", action="store_true", help="read each line across the whole page")
    add(
        "--angle", type=bounded(float, -360, 360), metavar="DEGREES", help="of the text, clockwise from level"
    )
    add("--right-to-left", action=argparse.BooleanOptionalAction, help="default: what the letters say")


def check_order_options(options: argparse.Namespace) -> None:
    given = options.no_columns or options.angle is not None or options.right_to_left is not None
    if given and not options.reading_order:
        raise ValueError("--no-columns, --angle and --right-to-left need --reading-order words or lines")


def in_order(page: quadnms.Page, options: argparse.Namespace) -> quadnms.Page:
    if not options.reading_order:
        return page
    page = quadnms.arrange(
        page, columns=not options.no_columns, angle=options.angle, right_to_left=options.right_to_left
    )
    return page if options.reading_order == "words" else page._with(line_ids=None)
