"""Straightening polygons into a padded batch: curved ones along their normals, the others as quads."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from quadnms.kernels.cpu.geometry.centre_lines import CentreLines, accumulate, centre_lines, resample
from quadnms.kernels.cpu.geometry.enclosing import tightest_quads
from quadnms.kernels.cpu.imaging.crops import PIECE_PIXELS, locate, plan_crops, warp
from quadnms.kernels.cpu.imaging.sampling import (
    Colours,
    Source,
    fill_as_float32,
    flat_pixels,
    new_points,
    sample_row,
    whole_lanes,
)
from quadnms.kernels.cpu.runtime.jit import kernel
from quadnms.kernels.cpu.runtime.threads import map_threads

#: A line that turns by more than this goes round a seal, and is read clockwise.
_RING_TURN = math.radians(205)
#: A line within this slope of vertical is read downwards, as in `postprocess_db`.
_VERTICAL = 1 / 7


class Strips(NamedTuple):
    """How to fill each crop: along its line if that has knots, and otherwise by its quad's warp."""

    lines: CentreLines
    warps: np.ndarray
    widths: np.ndarray
    turned: np.ndarray


def plan_strips(
    points: np.ndarray,
    offsets: np.ndarray,
    image_size: tuple[int, int],
    *,
    height: int,
    limit: int,
    turn_ratio: float,
    from_first_point: bool,
) -> Strips:
    """Of finite float64 polygons. Widths go up to `limit`."""
    as_complex = points.reshape(-1).view(complex)
    lines, firsts, sizes = centre_lines(as_complex, offsets), as_complex[offsets[:-1]], np.diff(offsets)
    quads, is_quad = np.zeros((len(sizes), 4), complex), sizes == 4
    quads[is_quad] = as_complex[is_quad.repeat(sizes)].reshape(-1, 4)
    straight = (lines.counts == 0) & ~is_quad
    if straight.any():
        rectangles = tightest_quads(points[straight.repeat(sizes)], np.append(0, sizes[straight].cumsum()))
        corners = rectangles.reshape(-1, 8).view(complex)
        starts = abs(corners - firsts[straight, None]).argmin(1) if from_first_point else _left_ends(corners)
        quads[straight] = np.take_along_axis(corners, (starts[:, None] + np.arange(4)) % 4, 1)
    warps, widths, turned, _, _ = plan_crops(
        quads.view(np.float64).reshape(-1, 4, 2), height, limit, turn_ratio, *image_size
    )
    for row in lines.counts.nonzero()[0].tolist():
        knots, turn = lines.knots[row, :, : lines.counts[row]], lines.turns[row]
        (head, tail), (head_down, tail_down) = knots[:, :: knots.shape[1] - 1].tolist()
        chord = tail - head
        if from_first_point:
            backwards = abs(tail + tail_down - firsts[row]) < abs(head - head_down - firsts[row])
        elif abs(turn) > _RING_TURN:
            backwards = turn < 0
        else:
            turned[row] = abs(chord.real) <= _VERTICAL * abs(chord.imag)
            backwards = (chord.imag if turned[row] else chord.real) < 0
        if backwards:
            knots[:] = knots[:, ::-1] * [[1], [-1]]
        widths[row] = max(1, min(round(height * lines.aspects[row]), limit))
    return Strips(lines, warps, widths, turned)


def _left_ends(corners: np.ndarray) -> np.ndarray:
    """Which corner to start at, so that a steep but not vertical line is read from its left end."""
    across, down = corners[:, 1] - corners[:, 0], corners[:, 3] - corners[:, 0]
    steep = (abs(down) >= 1.5 * abs(across)) & (abs(down.real) > _VERTICAL * down.imag)
    return steep * np.where(down.real < 0, 3, 1)


def warp_strips(
    image: np.ndarray,
    strips: Strips,
    shape: tuple[int, ...],
    colours: Sequence[float],
    swap: bool,
    dtype: str,
) -> np.ndarray:
    """Return crops of shape (N, 3, height, width), as `warp_crops` does."""
    out, (lines, warps, widths, _) = np.empty(shape, dtype), strips
    source, terms = flat_pixels(image), Colours(np.array(colours, np.float32), swap)
    step, curved = max(1, PIECE_PIXELS // (shape[2] * shape[3])), (lines.counts > 0).tolist()
    runs = [
        list(run) for _, run in itertools.groupby(range(len(out)), lambda row: (row // step, curved[row]))
    ]

    def fill(run: list[int]) -> None:
        rows = slice(run[0], run[-1] + 1)
        if curved[run[0]]:
            plan = lines.knots[rows], lines.counts[rows], widths[rows]
            fill_as_float32(out[rows], lambda crops: _follow(source, *plan, terms, crops))
        else:
            fill_as_float32(out[rows], lambda crops: warp(source, warps[rows], widths[rows], terms, crops))

    map_threads(fill, runs)
    return out


@kernel
def _follow(
    source: Source,
    knots: np.ndarray,
    counts: np.ndarray,
    widths: np.ndarray,
    colours: Colours,
    out: np.ndarray,
) -> None:
    _, height, width, channels = source
    points = new_points(out.shape[3])
    offsets, right_weights, lower_weights, _ = points
    lengths, columns = np.empty(knots.shape[2]), np.empty((2, len(offsets)), np.complex128)
    rays = np.empty((4, len(offsets)), np.float32)
    for crop in range(len(out)):
        n, count, planes = widths[crop], counts[crop], out[crop]
        spacing = accumulate(knots[crop, 0], count, lengths) / n
        for part in range(2):
            resample(knots[crop, part], lengths, count, 0.0, spacing, columns[part], whole_lanes(n))
        origin_x = int(min(max(columns[0, 0].real, 0.0), width - 1.0))
        origin_y = int(min(max(columns[0, 0].imag, 0.0), height - 1.0))
        for i in range(whole_lanes(n)):
            rays[0, i], rays[1, i] = columns[0, i].real - origin_x, columns[0, i].imag - origin_y
            rays[2, i], rays[3, i] = columns[1, i].real, columns[1, i].imag
        for row in range(out.shape[2]):
            down = np.float32(2 * row / out.shape[2] - 1)
            for i in range(whole_lanes(n)):
                x, right_weights[i] = locate(rays[0, i] + rays[2, i] * down, origin_x, width)
                y, lower_weights[i] = locate(rays[1, i] + rays[3, i] * down, origin_y, height)
                offsets[i] = (y * width + x) * channels
            sample_row(source, points, colours, planes, row, left=0, n=n, start=0)
