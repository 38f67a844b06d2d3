"""Input for tests and benchmarks: the stored pages, and seeded shapes that are hard to get right."""

import functools
from pathlib import Path
from typing import Any

import numpy as np

DATA = Path(__file__).parents[1] / "data"
PAGES = ("page_skewed", "page_rotated", "page_small_print", "journal", "receipt", "poster")


@functools.cache
def stored(page: str) -> dict[str, np.ndarray]:
    with np.load(DATA / "east" / f"{page}.npz") as archive:
        return dict(archive)


def candidates(page: str) -> tuple[np.ndarray, np.ndarray]:
    """A page's float32 quads and scores, in row-major order."""
    from quadnms import reference  # which needs shapely, and `stored` must not

    found = reference.decode_rbox(stored(page)["score"], stored(page)["geometry"])
    return found.quads.astype(np.float32), found.scores.astype(np.float32)


def rectangles(x: Any, y: Any, width: Any, height: Any, angle: Any = 0.0) -> np.ndarray:
    """(N, 4, 2) float64 rectangles from centres, sizes and clockwise radians, each a number or an array."""
    x, y, width, height, angle = (np.reshape(value, (-1, 1)) for value in (x, y, width, height, angle))
    upright = width * np.array([-0.5, 0.5, 0.5, -0.5]) + 1j * height * np.array([-0.5, -0.5, 0.5, 0.5])
    corners = x + 1j * y + upright * np.exp(1j * angle)
    return np.stack([corners.real, corners.imag], 2)


def upright(quads: np.ndarray) -> np.ndarray:
    """The enclosing (N, 4) boxes."""
    return np.hstack([quads.min(1), quads.max(1)])


def reorder_corners(quads: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The same quads, each from a random first corner and in a random winding."""
    orders = (rng.integers(4, size=(len(quads), 1)) + rng.choice([-1, 1], (len(quads), 1)) * np.arange(4)) % 4
    return np.take_along_axis(quads, orders[:, :, None], 1)


def random_boxes(n_boxes: int, seed: int = 0, side: float = 1000) -> tuple[np.ndarray, np.ndarray]:
    """Upright boxes of 10 to 100 pixels on a square, and scores, in float32."""
    rng = np.random.default_rng(seed)
    start = rng.uniform(0, side, (n_boxes, 2))
    boxes = np.hstack([start, start + rng.uniform(10, 100, (n_boxes, 2))])
    return boxes.astype(np.float32), rng.random(n_boxes, np.float32)


HARD_KINDS = ("any", "grid", "near_equal", "along_axis", "thin", "nested", "far", "tiny", "huge")


def hard_quads(kind: str, n_sets: int, size: int, rng: np.random.Generator) -> np.ndarray:
    """(n_sets, size, 4, 2) float32 quads. Those of one set are likely to overlap."""
    shape = (n_sets, size)

    def shared(low: float, high: float) -> np.ndarray:
        return np.repeat(rng.uniform(low, high, n_sets), size)

    def own(low: float, high: float) -> np.ndarray:
        return rng.uniform(low, high, n_sets * size)

    x, y, angle = shared(0, 2000), shared(0, 2000), shared(-np.pi, np.pi)
    if kind == "any":  # convex, concave and crossed
        quads = rng.uniform(0, 100, (*shape, 4, 2))
    elif kind == "grid":  # shared edges, repeated and collinear corners, exact ties
        quads = rng.integers(0, 5, (*shape, 4, 2)).astype(np.float64)
    elif kind == "near_equal":
        quads = rectangles(x, y, shared(5, 600), shared(5, 40), angle)
        quads += rng.normal(size=quads.shape) * 10 ** shared(-6, 0.5)[:, None, None]
    elif kind == "along_axis":
        move = own(-100, 100)
        quads = rectangles(x + move * np.cos(angle), y + move * np.sin(angle), shared(50, 600), 20, angle)
    elif kind == "thin":
        length = 10 ** shared(2, 4)
        quads = rectangles(x + own(-1, 1), y + own(-1, 1), length, own(0.5, 2), angle + own(-1, 1) / length)
    elif kind == "nested":
        side = 10 ** own(-1, 3.5)
        quads = rectangles(x + own(-1, 1), y + own(-1, 1), side, side * own(0.2, 1), own(-3, 3))
    else:
        quads = rectangles(own(0, 60), own(0, 30), own(20, 80), own(10, 30), angle + own(-0.3, 0.3))
        quads = {"far": quads + 1e6, "tiny": quads * 1e-25, "huge": quads * 1e25}[kind]
    return reorder_corners(quads.reshape(-1, 4, 2), rng).reshape(*shape, 4, 2).astype(np.float32)
