"""labelme's JSON: one image's shapes, each with a label."""

from typing import Any

import numpy as np

from quadnms.io import _nested
from quadnms.io._classes import as_classes
from quadnms.io._formats import json
from quadnms.io._json import (
    errors_at,
    filled_scores,
    get_field,
    get_image_size,
    joined,
    read_points,
    region_objects,
    skip_other_keys,
    to_json,
)
from quadnms.io._page import Page, brief
from quadnms.io._source import Source
from quadnms.io._target import Target

#: labelme warns of a file whose major version is not its own, and has kept this layout since.
_VERSION = "5.0.1"
_WITHOUT_OUTLINE = ("point", "points", "line", "linestrip", "mask", "cuboid")
_OUTLINES = ("polygon", "rectangle", "oriented_rectangle", "rotation", "quadrilateral")
_READ_KEYS = {"label", "points", "shape_type", "flags", "score", "difficult", "direction"}
_POINTS_IN_CIRCLE = 64


def recognise(source: Source) -> bool:
    return json.has_keys(source, "shapes")


def read(source: Source) -> list[Page]:
    document = source.parsed(json.parse)
    with errors_at(source.path):
        shapes = get_field(document, "shapes", list)
        objects: dict[Any, list[tuple]] = {}
        for number, shape in enumerate(shapes, 1):
            with errors_at(place := f"shape {number}"):
                kind = get_field(shape, "shape_type", str, "polygon")
                if kind in _WITHOUT_OUTLINE:
                    source.skip(f"shapes of the type {kind}", unit="shape", alters=True, at=place)
                    continue
                flags = get_field(shape, "flags", dict, {})
                skip_other_keys(flags, {"ignore"}, source)
                ignored = get_field(flags, "ignore", bool, False) or get_field(
                    shape, "difficult", bool, False
                )
                label, note = get_field(shape, "label", str), get_field(shape, "description", str, "")
                score, outline = get_field(shape, "score", float, None), _outline(kind, shape)
                # Shapes with one label and one group are parts of one object.
                grouped = source.whole_objects and shape.get("group_id") is not None and len(outline) > 2
                key = (label, note, shape["group_id"]) if grouped else number
                objects.setdefault(key, []).append((outline, label, note, score, ignored))
        labels, notes, scores, ignore = ([own[0][n] for own in objects.values()] for n in range(1, 5))
        # In X-AnyLabeling, which alone has `difficult`, a label is a class and a description the text.
        are_classes = set(labels) == {"text"} or any("difficult" in shape for shape in shapes)
        described = are_classes and any(notes)
        texts = notes if described else None if document.get("labels") == "classes" else labels
        source.labels_in_doubt = texts is labels and not are_classes and bool(labels)
        for shape in shapes:
            skip_other_keys(shape, _READ_KEYS | {"description"} if described else _READ_KEYS, source)
        skip_other_keys(get_field(document, "flags", dict, {}), set(), source, "page")
        source.skip("the embedded image", bool(document.get("imageData")), unit="page")
        page = Page(
            [joined([part[0] for part in own]) if own[1:] else own[0][0] for own in objects.values()],
            scores=filled_scores(scores, source.skip),
            texts=texts,
            classes=None if source.labels_in_doubt else as_classes(labels),
            ignore=ignore,
            name=get_field(document, "imagePath", str, ""),
            image_size=get_image_size(document, "imageHeight", "imageWidth"),
        )
    return [page]


def _outline(kind: str, shape: Any) -> np.ndarray:
    points = read_points(get_field(shape, "points", list))
    if kind == "rectangle" and len(points) == 2:
        return _nested.bounds(points)
    if kind == "circle" and len(points) == 2:
        angles = np.linspace(0, 2 * np.pi, _POINTS_IN_CIRCLE, endpoint=False)
        return points[0] + np.hypot(*(points[1] - points[0])) * np.c_[np.cos(angles), np.sin(angles)]
    if kind not in _OUTLINES and len(points) > 1:
        raise ValueError(f"expected a polygon, a rectangle or a circle, got the type {brief(kind)}")
    return points


def dump(pages: list[Page], target: Target) -> str:
    (page,) = pages
    height, width = target.image_size(page)
    regions = region_objects(page, "label", page.classes or page.texts or ["text"] * len(page))
    if page.classes and page.texts:  # as X-AnyLabeling has them. labelme shows a description too
        texts = [""] * len(page) if page.texts == page.classes else page.texts
        for region, text, ignored in zip(regions, texts, page.ignore.tolist(), strict=True):
            region |= {"description": text, "difficult": ignored}
    shapes = [
        region | {"group_id": None, "shape_type": "polygon", "flags": {"ignore": True} if ignored else {}}
        for region, ignored in zip(regions, page.ignore, strict=True)
    ]
    body = ",".join(f"\n  {to_json(shape)}" for shape in shapes)
    mark = (
        ', "labels": "classes"' if page.classes and not any(page.texts or []) else ""
    )  # labelme keeps unknown keys
    return (
        f'{{"version": "{_VERSION}", "flags": {{}}, "shapes": [{body}\n], "imagePath": {to_json(page.name)}, '
        f'"imageData": null, "imageHeight": {height}, "imageWidth": {width}{mark}}}\n'
    )
