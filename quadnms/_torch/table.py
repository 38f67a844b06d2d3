"""What each operation returns, told from its arguments' shapes alone.

Each function takes the arguments as attributes, and lists a shape and a dtype for every array of the result.
They check only what they need: the operation itself checks the rest when the graph runs, as in eager mode.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import torch

from quadnms._core.images import check_pixel_dtype
from quadnms._geometry.box_formats import BOX_FORMATS

Outputs: TypeAlias = list[tuple[tuple[Any, ...], torch.dtype]]

_FLAGS: Outputs = [((), torch.int64), ((), torch.bool), ((), torch.bool)]


def _unknown() -> Any:
    """A size that depends on the data."""
    return torch.library.get_ctx().new_dynamic_size()


def _real(*arrays: torch.Tensor | None) -> torch.dtype:
    wide = any(array is not None and array.dtype == torch.float64 for array in arrays)
    return torch.float64 if wide else torch.float32


def _rows(array: torch.Tensor) -> Any:
    return array.shape[0] if array.ndim else 0


def _capacity(call: Any) -> Any:
    return torch.sym_max(call.capacity, 1)


def _regions(count: Any, source: torch.Tensor) -> Outputs:
    """Quads, scores and two columns of integers, as in `Detections` and `Merged`."""
    return [((count, 4, 2), _real(source)), ((count,), _real(source)), *[((count,), torch.int64)] * 2]


def _merged(count: Any, call: Any) -> Outputs:
    return [*_regions(count, call.quads), ((_rows(call.quads),), torch.int64)]


def _overlap(call: Any) -> Outputs:
    return [((_rows(call.a),) if call.aligned else (_rows(call.a), _rows(call.b)), _real(call.a, call.b))]


def _shapes(source: torch.Tensor, *row: int) -> Outputs:
    return [((_rows(source), *row), _real(source))]


def _converted(call: Any) -> Outputs:
    row = (4, 2) if call.to_fmt == "quad" else (4,) if call.to_fmt in BOX_FORMATS else (5,)
    return _shapes(call.boxes, *row)


def _pixel_dtype(name: str | None) -> torch.dtype:
    return getattr(torch, check_pixel_dtype(name or "float32"))


def _letterbox(call: Any) -> Outputs:
    if call.out is not None:
        return [(tuple(call.out.shape), call.out.dtype)]
    return [((len(call.plan), 3, *call.plan.input_size), _pixel_dtype(call.dtype))]


def _crops(call: Any) -> Outputs:
    count = _rows(call.quads)
    width = call.min_width if call.max_width == call.min_width else _unknown()
    shape = (count, 3, torch.sym_max(call.height, 1), width)
    return [(shape, _pixel_dtype(call.dtype)), ((count,), torch.int64), ((count,), torch.bool)]


def _anchors(call: Any) -> Outputs:
    height, width = call.size if isinstance(call.size, list) else (call.size, call.size)
    strides = call.strides if isinstance(call.strides, (tuple, list)) else [call.strides]
    steps = [max(int(stride), 1) for stride in strides]
    count = sum((height + step - 1) // step * ((width + step - 1) // step) for step in steps)
    return [((count, 2), _real(call.like)), ((count,), _real(call.like))]


def _decoded(sides: torch.Tensor, *, quads: bool = False) -> Outputs:
    batch, anchors = sides.shape[:-2], sides.shape[-1:]
    return [((*batch, *anchors, 4, 2) if quads else (*batch, 4, *anchors), _real(sides))]


class Row(NamedTuple):
    outputs: Callable[[Any], Outputs]
    #: Whether the Triton back end waits for the device, which keeps the operator out of CUDA graphs.
    waits: bool = False


TABLE = {
    "quad_iou": Row(_overlap),
    "box_iou": Row(_overlap),
    "quad_adjacency": Row(lambda call: [((_unknown(), 2), torch.int64)], waits=True),
    "merge_quads": Row(lambda call: _merged(_unknown(), call), waits=True),
    "merge_from_adjacency": Row(lambda call: _merged(_unknown(), call), waits=True),
    "quad_nms": Row(lambda call: [((_unknown(),), torch.int64)], waits=True),
    "box_nms": Row(lambda call: [((_unknown(),), torch.int64)], waits=True),
    "decode_rbox": Row(lambda call: _regions(_unknown(), call.geometry), waits=True),
    "postprocess_east": Row(lambda call: _regions(_unknown(), call.geometry), waits=True),
    "letterbox": Row(_letterbox),
    "Transform.quads_to_source": Row(lambda call: _shapes(call.quads, 4, 2)),
    "Transform.quads_to_input": Row(lambda call: _shapes(call.quads, 4, 2)),
    "Transform.boxes_to_source": Row(lambda call: _shapes(call.boxes, 4)),
    "Transform.boxes_to_input": Row(lambda call: _shapes(call.boxes, 4)),
    "crop_quads": Row(_crops, waits=True),
    "postprocess_yolo": Row(lambda call: _regions(_unknown(), call.output), waits=True),
    "anchor_grid": Row(_anchors),
    "decode_ltrb": Row(lambda call: _decoded(call.distances)),
    "decode_dfl": Row(lambda call: _decoded(call.logits)),
    "decode_obb": Row(lambda call: _decoded(call.distances, quads=True)),
    "convert_boxes": Row(_converted),
    "fixed.merge_quads": Row(lambda call: _merged(_capacity(call), call) + _FLAGS),
    "fixed.quad_nms": Row(lambda call: [((_capacity(call),), torch.int64), *_FLAGS]),
    "fixed.box_nms": Row(lambda call: [((_capacity(call),), torch.int64), *_FLAGS]),
    "fixed.postprocess_east": Row(lambda call: _regions(_capacity(call), call.geometry) + _FLAGS),
    "fixed.postprocess_yolo": Row(lambda call: _regions(_capacity(call), call.output) + _FLAGS),
}
