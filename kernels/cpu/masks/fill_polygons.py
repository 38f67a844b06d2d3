"""The pixels that `cv2.fillPoly` sets for any polygon within the map, as runs."""

import numpy as np

from quadnms.kernels.cpu.masks.blobs import RUN
from quadnms.kernels.cpu.masks.contours import Paths
from quadnms.kernels.cpu.masks.fill import line_span
from quadnms.kernels.cpu.runtime.jit import kernel

#: The pixels of one side in one row, in a list that is sorted by `first`.
_SPAN = np.dtype([(name, np.int64) for name in ("first", "last", "crosses", "next")], align=True)


def fill_polygons(polygons: Paths, height: int) -> np.ndarray:
    """The runs of polygons with whole-number points. A run's `blob` is its polygon's row."""
    n_spans = 2 * int(sum(polygons.paths["length"].tolist()) + 1)  # a side has a span more than it is high
    runs = np.empty(n_spans, RUN)
    return runs[: _fill(*polygons, np.full(height, -1), np.empty(n_spans, _SPAN), runs)]


@kernel
def _fill(
    points: np.ndarray, paths: np.ndarray, heads: np.ndarray, spans: np.ndarray, runs: np.ndarray
) -> int:
    """A row has its sides' own pixels, and those that follow an odd number of crossing sides."""
    n_runs = 0
    for polygon in range(len(paths)):
        start, stop = paths[polygon].start, paths[polygon].stop
        count, top, bottom = 0, len(heads), 0
        for index in range(start, stop):
            left, right = points[index], points[index + 1 if index + 1 < stop else start]
            if left.real > right.real:
                left, right = right, left
            x, y = int(left.real), int(left.imag)
            dx, rise = int(right.real) - x, int(right.imag) - y
            top, bottom = min(top, y, y + rise), max(bottom, y, y + rise)
            for down in range((abs(rise) + 1) * (left != right)):
                row, span = y + down if rise > 0 else y - down, spans[count]
                first, last = line_span(dx, abs(rise), down)
                span.first, span.last, span.crosses = x + first, x + last, row < max(y, y + rise)
                before, after = -1, heads[row]
                while after >= 0 and spans[after].first < span.first:
                    before, after = after, spans[after].next
                span.next = after
                if before < 0:
                    heads[row] = count
                else:
                    spans[before].next = count
                count += 1
        for row in range(top, bottom + 1):
            at, inside, last = heads[row], 0, -2
            heads[row] = -1
            while at >= 0:
                span = spans[at]
                if not inside and span.first > last:
                    run = runs[n_runs]
                    run.row, run.first, run.blob = row, span.first, polygon
                    n_runs += 1
                runs[n_runs - 1].last = last = max(last, span.last)
                at, inside = span.next, inside ^ span.crosses
    return n_runs
