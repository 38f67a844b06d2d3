"""One pass over a YOLO output: each cell's score and class, and the votes that `yolo_contracts` describes."""

from typing import NamedTuple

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

_N_SUSPICIONS = tl.constexpr(len(contract.SUSPICIONS))
_WRONG_ROWS = tl.constexpr(contract.WRONG_ROWS)
_VETO = tl.constexpr(contract.VETO)
_SLACK = tl.constexpr(contract.SLACK)
_MASKED = tl.constexpr(contract.MASKED)
_LARGEST_FRACTION = tl.constexpr(contract.LARGEST_FRACTION)
_LARGEST_CLASS_ID = tl.constexpr(contract.LARGEST_CLASS_ID)
_MANY_ROWS = tl.constexpr(contract.MANY_ROWS)
_INSIDE_OUT = tl.constexpr(contract.INSIDE_OUT)
_FAR_BEFORE = tl.constexpr(contract.FAR_BEFORE)
_FAINT = tl.constexpr(contract.FAINT)
_ALIKE = tl.constexpr(contract.ALIKE)

#: A `Status` of this many stages has, after its own two numbers, a tally for each suspicion, from -1.
STAGES_WITH_VOTES = 4


class Cells(NamedTuple):
    scores: torch.Tensor
    labels: torch.Tensor
    is_candidate: torch.Tensor


def score_cells(output: torch.Tensor, head: YoloHead, threshold: float, status: torch.Tensor) -> Cells:
    """Also add the votes to `status`."""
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
        corners=int(head.corners),
        normalized=int(head.normalized),
        row_vote=head.row_vote,
        may_hide_objectness=int(head.may_hide_objectness),
        may_lack_angle=int(head.may_lack_angle),
        may_hide_angle=int(head.may_hide_angle),
        threshold=threshold,
        VECTOR=width,
        BLOCK=_BLOCK,
        num_warps=_BLOCK // (32 * width),
        maxnreg=255 if dtype == torch.float64 else 128,  # the assembler would spill to use fewer
    )
    return cells


def read_suspicion(status: list[int], head: YoloHead) -> int:
    """`first_suspicion` on the host."""
    tallies = status[2:]
    tallies[contract.WRONG_ROWS] -= 0 if head.end_to_end else contract.MANY_ROWS - 1
    return next((suspicion for suspicion, tally in enumerate(tallies) if tally >= 0), -1)


@triton.jit
def first_suspicion(status_ptr: tl.tensor, end_to_end: tl.tensor) -> tl.tensor:
    """One that holds, or -1."""
    found = tl.full([], -1, tl.int32)
    for suspicion in tl.static_range(_N_SUSPICIONS):
        needed = tl.where((end_to_end == 0) & (suspicion == _WRONG_ROWS), _MANY_ROWS - 1, 0)
        found = tl.where((found < 0) & (tl.load(status_ptr + 2 + suspicion) >= needed), suspicion, found)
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
    corners: tl.int32,
    normalized: tl.int32,
    row_vote: tl.int32,
    may_hide_objectness: tl.int32,
    may_lack_angle: tl.int32,
    may_hide_angle: tl.int32,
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
    sixth = _load_as(at + 5 * n_anchors, live & ((end_to_end != 0) | (row_vote != 0)), zero)
    best, label, lowest, n_above = _scan_classes(
        at + (4 + objectness) * n_anchors, live, n_anchors, n_classes, fifth, zero
    )
    impossible = _is_impossible(best) | (_is_impossible(lowest) & (best == best))
    score = best
    if objectness != 0:
        impossible |= _is_impossible(fifth)
        score = tl.where((fifth < 0) | (best < 0), -1.0, fifth * best)  # padding must not multiply to 1
    candidate = live & ~(score < cutoff)
    if end_to_end != 0:
        candidate &= score != 0
        usable = (sixth >= 0) & (sixth <= _LARGEST_CLASS_ID)
        impossible |= (sixth > tl.floor(sixth)) | (candidate & ~usable & (sixth == sixth))
        score, label = tl.where(usable, score, float("nan")), tl.where(usable, sixth, 0.0).to(tl.int32)
    cell = image * n_anchors + anchor
    tl.store(scores_ptr + cell, score, live)
    tl.store(labels_ptr + cell, label, live)
    tl.store(flags_ptr + cell, candidate, live)

    box = (
        _load_as(at, live, zero),
        _load_as(at + n_anchors, live, zero),
        _load_as(at + 2 * n_anchors, live, zero),
        _load_as(at + 3 * n_anchors, live, zero),
    )
    tallies = status_ptr + 2  # in the order of `SUSPICIONS`
    _tally(tallies, live & impossible)
    _tally(tallies + 1, _unit_votes(box, candidate, corners, normalized))
    if corners != 0:
        _tally(tallies + 2, _centre_votes(box, fifth, candidate))
    if row_vote != 0:
        previous = tl.where(anchor > 0, _load_as(at + 4 * n_anchors - 1, live & (anchor > 0), zero), fifth)
        _tally(tallies + 2, _end_to_end_votes(box, fifth, previous, sixth, n_channels == 7, row_vote))
    if may_hide_objectness != 0:
        background = (fifth < _FAINT) & (best >= _FAINT) & (4 * n_above >= 3 * (n_classes - 1))
        _tally(tallies + 3, tl.where(background, 1, tl.where(live, -1, 0)))
    angle = _load_as(at + (n_channels - 1) * n_anchors, live & (may_lack_angle + may_hide_angle != 0), zero)
    if may_lack_angle != 0:
        alike = (best < _FAINT) & (angle > 0) & (angle <= _ALIKE * best)
        votes = tl.where(alike, 1, tl.where(best > 0, -1, 0))
        _tally(tallies + 4, tl.where((angle < 0) | (angle > 1), _VETO, votes))
    if may_hide_angle != 0:
        stands_out = (fifth < _FAINT) & (angle >= _FAINT) & (angle == best)
        _tally(tallies + 5, tl.where(stands_out, 1, tl.where(live, -1, 0)))


@triton.jit
def _load_as(at: tl.tensor, mask: tl.tensor, zero: tl.tensor, other: tl.constexpr = 0.0) -> tl.tensor:
    """Widen to the type of `zero`. Adding it stops comparisons in half precision, which ptxrun cannot run."""
    return tl.load(at, mask, other).to(zero.dtype) + zero


@triton.jit
def _scan_classes(
    at: tl.tensor,
    live: tl.tensor,
    n_anchors: tl.tensor,
    n_classes: tl.tensor,
    level: tl.tensor,
    zero: tl.tensor,
) -> tl.tuple:
    """The best score, its class, the lowest score, and how many lie above `level`."""
    best, lowest = tl.full(at.shape, float("-inf"), level.dtype), tl.full(at.shape, float("inf"), level.dtype)
    label, n_above = tl.zeros(at.shape, tl.int32), tl.zeros(at.shape, tl.int32)
    first = 0
    while first < n_classes:
        for step in tl.static_range(_CLASSES_AT_ONCE):
            row = first + step
            score = _load_as(at, live & (row < n_classes), zero, float("-inf"))
            at += n_anchors
            better = (score > best) | (score != score)  # NaN wins, so that it is reported
            best, label = tl.where(better, score, best), tl.where(better, row, label)
            lowest = tl.where((score < lowest) & (row < n_classes), score, lowest)
            n_above += (score > level).to(tl.int32)
        first += _CLASSES_AT_ONCE
    return best, label, lowest, n_above


@triton.jit
def _is_impossible(score: tl.tensor) -> tl.tensor:
    return (score > 1 + _SLACK) | ((score < -_SLACK) & (score != -1) & (score > _MASKED))


@triton.jit
def _tally(tally_ptr: tl.tensor, votes: tl.tensor) -> None:
    total = tl.sum(votes.to(tl.int64))
    tl.atomic_add(tally_ptr, total, total != 0, sem="relaxed")


@triton.jit
def _unit_votes(box: tl.tuple, candidate: tl.tensor, corners: tl.tensor, normalized: tl.tensor) -> tl.tensor:
    x, y, width, height = box
    far = (x > _LARGEST_FRACTION) | (y > _LARGEST_FRACTION)
    if corners != 0:
        far |= (width > _LARGEST_FRACTION) | (height > _LARGEST_FRACTION)
        width, height = width - x, height - y
    tiny = candidate & (width > 0) & (height > 0) & (width * height < 1)
    for_pixels = tl.where(candidate, tl.where(far, 1, -1), 0)
    return tl.where(normalized != 0, for_pixels, tl.where(far, _VETO, tiny.to(tl.int32)))


@triton.jit
def _centre_votes(box: tl.tuple, score: tl.tensor, candidate: tl.tensor) -> tl.tensor:
    x1, y1, x2, y2 = box
    centred = (x2 > 0) & (y2 > 0) & ((x2 < _FAR_BEFORE * x1) | (y2 < _FAR_BEFORE * y1))
    votes = tl.where(candidate, tl.where(centred, 1, -1), 0)
    return tl.where((score > 0) & ((x2 < 0) | (y2 < 0)), _VETO, votes)


@triton.jit
def _end_to_end_votes(
    box: tl.tuple,
    score: tl.tensor,
    previous_score: tl.tensor,
    class_id: tl.tensor,
    oriented: tl.tensor,
    row_vote: tl.tensor,
) -> tl.tensor:
    x1, y1, x2, y2 = box
    plain = tl.where(oriented, class_id >= 1, (x2 > x1) & (y2 > y1))
    votes = tl.where(score > 0, tl.where(plain, row_vote, tl.where(oriented, 1, _INSIDE_OUT)), 0)
    return tl.where((class_id > tl.floor(class_id)) | (oriented & (score > previous_score)), _VETO, votes)
