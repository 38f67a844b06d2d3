"""Turn a text detector's raw output into text regions, on the CPU or the GPU."""

import importlib
from types import ModuleType

from quadnms import _old_pickles, fixed, io  # noqa: F401
from quadnms._core.settings import (
    get_num_threads,
    get_output_limit,
    get_work_limit,
    set_num_threads,
    set_output_limit,
    set_work_limit,
)
from quadnms._detectors.anchors import anchor_grid, decode_dfl, decode_ltrb, decode_obb
from quadnms._detectors.craft import postprocess_craft
from quadnms._detectors.db import postprocess_db
from quadnms._detectors.db_polygons import postprocess_db_polygons
from quadnms._detectors.east import decode_rbox, postprocess_east
from quadnms._detectors.targets import DbTargets, EastTargets, db_targets, east_targets
from quadnms._detectors.yolo import postprocess_yolo
from quadnms._detectors.yolo_metadata import yolo_options
from quadnms._geometry.convert import convert_boxes
from quadnms._geometry.corners import order_corners
from quadnms._geometry.iou import box_iou, quad_iou
from quadnms._geometry.loss import iou_loss
from quadnms._geometry.polygon_iou import polygon_iou
from quadnms._imaging.crop_batches import crop_batches
from quadnms._imaging.crop_options import Crops
from quadnms._imaging.crops import crop_quads
from quadnms._imaging.draw import draw
from quadnms._imaging.letterbox import letterbox
from quadnms._imaging.polygon_crops import crop_polygons
from quadnms._imaging.tiles import tile_grid
from quadnms._imaging.tiles_merge import merge_tiles
from quadnms._imaging.tiles_stitch import stitch_maps
from quadnms._layout.arrange import arrange
from quadnms._layout.merging import merge_blocks, merge_lines
from quadnms._layout.reading_order import ReadingOrder, reading_order, text_angle
from quadnms._metrics.compare import Comparison, compare
from quadnms._metrics.evaluate import Evaluation, evaluate
from quadnms._page.page import Page
from quadnms._page.parts import Blocks, Cells, Table
from quadnms._polygons import Polygons
from quadnms._results import Detections, Merged
from quadnms._suppression.adjacency import quad_adjacency
from quadnms._suppression.fusion import fuse
from quadnms._suppression.merge import merge_from_adjacency, merge_quads
from quadnms._suppression.nms import box_nms, quad_nms
from quadnms._suppression.polygon_nms import polygon_nms
from quadnms._suppression.soft_nms import soft_nms
from quadnms._transform import Transform
from quadnms._warm import warm

__version__ = "0.3.0"

__all__ = [
    "Blocks",
    "Cells",
    "Comparison",
    "Crops",
    "DbTargets",
    "Detections",
    "EastTargets",
    "Evaluation",
    "Merged",
    "Page",
    "Polygons",
    "ReadingOrder",
    "Table",
    "Transform",
    "anchor_grid",
    "arrange",
    "box_iou",
    "box_nms",
    "compare",
    "convert_boxes",
    "crop_batches",
    "crop_polygons",
    "crop_quads",
    "db_targets",
    "decode_dfl",
    "decode_ltrb",
    "decode_obb",
    "decode_rbox",
    "draw",
    "east_targets",
    "evaluate",
    "fixed",
    "fuse",
    "get_num_threads",
    "get_output_limit",
    "get_work_limit",
    "io",
    "iou_loss",
    "letterbox",
    "merge_blocks",
    "merge_from_adjacency",
    "merge_lines",
    "merge_quads",
    "merge_tiles",
    "order_corners",
    "polygon_iou",
    "polygon_nms",
    "postprocess_craft",
    "postprocess_db",
    "postprocess_db_polygons",
    "postprocess_east",
    "postprocess_yolo",
    "quad_adjacency",
    "quad_iou",
    "quad_nms",
    "reading_order",
    "set_num_threads",
    "set_output_limit",
    "set_work_limit",
    "soft_nms",
    "stitch_maps",
    "text_angle",
    "tile_grid",
    "warm",
    "yolo_options",
]


def __getattr__(name: str) -> ModuleType:
    """Load these packages when they are first used: the reference imports shapely."""
    if name in ("compat", "integrations", "reference"):
        return importlib.import_module(f"quadnms.{name}")
    raise AttributeError(f"module 'quadnms' has no attribute {name!r}")
