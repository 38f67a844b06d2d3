"""What the channels of a YOLO output are said to hold, and the facts that show that they hold otherwise.

Each back end counts the anchors that show each of the `signs`, and `faults` decides from the counts. NumPy
runs these two functions, and Numba and Triton compile them, so the device decides without a wait. That is why
they use only operators, and no global.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

N_SIGNS, N_FAULTS = 14, 10
#: In the order of `faults`.
SCORES, CLASS_IDS, FRACTIONS, CELLS, PIXELS, NO_FRACTIONS, BACKWARDS, ROWS, RANKED_ROWS, DENSE = range(10)
#: All that an ordinary YOLOv8 output is checked for.
PLAIN = 1 << SCORES | 1 << FRACTIONS
#: Where all scores are within [0, 1], a batch has one of these only if its candidates alone have it.
SHOWN_BY_CANDIDATES = PLAIN | 1 << CELLS | 1 << PIXELS
LARGEST_CLASS_ID = 2.0**24


class YoloHead(NamedTuple):
    """The stated meaning of the channels. The first four are a box, and an angle is the last."""

    oriented: bool
    end_to_end: bool  # the box is followed by a score and a class id
    objectness: bool  # the box is followed by an objectness, and then the classes
    n_classes: int  # channels of class scores: an end-to-end row's score counts as one
    corners: bool  # the box is x1, y1, x2, y2, and not cx, cy, w, h
    in_cells: bool  # the centre is an offset from the anchor's cell, and the size a logarithm, both in cells
    size: tuple[int, int]  # the input's width and height if boxes are fractions or in cells, and else 1, 1
    checked: int  # a bit for each fault that this kind can have
    least_rows: int  # the fewest scored anchors that can show themselves to be end-to-end rows
    reach: int  # some centre lies beyond this, if there is one anchor to a cell

    @property
    def first_class(self) -> int:
        return 4 + self.objectness

    @property
    def limits(self) -> tuple[float, float, float]:
        """The last is a share of a box's start: a head without DFL can end an unlikely box before it."""
        return float(self.corners), float(self.reach), 0.75


def signs(values: "Any", scores: "Any", candidate: "Any", limits: "Any") -> "Any":
    """What one anchor shows, or an array of them.

    `values` is its first six channels, the floor of the sixth, and the fifth of the anchor before it.
    `scores` is its best class's and its worst class's, and `limits` is the head's.
    """
    x, y, third, fourth, fifth, sixth, whole, previous = values
    best, worst = scores
    corners, reach, share = limits
    # A quantised sigmoid may stray by 1/32. Exactly -1, and -1000 or less, mark padding or a masked class.
    impossible = (best > 1.03125) | (fifth > 1.03125)
    impossible |= (best < -0.03125) & (best != -1) & (best > -1000)
    impossible |= (fifth < -0.03125) & (fifth != -1) & (fifth > -1000)
    impossible |= (worst < -0.03125) & (worst != -1) & (worst > -1000) & (best == best)
    no_id = (sixth > whole) | (candidate & ((sixth < 0) | (sixth > 16777216.0)))
    scored, likely = (best > 0) | (fifth > 0), best > 0.25
    large = (x > 8) | (y > 8) | (third > 8) | (fourth > 8)  # for a fraction, or for a count of cells
    width, height = third - corners * x, fourth - corners * y
    tiny = candidate & (width > 0) & (height > 0) & (width * height < 1)
    negative = scored & ((x < 0) | (y < 0) | (third < 0) | (fourth < 0))
    outside = negative | (scored & ((x > 1) | (y > 1) | (third > 1) | (fourth > 1)))
    sized = scored & (third > 0) & (fourth > 0)
    backwards = sized & ((third < share * x) | (fourth < share * y))
    inside_out = sized & likely & ((third < 0.96875 * x) | (fourth < 0.96875 * y))  # by over 1/32
    units = large, large & candidate, tiny, outside, (x > reach) | (y > reach)
    order = backwards, inside_out, negative
    return (impossible, no_id, scored, candidate, fifth > previous, likely) + units + order  # noqa: RUF005


def faults(counts: "Any", least_rows: "Any") -> "Any":
    """From the batch's count of each sign. Only those in `YoloHead.checked` mean anything."""
    impossible, no_id, scored, chosen, rising, likely = counts[0:6]
    large, large_chosen, tiny, outside, reaching = counts[6:11]
    backwards, inside_out, negative = counts[11:14]
    has_ids = (no_id == 0) & (scored >= least_rows)
    return (
        impossible > 0,  # SCORES: they are no probabilities
        no_id > 0,  # CLASS_IDS: they are not whole numbers
        (large == 0) & (tiny > 0),  # FRACTIONS: boxes of less than a pixel, and all at the origin
        (2 * large < scored) & (2 * large_chosen < chosen),  # CELLS: a grid's boxes are heaped at the origin
        2 * large_chosen > chosen,  # PIXELS: too large for fractions or cells
        2 * outside > scored,  # NO_FRACTIONS: most are not within [0, 1]
        # BACKWARDS: a likely box ends before it starts, or many others do, and all could be centres and sizes
        ((inside_out > 0) | (8 * backwards > scored)) & (negative == 0),
        has_ids & (8 * backwards <= scored),  # ROWS: corners, a score and a class id
        has_ids & (rising == 0),  # RANKED_ROWS: any box, a falling score and a class id
        # DENSE: the input is too small for one anchor to a cell, and no picture has so many objects
        (reaching == 0) & (scored >= 1000) & (8 * likely > scored),
    )


def first_fault(counts: Sequence[int], head: YoloHead) -> int:
    """Or -1."""
    holding = (fault for fault, holds in enumerate(faults(counts, head.least_rows)) if holds)
    return next((fault for fault in holding if head.checked >> fault & 1), -1)
