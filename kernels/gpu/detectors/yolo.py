"""From an exported YOLO output to detections, as on the CPU. `output` may be float16 or bfloat16."""

import torch
import triton.language as tl

from quadnms._core.contracts import Rules
from quadnms.kernels.gpu.detectors.anchors import image_block, vector_width
from quadnms.kernels.gpu.geometry.quads import any_lane, cos_sin, load_wide, store_corners
from quadnms.kernels.gpu.primitives.compact import Status, compact, place_of
from quadnms.kernels.gpu.runtime.launch import as_float64, block_indices, ceil_div, kernel, launch
from quadnms.kernels.gpu.suppression.nms import nms_padded

_BLOCK = 256
#: Class rows that a thread asks for at once, to hide the memory's latency.
_CLASSES_AT_ONCE = tl.constexpr(8)

Columns = tuple[torch.Tensor, torch.Tensor, torch.Tensor, torch.Tensor]


def detect(
    output: torch.Tensor, oriented: bool, agnostic: bool, rules: Rules
) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor, torch.Tensor, int]:
    """It waits for the device twice: for the number of candidates, and for the number of results."""
    columns, status, _ = _detect(output, oriented, agnostic, rules, None, None)
    return *columns, status.invalid()


def detect_padded(
    output: torch.Tensor, oriented: bool, agnostic: bool, rules: Rules, capacity: int, room: int
) -> tuple[torch.Tensor, ...]:
    """The same without a wait."""
    columns, status, selection = _detect(output, oriented, agnostic, rules, capacity, room)
    return *columns, status.tensor, selection.tensor


def _detect(
    output: torch.Tensor,
    oriented: bool,
    agnostic: bool,
    rules: Rules,
    capacity: int | None,
    room: int | None,
) -> tuple[Columns, Status, Status]:
    """Also return the status of the results, and that of the candidates."""
    n_images, n_channels, n_anchors = output.shape
    best, labels, flags = _score_cells(output, oriented, rules.score_threshold)
    selection, status = Status(output.device), Status(output.device)
    totals = selection.count(flags)
    size = selection.size(room)
    shapes = best.new_empty((size, 4, 2) if oriented else (size, 4))
    scores = best.new_empty(size) if room is None else best.new_full((size,), -torch.inf)
    groups, cells = totals.new_empty(size), totals.new_empty(size)
    launch(
        _write_candidates,
        ceil_div(len(best), _BLOCK),
        *(output, best, labels, totals, shapes, scores, groups, cells),
        *(size, len(best), n_channels, n_anchors, output.stride(0), int(agnostic), oriented, _BLOCK),
        num_warps=8,
    )

    kept, suppression = nms_padded(shapes, scores, groups, rules, size)
    images = torch.empty_like(kept)
    arguments = images, kept, cells, suppression, status.tensor, size, n_images, n_anchors
    launch(_find_images, ceil_div(size, _BLOCK), *arguments, _BLOCK)
    if n_images > 1:
        images, order = images.sort(stable=True)
        kept = kept[order]
    flags = kept >= 0
    if rules.max_output and rules.max_output < size:  # too many if the row that far back is of the same image
        flags[rules.max_output :] &= images[rules.max_output :] != images[: -rules.max_output]
    kept = compact(kept, flags, status, capacity)

    n_rows = len(kept)
    out = (
        shapes.new_empty(n_rows, 4, 2),
        scores.new_empty(n_rows),
        kept.new_empty(n_rows),
        kept.new_empty(n_rows),
    )
    sources = kept, shapes, scores, cells, labels, n_rows, n_anchors
    launch(_gather, ceil_div(n_rows, _BLOCK), *out, *sources, oriented, _BLOCK)
    return out, status, selection


def _score_cells(
    output: torch.Tensor, oriented: bool, threshold: float
) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """For each cell: its best score, that class, and whether it is a candidate."""
    n_images, n_channels, n_anchors = output.shape
    dtype = torch.float64 if output.dtype == torch.float64 else torch.float32
    best, labels, flags = (
        output.new_empty(n_images * n_anchors, dtype=kind) for kind in (dtype, torch.int32, torch.int8)
    )
    width = vector_width(n_anchors, output.stride(0), output.storage_offset())
    launch(
        _best_classes,
        n_images * ceil_div(n_anchors, _BLOCK),
        *(
            output,
            best,
            labels,
            flags,
            n_channels - 4 - oriented,
            n_anchors // width,
            output.stride(0) // width,
        ),
        *(threshold, width, _BLOCK),
        num_warps=_BLOCK // (32 * width),
    )
    return best, labels, flags


@kernel
def _best_classes(
    output_ptr: tl.tensor,
    best_ptr: tl.tensor,
    labels_ptr: tl.tensor,
    flags_ptr: tl.tensor,
    n_classes: tl.int32,
    n_vectors: tl.int64,
    image_step: tl.int64,
    threshold: tl.float64,
    VECTOR: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    n_anchors = n_vectors * VECTOR
    image, anchor = image_block(n_anchors, BLOCK)
    live = anchor < n_anchors
    scores = output_ptr + image * image_step * VECTOR + 4 * n_anchors + anchor
    best, label = tl.full([BLOCK], float("-inf"), best_ptr.dtype.element_ty), tl.zeros([BLOCK], tl.int32)
    first = 0
    while first < n_classes:
        for step in tl.static_range(_CLASSES_AT_ONCE):
            row = first + step
            score = tl.load(scores, live & (row < n_classes), float("-inf")).to(best.dtype)
            scores += n_anchors
            better = (score > best) | (score != score)  # NaN wins, so that it is reported
            best, label = tl.where(better, score, best), tl.where(better, row, label)
        first += _CLASSES_AT_ONCE
    cell = image * n_anchors + anchor
    tl.store(best_ptr + cell, best, live)
    tl.store(labels_ptr + cell, label, live)
    tl.store(flags_ptr + cell, ~(best < as_float64(threshold).to(best.dtype)), live)


@kernel
def _write_candidates(
    output_ptr: tl.tensor,
    best_ptr: tl.tensor,
    labels_ptr: tl.tensor,
    totals_ptr: tl.tensor,
    shapes_ptr: tl.tensor,
    scores_ptr: tl.tensor,
    groups_ptr: tl.tensor,
    cells_ptr: tl.tensor,
    size: tl.int64,
    n_cells: tl.int64,
    n_channels: tl.int64,
    n_anchors: tl.int64,
    image_step: tl.int64,
    agnostic: tl.int32,
    ORIENTED: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """Corners are computed in float64, so that they round as on the CPU."""
    cell = block_indices(BLOCK)
    row, placed = place_of(totals_ptr, cell, cell < n_cells, size)
    if any_lane(placed):
        image = cell // n_anchors
        at = output_ptr + image * image_step + cell % n_anchors
        x, y = load_wide(at, placed), load_wide(at + n_anchors, placed)
        dx, dy = 0.5 * load_wide(at + 2 * n_anchors, placed), 0.5 * load_wide(at + 3 * n_anchors, placed)
        if ORIENTED:
            cos, sin = cos_sin(load_wide(at + (n_channels - 1) * n_anchors, placed))
            left_x, left_y, right_x, right_y = x - dx * cos, y - dx * sin, x + dx * cos, y + dx * sin
            xs = left_x + dy * sin, right_x + dy * sin, right_x - dy * sin, left_x - dy * sin
            ys = left_y - dy * cos, right_y - dy * cos, right_y + dy * cos, left_y + dy * cos
            store_corners(shapes_ptr, row, xs, ys, placed)
        else:
            box = x - dx, y - dy, x + dx, y + dy
            for side in tl.static_range(4):
                tl.store(shapes_ptr + 4 * row + side, box[side], placed)
        label = tl.load(labels_ptr + cell, placed & (agnostic == 0), 0)
        tl.store(groups_ptr + row, image * n_channels + label, placed)
        tl.store(scores_ptr + row, tl.load(best_ptr + cell, placed), placed)
        tl.store(cells_ptr + row, cell, placed)


@kernel
def _find_images(
    images_ptr: tl.tensor,
    kept_ptr: tl.tensor,
    cells_ptr: tl.tensor,
    suppression_ptr: tl.tensor,
    status_ptr: tl.tensor,
    size: tl.int64,
    n_images: tl.int64,
    n_anchors: tl.int64,
    BLOCK: tl.constexpr,
) -> None:
    """Write each kept row's image, with padding after the last. Pass on the invalid row, as its cell."""
    index = block_indices(BLOCK)
    row = tl.load(kept_ptr + index, index < size, -1)
    image = tl.load(cells_ptr + row, row >= 0, 0) // n_anchors
    tl.store(images_ptr + index, tl.where(row >= 0, image, n_images), index < size)
    if tl.program_id(0) == 0:
        invalid = tl.load(suppression_ptr + 1)
        tl.store(status_ptr + 1, tl.load(cells_ptr + invalid, invalid >= 0, -1))


@kernel
def _gather(
    quads_ptr: tl.tensor,
    out_scores_ptr: tl.tensor,
    image_ids_ptr: tl.tensor,
    class_ids_ptr: tl.tensor,
    kept_ptr: tl.tensor,
    shapes_ptr: tl.tensor,
    scores_ptr: tl.tensor,
    cells_ptr: tl.tensor,
    labels_ptr: tl.tensor,
    size: tl.int64,
    n_anchors: tl.int64,
    ORIENTED: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    index = block_indices(BLOCK)
    live = index < size
    row = tl.load(kept_ptr + index, live, -1)
    real = row >= 0
    place = tl.arange(0, 8)[None, :]
    if ORIENTED:
        source = 8 * row[:, None] + place
    else:  # x1, y1, x2, y1, x2, y2, x1, y2
        source = 4 * row[:, None] + tl.where(place % 2 == 0, (place + 2) // 4 % 2 * 2, 1 + place // 4 * 2)
    tl.store(
        quads_ptr + 8 * index[:, None] + place, tl.load(shapes_ptr + source, real[:, None], 0), live[:, None]
    )
    tl.store(out_scores_ptr + index, tl.load(scores_ptr + row, real, 0), live)
    cell = tl.load(cells_ptr + row, real, 0)
    tl.store(image_ids_ptr + index, tl.where(real, cell // tl.maximum(n_anchors, 1), -1), live)
    tl.store(class_ids_ptr + index, tl.load(labels_ptr + cell, real, -1), live)
