"""Turn a text detector's raw output into text regions, on the CPU or the GPU."""

from quadnms._results import Detections, Merged
from quadnms._settings import get_num_threads, get_output_limit, set_num_threads, set_output_limit

__version__ = "0.1.0"

__all__ = [
    "Detections",
    "Merged",
    "get_num_threads",
    "get_output_limit",
    "set_num_threads",
    "set_output_limit",
]
