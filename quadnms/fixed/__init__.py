"""Fixed-shape forms that never wait for the device, for CUDA graphs and `torch.compile`.

Each takes a `capacity`, and returns that many rows of which the first `count` are real. Nothing that depends
on the data can raise without a wait, so such faults are flags in the result: check `overflow` and `invalid`.
"""

from quadnms.fixed._db import postprocess_db
from quadnms.fixed._east import postprocess_east
from quadnms.fixed._merge import merge_quads
from quadnms.fixed._nms import box_nms, quad_nms
from quadnms.fixed._results import PaddedDetections, PaddedIndices, PaddedMerged
from quadnms.fixed._yolo import postprocess_yolo

__all__ = [
    "PaddedDetections",
    "PaddedIndices",
    "PaddedMerged",
    "box_nms",
    "merge_quads",
    "postprocess_db",
    "postprocess_east",
    "postprocess_yolo",
    "quad_nms",
]
