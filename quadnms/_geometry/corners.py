"""A quad's corners in the usual order."""

import numpy as np

from quadnms._core.call import Array, Call, result_dtype
from quadnms._core.coercion import quads_of
from quadnms._core.inputs import as_quads, finite_rows


def order_corners(quads: Array, *, on_invalid: str = "raise") -> Array:
    """Put each quad's corners clockwise from the top-left: always the same four points, never a bow tie.

    The top is the side that, averaged with its opposite, points most nearly to the right. At exactly 45
    degrees it is the longer one. So text within 45 degrees of level comes out upright, and a tall quad stays
    tall. A concave quad keeps its outline. It computes on the CPU, and returns tensors to their device.

    Parameters
    ----------
    quads : (N, 4, 2) or (N, 8), the corners in any order
    on_invalid : "raise" or "drop"
        A row with a non-finite coordinate is a ValueError, or is returned as it came.

    Returns
    -------
    (N, 4, 2) as top-left, top-right, bottom-right, bottom-left

    Examples
    --------
    >>> order_corners([[9, 5, 0, 0, 9, 0, 0, 5]]).tolist()
    [[[0.0, 0.0], [9.0, 0.0], [9.0, 5.0], [0.0, 5.0]]]
    """
    quads = as_quads("quads", quads_of(quads))
    call = Call("cpu", quads=quads)
    ordered = call.take(quads, "float64").copy()
    rows = finite_rows(ordered, on_invalid)
    order = call.kernels("geometry.corners").corner_order(ordered[rows])
    ordered[rows] = np.take_along_axis(ordered[rows], order[..., None], 1)
    return call.give(ordered, result_dtype(quads))
