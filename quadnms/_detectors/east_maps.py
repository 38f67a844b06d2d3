"""Reading an EAST-style pair of maps, whatever their layout."""

import functools
import math

from quadnms._core.call import Array, Call, as_array, dtype_name, exact_dtype, is_tensor
from quadnms._core.checks import check_choice, check_number
from quadnms._core.contracts import MOST_ROWS, EastMaps, Head
from quadnms._suppression.candidates import score_cutoff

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


def take_maps(
    call: Call,
    score: Array,
    geometry: Array,
    *,
    convention: str,
    stride: float,
    score_threshold: float | None,
    layout: str | None,
    keep_float16: bool = False,
) -> EastMaps:
    """Check and convert the maps, and the options that say how to read them.

    `keep_float16` is for the CPU kernels, which read it as it is. NumPy would compare at that precision."""
    score, geometry = as_array("score", score), as_array("geometry", geometry)
    sizes = tuple(geometry.shape)
    if layout is not None:
        check_choice("layout", layout, _LAYOUTS)
    channels_last = _find_layout(tuple(score.shape), sizes, layout) == "channels_last"
    n_images = sizes[0] if len(sizes) == 4 else 1
    height, width, n_channels = sizes[-3:] if channels_last else (*sizes[-2:], sizes[-3])
    head, threshold = make_head(convention, stride, n_channels), score_cutoff(score_threshold, score)
    if n_images * height * width > MOST_ROWS and (score >= threshold).sum() > MOST_ROWS:
        raise ValueError(f"one call takes at most {MOST_ROWS:,} cells that reach score_threshold")
    shape = n_images, height, width, n_channels
    score, geometry = _take(call, score, keep_float16), _take(call, geometry, keep_float16)
    return EastMaps(score, geometry, shape, channels_last, head, threshold)


def _take(call: Call, array: Array, keep_float16: bool) -> Array:
    """The Triton kernel reads a network's 16-bit floats as they are."""
    if call.triton and is_tensor(array) and dtype_name(array) in ("float16", "bfloat16"):
        return array.contiguous()
    if keep_float16 and not call.triton and dtype_name(array) == "float16":
        return call.take(array, "float16")
    return call.take(array, exact_dtype(array))


@functools.lru_cache(64)
def _find_layout(score: tuple[int, ...], geometry: tuple[int, ...], layout: str | None) -> str:
    fitting = {}
    for name in _LAYOUTS if layout is None else [layout]:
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
