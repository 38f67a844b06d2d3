"""What operations and kernels of both back ends agree on. It imports nothing, so either side can use it."""

from typing import Any, NamedTuple

#: Added to `iou_threshold`, so that an exact tie is below it on every back end, whatever the rounding.
TIE_MARGIN = 1e-9
#: A larger coordinate counts as not finite: the product of two must fit in float64.
LARGEST_COORDINATE = 1e150
#: Kernels number rows in int32, with room for padding. Addresses are computed in int64.
MOST_ROWS = 2**31 - 2**20
#: Room for the first try at listing linked pairs. A detector's candidates have 10 to 90 each.
PAIRS_PER_ROW = 96

SCORE_MODES = ("mean", "sum", "max")
MEAN, SUM, MAX = range(3)


class Rules(NamedTuple):
    """Which rows take part, which pairs link, and how many results each group may have."""

    score_threshold: float
    cut: float  # a pair links when its overlap is above this
    ios: bool  # overlap is intersection over the smaller area, not over the union
    max_output: int | None


class Head(NamedTuple):
    """How a dense map's cells lie in the image."""

    stride: float
    offset: float  # of a cell's origin, in cells
    turn: float  # the sign that makes the map's angle clockwise


class Regions(NamedTuple):
    """The fields of `Merged`, as a back end's own arrays."""

    quads: Any
    scores: Any
    counts: Any
    groups: Any
    labels: Any
