"""Tiled pages for tests and benchmarks: the stored ones, and seeded lines cut by a grid."""

from typing import NamedTuple

import numpy as np
import shapely

from tools.samples import DATA, rectangles

TILED_PAGES = ("page_skewed", "page_small_print")


class Pieces(NamedTuple):
    """The arguments of `merge_tiles`."""

    quads: np.ndarray
    scores: np.ndarray
    tile_ids: np.ndarray
    tiles: np.ndarray


def stored_pieces(page: str) -> tuple[Pieces, np.ndarray]:
    """What the detector found in a page's tiles, and in the untiled page."""
    with np.load(DATA / "tiles" / f"{page}.npz") as archive:
        return Pieces(*(archive[name] for name in Pieces._fields)), archive["whole_quads"]


def ruled_lines(side: int, degrees: float, seed: int = 0) -> np.ndarray:
    """Close lines of text, 24 pixels high and 40 to 900 long, that fill a square page."""
    rng = np.random.default_rng(seed)
    lengths = rng.uniform(40, 900, (side // 20, side // 200))
    along = np.cumsum(lengths + 30, 1) - lengths / 2 - 0.75 * side
    across = 30.0 * np.arange(len(lengths))[:, None] - 0.75 * side
    centres = (along + 1j * across) * np.exp(1j * np.radians(degrees)) + (1 + 1j) * side / 2
    lines = rectangles(centres.real, centres.imag, lengths, 24, np.radians(degrees))
    return lines[((lines >= 0) & (lines <= side)).all((1, 2))]


def cut_lines(lines: np.ndarray, tiles: np.ndarray, *, clamp: bool) -> tuple[Pieces, np.ndarray]:
    """Box what each tile shows of each line, give or take half a pixel. Also returns each piece's line.

    With `clamp`, corners are then moved inside the tile, as DB's post-processing moves them.
    """
    tiles, polygons, rng = np.asarray(tiles), shapely.polygons(lines), np.random.default_rng(0)
    windows = shapely.box(*tiles.T)
    tile_ids, line_ids = shapely.STRtree(polygons).query(windows, "intersects")
    parts = shapely.intersection(windows[tile_ids], polygons[line_ids])
    seen = shapely.area(parts) > 100
    tile_ids, line_ids = tile_ids[seen], line_ids[seen]
    quads = shapely.get_coordinates(shapely.oriented_envelope(parts[seen])).reshape(-1, 5, 2)[:, :4]
    quads = quads - tiles[tile_ids, None, :2] + rng.uniform(-0.5, 0.5, quads.shape)
    if clamp:
        quads = quads.clip(0, (tiles[:, 2:] - tiles[:, :2])[tile_ids, None])
    return Pieces(quads, rng.uniform(0.5, 1, len(quads)), tile_ids, tiles), line_ids
