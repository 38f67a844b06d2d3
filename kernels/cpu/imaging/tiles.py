"""Which tiles' pieces are one region, and the rectangle round them. Points are complex numbers, x + iy."""

import numpy as np

from quadnms._core.contracts import TIE_MARGIN
from quadnms.kernels.cpu.geometry.corners import as_points, axes
from quadnms.kernels.cpu.imaging.tile_zones import Overlaps
from quadnms.kernels.cpu.masks.rectangles import as_quads, tightest_rectangles
from quadnms.kernels.cpu.primitives.union_find import find, union
from quadnms.kernels.cpu.runtime.jit import kernel

#: A piece that another tile did not match is a fragment of the piece there that covers this much of it.
_COVERED = 0.6
#: Hulls are exact on whole numbers, so they are taken in steps of 1 / this many pixels.
_SUBPIXELS = 1024


def link_pieces(pairs: np.ndarray, tile_ids: np.ndarray, overlaps: Overlaps, threshold: float) -> np.ndarray:
    """Return the lowest row of each piece's region. `pairs` are pieces of different tiles."""
    linked = overlaps.iou > threshold + TIE_MARGIN
    loose = overlaps.iou > threshold / 2 + TIE_MARGIN
    smaller = np.minimum(overlaps.areas[pairs[:, 0]], overlaps.areas[pairs[:, 1]])
    rest = np.flatnonzero(~linked & (loose | (overlaps.shared > _COVERED * smaller)))
    # For both ends of those pairs: has this piece no match at all in the other's tile?
    views = pairs << 32 | tile_ids[pairs][:, ::-1]
    matched = np.sort(np.append(views.compress(linked, 0), np.iinfo(np.int64).max))
    unmatched = matched[np.searchsorted(matched, views[rest])] != views[rest]
    # Detectors clamp corners to the tile, which tapers both halves of a slanted line.
    linked[rest] = unmatched.all(1) & loose[rest]
    # One tile may see words where the other sees their line. Each joins one piece only, and so chains none.
    covered = (unmatched * overlaps.shared[rest, None] / overlaps.areas[pairs[rest]]).ravel()
    ends = np.flatnonzero(covered > _COVERED + TIE_MARGIN)
    ends = ends[np.argsort(-covered[ends], kind="stable")]
    best = np.unique(pairs[rest[ends // 2], ends % 2], return_index=True)[1]
    linked[rest[ends[best] // 2]] = True

    roots = np.arange(len(tile_ids))
    _join(pairs.compress(linked, 0), roots)
    return roots


def enclose(quads: np.ndarray, labels: np.ndarray, areas: np.ndarray) -> np.ndarray:
    """The tightest rectangle round each region's quads, starting as the largest does. A lone quad stays."""
    counts, order = np.bincount(labels), np.argsort(labels, kind="stable")
    starts, several = np.cumsum(counts) - counts, counts > 1
    largest = np.flatnonzero(areas[order] == np.maximum.reduceat(areas[order], starts).repeat(counts))
    regions = quads.take(order[largest[np.searchsorted(largest, starts)]], 0)
    points = as_points(np.rint(quads.take(order[several.repeat(counts)], 0) * _SUBPIXELS)).ravel()
    stops = np.cumsum(4 * counts[several])
    _sort_each(points, stops)
    corners = tightest_rectangles(points, stops).corners / _SUBPIXELS
    # The first side can carry the reading direction.
    forward = axes(as_points(regions)[several])[0]
    first = np.rint(np.angle(forward * (corners[:, 1] - corners[:, 0]).conj()) / (np.pi / 2)).astype(np.int64)
    regions[several] = as_quads(np.take_along_axis(corners, (first[:, None] + np.arange(4)) & 3, 1))
    return regions


@kernel
def _join(links: np.ndarray, roots: np.ndarray) -> None:
    for link in range(len(links)):
        union(roots, links[link, 0], links[link, 1])
    for row in range(len(roots)):
        roots[row] = find(roots, row)


@kernel
def _sort_each(points: np.ndarray, stops: np.ndarray) -> None:
    """Shell-sort each set of points by y and then x. Nearly all are small, and `np.lexsort` is far slower."""
    start = np.int64(0)
    for stop in stops:
        gap = stop - start
        while gap > 1:
            gap = gap // 3 + 1 if gap > 24 else 1
            for index in range(start + gap, stop):
                point, place = points[index], index
                while place - gap >= start:
                    step = points[place - gap] - point
                    if step.imag < 0 or (step.imag == 0 and step.real <= 0):
                        break
                    points[place] = points[place - gap]
                    place -= gap
                points[place] = point
        start = stop
