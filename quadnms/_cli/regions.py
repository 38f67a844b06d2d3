"""The work of `run` on one file: from maps or candidates to pages of regions."""

import argparse
import functools
import time
from pathlib import Path
from typing import Any

import numpy as np

import quadnms
from quadnms._cli.candidates import decode, merge_options, on_backend, read_candidates
from quadnms._cli.messages import warn
from quadnms._cli.paths import Input
from quadnms._core.call import to_numpy
from quadnms.io import Page, read_maps
from quadnms.io._arrays import holds_maps

#: Networks take sides that are multiples of up to this.
_PADDING = 32
#: These need the size of the image. Our JSON could hold it, but only in a version that 0.1.0 cannot read.
_SIZED_FORMATS = ("page-xml", "hocr", "labelme", "coco", "yolo-obb")


def find_regions(item: Input, options: argparse.Namespace, warm: bool) -> tuple[list[Page], float]:
    """Return a file's regions and the seconds spent computing them. `warm` loads the kernels beforehand."""
    maps = read_maps(item.path) if holds_maps(item.path) else {}
    if options.polygons and ("prob" not in maps or "score" in maps):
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
        if page.name in ("", item.path.name):
            name = item.name if len(pages) == 1 else item.name.with_stem(f"{item.name.stem}_{index}")
            page.name = options.image.name if options.image else name.as_posix()
    return pages, seconds


def warn_of_other_size(path: Path, picture: np.ndarray, options: argparse.Namespace) -> None:
    """Maps do not say how their picture was resized, so regions are in the pixels that the network saw."""
    maps = read_maps(path) if holds_maps(path) else {}
    if not maps or "image_hw" in maps:
        return
    strides = {"prob": 1, "region": options.craft_stride, "score": options.stride}
    name = next(name for name in strides if name in maps)
    size = np.multiply(np.squeeze(maps[name]).shape, strides[name])
    if len(size) == 2 and np.abs(size - picture.shape[:2]).max() >= _PADDING:
        warn(
            f"{options.image} is {picture.shape[1]} x {picture.shape[0]}, and the maps are of an input of "
            f"{size[1]} x {size[0]}: if the picture was resized for the network, the outlines will not fit it"
        )


def _from_maps(maps: dict[str, np.ndarray], options: argparse.Namespace) -> list[Page]:
    if "score" in maps:
        return _from_candidates(decode(maps, options), options)
    thresholds = {"score_threshold": options.score_threshold, "pixel_threshold": options.pixel_threshold}
    given = {name: value for name, value in thresholds.items() if value is not None}
    if "prob" in maps:
        return _from_db(maps, options, given)
    found = quadnms.postprocess_craft(
        on_backend(maps["region"], options),
        on_backend(maps["affinity"], options),
        link_threshold=options.link_threshold,
        stride=options.craft_stride,
        backend=options.backend,
        **given,
    )
    return [Page(image.quads, scores=image.scores) for image in found.per_image()]


def _from_db(maps: dict[str, np.ndarray], options: argparse.Namespace, given: dict[str, Any]) -> list[Page]:
    sizes = maps.get("image_hw")
    settings = {
        "preset": options.preset,
        "layout": options.layout,
        "unclip_ratio": options.unclip_ratio,
        **given,
    }
    if options.polygons:
        polygons = quadnms.postprocess_db_polygons(maps["prob"], image_size=sizes, **settings)
        pages = [Page(image, scores=image.scores) for image in polygons.per_image()]
    else:
        prob = on_backend(maps["prob"], options)
        found = quadnms.postprocess_db(prob, image_size=sizes, backend=options.backend, **settings)
        pages = [Page(image.quads, scores=image.scores) for image in found.per_image()]
    if sizes is not None and options.format in _SIZED_FORMATS:
        for page, (height, width) in zip(pages, np.broadcast_to(sizes, (len(pages), 2)), strict=True):
            page.image_size = int(height), int(width)
    return pages


def _from_candidates(pages: list[Any], options: argparse.Namespace) -> list[Page]:
    return [(_suppress if options.method == "nms" else _merge)(page, options) for page in pages]


def _suppress(page: Any, options: argparse.Namespace) -> Page:
    kept = to_numpy(quadnms.quad_nms(**merge_options(page, options)))
    if isinstance(page, Page):
        return page.select(kept)
    return Page(to_numpy(page.quads)[kept], scores=to_numpy(page.scores)[kept])


def _merge(page: Any, options: argparse.Namespace) -> Page:
    merged = quadnms.merge_quads(**merge_options(page, options), method=options.method, score=options.score)
    if not isinstance(page, Page):
        return Page(merged.quads, scores=merged.scores)
    order = np.argsort(-to_numpy(page.scores), kind="stable")
    regions, firsts = np.unique(to_numpy(merged.labels)[order], return_index=True)
    return _labelled(merged.quads, merged.scores, page, order[firsts[regions >= 0]])


def _labelled(quads: Any, scores: Any, page: Any, best: np.ndarray) -> Page:
    """Regions, each with the text of its best-scoring candidate."""
    if not isinstance(page, Page):
        return Page(quads, scores=scores)
    texts = page.texts and [page.texts[row] for row in best]
    return Page(quads, scores=scores, texts=texts, ignore=page.ignore[best], name=page.name)
