"""The input of the operations that put quads in order: finite rows on the host, upright, page by page."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from quadnms._core.call import Array, Call
from quadnms._core.checks import check_flag, check_number
from quadnms._core.inputs import as_ids, as_quads, finite_rows
from quadnms._core.outlines import Outlines, are_polygons, as_outlines
from quadnms._polygons import enclosing_quads

if TYPE_CHECKING:
    from quadnms.kernels.cpu.layout.page import Page


class Frame(NamedTuple):
    """The quarter turns and the mirror that make the text read to the right, and the skew left."""

    quarters: int
    mirrored: bool
    skew: float | None

    @classmethod
    def of_text(cls, angle: float | None, right_to_left: bool) -> "Frame":
        """Check the two options."""
        mirrored = check_flag("right_to_left", right_to_left)
        if angle is None:
            return cls(0, mirrored, None)
        angle = check_number("angle", angle)
        if math.isinf(angle):
            raise ValueError(f"angle must be a finite number of degrees, got {angle}")
        quarters = round(angle % 360 / 90)
        skew = math.radians(angle % 360 - 90 * quarters)
        return cls(quarters % 4, mirrored, -skew if mirrored else skew)

    def enter(self, quads: np.ndarray) -> np.ndarray:
        """Turn and mirror quads without rounding, so that upright boxes stay upright."""
        for _ in range(self.quarters):
            quads = quads[..., ::-1] * (1, -1)
        return np.ascontiguousarray(quads * (-1, 1) if self.mirrored else quads)

    def leave(self, quads: np.ndarray) -> np.ndarray:
        """Undo `enter`. Quads stay clockwise from the top-left of their text."""
        if self.mirrored:
            quads = quads[:, [1, 0, 3, 2]] * (-1, 1)
        for _ in range(self.quarters):
            quads = quads[..., ::-1] * (-1, 1)
        return np.ascontiguousarray(quads)


def take_regions(regions: Array, groups: Array, on_invalid: str) -> tuple[Call, np.ndarray, np.ndarray]:
    """Return the call, a float64 quad for each quad or polygon, and the finite rows."""
    if are_polygons(regions):
        outlines = as_outlines("polygons", regions)
        call, rows = (
            Call("cpu", polygons=outlines.points, groups=groups),
            outlines.finite_rows("polygons", on_invalid),
        )
        quads = np.full((outlines.n_polygons, 4, 2), np.nan)
        quads[rows] = _straightened(outlines.on_host().select(rows))
        return call, quads, rows
    quads = as_quads("quads", regions)
    call = Call("cpu", quads=quads, groups=groups)
    quads = call.take(quads, "float64")
    return call, quads, finite_rows(quads, on_invalid)


def _straightened(outlines: Outlines) -> np.ndarray:
    """Each polygon's tightest rectangle, thinned about its middle to the polygon's own area.

    That is about as high as the text. The whole rectangle of a curved line reaches into the lines beside it.
    """
    corners = enclosing_quads(outlines).view(np.complex128)[..., 0]
    along, down = corners[:, 1:2] - corners[:, :1], corners[:, 3:] - corners[:, :1]
    areas, whole = outlines.areas()[:, None], abs(along) * abs(down)
    is_thinned = (np.diff(outlines.offsets)[:, None] != 4) & (areas < whole)
    filled = np.divide(areas, whole, out=np.ones_like(whole), where=is_thinned)
    inwards = np.where(abs(along) >= abs(down), down * [1, 1, -1, -1], along * [1, -1, -1, 1])
    return (corners + inwards * (1 - filled) / 2)[..., None].view(np.float64)


def read_pages(
    call: Call, quads: np.ndarray, rows: np.ndarray, *, groups: Array, frame: Frame, columns: bool
) -> Iterator[tuple[int, np.ndarray, "Page"]]:
    """Yield each group's id, its share of `rows` and their order, by ascending id."""
    columns = check_flag("columns", columns)
    for group, members in _split_groups(call, rows, groups, len(quads)):
        upright = frame.enter(quads[members])
        yield group, members, call.kernels("layout.page").read_page(upright, columns=columns, skew=frame.skew)


def _split_groups(call: Call, rows: np.ndarray, groups: Array, n_rows: int) -> list[tuple[int, np.ndarray]]:
    if groups is None:
        return [(0, rows)] if len(rows) else []
    ids = call.take(as_ids("groups", groups, n_rows), "int64")[rows]
    order = np.argsort(ids, kind="stable")
    ids, starts = np.unique(ids[order], return_index=True)
    return list(zip(ids.tolist(), np.split(rows[order], starts)[1:], strict=True))
