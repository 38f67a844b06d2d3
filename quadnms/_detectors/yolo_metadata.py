"""An export's kind, from the metadata that it was saved with."""

import ast
import contextlib
from collections.abc import Mapping
from typing import Any


def yolo_options(metadata: Mapping[str, Any]) -> dict[str, Any]:
    """The options of `postprocess_yolo` that an export's metadata states.

    Ultralytics and YOLOv5 write it into an ONNX file, and ONNX Runtime gives it as
    `session.get_modelmeta().custom_metadata_map`. Values may be that text, or parsed as from `metadata.yaml`.
    What it does not record is left out, such as the fractions of a TFLite export.

    Examples
    --------
    >>> yolo_options({"task": "obb", "names": "{0: 'word'}", "end2end": "False"})
    {'task': 'obb', 'n_classes': 1}
    """
    if not isinstance(metadata, Mapping):
        raise TypeError(
            f"metadata must be a mapping, like custom_metadata_map, got {type(metadata).__name__}"
        )
    names, arguments = _read(metadata, "names", (dict, list)), _read(metadata, "args", dict) or {}
    options = {"task": metadata.get("task"), "n_classes": len(names or ())}
    options["objectness"] = metadata.keys() == {"stride", "names"}  # all that YOLOv5 writes
    options["end_to_end"] = bool(_read(metadata, "end2end", bool) or arguments.get("nms"))
    if metadata.get("head") == "RTDETRDecoder":
        size = None if arguments.get("dynamic") else _read(metadata, "imgsz", (list, tuple))
        options |= {"end_to_end": True, "box_format": "cxcywh", "normalized": True}
        options["input_size"] = size and tuple(size)
    return {name: value for name, value in options.items() if value}


def _read(metadata: Mapping[str, Any], key: str, kinds: Any) -> Any:
    with contextlib.suppress(ValueError, SyntaxError):
        value = metadata.get(key)
        value = ast.literal_eval(value) if isinstance(value, str) else value
        if value is None or isinstance(value, kinds):
            return value
    raise ValueError(f"metadata[{key!r}] is not as an export writes it: {metadata[key]!r:.60}")
