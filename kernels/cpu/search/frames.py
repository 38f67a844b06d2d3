"""A cluster's frame: the axes of its leader, and how far the members reach along them.

One weighted sum of a quad's moves from the leader proves that the two are near-equal. The same coordinates
give the cluster's bound, so a member is read only once.
"""

import math
from typing import NamedTuple

import numpy as np

from quadnms.kernels.cpu.geometry.quads import Outline, edge_vectors, following, swapped_pairs, turns_of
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
    least,
    load4,
    maximum,
    minimum,
    shuffler,
    store,
    total,
)
from quadnms.kernels.cpu.search.links import Bound, bound_from_extents, long_axis

#: Where the fields of a `Frame` and its `Extent` are stored, and how many numbers they take in all.
_AXES, _FRONT, _BACK, _LOW, _HIGH, _LEAST_AREA, _GREATEST_AREA, FRAME_SIZE = 0, 4, 8, 12, 16, 20, 21, 22
#: Coordinates in a frame are right to far less than this share of their size.
_ROUNDING = 2.0**-40

_along, _across, _last_two = shuffler(0, 2), shuffler(1, 3), shuffler(2, 3, 2, 3)


class Frame(NamedTuple):
    """What stays as it is. Corners are vectors of coordinates along and across the axis, by turns."""

    axes: Lanes  # the cosine and sine of the axis, and the weights of a move along and across it
    front: Lanes  # the leader's first two corners
    back: Lanes  # and its last two


class Extent(NamedTuple):
    """What grows with the members."""

    low: Lanes
    high: Lanes
    least_area: float
    greatest_area: float


@inline
def in_frame(axes: Lanes, corners: Lanes) -> tuple[Lanes, Lanes]:
    """Turn `flat_corners` to the axes."""
    cos, sin = lane(axes, 0), lane(axes, 1)
    front, back, sines = front_half(corners), back_half(corners), four(sin, -sin, sin, -sin)
    return front * cos + swapped_pairs(front) * sines, back * cos + swapped_pairs(back) * sines


@inline
def is_near(frame: Frame, front: Lanes, back: Lanes) -> bool:
    moves = absolute(front - frame.front) + absolute(back - frame.back)
    return total(moves * _last_two(frame.axes)) < 1.0


@inline
def extended(extent: Extent, front: Lanes, back: Lanes, area: float) -> Extent:
    return Extent(
        minimum(minimum(front, back), extent.low),
        maximum(maximum(front, back), extent.high),
        min(extent.least_area, area),
        max(extent.greatest_area, area),
    )


@inline
def start_frame(frames: np.ndarray, cluster: int, leader: Outline, tightness: float) -> None:
    """Weigh moves so that a quad that `is_near` is convex, and its IoU with `leader` is above `tightness`.

    Let two neighbouring edges span at most `length` along and `width` across, and let `s` be the sum of the
    moves along over `length` and across over `width`. No corner's turn then changes by more than
    `length * width * (s + s * s / 4)`, and the edges sweep at most half as much area.
    """
    cos, sin = long_axis(leader)
    dx, dy = edge_vectors(leader.x, leader.y)
    along, across, turns = absolute(dx * cos + dy * sin), absolute(dy * cos - dx * sin), turns_of(dx, dy)
    length, width = greatest(along + following(along)), greatest(across + following(across))
    least_turn = max(least(turns), -greatest(turns), 0.0)  # at most the area, and 0 unless it is convex
    rounding = _ROUNDING * total(absolute(leader.x) + absolute(leader.y)) * (length + width)
    room = min(1.0, 2.0 * (1.0 - tightness)) * least_turn - rounding
    weight = (length * width + 0.25 * room) / room if room > 0.0 else math.inf
    axes = four(cos, sin, weight / length, weight / width)
    front, back = in_frame(axes, interleave(leader.x, leader.y))
    store(frames, FRAME_SIZE * cluster + _AXES, axes)
    store(frames, FRAME_SIZE * cluster + _FRONT, front)
    store(frames, FRAME_SIZE * cluster + _BACK, back)
    write_extent(
        frames, cluster, Extent(minimum(front, back), maximum(front, back), leader.area, leader.area)
    )


@inline
def read_frame(frames: np.ndarray, cluster: int) -> tuple[Frame, Extent]:
    at = FRAME_SIZE * cluster
    return (
        Frame(load4(frames, at + _AXES), load4(frames, at + _FRONT), load4(frames, at + _BACK)),
        Extent(
            load4(frames, at + _LOW),
            load4(frames, at + _HIGH),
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
    along, across = (_along(low), _along(high)), (_across(low), _across(high))
    return bound_from_extents(
        lane(frame.axes, 0), lane(frame.axes, 1), along, across, least_area, greatest_area
    )
