"""Curved text for tests and benchmarks: the stored pictures, bands of known shape, and a count of errors."""

import functools
import json
import sys
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
import shapely

import quadnms
from tools.samples import DATA

PICTURES = ("arcs", "waves", "book", "seal_en", "seal_ring", "seal_zh")
MAPS = (*PICTURES, "plaque_curved")
#: PaddleX's settings for its OCR and its seal pipeline.
SETTINGS = {
    "ocr": {"pixel_threshold": 0.3, "score_threshold": 0.6, "unclip_ratio": 1.5},
    "seal": {"pixel_threshold": 0.2, "score_threshold": 0.6, "unclip_ratio": 0.5},
}


@functools.cache
def stored(name: str) -> dict[str, np.ndarray]:
    with np.load(DATA / "curved" / f"{name}.npz") as archive:
        return dict(archive)


def picture(name: str) -> np.ndarray:
    return cv2.imread(str(DATA / "curved" / f"{name}.jpg"))


def lines(name: str) -> list[dict[str, Any]]:
    return json.loads((DATA / "curved" / f"{name}.json").read_text(encoding="utf-8"))


def paddlex_polygons(name: str, setting: str = "ocr") -> list[np.ndarray]:
    return np.split(stored(name)[f"{setting}_points"], stored(name)[f"{setting}_offsets"][1:-1])


def shapes(outlines: Sequence[np.ndarray]) -> np.ndarray:
    return shapely.make_valid(np.array([shapely.Polygon(outline) for outline in outlines], object))


def overlaps(first: Sequence[np.ndarray], second: Sequence[np.ndarray]) -> np.ndarray:
    """The IoU of all pairs, by shapely."""
    rows, columns = shapes(first)[:, None], shapes(second)
    shared = shapely.area(shapely.intersection(rows, columns))
    return shared / (shapely.area(rows) + shapely.area(columns) - shared)


def as_points(path: np.ndarray) -> np.ndarray:
    return np.stack([path.real, path.imag], -1)


def arc(centre: complex, radius: float, start: float, stop: float) -> np.ndarray:
    """Points x + iy on a circle, between two angles in degrees clockwise from +x."""
    return centre + radius * np.exp(1j * np.radians(np.linspace(start, stop, 90)))


def band(path: np.ndarray, height: Any) -> np.ndarray:
    """The outline of text along a path of points x + iy, clockwise from its top left."""
    along = np.gradient(path, edge_order=2)
    down = 0.5j * height * along / abs(along)
    return as_points(np.concatenate([path - down, (path + down)[::-1]]))


def count_errors(name: str, outlines: Sequence[np.ndarray], texts: Sequence[str]) -> tuple[int, int]:
    """The edit distance between what was read in a picture and what was drawn, and the number of characters.

    The pieces of a line that the detector has split are joined along it. Spaces do not count.
    """
    from rapidfuzz.distance import Levenshtein

    truth = lines(name)
    pieces: list[list[tuple[float, str]]] = [[] for _ in truth]
    owners = overlaps(outlines, [line["points"] for line in truth]).argmax(1)
    for shape, text, owner in zip(shapes(outlines), texts, owners, strict=True):
        pieces[owner].append((shapely.LineString(truth[owner]["points"][:16]).project(shape.centroid), text))
    found = ["".join(text for _, text in sorted(line)).replace(" ", "") for line in pieces]
    drawn = [line["text"].replace(" ", "") for line in truth]
    return sum(map(Levenshtein.distance, found, drawn)), sum(map(len, drawn))


def before_and_after() -> np.ndarray:
    """The picture of docs/curved.md: `python -m tools.curved docs/curved.jpg`."""
    rows = []
    for name, row in (("seal_ring", 0), ("arcs", 4), ("waves", 3)):
        image = picture(name)
        found = quadnms.postprocess_db_polygons(stored(name)["prob"], image_size=image.shape[:2])[row]
        left, top, right, bottom = found.boxes[0].astype(int)
        outlined = cv2.polylines(
            image.copy(), [found.points.astype(np.int32)], True, (60, 150, 0), 2, cv2.LINE_AA
        )
        panels = [outlined[max(top - 6, 0) : bottom + 6, max(left - 6, 0) : right + 6]]
        for crops in (quadnms.crop_quads(image, found.quads), quadnms.crop_polygons(image, found)):
            panels.append(np.rint(255 * crops.images[0].transpose(1, 2, 0)).astype(np.uint8))
        high = min(220, 220 * len(panels[0]) // panels[0].shape[1]) + 16
        strip = np.full((high, 1000, 3), 255, np.uint8)
        for panel, x, room in zip(panels, (8, 248, 488), (220, 220, 504), strict=True):
            scale = min(room / panel.shape[1], 220 / len(panel), 1)
            panel = cv2.resize(panel, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            strip[(high - len(panel)) // 2 :][: len(panel), x : x + panel.shape[1]] = panel
        rows.append(strip)
    heading = np.full((28, 1000, 3), 255, np.uint8)
    for text, x in (("outline", 8), ("crop_quads", 248), ("crop_polygons", 488)):
        cv2.putText(heading, text, (x, 20), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (60, 60, 60), 1, cv2.LINE_AA)
    return np.vstack([heading, *rows])


if __name__ == "__main__":
    cv2.imwrite(sys.argv[1], before_and_after(), [cv2.IMWRITE_JPEG_QUALITY, 88])
