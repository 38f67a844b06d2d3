"""One pass over a YOLO output: each cell's score and class, and the counts of `yolo_contracts.signs`."""

from typing import Any, NamedTuple

import torch
import triton
import triton.language as tl

from quadnms._core import yolo_contracts as contract
from quadnms._core.yolo_contracts import YoloHead
from quadnms.kernels.gpu.detectors.anchors import image_block, vector_width
from quadnms.kernels.gpu.runtime.launch import as_float64, ceil_div, kernel, launch

_BLOCK = 256
#: Class rows that a thread asks for at once, to hide the memory's latency.
_CLASSES_AT_ONCE = tl.constexpr(8)

_N_SIGNS, _N_FAULTS = tl.constexpr(contract.N_SIGNS), tl.constexpr(contract.N_FAULTS)
_LARGEST_CLASS_ID = tl.constexpr(contract.LARGEST_CLASS_ID)
#: The interpreter runs these as they are, and would refuse a function whose module lacks `tl`.
_compiled: Any = (lambda rule: rule) if triton.knobs.runtime.interpret else triton.jit
_signs, _faults = _compiled(contract.signs), _compiled(contract.faults)

#: A `Status` of this many stages has, after its own two numbers, the count of each sign less one.
STAGES_WITH_SIGNS = 1 + ceil_div(contract.N_SIGNS, 2)


class Cells(NamedTuple):
    scores: torch.Tensor
    labels: torch.Tensor
    is_candidate: torch.Tensor


def score_cells(output: torch.Tensor, head: YoloHead, threshold: float, status: torch.Tensor) -> Cells:
    """Also add the signs to `status`."""
    n_images, n_channels, n_anchors = output.shape
    dtype = torch.float64 if output.dtype == torch.float64 else torch.float32
    cells = Cells._make(
        output.new_empty(n_images * n_anchors, dtype=kind) for kind in (dtype, torch.int32, torch.int8)
    )
    width = vector_width(n_anchors, output.stride(0), output.storage_offset())
    launch(
        _score_cells,
        n_images * ceil_div(n_anchors, _BLOCK),
        output,
        scores_ptr=cells.scores,
        labels_ptr=cells.labels,
        flags_ptr=cells.is_candidate,
        status_ptr=status,
        n_vectors=n_anchors // width,
        image_step=output.stride(0) // width,
        n_channels=n_channels,
        n_classes=head.n_classes,
        objectness=int(head.objectness),
        end_to_end=int(head.end_to_end),
        limits=head.limits,
        threshold=threshold,
        VECTOR=width,
        BLOCK=_BLOCK,
        num_warps=_BLOCK // (32 * width),
        maxnreg=255 if dtype == torch.float64 else 128,  # the assembler would spill to use fewer
    )
    return cells


def read_fault(status: list[int], head: YoloHead) -> int:
    return contract.first_fault([count + 1 for count in status[2 : 2 + contract.N_SIGNS]], head)


@triton.jit
def first_fault(status_ptr: tl.tensor, checked: tl.tensor, least_rows: tl.tensor) -> tl.tensor:
    """`read_fault` on the device."""
    counts = ()
    for sign in tl.static_range(_N_SIGNS):
        counts += (tl.load(status_ptr + 2 + sign) + 1,)  # type: ignore[assignment]
    holds, found = _faults(counts, least_rows), tl.full([], -1, tl.int32)
    for fault in tl.static_range(_N_FAULTS):
        found = tl.where((found < 0) & holds[fault] & (checked >> fault & 1 != 0), fault, found)
    return found


@kernel
def _score_cells(
    output_ptr: tl.tensor,
    scores_ptr: tl.tensor,
    labels_ptr: tl.tensor,
    flags_ptr: tl.tensor,
    status_ptr: tl.tensor,
    n_vectors: tl.int64,
    image_step: tl.int64,
    n_channels: tl.int32,
    n_classes: tl.int32,
    objectness: tl.int32,
    end_to_end: tl.int32,
    limits: tl.tuple,
    threshold: tl.float64,
    VECTOR: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    cutoff = as_float64(threshold).to(scores_ptr.dtype.element_ty)
    zero = cutoff * 0
    n_anchors = n_vectors * VECTOR
    image, anchor = image_block(n_anchors, BLOCK)
    live = anchor < n_anchors
    at = output_ptr + image * image_step * VECTOR + anchor
    fifth = _load_as(at + 4 * n_anchors, live, zero)
    sixth = _load_as(at + tl.minimum(5, n_channels - 1) * n_anchors, live, zero)
    best, label, worst = _scan_classes(at + (4 + objectness) * n_anchors, live, n_anchors, n_classes, zero)
    score = best
    if objectness != 0:
        score = tl.where((fifth < 0) | (best < 0), -1.0, fifth * best)  # padding must not multiply to 1
    candidate = live & ~(score < cutoff) & ((score != 0) | (end_to_end == 0))
    values = (
        _load_as(at, live, zero),
        _load_as(at + n_anchors, live, zero),
        _load_as(at + 2 * n_anchors, live, zero),
        _load_as(at + 3 * n_anchors, live, zero),
        fifth,
        sixth,
        tl.floor(sixth),
        _load_as(at + 4 * n_anchors - 1, live & (anchor > 0), zero, float("inf")),
    )
    _count(status_ptr + 2, _signs(values, (best, worst), candidate, limits), live)

    if end_to_end != 0:
        usable = (sixth >= 0) & (sixth <= _LARGEST_CLASS_ID)
        score, label = tl.where(usable, score, float("nan")), tl.where(usable, sixth, 0.0).to(tl.int32)
    cell = image * n_anchors + anchor
    tl.store(scores_ptr + cell, score, live)
    tl.store(labels_ptr + cell, label, live)
    tl.store(flags_ptr + cell, candidate, live)


@triton.jit
def _load_as(at: tl.tensor, mask: tl.tensor, zero: tl.tensor, other: tl.constexpr = 0.0) -> tl.tensor:
    """Widen to the type of `zero`. Adding it stops comparisons in half precision, which ptxrun cannot run."""
    return tl.load(at, mask, other).to(zero.dtype) + zero


@triton.jit
def _scan_classes(
    at: tl.tensor, live: tl.tensor, n_anchors: tl.tensor, n_classes: tl.tensor, zero: tl.tensor
) -> tl.tuple:
    """The best score, its class, and the lowest score."""
    best, lowest = tl.full(at.shape, float("-inf"), zero.dtype), tl.full(at.shape, float("inf"), zero.dtype)
    label = tl.zeros(at.shape, tl.int32)
    first = 0
    while first < n_classes:
        for step in tl.static_range(_CLASSES_AT_ONCE):
            row = first + step
            score = _load_as(at, live & (row < n_classes), zero, float("-inf"))
            at += n_anchors
            better = (score > best) | (score != score)  # NaN wins, so that it is reported
            best, label = tl.where(better, score, best), tl.where(better, row, label)
            lowest = tl.where((score < lowest) & (row < n_classes), score, lowest)
        first += _CLASSES_AT_ONCE
    return best, label, lowest


@triton.jit
def _count(counts_ptr: tl.tensor, signs: tl.tuple, live: tl.tensor) -> None:
    """A block's count fits in nine bits, so one sum counts seven signs, and one atomic adds them all."""
    low, high = tl.zeros(live.shape, tl.int64), tl.zeros(live.shape, tl.int64)
    for sign in tl.static_range(_N_SIGNS):
        bit = (signs[sign] & live).to(tl.int64) << sign % 7 * 9
        low, high = (low + bit, high) if sign < 7 else (low, high + bit)
    lane = tl.arange(0, 16)
    counts = tl.where(lane < 7, tl.sum(low), tl.sum(high)) >> lane % 7 * 9 & 511
    tl.atomic_add(counts_ptr + lane, counts, (lane < _N_SIGNS) & (counts != 0), sem="relaxed")
