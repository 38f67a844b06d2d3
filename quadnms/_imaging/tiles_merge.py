"""The tiles' quads to the regions of the page."""

import numpy as np

from quadnms._core.call import Array, Call, result_dtype
from quadnms._core.checks import check_number, raises_on_invalid
from quadnms._core.coercion import scored_quads
from quadnms._core.images import MAX_SIDE
from quadnms._core.inputs import as_column, as_ids, as_quads
from quadnms._imaging.tiles import take_tiles
from quadnms._results import Merged
from quadnms._suppression.candidates import take_ids


def merge_tiles(
    quads: Array,
    scores: Array,
    tile_ids: Array,
    tiles: Array,
    *,
    iou_threshold: float = 0.3,
    groups: Array = None,
    on_invalid: str = "raise",
) -> Merged:
    """Join what a detector found in each tile: the pieces of a cut line, and the copies of a doubled one.

    Two pieces are compared only inside the zone that both of their tiles saw, so tiles must overlap. Pieces
    of one tile never link directly. It computes on the CPU, and returns tensors to their device.

    Of the looser rules under `iou_threshold`, the first joins slanted lines, which lose up to half their
    height where a detector clamps corners to its tile. The second joins words to a line of the other tile.

    Parameters
    ----------
    quads : (N, 4, 2) or (N, 8), each in its own tile's pixels
    scores : (N,)
    tile_ids : (N,) integers, each row's place in `tiles`
    tiles : (T, 4) as x0, y0, x1, y1 in the page's pixels. They need not cover the page.
    iou_threshold : float
        Pieces link when their IoU inside the zone is above this, or above half of it if neither has such a
        match in the other's tile. A piece with no match in a tile also joins one there that covers over 60%
        of it: of several, the one that covers most.
    groups : (N,) integers, such as class or page. Rows of different groups never link.
    on_invalid : "raise" or "drop"
        A row that is not finite, or lies wholly outside its tile, is a ValueError, or gets label -1.

    Returns
    -------
    Merged
        In the page's pixels, ordered by group and then by each region's lowest row. A lone piece keeps its
        corners. Several give the tightest rectangle round them, clockwise, and starting as the largest does.
        A score is the pieces' mean, weighted by area, and `counts` is their number.

    Examples
    --------
    >>> pieces = [[0, 0, 1024, 0, 1024, 20, 0, 20], [0, 0, 1004, 0, 1004, 20, 0, 20]]
    >>> line = merge_tiles(pieces, [0.9, 0.9], [0, 1], [[0, 0, 1024, 1024], [896, 0, 1920, 1024]])
    >>> line.quads.tolist(), line.labels.tolist()
    ([[[0.0, 0.0], [1900.0, 0.0], [1900.0, 20.0], [0.0, 20.0]]], [0, 0])
    """
    quads, scores, _ = scored_quads(quads, scores, None)
    quads = as_quads("quads", quads)
    call, dtype = Call("cpu", quads=quads, scores=scores, groups=groups), result_dtype(quads)
    iou_threshold, n_rows = check_number("iou_threshold", iou_threshold, 0, 1), len(quads)
    quads, scores = call.take(quads, "float64"), call.take(as_column("scores", scores, n_rows), "float64")
    tiles, tile_ids = take_tiles("tiles", tiles), call.take(as_ids("tile_ids", tile_ids, n_rows), "int64")
    groups = np.zeros(n_rows, np.int64) if groups is None else take_ids(call, "groups", groups, n_rows)

    rows = _valid_rows(quads, scores, tile_ids, tiles, strict=raises_on_invalid(on_invalid))
    rows = rows[np.argsort(groups[rows], kind="stable")]
    scores, tile_ids, groups = scores[rows], tile_ids[rows], groups[rows]
    tiles = np.ascontiguousarray(tiles, np.float64)
    quads = quads.take(rows, 0) + np.tile(tiles[:, :2], 4).take(tile_ids, 0).reshape(-1, 4, 2)
    roots, areas = call.kernels("imaging.tile_links").link(quads, tile_ids, tiles, groups, iou_threshold)
    lowest = roots == np.arange(len(roots))
    regions = (np.cumsum(lowest) - 1)[roots]
    counts = np.bincount(regions)
    weights = np.where(counts[regions] > 1, areas, 1.0)  # only a lone piece can be without area
    labels = np.full(n_rows, -1, np.int64)
    labels[rows] = regions
    return Merged(
        call.give(call.kernels("imaging.tiles").enclose(quads, regions, areas), dtype),
        call.give(np.bincount(regions, scores * weights) / np.bincount(regions, weights), dtype),
        call.give(counts, "int64"),
        call.give(groups[lowest]),
        call.give(labels),
    )


def _valid_rows(
    quads: np.ndarray, scores: np.ndarray, tile_ids: np.ndarray, tiles: np.ndarray, *, strict: bool
) -> np.ndarray:
    unknown = (tile_ids < 0) | (tile_ids >= len(tiles))
    if unknown.any():
        row = unknown.argmax()
        raise ValueError(f"tile_ids[{row}] is {tile_ids[row]}, expected a row of the {len(tiles)} tiles")
    sizes = (tiles[:, 2:] - tiles[:, :2]).T.take(tile_ids, 1)
    by_corner = np.ascontiguousarray(quads.transpose(1, 2, 0))  # NumPy is slow along short axes
    low, high = by_corner.min(0), by_corner.max(0)
    finite = ((low >= -MAX_SIDE) & (high <= MAX_SIDE)).all(0)
    valid = finite & ((high >= 0) & (low <= sizes)).all(0) & np.isfinite(scores)
    if strict and not valid.all():
        row = valid.argmin()
        problem = f"quads[{row}] is {quads[row].tolist()}, "
        if not np.isfinite(scores[row]):
            problem = f"scores[{row}] is {scores[row]}, expected a finite number"
        elif not finite[row]:
            problem += f"expected finite coordinates (within ±{MAX_SIDE:,})"
        else:
            width, height = sizes[:, row]
            problem += f"outside its {width} x {height} tile: expected the tile's pixels, not the page's"
        raise ValueError(f'{problem}. Pass on_invalid="drop" to leave such rows out')
    return np.flatnonzero(valid)
