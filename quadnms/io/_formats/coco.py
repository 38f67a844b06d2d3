"""COCO's JSON: a data set, a bare list of results, or COCO-Text's objects by id."""

from typing import Any

import numpy as np

from quadnms.io import _nested
from quadnms.io._formats import json
from quadnms.io._json import (
    errors_at,
    filled_scores,
    filled_texts,
    first_field,
    get_field,
    get_image_size,
    joined,
    read_points,
    skip_other_keys,
    to_json,
)
from quadnms.io._page import Page, brief, plain_numbers, plain_outlines
from quadnms.io._source import Source
from quadnms.io._target import Target

#: COCO itself has no transcriptions. These are the keys that others give them, and the first is written.
_TEXT_KEYS = ("text", "transcription", "utf8_string")
#: COCO's, COCO-Text's two, TextOCR's, TESTR's, Ultralytics' and ABCNet's.
_OUTLINE_KEYS = ("segmentation", "mask", "polygon", "points", "polys", "poly", "bezier_pts")
_FLAG_KEYS = ("iscrowd", "ignore", "difficult")
_READ_KEYS = {*_TEXT_KEYS, *_OUTLINE_KEYS, *_FLAG_KEYS, "id", "image_id", "file_name", "category_id", "score"}
_READ_KEYS |= {"legibility", "bbox", "rbox", "area", "attributes"}
#: ABCNet's `rec` counts the printable ASCII characters. Then come an unknown one, and the padding.
_LETTERS = [*map(chr, range(32, 127)), "\ufffd", ""]
#: The weights of a cubic Bezier curve's four control points, at ten places along it.
_BEZIER = np.array(
    [[(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t * t * (1 - t), t**3] for t in np.arange(10) / 9]
)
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
        is_results = isinstance(document, list)
        annotations = document if is_results else _entries(document, "annotations", "anns")
        images, names = _named_by_results(document, source) if is_results else _catalogue(document, source)
        spelt = [entry.get("rec") for entry in annotations if isinstance(entry, dict)]
        codes = [code for rec in spelt if isinstance(rec, list) for code in rec]
        is_ascii = 96 in codes and all(type(code) is int and 0 <= code <= 96 for code in codes)
        rows: dict[str, list[tuple]] = {key: [] for key in images}
        for number, annotation in enumerate(annotations, 1):
            with errors_at(place := f"annotation {number}"):
                image = _get_id(annotation, "image_id")
                if image not in rows:
                    raise ValueError(f"no image has the id {brief(image)}")
                name = _get_id(annotation, "category_id") if "category_id" in annotation else _PLAIN
                if (
                    names
                    and name not in names
                    and not (is_results and (source.ids.categories or name == _PLAIN))
                ):
                    raise ValueError(f"no category has the id {brief(annotation.get('category_id'))}")
                labels = (*_labels(annotation, source, is_ascii=is_ascii), names.get(name, name))
                rows[image] += [(outline, *labels) for outline in _outlines(annotation, source, place)]
        pages = []
        for key, image in images.items():
            with errors_at(f"image {brief(key)}"):
                outlines, scores, texts, ignore, classes = ([row[n] for row in rows[key]] for n in range(5))
                page = Page(
                    outlines,
                    scores=filled_scores(scores, source.skip),
                    texts=filled_texts(texts),
                    ignore=ignore,
                    name=get_field(image, "file_name", str, key if is_results else ...),
                    classes=None if {*names.values(), *classes} <= {_PLAIN} else classes,
                    image_size=get_image_size(image, "height", "width"),
                )
            if not (is_results and image["file_name"]):  # Ultralytics' ids are no data set's
                (source.ids.results if is_results else source.ids.images)[page] = key
            pages.append(page)
    return pages


def _catalogue(document: Any, source: Source) -> tuple[dict[str, Any], dict[str, str]]:
    """The images, and the categories' names, by id."""
    images = _by_id(_entries(document, "images", "imgs"), "images")
    for image in images.values():
        given = {key: value for key, value in image.items() if value}
        skip_other_keys(given, {"id", "file_name", "height", "width"}, source, "page")
    categories = _by_id(get_field(document, "categories", list, []), "categories")
    names = {key: get_field(category, "name", str, key) for key, category in categories.items()}
    source.ids.categories = names | source.ids.categories
    return images, names


def _named_by_results(results: list[Any], source: Source) -> tuple[dict[str, Any], dict[str, str]]:
    """The same for results, which have only ids. Categories count from 1, unless one is 0."""
    images = {_get_id(result, "image_id"): {"file_name": result.get("file_name")} for result in results}
    first = int(all(result.get("category_id") not in (0, "0") for result in results))
    numbered = {str(number): name for number, name in enumerate(source.class_names or [], first)}
    return images, source.ids.categories or numbered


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


def _outlines(annotation: dict[str, Any], source: Source, place: str) -> list[np.ndarray]:
    key = next((key for key in _OUTLINE_KEYS if annotation.get(key) not in (None, [], [[]], "", {})), "")
    parts = annotation.get(key)
    source.skip("run-length masks, which become their boxes", isinstance(parts, (dict, str)), alters=True)
    if isinstance(parts, list):
        nested = all(isinstance(part, list) for part in parts) and set(map(len, parts)) != {2}
        found = [read_points(part, key) for part in (parts if nested else [parts])]
        if key == "bezier_pts":
            if len(found[0]) != 8:
                raise ValueError(f"'bezier_pts' must be two curves of four points, got {brief(parts)}")
            return [np.vstack(_BEZIER @ found[0].reshape(2, 4, 2))]
        outlines = [outline for outline in found if len(outline) > 2]
        if not outlines and not annotation.get("bbox"):
            return found[:1]
        source.skip("polygons of fewer than three points", len(outlines) < len(found), alters=True, at=place)
        if len(outlines) > 1 and source.whole_objects:
            return [joined(outlines)]
        source.skip("that several polygons are one object: each is a region", len(outlines) > 1, alters=True)
        if outlines:
            return outlines
    box = get_field(annotation, "bbox", list, [])
    if not box:
        return [read_points([])]
    if len(box) != 4 or not set(map(type, box)) <= {int, float} or min(box[2:]) < 0:
        raise ValueError(f"'bbox' must be x, y, width and height, got {brief(box)}")
    corners = _nested.box(box[0], box[1], box[0] + box[2], box[1] + box[3])
    # CVAT's box is upright, and then turned clockwise about its centre.
    if angle := np.radians(float(get_field(_attributes(annotation), "rotation", float, 0))):
        cos, sin, centre = np.cos(angle), np.sin(angle), corners.mean(0)
        corners = ((corners - centre) @ [[cos, sin], [-sin, cos]] + centre).round(9)
    return [corners]


def _attributes(annotation: dict[str, Any]) -> dict[str, Any]:
    """CVAT keeps here whatever its users define. Other tools have a list under this name."""
    attributes = annotation.get("attributes") or {}
    return attributes if isinstance(attributes, dict) else {"attributes": attributes}


def _labels(annotation: dict[str, Any], source: Source, *, is_ascii: bool) -> tuple[Any, str | None, bool]:
    """The score, the text, and whether it is ignored."""
    attributes, text = _attributes(annotation), first_field(annotation, _TEXT_KEYS, str)
    skip_other_keys(annotation, _READ_KEYS | {"rec"} if is_ascii else _READ_KEYS, source)
    skip_other_keys(attributes, {*_TEXT_KEYS, *_FLAG_KEYS, "rotation", "score"}, source)
    if text is None:
        text = next((str(attributes[key]) for key in _TEXT_KEYS if attributes.get(key) is not None), None)
    if text is None and is_ascii and annotation.get("rec"):
        text = "".join(_LETTERS[code] for code in get_field(annotation, "rec", list))
    flags = [annotation.get(key) for key in _FLAG_KEYS]
    if any(flag not in (None, 0, 1) for flag in flags):
        raise ValueError(f"'iscrowd', 'ignore' and 'difficult' must be 0 or 1, got {brief(flags)}")
    flags += [attributes.get(key) in (True, "true") for key in _FLAG_KEYS]
    flags += [annotation.get("legibility") == "illegible"]
    flags += [annotation.get("utf8_string") == "." and "points" in annotation]  # TextOCR's mark of the same
    return (
        get_field(annotation if "score" in annotation else attributes, "score", float, None),
        text,
        any(flags),
    )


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
