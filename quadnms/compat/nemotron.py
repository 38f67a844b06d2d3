"""The detector post-processing of nemotron-ocr's extension module, `nemotron_ocr_cpp`."""

import math
from typing import Any

import numpy as np

from quadnms._core.call import Array, Call, as_array, dtype_name, exact_dtype, is_tensor, result_dtype
from quadnms._core.checks import check_integer, check_number, raises_on_invalid
from quadnms._core.contracts import MOST_ROWS, TIE_MARGIN, Candidates, EastMaps, Merging, Regions, Rules
from quadnms._core.settings import check_output_size
from quadnms._detectors.east_maps import make_head
from quadnms._suppression.adjacency import quad_adjacency
from quadnms._suppression.candidates import score_cutoff, take_candidates

__all__ = ["quad_non_maximal_suppression", "region_counts_to_indices", "rrect_to_quads"]

#: The containment rule: the share of a run that another must cover, and the least ratio of their heights.
_COVERED, _SAME_HEIGHT = 0.8, 0.9


def rrect_to_quads(rrects: Array, cell_size: float, *, backend: str = "auto") -> Array:
    """Decode every cell of a map of rotated rectangles.

    Parameters
    ----------
    rrects : (B, H, W, 5), distances from the cell's centre to the top, right, bottom and left edges, and a
        clockwise angle in radians
    cell_size : input pixels for each cell
    backend : "auto" (Triton for CUDA tensors, else the CPU), "cpu" or "triton"

    Returns
    -------
    (B, H, W, 4, 2): top-left, top-right, bottom-right, bottom-left. NaN for a cell that is not finite.

    Examples
    --------
    >>> rrect_to_quads([[[[1, 6, 2, 3, 0]]]], 4)[0, 0, 0].tolist()
    [[-1.0, 1.0], [8.0, 1.0], [8.0, 4.0], [-1.0, 4.0]]
    """
    call = Call(backend, rrects=rrects)
    rrects = as_array("rrects", rrects)
    if rrects.shape[3:] != (5,):
        raise ValueError(f"rrects must have shape (B, H, W, 5), got {tuple(rrects.shape)}")
    if not 0 < check_number("cell_size", cell_size) < math.inf:
        raise ValueError(f"cell_size must be a positive number of pixels, got {cell_size!r}")
    grid, dtype = tuple(rrects.shape[:3]), exact_dtype(rrects)
    n_cells = math.prod(grid)
    check_output_size(f"the quads of {n_cells:,} cells", n_cells * 8 * np.dtype(dtype).itemsize)
    cells = call.take(rrects, dtype)
    # The decoder leaves invalid cells out. Given each cell's number as its score, it tells which remain.
    numbers = _arange(cells, n_cells, "float64")
    head = make_head("nemotron", cell_size, 5)
    (quads, valid, _, _), invalid = call.kernels("detectors.east").decode(
        EastMaps(numbers, cells, cells.shape, channels_last=True, head=head, score_threshold=-math.inf)
    )
    if invalid >= 0:
        shape = (n_cells, 4, 2)
        dense = quads.new_full(shape, math.nan) if call.triton else np.full(shape, math.nan, dtype)
        dense[call.take(valid, "int64")] = quads
        quads = dense
    return call.give(quads.reshape(*grid, 4, 2), result_dtype(rrects))


def quad_non_maximal_suppression(
    quads: Array,
    probs: Array,
    prob_threshold: float,
    iou_threshold: float,
    kernel_height: int,
    kernel_width: int,
    max_regions: int,
    verbose: bool = False,
    *,
    on_invalid: str = "raise",
    backend: str = "auto",
) -> tuple[Array, Array, Array]:
    """Fuse a dense map of quads into regions.

    Linked neighbours in a row of the map are fused into runs, and linked runs into regions. In between, a
    run is struck out if over 80% of it lies in a larger run that it is not linked with, and the lesser of
    their heights is over 90% of the greater. A height is the mean length of the left and right edges. If two
    such runs cover each other, the smaller is struck out; of equal ones, the later. Every test is on the true
    polygons.

    Parameters
    ----------
    quads : ([B,] H, W, 4, 2). Without B, it is a batch of one.
    probs : ([B,] H, W) probabilities
    prob_threshold : only cells with at least this probability take part
    iou_threshold : two quads that overlap link when their IoU is at least this
    kernel_height, kernel_width, verbose : have no effect
    max_regions : keep this many most confident regions of each image, or all if it is 0
    on_invalid : "raise" on a NaN probability, or on a cell that takes part with a negative one or a quad
        that is not finite; or "drop" such cells
    backend : "auto" (Triton for CUDA tensors, else the CPU), "cpu" or "triton"

    Returns
    -------
    quads : (K, 4, 2) float32 probability-weighted means, ordered by image and then by first cell
    confidence : (K,) float32, the mean probability of each region's cells
    region_counts : (B,) int64, how many regions each image has

    Examples
    --------
    >>> cells = rrect_to_quads([[[[1, 10, 2, 2, 0], [1, 6, 2, 6, 0]]]], 4)
    >>> quads, confidence, counts = quad_non_maximal_suppression(cells, [[[0.5, 1.0]]], 0.5, 0.5, 2, 3, 0)
    >>> quads.tolist(), confidence.tolist(), counts.tolist()
    ([[[0.0, 1.0], [12.0, 1.0], [12.0, 4.0], [0.0, 4.0]]], [0.75], [1])
    """
    call = Call(backend, quads=quads, probs=probs)
    quads, probs = as_array("quads", quads), as_array("probs", probs)
    if probs.ndim not in (2, 3) or quads.shape != (*probs.shape, 4, 2):
        raise ValueError(
            f"quads must be ([B,] H, W, 4, 2) and probs ([B,] H, W), got {tuple(quads.shape)} and "
            f"{tuple(probs.shape)}"
        )
    if probs.ndim == 2:
        quads, probs = quads[None], probs[None]
    cutoff = score_cutoff(check_number("prob_threshold", prob_threshold), probs)
    # Unlike everywhere else in quadnms, an exact tie links.
    link_threshold = max(check_number("iou_threshold", iou_threshold, 0.0, 1.0) - TIE_MARGIN, TIE_MARGIN)
    limit = min(check_integer("max_regions", max_regions), MOST_ROWS) or None

    runs = _fuse_runs(call, quads, probs, cutoff, link_threshold, raises_on_invalid(on_invalid))
    runs.scores[_covered_runs(call, runs, link_threshold)] = -1.0  # below the next step's score threshold
    rows, rules = (
        Candidates(runs.quads, runs.scores, runs.groups, runs.counts),
        Rules(0.0, link_threshold, ios=False, max_output=limit),
    )
    regions, _ = call.kernels("suppression.merge").merge(rows, rules, Merging("float64"))
    starts = _library(regions.groups).searchsorted(regions.groups, _arange(regions.groups, len(probs) + 1))
    counts = call.give(starts[1:] - starts[:-1], "int64")
    return call.give(regions.quads, "float32"), call.give(regions.scores, "float32"), counts


def region_counts_to_indices(region_counts: Array, num_outputs: int) -> Array:
    """Give each region its image's number, as int64. `num_outputs` must be the total of the (B,) counts.

    Examples
    --------
    >>> region_counts_to_indices([2, 0, 3], 5).tolist()
    [0, 0, 2, 2, 2]
    """
    counts, num_outputs = as_array("region_counts", region_counts), check_integer("num_outputs", num_outputs)
    if counts.ndim != 1:
        raise ValueError(f"region_counts must have shape (B,), got {tuple(counts.shape)}")
    if len(counts) and "int" not in dtype_name(counts):
        raise TypeError(f"region_counts must hold integers, got dtype {dtype_name(counts)}")
    values = counts.tolist()
    if min(values, default=0) < 0:
        raise ValueError(f"region_counts must not be negative, got {min(values)}")
    if sum(values) != num_outputs:
        raise ValueError(f"num_outputs must be the total of region_counts, {sum(values)}, got {num_outputs}")
    check_output_size(f"{num_outputs:,} indices", 8 * num_outputs)
    images = _arange(counts, len(counts))
    if is_tensor(counts):
        return images.repeat_interleave(counts.long(), output_size=num_outputs)
    return images.repeat(counts.astype(np.intp))


def _library(array: Array) -> Any:
    if not is_tensor(array):
        return np
    import torch

    return torch


def _arange(beside: Array, size: int, dtype: str = "int64") -> Array:
    xp = _library(beside)
    return xp.arange(size, dtype=getattr(xp, dtype), **({} if xp is np else {"device": beside.device}))


def _are_linked(call: Call, a: Array, b: Array, link_threshold: float) -> Array:
    """Compare row i with row i. In float64, every back end decides alike."""
    return call.kernels("geometry.iou").overlap_matrix(a, b, True, False, "float64") > link_threshold


def _fuse_runs(
    call: Call, quads: Array, probs: Array, cutoff: float, link_threshold: float, strict: bool
) -> Regions:
    """Merge each cell that takes part with its left neighbour, where the two link."""
    _, height, width = probs.shape
    flat = call.take(probs, exact_dtype(probs)).reshape(-1)
    xp = _library(flat)
    (cells,) = xp.where(~(flat < cutoff))  # NaN goes on, for the merge to report
    shapes = call.take(call.take(quads, exact_dtype(quads)).reshape(len(flat), 4, 2)[cells], "float64")
    # No groups: the merge takes either them or edges, and no edge leaves its image.
    rows = take_candidates(call, shapes, call.take(flat[cells], "float64"), None)
    neighbours = (cells[1:] == cells[:-1] + 1) & (cells[1:] % max(width, 1) != 0)
    (left,) = xp.where(neighbours & _are_linked(call, shapes[:-1], shapes[1:], link_threshold))
    edges, rules = xp.stack([left, left + 1], 1), Rules(-math.inf, link_threshold, ios=False, max_output=None)
    runs, invalid = call.kernels("suppression.merge").merge(rows, rules, Merging("float64"), edges)
    if strict and invalid >= 0:
        image, row, column = map(int, np.unravel_index(int(cells[invalid]), tuple(probs.shape)))
        raise ValueError(
            f"probs[{image}, {row}, {column}] is {float(rows.scores[invalid]):g} and quads[{image}, {row}, "
            f"{column}] is {shapes[invalid].tolist()}, expected finite values and a probability that is not "
            'negative (apply a sigmoid to logits). Pass on_invalid="drop" to leave such cells out'
        )
    images = _arange(cells, len(runs.scores) + 1)  # the spare place is for the label -1 of dropped cells
    images[runs.labels] = cells // max(height * width, 1)
    return runs._replace(groups=images[:-1])


def _covered_runs(call: Call, runs: Regions, link_threshold: float) -> Array:
    """The runs that the containment rule strikes out. Of two that cover each other, it is the smaller."""
    xp, x, y = _library(runs.quads), runs.quads[..., 0], runs.quads[..., 1]
    heights = xp.hypot(x[:, 3] - x[:, 0], y[:, 3] - y[:, 0]) + xp.hypot(x[:, 2] - x[:, 1], y[:, 2] - y[:, 1])
    areas = abs((x[:, 2] - x[:, 0]) * (y[:, 3] - y[:, 1]) - (x[:, 3] - x[:, 1]) * (y[:, 2] - y[:, 0]))
    a, b = quad_adjacency(
        runs.quads, iou_threshold=_COVERED, metric="ios", groups=runs.groups, backend=call.backend
    ).T
    alike = xp.minimum(heights[a], heights[b]) > (_SAME_HEIGHT + TIE_MARGIN) * xp.maximum(
        heights[a], heights[b]
    )
    smaller = xp.where(areas[a] < (1 - TIE_MARGIN) * areas[b], a, b)
    return smaller[alike & ~_are_linked(call, runs.quads[a], runs.quads[b], link_threshold)]
