"""The order in which a page's quads are read."""

from typing import NamedTuple

import numpy as np

from quadnms._core.call import Array
from quadnms._core.regions import own_groups, require_one_image
from quadnms._layout.analysis import Reading, analyse
from quadnms._layout.levelling import line_direction
from quadnms._layout.shapes import Shapes


class ReadingOrder(NamedTuple):
    """The order of N quads.

    Attributes
    ----------
    order : (N,) int64, rows from the first read to the last
    line_ids : (N,) int64, each input row's line, counted from 0 in reading order through all groups
    """

    order: Array
    line_ids: Array


def reading_order(
    quads: Array,
    *,
    columns: bool = True,
    right_to_left: bool | None = None,
    angle: float | None = None,
    groups: Array = None,
    on_invalid: str = "raise",
) -> ReadingOrder:
    """Order the quads of words, lines or paragraphs as they are read.

    Columns are read one after another, and tables, forms and lists of labels and values row by row, with each
    cell whole. A page of vertical lines is read downwards and from the right. It follows the page's skew, up
    to 45 degrees, and measures in text heights, never in pixels. A line runs across its column or table. A
    vertical line among level ones has a line id of its own, and so has a tall initial. It computes on the
    CPU, and returns tensors to their device.

    Parameters
    ----------
    quads : (N, 4, 2) or (N, 8), with any first corner and winding
        Or polygons, any result or a `Page`. A curved line counts as a straight one of its own area, along the
        middle of its tightest rectangle.
    columns : bool
        If false, every line runs across the whole page, and lines are read from the top.
    right_to_left : bool, optional
        Read lines, and columns, from the right. By default, only a `Page` that says so, or most of whose
        letters run that way. Where its texts mix the two, a phrase in the other direction keeps its order.
    angle : float, optional
        The direction of the text, in degrees clockwise from +x: 180 for a page upside down. The quads' own
        skew corrects it by up to 15 degrees. With `right_to_left`, an upright page is still at 0. By default
        it is a `Page`'s own, or else measured, within 45 degrees of level or of 90. See `text_angle`.
    groups : (N,) integers, optional
        Each row's page. Pages are ordered on their own, and follow each other by ascending id. By default,
        the `image_ids` of a batch.
    on_invalid : "raise" or "drop"
        A row with a non-finite coordinate is a ValueError, or is left out of `order` and has line -1.

    Examples
    --------
    >>> word = np.array([[0, 0], [40, 0], [40, 10], [0, 10]])
    >>> found = reading_order([word + (0, 20), word + (50, -2), word])
    >>> found.order.tolist(), found.line_ids.tolist()
    ([2, 1, 0], [1, 0, 0])
    """
    groups = own_groups(quads, groups)
    shapes = Shapes.of(quads, on_invalid, groups=groups)
    reading = Reading.of(quads, columns=columns, angle=angle, right_to_left=right_to_left)
    orders, line_ids, n_lines = [np.empty(0, np.int64)], np.full(len(shapes.quads), -1, np.int64), 0
    for _, analysis in analyse(shapes, reading, groups):
        orders.append(analysis.order)
        line_ids[analysis.order] = analysis.lines() + n_lines
        n_lines += analysis.lines()[-1] + 1
    return ReadingOrder(shapes.call.give(np.concatenate(orders)), shapes.call.give(line_ids))


def text_angle(quads: Array, *, on_invalid: str = "raise") -> float:
    """Measure the direction of one page's lines, in degrees clockwise from +x, within (-90, 90].

    Geometry cannot tell a direction from its opposite: the text runs at this angle or at 180 degrees more,
    and a recogniser's confidence tells which. Pass that as `angle=` to `reading_order`. No quads give 0.

    Parameters
    ----------
    quads : characters, words or lines of one image, in any form that `reading_order` takes
    on_invalid : "raise" or "drop"
        A row with a non-finite coordinate is a ValueError, or is left out.

    Examples
    --------
    >>> sideways = np.array([[0, 0], [10, 0], [10, 40], [0, 40]])
    >>> text_angle([sideways, sideways + (0, 45), sideways + (15, 0)])
    90.0
    """
    require_one_image(quads)
    shapes = Shapes.of(quads, on_invalid)
    angle = line_direction(shapes.quads[shapes.rows]) if len(shapes.rows) else 0.0
    return angle - 180 if angle > 90 + 1e-9 else min(angle, 90.0)
