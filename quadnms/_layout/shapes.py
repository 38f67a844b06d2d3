"""The input of an analysis: a float64 quad on the host for each region, in whichever form they came."""

from typing import Any, NamedTuple

import numpy as np

from quadnms._core.call import Array, Call, result_dtype
from quadnms._core.inputs import as_quads, finite_rows
from quadnms._core.outlines import Outlines, are_polygons, as_outlines, enclosing_quads
from quadnms._core.regions import shapes_of
from quadnms._page.enclosing import enclose


class Shapes(NamedTuple):
    """N regions. `call` and `dtype` give results the caller's form."""

    call: Call
    dtype: str
    outlines: Outlines
    #: What is put in order: the quads, or the polygons straightened.
    quads: np.ndarray
    #: Those that take part.
    rows: np.ndarray

    @classmethod
    def of(cls, regions: Any, on_invalid: str = "raise", **others: Array) -> "Shapes":
        """`others` are the call's other arrays, which must be on the same device."""
        if not are_polygons(regions):
            given = as_quads("quads", shapes_of(regions))
            call = Call("cpu", quads=given, **others)
            quads = call.take(given, "float64")
            outlines = Outlines(quads.reshape(-1, 2), 4 * np.arange(len(quads) + 1))
            return cls(call, result_dtype(given), outlines, quads, finite_rows(quads, on_invalid))
        given = as_outlines("polygons", regions)
        call, outlines = Call("cpu", polygons=given.points, **others), given.on_host()
        quads, rows = (
            np.full((outlines.n_polygons, 4, 2), np.nan),
            outlines.finite_rows("polygons", on_invalid),
        )
        quads[rows] = _straightened(outlines.select(rows))
        return cls(call, result_dtype(given.points), outlines, quads, rows)

    def enclose(self, rows: np.ndarray, labels: np.ndarray, angle: float) -> np.ndarray:
        """A rectangle along the text around each label's rows."""
        return enclose(self.outlines.select(rows), self.quads[rows], labels, angle)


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
