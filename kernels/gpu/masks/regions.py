"""From a result for each blob to the list of those that are kept, and what else the two detectors share."""

from typing import NamedTuple

import torch
import triton
import triton.language as tl

from quadnms._core.mask_contracts import Found
from quadnms.kernels.gpu.masks.blobs import Tables, count_blobs
from quadnms.kernels.gpu.runtime.launch import kernel, launch

#: A warp fits one blob after another. This many warps fill an H100, and each needs room for an outline.
_MOST_WARPS = 2112
#: Points of an outline that a warp takes at once.
POINTS = tl.constexpr(128)
#: How to launch the fitting. Fused arithmetic would round corners differently from the CPU.
FITTING = {"num_warps": 1, "maxnreg": 255, "enable_fp_fusion": False}
#: Each of these programs counts all that comes before its share, so there must not be many.
_GATHERERS, _BLOCK = 64, 128
_FLOATS = (torch.float16, torch.bfloat16, torch.float32, torch.float64)


class Staged(NamedTuple):
    """A row for each blob that there could be."""

    quads: torch.Tensor
    scores: torch.Tensor
    #: Its map's place in the batch, or -1 if it is dropped.
    planes: torch.Tensor
    #: How many are kept, and the first invalid pixel or -1.
    status: torch.Tensor


def as_floats(maps: torch.Tensor) -> torch.Tensor:
    """Kernels read any float dtype and any strides as they are."""
    return maps.resolve_neg() if maps.dtype in _FLOATS else maps.float()


def make_staged(device: torch.device, max_blobs: int, dtype: str) -> Staged:
    """The count starts at -1, like the invalid pixel, so that one fill sets both. `start_count` clears it."""
    quads = torch.empty((max_blobs, 4, 2), dtype=getattr(torch, dtype), device=device)
    planes = torch.empty(max_blobs, dtype=torch.int32, device=device)
    return Staged(quads, quads.new_empty(max_blobs), planes, torch.full((2,), -1, device=device))


def make_scratch(device: torch.device, n_points: int, n_pixels: int, max_blobs: int) -> torch.Tensor:
    """Room for an outline for each warp: as many as two points for each pixel allow."""
    n_warps = max(1, min(_MOST_WARPS, max_blobs, 2 * n_pixels // n_points))
    return torch.empty((n_warps, n_points), dtype=torch.int64, device=device)


def nothing_found(device: torch.device, dtype: str, capacity: int | None) -> Found:
    """The result for maps without pixels."""
    size = capacity or 0
    status = [0, -1] if capacity is None else torch.arange(0, -2, -1, device=device)
    quads, ids = (
        torch.zeros((size, 4, 2), dtype=getattr(torch, dtype), device=device),
        torch.full((size,), -1, device=device),
    )
    return Found(quads, quads.new_zeros(size), ids, ids.clone(), status)


def gather(staged: Staged, tables: Tables, width: int, n_classes: int, capacity: int | None) -> Found:
    """The kept regions in order, padded or cut to `capacity`. Without one, the status is read to the host."""
    status = staged.status.tolist() if capacity is None else staged.status
    size = status[0] if capacity is None else capacity
    out = (
        staged.quads.new_empty(size, 4, 2),
        staged.quads.new_empty(size),
        staged.status.new_empty(size),
        staged.status.new_empty(size),
    )
    if size:
        launch(
            _gather,
            _GATHERERS,
            tables.totals,
            staged,
            out,
            n_rows=tables.counts.numel(),
            width=width,
            n_classes=n_classes,
            size=size,
            BLOCK=_BLOCK,
        )
    return Found(*out, status)


@triton.jit
def load_pixels(at: tl.tensor, live: tl.tensor) -> tl.tensor:
    """Zeros where not `live`. Narrow floats become float32, in which thresholds are compared."""
    values = tl.load(at, live, 0)
    return values if values.dtype == tl.float64 else values.to(tl.float32)


@triton.jit
def start_count(status_ptr: tl.tensor) -> None:
    tl.store(status_ptr, 0, tl.program_id(0) == 0)


@triton.jit
def keep(staged: tl.tuple, blob: tl.tensor, x: tl.tensor, y: tl.tensor, score: tl.tensor) -> None:
    """Store a blob's result, with `x` and `y` for four corners. The caller stores its plane."""
    tl.store(staged.quads + blob.to(tl.int64) * 8 + 2 * tl.arange(0, 4), x)
    tl.store(staged.quads + blob.to(tl.int64) * 8 + 2 * tl.arange(0, 4) + 1, y)
    tl.store(staged.scores + blob, score)
    tl.atomic_add(staged.status, 1, sem="relaxed")


@kernel
def _gather(
    totals_ptr: tl.tensor,
    staged: tl.tuple,
    out: tl.tuple,
    n_rows: tl.int32,
    width: tl.int32,
    n_classes: tl.int32,
    size: tl.int64,
    BLOCK: tl.constexpr,
) -> None:
    n_blobs, lanes = count_blobs(totals_ptr, n_rows, width), tl.arange(0, BLOCK)
    share = tl.cdiv(n_blobs, tl.num_programs(0) * BLOCK) * BLOCK
    first = tl.program_id(0) * share
    if first < n_blobs:
        earlier = tl.zeros([8 * BLOCK], tl.int32)
        for start in range(0, first, 8 * BLOCK):
            others = start + tl.arange(0, 8 * BLOCK)
            earlier += (tl.load(staged.planes + others, others < first, -1) >= 0).to(tl.int32)
        count = tl.sum(earlier).to(tl.int64)
        for start in range(first, tl.minimum(first + share, n_blobs), BLOCK):
            blobs = (start + lanes).to(tl.int64)
            planes = tl.load(staged.planes + blobs, blobs < n_blobs, -1)
            places = count + tl.cumsum((planes >= 0).to(tl.int32), 0) - 1
            kept = (planes >= 0) & (places < size)
            quads = tl.load(staged.quads + blobs[:, None] * 8 + tl.arange(0, 8), kept[:, None])
            _store_rows(
                out,
                places,
                kept,
                quads,
                tl.load(staged.scores + blobs, kept),
                planes // n_classes,
                planes % n_classes,
            )
            count += tl.sum((planes >= 0).to(tl.int32))
    for start in range(tl.load(staged.status) + tl.program_id(0) * BLOCK, size, tl.num_programs(0) * BLOCK):
        _store_rows(out, start + lanes, start + lanes < size, 0, 0, -1, -1)


@triton.jit
def _store_rows(
    out: tl.tuple,
    rows: tl.tensor,
    live: tl.tensor,
    quads: tl.tensor,
    scores: tl.tensor,
    images: tl.tensor,
    classes: tl.tensor,
) -> None:
    tl.store(out[0] + rows[:, None] * 8 + tl.arange(0, 8), quads, live[:, None])
    tl.store(out[1] + rows, scores, live)
    tl.store(out[2] + rows, images, live)
    tl.store(out[3] + rows, classes, live)
