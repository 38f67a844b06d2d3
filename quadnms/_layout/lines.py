"""Word quads to line quads."""

import numpy as np

from quadnms._core.call import Array, Call, result_dtype
from quadnms._core.checks import check_flag, check_number
from quadnms._core.inputs import as_column, as_quads, finite_rows
from quadnms._layout.pages import split_pages
from quadnms._results import Merged


def merge_lines(
    quads: Array,
    scores: Array = None,
    *,
    max_gap: float = 1.0,
    columns: bool = False,
    right_to_left: bool = False,
    groups: Array = None,
    on_invalid: str = "raise",
) -> Merged:
    """Enclose the words of each line in one rectangle, splitting lines at wide gaps.

    Lines are those of `reading_order`. It computes on the CPU, and returns tensors to their device.

    Parameters
    ----------
    quads : (N, 4, 2) or (N, 8), with any first corner and winding
    scores : (N,), optional
        A line's score is the mean of its words'. By default, every score is 1.
    max_gap : float
        Split where a gap is wider than this many heights of the taller word beside it. `math.inf` never does.
    columns : bool
        Also split at gutters, however narrow, and return the lines column by column.
    right_to_left : bool
        Return columns, and the pieces of a line, from the right.
    groups : (N,) integers, optional
        Each row's page.
    on_invalid : "raise" or "drop"
        A row with a non-finite coordinate or a NaN score is a ValueError, or gets label -1.

    Returns
    -------
    Merged
        Ordered by group and then in reading order, with corners clockwise from each line's top-left.
        `counts` is the number of words, and `labels` gives each word's line.

    Examples
    --------
    >>> word = np.array([[0, 0], [40, 0], [40, 10], [0, 10]])
    >>> lines = merge_lines([word, word + (45, 0), word + (200, 0)])
    >>> lines.labels.tolist(), lines.quads[0].tolist()
    ([0, 0, 1], [[0.0, 0.0], [85.0, 0.0], [85.0, 10.0], [0.0, 10.0]])
    """
    quads = as_quads("quads", quads)
    call, dtype = Call("cpu", quads=quads, scores=scores, groups=groups), result_dtype(quads)
    max_gap, columns = check_number("max_gap", max_gap, 0), check_flag("columns", columns)
    quads, n_rows = call.take(quads, "float64"), quads.shape[0]
    scores = np.ones(n_rows) if scores is None else call.take(as_column("scores", scores, n_rows), "float64")
    valid, unscored = finite_rows(quads, on_invalid), np.isnan(scores)
    if on_invalid == "raise" and unscored.any():
        raise ValueError(
            f'scores must be numbers, got NaN in row {unscored.argmax()}. on_invalid="drop" leaves it out'
        )
    valid = valid[~unscored[valid]]

    mirror = (-1, 1) if check_flag("right_to_left", right_to_left) else (1, 1)
    kernels = call.kernels("layout.page")
    lines, labels = [np.empty((0, 4, 2))], np.full(n_rows, -1, np.int64)
    line_groups: list[int] = []
    for group, rows in split_pages(call, valid, groups, n_rows):
        words = quads[rows] * mirror
        enclosing, pieces = kernels.enclose_lines(words, kernels.read_page(words, columns), max_gap)
        lines.append(enclosing[:, [1, 0, 3, 2]] * mirror if right_to_left else enclosing)
        labels[rows] = pieces + len(line_groups)
        line_groups += [group] * len(enclosing)
    counts = np.bincount(labels[valid])
    return Merged(
        call.give(np.concatenate(lines), dtype),
        call.give(np.bincount(labels[valid], scores[valid]) / counts, dtype),
        call.give(counts, "int64"),
        call.give(np.array(line_groups, np.int64)),
        call.give(labels),
    )
