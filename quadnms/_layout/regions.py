"""A layout detector's regions: which rows each one holds, and where those without rows stand."""

from typing import NamedTuple

import numpy as np

from quadnms._layout.boxes import changes, median
from quadnms._page.enclosing import direction
from quadnms._page.page import Page
from quadnms._page.parts import TEXT
from quadnms.kernels.cpu.geometry.corners import corner_order

TABLE = "table"
#: The parts of a page that are no table and no whole region. The rest of a holder is `HOLDER` - its number.
FREE, STRAY, HOLDER = -1, -2, -3
#: A region holds another if it covers this share of that one's rows.
_HELD = 0.8


class Cover(NamedTuple):
    """Each row's region or -1, and facts on the regions. `tables` and `holders` end in False, for that -1."""

    owners: np.ndarray
    quads: np.ndarray
    kinds: list[str]
    tables: np.ndarray
    #: Those with other regions inside, such as a figure or a whole column. Their rows need not be one block.
    holders: np.ndarray
    #: Those that only repeat another of their kind, or lie within a table.
    repeats: np.ndarray
    #: (N, 2): for each row a table within a text height, and one that it touches, or -1.
    near_tables: np.ndarray

    @classmethod
    def of(cls, quads: np.ndarray, regions: Page) -> "Cover":
        """A row goes to the largest table that its centre is in, or else to the smallest such region.

        One that is "inline", as a formula may be, takes no row from another: that would cut a sentence.
        """
        import shapely  # importing quadnms does not import it

        kinds, count = np.array(regions.classes or [TEXT] * len(regions), object), len(regions)
        names = np.array([kind.lower() for kind in kinds], object)
        outlines = np.array([shapely.Polygon(each) for each in regions.outlines()], object)
        sizes = np.where(names == TABLE, -1, 1) * shapely.area(outlines)
        inline = np.array(["inline" in name for name in names])
        # From here on, regions are numbered by their claim, so nothing depends on the order they came in.
        ranked = np.lexsort((*shapely.bounds(outlines).T, kinds, sizes, inline))
        kinds, names, outlines = kinds[ranked], names[ranked], outlines[ranked]
        tables = np.append(names == TABLE, False)
        covering, rows = shapely.STRtree(shapely.points(quads.mean(1))).query(outlines, "intersects")
        order = np.lexsort((covering, rows))
        covering, rows, owners = covering[order], rows[order], np.full(len(quads), -1)
        covered, firsts = np.unique(rows, return_index=True)
        owners[covered] = covering[firsts]

        pairs, shared = np.unique(
            (covering * count + owners[rows])[covering != owners[rows]], return_counts=True
        )
        losers, winners = np.divmod(pairs, max(count, 1))
        holders, repeats = np.zeros(count + 1, bool), np.zeros(count, bool)
        holders[losers[shared >= _HELD * np.bincount(covering, minlength=count)[winners]]] = True
        repeats[losers[(names[losers] == names[winners]) | (tables[winners] & ~holders[losers])]] = True
        near_tables = _near(quads, outlines, np.flatnonzero(tables))
        return cls(
            owners, regions.quads[ranked], kinds.tolist(), tables, holders & ~tables, repeats, near_tables
        )


def _near(quads: np.ndarray, outlines: np.ndarray, tables: np.ndarray) -> np.ndarray:
    import shapely

    near = np.full((len(quads), 2), -1)
    if len(tables) and len(quads):
        height = median(abs(np.diff(quads[:, :3] @ (1, 1j))).min(1))
        tree = shapely.STRtree(shapely.polygons(quads))
        for column, reach in zip(near.T, (height, 0), strict=True):
            places, rows = tree.query(outlines[tables], "dwithin", reach)
            np.maximum.at(column, rows, tables[places])
    return near


def from_top_left(quads: np.ndarray, angle: float) -> np.ndarray:
    """Number the corners clockwise from the top-left of text that runs at `angle`."""
    level = (quads.astype(np.float64) @ (1, 1j) / direction(angle))[..., None].view(np.float64)
    return np.take_along_axis(quads, corner_order(level)[..., None], 1)


def place_empty(blocks: np.ndarray, empty: np.ndarray, angle: float, right_to_left: bool) -> np.ndarray:
    """Return the order of the quads `blocks`, which keep theirs, followed by the quads `empty`.

    A figure comes before the nearest block under it, or after the nearest over it. Failing both, after the
    last block that starts higher.
    """
    points = np.concatenate([blocks, empty]) @ (1, 1j) / direction(angle)
    left, right, top, bottom = points.real.min(1), points.real.max(1), points.imag.min(1), points.imag.max(1)
    count, places = len(blocks), np.arange(len(points), dtype=float).clip(max=len(blocks))
    for row in range(count, len(points) if count else 0):
        stacked = (left[:count] < right[row]) & (right[:count] > left[row])
        gaps = np.maximum(top[:count] - bottom[row], top[row] - bottom[:count])
        if stacked.any():
            nearest = np.where(stacked, gaps, np.inf).argmin()
            places[row] = nearest + (0.5 if top[nearest] < top[row] else -0.5)
        else:
            places[row] = np.flatnonzero(top[:count] < top[row]).max(initial=-1) + 0.5
    order = np.lexsort((top, places))
    begins = changes(places[order])  # figures in one place are read by rows
    begins[1:] |= top[order[1:]] > (top + bottom)[order[:-1]] / 2
    return order[np.lexsort(((-right if right_to_left else left)[order], begins.cumsum()))]
