"""Compile the CPU kernels now, so that no later call has to."""

import argparse
import time

from tqdm import tqdm

from quadnms._cli.messages import count, duration, say
from quadnms._warm import operation_names, warm


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("operations", nargs="*", metavar="OPERATION", help="such as postprocess_db; default: all of them")
    add("-q", "--quiet", action="store_true", help="print no progress bar and no summary")


def execute(options: argparse.Namespace) -> int:
    started, names = time.perf_counter(), operation_names(options.operations or None)
    # With disable=None there is a bar only on a terminal.
    with tqdm(names, unit="operation", disable=options.quiet or None) as progress:
        for name in progress:
            progress.set_postfix_str(name)
            warm(name)
    if not options.quiet:
        say(f"{count(len(names), 'operation')} ready in {duration(time.perf_counter() - started)}")
    return 0
