"""PaddleOCR's DB targets, ensemble-boxes and OpenCV's Soft-NMS, called as tests and benchmarks need them."""

import functools
import runpy
import sys
import warnings
from pathlib import Path
from typing import Any

import numpy as np

#: The Makefile puts PaddleOCR 2.10 here, off the import path. These two files run without Paddle.
PADDLE = Path(sys.prefix) / "paddleocr2/paddleocr/ppocr/data/imaug"


@functools.cache
def _paddle_steps() -> list[Any]:
    with warnings.catch_warnings(), np.errstate():  # it silences both for the whole process
        return [
            runpy.run_path(str(PADDLE / f"make_{name.lower()}_map.py"))[f"Make{name}Map"]
            for name in ("Shrink", "Border")
        ]


def paddle_targets(
    polygons: Any, size: tuple[int, int], ignore: Any = None, **options: Any
) -> list[np.ndarray]:
    """The four maps in the order of `DbTargets`. The shrink goes first, as it marks what is too small."""
    data = {
        "image": np.empty((*size, 0)),
        "polys": [np.array(polygon, np.float64) for polygon in polygons],
        "ignore_tags": [False] * len(polygons) if ignore is None else list(ignore),
    }
    with np.errstate(all="ignore"):
        for step in _paddle_steps():
            data = step(**options)(data)
    return [data[name] for name in ("shrink_map", "shrink_mask", "threshold_map", "threshold_mask")]


def ensemble_arguments(pages: list[Any], side: float) -> tuple[list[np.ndarray], ...]:
    """The boxes, scores and labels of `weighted_boxes_fusion`, for pages within a square."""
    labels = [np.array(page.classes or [0] * len(page), int) for page in pages]
    return [page.boxes / side for page in pages], [page.scores for page in pages], labels


def whole_xywh(boxes: np.ndarray) -> np.ndarray:
    """Boxes as `cv2.dnn.softNMSBoxes` takes them."""
    return np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]]).round().astype(np.int32)
