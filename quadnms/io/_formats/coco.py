"""COCO's JSON: a data set, a bare list of results, or COCO-Text's objects by id."""

from typing import Any

import numpy as np

from quadnms.io._formats import json
from quadnms.io._json import (
    box_corners,
    errors_at,
    get_field,
    get_image_size,
    read_points,
    scores_of,
    skip_other_keys,
    to_json,
)
from quadnms.io._page import Page, brief, plain_numbers, plain_outlines
from quadnms.io._source import Source
from quadnms.io._target import Target

#: COCO itself has no transcriptions. These are the keys that others give them, and the first is written.
_TEXT_KEYS = ("text", "transcription", "utf8_string")
_READ_KEYS = {*_TEXT_KEYS, "id", "image_id", "category_id", "score", "iscrowd", "ignore", "legibility"}
_READ_KEYS |= {"segmentation", "mask", "points", "bbox", "area"}
#: The category of regions that have no class.
_PLAIN = "text"


def recognise(source: Source) -> bool:
    if json.has_keys(source, "images", "annotations") or json.has_keys(source, "imgs", "anns"):
        return True
    results = json.recognise(source) and source.parsed(json.parse)
    first = results[0] if isinstance(results, list) and results else None
    return isinstance(first, dict) and "image_id" in first and "points" not in first


def read(source: Source) -> list[Page]:
    document = source.parsed(json.parse)
    with errors_at(source.path):
        if isinstance(document, list):  # results know their images by id alone
            ids = dict.fromkeys(_get_id(result, "image_id") for result in document)
            document = {"images": [{"id": name, "file_name": name} for name in ids], "annotations": document}
        images = _by_id(_entries(document, "images", "imgs"), "images")
        categories = _by_id(get_field(document, "categories", list, []), "categories")
        names = {key: get_field(category, "name", str, key) for key, category in categories.items()}
        regions: dict[str, list[tuple[dict[str, Any], np.ndarray]]] = {key: [] for key in images}
        for number, annotation in enumerate(_entries(document, "annotations", "anns"), 1):
            with errors_at(f"annotation {number}"):
                image = _get_id(annotation, "image_id")
                if image not in regions:
                    raise ValueError(f"no image has the id {brief(image)}")
                if names and _get_id(annotation, "category_id") not in names:
                    raise ValueError(f"no category has the id {brief(annotation['category_id'])}")
                regions[image] += [(annotation, outline) for outline in _outlines(annotation, source)]
                skip_other_keys(annotation, _READ_KEYS, source)
        pages = []
        for key, image in images.items():
            with errors_at(f"image {brief(key)}"):
                pages.append(_read_page(image, regions[key], names, source))
    return pages


def _entries(document: Any, key: str, short_key: str) -> list[Any]:
    if isinstance(document, dict) and short_key in document:
        return list(get_field(document, short_key, dict).values())
    return get_field(document, key, list)


def _get_id(entry: Any, key: str) -> str:
    """An id is a number or a string, and tools mix the two."""
    value = entry.get(key) if isinstance(entry, dict) else None
    return value if isinstance(value, str) else str(get_field(entry, key, int))


def _by_id(entries: list[Any], what: str) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for entry in entries:
        if found.setdefault(_get_id(entry, "id"), entry) is not entry:
            raise ValueError(f"two {what} have the id {brief(entry['id'])}")
    return found


def _outlines(annotation: dict[str, Any], source: Source) -> list[np.ndarray]:
    key = next((key for key in ("segmentation", "mask", "points") if annotation.get(key)), "")
    parts = annotation.get(key)
    if isinstance(parts, list) and any(part != [] for part in parts):
        if not all(isinstance(part, list) and len(part) != 2 for part in parts):
            parts = [parts]
        source.skip("that several polygons are one object: each is a region", len(parts) > 1, alters=True)
        return [read_points(part, key=key) for part in parts]
    source.skip("run-length masks, which become their boxes", isinstance(parts, (dict, str)), alters=True)
    box = get_field(annotation, "bbox", list)
    if len(box) != 4 or not set(map(type, box)) <= {int, float} or min(box[2:]) < 0:
        raise ValueError(f"'bbox' must be x, y, width and height, got {brief(box)}")
    return [box_corners(box[0], box[1], box[0] + box[2], box[1] + box[3])]


def _read_page(
    image: dict[str, Any],
    regions: list[tuple[dict[str, Any], np.ndarray]],
    names: dict[str, str],
    source: Source,
) -> Page:
    annotations = [annotation for annotation, _ in regions]
    texts = [
        next((get_field(entry, key, str) for key in _TEXT_KEYS if entry.get(key) is not None), None)
        for entry in annotations
    ]
    ids = [_get_id(entry, "category_id") if "category_id" in entry else _PLAIN for entry in annotations]
    classes = [names.get(key, key) for key in ids]
    return Page(
        [outline for _, outline in regions],
        scores=scores_of(annotations, source),
        texts=None if texts.count(None) == len(texts) else [text or "" for text in texts],
        ignore=list(map(_is_ignored, annotations)),
        name=get_field(image, "file_name", str),
        classes=None if {*names.values(), *classes} <= {_PLAIN} else classes,
        image_size=get_image_size(image, "height", "width"),
    )


def _is_ignored(annotation: dict[str, Any]) -> bool:
    flags = [annotation.get(key) for key in ("iscrowd", "ignore")]
    if any(flag not in (None, 0, 1) for flag in flags):
        raise ValueError(f"'iscrowd' and 'ignore' must be 0 or 1, got {brief(flags)}")
    return any(flags) or annotation.get("legibility") == "illegible"


def dump(pages: list[Page], target: Target) -> str:
    classes = [page.classes or [_PLAIN] * len(page) for page in pages]
    names = dict.fromkeys([*(target.class_names or []), *sorted({name for own in classes for name in own})])
    category_ids = {name: number for number, name in enumerate(names or [_PLAIN], 1)}
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    for image_id, (page, own) in enumerate(zip(pages, classes, strict=True), 1):
        height, width = target.image_size(page)
        images.append({"id": image_id, "file_name": page.name, "width": width, "height": height})
        columns = {"text": page.texts, "score": None if page.scores is None else plain_numbers(page.scores)}
        for row, numbers in enumerate(plain_outlines(page)):
            annotations.append(
                {"id": len(annotations) + 1, "image_id": image_id, "category_id": category_ids[own[row]]}
                | _geometry(numbers)
                | {"iscrowd": int(page.ignore[row])}
                | {key: values[row] for key, values in columns.items() if values}
            )
    categories = [{"id": number, "name": name} for name, number in category_ids.items()]
    lists = {"images": images, "categories": categories, "annotations": annotations}
    bodies = {key: ",".join(f"\n  {to_json(entry)}" for entry in entries) for key, entries in lists.items()}
    # pycocotools needs "info" to load results against a data set.
    return '{"info": {}, ' + ", ".join(f'"{key}": [{body}\n]' for key, body in bodies.items()) + "}\n"


def _geometry(numbers: list[int | float]) -> dict[str, Any]:
    points = np.array(numbers, np.float64).reshape(-1, 2)
    x, y = (points - points.min(0)).T
    area = abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2
    *box, area = plain_numbers(np.array([*points.min(0), x.max(), y.max(), area]))
    return {"segmentation": [numbers], "bbox": box, "area": area}
