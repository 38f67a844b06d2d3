"""The order of an engine's boxes: the options of `patch`, completed from what the engine has found out."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from quadnms._layout.reading_order import ReadingOrder, reading_order
from quadnms._page.page import Page

#: A line's vote grows with its length in heights up to here: line classifiers often err on long ones.
_MOST_VOTES = 6
#: A line that was read with less confidence may have been the wrong way up.
_SURE = 0.8


class Options(NamedTuple):
    """The keywords of `patch`."""

    columns: bool
    angle: float | None = None
    right_to_left: bool = False
    trim_padding: bool = True

    def order(
        self, quads: Any, angle: float | None = None, texts: Sequence[str] | None = None, groups: Any = None
    ) -> ReadingOrder:
        """`angle` is the engine's finding, and the letters of `texts` may run from the right."""
        return reading_order(
            quads if texts is None else Page(quads, texts=texts),
            columns=self.columns,
            angle=angle if self.angle is None else self.angle,
            right_to_left=self.right_to_left or None,
            groups=groups,
        )


def directions(quads: np.ndarray, turns: Any) -> np.ndarray:
    """In radians, of lines that run at `turns` degrees, clockwise, from the first side of their quads."""
    return np.angle((quads[:, 1] - quads[:, 0]) @ (1, 1j)) + np.radians(turns)


def voted_angle(quads: np.ndarray, turns: Any = 0, scores: Any = None) -> float | None:
    """The direction in which most lines were read, in degrees. None unless the page is turned."""
    radians = directions(quads, turns)
    short, long = np.sort(abs((quads[:, 1::2] - quads[:, :1]) @ (1, 1j))).T
    votes = (long / short.clip(1e-9) - 1).clip(0, _MOST_VOTES)  # a lone digit says little
    if scores is not None:
        votes = votes * (np.asarray(scores) >= _SURE)
    quarters = np.rint(radians / (np.pi / 2)).astype(int) % 4
    tally = np.bincount(quarters, votes, minlength=4)
    most = tally.argmax()
    if most == 0 or 2 * tally[most] <= tally.sum():
        return None
    return float(np.angle((np.exp(1j * radians) * votes)[quarters == most].sum(), deg=True) % 360)
