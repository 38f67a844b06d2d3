"""Reading an EAST-style pair of maps, whatever their layout."""

import math

from quadnms._core.call import Array, Call, as_array, exact_dtype, is_tensor
from quadnms._core.checks import check_choice, check_number
from quadnms._core.contracts import Head

#: A cell's origin, in cells, and the sign that makes the angle clockwise.
_CONVENTIONS = {"east": (0.0, -1.0), "nemotron": (0.5, 1.0)}
_LAYOUTS = ("channels_first", "channels_last")


def make_head(convention: str, stride: float, n_channels: int) -> Head:
    offset, turn = _CONVENTIONS[check_choice("convention", convention, _CONVENTIONS)]
    if n_channels == 8 and convention != "east":
        raise ValueError(
            f'geometry of 8 channels is a QUAD head and needs convention="east", got {convention!r}'
        )
    stride = check_number("stride", stride)
    if not 0 < stride < math.inf:
        raise ValueError(f"stride must be a positive number of pixels, got {stride:g}")
    return Head(stride, offset, turn)


def take_maps(call: Call, score: Array, geometry: Array, layout: str | None) -> tuple[Array, Array]:
    """Return contiguous (B, H, W) scores, and geometry as a (B, H, W, C) view of its own layout."""
    score, geometry = as_array("score", score), as_array("geometry", geometry)
    layout = _find_layout(tuple(score.shape), tuple(geometry.shape), layout)
    geometry = call.take(geometry if geometry.ndim == 4 else geometry[None], exact_dtype(geometry))
    if layout == "channels_first":
        geometry = (geometry.permute if is_tensor(geometry) else geometry.transpose)(0, 2, 3, 1)
    return call.take(score, exact_dtype(score)).reshape(geometry.shape[:3]), geometry


def _find_layout(score: tuple[int, ...], geometry: tuple[int, ...], layout: str | None) -> str:
    fitting = {}
    for name in _LAYOUTS if layout is None else [check_choice("layout", layout, _LAYOUTS)]:
        axis = len(geometry) - (3 if name == "channels_first" else 1)
        if len(geometry) in (3, 4) and geometry[axis] in (5, 8):
            cells = geometry[:axis] + geometry[axis + 1 :]
            batch = cells[0] if len(cells) == 3 else 1
            height, width = cells[-2:]
            forms = [(batch, height, width), (batch, 1, height, width), (batch, height, width, 1)]
            if score in forms or (batch == 1 and (1, *score) in forms):
                fitting[name] = score == (*geometry[:axis], 1, *geometry[axis + 1 :])
    if len(fitting) == 2:  # the place of the score's own channel axis may still tell
        fitting = {name: True for name, same_axis in fitting.items() if same_axis} or fitting
    if len(fitting) == 1:
        return next(iter(fitting))
    if fitting:
        raise ValueError(
            f"geometry of shape {geometry} could have its channels first or last: pass "
            'layout="channels_first" or layout="channels_last"'
        )
    raise ValueError(
        f"geometry must be ([B,] C, H, W) or ([B,] H, W, C) with C = 5 or 8, and score ([B,] H, W) with or "
        f"without a channel axis, got geometry {geometry} and score {score}"
        + (f" for layout={layout!r}" if layout else "")
    )
