"""A layout detector's regions: which rows each one holds, and where those without rows stand."""

from typing import NamedTuple

import numpy as np

from quadnms._layout.boxes import median
from quadnms._page.page import Page
from quadnms._page.parts import TEXT

TABLE = "table"
#: The parts of a page that are no table and no whole region. The rest of a holder is `HOLDER` - its number.
FREE, STRAY, HOLDER = -1, -2, -3
NEAR, TOUCHING = 1, 2
#: A region holds another if it covers this share of that one's rows.
_HELD = 0.8


class Cover(NamedTuple):
    """Each row's region or -1, and facts on the regions. `tables` and `holders` end in False, for that -1."""

    owners: np.ndarray
    kinds: list[str]
    tables: np.ndarray
    #: Those with other regions inside, such as a figure or a whole column. Their rows need not be one block.
    holders: np.ndarray
    #: Those that only repeat another of their kind, or lie within a table.
    repeats: np.ndarray
    #: For each row: `TOUCHING` a table, `NEAR` one, within a text height, or else 0.
    nearness: np.ndarray

    @classmethod
    def of(cls, quads: np.ndarray, regions: Page) -> "Cover":
        """A row goes to the largest table that its centre is in, or else to the smallest such region."""
        import shapely  # importing quadnms does not import it

        kinds, count = regions.classes or [TEXT] * len(regions), len(regions)
        names = np.array([kind.lower() for kind in kinds], object)
        tables = np.append(names == TABLE, False)
        outlines = np.array([shapely.Polygon(each) for each in regions.outlines()], object)
        sizes = np.where(tables[:-1], -1, 1) * shapely.area(outlines)
        ranks = np.argsort(np.lexsort((*shapely.bounds(outlines).T, kinds, sizes)))
        covering, rows = shapely.STRtree(shapely.points(quads.mean(1))).query(outlines, "intersects")
        order = np.lexsort((ranks[covering], rows))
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
        return cls(owners, kinds, tables, holders & ~tables, repeats, _near(quads, outlines[tables[:-1]]))


def _near(quads: np.ndarray, outlines: np.ndarray) -> np.ndarray:
    import shapely

    near = np.zeros(len(quads), int)
    if len(outlines) and len(quads):
        height = median(abs(np.diff(quads[:, :3] @ (1, 1j))).min(1))
        tree = shapely.STRtree(shapely.polygons(quads))
        near[tree.query(outlines, "dwithin", height)[1]] = NEAR
        near[tree.query(outlines, "intersects")[1]] = TOUCHING
    return near


def place_empty(blocks: np.ndarray, empty: np.ndarray, angle: float) -> np.ndarray:
    """Return the order of the quads `blocks`, which keep theirs, followed by the quads `empty`.

    A figure comes before the nearest block under it, or after the nearest over it. Failing both, after the
    last block that starts higher.
    """
    points = np.concatenate([blocks, empty]) @ (1, 1j) * np.exp(-1j * np.radians(angle))
    left, right, top, bottom = points.real.min(1), points.real.max(1), points.imag.min(1), points.imag.max(1)
    count, places = len(blocks), np.arange(len(points), dtype=float)
    for row in range(count, len(points) if count else 0):
        stacked = (left[:count] < right[row]) & (right[:count] > left[row])
        gaps = np.maximum(top[:count] - bottom[row], top[row] - bottom[:count])
        if stacked.any():
            nearest = np.where(stacked, gaps, np.inf).argmin()
            places[row] = nearest + (0.5 if top[nearest] < top[row] else -0.5)
        else:
            places[row] = np.flatnonzero(top[:count] < top[row]).max(initial=-1) + 0.5
    return np.lexsort((left, top, places if count else 0 * places))
