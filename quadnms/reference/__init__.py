"""The operations in plain shapely and NumPy: slow, short, and the definition of a right answer."""

from quadnms.reference._db import postprocess_db
from quadnms.reference._east import decode_rbox, postprocess_east
from quadnms.reference._images import crop_quads, letterbox
from quadnms.reference._overlap import box_iou, quad_adjacency, quad_iou
from quadnms.reference._regions import box_nms, merge_from_adjacency, merge_quads, quad_nms
from quadnms.reference._yolo import anchor_grid, decode_dfl, decode_ltrb, decode_obb, postprocess_yolo

__all__ = [
    "anchor_grid",
    "box_iou",
    "box_nms",
    "crop_quads",
    "decode_dfl",
    "decode_ltrb",
    "decode_obb",
    "decode_rbox",
    "letterbox",
    "merge_from_adjacency",
    "merge_quads",
    "postprocess_db",
    "postprocess_east",
    "postprocess_yolo",
    "quad_adjacency",
    "quad_iou",
    "quad_nms",
]
