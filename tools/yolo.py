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


def head_output(name: str, n_classes: int, *, end_to_end: bool = False, side: int = 160) -> np.ndarray:
    """What one of ultralytics' heads exports for two images, with random weights that find a few objects."""
    import torch

    head_class = getattr(import_ultralytics().modules.head, name)
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        torch.manual_seed(0)
        head = head_class(n_classes, end2end=end_to_end, ch=(16, 16, 16))
        head.stride, head.export = torch.tensor([8.0, 16.0, 32.0]), True
        if end_to_end:
            head.end2end = True
        head.bias_init()
        for layer in head.modules():
            if isinstance(layer, torch.nn.Conv2d) and layer.weight.requires_grad:
                layer.weight.normal_(0, 1.6 / layer.weight[0].numel() ** 0.5)
        for branch in head.one2one_cv3 if end_to_end else head.cv3:  # logits of a trained model's spread
            branch.register_forward_hook(
                lambda _, __, logits: 2 * logits.sub(logits.mean()) / logits.std() - 6
            )
        output = head.eval()([torch.randn(2, 16, side // step, side // step) for step in (8, 16, 32)])
    return (output[0] if isinstance(output, tuple) else output).contiguous().numpy()


def objectness_output(n_images: int, n_classes: int = 80, n_anchors: int = 25200) -> np.ndarray:
    """(B, A, 5 + classes) as YOLOv5 exports it: the background has little objectness, but likely classes."""
    rng, plain = np.random.default_rng(0), yolo_output(n_images, n_classes, n_anchors, 4).swapaxes(1, 2)
    boxes, scores = (
        plain[..., :4] * (n_anchors / 25200) ** 0.5,
        plain[..., 4:],
    )  # the input of so many anchors
    weights = np.where(scores > 0.1, 1e4, rng.lognormal(0, 2, scores.shape))
    classes = 0.99 * weights / weights.sum(2, keepdims=True)
    best = scores.max(2, keepdims=True)
    return np.concatenate([boxes, np.where(best > 0.1, best, best / 100), classes], 2, dtype=np.float32)


def yolox_outputs(n_images: int, n_classes: int, size: tuple[int, int], p6: bool = False) -> np.ndarray:
    """(2, B, A, 5 + classes): YOLOX's output for a (height, width), in cells and in pixels."""
    cells = [
        (column, row, stride)
        for stride in (8, 16, 32, 64)[: 3 + p6]
        for row in range(size[0] // stride)
        for column in range(size[1] // stride)
    ]
    outputs, grid = np.stack([objectness_output(n_images, n_classes, len(cells))] * 2), np.float64(cells)
    raw = outputs[0, ..., :4]
    raw[:] = np.random.default_rng(0).normal([0.5, 0.5, 1.2, 1.2], [1.5, 1.5, 0.8, 0.8], raw.shape)
    outputs[1, ..., :2] = (raw[..., :2] + grid[:, :2]) * grid[:, 2:]
    outputs[1, ..., 2:4] = np.exp(raw[..., 2:], dtype=np.float64) * grid[:, 2:]
    return outputs
