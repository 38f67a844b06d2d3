"""From the regions of each map to those of a batch."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from quadnms._core.mask_contracts import Found
from quadnms.kernels.cpu.primitives.padding import padded, status
from quadnms.kernels.cpu.runtime.threads import map_threads


class PlaneRegions(NamedTuple):
    """Float64 quads (K, 4, 2) in a map's pixels, their scores, and the map's first invalid pixel or -1."""

    quads: np.ndarray
    scores: np.ndarray
    invalid: int


def for_each_plane(find: Callable[[int, int], PlaneRegions], shape: tuple[int, ...]) -> Found:
    """Join `find(image, channel)` over (B, C, H, W) maps, on several threads."""
    n_images, n_classes, height, width = shape
    if n_images * n_classes * height * width == 0:
        return Found(
            np.empty((0, 4, 2)), np.empty(0), np.empty(0, np.int64), np.empty(0, np.int64), status(0, -1)
        )
    if n_images * n_classes == 1:
        quads, scores, invalid = find(0, 0)
        ids = np.zeros(len(scores), np.int64)
        return Found(quads, scores, ids, ids.copy(), status(len(scores), invalid))
    found = map_threads(lambda plane: find(*divmod(plane, n_classes)), range(n_images * n_classes))
    planes = np.repeat(np.arange(len(found), dtype=np.int64), [len(item.scores) for item in found])
    invalid = next(
        (n * height * width + item.invalid for n, item in enumerate(found) if item.invalid >= 0), -1
    )
    quads, scores = (np.concatenate([item[column] for item in found]) for column in range(2))
    return Found(quads, scores, *np.divmod(planes, n_classes), status(len(planes), invalid))


def finish(found: Found, dtype: str, capacity: int | None) -> Found:
    """Convert to the result's dtype. With a capacity, cut or pad to it."""
    found = found._replace(quads=found.quads.astype(dtype), scores=found.scores.astype(dtype))
    if capacity is None:
        return found
    columns = (padded(column, capacity, fill) for column, fill in zip(found, (0, 0, -1, -1), strict=False))
    return Found._make([*columns, found.status])
