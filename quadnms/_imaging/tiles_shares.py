"""Which cells of the page's map each tile supplies. Neighbours meet in the middle of their overlap."""

import functools
import itertools
from typing import NamedTuple

import numpy as np

from quadnms._core.call import Array, to_numpy
from quadnms._core.inputs import as_boxes
from quadnms._imaging.tiles import Axis, GridRows, take_tiles

#: Where something begins and ends along one axis, in pixels.
Span = tuple[int, int]


class Shares(NamedTuple):
    #: For a tile's x0, y0, x1, y1: its rows and columns of the page's map.
    cells: dict[tuple[int, int, int, int], tuple[slice, slice]]
    #: The height and width of that map.
    page_size: tuple[int, int]


def shares_of_rows(tiles: Array, boxes: list[list[int]], stride: int) -> Shares | None:
    """For rows of `tile_grid`, at a cost that does not grow with the grid. None for any other tiles."""
    source = tiles[0] if isinstance(tiles, (list, tuple)) and tiles else tiles
    if not isinstance(source, GridRows) or source.axes is None:
        return None
    (down, across), cells = source.axes, {}
    for x0, y0, x1, y1 in boxes:
        rows, columns = _share_along(down, y0, y1, stride), _share_along(across, x0, x1, stride)
        if rows is None or columns is None:  # the row was edited
            return None
        cells[x0, y0, x1, y1] = rows, columns
    # If these lie on cells, all do.
    for row, column in (0, 0), (0, 1), (0, across.n_tiles - 1), (1, 0), (down.n_tiles - 1, 0):
        x, y = across.start(column), down.start(row)
        _check_stride("grid", row * across.n_tiles + column, [x, y, x + across.size, y + down.size], stride)
    return Shares(cells, (down.length // stride, across.length // stride))


def _share_along(axis: Axis, start: int, end: int, stride: int) -> slice | None:
    index = axis.index_of(start)
    if start != axis.start(index) or end != start + axis.size:
        return None
    first = _seam(axis.start(index - 1) + axis.size, start, stride) if start else 0
    return slice(first, _seam(end, axis.start(index + 1) if end < axis.length else end, stride))


def _seam(end: int, next_start: int, stride: int) -> int:
    return (end + next_start) // (2 * stride)


class _Content(bytes):
    """A key that is compared but not hashed, which would take many times as long."""

    __hash__ = bytes.__len__


def shares_of_grid(grid: Array, stride: int) -> Shares:
    """A loop passes the same grid each time, so it is checked and divided only once."""
    grid = to_numpy(as_boxes("grid", grid))
    return _shares_of_content(_Content(np.ascontiguousarray(grid).data), grid.dtype, stride)


@functools.lru_cache(maxsize=8)
def _shares_of_content(content: bytes, dtype: np.dtype, stride: int) -> Shares:
    boxes = take_tiles("grid", np.frombuffer(content, dtype).reshape(-1, 4)).tolist()
    return share_out("grid", boxes, stride)


def share_out(name: str, boxes: list[list[int]], stride: int) -> Shares:
    """Divide a page among all of its tiles."""
    if not boxes:
        raise ValueError(f"{name} must hold at least one tile")
    rows: dict[Span, list[Span]] = {}
    for index, box in enumerate(boxes):
        _check_stride(name, index, box, stride)
        x0, y0, x1, y1 = box
        rows.setdefault((y0, y1), []).append((x0, x1))
    height, width = max(box[3] for box in boxes), max(box[2] for box in boxes)
    shares = {}
    for (y0, y1), down in _split_axis(list(rows), height, stride, name=name, axis="y").items():
        row = f"{name} in the row from y = {y0} to {y1}"
        for (x0, x1), across in _split_axis(rows[y0, y1], width, stride, name=row, axis="x").items():
            shares[x0, y0, x1, y1] = down, across
    return Shares(shares, (height // stride, width // stride))


def _check_stride(name: str, index: int, box: list[int], stride: int) -> None:
    if any(value % stride for value in box):
        raise ValueError(
            f"{name}[{index}] is {box}, expected multiples of stride {stride}, or its cells would lie "
            f"between the page's. Use tile_grid(..., stride={stride})"
        )


def _split_axis(spans: list[Span], length: int, stride: int, *, name: str, axis: str) -> dict[Span, slice]:
    """Divide the cells along an axis among the spans that cover it, in the middle of each overlap."""
    spans = sorted(spans)
    for (_, end), (start, _) in itertools.pairwise([(0, 0), *spans, (length, length)]):
        if start > end and not any(first <= end < last for first, last in spans):
            raise ValueError(
                f"{name} leave a gap from {axis} = {end} to {start}. If they are only some of the page's "
                "tiles, pass all of them as grid="
            )
    seams = [0]
    for first, second in itertools.pairwise(spans):
        if first[0] == second[0] or first[1] >= second[1]:
            raise ValueError(f"{name} repeat or lie inside one another: {axis} spans {first} and {second}")
        seams.append(_seam(first[1], second[0], stride))
    return dict(zip(spans, map(slice, seams, [*seams[1:], length // stride]), strict=True))
