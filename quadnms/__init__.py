"""Turn a text detector's raw output into text regions, on the CPU or the GPU."""

from quadnms._letterbox import letterbox
from quadnms._results import Detections, Merged
from quadnms._settings import get_num_threads, get_output_limit, set_num_threads, set_output_limit
from quadnms._transform import Transform

__version__ = "0.1.0"

__all__ = [
    "Detections",
    "Merged",
    "Transform",
    "get_num_threads",
    "get_output_limit",
    "letterbox",
    "set_num_threads",
    "set_output_limit",
]
