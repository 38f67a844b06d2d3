"""Outlines with any number of points. Pickles name this module."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from quadnms._core.call import Array, Call, result_dtype, to_numpy
from quadnms._core.checks import check_integer
from quadnms._core.inputs import as_column, as_ids
from quadnms._core.outlines import Outlines, as_outlines, enclosing_quads, is_list
from quadnms._core.regions import Regions, shapes_of


@dataclass(eq=False, slots=True)
class Polygons(Regions):
    """K outlines found in a batch of images. Select rows with a mask, a slice, an index or indices.

    Attributes
    ----------
    points : (V, 2), those of all the outlines in turn. An outline closes by itself
    offsets : (K + 1,) int64. Outline k is `points[offsets[k] : offsets[k + 1]]`
    scores : (K,)
    image_ids : (K,) int64, each row's place in the batch
    class_ids : (K,) int64, zeros for a detector of one class
    n_images : the size of the batch, images with nothing found included

    Examples
    --------
    >>> found = Polygons.from_outlines([[[0, 0], [4, 0], [0, 2]], [[5, 0], [9, 0], [9, 2], [7, 1], [5, 2]]])
    >>> found.offsets.tolist(), found[1].boxes.tolist()
    ([0, 3, 8], [[5.0, 0.0, 9.0, 2.0]])
    """

    points: Array
    offsets: Array
    scores: Array
    image_ids: Array
    class_ids: Array
    n_images: int = 1

    @staticmethod
    def from_outlines(
        outlines: Any,
        scores: Array = None,
        *,
        image_ids: Array = None,
        class_ids: Array = None,
        n_images: int | None = None,
    ) -> "Polygons":
        """Copy a list of (V, 2) arrays, or a (K, V, 2) array such as quads.

        Scores default to ones, ids to zeros, and `n_images` to one more than the highest of `image_ids`.
        """
        points, offsets = as_outlines("outlines", outlines)
        call = Call("cpu", outlines=points, scores=scores, image_ids=image_ids, class_ids=class_ids)
        n_rows, dtype = len(offsets) - 1, result_dtype(points)
        zeros = np.zeros(n_rows, np.int64)
        scores = np.ones(n_rows) if scores is None else as_column("scores", scores, n_rows)
        images = zeros if image_ids is None else to_numpy(as_ids("image_ids", image_ids, n_rows))
        classes = zeros if class_ids is None else as_ids("class_ids", class_ids, n_rows)
        if (images < 0).any():
            raise ValueError(f"image_ids must not be negative, got {images.min()} in row {images.argmin()}")
        needed = int(images.max()) + 1 if n_rows else 0
        return Polygons(
            points=call.give(call.take(points, dtype).copy()),
            offsets=call.give(offsets),
            scores=call.give(call.take(scores, dtype).copy()),
            image_ids=call.give(images.astype(np.int64)),
            class_ids=call.give(call.take(classes, "int64").copy()),
            n_images=max(needed, 1) if n_images is None else check_integer("n_images", n_images, needed),
        )

    def outlines(self) -> list[Array]:
        """Each outline as a (V, 2) view of `points`."""
        return as_outlines("polygons", self).split()

    @property
    def quads(self) -> Array:
        """(K, 4, 2) the tightest rectangles, clockwise from the top-left. Four points stay as they are."""
        outlines = as_outlines("polygons", self)
        call = Call("cpu", points=outlines.points)
        return call.give(enclosing_quads(outlines), result_dtype(outlines.points))

    @property
    def boxes(self) -> Array:
        """(K, 4) enclosing upright boxes as x1, y1, x2, y2."""
        outlines = as_outlines("polygons", self)
        return Call("cpu", points=outlines.points).give(outlines.boxes(), result_dtype(outlines.points))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, rows: Any) -> "Polygons":
        rows = self._row_numbers(rows)
        points, offsets = Outlines(self.points, to_numpy(self.offsets)).select(rows)
        offsets = Call("cpu", points=points).give(offsets)
        columns = self.scores[rows], self.image_ids[rows], self.class_ids[rows]
        return Polygons(points, offsets, *columns, self.n_images)

    def per_image(self) -> list["Polygons"]:
        """Split by image: `n_images` items, empty where nothing was found. Rows keep their order and ids."""
        return split_by_image(self)

    def to_dict(self) -> dict[str, list]:
        """The columns of `Detections.to_dict`, with the corners of `quads`, and each outline as `points`."""
        points = [outline.tolist() for outline in as_outlines("polygons", self).on_host().split()]
        return self._as_dict(
            image_id=self.image_ids, class_id=self.class_ids, score=self.scores, points=points
        )

    def _shapes(self) -> "Polygons":
        return self


def split_by_image(found: Any) -> list[Any]:
    """Select each image's rows from `Detections` or `Polygons`."""
    image_ids = to_numpy(found.image_ids)
    order = np.argsort(image_ids, kind="stable")
    starts = np.searchsorted(image_ids[order], np.arange(found.n_images + 1)).tolist()
    ordered = found[order]
    return [ordered[starts[image] : starts[image + 1]] for image in range(found.n_images)]


def with_points(polygons: Any, moved: Outlines) -> Any:
    """Give moved outlines the form that `polygons` has: a `Polygons`, a list or an array."""
    if isinstance(polygons, Polygons):
        return replace(polygons, points=moved.points)
    if is_list(shapes_of(polygons)) or hasattr(polygons, "offsets"):
        return moved.split()
    return moved.points.reshape(moved.n_polygons, len(moved.points) // max(moved.n_polygons, 1), 2)
