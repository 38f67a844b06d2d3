"""What the formats made of JSON share: checked parsing, and regions as objects with `points`."""

import contextlib
import json
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any

import numpy as np

from quadnms._core.outlines import Outlines, offsets_of
from quadnms.io._page import FormatError, Page, brief, plain_numbers, plain_outlines
from quadnms.io._source import Source

_KINDS = {
    list: "a list",
    dict: "an object",
    str: "a string",
    float: "a number",
    int: "a whole number",
    bool: "true or false",
}
#: PaddleOCR's key information has the last two.
_CLASS_KEYS = ("class", "label", "key_cls")


@contextlib.contextmanager
def errors_at(place: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, OverflowError) as error:
        raise FormatError(f"{place}: {error}") from None
    except RecursionError:
        raise FormatError(f"{place}: the file is nested too deeply") from None


def parse_json(text: str, *, name_line: bool = False) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, " if name_line else ""
        near = text[error.pos : error.pos + 20]
        raise ValueError(f"{place}not valid JSON at {near!r}: {error.msg.removesuffix(' at')}") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    entry = dict(pairs)
    if len(entry) < len(pairs):
        raise ValueError(f"an object repeats a key: {brief([key for key, _ in pairs])}")
    return entry


def get_field(entry: Any, key: str, kind: type, default: Any = ...) -> Any:
    if not isinstance(entry, dict):
        raise ValueError(f"expected an object with {key!r}, got {brief(entry)}")
    value = entry.get(key)
    if value is None and default is not ...:
        return default
    if kind is int and type(value) is float and value.is_integer():  # as pandas writes them
        return int(value)
    if type(value) is not kind and not (kind is float and type(value) is int):
        raise ValueError(f"{key!r} must be {_KINDS[kind]}, got {brief(value) if key in entry else 'none'}")
    return value


def get_column(regions: list[Any], key: str, kind: type) -> list[Any] | None:
    values = [get_field(region, key, kind, None) for region in regions]
    if 0 < values.count(None) < len(values):
        raise ValueError(f"region {values.index(None) + 1}: expected a {key!r} in every region or in none")
    return None if None in values or not values else values


def filled_scores(scores: list[Any], skip: Callable[..., None]) -> np.ndarray | None:
    """Labelling tools leave a model's scores on its regions, and give none to the sure ones drawn by hand."""
    if scores and scores.count(None) == len(scores):
        return None
    for row in (row for row, score in enumerate(scores, 1) if score is None):
        skip("that scores are missing, which become 1", alters=True, at=f"region {row}")
    return np.array([1 if score is None else score for score in scores], np.float64)


def filled_texts(texts: list[Any]) -> list[str] | None:
    return None if texts.count(None) == len(texts) else [text or "" for text in texts]


def first_field(entry: Any, keys: tuple[str, ...], kind: type) -> Any:
    """The value under whichever of several names for one thing the entry uses, or None."""
    return next((get_field(entry, key, kind) for key in keys if entry.get(key) is not None), None)


def get_image_size(entry: Any, height_key: str, width_key: str) -> tuple[int, int] | None:
    size = get_field(entry, height_key, float, 0), get_field(entry, width_key, float, 0)
    return size if min(size) > 0 else None


def skip_other_keys(entry: dict[str, Any], known: set[str], source: Source, unit: str = "region") -> None:
    for key in entry:
        if key not in known and entry[key] is not False and entry[key] not in (None, "", [], {}):
            source.skip(f"the key {brief(key)}", unit=unit)


def joined(parts: list[np.ndarray]) -> np.ndarray:
    """One outline that covers several: all wind the same way, and the paths between them have no area."""
    areas = [x @ np.roll(y, 1) - y @ np.roll(x, 1) for x, y in (part.T for part in parts)]
    loops = [part if area < 0 else part[::-1] for part, area in zip(parts, areas, strict=True)]
    return np.vstack([piece for loop in loops for piece in (loop, loop[0], loops[0][0])])


def read_regions(regions: Any, name: str, source: Source, others: set[str] | None = None) -> Page:
    """`others` has the further keys that the caller reads. Without it, a class is read here."""
    outlines, scores, texts, ignore = [], [], [], []
    for number, region in enumerate(regions, 1):
        with errors_at(f"region {number}"):
            outlines.append(_coordinates(get_field(region, "points", list), "points"))
            scores.append(first_field(region, ("score", "confidence"), float))
            texts.append(first_field(region, ("text", "transcription"), str))
            ignore.append(get_field(region, "ignore", bool, False))
    keys = [key for key in _CLASS_KEYS if others is None and {type(r.get(key)) for r in regions} == {str}][:1]
    known = {"points", "score", "confidence", "text", "transcription", "ignore", *(others or keys)}
    for region in regions:
        skip_other_keys(region, known, source)
    points = np.fromiter(chain.from_iterable(outlines), np.float64).reshape(-1, 2)
    return Page(
        [],
        polygons=Outlines(points, offsets_of([len(numbers) // 2 for numbers in outlines])),
        scores=filled_scores(scores, source.skip),
        texts=filled_texts(texts),
        classes=[region[keys[0]] for region in regions] if keys else None,
        ignore=ignore,
        name=name,
    )


def read_points(points: Any, key: str = "points") -> np.ndarray:
    """A (V, 2) array from [x, y] pairs, or from x, y, x, y in one list."""
    return np.array(_coordinates(points, key), np.float64).reshape(-1, 2)


def _coordinates(points: Any, key: str) -> list[float]:
    """Too few for an outline are no error: `read_source` leaves that region out. None become one point."""
    items = points if isinstance(points, list) else [points]
    pairs = all(isinstance(point, list) and len(point) == 2 for point in items)
    numbers = [value for point in items for value in point] if pairs else items
    if len(numbers) % 2 or not set(map(type, numbers)) <= {int, float}:
        raise ValueError(f"{key!r} must be 3 or more [x, y] corners, got {len(items)} items: {brief(points)}")
    return numbers or [0, 0]


def point_lists(page: Page) -> list[list[tuple[float, float]]]:
    return [list(zip(numbers[::2], numbers[1::2], strict=True)) for numbers in plain_outlines(page)]


def region_objects(page: Page, text_key: str, texts: list[str] | None) -> list[dict[str, Any]]:
    columns = {
        "points": point_lists(page),
        "score": None if page.scores is None else plain_numbers(page.scores),
        text_key: texts,
    }
    return [{key: values[row] for key, values in columns.items() if values} for row in range(len(page))]


def to_json(value: Any) -> str:
    # A file name that is not UTF-8 has lone surrogates, which only JSON's escapes can hold.
    return json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace").decode()
