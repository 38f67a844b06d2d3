"""From a batch, on any device, to the fields of each image's page."""

import sys
from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any

import numpy as np

from quadnms._core.call import as_array, exact_dtype, is_tensor, to_numpy
from quadnms._page.columns import brief, check_class_names, strings
from quadnms._polygons import Polygons
from quadnms._results import Detections


def on_host(found: Any) -> Any:
    """`Detections` or `Polygons` as NumPy arrays, in one copy, so that the device is waited for once."""
    columns = {field.name: getattr(found, field.name) for field in fields(found)}
    tensors = {name: column for name, column in columns.items() if is_tensor(column)}
    if len(tensors) < len(columns) - 1 or found.scores.device.type == "mps":  # which has no float64
        return replace(found, **{name: to_numpy(tensor) for name, tensor in tensors.items()})
    joined = to_numpy(sys.modules["torch"].cat([tensor.reshape(-1).double() for tensor in tensors.values()]))
    for name, tensor in tensors.items():
        part, joined = np.split(joined, [tensor.numel()])
        dtype = exact_dtype(tensor) if tensor.is_floating_point() else "int64"
        columns[name] = part.astype(dtype).reshape(tensor.shape)
    return replace(found, **columns)


def split_batch(
    found: Any, names: Sequence[str] | None, image_sizes: Any, class_names: Sequence[str] | None
) -> list[dict[str, Any]]:
    """The arguments of `Page` for each image."""
    if not isinstance(found, (Detections, Polygons)):
        raise TypeError(f"found must be Detections or Polygons, got {type(found).__name__}: use Page(found)")
    found, n_images = on_host(found), found.n_images
    names = [""] * n_images if names is None else strings("names", names, n_images, "image")
    sizes: Any = [None] * n_images if image_sizes is None else to_numpy(as_array("image_sizes", image_sizes))
    if image_sizes is not None and sizes.shape in ((2,), (1, 2)):
        sizes = [sizes.reshape(2)] * n_images
    if np.ndim(sizes) == 0 or len(sizes) != n_images:
        raise ValueError(
            f"image_sizes must be one (height, width), or one for each of the {n_images} images, got "
            + brief(image_sizes)
        )
    known = None if class_names is None else check_class_names(class_names)
    has_classes = known is not None or found.class_ids.any()
    return [
        {
            "quads": image,
            "name": name,
            "image_size": size,
            "classes": _classes(image.class_ids, known) if has_classes else None,
        }
        for image, name, size in zip(found.per_image(), names, sizes, strict=True)
    ]


def result_fields(found: Any) -> dict[str, Any]:
    """What a page takes from one image's result. A detector of one class gives no classes."""
    if not isinstance(found, (Detections, Polygons)):
        return {"quads": found.quads, "scores": found.scores}
    found = on_host(found)
    classes = {"classes": _classes(found.class_ids, None)} if np.any(found.class_ids) else {}
    return {"quads": found._shapes(), "scores": found.scores, **classes}


def _classes(class_ids: np.ndarray, names: list[str] | None) -> list[str]:
    if names is None:
        return list(map(str, class_ids.tolist()))
    for number in class_ids[(class_ids < 0) | (class_ids >= len(names))][:1]:
        raise ValueError(f"class_names must name every class, got {len(names)} names and the class {number}")
    return [names[number] for number in class_ids.tolist()]
