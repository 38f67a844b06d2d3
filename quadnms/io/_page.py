"""What every reader returns and every writer takes."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from quadnms._core.call import Array, as_array, exact_dtype, to_numpy
from quadnms._core.inputs import as_column, as_quads
from quadnms._results import Detections, Merged

FilePath: TypeAlias = str | os.PathLike[str]

#: ICDAR's and PaddleOCR's transcription of a region that evaluation leaves out.
IGNORED = "###"


class FormatError(ValueError):
    """A file is damaged, ambiguous or of another format. The message names the file and the place."""


@dataclass(eq=False, init=False)
class Page:
    """The N labelled or detected quads of one image, as NumPy arrays.

    Attributes
    ----------
    quads : (N, 4, 2), finite
    scores : (N,), finite, or None
    texts : N strings, or None
        Transcriptions, or DOTA's class names.
    ignore : (N,) bool
        Regions that evaluation leaves out. A region whose text is "###" always is one.
    name : str
        The image's name in a file that gives one, and otherwise the file's own name.
    """

    quads: np.ndarray
    scores: np.ndarray | None
    texts: list[str] | None
    ignore: np.ndarray
    name: str

    def __init__(
        self,
        quads: Array,
        *,
        scores: Array = None,
        texts: Iterable[str] | None = None,
        ignore: Array = None,
        name: str = "",
    ) -> None:
        self.quads = _finite("quads", as_quads("quads", quads))
        n_rows = len(self.quads)
        self.scores = None if scores is None else _finite("scores", as_column("scores", scores, n_rows))
        self.texts = None if texts is None else _strings(texts, n_rows)
        self.ignore = np.zeros(n_rows, bool)
        if ignore is not None:
            self.ignore |= to_numpy(as_column("ignore", ignore, n_rows)) != 0
        if self.texts:
            self.ignore |= np.array([text == IGNORED for text in self.texts])
        if not isinstance(name, str):
            raise TypeError(f"name must be a string, got {name!r}")
        self.name = name

    def __len__(self) -> int:
        return len(self.quads)


def _finite(name: str, array: Array) -> np.ndarray:
    with np.errstate(all="ignore"):
        values = to_numpy(array).astype(exact_dtype(array))
    if not np.isfinite(values).all():
        row = np.argwhere(~np.isfinite(values))[0, 0]
        raise ValueError(f"{name} must be finite, got {values[row].tolist()} in row {row}")
    return values


def _strings(texts: Any, n_rows: int) -> list[str]:
    if isinstance(texts, str) or not isinstance(texts, Iterable):
        raise TypeError(f"texts must be a list of strings, got {brief(texts)}")
    texts = list(texts)
    if len(texts) != n_rows:
        raise ValueError(f"texts must have {n_rows} items, one for each row, got {len(texts)}")
    for row, text in enumerate(texts):
        if not isinstance(text, str):
            raise TypeError(f"texts must hold strings, got {brief(text)} in row {row}")
    return [str(text) for text in texts]


def is_one_image(value: object) -> bool:
    """Tell `Detections` whose rows are of one image. An item of `per_image()` still has its batch's size."""
    return isinstance(value, Detections) and len(np.unique(to_numpy(value.image_ids))) <= 1


def as_page(value: Any) -> Page:
    """One image's regions from any result, from quads, or from (N, 9) rows with the score last."""
    if isinstance(value, Page):  # made anew, because its fields may have been changed since its checks
        return Page(**vars(value))
    if isinstance(value, Detections) and not is_one_image(value):
        raise ValueError("expected the Detections of one image, got several: pass the items of per_image()")
    if isinstance(value, (Detections, Merged)):
        return Page(value.quads, scores=value.scores)
    array = as_array("quads", value)
    return Page(array[:, :8], scores=array[:, 8]) if array.shape[1:] == (9,) else Page(array)


def marked_texts(page: Page) -> list[str] | None:
    """The texts of a page, for a format whose only way to ignore a region is its text."""
    if not page.ignore.any():
        return page.texts
    texts = page.texts or [""] * len(page)
    return [IGNORED if ignored else text for text, ignored in zip(texts, page.ignore, strict=True)]


def plain_numbers(array: np.ndarray) -> list[int | float]:
    """Flatten to the numbers with the fewest digits that read back the same in the array's dtype."""
    values = array.ravel()
    numbers = [float(str(value)) for value in values] if array.dtype == np.float32 else values.tolist()
    return [int(number) if number.is_integer() and abs(number) < 1e15 else number for number in numbers]


def brief(value: object) -> str:
    """Quote a piece of a file in a message: short, and with its control characters escaped."""
    text = repr(value)
    return text if len(text) <= 70 else text[:67] + "..."
