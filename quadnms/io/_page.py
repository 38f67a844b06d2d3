"""What every reader returns and every writer takes."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from quadnms._core.call import Array, as_array, exact_dtype, host_index, to_numpy
from quadnms._core.inputs import as_column, as_ids, as_quads
from quadnms._core.outlines import Outlines, are_polygons, as_outlines
from quadnms._polygons import Polygons, enclosing_quads
from quadnms._results import Detections, Merged

FilePath: TypeAlias = str | os.PathLike[str]

#: ICDAR's and PaddleOCR's transcription of a region that evaluation leaves out.
IGNORED = "###"


class FormatError(ValueError):
    """A file is damaged, ambiguous or of another format. The message names the file and the place."""


@dataclass(eq=False, init=False)
class Page:
    """The N labelled or detected regions of one image, as NumPy arrays.

    The first argument is quads, or else polygons: a `Polygons`, a list of (V, 2) arrays or a (N, V, 2) array.

    Attributes
    ----------
    quads : (N, 4, 2), finite
        On a page with polygons these are the tightest rectangles, and read-only. Assigning to `quads` makes
        it a page of quads alone.
    scores : (N,), finite, or None
    texts : N strings, or None
        Transcriptions, or the labels of DOTA and labelme.
    ignore : (N,) bool
        Regions that evaluation leaves out. A region whose text is "###" always is one.
    name : str
        The image's name in a file that gives one, and otherwise the file's own name.
    polygons : N arrays of shape (V, 2), or None if every region has four corners
        As an argument, it takes the place of the first.
    classes : N strings, or None
        COCO's categories, or YOLO's classes.
    line_ids, block_ids : (N,) int64, or None
        With `line_ids`, rows are words, and those with the same id are one line. Without, each row is a line.
        Lines with the same block id are one block. Rows are in reading order.
    image_size : (height, width), or None

    Examples
    --------
    >>> page = Page([[[0, 0], [4, 0], [0, 2]], [[5, 0], [9, 0], [9, 2], [5, 2]]], texts=["a", "b"])
    >>> [len(outline) for outline in page.outlines()]
    [3, 4]
    """

    quads: np.ndarray
    scores: np.ndarray | None
    texts: list[str] | None
    ignore: np.ndarray
    name: str
    # Pickles of 0.1.0 lack these, and find the defaults on the class.
    polygons: list[np.ndarray] | None = None
    classes: list[str] | None = None
    line_ids: np.ndarray | None = None
    block_ids: np.ndarray | None = None
    image_size: tuple[int, int] | None = None

    def __init__(
        self,
        quads: Array,
        *,
        scores: Array = None,
        texts: Iterable[str] | None = None,
        ignore: Array = None,
        name: str = "",
        polygons: Any = None,
        classes: Iterable[str] | None = None,
        line_ids: Array = None,
        block_ids: Array = None,
        image_size: tuple[int, int] | None = None,
    ) -> None:
        if polygons is None and not are_polygons(quads):
            self.quads = _finite("quads", as_quads("quads", quads))
        else:
            self._set_outlines(as_outlines("polygons", quads if polygons is None else polygons))
        n_rows = len(self)
        self.scores = None if scores is None else _finite("scores", as_column("scores", scores, n_rows))
        self.texts = None if texts is None else _strings("texts", texts, n_rows)
        self.ignore = np.zeros(n_rows, bool)
        if ignore is not None:
            self.ignore |= to_numpy(as_column("ignore", ignore, n_rows)) != 0
        if self.texts:
            self.ignore |= np.array([text == IGNORED for text in self.texts])
        if not isinstance(name, str):
            raise TypeError(f"name must be a string, got {name!r}")
        self.name = name
        self.classes = None if classes is None else _strings("classes", classes, n_rows)
        self.line_ids = _ids("line_ids", line_ids, n_rows)
        self.block_ids = _ids("block_ids", block_ids, n_rows)
        self.image_size = None if image_size is None else check_image_size(image_size)

    def outlines(self) -> list[np.ndarray]:
        """Each region as a (V, 2) array, whether it is a quad or not."""
        return list(self.quads if self.polygons is None else self.polygons)

    def select(self, rows: Any) -> "Page":
        """A page of some rows: a mask, a slice, or indices such as the `order` of `reading_order`."""
        kept = np.arange(len(self))[host_index(rows)].reshape(-1)

        def take(column: Any) -> Any:
            if isinstance(column, list):
                return [column[row] for row in kept]
            return column[kept] if isinstance(column, np.ndarray) else column

        return Page(**{name: take(column) for name, column in arguments_of(self).items()})

    def __len__(self) -> int:
        return len(self.quads if self.polygons is None else self.polygons)

    def _set_outlines(self, outlines: Outlines) -> None:
        with np.errstate(all="ignore"):
            points = to_numpy(outlines.points).astype(exact_dtype(outlines.points))
        if not np.isfinite(points).all():
            point = np.argwhere(~np.isfinite(points))[0, 0]
            row = np.searchsorted(outlines.offsets, point, "right") - 1
            raise ValueError(f"polygons must be finite, got {points[point].tolist()} in row {row}")
        if (np.diff(outlines.offsets) == 4).all():
            self.quads = points.reshape(-1, 4, 2)
        else:
            self.polygons = Outlines(points, outlines.offsets).split()

    if not TYPE_CHECKING:  # which would let any misspelt attribute pass

        def __getattr__(self, name: str) -> np.ndarray:
            """Find the rectangles on first use, so that reading a file compiles no kernel."""
            if name != "quads" or self.polygons is None:
                raise AttributeError(f"'Page' object has no attribute {name!r}")
            outlines = as_outlines("polygons", self.polygons)
            quads = vars(self)["quads"] = enclosing_quads(outlines).astype(exact_dtype(outlines.points))
            quads.flags.writeable = False
            return quads

        def __setattr__(self, name: str, value: Any) -> None:
            """Quads and polygons never disagree: the one assigned last holds."""
            if name == "polygons" and value is None:
                self.quads = self.quads.copy()
            elif name in ("quads", "polygons"):
                vars(self).pop("polygons" if name == "quads" else "quads", None)
            super().__setattr__(name, value)


def check_image_size(size: Any) -> tuple[int, int]:
    sides = to_numpy(as_array("image_size", size))
    if sides.shape != (2,) or not (np.isfinite(sides) & (sides >= 1)).all() or (sides % 1).any():
        raise ValueError(f"image_size must be a height and a width in whole pixels, got {brief(size)}")
    return int(sides[0]), int(sides[1])


def _ids(name: str, ids: Array, n_rows: int) -> np.ndarray | None:
    return None if ids is None else to_numpy(as_ids(name, ids, n_rows)).astype(np.int64)


def _finite(name: str, array: Array) -> np.ndarray:
    with np.errstate(all="ignore"):
        values = to_numpy(array).astype(exact_dtype(array))
    if not np.isfinite(values).all():
        row = np.argwhere(~np.isfinite(values))[0, 0]
        raise ValueError(f"{name} must be finite, got {values[row].tolist()} in row {row}")
    return values


def _strings(name: str, texts: Any, n_rows: int) -> list[str]:
    if isinstance(texts, str) or not isinstance(texts, Iterable):
        raise TypeError(f"{name} must be a list of strings, got {brief(texts)}")
    texts = list(texts)
    if len(texts) != n_rows:
        raise ValueError(f"{name} must have {n_rows} items, one for each row, got {len(texts)}")
    for row, text in enumerate(texts):
        if not isinstance(text, str):
            raise TypeError(f"{name} must hold strings, got {brief(text)} in row {row}")
    return [str(text) for text in texts]


def arguments_of(page: Page) -> dict[str, Any]:
    """What makes a page like this one. Its rectangles are not computed for that."""
    return {"quads": None, **vars(page)}


def is_one_image(value: object) -> bool:
    """Tell a result whose rows are of one image. An item of `per_image()` still has its batch's size."""
    return isinstance(value, (Detections, Polygons)) and len(np.unique(to_numpy(value.image_ids))) <= 1


def as_page(value: Any) -> Page:
    """One image's regions from any result, quads, polygons, or (N, 9) rows with the score last."""
    if isinstance(value, Page):  # made anew, because its fields may have been changed since its checks
        return Page(**arguments_of(value))
    if isinstance(value, (Detections, Polygons)) and not is_one_image(value):
        kind = type(value).__name__
        raise ValueError(f"expected the {kind} of one image, got several: pass the items of per_image()")
    if isinstance(value, (Detections, Merged, Polygons)):
        return Page(value if isinstance(value, Polygons) else value.quads, scores=value.scores)
    if are_polygons(value):
        return Page(value)
    array = as_array("quads", value)
    return Page(array[:, :8], scores=array[:, 8]) if array.shape[1:] == (9,) else Page(array)


def outlines_of(page: Page) -> Outlines:
    """A page's regions in one array of points."""
    return as_outlines("polygons", page.quads if page.polygons is None else page.polygons)


def plain_outlines(page: Page) -> list[list[int | float]]:
    """Each region as x1, y1, x2, y2 and on, in the numbers of `plain_numbers`."""
    points, offsets = outlines_of(page)
    numbers = plain_numbers(points)
    return [numbers[start:stop] for start, stop in pairwise((2 * offsets).tolist())]


def plain_numbers(array: np.ndarray) -> list[int | float]:
    """Flatten to the numbers with the fewest digits that read back the same in the array's dtype."""
    values = array.ravel()
    numbers = [float(str(value)) for value in values] if array.dtype == np.float32 else values.tolist()
    return [int(number) if number.is_integer() and abs(number) < 1e15 else number for number in numbers]


def brief(value: object) -> str:
    """Quote a piece of a file in a message: short, and with its control characters escaped."""
    text = repr(value)
    return text if len(text) <= 70 else text[:67] + "..."
