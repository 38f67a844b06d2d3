"""A page with every field set: a title, a figure without words, and a table with a span and an empty cell."""

import numpy as np

from quadnms import Blocks, Cells, Page


def boxes(*corners):
    return np.array([[(a, b), (c, b), (c, d), (a, d)] for a, b, c, d in corners], np.float64)


def invoice():
    words = [(10, 10, 50, 20), (55, 10, 80, 20), (10, 100, 60, 110), (10, 120, 40, 130), (10, 132, 40, 142)]
    cells = [(5, 95, 95, 115), (5, 115, 50, 145), (50, 115, 95, 145), (5, 145, 50, 165), (50, 145, 95, 165)]
    spans = [(0, 1, 0, 2), (1, 2, 0, 1), (1, 2, 1, 2), (2, 3, 0, 1), (2, 3, 1, 2)]
    return Page(
        boxes(*words, (60, 150, 90, 160)),
        scores=[1, 0.5, 0.25, 0.5, 1, 0.75],
        texts=["Invoice", "007", "Items", "green", "tea", "1.50"],
        text_scores=[0.5, 0.25, 1, 1, 0.5, 0.75],
        ignore=[0, 0, 0, 0, 0, 1],
        classes=list("aabbcc"),
        line_ids=[0, 0, 1, 2, 3, 4],
        block_ids=[0, 0, 2, 2, 2, 2],
        cell_ids=[-1, -1, 0, 1, 1, 4],
        blocks=Blocks(boxes((5, 5, 95, 25), (5, 30, 95, 90), (5, 95, 95, 165)), ["title", "figure", "table"]),
        cells=Cells(boxes(*cells), [2] * 5, spans),
        name="invoice.png",
        image_size=(200, 100),
        angle=1.5,
        right_to_left=True,
        dpi=300,
    )
