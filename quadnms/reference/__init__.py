"""The operations in plain shapely and NumPy: slow, short, and the definition of a right answer."""

from quadnms.reference._detectors.craft import postprocess_craft
from quadnms.reference._detectors.db import postprocess_db
from quadnms.reference._detectors.east import decode_rbox, postprocess_east
from quadnms.reference._detectors.targets import db_targets, east_targets
from quadnms.reference._detectors.yolo import (
    anchor_grid,
    decode_dfl,
    decode_ltrb,
    decode_obb,
    postprocess_yolo,
)
from quadnms.reference._fusion import fuse, soft_nms
from quadnms.reference._geometry import box_iou, iou_loss, quad_adjacency, quad_iou
from quadnms.reference._imaging import crop_quads, letterbox
from quadnms.reference._polygons import polygon_iou, polygon_nms
from quadnms.reference._suppression import box_nms, merge_from_adjacency, merge_quads, quad_nms

__all__ = [
    "anchor_grid",
    "box_iou",
    "box_nms",
    "crop_quads",
    "db_targets",
    "decode_dfl",
    "decode_ltrb",
    "decode_obb",
    "decode_rbox",
    "east_targets",
    "fuse",
    "iou_loss",
    "letterbox",
    "merge_from_adjacency",
    "merge_quads",
    "polygon_iou",
    "polygon_nms",
    "postprocess_craft",
    "postprocess_db",
    "postprocess_east",
    "postprocess_yolo",
    "quad_adjacency",
    "quad_iou",
    "quad_nms",
    "soft_nms",
]
