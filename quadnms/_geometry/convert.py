"""Conversions between quads, upright boxes and rotated boxes.

They are a few array operations, which NumPy and torch spell alike: `xp` is either module. Inside, each
coordinate is a row of N float64 values, so that every operation runs over contiguous memory.
"""

import math
from typing import Any

import numpy as np

from quadnms._core.call import Array, Call, is_tensor, result_dtype
from quadnms._core.checks import check_choice
from quadnms._core.coercion import boxes_of, quads_of
from quadnms._core.inputs import as_boxes, as_quads
from quadnms._geometry.box_formats import BOX_FORMATS
from quadnms._geometry.overlap import with_same_gradient
from quadnms._torch import compilable
from quadnms._torch.shapes import Outputs, one_for_each_row

#: One unit of each library's angle, in clockwise radians.
_ANGLE_UNITS = {
    "opencv": math.pi / 180,
    "torchvision": -math.pi / 180,
    "detectron2": -math.pi / 180,
    "mmcv": 1.0,
    "ultralytics": 1.0,
}
_FORMATS = ("quad", *BOX_FORMATS, *_ANGLE_UNITS)


def _outputs(given: Any) -> Outputs:
    shape = (4, 2) if given.to_fmt == "quad" else (4,) if given.to_fmt in BOX_FORMATS else (5,)
    return one_for_each_row(given.boxes, *shape)


@compilable(_outputs, differentiable=True)
def convert_boxes(boxes: Array, from_fmt: str, to_fmt: str) -> Array:
    """Convert between quads, upright boxes and rotated boxes.

    A shape that `to_fmt` cannot hold becomes the one of least area around it. A rectangle's first corner is
    its own top-left and the width runs clockwise from there, so rectangles round-trip with their reading
    direction, and an angle found from a quad lies within half a turn either way. CUDA tensors stay on their
    device, and the call never waits for it. A tensor's gradient is passed on.

    Parameters
    ----------
    boxes : (N, 4, 2) or (N, 8) quads, (N, 4) upright boxes or (N, 5) rotated boxes
    from_fmt, to_fmt : str
        "quad"; an upright format, "xyxy", "xywh" or "cxcywh"; or cx, cy, w, h and an angle as in "opencv"
        (degrees, clockwise), "torchvision" or "detectron2" (degrees, counter-clockwise), "mmcv" or
        "ultralytics" (radians, clockwise). Clockwise is as seen on screen.

    Returns
    -------
    (N, 4, 2), (N, 4) or (N, 5). A row with a value that is not finite becomes all NaN.

    Examples
    --------
    >>> convert_boxes([[0, 0, 8, 2]], "xyxy", "quad").tolist()
    [[[0.0, 0.0], [8.0, 0.0], [8.0, 2.0], [0.0, 2.0]]]
    >>> convert_boxes([[2, 0, 2, 8, 0, 8, 0, 0]], "quad", "opencv").tolist()
    [[1.0, 4.0, 8.0, 2.0, 90.0]]
    """
    check_choice("from_fmt", from_fmt, _FORMATS)
    check_choice("to_fmt", to_fmt, _FORMATS)
    given = with_same_gradient(quads_of(boxes) if from_fmt == "quad" else boxes_of(boxes, from_fmt), boxes)
    if from_fmt == "quad":
        boxes = as_quads("boxes", given).reshape(-1, 8)
    else:
        boxes = as_boxes("boxes", given, 4 if from_fmt in BOX_FORMATS else 5)
    if is_tensor(boxes):
        import torch

        values = given.reshape(boxes.shape) if is_tensor(given) else boxes  # the checks detach it
        if boxes.device.type not in ("cpu", "cuda"):  # other devices may lack float64
            values = values.cpu()
        converted = _converted(torch, values.T.double().contiguous(), from_fmt, to_fmt)
        return converted.to(getattr(torch, result_dtype(boxes))).to(boxes.device)
    call = Call("cpu")
    with np.errstate(all="ignore"):
        return call.give(_converted(np, call.take(boxes.T, "float64"), from_fmt, to_fmt), result_dtype(boxes))


def _converted(xp: Any, values: Array, from_fmt: str, to_fmt: str) -> Array:
    converted = xp.stack(list(_convert(xp, values, from_fmt, to_fmt)), 1)
    converted = xp.where(xp.isfinite(values).all(0)[:, None], converted, math.nan)
    return converted.reshape(-1, 4, 2) if to_fmt == "quad" else converted


def _convert(xp: Any, values: Array, from_fmt: str, to_fmt: str) -> Any:
    if from_fmt == to_fmt:
        return values
    if from_fmt in BOX_FORMATS:
        return _from_upright(xp, values, from_fmt, to_fmt)
    if from_fmt in _ANGLE_UNITS:
        if to_fmt in _ANGLE_UNITS:
            return *values[:4], values[4] * (_ANGLE_UNITS[from_fmt] / _ANGLE_UNITS[to_fmt]) + 0.0
        values = _corners(xp, values, _ANGLE_UNITS[from_fmt])
    if to_fmt == "quad":
        return values
    x, y = values[0::2], values[1::2]
    if to_fmt in BOX_FORMATS:
        return _from_upright(xp, (xp.amin(x, 0), xp.amin(y, 0), xp.amax(x, 0), xp.amax(y, 0)), "xyxy", to_fmt)
    *rectangle, angle = _smallest_rectangle(xp, x, y)
    return *rectangle, angle / _ANGLE_UNITS[to_fmt] + 0.0  # never -0.0


def _from_upright(xp: Any, values: Any, from_fmt: str, to_fmt: str) -> Any:
    """Whatever both formats hold is passed on untouched."""
    if from_fmt == "xyxy":
        left, top, right, bottom = values
        width, height = right - left, bottom - top
    else:
        left, top, width, height = values
        if from_fmt == "cxcywh":
            left, top = left - width / 2, top - height / 2
        right, bottom = left + width, top + height
    if to_fmt == "quad":
        return left, top, right, top, right, bottom, left, bottom
    if to_fmt in ("xyxy", "xywh"):
        return (left, top, right, bottom) if to_fmt == "xyxy" else (left, top, width, height)
    centred = values if from_fmt == "cxcywh" else (left + width / 2, top + height / 2, width, height)
    return centred if to_fmt == "cxcywh" else (*centred, xp.zeros_like(left))


def _corners(xp: Any, rotated: Array, unit: float) -> Array:
    x, y, width, height, angle = rotated
    cos, sin = xp.cos(angle * unit) / 2, xp.sin(angle * unit) / 2
    x0, y0 = height * sin - width * cos, -height * cos - width * sin  # from the centre to the top-left
    x1, y1 = height * sin + width * cos, -height * cos + width * sin
    return xp.stack([x + x0, y + y0, x + x1, y + y1, x - x0, y - y0, x - x1, y - y1])


def _smallest_rectangle(xp: Any, x: Array, y: Array) -> tuple[Array, ...]:
    """Return cx, cy, w, h and clockwise radians for (4, N) corners."""
    origin_x, origin_y = x[0], y[0]
    x, y = x - origin_x, y - origin_y
    # A side of that rectangle lies along the hull, and so through two corners: try all six pairs.
    dx, dy = (xp.stack([v[1], v[2] - v[3], v[3], v[2] - v[1], v[2], v[3] - v[1]]) for v in (x, y))
    dx = xp.where((dx == 0) & (dy == 0), 1.0, dx)  # before the division, whose gradient would be NaN
    length = xp.hypot(dx, dy)
    dx, dy = dx / length, dy / length
    _, widths, _, heights = _extents(xp, x[:, None], y[:, None], dx, dy)
    areas = widths * heights
    # A triangle's sides tie exactly. Take the first, whatever the device's rounding.
    least = areas <= xp.amin(areas, 0) * (1 + 1e-9)
    first = least & (least.cumsum(0) == 1)
    cos, sin = (dx * first).sum(0), (dy * first).sum(0)

    # Of the rectangle's four directions, take the one nearest to the quad's own.
    winding = xp.where(x[2] * (y[3] - y[1]) < y[2] * (x[3] - x[1]), -1.0, 1.0)
    heading_x = x[2] + y[2] + winding * (x[1] - x[3] + y[3] - y[1])
    heading_y = y[2] - x[2] + winding * (y[1] - y[3] + x[1] - x[3])
    along, across = heading_x * cos + heading_y * sin, heading_y * cos - heading_x * sin
    turned = abs(across) > abs(along)
    sign = xp.where(xp.where(turned, across, along) < 0, -1.0, 1.0)
    cos, sin = sign * xp.where(turned, -sin, cos), sign * xp.where(turned, cos, sin)

    along, width, across, height = _extents(xp, x, y, cos, sin)
    centre_x, centre_y = origin_x + along * cos - across * sin, origin_y + along * sin + across * cos
    return centre_x, centre_y, width, height, xp.arctan2(sin + 0.0, cos)


def _extents(xp: Any, x: Array, y: Array, cos: Array, sin: Array) -> list[Array]:
    """The middle and the length of the corners' span along a direction, then across it."""
    found = []
    for positions in (x * cos + y * sin, y * cos - x * sin):
        low, high = xp.amin(positions, 0), xp.amax(positions, 0)
        found += [(low + high) / 2, high - low]
    return found
