"""The order in which a page's quads are read."""

from typing import NamedTuple

import numpy as np

from quadnms._core.call import Array, Call
from quadnms._core.checks import check_flag
from quadnms._core.inputs import as_quads, finite_rows
from quadnms._layout.pages import split_pages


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
    columns: bool = False,
    right_to_left: bool = False,
    groups: Array = None,
    on_invalid: str = "raise",
) -> ReadingOrder:
    """Order the quads of words or lines as they are read: line by line from the top, and along each line.

    It follows the page's skew, up to 45 degrees, and measures in text heights, never in pixels. Two quads can
    share a line, however far apart, if the centre of one is level with some part of the other. Quads that lie
    one above the other never do. It computes on the CPU, and returns tensors to their device.

    Parameters
    ----------
    quads : (N, 4, 2) or (N, 8), with any first corner and winding
    columns : bool
        Read columns of running text one after another, with what spans them in its place. Tables of short
        cells are still read by rows. By default, every line runs across the whole page.
    right_to_left : bool
        Read lines, and columns, from the right.
    groups : (N,) integers, optional
        Each row's page. Pages are ordered on their own, and follow each other by ascending id.
    on_invalid : "raise" or "drop"
        A row with a non-finite coordinate is a ValueError, or is left out of `order` and has line -1.

    Examples
    --------
    >>> word = np.array([[0, 0], [40, 0], [40, 10], [0, 10]])
    >>> found = reading_order([word + (0, 20), word + (50, -2), word])
    >>> found.order.tolist(), found.line_ids.tolist()
    ([2, 1, 0], [1, 0, 0])
    """
    quads = as_quads("quads", quads)
    call = Call("cpu", quads=quads, groups=groups)
    columns = check_flag("columns", columns)
    quads = call.take(quads, "float64")
    pages = split_pages(call, finite_rows(quads, on_invalid), groups, len(quads))
    if check_flag("right_to_left", right_to_left):
        quads = quads * (-1, 1)
    orders, line_ids, n_lines = [np.empty(0, np.int64)], np.full(len(quads), -1, np.int64), 0
    for _, rows in pages:
        page = call.kernels("layout.page").read_page(quads[rows], columns)
        orders.append(rows[page.order])
        line_ids[orders[-1]] = page.lines + n_lines
        n_lines += page.lines[-1] + 1
    return ReadingOrder(call.give(np.concatenate(orders)), call.give(line_ids))
