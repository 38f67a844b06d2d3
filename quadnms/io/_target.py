"""What a format's writer is given, and the account of what the format could not hold."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from quadnms._core.outlines import Outlines, as_outlines
from quadnms._page.parts import TEXT
from quadnms._page.text import nested_rows
from quadnms.io._losses import Losses
from quadnms.io._page import IGNORED, Page, brief


@dataclass
class Target:
    """A file being written."""

    format: str
    #: Without its folder. Empty for `dumps`.
    file_name: str = ""
    class_names: list[str] | None = None
    #: Call it with whatever the file does not keep.
    lose: Losses = field(default_factory=Losses)

    def image_size(self, page: Page) -> tuple[int, int]:
        if page.image_size is None:
            whose = f" of {brief(page.name)}" if page.name else ""
            raise ValueError(
                f"the {self.format} format needs the size of the image{whose}: pass image_size= "
                "(--image-size or --images)"
            )
        return page.image_size

    def marked_texts(self, page: Page) -> list[str] | None:
        """The texts of a page, for a format whose only way to ignore a region is its text."""
        if not page.ignore.any():
            return page.texts
        pairs = list(zip(page.texts or [""] * len(page), page.ignore, strict=True))
        replaced = sum(ignored and text not in ("", IGNORED) for text, ignored in pairs)
        self.lose(f"the texts of ignored regions, which become {IGNORED}", replaced)
        return [IGNORED if ignored else text for text, ignored in pairs]

    def unit_scores(self, scores: np.ndarray | None) -> np.ndarray | None:
        """A column of scores, for a format that takes none outside [0, 1]."""
        if scores is not None and ((scores < 0) | (scores > 1)).any():
            self.lose("the scores of a page that has some outside [0, 1]", len(scores), alters=True)
            return None
        return scores

    def check_rounding(self, outlines: Outlines, rounded: np.ndarray) -> None:
        before, after = outlines.boxes(), Outlines(rounded, outlines.offsets).boxes()
        gone = ((before[:, 2:] > before[:, :2]) & (after[:, 2:] == after[:, :2])).any(1)
        if gone.any() and (abs(outlines.points) <= 2).all():
            raise ValueError(
                f"row {gone.argmax()} would be rounded to no size in the {self.format} format: if these are "
                "fractions of the image, multiply them by its size first"
            )
        self.lose("regions so thin that they are rounded to no size", gone.sum(), alters=True)

    def whole_pixels(self, page: Page) -> Outlines:
        """The outlines of a page, for a format whose coordinates are whole and never negative."""
        points, offsets = as_outlines("page", page)
        rounded = np.rint(points, dtype=np.float64)

        def n_regions(flags: np.ndarray) -> np.integer:
            return np.logical_or.reduceat(flags.ravel(), 2 * offsets[:-1]).sum()

        self.check_rounding(Outlines(points, offsets), rounded)
        self.lose("fractions of a pixel, which are rounded", n_regions(rounded != points))
        self.lose("negative coordinates, which become 0", n_regions(rounded < 0), alters=True)
        if (rounded >= 2**31).any():
            raise ValueError(f"the {self.format} format cannot hold coordinates of {2**31:,} or more")
        return Outlines(rounded.clip(0).astype(np.int64), offsets)


def count_dropped(page: Page, holds: list[str], target: Target) -> None:
    """Count the fields of a page that a format has no place for."""
    n_lines = len(page) if page.line_ids is None else len(np.unique(page.line_ids))
    n_blocks = 1 if page.block_ids is None else len(np.unique(page.block_ids))
    kinds = page.blocks.kinds if page.blocks else []
    dropped: dict[str, tuple[str, Any, str]] = {
        "scores": ("scores", 0 if page.scores is None else len(page), "region"),
        "texts": ("texts", sum(text not in ("", IGNORED) for text in page.texts or []), "region"),
        "ignore": ("that a region is ignored", page.ignore.sum(), "region"),
        "classes": ("classes", len(page.classes or []), "region"),
        "line_ids": ("which words form a line", n_lines * (n_lines < len(page)), "line"),
        "block_ids": ("which lines form a block", n_blocks * (n_blocks > 1), "block"),
        "text_scores": ("the recogniser's scores", 0 if page.text_scores is None else len(page), "region"),
        "blocks": ("the kinds of blocks", sum(kind != TEXT for kind in kinds), "block"),
        "cells": ("tables' cells", len(page.cells or ()), "cell"),
        # The regions themselves show a skew.
        "angle": ("which way up the text is", ((page.angle or 0) + 45) % 360 > 90, "page"),
        "right_to_left": ("that the text runs from the right", page.right_to_left, "page"),
        "dpi": ("the resolution", page.dpi is not None, "page"),
    }
    if page.texts == page.classes and {"texts", "classes"} & set(holds):
        del dropped["texts"], dropped["classes"]
    if "block_ids" in holds and "classes" not in holds:  # such a format nests its rows
        rows = [row for lines in nested_rows(page).values() for line in lines for row in line]
        target.lose("the order of rows whose lines or blocks interleave", rows != sorted(rows), unit="page")
    for name, (what, number, unit) in dropped.items():
        if name not in holds:
            target.lose(what, number, unit=unit)
