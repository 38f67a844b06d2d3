"""A layout detector's regions: which rows each one holds, and where those without rows stand."""

from typing import NamedTuple

import numpy as np

from quadnms._layout.boxes import changes, median
from quadnms._page.enclosing import direction
from quadnms._page.page import Page
from quadnms._page.parts import TEXT
from quadnms.kernels.cpu.geometry.corners import corner_order

TABLE = "table"
#: A row's part is the number of its table or whole region. Else it is in none, is a stamp, or lies loose in
#: the holder with the number `HOLDER - part`.
FREE, STRAY, HOLDER = -1, -2, -3
#: A region is within another that covers this share of its area, and held by one that covers as many rows.
_WITHIN = 0.8


class Cover(NamedTuple):
    """Each row's region or -1, and facts on both. `tables` and `holders` end in False, for that -1."""

    owners: np.ndarray
    #: Each row's region if it turns out to be a stamp: a seal, or else its own, but no table or holder.
    stamp_owners: np.ndarray
    #: The rows that are well inside their region, and in no other that merely overlaps it.
    sure: np.ndarray
    #: (N, 2): for each row a table within a text height, and one that it touches, or -1.
    near_tables: np.ndarray
    quads: np.ndarray
    kinds: list[str]
    tables: np.ndarray
    #: Those with another's rows inside, such as a figure or a column, and seals. They may be several blocks.
    holders: np.ndarray
    #: Those that need no block if they get no rows: another of their class, or a table, stands for them.
    repeats: np.ndarray

    @classmethod
    def of(cls, quads: np.ndarray, regions: Page) -> "Cover":
        import shapely  # importing quadnms does not import it

        kinds, count = np.array(regions.classes or [TEXT] * len(regions), object), len(regions)
        names = np.array([kind.lower() for kind in kinds], object)
        rings = (np.resize(each, (max(len(each), 4), 2)) for each in regions.outlines())
        outlines = np.array([shapely.Polygon(ring) for ring in rings], object)
        scores = np.ones(count) if regions.scores is None else regions.scores
        sizes = np.where(names == TABLE, -1, 1) * shapely.area(outlines)
        # From here on, regions are numbered by their claim, so nothing depends on the order they came in.
        ranked = np.lexsort((*shapely.bounds(outlines).T, kinds, -scores, sizes))
        kinds, names, outlines, sizes = kinds[ranked], names[ranked], outlines[ranked], abs(sizes[ranked])
        tables, centres = np.append(names == TABLE, False), shapely.points(quads.mean(1))

        covering, rows = shapely.STRtree(centres).query(outlines, "intersects")
        outer, inner = _nested(outlines, scores[ranked])
        holders, repeats = np.zeros(count + 1, bool), np.zeros(count, bool)
        repeats[outer[(names[outer] == names[inner]) & (sizes[outer] <= 2 * sizes[inner])]] = True
        repeats[inner[tables[outer] & np.isin(inner, covering)]] = True
        repeats[covering[tables[covering]]] = True

        # An inline formula takes no row, since that would cut its sentence.
        takes = np.array(["inline" not in name for name in names])[covering]
        # A seal lies over other text. It takes stamps, and the rows that no other region has, but moves none.
        seals = np.isin(names, ["seal", "stamp"])
        sealed, nested = np.full(len(quads), FREE), outer * count + inner
        np.maximum.at(sealed, rows[seals[covering]], covering[seals[covering]])
        takes &= ~(seals[covering] & np.isin(rows, rows[takes & ~seals[covering]]))
        covering, rows = covering[takes], rows[takes]
        owners = _owners(centres, outlines, covering, rows, tables, nested)
        pairs, which, shared = np.unique(
            covering * count + owners[rows], return_inverse=True, return_counts=True
        )
        losers, winners = np.divmod(pairs, count)
        most = shared >= _WITHIN * np.bincount(owners[owners >= 0], minlength=count)[winners]
        holds = np.isin(pairs, nested) | (most & (sizes[losers] > sizes[winners]))
        holders[losers[holds & ~tables[losers]]] = True
        holders[:-1] |= seals

        stamp_owners = np.where(sealed >= 0, sealed, np.where((holders | tables)[owners], FREE, owners))
        middles = (quads + quads.mean(1, keepdims=True)) / 2  # halfway to each corner
        sure = shapely.intersects_xy(np.append(outlines, [None])[owners], *middles.T).all(0)
        overlap = (losers != winners) & ~np.isin([pairs, winners * count + losers], nested).any(0)
        sure[rows[overlap[which]]] = False
        near = _near(quads, outlines, np.unique(owners[tables[owners]]))
        ranked_quads = regions.quads[ranked]
        return cls(owners, stamp_owners, sure, near, ranked_quads, kinds.tolist(), tables, holders, repeats)

    def take(self, rows: np.ndarray) -> "Cover":
        return self._replace(
            owners=self.owners[rows],
            stamp_owners=self.stamp_owners[rows],
            sure=self.sure[rows],
            near_tables=self.near_tables[rows],
        )


def _nested(outlines: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pair each region with those within it. Of two within each other, the surer is the inner."""
    import shapely

    hulls = shapely.convex_hull(outlines)  # an outline may cross itself
    outer, inner = shapely.STRtree(hulls).query(hulls, "intersects")
    most = shapely.area(shapely.intersection(hulls[outer], hulls[inner])) / _WITHIN
    areas, ranks = shapely.area(hulls), np.argsort(-scores, kind="stable").argsort()
    nested = (areas[inner] <= most) & ((areas[outer] > most) | (ranks[inner] < ranks[outer]))
    return outer[nested], inner[nested]


def _owners(
    centres: np.ndarray,
    outlines: np.ndarray,
    covering: np.ndarray,
    rows: np.ndarray,
    tables: np.ndarray,
    nested: np.ndarray,
) -> np.ndarray:
    """Give each row to the first table that covers it, or else to the innermost region.

    Where regions only overlap, as loose ones do, it goes to the one that it is deepest in, for its size.
    """
    import shapely

    depths = shapely.distance(centres[rows], shapely.get_exterior_ring(outlines)[covering])
    areas = shapely.area(outlines)
    depths *= (shapely.length(outlines) / np.where(areas > 0, areas, np.inf))[covering]
    claims = np.lexsort((covering, np.where(tables[covering], -np.inf, -depths), rows))
    owners = np.full(len(centres), -1)
    while len(claims):
        firsts = claims[changes(rows[claims])]
        owners[rows[firsts]] = covering[firsts]
        held = owners[rows[claims]]
        claims = claims[np.isin(held * len(outlines) + covering[claims], nested) & ~tables[held]]
    return owners


def _near(quads: np.ndarray, outlines: np.ndarray, tables: np.ndarray) -> np.ndarray:
    import shapely

    near = np.full((len(quads), 2), -1)
    if len(tables):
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

    A figure comes before the blocks right under it, or after those right over it, whichever are nearer.
    Failing both, after the last block that starts higher.
    """
    points = np.concatenate([blocks, empty]) @ (1, 1j) / direction(angle)
    left, right, top, bottom = points.real.min(1), points.real.max(1), points.imag.min(1), points.imag.max(1)
    count, places = len(blocks), np.arange(len(points), dtype=float).clip(max=len(blocks))
    for row in range(count, len(points) if count else 0):
        shared = np.minimum(right[:count], right[row]) - np.maximum(left[:count], left[row])
        gaps, over = np.maximum(top[:count] - bottom[row], top[row] - bottom[:count]), top[:count] < top[row]
        if shared.max() > 0:
            nearest = np.where(shared > 0, gaps, np.inf).argmin()
            beside = (left[:count] >= right[nearest]) | (right[:count] <= left[nearest])
            spanned = beside & (over == over[nearest]) & (2 * shared > (right - left)[:count])
            group = np.append(np.flatnonzero(spanned), nearest)
            places[row] = group.max() + 0.5 if over[nearest] else group.min() - 0.5
        else:
            places[row] = np.flatnonzero(over).max(initial=-1) + 0.5
    order = np.lexsort((top, places))
    begins = changes(places[order])  # figures in one place are read by rows
    begins[1:] |= top[order[1:]] > (top + bottom)[order[:-1]] / 2
    return order[np.lexsort(((-right if right_to_left else left)[order], begins.cumsum()))]
