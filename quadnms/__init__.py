"""Turn a text detector's raw output into text regions, on the CPU or the GPU."""

from quadnms._crops import Crops, crop_quads
from quadnms._db import postprocess_db
from quadnms._letterbox import letterbox
from quadnms._results import Detections, Merged
from quadnms._settings import get_num_threads, get_output_limit, set_num_threads, set_output_limit
from quadnms._transform import Transform

__version__ = "0.1.0"

__all__ = [
    "Crops",
    "Detections",
    "Merged",
    "Transform",
    "crop_quads",
    "get_num_threads",
    "get_output_limit",
    "letterbox",
    "postprocess_db",
    "set_num_threads",
    "set_output_limit",
]
