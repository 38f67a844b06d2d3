"""The IoU losses of aligned quads, and the measures of distance that GIoU and DIoU add.

Those take a pair's eight corners, and also give their derivatives by the first quad's x and y. Corners that
tie share a derivative equally, so equal quads get none.
"""

import numpy as np

from quadnms._core.contracts import DIOU, GIOU
from quadnms.kernels.cpu.geometry.iou import overlap
from quadnms.kernels.cpu.geometry.quads import coordinates_of, even_lanes, is_finite, odd_lanes, outline
from quadnms.kernels.cpu.runtime.budget import spend, without_limit
from quadnms.kernels.cpu.runtime.jit import inline, kernel
from quadnms.kernels.cpu.runtime.lanes import (
    Lanes,
    absolute,
    bits,
    count_bits,
    greatest,
    interleave,
    lane,
    least,
    lowest_bit,
    total,
    where,
)


@inline
def pair_corners(a: np.ndarray, b: np.ndarray, row: int) -> tuple[Lanes, Lanes]:
    """The x and the y of a's corners and b's by turns, from a's first."""
    own, other = coordinates_of(a, row), coordinates_of(b, row)
    x, y = interleave(even_lanes(own), even_lanes(other)), interleave(odd_lanes(own), odd_lanes(other))
    return x - lane(x, 0), y - lane(y, 0)


@inline
def _shares(tied: Lanes) -> Lanes:
    return even_lanes(where(tied, 1.0 / count_bits(bits(tied)), 0.0))


@inline
def hull_area(x: Lanes, y: Lanes) -> tuple[float, Lanes, Lanes]:
    """The area of the convex hull.

    It walks to the right and then back, always along the least slope. As each step must advance, corners
    that are nearly in line can change the area only by rounding, whichever of them it picks.
    """
    at_x = least(x)
    at_y = least(where(x == at_x, y, np.inf))
    shares = _shares((x == at_x) & (y == at_y))
    doubled, by_x, by_y, way = 0.0, shares * 0.0, shares * 0.0, 1
    while way >= -1:
        dx, dy = x - at_x, y - at_y
        ahead = where(dx == 0.0, dy, dx) * way > 0.0
        if bits(ahead) == 0:
            way -= 2
            continue
        slopes = where(ahead, where(dx == 0.0, np.inf, dy / dx), np.inf)
        best = ahead & (slopes == least(slopes))
        if count_bits(bits(best)) > 1:
            reach = where(best, absolute(dx) + absolute(dy), 0.0)
            best = reach == greatest(reach)
        to_x, to_y = lane(x, lowest_bit(bits(best))), lane(y, lowest_bit(bits(best)))
        next_shares = _shares((x == to_x) & (y == to_y))
        doubled += at_x * to_y - at_y * to_x
        by_x = by_x + (shares + next_shares) * (0.5 * (to_y - at_y))
        by_y = by_y + (shares + next_shares) * (0.5 * (at_x - to_x))
        at_x, at_y, shares = to_x, to_y, next_shares
    return 0.5 * doubled, by_x, by_y


@inline
def _along_axis(values: Lanes) -> tuple[float, float, Lanes]:
    """The gap between the two centres, the extent of all corners, and the derivatives of that."""
    low, high = least(values), greatest(values)
    gap = 0.25 * total(even_lanes(values) - odd_lanes(values))
    return gap, high - low, _shares(values == high) - _shares(values == low)


@inline
def centre_distance(x: Lanes, y: Lanes) -> tuple[float, Lanes, Lanes]:
    """The squared distance of the centres, over the squared diagonal of the upright box around both."""
    (gap_x, width, widening), (gap_y, height, heightening) = _along_axis(x), _along_axis(y)
    diagonal = width * width + height * height
    diagonal = diagonal if diagonal > 0.0 else 1.0
    distance = (gap_x * gap_x + gap_y * gap_y) / diagonal
    return (
        distance,
        (0.5 * gap_x - widening * (2.0 * distance * width)) / diagonal,
        (0.5 * gap_y - heightening * (2.0 * distance * height)) / diagonal,
    )


@kernel
def _losses(a: np.ndarray, b: np.ndarray, measure: int, out: np.ndarray, meter: np.ndarray) -> None:
    for row in range(len(a)):
        if row & 1023 == 1023 and not spend(meter, 1024):
            return
        if not (is_finite(a, row) and is_finite(b, row)):
            out[row] = np.nan
            continue
        own, other = outline(a, row), outline(b, row)
        iou, penalty = overlap(a, own, other, False), 0.0
        if measure == GIOU:
            x, y = pair_corners(a, b, row)
            union = (own.area + other.area) / (1.0 + iou)
            penalty = 1.0 - union / max(hull_area(x, y)[0], union) if union > 0.0 else 1.0
        elif measure == DIOU:
            x, y = pair_corners(a, b, row)
            penalty = centre_distance(x, y)[0]
        out[row] = 1.0 - iou + penalty


def pair_losses(a: np.ndarray, b: np.ndarray, measure: int) -> np.ndarray:
    out = np.empty(len(a), a.dtype)
    without_limit(_losses, a, b, measure, out)
    return out
