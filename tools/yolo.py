"""For tests and benchmarks: seeded outputs in YOLO's export format, and the ultralytics package as a peer."""

import functools
import importlib
import os
import tempfile
from types import SimpleNamespace
from unittest import mock

import cv2
import numpy as np


def yolo_output(
    n_images: int, n_classes: int = 80, n_anchors: int = 8400, n_objects: int = 20, task: str = "detect"
) -> np.ndarray:
    """Float32 output for a 640 × 640 input, in which about ten anchors see each object."""
    rng = np.random.default_rng(0)
    boxes = rng.uniform(
        [0, 0, 10, 10, -np.pi / 4], [640, 640, 200, 100, 3 * np.pi / 4], (n_images, n_anchors, 5)
    )
    scores = rng.random((n_images, n_anchors, n_classes), np.float32) * 0.01
    for image in range(n_images):
        objects, classes = boxes[image, :n_objects].copy(), rng.integers(n_classes, size=n_objects)
        anchors = rng.permutation(n_anchors)[: 10 * n_objects]
        seen = rng.integers(n_objects, size=len(anchors))
        boxes[image, anchors] = objects[seen] + rng.uniform(-1, 1, (len(anchors), 5)) * [5, 5, 5, 5, 0.05]
        mistaken = rng.random(len(anchors)) < 0.1
        scores[image, anchors, (classes[seen] + mistaken) % n_classes] = rng.uniform(0.1, 1, len(anchors))
    channels = [boxes[..., :4], scores, boxes[..., 4:]][: 3 if task == "obb" else 2]
    return np.ascontiguousarray(np.concatenate(channels, 2, dtype=np.float32).swapaxes(1, 2))


@functools.cache
def import_ultralytics() -> SimpleNamespace:
    """Import it offline, and undo the changes that it makes to other libraries."""
    import torch
    import torchvision  # noqa: F401  # ultralytics uses its NMS only if it is loaded
    from PIL import Image

    n_threads = cv2.getNumThreads()
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.dict(
            os.environ, YOLO_OFFLINE="1", YOLO_AUTOINSTALL="0", YOLO_VERBOSE="0", YOLO_CONFIG_DIR=folder
        ),
        mock.patch.object(torch, "save", torch.save),
        mock.patch.object(Image, "open", Image.open),
        np.printoptions(),
    ):
        peer = SimpleNamespace(
            **{name: importlib.import_module(f"ultralytics.utils.{name}") for name in ("nms", "ops", "tal")},
            modules=importlib.import_module("ultralytics.nn.modules"),
        )
    cv2.setNumThreads(n_threads)
    torch.set_printoptions(profile="default")
    return peer
