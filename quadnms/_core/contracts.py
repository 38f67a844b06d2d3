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
#: What has a gradient.
MEASURES = ("iou", "ios", "giou", "diou")
IOU, IOS, GIOU, DIOU = range(4)


class Rules(NamedTuple):
    """Which rows take part, which pairs link, and how many results each group may have."""

    score_threshold: float
    iou_threshold: float  # a pair links when its overlap is above this, which has the tie margin in it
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


class Candidates(NamedTuple):
    """Checked rows, as a back end's own arrays."""

    shapes: Any
    scores: Any
    groups: Any  # or None
    counts: Any  # or None


class Merging(NamedTuple):
    """How linked rows become a region."""

    dtype: str  # of its corners and score
    greedy: bool = False  # around each row that NMS keeps, and not by connected components
    mode: int = MEAN  # of its score


class EastMaps(NamedTuple):
    """An EAST-style detector's output, and which of its cells are candidates."""

    scores: Any  # contiguous, and (B, H, W) but for axes of length 1
    geometry: Any  # likewise, with C channels after B or last
    shape: tuple[int, int, int, int]  # B, H, W, C
    channels_last: bool
    head: Head
    score_threshold: float

    def cells(self) -> tuple[Any, Any]:
        """The scores as a (B, H, W) view, and the geometry as a (B, H, W, C) one."""
        n_images, height, width, n_channels = self.shape
        scores = self.scores.reshape(n_images, height, width)
        if self.channels_last:
            return scores, self.geometry.reshape(self.shape)
        return scores, self.geometry.reshape(n_images, n_channels, height, width).swapaxes(1, 2).swapaxes(
            2, 3
        )
