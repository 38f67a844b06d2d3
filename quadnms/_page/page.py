"""What readers return, `arrange` orders and writers take. Pickles name this module."""

import html
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

import numpy as np

from quadnms._core.call import Array, as_array, exact_dtype, to_numpy
from quadnms._core.checks import check_choice, check_flag, check_number
from quadnms._core.inputs import as_column, as_quads
from quadnms._core.outlines import Outlines, are_polygons, as_outlines, enclosing_quads
from quadnms._core.regions import Regions, require_one_image
from quadnms._page import groups
from quadnms._page.batches import result_fields, split_batch
from quadnms._page.columns import brief, check_image_size, finite, integers, numbers, strings
from quadnms._page.moving import turned_fields, warped_fields
from quadnms._page.parts import Blocks, Cells, Table, checked_parts
from quadnms._page.text import block_text, nested_rows

#: ICDAR's and PaddleOCR's transcription of a region that evaluation leaves out.
IGNORED = "###"

#: The fields that have a value for each row, besides the shapes and `ignore`, and their checks.
_COLUMNS: dict[str, Callable[[str, Any, int], Any]] = {
    "scores": numbers,
    "texts": strings,
    "text_scores": numbers,
    "classes": strings,
    "line_ids": integers,
    "block_ids": integers,
    "cell_ids": integers,
}
_LEVELS = {"line": groups.line_fields, "block": groups.block_fields, "cell": groups.cell_fields}
_LINES_SHOWN = 8


@dataclass(eq=False, init=False, repr=False)
class Page(Regions):
    """The N regions of one image, as NumPy arrays. Select rows with a mask, a slice, an index or indices.

    The first argument is quads, polygons, a `Merged`, one image's `Detections` or `Polygons`, or a `Page`.
    It brings its own scores, classes and other fields, unless they are given. Methods return copies.

    Attributes
    ----------
    quads : (N, 4, 2), finite
        On a page with polygons these are the tightest rectangles, and read-only. Assigning to `quads` makes
        it a page of quads alone.
    scores, text_scores : (N,), finite, or None
        The detector's, and the recogniser's.
    texts : N strings, or None
        Transcriptions, or the labels of DOTA and labelme.
    ignore : (N,) bool
        Regions that evaluation leaves out. A region whose text is "###" always is one.
    name : str
        The image's name in a file that gives one, and otherwise the file's own name.
    polygons : N arrays of shape (V, 2), or None if every region has four corners
        As an argument, it takes the place of the first one's shapes.
    classes : N strings, or None
        COCO's categories, or YOLO's classes. A result's `class_ids` become "0", "1" and on, unless all are 0.
    line_ids, block_ids : (N,) int64, or None
        With `line_ids`, rows are words, and those with the same id are one line. Without, each row is a line.
        Lines with the same block id are one block. Rows are in reading order.
    image_size : (height, width), or None
    angle : float, or None
        The direction of the text, in degrees clockwise from +x.
    right_to_left : bool
    dpi : float, or None
    blocks : Blocks, or None
        `block_ids` index it. A block may have no rows, as a figure has none. Selecting rows keeps it whole.
    cells : Cells, or None
    cell_ids : (N,) int64, or None
        Each row's place in `cells`, or -1.

    Examples
    --------
    >>> page = Page([[[0, 0], [4, 0], [0, 2]], [[5, 0], [9, 0], [9, 2], [5, 2]]], texts=["a", "b"])
    >>> [len(outline) for outline in page.outlines()], page[::-1].text
    ([3, 4], 'b\\na')
    """

    quads: np.ndarray
    scores: np.ndarray | None
    texts: list[str] | None
    ignore: np.ndarray
    name: str
    # Pickles of earlier releases lack these, and find the defaults on the class.
    polygons: list[np.ndarray] | None = None
    classes: list[str] | None = None
    line_ids: np.ndarray | None = None
    block_ids: np.ndarray | None = None
    image_size: tuple[int, int] | None = None
    text_scores: np.ndarray | None = None
    angle: float | None = None
    right_to_left: bool = False
    dpi: float | None = None
    blocks: Blocks | None = None
    cells: Cells | None = None
    cell_ids: np.ndarray | None = None

    def __init__(
        self,
        quads: Any,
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
        text_scores: Array = None,
        angle: float | None = None,
        right_to_left: bool | None = None,
        dpi: float | None = None,
        blocks: Blocks | None = None,
        cells: Cells | None = None,
        cell_ids: Array = None,
    ) -> None:
        given = {key: value for key, value in locals().items() if key in _FIELDS and value is not None}
        if not isinstance(name, str):
            raise TypeError(f"name must be a string, got {name!r}")
        if isinstance(quads, Regions):
            require_one_image(quads)
            own = quads._fields() if isinstance(quads, Page) else result_fields(quads)
            given = own | given | {"quads": own.get("quads"), "name": name or own.get("name", "")}
        self._set_shapes(given.get("quads"), given.get("polygons"))
        self._set_columns(given)
        self.name = given["name"]
        self.image_size = check_image_size(given["image_size"]) if "image_size" in given else None
        self.angle = _finite_number("angle", given.get("angle"), -math.inf)
        self.right_to_left = check_flag("right_to_left", given.get("right_to_left", False))
        self.dpi = _finite_number("dpi", given.get("dpi"), 0)

    @staticmethod
    def from_batch(
        found: Any,
        *,
        names: Sequence[str] | None = None,
        image_sizes: Any = None,
        class_names: Sequence[str] | None = None,
    ) -> list["Page"]:
        """A page for each image of `Detections` or `Polygons`, in one copy from their device.

        `names` has one for each image. `image_sizes` is one (height, width), or one for each, such as a
        `Transform`'s `source_sizes`. `class_names` names the `class_ids`.
        """
        return [Page(**arguments) for arguments in split_batch(found, names, image_sizes, class_names)]

    @property
    def text(self) -> str:
        """The texts in the order of the rows: a line for each line, and a blank line between blocks.

        Words have a space between them, except within Chinese or Japanese. A page without texts gives "".
        """
        blocks = nested_rows(self).values() if self.texts else ()
        return "\n\n".join(filter(None, (block_text(self, lines) for lines in blocks)))

    @property
    def boxes(self) -> np.ndarray:
        """(N, 4) enclosing upright boxes as x1, y1, x2, y2."""
        return as_outlines("page", self).boxes()

    def outlines(self) -> list[np.ndarray]:
        """Each region as a (V, 2) array, whether it is a quad or not."""
        return list(self._shapes())

    def with_texts(self, texts: Iterable[str], scores: Array = None) -> "Page":
        """The page with a recogniser's texts, one for each row. Its `scores` become `text_scores`."""
        return self._with(texts=strings("texts", texts, len(self)), text_scores=scores)

    def select(self, rows: Any) -> "Page":
        """A page of some rows, or of all in another order: the same as `page[rows]`."""
        return self[list(rows) if isinstance(rows, tuple) else rows]

    def grouped(self, level: str) -> "Page":
        """A page with a row for each "line", "block" or "cell".

        A row has its members' joined text, mean scores and first class, and a rectangle around them. Where
        the page has `blocks`, they give the quads, and their kinds are the classes; a figure has a row too.
        Cells are those of `tables()`, and their lines are joined into one.
        """
        return self._with(**_LEVELS[check_choice("level", level, _LEVELS)](self))

    def tables(self) -> list[Table]:
        """The tables that hold any of the rows, in reading order."""
        return groups.find_tables(self)

    def turned(self, quarters: int) -> "Page":
        """The page on its image turned clockwise, as by `np.rot90(image, -quarters)`. Needs `image_size`."""
        return self._with(**turned_fields(self, quarters))

    def warped(self, matrix: Array, *, image_size: tuple[int, int] | None) -> "Page":
        """The page on a warped image of `image_size`. Its `angle` and `dpi` follow, and nothing is clipped.

        `matrix`, (2, 3) or (3, 3), takes (x, y, 1) to the new image, as for OpenCV's `warpAffine` and
        `warpPerspective`.
        """
        return self._with(**warped_fields(self, matrix), image_size=image_size)

    def to_dict(self) -> dict[str, list]:
        """Columns of plain values, with a row for each region: for `pandas.DataFrame`, or for JSON.

        They are those that the page has of `score`, `text`, `text_score`, `class`, `line_id`, `block_id`,
        `cell_id` and the polygons' `points`, with `ignore` and the four corners as `x1`, `y1` to `x4`, `y4`.
        """
        columns = {"class" if name == "classes" else name[:-1]: getattr(self, name) for name in _COLUMNS}
        points = self.polygons and [outline.tolist() for outline in self.polygons]
        return self._as_dict(**columns, ignore=self.ignore, points=points)

    def __len__(self) -> int:
        return len(self._shapes())

    def __getitem__(self, rows: Any) -> "Page":
        return self._select(self._row_numbers(rows))

    def _select(self, kept: np.ndarray, **changes: Any) -> "Page":
        def take(column: Any) -> Any:
            if isinstance(column, list):
                return list(map(column.__getitem__, kept.tolist()))
            return None if column is None else np.asarray(column)[kept]

        names = ("quads" if self.polygons is None else "polygons", "ignore", *_COLUMNS)
        return self._with(**{name: take(getattr(self, name)) for name in names} | changes)

    def __repr__(self) -> str:
        blocks = nested_rows(self)
        counts = {
            "region": len(self),
            "line": 0 if self.line_ids is None else sum(map(len, blocks.values())),
            "block": 0 if self.block_ids is None else len(self.blocks or blocks),
            "table": 0 if self.cells is None else len(np.unique(self.cells.block_ids)),
        }
        facts = [brief(self.name)] if self.name else []
        facts += ["{1} x {0} pixels".format(*self.image_size)] if self.image_size else []
        facts += [f"{n:,} {noun}{'s' * (n != 1)}" for noun, n in counts.items() if n or noun == "region"]
        facts += [brief(self.text)] if self.texts else []
        return f"<Page: {', '.join(facts)}>"

    def _repr_html_(self) -> str:
        lines = self.text.splitlines()
        shown = [line if len(line) <= 100 else line[:100] + "…" for line in lines[:_LINES_SHOWN]]
        shown += ["…"] * (len(lines) > _LINES_SHOWN)
        title, text = html.escape(repr(self._with(texts=None))[1:-1]), html.escape("\n".join(shown))
        return f'<b>{title}</b><pre dir="auto">{text}</pre>'

    def _shapes(self) -> Any:
        return self.quads if self.polygons is None else self.polygons

    def _fields(self) -> dict[str, Any]:
        """The fields that are set. No rectangles are computed for this."""
        return {name: value for name, value in vars(self).items() if name in _FIELDS and value is not None}

    def _with(self, **changes: Any) -> "Page":
        """A checked copy. None takes a field away."""
        arguments = self._fields() | changes
        return Page(arguments.pop("quads", None), **arguments)

    def _set_shapes(self, quads: Any, polygons: Any) -> None:
        if polygons is None and not are_polygons(quads):
            self.quads = finite("quads", as_quads("quads", quads))
            return
        points, offsets = as_outlines("polygons", quads if polygons is None else polygons)
        with np.errstate(all="ignore"):
            points = to_numpy(points).astype(exact_dtype(points))
        if not np.isfinite(points).all():
            point = np.argwhere(~np.isfinite(points))[0, 0]
            row = np.searchsorted(offsets, point, "right") - 1
            raise ValueError(f"polygons must be finite, got {points[point].tolist()} in row {row}")
        if (np.diff(offsets) == 4).all():
            self.quads = points.reshape(-1, 4, 2)
        else:
            self.polygons = Outlines(points, offsets).split()

    def _set_columns(self, given: dict[str, Any]) -> None:
        n_rows = len(self)
        if not n_rows:  # a file has no place for the ids of no rows
            given = {f"{part[:-1]}_ids": [] for part in ("blocks", "cells") if part in given} | given
        for name, check in _COLUMNS.items():
            setattr(self, name, check(name, given[name], n_rows) if name in given else None)
        self.ignore = np.zeros(n_rows, bool)
        if "ignore" in given:
            self.ignore |= to_numpy(as_column("ignore", given["ignore"], n_rows)) != 0
        if self.texts and IGNORED in self.texts:
            self.ignore |= np.array([text == IGNORED for text in self.texts])
        self.blocks, self.cells = checked_parts(
            given.get("blocks"), self.block_ids, given.get("cells"), self.cell_ids
        )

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


_FIELDS = frozenset(field.name for field in fields(Page))


def as_page(value: Any) -> Page:
    """A checked copy of whatever `Page` takes, or of lanms's (N, 9) rows with the score last."""
    if isinstance(value, Regions) or are_polygons(value):
        return Page(value)
    array = as_array("quads", value)
    return Page(array[:, :8], scores=array[:, 8]) if array.shape[1:] == (9,) else Page(array)


def _finite_number(name: str, value: Any, above: float) -> float | None:
    number = None if value is None else check_number(name, value, above)
    if number in (above, math.inf):
        raise ValueError(f"{name} must be finite{' and above 0' * (above == 0)}, got {number}")
    return number
