"""The ridge of a polygon's distance to its border. Points are complex numbers, x + iy.

Points at even steps along the border are joined into Delaunay triangles. The centres of the triangles'
circles lie on the ridge, their radii are its height, and triangles with a common side make a tree. Nothing
is drawn into pixels, so scale does not matter and the narrowest slit in a ring still parts its ends.
"""

import math

import numpy as np

from quadnms.kernels.cpu.masks.contours import cross, dot
from quadnms.kernels.cpu.runtime.jit import inline, step

#: A triangle on the chord between two border points. `depth` is the longest way down to a `leaf` of the tree.
TRIANGLE = np.dtype(
    [
        *((name, np.int64) for name in ("first", "last", "parent", "leaf")),
        *((name, np.float64) for name in ("radius", "depth")),
        ("centre", np.complex128),
    ],
    align=True,
)


@inline
def norm(vector: complex) -> float:
    return math.sqrt(dot(vector, vector))


@inline
def _faces(back: complex, ahead: complex, way: complex) -> bool:
    """Whether a way from a border point leads inwards, between the ways to its neighbours."""
    return (cross(ahead, way) >= 0) + (cross(way, back) >= 0) + (cross(ahead, back) < 0) >= 2


@step
def _folds(before: complex, corner: complex, after: complex) -> bool:
    """Whether an outline turns straight back at a corner, or stands still."""
    return abs(cross(corner - before, after - corner)) <= -1e-9 * dot(corner - before, after - corner)


@step
def without_spikes(points: np.ndarray, start: int, stop: int, out: np.ndarray) -> int:
    """Copy an outline but for the stretches that it retraces, and return how many points are left.

    Clipping to an image leaves such spikes along its edge.
    """
    first = count = 0
    for index in range(start, stop):
        while count > 1 and _folds(out[count - 2], out[count - 1], points[index]):
            count -= 1
        out[count] = points[index]
        count += 1
    while count - first > 3:  # where the outline closes
        if _folds(out[count - 2], out[count - 1], out[first]):
            count -= 1
        elif _folds(out[count - 1], out[first], out[first + 1]):
            first += 1
        else:
            break
    for index in range(first, count):
        out[index - first] = out[index]
    return count - first


@step
def _is_inside(border: np.ndarray, n: int, place: complex) -> bool:
    winding, before = 0, border[n - 1] - place
    for index in range(n):
        point = border[index] - place
        if (before.imag <= 0) != (point.imag <= 0) and cross(before, point) * (point.imag - before.imag) > 0:
            winding += 1 if point.imag > 0 else -1
        before = point
    return winding > 0


@step
def start_on_body(points: np.ndarray, n: int, border: np.ndarray) -> None:
    """Copy `n` clockwise points, beginning at a side that has the polygon's inside on its right.

    The triangles spread from the first side. From one on a stray loop they would miss the rest.
    """
    first = 0
    for first in range(0, n, n // 32 + 1):
        a, b = points[(first + n - 1) % n], points[first]
        if norm(b - a) > 0.9 and _is_inside(points, n, (a + b) * 0.5 + (b - a) * 0.5j):  # shorter: a corner
            break
    for index in range(n):
        border[index] = points[first + index - n * (first + index >= n)]


@step
def longest_ridge(
    border: np.ndarray, n: int, tree: np.ndarray, centres: np.ndarray, radii: np.ndarray
) -> int:
    """Write the longest path on the ridge within `n` clockwise points, and return its number of points."""
    root, size, done = tree[0], 1, 0
    root.first, root.last, root.parent, root.centre, root.radius = 0, n - 1, 0, 0j, 0.0
    while done < size:
        node = tree[done]
        a, b, apex, least = border[node.first], border[node.last], -1, math.inf
        for index in range(node.first + 1, node.last):  # the point that sees the chord at the widest angle
            to_a, to_b = a - border[index], b - border[index]
            sine = cross(to_b, to_a)
            if sine > 1e-9 and dot(to_a, to_b) < least * sine:
                back, ahead = border[index - 1] - border[index], border[index + 1] - border[index]
                if _faces(back, ahead, to_a) and _faces(back, ahead, to_b):  # not from across a slit
                    apex, least = index, dot(to_a, to_b) / sine
        above = tree[node.parent]
        node.centre = (a + b) * 0.5 - (b - a) * 0.5j * least if apex >= 0 else above.centre
        node.radius, node.depth, node.leaf = norm(node.centre - a) if apex >= 0 else above.radius, 0.0, done
        for first, last in ((node.first, apex), (apex, node.last)):
            if apex >= 0 and last - first > 1:
                child = tree[size]
                child.first, child.last, child.parent = first, last, done
                size += 1
        done += 1
    longest, head, tail, top = -1.0, 0, 0, 0
    for index in range(size - 1, 0, -1):  # children come after their parent
        node = tree[index]
        above = tree[node.parent]
        depth = node.depth + norm(node.centre - above.centre)
        if depth + above.depth > longest:
            longest, head, tail, top = depth + above.depth, node.leaf, above.leaf, node.parent
        if depth > above.depth:
            above.depth, above.leaf = depth, node.leaf
    count = 0
    while head != top:
        centres[count], radii[count] = tree[head].centre, tree[head].radius
        head, count = tree[head].parent, count + 1
    index = tail
    while index != top:
        index, count = tree[index].parent, count + 1
    for place in range(count, -1, -1):
        centres[place], radii[place] = tree[tail].centre, tree[tail].radius
        if tail == top:
            break
        tail = tree[tail].parent
    return count + 1
