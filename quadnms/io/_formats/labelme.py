"""labelme's JSON: one image's shapes, each with a label."""

from typing import Any

import numpy as np

from quadnms.io._formats import json
from quadnms.io._json import (
    box_corners,
    errors_at,
    get_field,
    get_image_size,
    read_points,
    region_objects,
    scores_of,
    skip_other_keys,
    to_json,
)
from quadnms.io._page import Page, brief
from quadnms.io._source import Source
from quadnms.io._target import Target

#: labelme warns of a file whose major version is not its own, and has kept this layout since.
_VERSION = "5.0.1"
_WITHOUT_OUTLINE = ("point", "points", "line", "linestrip", "mask")
_READ_KEYS = {"label", "points", "shape_type", "flags", "score"}
_POINTS_IN_CIRCLE = 64


def recognise(source: Source) -> bool:
    return json.has_keys(source, "shapes")


def read(source: Source) -> list[Page]:
    document = source.parsed(json.parse)
    with errors_at(source.path):
        shapes, outlines, labels, notes, ignore = [], [], [], [], []
        for number, shape in enumerate(get_field(document, "shapes", list), 1):
            with errors_at(f"shape {number}"):
                kind = get_field(shape, "shape_type", str, "polygon")
                if kind in _WITHOUT_OUTLINE:
                    source.skip(f"shapes of the type {kind}", unit="shape", alters=True)
                    continue
                shapes.append(shape)
                outlines.append(_outline(kind, get_field(shape, "points", list)))
                labels.append(get_field(shape, "label", str))
                notes.append(get_field(shape, "description", str, ""))
                flags = get_field(shape, "flags", dict, {})
                ignore.append(get_field(flags, "ignore", bool, False))
                skip_other_keys(flags, {"ignore"}, source)
        # X-AnyLabeling labels every shape "text", and keeps the transcription as its description.
        described = set(labels) == {"text"} and any(notes)
        for shape in shapes:
            skip_other_keys(shape, _READ_KEYS | {"description"} if described else _READ_KEYS, source)
        source.skip("the embedded image", bool(document.get("imageData")), unit="page")
        page = Page(
            outlines,
            scores=scores_of(shapes, source),
            texts=notes if described else labels,
            ignore=ignore,
            name=get_field(document, "imagePath", str, ""),
            image_size=get_image_size(document, "imageHeight", "imageWidth"),
        )
    return [page]


def _outline(kind: str, points: list[Any]) -> np.ndarray:
    if kind in ("rectangle", "circle") and len(points) == 2:
        pair = read_points(points, least=2)
        if kind == "rectangle":
            return box_corners(*pair.min(0), *pair.max(0))
        angles = np.linspace(0, 2 * np.pi, _POINTS_IN_CIRCLE, endpoint=False)
        return pair[0] + np.hypot(*(pair[1] - pair[0])) * np.column_stack([np.cos(angles), np.sin(angles)])
    if kind not in ("polygon", "rectangle", "oriented_rectangle", "rotation"):
        raise ValueError(f"expected a polygon, a rectangle or a circle, got the type {brief(kind)}")
    return read_points(points)


def dump(pages: list[Page], target: Target) -> str:
    (page,) = pages
    height, width = target.image_size(page)
    target.lose("classes beside texts", len(page) if page.texts and page.classes else 0)
    regions = region_objects(page, "label", page.texts or page.classes or ["text"] * len(page))
    shapes = [
        region | {"group_id": None, "shape_type": "polygon", "flags": {"ignore": True} if ignored else {}}
        for region, ignored in zip(regions, page.ignore, strict=True)
    ]
    body = ",".join(f"\n  {to_json(shape)}" for shape in shapes)
    return (
        f'{{"version": "{_VERSION}", "flags": {{}}, "shapes": [{body}\n], "imagePath": {to_json(page.name)}, '
        f'"imageData": null, "imageHeight": {height}, "imageWidth": {width}}}\n'
    )
