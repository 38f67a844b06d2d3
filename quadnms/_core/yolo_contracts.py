"""What the channels of a YOLO output are said to hold, and how every back end finds that they hold otherwise.

Each anchor votes on six suspicions, and one holds if the batch's votes add up to more than zero. So the
device can decide without a wait. The rules lean towards accepting: an untrained network's output is valid.

IMPOSSIBLE_VALUES
    A vote for an anchor whose highest or lowest score is no probability, or whose class id is none.
WRONG_UNITS
    For pixels: a vote for each candidate of less than a pixel's area, and a veto from any anchor beyond
    `LARGEST_FRACTION`. For fractions: candidates beyond that vote for, and the others against.
WRONG_ROWS
    Anchors that are end-to-end rows. A veto from any whose sixth channel is not whole, and a lead of
    `MANY_ROWS` is needed. With seven channels, a veto if scores ever rise, and a vote for each row with a
    score. Otherwise those vote for if they read as corners, and `INSIDE_OUT` against if not.
    End-to-end rows that are centres and sizes. Candidates far inside out vote for, the others against, and
    a negative size is a veto.
UNSTATED_OBJECTNESS
    Class probabilities are trained only on objects, so in the background they stay above the objectness.
    A vote for each anchor whose first score is `FAINT` and below three quarters of the others, of which
    the best is not faint. Every other anchor votes against.
MISSING_ANGLE
    In the background a class is as faint as the others, and an angle is not. A vote for each anchor whose
    best score is faint, and whose angle is positive and at most `ALIKE` times that. Every other anchor with a
    score votes against, and an angle outside [0, 1] is a veto.
UNSTATED_ANGLE
    The reverse, for angles that all pass as probabilities. A vote for each anchor whose first score is faint,
    and whose last is the best and is not. Every other anchor votes against.
"""

from typing import NamedTuple

SUSPICIONS = range(6)
IMPOSSIBLE_VALUES, WRONG_UNITS, WRONG_ROWS, UNSTATED_OBJECTNESS, MISSING_ANGLE, UNSTATED_ANGLE = SUSPICIONS
#: Outweighs all the anchors of a call, and their sum fits in int64.
VETO = -(2**31)

#: How far outside [0, 1] a quantised or approximate sigmoid may lie.
SLACK = 1 / 32
#: A score of exactly -1, or of this and less, marks a padded row or a masked class.
MASKED = -1000.0
#: No centre that is a fraction lies this far out, and the first anchor in pixels lies at 4.
LARGEST_FRACTION = 3.0
LARGEST_CLASS_ID = 2.0**24
MANY_ROWS = 16
INSIDE_OUT = -8
#: A box is far inside out if it ends before this share of its start.
FAR_BEFORE = 0.75
FAINT = 0.125
ALIKE = 4


class YoloHead(NamedTuple):
    """The stated meaning of the channels. The first four are a box, and an angle is the last."""

    oriented: bool
    end_to_end: bool  # the box is followed by a score and a class id
    objectness: bool  # the box is followed by an objectness, and then the classes
    n_classes: int  # channels of class scores: an end-to-end row's score counts as one
    normalized: bool
    scale: tuple[int, int]  # of x and the width, and of y and the height
    #: The vote of a row that is plainly end-to-end: 0 where that is ruled out, else 1 or `MANY_ROWS`.
    row_vote: int
    may_hide_objectness: bool
    may_lack_angle: bool
    may_hide_angle: bool

    @property
    def corners(self) -> bool:
        """Whether the box is x1, y1, x2, y2, and not cx, cy, w, h."""
        return self.end_to_end and not self.oriented

    @property
    def first_class(self) -> int:
        return 4 + self.objectness
