"""What the formats made of JSON share: checked parsing, and regions as objects with `points`."""

import contextlib
import json
from collections.abc import Iterator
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


@contextlib.contextmanager
def errors_at(place: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, OverflowError) as error:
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


def scores_of(regions: list[Any], source: Source) -> np.ndarray | None:
    """Labelling tools leave a model's scores on its regions, and give none to those drawn beside them."""
    scores = [get_field(region, "score", float, None) for region in regions]
    if None not in scores:
        return np.array(scores, np.float64)
    source.skip("scores that some regions lack", len(scores) - scores.count(None))
    return None


def get_image_size(entry: Any, height_key: str, width_key: str) -> tuple[int, int] | None:
    size = get_field(entry, height_key, float, 0), get_field(entry, width_key, float, 0)
    return size if min(size) > 0 else None


def skip_other_keys(region: dict[str, Any], known: set[str], source: Source) -> None:
    for key, value in region.items():
        if key not in known and value is not False and value not in (None, "", [], {}):
            source.skip(f"the key {brief(key)}")


def box_corners(left: float, top: float, right: float, bottom: float) -> np.ndarray:
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]], np.float64)


def read_regions(regions: list[Any], name: str) -> Page:
    outlines, scores, texts, ignore = [], [], [], []
    for number, region in enumerate(regions, 1):
        with errors_at(f"region {number}"):
            outlines.append(_coordinates(get_field(region, "points", list), "points", 3))
            scores.append(get_field(region, "score" if "score" in region else "confidence", float, None))
            if (scores[-1] is None) != (scores[0] is None):
                raise ValueError("expected a 'score' in every region or in none")
            texts.append(get_field(region, "text" if "text" in region else "transcription", str, None))
            ignore.append(get_field(region, "ignore", bool, False))
    points = np.fromiter(chain.from_iterable(outlines), np.float64).reshape(-1, 2)
    return Page(
        [],
        polygons=Outlines(points, offsets_of([len(numbers) // 2 for numbers in outlines])),
        scores=None if None in scores else np.array(scores, np.float64),
        texts=None if texts.count(None) == len(texts) else [text or "" for text in texts],
        ignore=ignore,
        name=name,
    )


def read_points(points: Any, *, key: str = "points", least: int = 3) -> np.ndarray:
    """A (V, 2) array from [x, y] pairs, or from x, y, x, y in one list."""
    return np.array(_coordinates(points, key, least), np.float64).reshape(-1, 2)


def _coordinates(points: Any, key: str, least: int) -> list[float]:
    items = points if isinstance(points, list) else [points]
    pairs = all(isinstance(point, list) and len(point) == 2 for point in items)
    numbers = [value for point in items for value in point] if pairs else items
    if len(numbers) < 2 * least or len(numbers) % 2 or not set(map(type, numbers)) <= {int, float}:
        raise ValueError(
            f"{key!r} must be {least} or more [x, y] corners, got {len(items)} items: {brief(points)}"
        )
    return numbers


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
