"""Cutting a large page into overlapping tiles."""

from typing import Any

import numpy as np

from quadnms._core.call import Array, to_numpy
from quadnms._core.images import MAX_SIDE, check_pair, check_side
from quadnms._core.inputs import as_boxes
from quadnms._core.settings import check_output_size


class GridRows(np.ndarray):
    """Rows of a grid of tiles, which know the whole of it: a tile's seams depend on its neighbours.

    That lets `stitch_maps` take `tiles[4:8]` and keep no state. Arithmetic and pickling give plain arrays.
    """

    grid: np.ndarray | None

    def __array_finalize__(self, source: Any) -> None:
        self.grid = getattr(source, "grid", None)

    def __array_wrap__(self, array: Any, *_: Any, **__: Any) -> Any:
        return np.asarray(array)[()]

    def __reduce_ex__(self, protocol: Any) -> Any:
        return np.asarray(self).__reduce_ex__(protocol)

    def __repr__(self) -> str:
        return repr(np.asarray(self))


def tile_grid(
    image_size: tuple[int, int],
    size: int | tuple[int, int],
    *,
    overlap: int | tuple[int, int],
    stride: int = 1,
) -> np.ndarray:
    """Cover an image with overlapping tiles of one size, all inside it.

    The last row and column end at the image's edge, so they may overlap by more. Along an axis where the
    image is smaller than `size`, so are the tiles.

    Parameters
    ----------
    image_size : (height, width)
    size : int or (height, width)
    overlap : int or (vertical, horizontal)
        The least number of pixels that neighbours share.
    stride : int
        Make every coordinate a multiple of this, as `stitch_maps` needs of maps with that stride. Pixels past
        the image's last whole cell are left out.

    Returns
    -------
    (T, 4) int64 as x0, y0, x1, y1, row by row. A tile's pixels are `image[y0:y1, x0:x1]`.

    Examples
    --------
    >>> tile_grid((400, 1000), 400, overlap=50).tolist()
    [[0, 0, 400, 400], [350, 0, 750, 400], [600, 0, 1000, 400]]
    """
    stride = check_side("stride", stride)
    lengths = check_pair("image_size", image_size, stride)
    sizes, overlaps = _one_or_two("size", size, 1), _one_or_two("overlap", overlap, 0)
    if any(side % stride for side in sizes):
        raise ValueError(f"size must be a multiple of stride {stride}, got {size}")
    steps = [(side - shared) // stride * stride for side, shared in zip(sizes, overlaps, strict=True)]
    if min(steps) < 1:
        raise ValueError(f"overlap must be at least {stride} less than size, got {overlap} and {size}")
    lengths = lengths[0] // stride * stride, lengths[1] // stride * stride
    height, width = map(min, sizes, lengths)
    last_y, last_x = lengths[0] - height, lengths[1] - width
    ys, xs = range(0, last_y, steps[0]), range(0, last_x, steps[1])
    n_tiles = (len(ys) + 1) * (len(xs) + 1)
    check_output_size(f"{n_tiles:,} tiles", 32 * n_tiles)
    x0, y0 = np.meshgrid([*xs, last_x], [*ys, last_y])
    grid = np.stack([x0, y0, x0 + width, y0 + height], 2, dtype=np.int64).reshape(-1, 4)
    tiles = grid.copy().view(GridRows)
    tiles.grid = grid
    return tiles


def _one_or_two(name: str, value: Any, low: int) -> tuple[int, int]:
    return check_pair(name, value if np.ndim(value) else (value, value), low)


def take_tiles(name: str, tiles: Array) -> np.ndarray:
    """Require (T, 4) rectangles of whole pixels, and return them on the host as int64."""
    tiles = to_numpy(as_boxes(name, tiles))
    whole = ((tiles >= 0) & (tiles <= np.float64(MAX_SIDE)) & (tiles == np.floor(tiles))).all(1)
    valid = whole & (tiles[:, :2] < tiles[:, 2:]).all(1)
    if not valid.all():
        row = valid.argmin()
        raise ValueError(
            f"{name}[{row}] is {tiles[row].tolist()}, expected x0, y0, x1, y1 in whole pixels, with "
            "0 <= x0 < x1 and 0 <= y0 < y1"
        )
    return tiles.astype(np.int64)
