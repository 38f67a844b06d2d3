"""The table of operations: each public name, and the function that yields its sample calls.

`quadnms check` runs all the samples on both back ends, and `warm` runs them in each dtype, so together they
must reach every kernel. The first is the usual call, which benchmarks and most torch tests use.
"""

import inspect
import pkgutil
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

from quadnms._geometry.gradients import overlap_gradient
from quadnms._samples import (
    compat,
    craft,
    curved,
    db,
    east,
    geometry,
    imaging,
    pages,
    polygons,
    suppression,
    tiles,
    yolo,
)
from quadnms._samples.sample import Sample, Size

Samples: TypeAlias = Callable[[Size], Iterator[Sample]]
#: Rows that only autograd calls.
BACKWARD_PASSES = {"overlap_gradient": overlap_gradient}


def padded(samples: Samples) -> Samples:
    """The same calls for a fixed-shape form. All but the first have so little capacity that most overflow."""

    def with_capacity(size: Size) -> Iterator[Sample]:
        for index, sample in enumerate(samples(size)):
            yield sample.with_options(capacity=3 if index else size.n_rows * size.n_images + 3)

    return with_capacity


SAMPLES: dict[str, Samples] = {
    "quad_iou": geometry.quad_iou,
    "box_iou": geometry.box_iou,
    "iou_loss": geometry.iou_loss,
    "overlap_gradient": geometry.overlap_gradient,
    "convert_boxes": geometry.convert_boxes,
    "order_corners": geometry.order_corners,
    "Transform.quads_to_source": geometry.mapped_quads,
    "Transform.quads_to_input": geometry.mapped_quads,
    "Transform.boxes_to_source": geometry.mapped_boxes,
    "Transform.boxes_to_input": geometry.mapped_boxes,
    "Transform.polygons_to_source": polygons.mapped_polygons,
    "Transform.polygons_to_input": polygons.mapped_polygons,
    "polygon_iou": polygons.polygon_iou,
    "polygon_nms": polygons.polygon_nms,
    "quad_adjacency": suppression.quad_adjacency,
    "merge_quads": suppression.merge_quads,
    "merge_from_adjacency": suppression.merge_from_adjacency,
    "quad_nms": suppression.quad_nms,
    "box_nms": suppression.box_nms,
    "soft_nms": suppression.soft_nms,
    "fuse": suppression.fuse,
    "decode_rbox": east.decode_rbox,
    "postprocess_east": east.postprocess_east,
    "anchor_grid": yolo.anchor_grid,
    "decode_ltrb": yolo.decode_ltrb,
    "decode_dfl": yolo.decode_dfl,
    "decode_obb": yolo.decode_obb,
    "postprocess_yolo": yolo.postprocess_yolo,
    "postprocess_db": db.postprocess_db,
    "postprocess_db_polygons": curved.postprocess_db_polygons,
    "postprocess_craft": craft.postprocess_craft,
    "db_targets": polygons.targets,
    "east_targets": polygons.targets,
    "letterbox": imaging.letterbox,
    "crop_quads": imaging.crop_quads,
    "crop_polygons": curved.crop_polygons,
    "tile_grid": tiles.tile_grid,
    "stitch_maps": tiles.stitch_maps,
    "merge_tiles": tiles.merge_tiles,
    "arrange": pages.arrange,
    "reading_order": pages.reading_order,
    "merge_lines": pages.ordered_words,
    "merge_blocks": pages.ordered_words,
    "text_angle": pages.text_angle,
    "evaluate": pages.evaluate,
    "fixed.merge_quads": padded(suppression.merge_quads),
    "fixed.quad_nms": padded(suppression.quad_nms),
    "fixed.box_nms": padded(suppression.box_nms),
    "fixed.postprocess_db": padded(db.postprocess_db),
    "fixed.postprocess_east": padded(east.postprocess_east),
    "fixed.postprocess_yolo": padded(yolo.postprocess_yolo),
    "compat.easyocr.getDetBoxes": craft.get_det_boxes,
    "compat.easyocr.group_text_box": craft.group_text_box,
    "compat.lanms.merge_quadrangle_n9": compat.merge_quadrangle_n9,
    "compat.nemotron.rrect_to_quads": compat.rrect_to_quads,
    "compat.nemotron.quad_non_maximal_suppression": compat.quad_non_maximal_suppression,
    "compat.nemotron.region_counts_to_indices": compat.region_counts_to_indices,
    "compat.onnx.non_max_suppression": compat.non_max_suppression,
}


def operation_named(name: str) -> Callable[..., Any]:
    """The function of a row, found as a user would find it."""
    return BACKWARD_PASSES.get(name) or pkgutil.resolve_name(f"quadnms.{name}")


def has_backends(function: Callable[..., Any]) -> bool:
    """Whether an operation has Triton kernels as well."""
    return "backend" in inspect.signature(function).parameters
