"""Merge on a back end and with shapely, and report any difference."""

import argparse
from pathlib import Path
from typing import Any

import quadnms
from quadnms._cli.candidates import (
    add_options,
    check_options,
    decode,
    merge_options,
    read_candidates,
    save_picture,
)
from quadnms._cli.messages import USER_ERRORS, describe, say, warn
from quadnms._cli.paths import find_inputs, guard_outputs
from quadnms._core.call import to_numpy
from quadnms.io import read_maps
from quadnms.io._arrays import holds_maps

_BLUE, _GREEN, _RED = (0, 90, 255), (0, 170, 0), (230, 0, 0)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_options(parser, ("union_find", "greedy"))


def execute(options: argparse.Namespace) -> int:
    inputs = find_inputs(options.inputs)
    check_options(options, len(inputs))
    guard_outputs([options.draw], [options.image, *(item.path for item in inputs)])
    status = 0
    for path, _ in inputs:
        try:
            pages = _candidates(path, options)
            if options.draw and len(pages) != 1:
                raise ValueError(f"--draw needs one page, got {len(pages)}")
            for number, page in enumerate(pages, 1):
                comparison = quadnms.compare(**merge_options(page, options), method=options.method)
                say(f"{path}, page {number}" if len(pages) > 1 else str(path))
                for line in str(comparison).splitlines():
                    say(f"  {line}")
                status |= not comparison.ok
                if options.draw:
                    _draw(page, comparison, options)
        except BrokenPipeError:
            raise
        except USER_ERRORS as error:
            warn(describe(error, path))
            status = 1
    return status


def _candidates(path: Path, options: argparse.Namespace) -> list[Any]:
    if not holds_maps(path):
        pages = read_candidates(path, options)
        if any(page.polygons is not None for page in pages):
            raise ValueError("polygons are never merged: expected EAST maps or a file of quads")
        return pages
    maps = read_maps(path)
    if "geometry" not in maps:
        kind = "DB" if "prob" in maps else "CRAFT"
        raise ValueError(f"a {kind} map has no candidates to merge: expected EAST maps or a file of quads")
    return decode(maps, options)


def _draw(page: Any, comparison: quadnms.Comparison, options: argparse.Namespace) -> None:
    """Shapely's regions in blue under ours in green, and in red the candidates that went elsewhere."""
    picture = quadnms.draw(options.image, comparison.reference, color=_BLUE)
    picture = quadnms.draw(picture, comparison.result, color=_GREEN)
    differing = to_numpy(page.quads)[to_numpy(comparison.differing_rows)]
    save_picture(options.draw, quadnms.draw(picture, differing, color=_RED, thickness=1))
