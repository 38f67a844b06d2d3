"""The tiles' maps to one map of the page."""

import math

import numpy as np

from quadnms._core.call import Array, as_array, dtype_name, is_tensor
from quadnms._core.images import check_side
from quadnms._core.settings import check_output_size
from quadnms._imaging.tiles import take_tiles
from quadnms._imaging.tiles_shares import share_out, shares_of_grid, shares_of_rows


def stitch_maps(
    maps: Array, tiles: Array, *, stride: int = 1, out: Array = None, grid: Array = None
) -> Array:
    """Join the maps that a network made of a page's tiles into one map of the page.

    Neighbours meet in the middle of their overlap, so each cell is copied from the tile that saw most round
    it, and nothing is blended. That suits DB's and CRAFT's maps, and EAST's geometry too, which is relative
    to its cell. Tensors stay on their device.

    Parameters
    ----------
    maps : (T, h, w), (T, C, h, w) or (T, h, w, C), or a list of T maps, which may differ in size
    tiles : (T, 4) as x0, y0, x1, y1, in any order
        The page's tiles lie in rows, and cover it from (0, 0) without a gap.
    stride : int
        Pixels for each cell of a map. Every coordinate of a tile is a multiple of it: see `tile_grid`.
    out : the page's map, optional
        Write into this. Each tile fills only its own share, so a page can come a few tiles at a time, in any
        order and from several workers, with the same result as all at once.
    grid : (G, 4), optional
        All of the page's tiles, where `tiles` are only some. With `out`, rows selected from the array that
        `tile_grid` returned need none, even in another process. Without `out`, the other tiles' shares are 0.

    Returns
    -------
    `out`, or a new map with the dtype and the axes of one tile's, H / stride by W / stride.

    Examples
    --------
    >>> stitch_maps([[[1, 1, 1, 1]], [[2, 2, 2, 2]]], [[0, 0, 4, 1], [2, 0, 6, 1]]).tolist()
    [[1, 1, 1, 2, 2, 2]]
    """
    stride = check_side("stride", stride)
    boxes = take_tiles("tiles", tiles).tolist()
    if grid is not None:
        shares, page_size = shares_of_grid(grid, stride)
    else:
        known = None if out is None else shares_of_rows(tiles, boxes, stride)
        shares, page_size = known or share_out("tiles", boxes, stride)
    for index, box in enumerate(boxes):
        if tuple(box) not in shares:
            raise ValueError(f"tiles[{index}] is {box}, which is not in grid")

    planes = _take_maps(maps, len(boxes))
    if not planes:
        if out is None:
            raise ValueError("maps must hold at least one tile's map, unless out is given")
        return out
    before, after = _channel_axes(planes, boxes, stride)
    out = _take_out(out, (*before, *page_size, *after), planes[0])
    channels = (slice(None),) * len(before)
    for plane, box in zip(planes, boxes, strict=True):
        rows, columns = shares[tuple(box)]
        x, y = box[0] // stride, box[1] // stride
        inside = slice(rows.start - y, rows.stop - y), slice(columns.start - x, columns.stop - x)
        out[(*channels, rows, columns)] = plane[(*channels, *inside)]
    return out


def _take_maps(maps: Array, n_tiles: int) -> list[Array]:
    if not isinstance(maps, (list, tuple)):
        maps = as_array("maps", maps)
        if maps.ndim not in (3, 4):
            raise ValueError(f"maps must have shape (T, h, w) or (T, C, h, w), got {tuple(maps.shape)}")
    if len(maps) != n_tiles:
        raise ValueError(f"maps must hold one map for each of the {n_tiles} tiles, got {len(maps)}")
    planes = [as_array(f"maps[{index}]", plane) for index, plane in enumerate(maps)]
    kinds = {f"{_place(plane)} of {dtype_name(plane)}" for plane in planes}
    if len(kinds) > 1:
        raise TypeError(f"maps must all be of one kind, got {' and '.join(sorted(kinds))}")
    return planes


def _channel_axes(planes: list[Array], boxes: list[list[int]], stride: int) -> tuple[tuple, tuple]:
    """Check each map's size against its tile's, and return the axes before and after the rows and columns."""
    sizes = [((y1 - y0) // stride, (x1 - x0) // stride) for x0, y0, x1, y1 in boxes]
    first = tuple(planes[0].shape)
    channels_last = len(first) == 3 and first[1:] != sizes[0] and first[:2] == sizes[0]
    before, after = ((), first[2:]) if channels_last else (first[-3:-2], ())
    for index, (plane, size) in enumerate(zip(planes, sizes, strict=True)):
        if tuple(plane.shape) != (*before, *size, *after):
            raise ValueError(
                f"maps[{index}] has shape {tuple(plane.shape)}, expected {(*before, *size, *after)} for the "
                f"tile {boxes[index]} at stride {stride}. Pass the network's stride, and cut off any padding"
            )
    return before, after


def _take_out(out: Array, shape: tuple[int, ...], plane: Array) -> Array:
    if out is None:
        check_output_size(f"a map of shape {shape}", math.prod(shape) * plane.itemsize)
        return plane.new_zeros(shape) if is_tensor(plane) else np.zeros(shape, plane.dtype)
    if _place(out) != _place(plane):
        raise TypeError(f"out must be {_place(plane)}, as maps are, got {_place(out)}")
    if tuple(out.shape) != shape:
        raise ValueError(
            f"out must have shape {shape} for these tiles and maps, got {tuple(out.shape)}. If they are only "
            "some of the page's tiles, pass all of them as grid="
        )
    if "float" in dtype_name(plane) and "float" not in dtype_name(out):
        raise TypeError(f"out must hold floats, as maps do, got dtype {dtype_name(out)}")
    if isinstance(out, np.ndarray) and not out.flags.writeable:
        raise ValueError("out must be writable, got a read-only array")
    return out


def _place(array: Array) -> str:
    if is_tensor(array):
        return f"a tensor on {array.device}"
    return "a NumPy array" if isinstance(array, np.ndarray) else type(array).__name__
