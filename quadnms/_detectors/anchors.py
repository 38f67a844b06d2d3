"""Anchor-free detection heads: their grid of anchors, and from their distances to boxes and quads."""

import math
from collections.abc import Sequence
from typing import Any

from quadnms._core.call import Array, Call, as_array, dtype_name, is_tensor, result_dtype, to_numpy
from quadnms._core.checks import check_flag, check_integer, check_number
from quadnms._core.images import check_side, check_size
from quadnms._core.inputs import as_boxes, as_column
from quadnms._core.settings import check_output_size
from quadnms._torch import compilable
from quadnms._torch.shapes import Outputs

#: The Triton kernel unrolls its loop over the bins. Published heads have 8, 16, 17 or 33.
_MOST_BINS = 64


def _grid_outputs(given: Any) -> Outputs:
    height, width = given.size if isinstance(given.size, list) else (given.size, given.size)
    strides = given.strides if isinstance(given.strides, (tuple, list)) else [given.strides]
    steps = [max(int(stride), 1) for stride in strides]
    count = sum((height + step - 1) // step * ((width + step - 1) // step) for step in steps)
    dtype = "float32" if given.like is None else result_dtype(given.like)
    return [((count, 2), dtype), ((count,), dtype)]


def _box_outputs(sides: Array) -> Outputs:
    return [((*sides.shape[:-2], 4, *sides.shape[-1:]), result_dtype(sides))]


def _quad_outputs(sides: Array) -> Outputs:
    return [((*sides.shape[:-2], *sides.shape[-1:], 4, 2), result_dtype(sides))]


@compilable(_grid_outputs)
def anchor_grid(
    size: int | tuple[int, int],
    strides: Sequence[int] = (8, 16, 32),
    *,
    offset: float = 0.5,
    like: Array = None,
    backend: str = "auto",
) -> tuple[Array, Array]:
    """List the anchors of a head: level after level, and row by row within each.

    Parameters
    ----------
    size : int or (height, width) of the network's input. A level has size / stride cells, rounded up.
    strides : each level's pixels for a cell
        They set the results' length, so a CUDA tensor, such as an Ultralytics model's `stride`, has to be
        read, which waits for the device. Keep its `tolist()`: with numbers, the call never waits.
    offset : where in its cell an anchor lies
    like : an array, such as the head's output, whose kind and device the results take. By default, NumPy.

    Returns
    -------
    anchors : (A, 2) as x, y in cells
    strides : (A,)

    Examples
    --------
    >>> anchors, strides = anchor_grid((8, 16), (8, 16))
    >>> anchors.tolist(), strides.tolist()
    ([[0.5, 0.5], [1.5, 0.5], [0.5, 0.5]], [8.0, 8.0, 16.0])
    """
    call = Call(backend, like=like)
    height, width = check_size("size", size)
    levels = [(-(-height // stride), -(-width // stride), stride) for stride in _read_strides(strides)]
    dtype = "float32" if like is None else result_dtype(as_array("like", like))
    n_anchors = sum(n_rows * n_columns for n_rows, n_columns, _ in levels)
    check_output_size(f"{n_anchors:,} anchors", n_anchors * (24 if dtype == "float64" else 12))
    offset = check_number("offset", offset, 0, 1)
    anchors, per_anchor = call.kernels("detectors.anchors").anchor_grid(levels, offset, dtype, call.device)
    return call.give(anchors), call.give(per_anchor)


@compilable(lambda given: _box_outputs(given.distances))
def decode_ltrb(distances: Array, anchors: Array, strides: Array, *, backend: str = "auto") -> Array:
    """Turn each anchor's distances to the four sides of its box into a centre and a size in pixels.

    Parameters
    ----------
    distances : ([B,] 4, A) to the left, top, right and bottom, in cells
    anchors, strides : (A, 2) in cells and (A,), as from `anchor_grid`
    backend : "auto", "cpu" or "triton", which is one launch and never waits for the device

    Returns
    -------
    ([B,] 4, A) as cx, cy, w, h. Values are not checked: NaN stays NaN.

    Examples
    --------
    >>> decode_ltrb([[[1], [1], [3], [1]]], [[0.5, 0.5]], [8]).tolist()
    [[[12.0], [4.0], [32.0], [16.0]]]
    """
    call = Call(backend, distances=distances, anchors=anchors, strides=strides)
    return _decode(call, "distances", distances, anchors, strides, channels=(4,))


@compilable(lambda given: _box_outputs(given.logits))
def decode_dfl(
    logits: Array, anchors: Array, strides: Array, *, bins: int = 16, backend: str = "auto"
) -> Array:
    """Do what `decode_ltrb` does, from a head trained with distribution focal loss (DFL).

    `logits` is ([B,] 4 × bins, A), one side's bins after another. A side's distance is the mean of 0, 1, 2...
    weighted by the softmax of its bins.

    Examples
    --------
    >>> decode_dfl([[[0.0]] * 64], [[0.5, 0.5]], [8]).tolist()
    [[[4.0], [4.0], [120.0], [120.0]]]
    """
    call = Call(backend, logits=logits, anchors=anchors, strides=strides)
    return _decode(call, "logits", logits, anchors, strides, channels=(4 * _check_bins(bins),))


@compilable(lambda given: _quad_outputs(given.distances))
def decode_obb(
    distances: Array,
    angles: Array,
    anchors: Array,
    strides: Array,
    *,
    bins: int = 16,
    angle_logits: bool = False,
    backend: str = "auto",
) -> Array:
    """Turn an oriented (OBB) head into a quad for each anchor.

    Parameters
    ----------
    distances : ([B,] 4, A) as for `decode_ltrb`, or ([B,] 4 × bins, A) logits as for `decode_dfl`
        They are measured along the box's own axes.
    angles : ([B,] A) or ([B,] 1, A), in clockwise radians
    anchors, strides : as for `decode_ltrb`
    angle_logits : bool
        `angles` is the raw output of a YOLOv8 or YOLO11 head, which stands for (sigmoid - 1/4) × π.

    Returns
    -------
    ([B,] A, 4, 2) in pixels: each box's own top-left, top-right, bottom-right and bottom-left.

    Examples
    --------
    >>> decode_obb([[1], [1], [3], [1]], [0], [[0.5, 0.5]], [8]).tolist()
    [[[-4.0, -4.0], [28.0, -4.0], [28.0, 12.0], [-4.0, 12.0]]]
    """
    call = Call(backend, distances=distances, angles=angles, anchors=anchors, strides=strides)
    channels = (4, 4 * _check_bins(bins))
    angles, angle_logits = as_array("angles", angles), check_flag("angle_logits", angle_logits)
    return _decode(
        call,
        "distances",
        distances,
        anchors,
        strides,
        channels=channels,
        angles=angles,
        angle_logits=angle_logits,
    )


def take_channels(call: Call, array: Array) -> Array:
    """Give kernels (B, C, A) with each image contiguous, so that a slice of a head's channels is not copied.

    Triton kernels read half precision as it is.
    """
    dtype = result_dtype(array)
    if call.triton and is_tensor(array):
        dtype = dtype_name(array) if dtype_name(array) in ("float16", "bfloat16") else dtype
        usable = len(array) and array[0].is_contiguous()
    else:
        array = to_numpy(array)
        usable = not call.triton and len(array) and array.dtype.isnative and array[0].flags.carray
    return array if usable and dtype_name(array) == dtype else call.take(array, dtype)


def _read_strides(strides: Array) -> list[int]:
    strides = as_array("strides", strides)
    if is_tensor(strides) and strides.is_cuda:
        import torch

        if torch.cuda.is_current_stream_capturing():
            raise ValueError(
                "strides is a CUDA tensor, which cannot be read while a CUDA graph is captured: "
                "take strides.tolist() beforehand, and pass that"
            )
    # Ultralytics keeps a model's strides as floats.
    listed = to_numpy(strides).reshape(-1).tolist()
    return [check_side("strides", int(value) if value % 1 == 0 else value) for value in listed]


def _check_bins(bins: int) -> int:
    if check_integer("bins", bins, 2) > _MOST_BINS:
        raise ValueError(f"bins must be at most {_MOST_BINS}, got {bins}")
    return int(bins)


def _decode(
    call: Call,
    name: str,
    sides: Array,
    anchors: Array,
    strides: Array,
    *,
    channels: tuple[int, ...],
    angles: Array = None,
    angle_logits: bool = False,
) -> Array:
    sides = as_array(name, sides)
    if sides.ndim not in (2, 3) or sides.shape[-2] not in channels:
        expected = " or ".join(f"([B,] {count}, A)" for count in channels)
        raise ValueError(f"{name} must have shape {expected}, got {tuple(sides.shape)}")
    *batch, _, n_anchors = sides.shape
    anchors, dtype = as_boxes("anchors", anchors, 2), result_dtype(sides)
    if anchors.shape[0] != n_anchors:
        raise ValueError(
            f"anchors must have shape ({n_anchors}, 2) to fit {name}, got {tuple(anchors.shape)}"
        )
    strides = as_array("strides", strides)
    if (shape := strides.shape) != (n_anchors,):
        is_vector = shape in ((n_anchors, 1), (1, n_anchors))
        strides = as_column("strides", strides.reshape(n_anchors) if is_vector else strides, n_anchors)
    grid = call.take(anchors, dtype), call.take(strides, dtype)
    sides = take_channels(call, sides if batch else sides[None])
    if angles is None:
        decoded = call.kernels("detectors.anchors").decode_boxes(sides, *grid)
    else:
        shapes = (*batch, n_anchors), (*batch, 1, n_anchors)
        if angles.shape not in shapes:
            raise ValueError(f"angles must have shape {shapes[0]} or {shapes[1]}, got {tuple(angles.shape)}")
        angles = angles.reshape(math.prod(batch), 1, n_anchors)
        if dtype_name(angles) != dtype_name(sides):
            angles = call.take(angles, dtype)
        decoded = call.kernels("detectors.anchors").decode_quads(
            sides, take_channels(call, angles), angle_logits, *grid
        )
    return call.give(decoded if batch else decoded[0])
