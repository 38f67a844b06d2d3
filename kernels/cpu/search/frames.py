"""A cluster's frame: the axes of its leader, and how far the members reach along them.

A quad's moves from the leader, summed along and across its axis, prove that the two link. The same
coordinates give the cluster's bound, so a member is read only once.
"""

from typing import NamedTuple

import numpy as np

from quadnms.kernels.cpu.geometry.quads import Outline, even_lanes, next_corners, odd_lanes, swapped_axes
from quadnms.kernels.cpu.runtime.jit import inline
from quadnms.kernels.cpu.runtime.lanes import (
    Lanes,
    absolute,
    back_half,
    four,
    front_half,
    greatest,
    interleave,
    lane,
    load4,
    load8,
    maximum,
    minimum,
    shuffler,
    store,
    total,
)
from quadnms.kernels.cpu.search.links import Bound, bound_from_extents, long_axis

#: Where the fields of a `Frame` and its `Extent` are stored, and how many numbers they take in all.
_LEADER, _LOW, _HIGH, _AXES, _ROOM, _LEAST_AREA, _GREATEST_AREA, FRAME_SIZE = 0, 8, 16, 24, 28, 29, 30, 32
#: Coordinates in a frame are right to far less than this share of their size.
_ROUNDING = 2.0**-40
#: Looser clusters are fewer, but harder to tell apart. On real maps 0.3 to 0.4 took the least time.
_LOOSEST = 1 / 3

_sines, _first_two, _last_two = shuffler(*[0, 1] * 4), shuffler(0, 1), shuffler(2, 3)


class Frame(NamedTuple):
    """What stays as it is. Corners are vectors of coordinates along and across the axis, by turns."""

    leader: Lanes
    axes: (
        Lanes  # the cosine and sine of the axis, and how far two neighbouring edges span along and across it
    )
    room: float  # the part of `is_near`'s limit that is the leader's


class Extent(NamedTuple):
    """What grows with the members."""

    low: Lanes
    high: Lanes
    least_area: float
    greatest_area: float


@inline
def slack_of(tightness: float) -> float:
    """IoU is above `tightness` if twice the area that only one shape covers is below this × their areas."""
    tightness = max(tightness, _LOOSEST)
    return 2.0 * (1.0 - tightness) / (1.0 + tightness)


@inline
def in_frame(axes: Lanes, corners: Lanes) -> Lanes:
    """Turn `flat_corners` to the axes."""
    cos, sin = lane(axes, 0), lane(axes, 1)
    return corners * cos + swapped_axes(corners) * _sines(four(sin, -sin, sin, -sin))


@inline
def is_near(frame: Frame, moves: Lanes, area: float, slack: float) -> bool:
    """Whether a quad that does not cross itself, and lies `moves` from the leader, is sure to link with it.

    Slide the leader's corners to its own, by `u` along the axis and `v` across it in all. Twice the area that
    the edges sweep is at most `(length + u) * (width + v) - length * width`.
    """
    pairs = front_half(absolute(moves)) + back_half(absolute(moves))
    sides = _first_two(pairs) + _last_two(pairs) + _last_two(frame.axes)
    return lane(sides, 0) * lane(sides, 1) < frame.room + slack * area


@inline
def extended(extent: Extent, turned: Lanes, area: float) -> Extent:
    return Extent(
        minimum(turned, extent.low),
        maximum(turned, extent.high),
        min(extent.least_area, area),
        max(extent.greatest_area, area),
    )


@inline
def _frame_of(leader: Outline, cos: float, sin: float, slack: float) -> Frame:
    turned = in_frame(four(cos, sin, 0.0, 0.0), interleave(leader.x, leader.y))
    steps = absolute(next_corners(turned) - turned)
    spans = steps + next_corners(steps)
    length, width = greatest(even_lanes(spans)), greatest(odd_lanes(spans))
    rounding = _ROUNDING * total(absolute(turned)) * (length + width)
    return Frame(turned, four(cos, sin, length, width), length * width + slack * leader.area - rounding)


@inline
def start_frame(frames: np.ndarray, cluster: int, leader: Outline, slack: float) -> None:
    cos, sin = long_axis(leader)
    turned, axes, frames[cluster, _ROOM] = _frame_of(leader, cos, sin, slack)
    store(frames, FRAME_SIZE * cluster + _LEADER, turned)
    store(frames, FRAME_SIZE * cluster + _AXES, axes)
    write_extent(frames, cluster, Extent(turned, turned, leader.area, leader.area))


@inline
def all_near(frames: np.ndarray, cluster: int, shape: Outline, slack: float) -> bool:
    """Whether `shape` is sure to link with every member, as if it were their leader."""
    (_, axes, _), (low, high, least_area, _) = read_frame(frames, cluster)
    frame = _frame_of(shape, lane(axes, 0), lane(axes, 1), slack)
    return is_near(frame, maximum(high - frame.leader, frame.leader - low), least_area, slack)


@inline
def read_frame(frames: np.ndarray, cluster: int) -> tuple[Frame, Extent]:
    at = FRAME_SIZE * cluster
    return (
        Frame(load8(frames, at + _LEADER), load4(frames, at + _AXES), frames[cluster, _ROOM]),
        Extent(
            load8(frames, at + _LOW),
            load8(frames, at + _HIGH),
            frames[cluster, _LEAST_AREA],
            frames[cluster, _GREATEST_AREA],
        ),
    )


@inline
def write_extent(frames: np.ndarray, cluster: int, extent: Extent) -> None:
    store(frames, FRAME_SIZE * cluster + _LOW, extent.low)
    store(frames, FRAME_SIZE * cluster + _HIGH, extent.high)
    frames[cluster, _LEAST_AREA], frames[cluster, _GREATEST_AREA] = extent.least_area, extent.greatest_area


@inline
def frame_bound(frames: np.ndarray, cluster: int) -> Bound:
    frame, (low, high, least_area, greatest_area) = read_frame(frames, cluster)
    along, across = (even_lanes(low), even_lanes(high)), (odd_lanes(low), odd_lanes(high))
    return bound_from_extents(
        lane(frame.axes, 0), lane(frame.axes, 1), along, across, least_area, greatest_area
    )
