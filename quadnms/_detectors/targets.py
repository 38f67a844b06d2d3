"""From labelled regions to the maps that DB and EAST detectors are trained on."""

from typing import Any, NamedTuple

import numpy as np

from quadnms._core.call import Array, Call, to_numpy
from quadnms._core.checks import check_number
from quadnms._core.images import as_list, check_side, check_size
from quadnms._core.inputs import as_column
from quadnms._core.outlines import Outlines, as_outlines
from quadnms._core.regions import is_page, require_one_image
from quadnms._core.settings import check_output_size
from quadnms._detectors.east_maps import make_head


class DbTargets(NamedTuple):
    """Four (H, W) float32 maps."""

    prob: Array  # 1 in the shrunk regions
    mask: Array  # 0 where `prob` must not count in the loss
    threshold: Array  # highest on the regions' outlines
    threshold_mask: Array  # 1 in the grown regions, where `threshold` counts


class EastTargets(NamedTuple):
    """Three float32 maps, with a cell for each `stride` pixels."""

    score: Array  # (H, W), 1 in the shrunk regions
    geometry: Array  # (5, H, W), as `decode_rbox` reads it, and 0 where `score` is
    mask: Array  # (H, W), 0 where the loss must not count


def db_targets(
    regions: Any,
    size: Any,
    *,
    ignore: Array = None,
    shrink_ratio: float = 0.4,
    min_size: float = 8,
    threshold_range: tuple[float, float] = (0.3, 0.7),
    on_invalid: str = "raise",
) -> DbTargets:
    """Draw the maps that a DB detector learns, for one image. It computes on the CPU.

    The rules are those of PaddleOCR's `MakeShrinkMap` and `MakeBorderMap`, but no corner is rounded, and a
    region that leaves the image is cut at its edge.

    Parameters
    ----------
    regions : quads, polygons, a `Page` or one image's result, in the pixels of the network's input
    size : the input's (height, width), or one number for both
    ignore : (N,) bool. Regions to mask out, besides those that a `Page` marks itself.
    shrink_ratio : r, below 1. Sides move in, and out, by area × (1 − r²) / perimeter. A polygon that this
        would split is shrunk with 2r, and so on.
    min_size : a region whose upright box is narrower or lower than this is masked out
    threshold_range : `threshold` far from any outline, and on one
    on_invalid : "raise" on a non-finite coordinate, or "drop" such rows

    Examples
    --------
    >>> db_targets([[1, 1, 41, 1, 41, 11, 1, 11]], (13, 48)).prob[:, 20].tolist()
    [0.0, 0.0, 0.0, 0.0, 1.0, 1.0, 1.0, 1.0, 1.0, 0.0, 0.0, 0.0, 0.0]
    """
    call, outlines, ignored = labelled("regions", regions, ignore, on_invalid)
    height, width = check_size("size", size)
    ends = as_list("threshold_range", threshold_range)
    if not isinstance(ends, (tuple, list)) or len(ends) != 2:
        raise ValueError(f"threshold_range must be two numbers, the lower first, got {threshold_range!r}")
    low = check_number("threshold_range[0]", ends[0], 0, 1)
    high = check_number("threshold_range[1]", ends[1], low, 1)
    settings = _check_ratio(shrink_ratio, 1), check_number("min_size", min_size, 0), low, high
    check_output_size(f"four maps of {height:,} x {width:,}", 16 * height * width)
    maps = call.kernels("detectors.targets").db_maps(outlines, ignored, (height, width), settings)
    return DbTargets(*call.give_all(maps))


def east_targets(
    quads: Any,
    size: Any,
    *,
    ignore: Array = None,
    stride: int = 4,
    shrink_ratio: float = 0.3,
    min_size: float = 8,
    convention: str = "east",
    on_invalid: str = "raise",
) -> EastTargets:
    """Draw the maps that an EAST detector's RBOX head learns, for one image. It computes on the CPU.

    Each cell of a shrunk region describes the region's tightest rectangle, at an angle within 45 degrees
    of level. Where regions overlap, the smaller has the cell. A region that gets no cell is masked out.

    Parameters
    ----------
    quads, size, ignore, on_invalid : as in `db_targets`. The maps have `size / stride` cells, rounded up.
    stride, convention : as in `decode_rbox`
    shrink_ratio : below 0.5. Sides move in by this share of the region's thickness: its area over its length.
    min_size : a region that is thinner than this is masked out

    Examples
    --------
    >>> score, geometry, mask = east_targets([[2, 2, 42, 2, 42, 14, 2, 14]], (16, 48))
    >>> score[:, 5].tolist(), geometry[:4, 2, 5].tolist()
    ([0.0, 0.0, 1.0, 0.0], [6.0, 22.0, 6.0, 18.0])
    """
    call, outlines, ignored = labelled("quads", quads, ignore, on_invalid)
    stride, ratio = check_side("stride", stride), _check_ratio(shrink_ratio, 0.5)
    height, width = (-(-side // stride) for side in check_size("size", size))
    _, offset, turn = make_head(convention, stride, 5)
    min_size = check_number("min_size", min_size, 0)
    check_output_size(f"seven maps of {height:,} x {width:,}", 28 * height * width)

    top_left, top_right, _, bottom_left = _rectangles(call, outlines).T
    widths, heights = abs(top_right - top_left), abs(bottom_left - top_left)
    areas = call.kernels("geometry.polygons").prepare_shapes(*outlines).areas
    thickness = areas / np.maximum(np.maximum(widths, heights), 1e-100)
    usable = ~ignored & (areas > 0) & (thickness >= min_size * (1 - 1e-9))
    owners, mask = call.kernels("detectors.targets").east_cells(
        (outlines.points / stride - offset, outlines.offsets),
        np.argsort(-areas, kind="stable"),
        np.where(usable, ratio * thickness / stride, np.inf),
        (height, width),
    )
    y, x = np.nonzero(owners >= 0)
    rows, angles = owners[y, x], np.angle(top_right - top_left)
    places = ((x + offset + 1j * (y + offset)) * stride - top_left[rows]) * np.exp(-1j * angles)[rows]
    left, top = places.real, places.imag
    geometry = np.zeros((5, height, width), np.float32)
    geometry[:, y, x] = top, widths[rows] - left, heights[rows] - top, left, turn * angles[rows]
    return EastTargets(*call.give_all([(owners >= 0).astype(np.float32), geometry, mask]))


def labelled(name: str, regions: Any, ignore: Array, on_invalid: str) -> tuple[Call, Outlines, np.ndarray]:
    """The finite outlines of one image on the host, and which of them are ignored."""
    require_one_image(regions)
    outlines = as_outlines(name, regions)
    call, ignored = Call("cpu", **{name: outlines.points}), np.zeros(outlines.n_polygons, bool)
    for marks in (ignore, regions.ignore if is_page(regions) else None):
        if marks is not None:
            ignored |= to_numpy(as_column("ignore", marks, len(ignored))) != 0
    outlines = outlines.on_host()
    rows = outlines.finite_rows(name, on_invalid)
    return call, outlines.select(rows), ignored[rows]


def _check_ratio(value: float, end: float) -> float:
    ratio = check_number("shrink_ratio", value)
    if not 0 <= ratio < end:
        raise ValueError(f"shrink_ratio must be at least 0 and below {end:g}, got {ratio!r}")
    return ratio


def _rectangles(call: Call, outlines: Outlines) -> np.ndarray:
    """(N, 4) corners as x + iy, clockwise from the top-left."""
    if not outlines.n_polygons:
        return np.zeros((0, 4), complex)
    quads = call.kernels("geometry.enclosing").tightest_quads(*outlines)
    order = call.kernels("geometry.corners").corner_order(quads)
    return np.take_along_axis(quads[..., 0] + 1j * quads[..., 1], order, 1)
