"""Score predictions against the truth: ICDAR 2015 precision, recall and F."""

import argparse
import json
import os
from typing import Any

import numpy as np

import quadnms
from quadnms._cli.candidates import bounded
from quadnms._cli.images import PREFIX, bare_name
from quadnms._cli.messages import USER_ERRORS, count, describe, say, warn
from quadnms._cli.paths import find_inputs
from quadnms._cli.reading import add_reading_options, for_side, read_pages
from quadnms._core.outlines import as_outlines
from quadnms._metrics.evaluate import MATCHES
from quadnms._page.page import Page
from quadnms.io._source import CocoIds


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("predictions", metavar="PREDICTIONS", help="a file of regions, or a folder of them")
    add("truth", metavar="TRUTH", help="a label file, or a folder of them")
    add(
        "--iou-threshold",
        type=bounded(float, 0, 1),
        default=0.5,
        metavar="T",
        help="a match overlaps by more than this; default: 0.5",
    )
    add("--match", choices=list(MATCHES), default="shape", help="what must be right; default: shape alone")
    add("--score-threshold", type=bounded(float, -np.inf, np.inf), metavar="T", help="leave out lower scores")
    add("--per-page", action="store_true", help="give each page's figures too")
    add("--json", action="store_true", help="print JSON")
    add_reading_options(parser, truth=True)


def execute(options: argparse.Namespace) -> int:
    ids = CocoIds()
    truth, bad_truth = _load(options.truth, options, ids, truth=True)
    true_ids = ids.images | ids.results
    predictions, bad_predictions = _load(options.predictions, options, ids, truth=False)
    # COCO's results name their images by the truth's ids.
    found_ids = {page: ids.results[page] for page in predictions if page in ids.results}
    by_id = true_ids | found_ids if set(found_ids.values()) & set(true_ids.values()) else {}
    if not truth or (bad_predictions and not predictions):
        raise ValueError("there is no page to evaluate")
    two_files = not os.path.isdir(options.predictions) and not os.path.isdir(options.truth)
    lone = two_files and len(predictions) == len(truth) == 1
    pairs, strays = ([(predictions[0], truth[0])], []) if lone else _pair(predictions, truth, by_id)
    for name in strays:
        warn(f"{name}: these predictions have no page of truth, and are left out")
    rules = {"iou_threshold": options.iou_threshold, "match": options.match}
    results = [
        (page.name, quadnms.evaluate(_confident(found, options), page, **rules)) for found, page in pairs
    ]
    total = sum((result for _, result in results), quadnms.Evaluation())
    if options.json:
        pages = [{"name": name, **_figures(result)} for name, result in results]
        print(
            json.dumps(
                {**_figures(total), "n_pages": len(pages), **({"pages": pages} if options.per_page else {})}
            )
        )
    else:
        for name, result in results if options.per_page else []:
            say(f"{name}: {result}")
        classes = total.by_class or {}
        if options.match == "class" or sum(result.n_truth > 0 for result in classes.values()) > 1:
            for name, result in classes.items():
                say(f"class {name}: {result}")
        say(f"{count(len(results), 'page')}: {total}")
    if bad_predictions or bad_truth:
        warn(f"the figures lack {count(bad_predictions + bad_truth, 'file')} that could not be read")
    return 1 if bad_predictions or bad_truth or strays else 0


def _load(argument: str, options: argparse.Namespace, ids: CocoIds, *, truth: bool) -> tuple[list[Page], int]:
    pages, n_bad = [], 0
    for item in find_inputs([argument]):
        try:
            for page in read_pages(item.path, options, truth=truth, ids=ids):
                page.name = item.name.as_posix() if page.name == item.path.name else page.name
                pages.append(page)
        except USER_ERRORS as error:
            warn(for_side(describe(error, item.path), truth=truth))
            n_bad += 1
    return pages, n_bad


def _key(name: str, with_folder: bool) -> str:
    """The same for gt_img_1.txt, res_img_1.txt, poly_gt_img_1.txt and img_1.jpg."""
    path = bare_name(name)
    stem = PREFIX.sub("", path.name)
    return f"{path.parent}/{stem}" if with_folder else stem


def _pair(
    predictions: list[Page], truth: list[Page], ids: dict[Page, str]
) -> tuple[list[tuple[Page, Page]], list[str]]:
    """Give each true page its predictions, and name the predictions that have no truth."""
    # Folders count only where they must: PaddleOCR's names have them, and files of results seldom do.
    with_folder = any(
        len({_key(page.name, True) for page in side}) > len({_key(page.name, False) for page in side})
        for side in (predictions, truth)
    )
    sides: dict[str, tuple[list[Page], list[Page]]] = {}
    for side, pages in ((1, truth), (0, predictions)):
        for page in pages:
            sides.setdefault(f"id/{ids[page]}" if page in ids else _key(page.name, with_folder), ([], []))[
                side
            ].append(page)
    pairs, strays, n_missing = [], [], 0
    for found, true in sides.values():
        for pages in (found, true):
            if len(names := sorted({page.name for page in pages})) > 1:
                raise ValueError(f"{' and '.join(names)} are the same page: keep one of them")
        if not true:
            strays.append(found[0].name)
        elif all(_same_regions(page, found[0]) for page in found):
            n_missing += 0 if found else len(true)
            pairs += [(found[0] if found else Page([], scores=[]), page) for page in true]
        elif len(found) == len(true):
            pairs += zip(found, true, strict=True)
        else:
            raise ValueError(f"{true[0].name}: {len(found)} pages of predictions for {len(true)} of truth")
    if n_missing == len(truth):
        example = f"{predictions[0].name} and " if predictions else ""
        raise ValueError(f"no predictions are named like a page of truth: compare {example}{truth[0].name}")
    if n_missing:
        warn(f"no predictions for {count(n_missing, 'page')} of truth: counted as nothing found")
    return pairs, strays


def _same_regions(first: Page, second: Page) -> bool:
    return first is second or all(
        map(np.array_equal, as_outlines("page", first), as_outlines("page", second))
    )


def _confident(page: Page, options: argparse.Namespace) -> Page:
    if options.score_threshold is None:
        return page
    if page.scores is None:
        raise ValueError(f"{page.name}: --score-threshold needs scores, and these predictions have none")
    return page[page.scores >= options.score_threshold]


def _figures(result: quadnms.Evaluation) -> dict[str, Any]:
    names = "precision", "recall", "f_score", "character_error_rate", "successors_kept"
    figures = {name: getattr(result, name) for name in names} | vars(result)
    figures["by_class"] = result.by_class and {name: _figures(each) for name, each in result.by_class.items()}
    return {name: value for name, value in figures.items() if value is not None}
