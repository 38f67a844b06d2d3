"""The one way in for a set of polygons, in whichever form the caller holds it."""

import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from quadnms._core.call import Array, Call, as_array, dtype_name, is_tensor, to_numpy
from quadnms._core.checks import raises_on_invalid
from quadnms._core.contracts import LARGEST_COORDINATE
from quadnms._core.dlpack import unwrapped
from quadnms._core.regions import Regions, shapes_of

#: A point of a polygon, and of one of OpenCV's contours.
POINT_SHAPES = ((2,), (1, 2))
_FORMS = "a Polygons, a list of (V, 2) arrays or a (K, V, 2) array"


class Outlines(NamedTuple):
    """K checked polygons. Polygon k is `points[offsets[k] : offsets[k + 1]]`, and has at least one point."""

    points: Array  # (V, 2), in the caller's kind of array and dtype
    offsets: np.ndarray  # (K + 1,) int64 from 0 to V, contiguous and always on the host

    @property
    def n_polygons(self) -> int:
        return len(self.offsets) - 1

    def on_host(self) -> "Outlines":
        """What the CPU kernels take: contiguous float64, which may be the caller's own memory."""
        return Outlines(Call("cpu").take(self.points, "float64"), self.offsets)

    def select(self, rows: np.ndarray) -> "Outlines":
        """Copy out the polygons at these indices, none of which is negative."""
        starts = self.offsets[rows]
        sizes = self.offsets[rows + 1] - starts
        offsets = offsets_of(sizes)
        return Outlines(
            self.points[np.repeat(starts - offsets[:-1], sizes) + np.arange(offsets[-1])], offsets
        )

    def split(self) -> list[Array]:
        """Each polygon as a (V, 2) view."""
        offsets = self.offsets.tolist()
        return [self.points[offsets[row] : offsets[row + 1]] for row in range(self.n_polygons)]

    def boxes(self) -> np.ndarray:
        """(K, 4) the upright box around each polygon, on the host."""
        points, starts = to_numpy(self.points), self.offsets[:-1]
        return np.hstack([np.minimum.reduceat(points, starts), np.maximum.reduceat(points, starts)])

    def edges(self) -> np.ndarray:
        """(V, 2) the step from each point to the next of its polygon, for points on the host."""
        following = np.roll(self.points, -1, 0)
        following[self.offsets[1:] - 1] = self.points[self.offsets[:-1]]
        return following - self.points

    def areas(self) -> np.ndarray:
        """(K,) by the shoelace formula, for points on the host. Loops that cross over count against it."""
        starts, (dx, dy) = self.offsets[:-1], self.edges().T
        x, y = (self.points - np.repeat(self.points[starts], np.diff(self.offsets), 0)).T
        return abs(np.add.reduceat(x * dy - y * dx, starts)) / 2

    def finite_rows(self, name: str, on_invalid: str) -> np.ndarray:
        """The rows whose coordinates are all finite. Any other is an error, unless it is to be dropped."""
        points = to_numpy(self.points)
        invalid = np.flatnonzero(~(abs(points) <= np.float64(LARGEST_COORDINATE))) // 2
        rows = np.searchsorted(self.offsets, invalid, "right") - 1
        if raises_on_invalid(on_invalid) and len(rows):
            raise ValueError(
                f"{name} must be finite, got the point {points[invalid[0]].tolist()} in row {rows[0]}. "
                'on_invalid="drop" leaves it out'
            )
        return np.delete(np.arange(self.n_polygons), rows)


def offsets_of(sizes: Sequence[int] | np.ndarray) -> np.ndarray:
    """Where each polygon starts among the points, and their end last."""
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, dtype=np.int64, out=offsets[1:])
    return offsets


def as_outlines(name: str, value: Any) -> Outlines:
    """Require a set of polygons: any result, a list of (V, 2) arrays, or a (K, V, 2) array such as quads.

    A polygon may also be flat, as x1, y1, x2, y2 and on for three or more points, or (V, 1, 2) as OpenCV's
    contours are. No coordinate is read, and an array is copied only to join it with others.
    """
    value = shapes_of(value)
    if hasattr(value, "offsets") and hasattr(value, "points"):
        return _from_offsets(name, value.points, value.offsets)
    if is_list(value):
        return _from_items(name, value)
    array = as_array(name, value)
    shape = tuple(array.shape)
    size = 0 if shape == (0,) else _n_points(shape[1:])
    if size is None or (size == 0 and shape[0] > 0):
        hint = ". Put a single polygon in a list" if shape[1:] == (2,) else ""
        raise ValueError(f"{name} must be {_FORMS}, got shape {shape}{hint}")
    return Outlines(array.reshape(shape[0] * size, 2), np.arange(shape[0] + 1, dtype=np.int64) * size)


def are_polygons(value: Any) -> bool:
    """Tell polygons from quads, where either is taken.

    Flat rows are never polygons there: six or ten numbers are more often a box or a quad with a score.
    """
    value = shapes_of(value)
    if hasattr(value, "offsets"):
        return True
    if is_list(value) and len(value) and isinstance(value[0], Regions):
        raise TypeError(
            f"expected one set of regions, got a list of {type(value[0]).__name__}: pass each in turn"
        )
    shapes = set(map(leading_shape, value)) if is_list(value) else {leading_shape(value)[1:]}
    return any(shape[1:] in POINT_SHAPES and shape != (4, 2) for shape in shapes)


def is_list(value: Any) -> bool:
    """Whether `value` is a sequence whose items may differ in size."""
    is_ragged_array = isinstance(value, np.ndarray) and value.dtype.kind == "O" and value.ndim > 0
    return is_ragged_array or isinstance(value, (list, tuple))


def leading_shape(value: Any) -> tuple[int, ...]:
    """The shape that nested lists would have if every item were like the first."""
    if is_list(value):
        return (len(value), *leading_shape(value[0])) if len(value) else (0,)
    return tuple(getattr(unwrapped("quads", value), "shape", ()))


def _n_points(shape: tuple[int, ...]) -> int | None:
    """The number of points in one polygon of this shape, or None if it is no polygon."""
    if shape[1:] in POINT_SHAPES:
        return shape[0]
    return shape[0] // 2 if len(shape) == 1 and shape[0] >= 6 and shape[0] % 2 == 0 else None


def _from_items(name: str, items: Any) -> Outlines:
    polygons = []
    for row, item in enumerate(items):
        if type(item) is not np.ndarray or item.dtype.kind not in "fiu":
            item = as_array(f"{name}[{row}]", item)
        shape = item.shape
        if len(shape) != 2 or shape[1] != 2 or shape[0] == 0:
            if not _n_points(tuple(shape)):
                hint = ". Put a single polygon in a list" if shape in ((), (2,)) else ""
                raise ValueError(
                    f"{name}[{row}] must have shape (V, 2), with at least one point, got {tuple(shape)}{hint}"
                )
            item = item.reshape(-1, 2)
        polygons.append(item)
    offsets = offsets_of(list(map(len, polygons)))
    if not polygons:
        return Outlines(np.zeros((0, 2), np.float32), offsets)
    if set(map(type, polygons)) == {np.ndarray}:
        return Outlines(np.concatenate(polygons), offsets)
    places = {f"tensors on {item.device}" if is_tensor(item) else "arrays" for item in polygons}
    if len(places) > 1:
        raise TypeError(f"{name} must all be of one kind, got {' and '.join(sorted(places))}")
    return Outlines(sys.modules["torch"].cat(polygons), offsets)


def _from_offsets(name: str, points: Array, offsets: Array) -> Outlines:
    points, offsets = as_array(f"{name}.points", points), as_array(f"{name}.offsets", offsets)
    if points.shape[1:] != (2,):
        raise ValueError(f"{name}.points must have shape (V, 2), got {tuple(points.shape)}")
    if offsets.ndim != 1 or len(offsets) == 0:
        raise ValueError(f"{name}.offsets must have shape (K + 1,), got {tuple(offsets.shape)}")
    if "int" not in dtype_name(offsets):
        raise TypeError(f"{name}.offsets must hold integers, got dtype {dtype_name(offsets)}")
    offsets = to_numpy(offsets).astype(np.int64)
    if offsets[0] != 0 or offsets[-1] != len(points):
        raise ValueError(
            f"{name}.offsets must run from 0 to the {len(points)} points, got {offsets[0]} to {offsets[-1]}"
        )
    empty = np.flatnonzero(offsets[1:] <= offsets[:-1])
    if len(empty):
        start, stop = offsets[empty[0] : empty[0] + 2]
        raise ValueError(f"{name}.offsets must rise, got {start} and then {stop} for row {empty[0]}")
    return Outlines(points, offsets)


def enclosing_quads(outlines: Outlines) -> np.ndarray:
    """`Polygons.quads` on the host, in float64. An outline that is not finite gets NaN."""
    call, outlines = Call("cpu"), outlines.on_host()
    quads = np.full((outlines.n_polygons, 4, 2), np.nan)
    is_quad = np.diff(outlines.offsets) == 4
    quads[is_quad] = outlines.select(np.flatnonzero(is_quad)).points.reshape(-1, 4, 2)
    finite = outlines.finite_rows("polygons", "drop")
    others = finite[~is_quad[finite]]
    if len(others):  # quads alone load no kernel
        quads[others] = call.kernels("geometry.enclosing").tightest_quads(*outlines.select(others))
    return quads
