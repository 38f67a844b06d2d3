"""Rows or columns? Real words in a real font, on seeded pages that share no code with the training's.

Boxes cannot always tell, so each kind must come out wholly right on a share of its pages.
"""

import random
import re
import textwrap
from pydoc_data.topics import topics

import numpy as np
import pytest
from PIL import ImageFont

from quadnms import reading_order
from tests.layout.pages import upright

EM, N_PAGES = 20, 60
FONT = ImageFont.load_default(EM)
WORDS = re.findall(r"[A-Za-z]+[,.]?", topics["objects"])


class Sheet(random.Random):
    """Each kind returns its lines in reading order: left, top and text."""

    def text(self, least, most):
        start = self.randrange(len(WORDS) - most)
        return " ".join(WORDS[start : start + self.randint(least, most)])

    def rows(self, cells, gap):
        widths = [max(map(FONT.getlength, column)) + gap * EM for column in zip(*cells, strict=True)]
        lefts, pitch = np.cumsum([0, *widths[:-1]]), self.uniform(1.25, 2) * EM
        return [
            (x, k * pitch, text) for k, row in enumerate(cells) for x, text in zip(lefts, row, strict=True)
        ]

    def labels_and_values(self):
        cells = [(self.text(1, 4) + ":", self.text(1, 7)) for _ in range(self.randint(4, 12))]
        return self.rows(cells, self.uniform(1.2, 4))

    def long_cells(self):
        longest = [self.randint(3, 6) for _ in range(self.randint(3, 5))]
        cells = [[self.text(1, most) for most in longest] for _ in range(self.randint(4, 15))]
        return self.rows(cells, self.uniform(1.2, 4))

    def short_cells(self):
        count = self.randint(2, 6)
        cells = [[self.text(1, 2) for _ in range(count)] for _ in range(self.randint(2, 8))]
        return self.rows(cells, self.uniform(1.2, 6))

    def columns_of_text(self):
        letters, count, n_lines = self.randint(28, 55), self.randint(2, 3), self.randint(4, 20)
        lines = textwrap.wrap(self.text(700, 700), letters)[: count * n_lines]
        step, pitch = max(map(FONT.getlength, lines)) + self.uniform(1, 4) * EM, self.uniform(1.15, 1.6) * EM
        return [(k // n_lines * step, k % n_lines * pitch, text) for k, text in enumerate(lines)]

    def two_addresses(self):
        pitch, heights = self.uniform(1.2, 1.6) * EM, self.sample(range(3, 7), 2)
        return [(24 * EM * side, k * pitch, self.text(2, 4)) for side in (0, 1) for k in range(heights[side])]


def boxes_of(lines, form):
    for x, y, text in lines:
        for piece in re.finditer(r"\S+" if form == "words" else ".+", text):
            left = x + FONT.getlength(text[: piece.start()])
            grown = 0.25 * EM * np.array([-1, -1, 1, 1]) * (form == "detected")
            yield np.add(FONT.getbbox(piece[0]), (left, y, left, y)) + grown


@pytest.mark.parametrize("form", ["words", "lines", "detected"])
@pytest.mark.parametrize(
    "kind", ["labels_and_values", "long_cells", "short_cells", "columns_of_text", "two_addresses"]
)
def test_pages_are_read_as_they_were_set(kind, form):
    pages = (upright(*boxes_of(getattr(Sheet(seed), kind)(), form)) for seed in range(N_PAGES))
    assert np.mean([(np.diff(reading_order(quads).order) == 1).all() for quads in pages]) >= 0.9
