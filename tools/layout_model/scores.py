"""Scores for an order and for tables, against the labelled pages of `labelled.read_pages`."""

from itertools import pairwise

import numpy as np

import quadnms


def shuffled(page):
    """Return the page's quads as a `Page` in a random order, each with its true row as its text."""
    rows = np.random.default_rng(0).permutation(len(page["quads"]))
    return quadnms.Page(page["quads"][rows], texts=map(str, rows))


def true_rows(arranged):
    return np.array(arranged.texts, int)


def successors_kept(page, order):
    """The share of a page's true pairs that follow each other, where boxes without a place are skipped."""
    order = order[page["region"][order] >= 0]
    follower = np.full(len(page["quads"]), -1)
    follower[order[:-1]] = order[1:]
    return (follower[page["pairs"][:, 0]] == page["pairs"][:, 1]).sum() / page["most"]


def around(quads, labels):
    """An upright quad around the boxes of each label from 0 up."""
    boxes = [
        [*part.min((0, 1)), *part.max((0, 1))]
        for label in np.unique(labels[labels >= 0])
        for part in [quads[labels == label]]
    ]
    return quadnms.convert_boxes(np.reshape(boxes, (-1, 4)), "xyxy", "quad")


def regions_of(page):
    """A page's true regions, as a layout detector would give them."""
    labels, firsts = np.unique(page["region"], return_index=True)
    classes = ["table" if kind == 1 else "text" for kind in page["kind"][firsts[labels >= 0]]]
    return quadnms.Page(around(page["quads"], page["region"]), classes=classes)


def _adjacent(spans):
    """Each cell, as the set of its boxes, with the next filled one in each of its rows and columns."""
    cells = {}
    for row, span in enumerate(map(tuple, spans.tolist())):
        cells[span] = cells.get(span, frozenset()) | {row}
    pairs = set()
    for axis, other in ((0, 2), (2, 0)):
        for track in {span[axis] for span in cells}:
            met = sorted(
                (span for span in cells if span[axis] <= track < span[axis + 1]), key=lambda span: span[other]
            )
            pairs |= {(cells[first], cells[second], axis) for first, second in pairwise(met)}
    return pairs


def adjacency_f1(page, number):
    """ICDAR 2013's score for the cells of one of a page's tables, given its boxes and its region."""
    rows = page["table"] == number
    quads = page["quads"][rows]
    region = quadnms.Page(around(quads, page["table"][rows]), classes=["table"])
    found = quadnms.arrange(shuffled({"quads": quads}), regions=region)
    want = _adjacent(page["span"][rows] + (0, 1, 0, 1))
    got = _adjacent(found.cells.spans[found.cell_ids[np.argsort(true_rows(found))]])
    return 2 * len(want & got) / max(len(want) + len(got), 1)


def in_tables(page):
    """Mark the boxes that `arrange` puts in a table."""
    found = quadnms.arrange(shuffled(page))
    return np.isin(np.arange(len(found)), true_rows(found)[found.cell_ids >= 0] if found.cells else [])
