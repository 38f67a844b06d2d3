"""The work of `run` on one file: from maps or candidates to pages of regions."""

import argparse
import functools
import time
from pathlib import Path
from typing import Any

import numpy as np

import quadnms
from quadnms._cli.candidates import decode, merge_options, on_backend, read_candidates
from quadnms._cli.images import link_picture, name_page, picture_size, size_page
from quadnms._cli.messages import warn
from quadnms._cli.order import in_order
from quadnms._cli.paths import Input
from quadnms._core.call import Call, to_numpy
from quadnms._core.coercion import is_curved
from quadnms._detectors.craft import as_craft_maps
from quadnms._detectors.db_maps import as_maps
from quadnms._detectors.east_maps import take_maps
from quadnms.io import Page, read_maps
from quadnms.io._arrays import holds_maps

#: Networks take sides that are multiples of up to this.
_MULTIPLE = 32


def find_regions(
    item: Input, destination: Path | None, options: argparse.Namespace, warm: bool
) -> tuple[list[Page], float]:
    """Return a file's regions and the seconds spent computing them. `warm` loads the kernels beforehand."""
    maps = read_maps(item.path) if holds_maps(item.path) else {}
    if options.polygons and "prob" not in maps:
        raise ValueError("--polygons needs a DB detector's map: an .npz file with prob")
    if maps:
        compute = functools.partial(_from_maps, maps, options)
    else:
        compute = functools.partial(_from_candidates, read_candidates(item.path, options), options)
    if warm:
        compute()
    start = time.perf_counter()
    pages = compute()
    seconds = time.perf_counter() - start
    for index, page in enumerate(pages):
        own = item if len(pages) == 1 else Input(*(path.with_stem(f"{path.stem}_{index}") for path in item))
        named = page.name not in ("", item.path.name)
        picture = name_page(page, own, options, named=named, picture=options.image)
        if maps:
            page = _on_picture(page, maps, options, picture)
        elif options.images:
            size_page(page, item, options, picture)
        link_picture(page, picture, options.format, destination)
        pages[index] = in_order(page, options)
    return pages, seconds


def _from_maps(maps: dict[str, np.ndarray], options: argparse.Namespace) -> list[Page]:
    if "score" in maps:
        return _from_candidates(decode(maps, options), options)
    thresholds = {"score_threshold": options.score_threshold, "pixel_threshold": options.pixel_threshold}
    given = {name: value for name, value in thresholds.items() if value is not None}
    if "region" in maps:
        region, affinity = on_backend(maps["region"], options), on_backend(maps["affinity"], options)
        given |= {"link_threshold": options.link_threshold, "stride": options.craft_stride}
        return Page.from_batch(quadnms.postprocess_craft(region, affinity, backend=options.backend, **given))
    sizes = maps.get("image_hw")
    given |= {"preset": options.preset, "layout": options.layout, "unclip_ratio": options.unclip_ratio}
    if options.polygons:
        found: Any = quadnms.postprocess_db_polygons(maps["prob"], image_size=sizes, **given)
    else:
        prob = on_backend(maps["prob"], options)
        found = quadnms.postprocess_db(prob, image_size=sizes, backend=options.backend, **given)
    return Page.from_batch(found, image_sizes=sizes)


def _from_candidates(pages: list[Any], options: argparse.Namespace) -> list[Page]:
    return [_reduce(candidates, options) for candidates in pages]


def _reduce(candidates: Any, options: argparse.Namespace) -> Page:
    """A row for each region, with every field of its best-scoring candidate."""
    arguments, changes = merge_options(candidates, options), {}
    if options.method == "nms" or is_curved(candidates):  # the points of polygons cannot be averaged
        rows = to_numpy(quadnms.quad_nms(**arguments))
    else:
        merged = quadnms.merge_quads(**arguments, method=options.method, score=options.score)
        if not isinstance(candidates, Page):
            return Page(merged)
        by_score = np.argsort(-to_numpy(candidates.scores), kind="stable")
        labels, firsts = np.unique(to_numpy(merged.labels)[by_score], return_index=True)
        rows, changes = by_score[firsts[labels >= 0]], {"polygons": merged.quads, "scores": merged.scores}
    page = Page(candidates[rows], **changes)
    is_ordered = page.line_ids is not None or page.block_ids is not None
    return page[np.argsort(rows)] if is_ordered else page


def _on_picture(
    page: Page, maps: dict[str, np.ndarray], options: argparse.Namespace, picture: Path | None
) -> Page:
    """Move regions from the pixels of the network's input to the picture's, where their sizes tell how."""
    size = picture_size(picture) if picture else page.image_size or options.image_size
    if size is None:
        return page
    seen = np.array(page.image_size or _input_size(maps, options))
    # PaddleOCR stretches a picture to the nearest multiple. Other detectors' callers pad it to the next.
    slack = _MULTIPLE / 2 if "prob" in maps and not page.image_size else 0.5
    if not page.image_size and (seen >= size).all() and slack < (seen - size).max() < _MULTIPLE:
        return Page(page, image_size=size)
    if ((seen - slack) / size).max() > ((seen + slack) / size).min():
        sizes = f"{picture or 'the image'} is {size[1]} x {size[0]}"
        sizes += f", and the maps are of an input of {seen[1]} x {seen[0]}"
        if options.image and not options.image_size:  # it is only drawn on, and no file gets its size
            warn(f"{sizes}: the outlines will not fit it")
            return page
        raise ValueError(
            f"{sizes}, so it was stretched or padded in a way that they do not tell: give the picture that "
            "the network saw, or pass a Transform to the post-processing in Python"
        )
    scale_y, scale_x = size / seen
    return page.warped([[scale_x, 0, 0], [0, scale_y, 0]], image_size=size)


def _input_size(maps: dict[str, np.ndarray], options: argparse.Namespace) -> tuple[int, int]:
    if "prob" in maps:
        height, width = as_maps(maps["prob"], options.layout).shape[-2:]
        return height, width
    if "region" in maps:
        cells, stride = as_craft_maps(maps["region"], maps["affinity"])[0].shape[-2:], options.craft_stride
    else:
        settings = {"convention": options.convention, "stride": options.stride, "layout": options.layout}
        east = take_maps(Call("cpu"), maps["score"], maps["geometry"], score_threshold=None, **settings)
        cells, stride = east.shape[1:3], options.stride
    return cells[0] * stride, cells[1] * stride
