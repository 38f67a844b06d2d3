"""From an exported YOLO output to detections, as on the CPU. `output` may be float16 or bfloat16."""

from typing import NamedTuple

import torch
import triton
import triton.language as tl

from quadnms._core.contracts import Rules
from quadnms._core.yolo_contracts import YoloHead
from quadnms.kernels.gpu.detectors.yolo_scores import (
    STAGES_WITH_SIGNS,
    Cells,
    first_fault,
    read_fault,
    score_cells,
)
from quadnms.kernels.gpu.geometry.quads import any_lane, cos_sin, load_wide, store_corners
from quadnms.kernels.gpu.primitives.compact import Status, compact, place_of
from quadnms.kernels.gpu.runtime.launch import block_indices, ceil_div, kernel, launch
from quadnms.kernels.gpu.suppression.nms import nms_padded

_BLOCK = 256

#: Quads, scores, image ids and class ids.
Columns = tuple[torch.Tensor, torch.Tensor, torch.Tensor, torch.Tensor]


class _Candidates(NamedTuple):
    shapes: torch.Tensor
    scores: torch.Tensor
    groups: torch.Tensor
    cells: torch.Tensor


def detect(output: torch.Tensor, head: YoloHead, agnostic: bool, rules: Rules) -> tuple[Columns, int, int]:
    """It waits for the device twice: for the number of candidates, and for the number of results."""
    columns, status, selection = _detect(output, head, agnostic, rules, capacity=None, max_candidates=None)
    return columns, status.invalid(), read_fault(selection.read(), head)


def detect_padded(
    output: torch.Tensor, head: YoloHead, agnostic: bool, rules: Rules, capacity: int, max_candidates: int
) -> tuple[Columns, torch.Tensor, torch.Tensor]:
    """The same without a wait."""
    columns, status, selection = _detect(output, head, agnostic, rules, capacity, max_candidates)
    return columns, status.tensor, selection.tensor[:2]


def _detect(
    output: torch.Tensor,
    head: YoloHead,
    agnostic: bool,
    rules: Rules,
    capacity: int | None,
    max_candidates: int | None,
) -> tuple[Columns, Status, Status]:
    """Also return the status of the results, and that of the candidates."""
    selection, status = Status(output.device, STAGES_WITH_SIGNS), Status(output.device)
    cells = score_cells(output, head, rules.score_threshold, selection.tensor)
    found = _candidates(output, head, cells, agnostic, selection, max_candidates)
    kept = compact(*_suppress(output, found, rules, status), status, capacity)

    n_rows = len(kept)
    quads, scores = found.shapes.new_empty(n_rows, 4, 2), found.scores.new_empty(n_rows)
    image_ids, class_ids = torch.empty_like(kept), torch.empty_like(kept)
    launch(
        _gather,
        ceil_div(n_rows, _BLOCK),
        quads,
        out_scores_ptr=scores,
        image_ids_ptr=image_ids,
        class_ids_ptr=class_ids,
        kept_ptr=kept,
        shapes_ptr=found.shapes,
        scores_ptr=found.scores,
        cells_ptr=found.cells,
        labels_ptr=cells.labels,
        size=n_rows,
        n_anchors=output.shape[2],
        ORIENTED=head.oriented,
        BLOCK=_BLOCK,
    )
    return (quads, scores, image_ids, class_ids), status, selection


def _candidates(
    output: torch.Tensor,
    head: YoloHead,
    cells: Cells,
    agnostic: bool,
    selection: Status,
    max_candidates: int | None,
) -> _Candidates:
    """In the order of the cells, padded with scores of -inf. If a fault holds, there are none."""
    totals = selection.count(cells.is_candidate)
    size = selection.size(max_candidates)
    if max_candidates is None:
        size = size if read_fault(selection.read(), head) < 0 else 0
        scores = cells.scores.new_empty(size)
    else:
        scores = cells.scores.new_full((size,), -torch.inf)
    shapes = scores.new_empty((size, 4, 2) if head.oriented else (size, 4))
    found = _Candidates(shapes, scores, groups=totals.new_empty(size), cells=totals.new_empty(size))
    launch(
        _write_candidates,
        ceil_div(len(totals), _BLOCK),
        output,
        best_ptr=cells.scores,
        labels_ptr=cells.labels,
        totals_ptr=totals,
        selection_ptr=selection.tensor,
        shapes_ptr=found.shapes,
        scores_ptr=found.scores,
        groups_ptr=found.groups,
        cells_ptr=found.cells,
        size=size,
        n_cells=len(totals),
        n_channels=output.shape[1],
        n_anchors=output.shape[2],
        image_step=output.stride(0),
        width=head.size[0],
        height=head.size[1],
        corners=int(head.corners),
        in_cells=int(head.in_cells),
        checked=head.checked,
        least_rows=head.least_rows,
        agnostic=int(agnostic),
        ORIENTED=head.oriented,
        BLOCK=_BLOCK,
        num_warps=8,
    )
    return found


def _suppress(
    output: torch.Tensor, found: _Candidates, rules: Rules, status: Status
) -> tuple[torch.Tensor, torch.Tensor]:
    """Return rows of `found` by image and score, and which of them are results."""
    size, limit = len(found.scores), rules.max_output
    kept, suppression = nms_padded(found.shapes, found.scores, found.groups, rules, size)
    images = torch.empty_like(kept)
    launch(
        _find_images,
        ceil_div(size, _BLOCK),
        images,
        kept_ptr=kept,
        cells_ptr=found.cells,
        suppression_ptr=suppression,
        status_ptr=status.tensor,
        size=size,
        n_images=len(output),
        n_anchors=output.shape[2],
        BLOCK=_BLOCK,
    )
    if len(output) > 1:
        images, order = images.sort(stable=True)
        kept = kept[order]
    flags = kept >= 0
    if limit and limit < size:  # too many if the row that far back is of the same image
        flags[limit:] &= images[limit:] != images[:-limit]
    return kept, flags


@kernel
def _write_candidates(
    output_ptr: tl.tensor,
    best_ptr: tl.tensor,
    labels_ptr: tl.tensor,
    totals_ptr: tl.tensor,
    selection_ptr: tl.tensor,
    shapes_ptr: tl.tensor,
    scores_ptr: tl.tensor,
    groups_ptr: tl.tensor,
    cells_ptr: tl.tensor,
    size: tl.int64,
    n_cells: tl.int64,
    n_channels: tl.int64,
    n_anchors: tl.int64,
    image_step: tl.int64,
    width: tl.int32,
    height: tl.int32,
    corners: tl.int32,
    in_cells: tl.int32,
    checked: tl.int32,
    least_rows: tl.int32,
    agnostic: tl.int32,
    ORIENTED: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """Corners are computed in float64, so that they round as on the CPU."""
    cell = block_indices(BLOCK)
    row, placed = place_of(totals_ptr, cell, cell < n_cells, size)
    fault = first_fault(selection_ptr, checked, least_rows)
    if (fault >= 0) & (tl.program_id(0) == 0):
        tl.store(selection_ptr, 0)
        tl.store(selection_ptr + 1, fault)
    if any_lane(placed) & (fault < 0):
        image = cell // n_anchors
        at = output_ptr + image * image_step + cell % n_anchors
        x, y = load_wide(at, placed), load_wide(at + n_anchors, placed)
        third, fourth = load_wide(at + 2 * n_anchors, placed), load_wide(at + 3 * n_anchors, placed)
        if in_cells != 0:
            column, line, stride = _cell_of((cell % n_anchors).to(tl.int32), width, height)
            x, y = stride * (x + column), stride * (y + line)
            third, fourth = stride * tl.exp(third), stride * tl.exp(fourth)
        else:
            x, y, third, fourth = width * x, height * y, width * third, height * fourth
        dx, dy = 0.5 * third, 0.5 * fourth
        if ORIENTED:
            cos, sin = cos_sin(load_wide(at + (n_channels - 1) * n_anchors, placed))
            left_x, left_y, right_x, right_y = x - dx * cos, y - dx * sin, x + dx * cos, y + dx * sin
            xs = left_x + dy * sin, right_x + dy * sin, right_x - dy * sin, left_x - dy * sin
            ys = left_y - dy * cos, right_y - dy * cos, right_y + dy * cos, left_y + dy * cos
            store_corners(shapes_ptr, row, xs, ys, placed)
        else:
            as_given, from_centre = (x, y, third, fourth), (x - dx, y - dy, x + dx, y + dy)
            for side in tl.static_range(4):
                value = tl.where(corners != 0, as_given[side], from_centre[side])
                tl.store(shapes_ptr + 4 * row + side, value, placed)
        label = tl.load(labels_ptr + cell, placed & (agnostic == 0), 0)
        tl.store(groups_ptr + row, image * n_channels + label, placed)
        tl.store(scores_ptr + row, tl.load(best_ptr + cell, placed), placed)
        tl.store(cells_ptr + row, cell, placed)


@triton.jit
def _cell_of(anchor: tl.tensor, width: tl.tensor, height: tl.tensor) -> tl.tuple:
    """Its column, row and stride, on levels of stride 8 to 64."""
    stride = tl.full(anchor.shape, 8, tl.int32)
    for level in tl.static_range(3):
        n_cells = tl.cdiv(width, 8 << level) * tl.cdiv(height, 8 << level)
        later = (stride == 8 << level) & (anchor >= n_cells)
        anchor, stride = tl.where(later, anchor - n_cells, anchor), tl.where(later, 2 * stride, stride)
    n_columns = (width + stride - 1) // stride
    return anchor % n_columns, anchor // n_columns, stride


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
