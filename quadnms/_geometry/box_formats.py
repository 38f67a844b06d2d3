"""The three ways to write an upright box."""

import numpy as np

from quadnms._core.call import Array, Call
from quadnms._core.checks import check_choice

BOX_FORMATS = ("xyxy", "xywh", "cxcywh")


def as_xyxy(call: Call, boxes: Array, fmt: str) -> Array:
    """Write (N, 4) boxes as x1, y1, x2, y2. Sums are in float64, which keeps far small boxes exact."""
    if check_choice("fmt", fmt, BOX_FORMATS) == "xyxy":
        return boxes
    boxes = call.take(boxes, "float64")
    corners = boxes * 1.0
    with np.errstate(invalid="ignore", over="ignore"):  # the kernels report such rows
        if fmt == "cxcywh":
            corners[:, :2] -= 0.5 * boxes[:, 2:]
        corners[:, 2:] += corners[:, :2]
    return corners
