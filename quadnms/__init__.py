"""Turn a text detector's raw output into text regions, on the CPU or the GPU."""

import importlib
from types import ModuleType

from quadnms import fixed, io
from quadnms._adjacency import quad_adjacency
from quadnms._compare import Comparison, compare
from quadnms._convert import convert_boxes
from quadnms._corners import order_corners
from quadnms._crops import Crops, crop_quads
from quadnms._db import postprocess_db
from quadnms._draw import draw
from quadnms._east import decode_rbox, postprocess_east
from quadnms._evaluate import Evaluation, evaluate
from quadnms._heads import anchor_grid, decode_dfl, decode_ltrb, decode_obb
from quadnms._iou import box_iou, quad_iou
from quadnms._letterbox import letterbox
from quadnms._merge import merge_from_adjacency, merge_quads
from quadnms._merge_lines import merge_lines
from quadnms._nms import box_nms, quad_nms
from quadnms._reading_order import ReadingOrder, reading_order
from quadnms._results import Detections, Merged
from quadnms._settings import get_num_threads, get_output_limit, set_num_threads, set_output_limit
from quadnms._transform import Transform
from quadnms._yolo import postprocess_yolo

__version__ = "0.1.0"

__all__ = [
    "Comparison",
    "Crops",
    "Detections",
    "Evaluation",
    "Merged",
    "ReadingOrder",
    "Transform",
    "anchor_grid",
    "box_iou",
    "box_nms",
    "compare",
    "convert_boxes",
    "crop_quads",
    "decode_dfl",
    "decode_ltrb",
    "decode_obb",
    "decode_rbox",
    "draw",
    "evaluate",
    "fixed",
    "get_num_threads",
    "get_output_limit",
    "io",
    "letterbox",
    "merge_from_adjacency",
    "merge_lines",
    "merge_quads",
    "order_corners",
    "postprocess_db",
    "postprocess_east",
    "postprocess_yolo",
    "quad_adjacency",
    "quad_iou",
    "quad_nms",
    "reading_order",
    "set_num_threads",
    "set_output_limit",
]


def __getattr__(name: str) -> ModuleType:
    """Load `quadnms.reference` when it is first used: it imports shapely."""
    if name in ("compat", "reference"):
        return importlib.import_module(f"quadnms.{name}")
    raise AttributeError(f"module 'quadnms' has no attribute {name!r}")
