"""What Dynamo traces in place of an operation: pack the arguments, call the operator, build the result."""

from typing import Any

import numpy as np
import torch

from quadnms._results import Detections
from quadnms._torch.operators import OPERATORS
from quadnms._transform import Transform

_GEOMETRY_OPTIONS = ("stride", "center", "stretch", "upscale")


def trace(name: str, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
    operator = OPERATORS[name]
    if len(arguments) > len(operator.positional):
        raise TypeError(f"{name}() takes only {', '.join(operator.positional)} by position")
    given = dict(zip(operator.positional, arguments))  # noqa: B905
    for key, value in options.items():
        if key in given or key not in operator.kinds:
            raise TypeError(f"{name}() got an unexpected or repeated argument {key!r}")
        given[key] = value
    given = {**operator.list_defaults, **given}

    packed: dict[str, Any] = {
        key: None if value is None else operator.kinds[key].pack(value) for key, value in given.items()
    }
    arrays = [key for key in packed if operator.kinds[key].schema == "Tensor" and packed[key] is not None]
    values = [packed[key] for key in arrays] + packed.get("images", [])
    devices = [value.device for value in values if isinstance(value, torch.Tensor)]
    for key in arrays:
        packed[key] = _as_tensor(packed[key], devices)
    if name == "letterbox":
        packed["images"] = [_as_tensor(image, devices) for image in packed["images"]]
        transform = _plan(packed["images"], given)
        packed["plan"] = operator.kinds["plan"].pack(transform)

    leading = [packed.pop(key) for key in operator.positional[: len(arguments)]]
    outputs = operator.call(*leading, **packed)
    if not devices:
        outputs = [output.numpy() for output in outputs]

    if name == "letterbox":
        if given.get("out") is None:
            return outputs[0], transform
        given["out"][...] = outputs[0]
        return given["out"], transform
    if operator.result is Detections:
        maps, batch_ndim = (given["geometry"], 4) if "geometry" in given else (given["output"], 3)
        maps = _as_tensor(maps, devices)
        quads, scores, image_ids, class_ids = outputs
        return Detections(
            quads, scores, image_ids, class_ids, maps.shape[0] if maps.ndim == batch_ndim else 1
        )
    if len(outputs) == 1:
        return outputs[0]
    return tuple(outputs) if name == "anchor_grid" else operator.result(*outputs)


def _as_tensor(value: Any, devices: list[torch.device]) -> torch.Tensor:
    """As in eager mode, no gradient flows, and lists go to the tensors' device while NumPy arrays do not."""
    if isinstance(value, torch.Tensor):
        return value.detach()
    if isinstance(value, np.ndarray):
        return torch.from_numpy(value)
    return torch.from_numpy(np.asarray(value)).to(devices[0] if devices else "cpu")


def _plan(stacks: list[torch.Tensor], given: dict[str, Any]) -> Transform:
    sizes = []
    for stack in stacks:
        sizes += [tuple(stack.shape[1:3])] * stack.shape[0] if stack.ndim == 4 else [tuple(stack.shape[:2])]
    options = {key: given[key] for key in _GEOMETRY_OPTIONS if key in given}
    return Transform.for_letterbox(sizes, given["size"], **options)
