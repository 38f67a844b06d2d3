"""The rectangle of least area around a blob, by one warp, with the CPU's choice among equals.

An outline is a clockwise list of whole-number points in the warp's own scratch memory, and may repeat them.
A rectangle is a tuple of float64: a direction dx, dy within 45 degrees of +x, and the left, right, top and
bottom of the points' projections onto it, unnormalised. Those are whole numbers, as on the CPU.
"""

import triton
import triton.language as tl

#: Added to x, so that the low half of a packed point is positive.
_SHIFT = tl.constexpr(1 << 30)
_FAR = tl.constexpr(1 << 62)


@triton.jit
def pack_points(x: tl.tensor, y: tl.tensor) -> tl.tensor:
    return (y.to(tl.int64) << 32) + (x + _SHIFT)


@triton.jit
def _unpack(points: tl.tensor) -> tl.tuple:
    return (points.to(tl.int32) - _SHIFT).to(tl.int64), points >> 32


@triton.jit
def _append(points_ptr: tl.tensor, size: tl.tensor, points: tl.tensor, kept: tl.tensor) -> tl.tensor:
    tl.store(points_ptr + size + tl.cumsum(kept.to(tl.int32), 0) - 1, points, kept)
    return size + tl.sum(kept.to(tl.int32))


@triton.jit
def write_outline(
    points_ptr: tl.tensor,
    blob: tl.tuple,
    margin: tl.tensor,
    height: tl.tensor,
    width: tl.tensor,
    BLOCK: tl.constexpr,
) -> tl.tensor:
    """List the row ends of a `Blob`, down the right side and up the left. Returns how many.

    The blob first grows by `margin` within the map: by half of it each way, and an odd pixel right and down.
    """
    _, top, n_rows, ends_ptr = blob
    before, after = margin // 2, (margin + 1) // 2
    first_row = tl.maximum(top - before, 0)
    count = tl.minimum(top + n_rows + after, height) - first_row
    size = tl.zeros_like(count)
    tl.debug_barrier()
    for start in range(0, 2 * count, BLOCK):
        places = start + tl.arange(0, BLOCK)
        on_right = places < count
        y, end = first_row + tl.where(on_right, places, 2 * count - 1 - places), tl.zeros_like(places)
        for offset in range(-after, before + 1):
            rows = y + offset - top
            live = (places < 2 * count) & (rows >= 0) & (rows < n_rows)
            end = tl.maximum(end, tl.load(ends_ptr + 2 * rows + on_right.to(tl.int32), live, 0))
        x = tl.where(on_right, tl.minimum(end + after, width) - 1, tl.maximum(width - end - before, 0))
        size = _append(points_ptr, size, pack_points(x, y), end > 0)
    tl.debug_barrier()
    return size


@triton.jit
def _keep_hull(points_ptr: tl.tensor, size: tl.tensor, BLOCK: tl.constexpr) -> tl.tensor:
    """Cut an outline down to its convex hull, in place. Returns the new size.

    Each round drops every point where the outline turns left or runs straight on, until there is none. Such a
    point is no corner of the hull, whatever becomes of its neighbours. Of repeated points, the first is kept.
    """
    count = size + 1
    while size < count:
        count, size = size + 0, size * 0
        for start in range(0, count, BLOCK):
            places = start + tl.arange(0, BLOCK)
            live = places < count
            here = tl.load(points_ptr + places, live, 0)
            before = tl.load(points_ptr + tl.where(places > 0, places, count) - 1, live, 0)
            after = tl.load(points_ptr + tl.where(places < count - 1, places + 1, 0), live, 0)
            x, y = _unpack(here)
            in_x, in_y = _unpack(before)
            out_x, out_y = _unpack(after)
            in_x, in_y, out_x, out_y = x - in_x, y - in_y, out_x - x, out_y - y
            turn = in_x * out_y - in_y * out_x
            kept = (here != before) & ((turn > 0) | ((turn == 0) & (in_x * out_x + in_y * out_y <= 0)))
            tl.debug_barrier()
            size = _append(points_ptr, size, here, kept)
            tl.debug_barrier()
        size = tl.maximum(size, 1)  # all were one point, which is still in the first place
    return size


@triton.jit
def upright_rectangle(points_ptr: tl.tensor, size: tl.tensor, BLOCK: tl.constexpr) -> tl.tuple:
    left, top = _unpack(tl.zeros([BLOCK], tl.int64) + tl.load(points_ptr))
    right, bottom = left + 0, top + 0
    for start in range(0, size, BLOCK):
        x, y = _unpack(tl.load(points_ptr + tl.minimum(start + tl.arange(0, BLOCK), size - 1)))
        left, right, top, bottom = (
            tl.minimum(left, x),
            tl.maximum(right, x),
            tl.minimum(top, y),
            tl.maximum(bottom, y),
        )
    return (
        tl.full([], 1, tl.float64),
        tl.full([], 0, tl.float64),
        tl.min(left.to(tl.int32)).to(tl.float64),
        tl.max(right.to(tl.int32)).to(tl.float64),
        tl.min(top.to(tl.int32)).to(tl.float64),
        tl.max(bottom.to(tl.int32)).to(tl.float64),
    )


@triton.jit
def tightest_rectangle(points_ptr: tl.tensor, size: tl.tensor, BLOCK: tl.constexpr) -> tl.tuple:
    """Returns the rectangle, the size of the hull that replaces the outline, and the unit of `as_opencv`."""
    size = _keep_hull(points_ptr, size, BLOCK)
    zero = tl.zeros([], tl.float64)
    best, best_area, best_rank = (
        (zero, zero, zero, zero, zero, zero),
        zero + float("inf"),
        tl.zeros([], tl.int32),
    )
    unit = tl.full([], 1, tl.float32)
    for start in range(0, size, 32):  # a lane tries each side
        places = tl.minimum(start + tl.arange(0, 32), size - 1)
        x, y = _unpack(tl.load(points_ptr + places))
        dx, dy = _unpack(tl.load(points_ptr + tl.where(places < size - 1, places + 1, 0)))
        dx, dy = dx - x, dy - y
        # The side's place going clockwise from the hull's top-left point: down the right, then up the left.
        ranks = tl.where((dy > 0) | ((dy == 0) & (dx > 0)), 2 * y + dy, _SHIFT - 2 * y - dy).to(tl.int32)
        lengths = tl.where((dx <= 0) & (dx * dy == 0) & (dx != dy), dx + dy, 1).to(tl.float64)
        unit = tl.minimum(unit, tl.min(lengths.to(tl.float32) * (1 / lengths).to(tl.float32)))
        steep = tl.abs(dy) > tl.abs(dx)
        dx, dy = tl.where(steep, dy, dx), tl.where(steep, -dx, dy)
        dx, dy = tl.maximum(tl.abs(dx), 1), tl.where(dx < 0, -dy, dy)
        left, top = x * dx + y * dy, y * dx - x * dy
        right, bottom = left + 0, top + 0
        for vertex in range(size):
            point_x, point_y = _unpack(tl.load(points_ptr + vertex))
            along, across = point_x * dx + point_y * dy, point_y * dx - point_x * dy
            left, right = tl.minimum(left, along), tl.maximum(right, along)
            top, bottom = tl.minimum(top, across), tl.maximum(bottom, across)
        areas = (
            (right - left).to(tl.float64) * (bottom - top).to(tl.float64) / (dx * dx + dy * dy).to(tl.float64)
        )
        area = tl.min(areas)
        rank = tl.max(tl.where(areas == area, ranks, -_SHIFT))
        if (area < best_area) | ((area == best_area) & (rank > best_rank)):
            chosen = (areas == area) & (ranks == rank)
            best = (
                _of_lane(dx, chosen),
                _of_lane(dy, chosen),
                _of_lane(left, chosen),
                _of_lane(right, chosen),
                _of_lane(top, chosen),
                _of_lane(bottom, chosen),
            )
            best_area, best_rank = area, rank
    return _long_side_on_top(best), size, unit


@triton.jit
def _of_lane(values: tl.tensor, chosen: tl.tensor) -> tl.tensor:
    return tl.max(tl.where(chosen, values, -_FAR)).to(tl.float64)


@triton.jit
def _long_side_on_top(rectangle: tl.tuple) -> tl.tuple:
    """At exactly 45 degrees, either side could be the top."""
    dx, dy, left, right, top, bottom = rectangle
    if (tl.abs(dy) == dx) & (bottom - top > right - left):
        if dy > 0:  # noqa: SIM108, as Triton's conditional expressions take no tuples
            rectangle = dx, -dy, -bottom, -top, left, right
        else:
            rectangle = dx, -dy, top, bottom, -right, -left
    return rectangle


@triton.jit
def sides_of(rectangle: tl.tuple) -> tl.tuple:
    dx, dy, left, right, top, bottom = rectangle
    length = tl.sqrt(dx * dx + dy * dy)
    return (right - left) / length, (bottom - top) / length


@triton.jit
def corners_of(rectangle: tl.tuple, corners: tl.tensor) -> tl.tuple:
    """The x and y of corners 0 to 3, which run clockwise from the top-left."""
    dx, dy, left, right, top, bottom = rectangle
    along, across = tl.where((corners + 1) & 2 != 0, right, left), tl.where(corners & 2 != 0, bottom, top)
    return (along * dx - across * dy) / (dx * dx + dy * dy), (along * dy + across * dx) / (dx * dx + dy * dy)


@triton.jit
def as_opencv(rectangle: tl.tuple, unit: tl.tensor) -> tl.tuple:
    """Give a level rectangle the float32 error of `cv2.minAreaRect`, as the CPU does. Fuse nothing."""
    dx, dy, left, right, top, bottom = rectangle
    if (unit != 1) & (dy == 0):
        left, right = _measured_with(left / dx, right / dx, unit)
        top, bottom = _measured_with(top / dx, bottom / dx, unit)
        dx = dx / dx
    return dx, dy, left, right, top, bottom


@triton.jit
def _measured_with(low: tl.tensor, high: tl.tensor, unit: tl.tensor) -> tl.tuple:
    reach = (high - low).to(tl.float32) * unit * unit * 0.5
    centre = low.to(tl.float32) * unit * unit * (1 / (unit * unit).to(tl.float64)).to(tl.float32) + reach
    return (centre - reach).to(tl.float64), (centre + reach).to(tl.float64)
