"""Rectangles around whole-number points: the smallest one, and growing one as DB detectors do."""

import math

import numpy as np

from quadnms.kernels.cpu.runtime.jit import inline

#: How far, in pixels, a rounded corner may stray from its arc: the Clipper library's default.
_ARC_TOLERANCE = 0.25


@inline
def convex_hull(points: np.ndarray, n_points: int, hull: np.ndarray) -> int:
    """Write the closed, clockwise hull of points sorted by y and then x. Returns its number of sides."""
    size, floor = 0, 1
    for step in range(2 * n_points - 1):
        if step == n_points:
            floor = size
        index = step if step < n_points else 2 * n_points - 2 - step
        x, y = points[index, 0], points[index, 1]
        while size > floor:
            x0, y0 = hull[size - 2, 0], hull[size - 2, 1]
            if (hull[size - 1, 0] - x0) * (y - y0) > (hull[size - 1, 1] - y0) * (x - x0):
                break
            size -= 1
        hull[size, 0], hull[size, 1] = x, y
        size += 1
    return size - 1


@inline
def smallest_rectangle(hull: np.ndarray, size: int, upright: bool, quad: np.ndarray) -> tuple[float, float]:
    """Write the rectangle of least area around a hull, clockwise from the top-left. Returns its sides.

    Projections onto unnormalised edges are whole numbers, so a corner that falls on a pixel is exact.
    """
    best_area, best = math.inf, (1.0, 0.0, 0.0, 0.0, 0.0, 0.0)
    for edge in range(1 if upright or size == 0 else size):
        dx, dy = 1.0, 0.0
        if not upright and size:
            dx, dy = hull[edge + 1, 0] - hull[edge, 0], hull[edge + 1, 1] - hull[edge, 1]
        if abs(dy) > abs(dx):
            dx, dy = dy, -dx
        if dx < 0:
            dx, dy = -dx, -dy
        left, right, top, bottom = math.inf, -math.inf, math.inf, -math.inf
        for index in range(size + 1):
            along = hull[index, 0] * dx + hull[index, 1] * dy
            across = hull[index, 1] * dx - hull[index, 0] * dy
            left, right = along if along < left else left, along if along > right else right
            top, bottom = across if across < top else top, across if across > bottom else bottom
        area = (right - left) * (bottom - top) / (dx * dx + dy * dy)
        if area <= best_area:
            best_area, best = area, (dx, dy, left, right, top, bottom)
    dx, dy, left, right, top, bottom = best
    if abs(dy) == dx and bottom - top > right - left:  # at 45 degrees, the top is a long side
        if dy > 0:
            dy, left, right, top, bottom = -dy, -bottom, -top, left, right
        else:
            dy, left, right, top, bottom = -dy, top, bottom, -right, -left
    squared = dx * dx + dy * dy
    for corner in range(4):
        along, across = right if 0 < corner < 3 else left, bottom if corner > 1 else top
        quad[corner, 0] = (along * dx - across * dy) / squared
        quad[corner, 1] = (along * dy + across * dx) / squared
    return (right - left) / math.sqrt(squared), (bottom - top) / math.sqrt(squared)


@inline
def match_opencv(hull: np.ndarray, size: int, quad: np.ndarray) -> None:
    """Give a level rectangle the rounding error of `cv2.minAreaRect`.

    OpenCV's float32 unit vector along a side 41, 47, 55, ... pixels long is 0.99999994. Corners then fall
    just short of their pixel, and the pipelines truncate them: 3% of boxes move by a whole pixel.
    """
    if quad[0, 1] != quad[1, 1]:
        return
    for edge in range(size):
        dx, dy = hull[edge + 1, 0] - hull[edge, 0], hull[edge + 1, 1] - hull[edge, 1]
        if dx > 0 or dx * dy != 0:  # the top side never decides
            continue
        unit = np.float32(dx + dy) * np.float32(1 / (dx + dy))
        if unit == 1:
            continue
        for axis in range(2):
            low, high, half = np.float32(quad[0, axis]), np.float32(quad[2, axis]), np.float32(0.5)
            reach = (high - low) * unit * unit * half
            centre = low * unit * unit * (np.float32(1) / (unit * unit)) + reach
            quad[0, axis] = quad[3 - 2 * axis, axis] = centre - reach
            quad[2, axis] = quad[1 + 2 * axis, axis] = centre + reach
        return


def arc_points(distance: float) -> int:
    """Bound the number of points that `grow` writes."""
    return int(math.pi * math.sqrt(distance / _ARC_TOLERANCE)) + 32


@inline
def grow(corners: np.ndarray, distance: float, points: np.ndarray) -> int:
    """Write the outline of a clockwise quad moved out by `distance`, sorted by y and x. Returns its size.

    Corners become arcs, and every point is rounded to a pixel. The rectangle around the result depends on
    those roundings, so the arcs are stepped as the Clipper library steps them.
    """
    turn = 2 * math.acos(1 - _ARC_TOLERANCE / (distance if distance > 1 else 1.0))
    if turn * distance < 2:
        turn = 2 / distance if distance > 0.01 else 200.0
    cos, sin = math.cos(turn), math.sin(turn)
    count = 0
    normal_x, normal_y = 0.0, 0.0
    for step in range(8):  # the first round only finds the normal that comes before corner 0
        x, y = corners[step & 3, 0], corners[step & 3, 1]
        dx, dy = corners[(step + 1) & 3, 0] - x, corners[(step + 1) & 3, 1] - y
        length = math.sqrt(dx * dx + dy * dy)
        if length == 0:
            continue
        out_x, out_y = normal_x, normal_y
        normal_x, normal_y = dy / length, -dx / length
        if step < 4:
            continue
        angle = math.atan2(out_x * normal_y - out_y * normal_x, out_x * normal_x + out_y * normal_y)
        n_steps = int(abs(angle) / turn + 0.5)
        for left in range(n_steps if n_steps else 1, -1, -1):
            if left == 0:
                out_x, out_y = normal_x, normal_y
            _insert(points, count, _round(x + out_x * distance), _round(y + out_y * distance))
            count += 1
            out_x, out_y = out_x * cos - out_y * sin, out_x * sin + out_y * cos
    return count


@inline
def _round(value: float) -> float:
    return float(int(value + math.copysign(0.5, value)))


@inline
def _insert(points: np.ndarray, place: int, x: float, y: float) -> None:
    while place and (points[place - 1, 1] > y or (points[place - 1, 1] == y and points[place - 1, 0] > x)):
        points[place, 0], points[place, 1] = points[place - 1, 0], points[place - 1, 1]
        place -= 1
    points[place, 0], points[place, 1] = x, y
