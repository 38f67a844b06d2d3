"""The parts of a page that are not rows: its blocks, and its tables' cells. Pickles name this module."""

from dataclasses import dataclass

import numpy as np

from quadnms._core.call import to_numpy
from quadnms._core.inputs import as_boxes, as_quads
from quadnms._page.columns import brief, check_indices, finite, integers, strings

#: The kind of a block of which nothing more is known.
TEXT = "text"


@dataclass(eq=False)
class Blocks:
    """The B paragraphs, tables, figures and other blocks of a page, in reading order.

    Attributes
    ----------
    quads : (B, 4, 2)
    kinds : B strings, such as "text" or "table"
    """

    quads: np.ndarray
    kinds: list[str]

    def __post_init__(self) -> None:
        self.quads = finite("blocks.quads", as_quads("blocks.quads", self.quads))
        self.kinds = strings("blocks.kinds", self.kinds, len(self))

    def __len__(self) -> int:
        return len(self.quads)


@dataclass(eq=False)
class Cells:
    """The C cells of all the tables on a page.

    Attributes
    ----------
    quads : (C, 4, 2)
    block_ids : (C,) int64, the block that is each cell's table
    spans : (C, 4) int64: row start, row stop, column start, column stop. They are half-open, as slices are
    """

    quads: np.ndarray
    block_ids: np.ndarray
    spans: np.ndarray

    def __post_init__(self) -> None:
        self.quads = finite("cells.quads", as_quads("cells.quads", self.quads))
        self.block_ids = integers("cells.block_ids", self.block_ids, len(self))
        spans = to_numpy(as_boxes("cells.spans", self.spans))
        self.spans = np.stack([integers("cells.spans", side, len(self)) for side in spans.T], 1)
        starts, stops = self.spans[:, ::2], self.spans[:, 1::2]
        for row in np.flatnonzero(((starts < 0) | (stops <= starts)).any(1))[:1]:
            raise ValueError(
                "cells.spans must be row start, row stop, column start and column stop, with each stop "
                f"above its start and none below 0, got {self.spans[row].tolist()} in row {row}"
            )

    def __len__(self) -> int:
        return len(self.quads)


@dataclass
class Table:
    """The texts of one table.

    Attributes
    ----------
    rows : lists of strings, all of one length. A spanning cell's text is at its first place, with "" after
    block_id : its place in the page's `blocks`
    """

    rows: list[list[str]]
    block_id: int


def checked_parts(
    blocks: Blocks | None, block_ids: np.ndarray | None, cells: Cells | None, cell_ids: np.ndarray | None
) -> tuple[Blocks | None, Cells | None]:
    """Copies of a page's blocks and cells, which its rows' ids must agree with."""
    for name, part, kind in (("blocks", blocks, Blocks), ("cells", cells, Cells)):
        if part is not None and not isinstance(part, kind):
            raise TypeError(f"{name} must be a quadnms.{kind.__name__}, got {brief(part)}")
    if blocks is not None:
        if block_ids is None:
            raise ValueError("blocks need block_ids, with each row's block")
        blocks = Blocks(blocks.quads, blocks.kinds)
        check_indices("block_ids", block_ids, "blocks", 0, len(blocks))
    if cells is None and cell_ids is None:
        return blocks, None
    if cells is None or cell_ids is None or blocks is None or block_ids is None:
        raise ValueError("cells and cell_ids need each other, and blocks, since a table is a block")
    cells = Cells(cells.quads, cells.block_ids, cells.spans)
    check_indices("cells.block_ids", cells.block_ids, "blocks", 0, len(blocks))
    check_indices("cell_ids", cell_ids, "cells, or be -1", -1, len(cells))
    rows = np.flatnonzero(cell_ids >= 0)
    for row in rows[cells.block_ids[cell_ids[rows]] != block_ids[rows]][:1]:
        raise ValueError(f"row {row} is in block {block_ids[row]}, so its cell must be in that block too")
    return blocks, cells
