"""Cutting a large page into overlapping tiles."""

from typing import Any, NamedTuple

import numpy as np

from quadnms._core.call import Array, to_numpy
from quadnms._core.images import MAX_SIDE, check_pair, check_side, check_size
from quadnms._core.inputs import as_boxes
from quadnms._core.settings import check_output_size


class Axis(NamedTuple):
    """Tiles of one `size` start every `step` pixels, and the last ends at `length`."""

    length: int
    size: int
    step: int

    def start(self, index: int) -> int:
        return min(index * self.step, self.length - self.size)

    def index_of(self, start: int) -> int:
        return -(-start // self.step)

    @property
    def n_tiles(self) -> int:
        return self.index_of(self.length - self.size) + 1


class GridRows(np.ndarray):
    """Rows of `tile_grid`, with the two axes that made them. Selecting and pickling keep those.

    A tile's seams depend on its neighbours, which its own corners do not tell: the first tile is the same
    whatever the overlap. Arithmetic gives plain arrays. Pickles name this class and `Axis`.
    """

    axes: tuple[Axis, Axis] | None

    def __array_finalize__(self, source: Any) -> None:
        self.axes = getattr(source, "axes", None)

    def __array_wrap__(self, array: Any, *_: Any, **__: Any) -> Any:
        return np.asarray(array)[()]

    def __reduce__(self) -> Any:
        plain: Any = super().__reduce__()
        return *plain[:2], (plain[2], self.axes)

    def __setstate__(self, state: Any) -> None:
        super().__setstate__(state[0])
        self.axes = state[1]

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
    sizes, overlaps = check_size("size", size, 1), check_size("overlap", overlap, 0)
    if any(side % stride for side in sizes):
        raise ValueError(f"size must be a multiple of stride {stride}, got {size}")
    steps = [(side - shared) // stride * stride for side, shared in zip(sizes, overlaps, strict=True)]
    if min(steps) < 1:
        raise ValueError(f"overlap must be at least {stride} less than size, got {overlap} and {size}")
    lengths = lengths[0] // stride * stride, lengths[1] // stride * stride
    down, across = map(Axis, lengths, map(min, sizes, lengths), steps)
    n_tiles = down.n_tiles * across.n_tiles
    check_output_size(f"{n_tiles:,} tiles", 32 * n_tiles)
    x0, y0 = np.meshgrid(*([*map(axis.start, range(axis.n_tiles))] for axis in (across, down)))
    corners = np.stack([x0, y0, x0 + across.size, y0 + down.size], 2, dtype=np.int64)
    tiles = corners.reshape(-1, 4).view(GridRows)
    tiles.axes = down, across
    return tiles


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
