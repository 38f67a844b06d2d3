"""What the merge and the detectors' post-processing return."""

import itertools
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from quadnms._core.call import Array, Call, host_index, is_tensor
from quadnms._core.checks import check_flag
from quadnms._core.dlpack import unwrapped
from quadnms._core.regions import Regions
from quadnms._polygons import split_by_image


@dataclass(eq=False, slots=True)
class Merged(Regions):
    """K regions merged from N rows, in the order that the function which made them states.

    Select regions with a mask, a slice, an index or indices.

    Attributes
    ----------
    quads : (K, 4, 2)
    scores : (K,)
    counts : (K,) int64, the sum of the members' counts
    groups : (K,) int64, zeros if no groups were given
    labels : (N,) int64, each input row's region, or -1. They follow a selection
    """

    quads: Array
    scores: Array
    counts: Array
    groups: Array
    labels: Array

    def __getitem__(self, rows: Any) -> "Merged":
        call, kept = Call("cpu", labels=self.labels), self._row_numbers(rows)
        places = np.full(len(self) + 1, -1)  # the last is for the label -1
        places[kept[::-1]] = np.arange(len(kept))[::-1]
        columns = self.quads[kept], self.scores[kept], self.counts[kept], self.groups[kept]
        return Merged(*columns, call.give(places)[self.labels])

    def to_dict(self) -> dict[str, list]:
        """Columns of plain numbers: `group`, `score`, `count`, and the corners `x1`, `y1` to `x4`, `y4`."""
        return self._as_dict(group=self.groups, score=self.scores, count=self.counts)


@dataclass(eq=False, slots=True)
class Detections(Regions):
    """K quads found in a batch of images. Select rows with a mask, a slice, an index or indices.

    Attributes
    ----------
    quads : (K, 4, 2)
    scores : (K,)
    image_ids : (K,) int64, each row's place in the batch
    class_ids : (K,) int64, zeros for a detector of one class
    n_images : the size of the batch, images with nothing found included
    """

    quads: Array
    scores: Array
    image_ids: Array
    class_ids: Array
    n_images: int = 1

    def __getitem__(self, rows: Any) -> "Detections":
        if isinstance(rows, tuple):
            raise TypeError("Detections has one axis: select with a mask, a slice, an index or indices")
        if isinstance(rows, int) or getattr(rows, "ndim", None) == 0:
            rows = [int(rows)]
        elif isinstance(rows, slice) and (rows.step or 1) < 0:  # which tensors refuse
            rows = self._row_numbers(rows)
        else:
            rows = unwrapped("rows", rows) if is_tensor(self.quads) else host_index(rows)
        return Detections(
            self.quads[rows], self.scores[rows], self.image_ids[rows], self.class_ids[rows], self.n_images
        )

    def per_image(self) -> list["Detections"]:
        """Split by image: `n_images` items, empty where nothing was found. Rows keep their order and ids."""
        return split_by_image(self)

    @staticmethod
    def concatenate(items: Iterable["Detections"], *, renumber: bool = True) -> "Detections":
        """Join batches into one, with their rows in order.

        Each item's images are numbered on from those before it: for batches of tiles, `image_ids` become the
        `tile_ids` of `merge_tiles`. With `renumber=False` they keep their ids, which suits selections from
        one batch, such as the items of `per_image()`. No items give no rows and no images.

        Examples
        --------
        >>> batch = Detections(np.zeros((1, 4, 2)), np.ones(1), np.array([1]), np.array([0]), n_images=2)
        >>> both = Detections.concatenate([batch, batch])
        >>> both.image_ids.tolist(), both.n_images
        ([1, 3], 4)
        """
        if isinstance(items, Detections):
            raise TypeError("items must be a list of Detections, got one Detections")
        renumber, batches = check_flag("renumber", renumber), list(items)
        for index, item in enumerate(batches):
            if not isinstance(item, Detections):
                raise TypeError(f"items[{index}] must be Detections, got {type(item).__name__}")
        if not batches:
            ids = np.zeros(0, np.int64)
            return Detections(np.zeros((0, 4, 2), np.float32), np.zeros(0, np.float32), ids, ids.copy(), 0)
        places = {
            f"tensors on {item.quads.device}" if is_tensor(item.quads) else "arrays" for item in batches
        }
        if len(places) > 1:
            raise TypeError(f"items must all be of one kind, got {' and '.join(sorted(places))}")
        join = np.concatenate if places == {"arrays"} else sys.modules["torch"].cat
        sizes = [item.n_images for item in batches]
        starts = itertools.accumulate(sizes[:-1], initial=0) if renumber else [0] * len(sizes)
        return Detections(
            quads=join([item.quads for item in batches]),
            scores=join([item.scores for item in batches]),
            image_ids=join([item.image_ids + start for item, start in zip(batches, starts, strict=True)]),
            class_ids=join([item.class_ids for item in batches]),
            n_images=sum(sizes) if renumber else max(sizes),
        )

    def to_dict(self) -> dict[str, list]:
        """Columns of plain numbers, with a row for each region: for `pandas.DataFrame`, or for JSON.

        They are `image_id`, `class_id`, `score`, and the four corners as `x1`, `y1` to `x4`, `y4`.
        """
        return self._as_dict(image_id=self.image_ids, class_id=self.class_ids, score=self.scores)
