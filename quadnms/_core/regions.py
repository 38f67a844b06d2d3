"""What every result shares, and how an operation that takes regions gets at their shapes."""

import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from quadnms._core.call import Array, host_index, is_tensor, to_numpy


class Regions:
    """The base of `Merged`, `Detections`, `Polygons` and `Page`: columns with a row for each region."""

    __slots__ = ()
    quads: Array
    scores: Array

    @property
    def boxes(self) -> Array:
        """(K, 4) enclosing upright boxes as x1, y1, x2, y2."""
        return boxes_around(self.quads)

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, rows: Any) -> Any:
        raise NotImplementedError

    def __iter__(self) -> Iterator[Any]:
        return (self[row] for row in range(len(self)))

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        """One object to NumPy, which would otherwise take each row for a list of rows, without end."""
        holder = np.empty((), object)
        holder[()] = self
        return holder

    def _shapes(self) -> Any:
        """The quads, or the polygons where there are any."""
        return self.quads

    def _row_numbers(self, rows: Any) -> np.ndarray:
        """The rows that a mask, a slice, an index or indices select, counted from 0."""
        if isinstance(rows, tuple):
            kind = type(self).__name__
            raise TypeError(f"{kind} has one axis: select with a mask, a slice, an index or indices")
        if type(rows) is int and 0 <= rows < len(self):  # so that iterating takes linear time
            return np.array([rows])
        if isinstance(rows, slice):
            return np.arange(*rows.indices(len(self)))
        kept = np.arange(len(self))[host_index(rows)]
        if sum(size > 1 for size in kept.shape) > 1:
            raise ValueError(
                f"indices must have one axis, got shape {kept.shape}. Of a ReadingOrder, pass its .order"
            )
        return kept.reshape(-1)

    def _as_dict(self, **columns: Any) -> dict[str, list]:
        """The columns that are not None, and then the corners, as lists of plain values."""
        names = [f"{axis}{corner}" for corner in "1234" for axis in "xy"]
        columns.update(zip(names, to_numpy(self.quads).reshape(-1, 8).T, strict=True))
        return {
            name: list(column) if isinstance(column, list) else to_numpy(column).tolist()
            for name, column in columns.items()
            if column is not None
        }


def boxes_around(quads: Array) -> Array:
    """(N, 4) upright boxes around (N, 4, 2) quads."""
    if is_tensor(quads):
        return sys.modules["torch"].cat([quads.amin(1), quads.amax(1)], 1)
    return np.concatenate([quads.min(1), quads.max(1)], 1)


def shapes_of(regions: Any) -> Any:
    """The quads or polygons of a result. Anything else is taken to be shapes already."""
    return regions._shapes() if isinstance(regions, Regions) else regions


def is_page(regions: Any) -> bool:
    """Tell a `Page`, which is on the host wherever its image is, without importing the layer that has it."""
    return isinstance(regions, Regions) and hasattr(regions, "texts")


def own_scores(regions: Any, scores: Array) -> Array:
    """The scores that were given, or else a result's own."""
    return regions.scores if scores is None and isinstance(regions, Regions) else scores


def own_groups(regions: Any, groups: Array) -> Array:
    """The groups that were given, or else the images of a batch, or the groups of a `Merged`."""
    if groups is not None or not isinstance(regions, Regions):
        return groups
    return getattr(regions, "image_ids" if getattr(regions, "n_images", 1) > 1 else "groups", None)


def is_one_image(regions: Any) -> bool:
    """Tell `Detections` or `Polygons` of one image. An item of `per_image()` still has its batch's size."""
    if not isinstance(regions, Regions) or not hasattr(regions, "image_ids"):
        return False
    return getattr(regions, "n_images", 1) == 1 or len(np.unique(to_numpy(regions.image_ids))) <= 1


def require_one_image(regions: Any) -> None:
    """Refuse a batch where one image's regions are meant."""
    if isinstance(regions, Regions) and hasattr(regions, "image_ids") and not is_one_image(regions):
        raise ValueError(
            f"expected the {type(regions).__name__} of one image, got several: pass each item of "
            "its per_image(), or of Page.from_batch()"
        )
