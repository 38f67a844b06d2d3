"""What the merge and the detectors' post-processing return."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from quadnms._core.call import Array, is_tensor, to_numpy


@dataclass(eq=False, slots=True)
class Merged:
    """K regions merged from N rows, in the order that the function which made them states.

    Attributes
    ----------
    quads : (K, 4, 2)
    scores : (K,)
    counts : (K,) int64, the sum of the members' counts
    groups : (K,) int64, zeros if no groups were given
    labels : (N,) int64, each input row's region, or -1
    """

    quads: Array
    scores: Array
    counts: Array
    groups: Array
    labels: Array

    def __len__(self) -> int:
        return len(self.scores)


@dataclass(eq=False, slots=True)
class Detections:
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

    @property
    def boxes(self) -> Array:
        """(K, 4) enclosing upright boxes as x1, y1, x2, y2."""
        if is_tensor(self.quads):
            import torch

            return torch.cat([self.quads.amin(1), self.quads.amax(1)], 1)
        return np.concatenate([self.quads.min(1), self.quads.max(1)], 1)

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, rows: Any) -> "Detections":
        if isinstance(rows, tuple):
            raise TypeError("Detections has one axis: select with a mask, a slice, an index or indices")
        if isinstance(rows, int) or getattr(rows, "ndim", None) == 0:
            rows = [int(rows)]
        elif is_tensor(rows) and not is_tensor(self.quads):
            rows = to_numpy(rows)
        return Detections(
            self.quads[rows], self.scores[rows], self.image_ids[rows], self.class_ids[rows], self.n_images
        )

    def __iter__(self) -> Iterator["Detections"]:
        return (self[row] for row in range(len(self)))

    def per_image(self) -> list["Detections"]:
        """Split by image: `n_images` items, empty where nothing was found. Rows keep their order and ids."""
        image_ids = to_numpy(self.image_ids)
        order = np.argsort(image_ids, kind="stable")
        starts = np.searchsorted(image_ids[order], np.arange(self.n_images + 1)).tolist()
        ordered = self[order]
        return [ordered[starts[image] : starts[image + 1]] for image in range(self.n_images)]
