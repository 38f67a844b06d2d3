"""What Dynamo traces in place of an operation: pack the arguments, call the operator, build the result."""

from typing import Any

import numpy as np
import torch

from quadnms._core.coercion import boxes_of
from quadnms._core.regions import Regions, own_groups, own_scores, require_one_image
from quadnms._torch import wants_gradient
from quadnms._torch.operators import OPERATORS, Given, Operator


def trace(name: str, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
    operator = OPERATORS[name]
    if len(arguments) > len(operator.positional):
        raise TypeError(f"{name}() takes only {', '.join(operator.positional)} by position")
    passed = dict(zip(operator.positional, arguments))  # noqa: B905
    for key, value in options.items():
        if key in passed or key not in operator.defaults:
            raise TypeError(f"{name}() got an unexpected or repeated argument {key!r}")
        passed[key] = value
    passed = {**operator.list_defaults, **passed, **_columns(name, operator, passed)}

    packed, tensors, devices = _pack(operator, passed)
    if operator.body is not None and any(wants_gradient(passed[key]) for key in tensors):
        attached = {key: passed[key] for key in tensors if isinstance(passed[key], torch.Tensor)}
        return operator.body(**{**passed, **tensors, **attached})
    given = Given({**operator.defaults, **passed, **tensors})
    for key, derive in operator.derived.items():
        setattr(given, key, derive(given))
        packed[key] = operator.kinds[key].pack(getattr(given, key))

    leading = [packed.pop(key) for key in operator.positional[: len(arguments)]]
    outputs = operator.call(*leading, **packed)
    if not devices:
        outputs = [output.numpy() for output in outputs]
    if passed.get("out") is not None:
        passed["out"][...] = outputs[0]
        outputs = [passed["out"], *outputs[1:]]
    return operator.result(given, outputs)


def _columns(name: str, operator: Operator, passed: dict[str, Any]) -> dict[str, Any]:
    """The arrays that the operation would take from the results among its arguments."""
    columns = {}
    for key, regions in passed.items():
        if not isinstance(regions, Regions):
            continue
        fmt = passed.get("from_fmt", passed.get("fmt", "xyxy"))
        columns[key] = boxes_of(regions, fmt) if "box" in name and fmt != "quad" else regions.quads
        for column, own in (("scores", own_scores), ("groups", own_groups)):
            if column in operator.defaults:
                columns[column] = own(regions, passed.get(column))
        if "self" in passed:
            columns["image_ids"] = passed["self"]._own_ids(regions, passed.get("image_ids"))
        if "image" in passed and getattr(regions, "n_images", 1) > 1:
            require_one_image(regions)
    return columns


def _pack(operator: Operator, passed: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any], list[Any]]:
    """Return the operator's arguments, those of them that are tensors, and the caller's tensors' devices."""
    packed: dict[str, Any] = {
        key: None if value is None else operator.kinds[key].pack(value) for key, value in passed.items()
    }
    present = [key for key in packed if packed[key] is not None]
    singles = [key for key in present if operator.kinds[key].schema == "Tensor"]
    lists = [key for key in present if operator.kinds[key].schema == "Tensor[]"]
    arrays = [packed[key] for key in singles] + [item for key in lists for item in packed[key]]
    devices = [array.device for array in arrays if isinstance(array, torch.Tensor)]
    tensors: dict[str, Any] = {key: _as_tensor(packed[key], devices) for key in singles}
    for key in lists:
        tensors[key] = [_as_tensor(item, devices) for item in packed[key]]
    return {**packed, **tensors}, tensors, devices


def _as_tensor(value: Any, devices: list[torch.device]) -> torch.Tensor:
    """An operator has no gradient. As in eager mode, lists go to the tensors' device, and arrays do not."""
    if isinstance(value, torch.Tensor):
        return value.detach()
    if isinstance(value, np.ndarray):
        return torch.from_numpy(value)
    return torch.from_numpy(np.asarray(value)).to(devices[0] if devices else "cpu")
