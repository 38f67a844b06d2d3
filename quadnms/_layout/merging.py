"""Words to lines, and words or lines to paragraphs."""

from collections.abc import Callable

import numpy as np

from quadnms._core.call import Array
from quadnms._core.checks import check_number, raises_on_invalid
from quadnms._core.inputs import as_column
from quadnms._core.regions import own_groups, own_scores
from quadnms._layout.analysis import Analysis, Reading, analyse
from quadnms._layout.breaks import BLOCK_GAP, LINE_GAP
from quadnms._layout.shapes import Shapes
from quadnms._results import Merged


def merge_lines(
    quads: Array,
    scores: Array = None,
    *,
    max_gap: float = LINE_GAP,
    columns: bool = True,
    right_to_left: bool | None = None,
    angle: float | None = None,
    groups: Array = None,
    on_invalid: str = "raise",
) -> Merged:
    """Enclose the words of each line in one rectangle, splitting lines at wide gaps.

    Lines are those of `reading_order`, so a vertical line or a tall initial keeps a region of its own. It
    computes on the CPU, and returns tensors to their device.

    Parameters
    ----------
    quads : words, in any form that `reading_order` takes
    scores : (N,), optional
        A line's score is the mean of its words'. By default they are a result's own, or else 1.
    max_gap : float
        Split where a gap is wider than this many heights of the tallest word close to it. `math.inf` never
        does.
    columns : bool
        Split at gutters too, however narrow. If false, lines run across the whole page, from the top.
    right_to_left, angle, groups
        As in `reading_order`.
    on_invalid : "raise" or "drop"
        A row with a non-finite coordinate or a NaN score is a ValueError, or gets label -1.

    Returns
    -------
    Merged
        Ordered by group and then in reading order, with corners clockwise from the top-left of each line as
        it is read. `counts` is the number of words, and `labels` gives each word's line.

    Examples
    --------
    >>> word = np.array([[0, 0], [40, 0], [40, 10], [0, 10]])
    >>> lines = merge_lines([word, word + (45, 0), word + (200, 0)])
    >>> lines.labels.tolist(), lines.quads[0].tolist()
    ([0, 0, 1], [[0.0, 0.0], [85.0, 0.0], [85.0, 10.0], [0.0, 10.0]])
    """
    reading = Reading.of(quads, columns=columns, angle=angle, right_to_left=right_to_left)
    return _merge(
        Analysis.pieces, quads, scores, reading, max_gap=max_gap, groups=groups, on_invalid=on_invalid
    )


def merge_blocks(
    quads: Array,
    scores: Array = None,
    *,
    max_gap: float = BLOCK_GAP,
    columns: bool = True,
    right_to_left: bool | None = None,
    angle: float | None = None,
    groups: Array = None,
    on_invalid: str = "raise",
) -> Merged:
    """Enclose each paragraph, heading or other block of lines in one rectangle.

    A block is a table, or a run of the lines of `reading_order`. That ends with its column, at a wider step
    between lines than the page's usual one, at a change of print size, before an indent, and after a short
    line of justified text. It computes on the CPU, and returns tensors to their device.

    Parameters
    ----------
    quads : words or lines, in any form that `reading_order` takes
    scores : (N,), optional
        A block's score is the mean of its rows'. By default they are a result's own, or else 1.
    max_gap : float
        Lines with more than this many text heights of space between them are never in one block.
    columns : bool
        Find columns, as `reading_order` does. If false, lines and blocks run across the whole page.
    right_to_left, angle, groups
        As in `reading_order`.
    on_invalid : "raise" or "drop"
        A row with a non-finite coordinate or a NaN score is a ValueError, or gets label -1.

    Returns
    -------
    Merged
        Ordered by group and then in reading order, with corners clockwise from the top-left of each block as
        it is read. `counts` is the number of input rows, and `labels` gives each row's block.

    Examples
    --------
    >>> line = np.array([[0, 0], [200, 0], [200, 10], [0, 10]])
    >>> blocks = merge_blocks([line + (0, y) for y in (0, 13, 26, 52, 65)])
    >>> blocks.labels.tolist(), blocks.quads[1].tolist()
    ([0, 0, 0, 1, 1], [[0.0, 52.0], [200.0, 52.0], [200.0, 75.0], [0.0, 75.0]])
    """
    reading = Reading.of(quads, columns=columns, angle=angle, right_to_left=right_to_left)
    return _merge(
        Analysis.blocks, quads, scores, reading, max_gap=max_gap, groups=groups, on_invalid=on_invalid
    )


def _merge(
    number: Callable[[Analysis, float], np.ndarray],
    quads: Array,
    scores: Array,
    reading: Reading,
    *,
    max_gap: float,
    groups: Array,
    on_invalid: str,
) -> Merged:
    """Analyse each page, and enclose the rows to which `number` gives one label."""
    scores, groups = own_scores(quads, scores), own_groups(quads, groups)
    shapes = Shapes.of(quads, on_invalid, scores=scores, groups=groups)
    call, dtype, n_rows = shapes.call, shapes.dtype, len(shapes.quads)
    max_gap = check_number("max_gap", max_gap, 0)
    scores = np.ones(n_rows) if scores is None else call.take(as_column("scores", scores, n_rows), "float64")
    unscored = np.isnan(scores)
    if raises_on_invalid(on_invalid) and unscored.any():
        raise ValueError(
            f'scores must be numbers, got NaN in row {unscored.argmax()}. on_invalid="drop" leaves it out'
        )
    valid = shapes.rows[~unscored[shapes.rows]]

    regions, labels = [np.empty((0, 4, 2))], np.full(n_rows, -1, np.int64)
    region_groups: list[int] = []
    for group, analysis in analyse(shapes._replace(rows=valid), reading, groups):
        runs = number(analysis, max_gap)
        regions.append(shapes.enclose(analysis.order, runs, analysis.angle))
        labels[analysis.order] = runs + len(region_groups)
        region_groups += [group] * len(regions[-1])
    counts = np.bincount(labels[valid])
    return Merged(
        call.give(np.concatenate(regions), dtype),
        call.give(np.bincount(labels[valid], scores[valid]) / counts, dtype),
        call.give(counts, "int64"),
        call.give(np.array(region_groups, np.int64)),
        call.give(labels),
    )
